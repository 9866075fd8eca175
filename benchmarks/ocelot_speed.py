"""What Ocelot's speed is measured on and against: a simulated genome, the plain path and the floor."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pyBigWig

from epicast import ocelot
from epicast.genome.bigwig_writer import bigwig_writer
from epicast.genome.bins import BIN_SIZE, Span
from epicast.genome.chromosomes import Genome
from epicast.io.sheets import read_sheet
from epicast.ocelot.inputs import Inputs
from epicast.ocelot.paper.features import FLANK, partition
from epicast.ocelot.paper.trees import fit_boosters

MARKS = ("H3K27me3", "H3K36me3", "H3K4me1", "H3K4me3", "H3K9me3")
# The track that the benchmarks impute. Its file is written, but the sheet leaves it out.
CELL, MARK = "cell0", "H3K4me1"
_TILE_BINS, _READ_BINS = 1 << 20, 1 << 14


def simulate_genome(
    folder: Path, bases: int, cells: int = 5, chromosome: int = 250_000_000, files: int | None = None, seed: int = 0
) -> Path:
    """Write simulated 25 bp tracks of five marks, a 26 Mb tile repeated, and return their sample sheet.

    With `files`, the references share only that many bigWigs. That saves setting up time and changes no timing.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    starts = range(0, bases, chromosome)
    genome = Genome({f"chr{number}": min(chromosome, bases - start) for number, start in enumerate(starts, 1)})

    def wave(bins: int) -> np.ndarray:
        knots = rng.normal(size=_TILE_BINS // bins + 2)
        return np.interp(np.arange(_TILE_BINS) / bins, np.arange(len(knots)), knots)

    by_mark, by_cell = {mark: wave(60) for mark in MARKS}, [wave(100) for _ in range(cells)]
    keys = [(cell, mark) for cell in range(cells) for mark in MARKS]
    # The query keeps files of its own: a reference with the same ones would be hidden.
    paths = [folder / f"cell{cell}.{mark}.bigWig" for cell, mark in keys[: files and len(MARKS) + files]]
    for (cell, mark), path in zip(keys, paths, strict=False):
        tile = np.round(0.25 * np.exp(by_mark[mark] + 0.6 * by_cell[cell] + wave(5)), 2).astype(np.float32)
        with bigwig_writer(path, genome) as writer:
            for chrom, size in genome.sizes.items():
                for span in Span.covering(chrom, 0, size).split(_TILE_BINS):
                    writer.add_bins(chrom, span.start, BIN_SIZE, tile[: span.bins])
    shared = itertools.chain(paths[: len(MARKS)], itertools.cycle(paths[len(MARKS) :]))
    rows = [(f"cell{cell}", mark, path.name) for (cell, mark), path in zip(keys, shared, strict=False)]
    sheet = pd.DataFrame([row for row in rows if row[:2] != (CELL, MARK)], columns=["cell", "assay", "file"])
    sheet.to_csv(folder / "sheet.tsv", sep="\t", index=False)
    return folder / "sheet.tsv"


def read_bigwigs(sheet: Path) -> None:
    """The floor of building a panel: every base of every track, through pyBigWig."""
    for row in read_sheet(sheet):
        with pyBigWig.open(str(row.file)) as file:
            for chrom, size in file.chroms().items():
                for start in range(0, size, _READ_BINS * BIN_SIZE):
                    file.values(chrom, start, min(size, start + _READ_BINS * BIN_SIZE), numpy=True)


def read_and_write(panel_path: Path, output: Path) -> None:
    """The floor of imputing: read every track of the panel, and write one bigWig."""
    panel = ocelot.open_panel(panel_path)
    with panel.reading() as reader, bigwig_writer(output, panel.genome) as writer:
        for span in panel.bins.split(_TILE_BINS):
            total = sum(reader.read(cell, mark, span) for cell, mark in panel.tracks)
            writer.add_bins(span.chrom, span.start, BIN_SIZE, total / len(panel.tracks))


class PlainPath:
    """The authors' way: each of the 2N models reads its tracks' bases, makes features and calls `Booster.predict`.

    Time `impute` alone, on some ten thousand bins. Quantile normalisation, the average tracks and writing the
    result are left out of it, which favours this path. The boosters are those of `train(method="paper")` with
    the same seed.
    """

    def __init__(self, sheet: Path, panel_path: Path, cell: str = CELL, mark: str = MARK, seed: int = 0) -> None:
        panel = ocelot.open_panel(panel_path)
        references, marks = panel.without([cell]).having(mark), [m for m in panel.marks_of(cell) if m != mark]
        self._files = {(row.cell, row.assay): pyBigWig.open(str(row.file)) for row in read_sheet(sheet)}
        self._stand_in = references.cells[0]
        inputs = Inputs.prepare(references, [mark, *marks])
        self.models = [
            (rotation.tracks(cell, mark, marks), booster)
            for number, rotation in enumerate(partition(references, mark, marks, np.random.default_rng(seed)), 1)
            for booster in fit_boosters(
                inputs, panel.bins, mark, marks, rotation, np.random.default_rng([seed, number])
            )
        ]

    def impute(self, chrom: str, start: int, bins: int) -> np.ndarray:
        """`start` must leave room for five bins before it."""

        def summary(cell: str, mark: str) -> np.ndarray:
            first, stop = start - FLANK * BIN_SIZE, start + (bins + FLANK) * BIN_SIZE
            bases = np.nan_to_num(self._files[cell, mark].values(chrom, first, stop, numpy=True)).reshape(-1, BIN_SIZE)
            distinct = 1 + (np.diff(np.sort(bases), axis=1) != 0).sum(axis=1)
            return np.array([bases.max(axis=1), bases.min(axis=1), bases.mean(axis=1), distinct])

        predictions = []
        for tracks, booster in self.models:
            columns = []
            for cell, mark in tracks:
                own = summary(cell, mark)
                # Any track costs as much to read as the stored average would.
                for channel in (*own, *(own - summary(self._stand_in, mark))):
                    columns += [channel[shift : shift + bins] for shift in range(2 * FLANK + 1)]
            predictions.append(booster.predict(np.array(columns, np.float32).T))
        return np.mean(predictions, axis=0)
