"""Scoring a chromosome in segments: single bins near peaks, and longer stretches where nothing changes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from epicast.epitome.default.method import DefaultMethod
from epicast.epitome.panel.view import Chromosome, Panel
from epicast.epitome.paper.method import PaperMethod
from epicast.epitome.query import Query

Method = DefaultMethod | PaperMethod
# Features of this many rows stay near the processor, and bound the memory of a large panel.
_ROWS_PER_BLOCK = 16_384


class Segments(NamedTuple):
    """Sorted runs of bins, `first` to before `stop`, each with one value (or one row of features)."""

    first: np.ndarray
    stop: np.ndarray
    values: np.ndarray

    def per_bin(self, bins: int) -> np.ndarray:
        """A value for every bin of the chromosome; NaN outside the segments."""
        values = np.full(2 * len(self.values) + 1, np.nan, np.float32)
        values[1::2] = self.values
        return np.repeat(values, np.diff(np.column_stack([self.first, self.stop]).ravel(), prepend=0, append=bins))

    def overlapping(self, first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For spans of bins, the first segment that each overlaps and the segment after its last."""
        return np.searchsorted(self.stop, first, "right"), np.searchsorted(self.first, stop)


NO_SEGMENTS = Segments(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))


def region_scores(values: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """The one rule from bins to a region: the highest of `values[first:stop]`, and NaN where that is empty."""
    order = np.argsort(first)
    scores = np.empty(len(first), np.float32)
    bounds = np.column_stack([first[order], stop[order]]).ravel()
    scores[order] = np.maximum.reduceat(np.append(values, np.float32("nan")), bounds)[::2]
    return np.where(stop > first, scores, np.float32("nan"))


def segment_features(
    method: Method,
    panel: Panel,
    chromosome: Chromosome,
    query: Query,
    targets: Sequence[str],
    wanted: np.ndarray | None = None,
) -> Iterator[tuple[str, Segments]]:
    """(target, segments with their features), block by block, over the `wanted` bins (default: all).

    Nothing comes for the blacklist, nor where the query or all of a target's references were not measured.
    A bin's features do not depend on which other bins or targets are wanted.
    """
    targets = [target for target in targets if chromosome.of(target)]
    if not targets or any(chromosome.name not in track.peaks for track in query.values()):
        return
    wanted = ~chromosome.blacklisted if wanted is None else wanted & ~chromosome.blacklisted
    scorer = method.prepare(panel, chromosome, query)
    pieces = {target: _cut(scorer.segment_starts(target), wanted) for target in targets}
    densest = max((piece.values for piece in pieces.values()), key=len)
    if not len(densest):
        return
    limits = [0, *densest[_ROWS_PER_BLOCK::_ROWS_PER_BLOCK], chromosome.bins]
    for limit in zip(limits[:-1], limits[1:], strict=True):
        blocks = {target: slice(*np.searchsorted(piece.values, limit)) for target, piece in pieces.items()}
        bins = {target: pieces[target].values[block] for target, block in blocks.items() if block.stop > block.start}
        for target, features in scorer.features(bins):
            piece, block = pieces[target], blocks[target]
            yield target, Segments(piece.first[block], piece.stop[block], features)


def _cut(starts: np.ndarray, wanted: np.ndarray) -> Segments:
    """The wanted parts of the segments, each with the middle bin of its whole segment as the value."""
    edges = np.append(np.flatnonzero(starts), len(starts))
    border = np.diff(wanted, prepend=False, append=False)
    first = np.flatnonzero((starts | border[:-1]) & wanted)
    stop = np.flatnonzero((np.append(starts[1:], True) | border[1:]) & wanted) + 1
    whole = np.arange(len(first)) if wanted.all() else np.searchsorted(edges, first, "right") - 1
    return Segments(first, stop, (edges[whole] + edges[whole + 1]) // 2)


def segment_logits(
    method: Method, targets: Sequence[str], features: Iterable[tuple[str, Segments]]
) -> dict[str, Segments]:
    """The method's uncalibrated scores of `segment_features`."""
    blocks = {target: [NO_SEGMENTS] for target in targets}
    for target, block in features:
        blocks[target].append(block._replace(values=method.logits(target, block.values)))
    return {target: Segments(*map(np.concatenate, zip(*parts, strict=True))) for target, parts in blocks.items()}
