"""The default method's features: a few channels pooled over the references, each seen at several scales.

Their number does not depend on the references, so one model serves any panel. Signal is counted in multiples
of its mark's background, so it serves any units too.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from epicast.genome.bins import Span
from epicast.ocelot.inputs import QUERY, Inputs, Window

# Wide windows are taken over blocks of 8 bins (200 bp), each scale three times the last: 600 bp to 48.6 kb.
BLOCK = 8
_WIDE_SCALES, _NARROW_SCALES = 5, 2
CONTEXT = 128 * BLOCK
_POOLED_CHANNELS = 6
# Added before logarithms. A missing mark is filled so that its logarithm is 0.
OFFSET = np.float32(0.4)
_ROWS_IN_CACHE = 2048
# The last two features are not the network's: the references' plain average, and the mark's background.
AVERAGE, BACKGROUND = -2, -1

Tracks = Mapping[tuple[str, str], np.ndarray]


@dataclass(frozen=True)
class FeatureTable:
    """Features of a span that begins on a block: (features, bins) and (blocks, features)."""

    narrow: np.ndarray
    wide: np.ndarray

    def rows(self, bins: np.ndarray) -> np.ndarray:
        """The network's inputs, (len(bins), features)."""
        return np.hstack([self.narrow[:, bins].T, self.wide[bins // BLOCK]])


@dataclass(frozen=True)
class FeatureMaker:
    """Features for `mark`, with a slot for each of `feature_marks`."""

    mark: str
    feature_marks: tuple[str, ...]

    @property
    def _channels(self) -> int:
        return 2 * len(self.feature_marks) + _POOLED_CHANNELS

    @property
    def count(self) -> int:
        return self._channels * (_NARROW_SCALES + _WIDE_SCALES) + len(self.feature_marks) + 1 + 2

    @cached_property
    def _columns(self) -> np.ndarray:
        """Where each channel lies at each scale, (channels, scales)."""
        narrow = np.arange(self._channels * _NARROW_SCALES)
        wide = len(narrow) + np.arange(self._channels * _WIDE_SCALES)
        return np.hstack([narrow.reshape(self._channels, -1), wide.reshape(self._channels, -1)])

    @property
    def pooled_columns(self) -> np.ndarray:
        """The inputs that belong to no one feature mark. The last tells the number of references."""
        return np.r_[self._columns[-_POOLED_CHANNELS:].ravel(), self.count + AVERAGE - 1]

    @property
    def local_columns(self) -> np.ndarray:
        """Each channel over 225 bp and over 1.8 kb."""
        return self._columns[:, [1, _NARROW_SCALES + 1]].ravel()

    def blocks(self, inputs: Inputs, span: Span) -> Iterator[np.ndarray]:
        """The query's (bins, count) features over a piece, in consecutive parts that reuse one buffer."""
        whole = span.on_grid(BLOCK)
        cells = inputs.cells_with(self.mark, span)
        with inputs.window(span, CONTEXT, BLOCK) as window:
            raw = {cell: window.raw(cell, self.mark) for cell in cells}
            tracks = {(cell, self.mark): relative(window, cell, self.mark, raw[cell]) for cell in cells}
            tracks |= read_tracks(
                window, [QUERY, *cells], [mark for mark in self.feature_marks if mark in inputs.query]
            )
        table = self.table(tracks, QUERY, cells, self.feature_marks)
        average = _mean(list(raw.values()))[CONTEXT:-CONTEXT]
        narrow = len(table.narrow)
        buffer = np.full((min(_ROWS_IN_CACHE, whole.bins), self.count), inputs.backgrounds[self.mark], np.float32)
        for part in whole.split(_ROWS_IN_CACHE):
            first, stop, rows = part.first - whole.first, part.stop - whole.first, buffer[: part.bins]
            rows[:, :narrow] = table.narrow[:, first:stop].T
            rows.reshape(-1, BLOCK, self.count)[:, :, narrow:AVERAGE] = table.wide[first // BLOCK : stop // BLOCK, None]
            rows[:, AVERAGE] = average[first:stop]
            yield rows[max(0, span.first - part.first) : span.stop - part.first]

    def table(self, tracks: Tracks, cell: str, references: Sequence[str], marks: Sequence[str]) -> FeatureTable:
        """What `cell`'s `marks` and the `references` say, from `relative` tracks that have `CONTEXT`.

        The cell's own target mark is never read.
        """
        holders = {mark: [other for other in references if (other, mark) in tracks] for mark in marks}
        own = {mark: tracks[cell, mark] for mark in marks if (cell, mark) in tracks and holders[mark]}
        usual = {mark: _mean([tracks[other, mark] for other in holders[mark]]) for mark in own}
        targets = [tracks[other, self.mark] for other in references]
        absent = np.full_like(targets[0], 1 - OFFSET)
        channels = [
            *(own.get(mark, absent) for mark in self.feature_marks),
            *(usual.get(mark, absent) for mark in self.feature_marks),
            _mean(targets),
            _geometric_mean(targets),
            _weighted(targets, _local_similarity(tracks, own, references)),
            # What all of a cell's marks share is its library: mappability, copy number and the input control.
            _geometric_mean(list(own.values())),
            np.minimum.reduce(list(own.values())),
            _geometric_mean(list(usual.values())),
        ]
        flags = [*(mark not in own for mark in self.feature_marks), 1 / len(references)]
        return _at_all_scales(channels, flags)


def relative(window: Window, cell: str, mark: str, raw: np.ndarray) -> np.ndarray:
    """A track, quantile-mapped, in multiples of the mark's background."""
    values = window.normalised(cell, mark, raw) * np.float32(1 / window.inputs.backgrounds[mark])
    return np.maximum(values, 0, out=values)


def read_tracks(window: Window, cells: Sequence[str], marks: Sequence[str]) -> dict[tuple[str, str], np.ndarray]:
    """Those `relative` tracks that were measured here."""
    keys = [(cell, mark) for cell in cells for mark in marks if window.inputs.has(cell, mark, window.piece)]
    return {key: relative(window, *key, window.raw(*key)) for key in keys}


def _at_all_scales(channels: Sequence[np.ndarray], flags: Sequence[float]) -> FeatureTable:
    bins = len(channels[0]) - 2 * CONTEXT
    narrow = np.empty((len(channels), _NARROW_SCALES, bins), np.float32)
    wide = np.empty((len(channels), _WIDE_SCALES, bins // BLOCK), np.float32)
    for index, channel in enumerate(channels):
        values = channel + OFFSET
        np.log(_centre(values, bins), out=narrow[index, 0])
        np.log(_centre(_tripled(_tripled(values, 1), 3), bins), out=narrow[index, 1])
        values = _block_means(values)
        for scale in range(_WIDE_SCALES):
            values = _tripled(values, 3**scale)
            np.log(_centre(values, bins // BLOCK), out=wide[index, scale])
    by_block = np.empty((bins // BLOCK, len(channels) * _WIDE_SCALES + len(flags)), np.float32)
    by_block[:, : -len(flags)], by_block[:, -len(flags) :] = wide.reshape(-1, bins // BLOCK).T, flags
    return FeatureTable(narrow.reshape(-1, bins), by_block)


def _local_similarity(tracks: Tracks, own: Mapping[str, np.ndarray], references: Sequence[str]) -> np.ndarray:
    """Weights, (references, blocks), that favour the cells whose other marks look like `own` within 1 kb."""

    def profile(track: np.ndarray) -> np.ndarray:
        return np.log(_tripled(_block_means(track), 1) + 10 * OFFSET)

    profiles = {mark: profile(track) for mark, track in own.items()}
    weights = np.empty((len(references), len(next(iter(own.values()))) // BLOCK), np.float32)
    for index, cell in enumerate(references):
        gaps = [np.square(profile(tracks[cell, mark]) - profiles[mark]) for mark in own if (cell, mark) in tracks]
        distance = np.pad(_tripled(_tripled(_mean(gaps), 1), 3), 5) if gaps else 0.1
        weights[index] = 1 / np.square(distance + 0.02)
    return weights / weights.sum(axis=0)


def _weighted(tracks: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    return _total([track * by_block.repeat(BLOCK) for track, by_block in zip(tracks, weights, strict=True)])


def _total(tracks: Sequence[np.ndarray]) -> np.ndarray:
    return sum(tracks[1:], tracks[0])


def _mean(tracks: Sequence[np.ndarray]) -> np.ndarray:
    return _total(tracks) / np.float32(len(tracks))


def _geometric_mean(tracks: Sequence[np.ndarray]) -> np.ndarray:
    return np.exp(_mean([np.log(track + OFFSET) for track in tracks])) - OFFSET


def _tripled(values: np.ndarray, step: int) -> np.ndarray:
    """Means over three times the window, from means over windows of `step`. `step` shorter at each end."""
    return (values[: -2 * step] + values[step:-step] + values[2 * step :]) * np.float32(1 / 3)


def _block_means(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, BLOCK) @ np.full(BLOCK, 1 / BLOCK, np.float32)


def _centre(values: np.ndarray, length: int) -> np.ndarray:
    return values[(len(values) - length) // 2 :][:length]
