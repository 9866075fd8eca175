"""What Epitome's speed is measured on and against: the authors' package, the floor and simulated inputs."""

import json
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyBigWig

from epicast import epitome
from epicast.epitome.panel.peaks import BIN_SIZE, marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.genome.bigwig_writer import bigwig_writer
from epicast.genome.chromosomes import Genome
from epicast.io.sheets import Experiment
from epicast.simulation.peaks import Tissue

AUTOSOMES = [f"chr{number}" for number in range(1, 23)]


def bins_the_original_scores(panel: epitome.Panel, target: str) -> int:
    """The autosomes' bins with an accessibility or target peak in one of the target's cells."""
    count, cells = 0, panel.references(target)
    for chromosome in map(panel.only_assays([target]).read, AUTOSOMES):
        tracks = (chromosome.of(assay).get(cell) for assay in (ACCESSIBILITY, target) for cell in cells)
        count += int(marked_bins((peaks for peaks in tracks if peaks is not None), chromosome.bins).sum())
    return count


def time_original(python: Path, panel: epitome.Panel, folder: Path) -> dict[str, float]:
    """Write the panel's CTCF and DNase in the authors' layout, and run original_epitome.py on it."""
    rows = [(cell, assay) for assay in (ACCESSIBILITY, "CTCF") for cell in panel.references("CTCF")]
    blocks, chroms, starts = [], [], []
    for chromosome in map(panel.read, AUTOSOMES):
        tracks = [chromosome.of(assay).get(cell) for cell, assay in rows]
        marked = np.array([marked_bins([] if peaks is None else [peaks], chromosome.bins) for peaks in tracks])
        bins = np.flatnonzero(marked.any(axis=0))
        blocks.append(marked[:, bins])
        chroms += [chromosome.name] * len(bins)
        starts.append(bins * BIN_SIZE)
    names = np.array(chroms, "S")
    validation, test = names == b"chr7", np.isin(names, [b"chr8", b"chr9"])
    (folder / "hg19").mkdir(parents=True, exist_ok=True)
    with h5py.File(folder / "hg19" / "data.h5", "w") as file:
        file["data"] = np.hstack(blocks).astype("i1")
        file["rows/celltypes"] = np.array([cell for cell, _ in rows], "S")
        file["rows/targets"] = np.array([assay.replace(ACCESSIBILITY, "DNase") for _, assay in rows], "S")
        file["columns/chr"], file["columns/start"], file["columns/binSize"] = names, np.hstack(starts), [BIN_SIZE]
        for name, mask in {"TRAIN": ~(validation | test), "VALID": validation, "TEST": test}.items():
            file[f"columns/index/{name}"] = np.flatnonzero(mask)
        file["columns/index/valid_chrs"], file["columns/index/test_chrs"] = (
            np.array([b"chr7"]),
            np.array([b"chr8", b"chr9"]),
        )
        file["meta/assembly"], file["meta/source"] = np.array([b"hg19"]), np.array([b"ENCODE"])
    script = Path(__file__).with_name("original_epitome.py")
    printed = subprocess.run([python, script, folder], check=True, capture_output=True, text=True).stdout
    return json.loads(printed.splitlines()[-1])


def save_entries(bigwig: Path, output: Path) -> None:
    """Keep a result's entries as arrays, for `read_and_write`."""
    with pyBigWig.open(str(bigwig)) as file:
        np.savez(output, **{chrom: np.array(file.intervals(chrom) or np.empty((0, 3))).T for chrom in file.chroms()})


def read_and_write(query: str, panel: str, entries: str, output: str) -> None:
    """The floor of predicting: read the query and the tracks that CTCF needs, and write as many bigWig entries."""
    pd.read_csv(query, sep="\t", header=None)
    opened, stored = epitome.load_model().method.view(epitome.open_panel(panel), ["CTCF"]), np.load(entries)
    with bigwig_writer(output, opened.genome) as writer:
        for chrom in opened.genome.names:
            opened.read(chrom)
            writer.add_intervals(chrom, *stored[chrom])


def simulate_panel(folder: Path, chromosomes: int, cells: int) -> tuple[Path, Path]:
    """A panel of CTCF and DNase on 30 Mb chromosomes, and a query for it."""
    folder.mkdir(parents=True, exist_ok=True)
    genome = Genome({f"chr{number}": 30_000_000 for number in range(1, chromosomes + 1)})
    tissue, sheet = Tissue(genome), []
    for cell in range(cells + 1):
        for assay, peaks in tissue.cell(cell % 3, ("CTCF",)):
            sheet.append(Experiment(f"cell{cell}", assay, folder / f"{cell}.{assay}.bed"))
            peaks.to_csv(sheet[-1].file, sep="\t", header=False, index=False)
    return epitome.build_panel(sheet[2:], genome, folder / "panel.h5").path, Path(sheet[0].file)


def write_regions(genome: Genome, count: int, path: Path) -> Path:
    """Unsorted regions of 100 to 1,000 bp, all over the autosomes."""
    rng = np.random.default_rng(count)
    chroms = rng.choice(AUTOSOMES, count)
    starts = rng.integers(pd.Series(genome.sizes)[chroms].to_numpy() - 1000)
    table = pd.DataFrame({"chrom": chroms, "start": starts, "end": starts + rng.integers(100, 1000, count)})
    table.to_csv(path, sep="\t", header=False, index=False)
    return path
