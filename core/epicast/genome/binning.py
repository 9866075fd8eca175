"""Signal files on the grid of bins, and where they have data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.bins import BIN_SIZE, BinSet, Span
from epicast.genome.chromosomes import Genome
from epicast.genome.signal import SignalFile

# The shapes are (bins,), (4, bins) and (25, bins).
Detail = Literal["mean", "mmmn", "bases"]
MAXIMUM, MINIMUM, MEAN, DISTINCT = range(4)
_BINS_PER_READ = 8192
_LONG_GAP = 100_000 // BIN_SIZE
# Every long gap holds a whole tile of half its length. Large tiles first pass quickly over a cut genome.
_TILES = (128 * _LONG_GAP, _LONG_GAP // 2)


@dataclass(frozen=True)
class FileTrack:
    """One experiment: the mean of its replicates' files, in which uncovered bases are 0.

    Several files need `measured`, which says where each counts. A bin is the mean of those that count there.
    """

    files: tuple[SignalFile, ...]
    genome: Genome
    measured: tuple[BinSet, ...] = ()

    def read(self, span: Span, detail: Detail = "mean") -> np.ndarray:
        parts = [_summarise(self._bases(part, detail), detail) for part in span.split(_BINS_PER_READ)]
        values = np.concatenate(parts, axis=-1, dtype=np.float32)
        if not np.isfinite(values).all():
            raise EpicastError(
                f"{self.files[0].name} has an infinite value in {span.chrom}:{span.start}-{span.end}. "
                "Replace such values by the track's highest finite one."
            )
        return values

    def read_all(self, bins: BinSet) -> np.ndarray:
        return np.concatenate([self.read(span) for span in bins.spans])

    def _bases(self, span: Span, detail: Detail) -> np.ndarray:
        end = min(span.end, self.genome.sizes[span.chrom])
        if len(self.files) > 1:
            counted = np.array([bins.mask(span) for bins in self.measured]).repeat(BIN_SIZE, axis=1)
            bases = np.array([file.bases(span.chrom, span.start, end) for file in self.files])
            counted = counted[:, : bases.shape[1]]
            return bases.sum(axis=0, where=counted) / np.maximum(counted.sum(axis=0), 1)
        # The MMMN kernel reads NaN as 0, which saves a pass over the bases.
        return self.files[0].bases(span.chrom, span.start, end, uncovered=np.nan if detail == "mmmn" else 0)


def _summarise(bases: np.ndarray, detail: Detail) -> np.ndarray:
    if detail == "mmmn":
        from epicast.genome.mmmn import mmmn

        return mmmn(bases)
    if short := len(bases) % BIN_SIZE:
        bases = np.r_[bases, np.full(BIN_SIZE - short, bases[-short:].mean())]
    bases = bases.reshape(-1, BIN_SIZE)
    return bases.T if detail == "bases" else np.einsum("ij->i", bases) / BIN_SIZE


def covered(file: SignalFile, bins: BinSet) -> BinSet:
    """`bins` without the chromosomes, and the stretches of 100 kb or more, in which the file has no value.

    Short gaps are how a track says 0. Long ones are what was cut away, or never measured. A gap's length is that
    in the file, so a bin's status does not depend on which other bins are asked for.
    """
    empty = BinSet.of(bins.genome, (tile for span in bins.spans for tile in _empty_tiles(file, span)))
    gaps = []
    for run in empty.spans:
        chromosome = Span.covering(run.chrom, 0, bins.genome.sizes[run.chrom])
        gap = _whole_gap(file, run, chromosome)
        if gap.bins >= _LONG_GAP or gap == chromosome:
            gaps.append(gap)
    # The library caches the blocks that it has read, some 150 MB a file.
    file.close()
    return bins.without(gaps)


def with_values(file: SignalFile, bins: BinSet) -> BinSet:
    """Those of `bins` in which the file has a value, however short the gaps between them."""
    runs = []
    for span in bins.split(_BINS_PER_READ):
        bases = file.bases(span.chrom, span.start, span.end, uncovered=np.nan).reshape(-1, BIN_SIZE)
        edges = span.first + np.flatnonzero(np.diff(~np.isnan(bases).all(axis=1), prepend=False, append=False))
        runs += [Span(span.chrom, *ends) for ends in edges.reshape(-1, 2).tolist()]
    return BinSet.of(bins.genome, runs)


def _empty_tiles(file: SignalFile, span: Span) -> Iterator[Span]:
    def is_empty(tile: Span) -> bool:
        return not file.has_data(tile.chrom, tile.start, tile.end)

    # A gap may lie mostly outside the span, and then holds one of its ends.
    yield from filter(is_empty, [span._replace(stop=span.first + 1), span._replace(first=span.stop - 1)])
    for large in span.split(_TILES[0]):
        yield from [large] if is_empty(large) else filter(is_empty, large.split(_TILES[1]))


def _whole_gap(file: SignalFile, run: Span, chromosome: Span) -> Span:
    """An empty run of bins, extended to the nearest values or by `_LONG_GAP`, whichever is less."""

    def bins_with_data(first: int, stop: int) -> np.ndarray:
        bases = file.bases(run.chrom, first * BIN_SIZE, stop * BIN_SIZE, uncovered=np.nan)
        return first + np.flatnonzero(~np.isnan(bases)) // BIN_SIZE

    first, stop = max(0, run.first - _LONG_GAP), min(chromosome.stop, run.stop + _LONG_GAP)
    before, after = bins_with_data(first, run.first), bins_with_data(run.stop, stop)
    return Span(run.chrom, int(before.max(initial=first - 1)) + 1, int(after.min(initial=stop)))
