"""Simulated cells: accessible sites that are shared, inherited or private, and the factors and marks on them."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from epicast.genome.chromosomes import Genome

GENOME = Genome({"chr1": 3_000_000, "chr2": 2_500_000, "chr7": 1_500_010, "chr9": 1_500_000, "chr22": 1_000_000})
TARGETS = ("CTCF", "MAX", "H3K27ac", "H3K4me3")
# Cells of one lineage share more sites. The last cell is the query.
CELLS = {"blood1": 0, "blood2": 0, "liver1": 1, "liver2": 1, "skin1": 2, "query": 0}
_BASES_PER_SITE = 3500
_PROMOTER, _INSULATOR, _ENHANCER = range(3)
# For each target: its pull to promoters, insulators and enhancers, and its peaks' typical width.
_TARGET_STYLES = {
    "CTCF": ((-1.5, 2.5, -3.0), 250),
    "MAX": ((0.8, -2.5, -1.0), 350),
    "H3K27ac": ((1.5, -3.0, 0.3), 1500),
    "H3K4me3": ((3.0, -3.0, -2.5), 1800),
}


class Tissue:
    """The sites of a simulated genome, from which related cells are drawn."""

    def __init__(self, genome: Genome, seed: int = 0) -> None:
        self._rng = rng = np.random.default_rng(seed)
        sizes = np.array(list(genome.sizes.values()))
        self._chrom = np.repeat(np.arange(len(sizes)), sizes // _BASES_PER_SITE)
        self._names, self._length = np.array(genome.names), sizes[self._chrom]
        count = len(self._chrom)
        self._position = (rng.random(count) * self._length).astype(int)
        self._kind = rng.choice(3, count, p=[0.12, 0.18, 0.7])
        # Sites within 50 kb open and close together.
        self._domain = np.unique(self._chrom.astype(np.int64) << 32 | self._position // 50_000, return_inverse=True)[1]
        self._openness = np.array([1.8, 0.6, -1.2])[self._kind] + rng.normal(0, 0.8, count)
        self._lineages: dict[int, np.ndarray] = {}
        self._motifs: dict[str, np.ndarray] = {}

    def cell(self, lineage: int, targets: tuple[str, ...] = TARGETS) -> Iterator[tuple[str, pd.DataFrame]]:
        """(assay, narrowPeak rows) for a new cell's DNase and `targets`. Unknown targets behave like MAX."""
        rng, count = self._rng, len(self._chrom)
        if lineage not in self._lineages:
            self._lineages[lineage] = self._variation()
        openness = self._openness + self._lineages[lineage] + 0.6 * self._variation()
        yield "DNase", self._call(openness, rng.uniform(180, 500))
        for target in targets:
            pull, width = _TARGET_STYLES.get(target, _TARGET_STYLES["MAX"])
            if target not in self._motifs:
                self._motifs[target] = np.array(pull)[self._kind] + rng.normal(0, 1.2, count)
            yield target, self._call(np.minimum(self._motifs[target] + 0.4 * openness, 2 * openness + 1), width)

    def _variation(self) -> np.ndarray:
        by_domain = self._rng.normal(0, 0.6, self._domain.max() + 1)[self._domain]
        return (by_domain + self._rng.normal(0, 0.9, len(by_domain))) * np.where(self._kind == _ENHANCER, 1.2, 0.6)

    def _call(self, activity: np.ndarray, width: float) -> pd.DataFrame:
        """A noisy experiment: it has a depth of its own, misses weak sites, and calls a few false peaks."""
        rng = self._rng
        signal = activity + rng.normal(0, 0.5, len(activity)) + rng.normal(0, 0.2)
        called = np.flatnonzero(signal > 0)
        signal, length = signal[called], self._length[called]
        is_false = (rng.random(len(called)) < 0.1) & (signal < 1)
        summit = np.where(
            is_false, rng.random(len(called)) * length, self._position[called] + rng.normal(0, 25, len(called))
        )
        summit = np.clip(summit.astype(int), 0, length - 1)
        left, right = (width / 2 * (0.7 + signal / 6) * rng.lognormal(0, 0.2, (2, len(called)))).astype(int)
        start, end = np.maximum(summit - left, 0), np.minimum(summit + right + 1, length)
        columns = {"chrom": self._names[self._chrom[called]], "start": start, "end": end, "name": ".", "score": 0}
        scores = {"strand": ".", "signal": np.exp(signal).round(1), "p": -1, "q": -1, "offset": summit - start}
        return pd.DataFrame(columns | scores).sort_values(["chrom", "start"], kind="stable")


def write_peak_files(folder: Path, seed: int = 0) -> None:
    """Write five reference cells with their `sheet.tsv`, a query cell, sizes, regions and a blacklist."""
    folder.mkdir(parents=True, exist_ok=True)
    tissue, sheet = Tissue(GENOME, seed), ["cell\tassay\tfile"]
    for cell, lineage in CELLS.items():
        for assay, peaks in tissue.cell(lineage):
            name = f"{cell}.{assay}.narrowPeak.gz"
            _write_peaks(peaks, folder / name)
            if cell != "query":
                sheet.append(f"{cell}\t{assay}\t{name}")
            elif assay == "DNase":
                regions = peaks[peaks["chrom"] == "chr9"].sample(100, random_state=seed)
                regions.iloc[:, :3].to_csv(folder / "regions.bed", sep="\t", header=False, index=False)
    (folder / "sheet.tsv").write_text("\n".join(sheet) + "\n")
    (folder / "genome.sizes").write_text("".join(f"{chrom}\t{size}\n" for chrom, size in GENOME.sizes.items()))
    (folder / "blacklist.bed").write_text("chr1\t0\t10000\nchr9\t700000\t705000\n")


def write_treated_samples(folder: Path, seed: int = 0) -> None:
    """Add `samples.csv` to the folder of `write_peak_files`: the query twice, and twice without most CTCF sites."""
    rng, sheet = np.random.default_rng(seed), ["cell,group,file"]
    peaks, sites = (
        pd.read_csv(folder / f"query.{assay}.narrowPeak.gz", sep="\t", header=None) for assay in ("DNase", "CTCF")
    )
    pairs = peaks.reset_index().merge(sites, on=0)
    is_bound = peaks.index.isin(pairs["index"][(pairs["1_x"] < pairs["2_y"]) & (pairs["1_y"] < pairs["2_x"])])
    for group, chance_if_bound in {"control": 0.9, "treated": 0.2}.items():
        for name in (f"{group}1", f"{group}2"):
            kept = peaks[rng.random(len(peaks)) < np.where(is_bound, chance_if_bound, 0.9)]
            _write_peaks(kept, folder / f"{name}.ATAC.narrowPeak.gz")
            sheet.append(f"{name},{group},{name}.ATAC.narrowPeak.gz")
    (folder / "samples.csv").write_text("\n".join(sheet) + "\n")


def _write_peaks(peaks: pd.DataFrame, path: Path) -> None:
    path.write_bytes(gzip.compress(peaks.to_csv(sep="\t", header=False, index=False).encode(), mtime=0))
