"""Simulated histone signal at base resolution, with its DNA and annotations, for tests and the demo.

Genes are on, off or repressed in each cell, and enhancers on or off. Reads are drawn from the marks that
follow, and piled up as a peak caller would. Nothing here is real data.
"""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd

from epicast.genome.bigwig_writer import bigwig_writer
from epicast.genome.chromosomes import Genome
from epicast.io.outputs import atomic_folder, write_rows
from epicast.io.text import StrPath

GENOME = Genome({"chr1": 160_000, "chr2": 80_010})
CELLS = ("liver", "lung", "heart", "kidney")
QUERY_CELL = "query"
MARKS = ("H3K4me3", "H3K4me1", "H3K36me3", "H3K27me3")
# A gap for `complete` and `impute --cell` to fill.
UNMEASURED = (("kidney", "H3K4me1"),)
_GENE_SPACING, _FRAGMENT, _READS_PER_BASE = 10_000, 150, 0.004


def simulate_signal(folder: StrPath, seed: int = 0) -> Path:
    """Write a small study into `folder`, and return the path of its sample sheet.

    `sheet.tsv` lists four cells' `CELL.MARK.bigWig`, of which kidney lacks H3K4me1. A fifth cell's four marks
    are `query.MARK.bigWig`, and its H3K4me3 is also a bedGraph. Beside them are `genome.fa.gz`,
    `chrom.sizes`, `genes.bed`, `enhancers.bed`, `blacklist.bed` and `regions.bed`.
    """
    rng = np.random.default_rng(seed)
    genes, enhancers = _annotations(rng)
    with atomic_folder(folder) as staging:
        rows = []
        for cell in (*CELLS, QUERY_CELL):
            active = rng.random(len(genes)) < genes["chance"]
            enhancing = (rng.random(len(enhancers)) < 0.8) & active[enhancers["gene"]].to_numpy()
            rates = {
                chrom: _enrichment(chrom, genes[active], genes[~active], enhancers[enhancing]) for chrom in GENOME.names
            }
            for mark in (mark for mark in MARKS if (cell, mark) not in UNMEASURED):
                quality = rng.uniform(0.7, 1.3)
                track = {chrom: _pile_up(1 + quality * rates[chrom][mark], rng) for chrom in GENOME.names}
                _write_bigwig(track, staging / f"{cell}.{mark}.bigWig")
                if cell != QUERY_CELL:
                    rows.append((cell, mark, f"{cell}.{mark}.bigWig"))
                elif mark == MARKS[0]:
                    runs = pd.concat(_runs(values).assign(chrom=chrom) for chrom, values in track.items())
                    write_rows(runs[["chrom", "start", "end", "value"]], staging / f"{cell}.{mark}.bedGraph")
        pd.DataFrame(rows, columns=["cell", "assay", "file"]).to_csv(staging / "sheet.tsv", sep="\t", index=False)
        write_rows(pd.DataFrame(GENOME.sizes.items()), staging / "chrom.sizes")
        write_rows(genes[["chrom", "start", "end", "name", "score", "strand"]], staging / "genes.bed")
        write_rows(enhancers[["chrom", "start", "end"]], staging / "enhancers.bed")
        write_rows(pd.DataFrame([("chr1", 0, 500), ("chr2", 79_000, 80_010)]), staging / "blacklist.bed")
        regions = enhancers.iloc[[-1, 0, 3, 7, 11]].assign(end=lambda rows: rows["start"] + 1000)
        write_rows(regions[["chrom", "start", "end"]], staging / "regions.bed")
        _write_dna(genes, staging / "genome.fa.gz", rng)
    return Path(folder) / "sheet.tsv"


def _annotations(rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    slots = [(chrom, first) for chrom, size in GENOME.sizes.items() for first in range(0, size - 999, _GENE_SPACING)]
    genes = pd.DataFrame(slots, columns=["chrom", "slot"])
    genes["start"] = genes["slot"] + rng.integers(3000, 4000, len(genes))
    genes["end"] = genes["start"] + rng.integers(3000, 5000, len(genes))
    genes["name"], genes["score"] = [f"gene{index + 1}" for index in genes.index], 0
    genes["strand"] = rng.choice(["+", "-"], len(genes))
    genes["tss"] = genes["start"].where(genes["strand"] == "+", genes["end"])
    genes["chance"] = rng.choice([0.4, 0.6, 0.95], len(genes))
    starts = genes["slot"] + rng.integers(600, 1600, len(genes))
    return genes, pd.DataFrame({"chrom": genes["chrom"], "start": starts, "end": starts + 300, "gene": genes.index})


def _enrichment(
    chrom: str, active: pd.DataFrame, silent: pd.DataFrame, enhancers: pd.DataFrame
) -> dict[str, np.ndarray]:
    bases = np.arange(GENOME.sizes[chrom])

    def bumps(rows: pd.DataFrame, centres: pd.Series, width: float, height: float) -> np.ndarray:
        shapes = (np.exp(-(((bases - centre) / width) ** 2)) for centre in centres[rows["chrom"] == chrom])
        return height * sum(shapes, np.zeros(len(bases)))

    return {
        "H3K4me3": bumps(active, active["tss"], 450, 30) + bumps(enhancers, enhancers["start"], 200, 3),
        "H3K4me1": bumps(enhancers, enhancers["start"], 500, 12)
        + sum(bumps(active, active["tss"] + shift, 350, 7) for shift in (-900, 900)),
        "H3K36me3": bumps(active, (active["start"] + active["end"]) / 2, 1500, 7),
        "H3K27me3": bumps(silent, silent["tss"], 2200, 7),
    }


def _pile_up(enrichment: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Roughly -log10 p of the fragments over each base, against the background."""
    reads = rng.poisson(_READS_PER_BASE * enrichment)
    depth, expected = np.convolve(reads, np.ones(_FRAGMENT), "same"), _READS_PER_BASE * _FRAGMENT
    surprise = depth * np.log(np.maximum(depth / expected, 1)) - np.maximum(depth - expected, 0)
    return np.round(surprise / np.log(10) + 0.1 * np.minimum(depth + 1, 4), 2)


def _runs(values: np.ndarray) -> pd.DataFrame:
    starts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    return pd.DataFrame({"start": starts, "end": np.r_[starts[1:], len(values)], "value": values[starts]})


def _write_bigwig(track: dict[str, np.ndarray], path: Path) -> None:
    with bigwig_writer(path, GENOME) as writer:
        for chrom, values in track.items():
            runs = _runs(values)
            writer.add_intervals(chrom, *(runs[column].to_numpy() for column in ("start", "end", "value")))


def _write_dna(genes: pd.DataFrame, path: Path, rng: np.random.Generator) -> None:
    """Random sequence that is rich in G and C around the genes' starts."""
    lines = []
    for chrom, size in GENOME.sizes.items():
        rich = np.zeros(size, bool)
        for start in genes.loc[genes["chrom"] == chrom, "tss"]:
            rich[start - 400 : start + 400] = True
        strong = rng.random(size) < np.where(rich, 0.7, 0.4)
        sequence = "".join(np.array(list("ATGC"))[2 * strong + rng.integers(2, size=size)])
        lines += [f">{chrom} simulated", *(sequence[first : first + 80] for first in range(0, size, 80))]
    path.write_bytes(gzip.compress("\n".join([*lines, ""]).encode(), mtime=0))
