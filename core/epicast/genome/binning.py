"""Signal files on the grid of bins, and where they have data."""

from collections.abc import Sequence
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
_COVERAGE_TILE = 100_000 // BIN_SIZE


@dataclass(frozen=True)
class FileTrack:
    """One experiment: the mean of its replicates' files, in which uncovered bases are 0."""

    files: tuple[SignalFile, ...]
    genome: Genome

    def measured_chroms(self, bins: BinSet) -> list[str]:
        """The chromosomes of `bins` on which a file has any value."""
        found: set[str] = set()
        for file in self.files:
            # Looking in the regions first spares a remote file's index.
            for span in bins.spans:
                if span.chrom not in found and file.has_data(span.chrom, span.start, span.end):
                    found.add(span.chrom)
            found |= {chrom for chrom in bins.chroms if chrom not in found and file.has_data(chrom)}
        return [chrom for chrom in bins.chroms if chrom in found]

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
        files = [file for file in self.files if file.genome.find(span.chrom)] or self.files
        if len(files) > 1:
            return np.mean([file.bases(span.chrom, span.start, end) for file in files], axis=0)
        # The MMMN kernel reads NaN as 0, which saves a pass over the bases.
        return files[0].bases(span.chrom, span.start, end, uncovered=np.nan if detail == "mmmn" else 0)


def _summarise(bases: np.ndarray, detail: Detail) -> np.ndarray:
    if detail == "mmmn":
        from epicast.genome.mmmn import mmmn

        return mmmn(bases)
    if short := len(bases) % BIN_SIZE:
        bases = np.r_[bases, np.full(BIN_SIZE - short, bases[-short:].mean())]
    bases = bases.reshape(-1, BIN_SIZE)
    return bases.T if detail == "bases" else np.einsum("ij->i", bases) / BIN_SIZE


def covered(files: Sequence[SignalFile], bins: BinSet) -> BinSet:
    """`bins` without the long stretches (100 kb or more) in which no file has a value.

    Short gaps are how a track says 0. Long ones are what was cut away, or never measured.
    """
    empty = bins.split(_COVERAGE_TILE)
    found: list[Span] = []
    for file in files:
        has_data = [file.has_data(tile.chrom, tile.start, tile.end) for tile in empty]
        found += [tile for tile, has in zip(empty, has_data, strict=True) if has]
        empty = [tile for tile, has in zip(empty, has_data, strict=True) if not has]
        file.close()
    return BinSet.of(bins.genome, (_trimmed(run, bins, files) for run in BinSet.of(bins.genome, found).spans))


def _trimmed(run: Span, bins: BinSet, files: Sequence[SignalFile]) -> Span:
    """Move the ends of a run of tiles that border on a long gap to the first and last value."""

    def bins_with_data(tile: Span) -> np.ndarray:
        has_value = np.zeros(tile.bins * BIN_SIZE, bool)
        for file in files:
            has_value |= ~np.isnan(file.bases(tile.chrom, tile.start, tile.end, uncovered=np.nan))
            file.close()
        return tile.first + np.flatnonzero(has_value) // BIN_SIZE

    whole, tiles = bins.around(run), run.split(_COVERAGE_TILE)
    first = run.first if run.first == whole.first else bins_with_data(tiles[0]).min(initial=tiles[0].stop)
    stop = run.stop if run.stop == whole.stop else bins_with_data(tiles[-1]).max(initial=tiles[-1].first) + 1
    return Span(run.chrom, int(first), int(stop))
