"""Imputing every missing track of a panel's cell-by-mark matrix, as a job that resumes."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.genome.binning import FileTrack
from epicast.genome.bins import BinSet
from epicast.genome.intervals import Intervals
from epicast.genome.signal import SignalFile
from epicast.io.outputs import atomic_folder, write_table
from epicast.io.resuming import fingerprint, resumable_folder
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.ocelot.default.any_mark import ANY_MARK
from epicast.ocelot.default.method import usable_marks
from epicast.ocelot.inputs import Inputs
from epicast.ocelot.panel.public import Needs, panel_for
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.paper.features import shared_marks
from epicast.ocelot.paper.method import PaperSettings, Weights
from epicast.ocelot.peaks import PEAK_BACKGROUNDS, BlockMeans, chromhmm_path, enrichment, write_chromhmm
from epicast.ocelot.prediction import track_file_name, write_track
from epicast.ocelot.predictor import Imputer, pretrained_for, suits_any_mark_model
from epicast.ocelot.reports import completion_report
from epicast.ocelot.training import pretrained_marks, pretrained_path, train
from epicast.reporting.notes import collect_notes

log = logging.getLogger(__name__)

_CHROMHMM = "chromhmm"


class _Recipe(NamedTuple):
    """A model to train. Without feature marks, it is the pretrained one that `impute` would choose."""

    mark: str
    feature_marks: tuple[str, ...]


@dataclass(frozen=True)
class _Job:
    panel: Panel
    folder: Path
    regions: pd.DataFrame | None
    chroms: tuple[str, ...]
    method: str
    paper: PaperSettings | None
    seed: int

    def model_path(self, recipe: _Recipe) -> Path | None:
        name = hashlib.sha256(repr(tuple(recipe)).encode()).hexdigest()[:12]
        return self.folder / "models" / f"{name}.h5" if recipe.feature_marks else None

    def train(self, recipe: _Recipe) -> None:
        output, (mark, features) = self.model_path(recipe), recipe
        train(self.panel, mark, output, self.method, features, paper=self.paper, validation_cells=0, seed=self.seed)

    def _imputer(self, cell: str, recipe: _Recipe) -> Imputer:
        return Imputer(self.panel, recipe.mark, cell, None, self.model_path(recipe), self.regions, self.chroms)

    def impute(self, task: tuple[str, _Recipe]) -> None:
        cell, recipe = task
        write_track(self._imputer(cell, recipe), self.folder / track_file_name(cell, recipe.mark))

    def binarise(self, bins: BinSet, marks: Sequence[str], recipes: dict[tuple[str, str], _Recipe], cell: str) -> None:
        """Write a cell's files for ChromHMM. A track without a value or a threshold is missing there."""
        tracks = {mark: (BlockMeans(bins.genome), float(PEAK_BACKGROUNDS)) for mark in marks}
        for mark, (blocks, _) in tracks.items():
            if (cell, mark) in self.panel.tracks:
                for span, values in enrichment(Inputs.prepare(self.panel, [mark], geometric=True), cell, mark, bins):
                    blocks.add(span, values)
            elif (cell, mark) in recipes:
                imputer = self._imputer(cell, recipes[cell, mark])
                if not (imputer.accuracy and imputer.accuracy.peaks):
                    log.warning("No threshold could be set for %s of %s, so ChromHMM gets it as missing.", mark, cell)
                    continue
                tracks[mark] = blocks, imputer.accuracy.peaks.threshold
                track = FileTrack((SignalFile(self.folder / track_file_name(cell, mark)),), bins.genome)
                for span in imputer.bins.split(imputer.model.chunk_bins):
                    blocks.add(span, track.read(span))
        write_chromhmm(self.folder / _CHROMHMM, cell, tracks, bins)


def complete(
    panel: Panel | StrPath,
    output: StrPath,
    cells: Iterable[str] = (),
    marks: Iterable[str] = (),
    regions: Intervals | None = None,
    chroms: Iterable[str] = (),
    method: str = "default",
    paper: PaperSettings | None = None,
    retrain: bool = False,
    seed: int = 0,
    report: bool = True,
    chromhmm: bool = False,
) -> pd.DataFrame:
    """Write `CELL.MARK.bigWig` for each missing track, `matrix.tsv`, and a report with a picture of the matrix.

    Models and tracks are independent tasks, for local processes or a Dask scheduler (see `running`). A second
    call keeps what is finished, and refuses a folder of other settings.

    Parameters
    ----------
    cells, marks
        Complete only these. All cells still serve as references.
    retrain
        Train on the panel even where there is a pretrained model. The paper's method always trains, once for
        each combination of marks.
    chromhmm
        Also write all cells' marks, measured and imputed, as ChromHMM's binarised files into `chromhmm/`.

    Returns
    -------
    A row per cell and mark, with `status` ('measured', 'imputed' or 'not imputable') and `file`.
    """
    if method not in ("default", "paper") or (paper and method != "paper"):
        raise EpicastError("The method is 'default' or 'paper', and only the paper's takes weights and such settings.")
    if chromhmm and method == "paper":
        raise EpicastError("ChromHMM's files need thresholds from hidden cells, which only the default method gives.")
    if paper and paper.weights != "auto":
        Weights.parse(paper.weights)
    cells, marks, chroms = list(cells), list(marks), [chroms] if isinstance(chroms, str) else list(chroms)
    panel = panel_for(panel, Needs(marks, True, cells, regions, chroms))
    chosen_cells = sorted({panel.find_cell(cell) for cell in cells}) or panel.cells
    chosen_marks = sorted({panel.find_mark(mark) for mark in marks}) or panel.marks
    chroms = tuple(panel.genome.select(chroms))
    bins = panel.bins.on(chroms)
    if regions is not None:
        bins = bins.intersection(BinSet.read(regions, panel.genome).spans)
    if not bins.spans:
        raise EpicastError("There is nothing to impute: the regions lie outside the panel's.")
    with collect_notes() as notes:
        missing = [(cell, mark) for cell in chosen_cells for mark in chosen_marks if (cell, mark) not in panel.tracks]
        suits_any = cache(lambda mark: suits_any_mark_model(panel.having(mark), mark))
        recipes = {key: recipe for key in missing if (recipe := _recipe(panel, *key, method, retrain, suits_any))}
        if stranded := [f"{mark} of {cell}" for cell, mark in missing if (cell, mark) not in recipes]:
            log.warning("Too few cells share a mark with these, so they were not imputed: %s.", listed(stranded))
        untrained = {recipe.mark for recipe in recipes.values() if not recipe.feature_marks}
        pretrained = [*sorted(untrained & set(pretrained_marks())), ANY_MARK] if untrained else []
        settings = {
            "panel": _digest((panel.bins.spans, sorted(panel.tracks.items()))),
            "regions": _digest(bins.spans),
            "cells": chosen_cells,
            "marks": chosen_marks,
            "method": method,
            "retrain": retrain,
            "paper": asdict(paper or PaperSettings()) if method == "paper" else None,
            "pretrained": {mark: fingerprint(pretrained_path(mark)) for mark in pretrained},
            "seed": seed,
        }
        with resumable_folder(output, settings) as folder:
            job = _Job(panel, folder, None if regions is None else bins.as_regions(), chroms, method, paper, seed)
            _run(job, recipes)
            if chromhmm:
                last = bins.chroms[-1]
                waiting = [cell for cell in chosen_cells if not chromhmm_path(folder / _CHROMHMM, cell, last).exists()]
                binarise = partial(job.binarise, bins, chosen_marks, recipes)
                list(map_tasks(binarise, waiting, "Binarising", processes=True))
            matrix = _matrix(panel, chosen_cells, chosen_marks, recipes)
            with atomic_folder(folder) as staging:
                write_table(matrix, staging / "matrix.tsv")
                if report:
                    facts = {"Panel": panel.name, "Assembly": panel.genome.assembly, "Method": method}
                    completion_report(matrix, facts, list(dict.fromkeys(notes))).write(staging)
    return matrix


def _recipe(
    panel: Panel, cell: str, mark: str, method: str, retrain: bool, suits_any: Callable[[str], bool]
) -> _Recipe | None:
    references = panel.having(mark)
    available = [other for other in panel.marks_of(cell) if other in references.marks]
    if method == "paper":
        features = shared_marks(references, mark, available)
    elif not retrain:
        features = usable_marks(references, mark, available)
        if pretrained_for(references, mark, available) or (features and suits_any(mark)):
            return _Recipe(mark, ())
    else:
        # One model serves every cell that has any of the common marks.
        features = usable_marks(references, mark, references.marks)
        if not set(features) & set(available):
            features = usable_marks(references, mark, available)
    return _Recipe(mark, tuple(features)) if features else None


def _run(job: _Job, recipes: dict[tuple[str, str], _Recipe]) -> None:
    tasks = [(key[0], recipe) for key, recipe in recipes.items() if not (job.folder / track_file_name(*key)).exists()]
    if finished := len(recipes) - len(tasks):
        log.info("%s of %s tracks are already finished.", finished, len(recipes))
    untrained = sorted({recipe for _, recipe in tasks if (path := job.model_path(recipe)) and not path.exists()})
    list(map_tasks(job.train, untrained, "Training", processes=True))
    list(map_tasks(job.impute, tasks, "Imputing", processes=True))


def _matrix(
    panel: Panel, cells: Sequence[str], marks: Sequence[str], imputed: Iterable[tuple[str, str]]
) -> pd.DataFrame:
    outcomes = dict.fromkeys(panel.tracks, ("measured", "")) | {
        key: ("imputed", track_file_name(*key)) for key in imputed
    }
    rows = [(cell, mark, *outcomes.get((cell, mark), ("not imputable", ""))) for cell in cells for mark in marks]
    return pd.DataFrame(rows, columns=["cell", "mark", "status", "file"])


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
