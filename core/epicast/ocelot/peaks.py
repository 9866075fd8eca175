"""Peaks in blocks of 200 bp: what counts as one in a measured track, and calling them in an imputed one."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from epicast.genome.bins import BIN_SIZE, BinSet, Span
from epicast.genome.chromosomes import Genome
from epicast.io.outputs import atomic_file
from epicast.names import file_stem
from epicast.ocelot.default.features import BLOCK
from epicast.ocelot.inputs import Inputs

BLOCK_BASES = BLOCK * BIN_SIZE
# In Roadmap's tracks this is a -log10 p of about 2, at which ChromImpute's authors binarise them.
PEAK_BACKGROUNDS = 7
_ABSENT, _PRESENT, _MISSING = b"012"
_BINS_PER_READ = 1 << 20


class Calls(NamedTuple):
    """Of the blocks at or above `threshold`, the share that are peaks, and the share of the peaks among them."""

    threshold: float
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall)


def best_calls(values: np.ndarray, is_peak: np.ndarray) -> Calls:
    """The threshold of the best F1. There must be a peak."""
    order = np.argsort(-values, kind="stable")
    ranked, hits = values[order], np.cumsum(is_peak[order])
    ends = np.flatnonzero(np.r_[ranked[1:] < ranked[:-1], True])
    best = ends[np.argmax(hits[ends] / (ends + 1 + hits[-1]))]
    return Calls(float(ranked[best]), float(hits[best] / (best + 1)), float(hits[best] / hits[-1]))


def enrichment(inputs: Inputs, cell: str, mark: str, bins: BinSet) -> Iterator[tuple[Span, np.ndarray]]:
    """A measured track in multiples of its mark's background. It is quantile-mapped, so depth does not matter."""
    with inputs.opened() as opened:
        for span in inputs.measured[cell, mark].intersection(bins.spans).split(_BINS_PER_READ):
            with opened.window(span) as window:
                yield span, window.read(cell, mark) / inputs.backgrounds[mark]


class BlockMeans:
    """The mean of each block's bins that have a value, gathered a span at a time."""

    def __init__(self, genome: Genome) -> None:
        self._genome = genome
        self._totals: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def add(self, span: Span, values: np.ndarray) -> None:
        if span.chrom not in self._totals:
            blocks = -(-self._genome.sizes[span.chrom] // BLOCK_BASES)
            self._totals[span.chrom] = np.zeros(blocks, np.float32), np.zeros(blocks, np.uint8)
        whole, (sums, counts) = span.on_grid(BLOCK), self._totals[span.chrom]
        padding = span.first - whole.first, whole.stop - span.stop
        here = slice(whole.first // BLOCK, whole.stop // BLOCK)
        sums[here] += np.pad(values, padding).reshape(-1, BLOCK).sum(axis=1)
        counts[here] += np.pad(np.ones(span.bins, np.uint8), padding).reshape(-1, BLOCK).sum(axis=1, dtype=np.uint8)

    def of(self, chrom: str) -> np.ndarray:
        """A chromosome's blocks, with NaN for those without a value."""
        means = np.full(-(-self._genome.sizes[chrom] // BLOCK_BASES), np.nan, np.float32)
        if chrom in self._totals:
            sums, counts = self._totals[chrom]
            np.divide(sums, counts, out=means, where=counts > 0)
        return means


def call_peaks(means: BlockMeans, threshold: float, bins: BinSet) -> pd.DataFrame:
    """Runs of blocks at or above `threshold` within `bins`: `chrom`, `start`, `end`, `name` and highest `signal`."""
    rows: list[tuple[str, int, int, str, float]] = []
    for chrom in bins.chroms:
        blocks = means.of(chrom)
        for first, stop in np.flatnonzero(np.diff(blocks >= threshold, prepend=False, append=False)).reshape(-1, 2):
            for part in bins.parts_of(Span(chrom, first * BLOCK, stop * BLOCK)):
                end, whole = min(part.end, bins.genome.sizes[chrom]), part.on_grid(BLOCK)
                height = blocks[whole.first // BLOCK : whole.stop // BLOCK].max()
                rows.append((chrom, part.start, end, f"peak_{len(rows) + 1}", float(f"{height:.4g}")))
    return pd.DataFrame(rows, columns=["chrom", "start", "end", "name", "signal"])


def write_chromhmm(folder: Path, cell: str, tracks: Mapping[str, tuple[BlockMeans, float]], bins: BinSet) -> None:
    """ChromHMM's `CELL_CHROM_binary.txt` from each mark's blocks and threshold. 2 is its code for no value."""
    for chrom in bins.chroms:
        # ChromHMM leaves out a last block that is not whole.
        rows = bins.genome.sizes[chrom] // BLOCK_BASES
        text = np.full((rows, 2 * len(tracks)), ord("\t"), np.uint8)
        text[:, -1] = ord("\n")
        for column, (means, threshold) in enumerate(tracks.values()):
            blocks = means.of(chrom)[:rows]
            text[:, 2 * column] = np.select([np.isnan(blocks), blocks >= threshold], [_MISSING, _PRESENT], _ABSENT)
        header = f"{file_stem(cell)}\t{chrom}\n" + "\t".join(tracks) + "\n"
        with atomic_file(chromhmm_path(folder, cell, chrom)) as staged:
            staged.write_bytes(header.encode() + text.tobytes())


def chromhmm_path(folder: Path, cell: str, chrom: str) -> Path:
    return folder / f"{file_stem(cell)}_{file_stem(chrom)}_binary.txt"
