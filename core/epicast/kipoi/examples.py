"""An entry's example files. They are simulated, so that sharing a model shares nothing of a user's panel."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from epicast import epitome, ocelot
from epicast.genome.chromosomes import Genome
from epicast.io.outputs import write_rows
from epicast.io.sheets import Experiment
from epicast.kipoi.base import FURTHER_EXAMPLE_ARGUMENTS
from epicast.simulation import signal
from epicast.simulation.peaks import Tissue

_CELLS = ("simulated1", "simulated2", "simulated3")
_SIGNAL_REGION = pd.DataFrame([("chr1", 0, 30_000)])
_SIGNAL_INTERVALS = pd.DataFrame([("chr1", 23_210, 23_500), ("chr1", 3_400, 3_425), ("chr1", 13_001, 13_610)])


def write_epitome_example(model: epitome.Model, entry: Path) -> None:
    """Write `example/` into an entry's folder, with references for all of the model's targets."""
    folder = _example_folder(entry)
    assays = tuple(dict.fromkeys([*model.targets, *model.method.similarity]))
    # The paper's network has an input for each cell that it was trained on.
    cells = list(model.method.settings.get("channels", _CELLS))
    # Just enough peaks for the check of the assembly. Other assays have fewer than accessibility.
    genome = Genome({"chr1": 4_000_000 if model.method.similarity else 500_000, "chr7": 500_000})
    tissue = Tissue(genome)
    sheet: list[Experiment] = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, cell in enumerate(cells):
            for assay, peaks in tissue.cell(number, assays):
                sheet.append(Experiment(cell, assay, write_rows(peaks, Path(scratch, str(len(sheet))))))
        epitome.build_panel(sheet, genome, folder / "panel.h5")

    (_, accessible), *further = tissue.cell(0, model.method.similarity)
    write_rows(accessible, folder / "peaks.narrowPeak")
    tracks = {assay: f"example/similarity{number}.narrowPeak" for number, (assay, _) in enumerate(further, 1)}
    for assay, peaks in further:
        write_rows(peaks, entry / tracks[assay])
    _write_further_arguments({"tracks": tracks} if tracks else {}, entry)
    strongest = accessible.nlargest(4, "signal")[["chrom", "start", "end"]]
    write_rows(strongest.assign(start=strongest["start"] + [0, 101, 0, 37]), folder / "intervals.bed")


def write_ocelot_example(models: Sequence[ocelot.Model], entry: Path) -> None:
    """Write `example/` into an entry's folder. The panel's cell 'query' has all marks of the models."""
    folder = _example_folder(entry)
    marks = sorted({mark for model in models for mark in (model.mark, *model.feature_marks)})
    paper = next((model for model in models if isinstance(model, ocelot.PaperModel)), None)
    cells = [cell for cell in (paper.card["training_cells"] if paper else _CELLS) if cell != signal.QUERY_CELL]
    complete = [cell for cell in signal.CELLS if cell not in dict(signal.UNMEASURED)]
    donors = {cell: complete[number % len(complete)] for number, cell in enumerate(cells)}
    with tempfile.TemporaryDirectory() as scratch:
        signal.simulate_signal(scratch)
        # A mark that the simulator lacks borrows the shape of its last.
        shapes = {mark: mark if mark in signal.MARKS else signal.MARKS[-1] for mark in marks}
        sheet = [
            Experiment(cell, mark, Path(scratch, f"{donor}.{shape}.bigWig"))
            for cell, donor in (donors | {signal.QUERY_CELL: signal.QUERY_CELL}).items()
            for mark, shape in shapes.items()
        ]
        keep_bases = bool(paper and paper.networks)
        ocelot.build_panel(sheet, folder / "panel.h5", _SIGNAL_REGION, keep_bases=keep_bases, check_assembly=False)
        uses_dna = any(model.uses_dna for model in models)
        if uses_dna:
            (folder / "genome.fa.gz").write_bytes(Path(scratch, "genome.fa.gz").read_bytes())
    _write_further_arguments({"fasta_file": "example/genome.fa.gz"} if uses_dna else {}, entry)
    write_rows(_SIGNAL_INTERVALS, folder / "intervals.bed")


def _example_folder(entry: Path) -> Path:
    (entry / "example").mkdir(parents=True, exist_ok=True)
    return entry / "example"


def _write_further_arguments(arguments: dict[str, Any], entry: Path) -> None:
    (entry / FURTHER_EXAMPLE_ARGUMENTS).write_text(json.dumps(arguments) + "\n")
