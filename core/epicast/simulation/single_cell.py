"""Single cells simulated from bulk peaks: a few reads each, in proportion to the peaks' strength."""

import gzip
import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import io as matrix_market
from scipy import sparse

from epicast.genome.intervals import Intervals, read_intervals

# Stray reads in a peak, as a share of those in an average peak.
_BACKGROUND = 0.05


@dataclass(frozen=True)
class SimulatedCells:
    """`counts` is (cells, peaks). `labels` holds each cell's cluster, by barcode."""

    counts: sparse.csr_array
    peaks: pd.DataFrame
    labels: pd.Series

    def write_10x(self, folder: Path) -> None:
        """Write matrix.mtx.gz, peaks.bed, barcodes.tsv and clusters.csv."""
        folder.mkdir(parents=True, exist_ok=True)
        text = io.BytesIO()
        matrix_market.mmwrite(text, self.counts.T, comment="simulated", symmetry="general")
        (folder / "matrix.mtx.gz").write_bytes(gzip.compress(text.getvalue(), 6, mtime=0))
        self.peaks.to_csv(folder / "peaks.bed", sep="\t", header=False, index=False)
        (folder / "barcodes.tsv").write_text("".join(f"{barcode}\n" for barcode in self.labels.index))
        self.labels.rename_axis("Barcode").rename("Cluster").to_csv(folder / "clusters.csv")


def simulate_cells(
    bulk: Mapping[str, Intervals], reads_per_cell: Mapping[str, float], cells: int, seed: int = 0
) -> SimulatedCells:
    """`cells` cells for each cluster of `bulk`, counted in the union of all clusters' peaks."""
    rng = np.random.default_rng(seed)
    peaks = pd.concat({name: read_intervals(intervals) for name, intervals in bulk.items()}, names=["cluster"])
    peaks = peaks.reset_index("cluster").sort_values(["chrom", "start"], kind="stable", ignore_index=True)
    reach = peaks.groupby("chrom")["end"].cummax().groupby(peaks["chrom"]).shift(fill_value=0)
    peaks["united"] = (peaks["start"] >= reach).cumsum() - 1
    united = peaks.groupby("united").agg({"chrom": "first", "start": "min", "end": "max"})
    rows = []
    for name in bulk:
        own = peaks[peaks["cluster"] == name]
        rates = np.bincount(own["united"], own["strength"].fillna(1), len(united))
        rates += _BACKGROUND * rates.mean()
        depths = rng.poisson(reads_per_cell[name] * rng.lognormal(-0.125, 0.5, cells))
        reads = np.repeat(np.arange(cells), depths), rng.choice(len(united), depths.sum(), p=rates / rates.sum())
        rows.append(sparse.csr_array((np.ones(depths.sum(), np.int32), reads), (cells, len(united))))
    labels = pd.Series(np.repeat(list(bulk), cells), [f"CELL{number:06}-1" for number in range(cells * len(bulk))])
    return SimulatedCells(sparse.vstack(rows, "csr"), united.reset_index(drop=True), labels)


def write_single_cell_files(peaks: Path, folder: Path, seed: int = 0) -> None:
    """Write two clusters of 10-fold different depth, from the folder of `write_peak_files`."""
    bulk = {"blood": peaks / "query.DNase.narrowPeak.gz", "liver": peaks / "liver1.DNase.narrowPeak.gz"}
    simulate_cells(bulk, {"blood": 4000, "liver": 400}, 30, seed).write_10x(folder)
