"""The paper's partition of cells, and its inputs: MMMN and ΔMMMN for the trees, bases for the network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.binning import Detail
from epicast.genome.bins import BIN_SIZE
from epicast.genome.dna import UNKNOWN_BASE
from epicast.names import listed
from epicast.ocelot.inputs import Window
from epicast.ocelot.panel.view import Panel

FLANK = 5
CHANNELS_PER_TRACK = 8
DNA_CHANNELS = 4 * BIN_SIZE
FEWEST_CELLS = 2
_FEWEST_CELLS_PREFERRED = 3


@dataclass(frozen=True)
class Rotation:
    """One of the N partitions. The target mark of `feature_cells` is an input, never a label."""

    training_cell: str
    validation_cell: str
    feature_cells: tuple[str, ...]

    def tracks(self, cell: str, mark: str, feature_marks: Sequence[str]) -> list[tuple[str, str]]:
        """The input tracks for predicting `mark` in `cell`."""
        return [(other, mark) for other in self.feature_cells] + [(cell, other) for other in feature_marks]


def partition(references: Panel, mark: str, feature_marks: Sequence[str], rng: np.random.Generator) -> list[Rotation]:
    """Each cell with the target and all feature marks trains once and validates once, in a random cycle."""
    complete = [str(cell) for cell in rng.permutation(references.cells_with(mark, *feature_marks))]
    if len(complete) < FEWEST_CELLS:
        raise EpicastError(
            f"The paper's method needs at least {FEWEST_CELLS} cells that have {listed([mark, *feature_marks])}, "
            f"but the panel has {len(complete)}. Add cells, or name fewer marks with --feature-mark."
        )
    pairs = zip(complete, complete[1:] + complete[:1], strict=True)
    return [Rotation(*pair, tuple(cell for cell in references.cells_with(mark) if cell not in pair)) for pair in pairs]


def shared_marks(references: Panel, mark: str, candidates: Sequence[str]) -> list[str]:
    """As many of `candidates`, commonest first, as leave three cells (or the only two) with all of them."""
    counts = {other: len(references.cells_with(mark, other)) for other in candidates if other != mark}
    needed = max(FEWEST_CELLS, min(_FEWEST_CELLS_PREFERRED, max(counts.values(), default=0)))
    chosen: list[str] = []
    for other in sorted(counts, key=lambda other: -counts[other]):
        if len(references.cells_with(mark, other, *chosen)) >= needed:
            chosen.append(other)
    return sorted(chosen)


def tree_columns(tracks: int, dna: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each of the trees' features, its row of `PaperTracks.channels` and its offset in bins."""
    signal = tracks * CHANNELS_PER_TRACK
    columns = [(channel, offset) for channel in range(signal) for offset in range(-FLANK, FLANK + 1)]
    if dna:
        columns += [(signal + channel, offset) for channel in range(DNA_CHANNELS) for offset in (-1, 0, 1)]
    channels, offsets = np.array(columns).T
    return channels, offsets


class PaperTracks:
    """A window's tracks beside their differences from the mark's average, each read once for all rotations."""

    def __init__(self, window: Window, detail: Detail) -> None:
        self._window, self._detail = window, detail
        self._read: dict[tuple[str, str], np.ndarray] = {}
        self._averages: dict[str, np.ndarray] = {}

    def signal(self, cell: str, mark: str) -> np.ndarray:
        """A track; the mark's average stands in where it was not measured."""
        if not self._window.inputs.has(cell, mark, self._window.piece):
            return self.average(mark)
        if (cell, mark) not in self._read:
            self._read[cell, mark] = self._window.read(cell, mark, self._detail)
        return self._read[cell, mark]

    def average(self, mark: str) -> np.ndarray:
        if mark not in self._averages:
            cells = self._window.inputs.cells_with(mark, self._window.piece)
            shape = {"mean": (), "mmmn": (4,), "bases": (BIN_SIZE,)}[self._detail] + (self._window.bins,)
            total = sum((self.signal(cell, mark) for cell in cells), np.zeros(shape, np.float32))
            self._averages[mark] = total / np.float32(max(1, len(cells)))
        return self._averages[mark]

    def channels(self, tracks: Sequence[tuple[str, str]]) -> np.ndarray:
        """For the trees, (channels, bins): MMMN then ΔMMMN of each track, then a bin's 25 one-hot bases."""
        rows = [part for cell, mark in tracks for part in self._with_difference(cell, mark)]
        if self._one_hot is not None:
            rows.append(self._one_hot.reshape(-1, DNA_CHANNELS).T)
        return np.ascontiguousarray(np.concatenate(rows, dtype=np.float32))

    def sequences(self, tracks: Sequence[tuple[str, str]]) -> np.ndarray:
        """For the network, (bases, channels): signal then Δsignal of each track, then one-hot DNA."""
        parts = (part for cell, mark in tracks for part in self._with_difference(cell, mark))
        columns = [np.broadcast_to(part, (BIN_SIZE, self._window.bins)).T.ravel() for part in parts]
        return np.column_stack(columns if self._one_hot is None else [*columns, self._one_hot])

    def _with_difference(self, cell: str, mark: str) -> tuple[np.ndarray, np.ndarray]:
        return self.signal(cell, mark), self.signal(cell, mark) - self.average(mark)

    @cached_property
    def _one_hot(self) -> np.ndarray | None:
        window = self._window
        if window.inputs.dna is None:
            return None
        codes = window.inputs.dna.codes(
            window.span.chrom, window.first * BIN_SIZE, (window.first + window.bins) * BIN_SIZE
        )
        return np.eye(UNKNOWN_BASE + 1, UNKNOWN_BASE, dtype=np.float32)[codes]


def tree_features(channels: np.ndarray, columns: tuple[np.ndarray, np.ndarray], bins: np.ndarray) -> np.ndarray:
    """(len(bins), features) for `bins` of a span, from its `channels` with `FLANK` bins of context."""
    return channels.take((bins[:, None] + FLANK) + (columns[0] * channels.shape[1] + columns[1]))
