"""Imputing every missing track of a panel's cell-by-mark matrix, as a job that resumes."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.genome.bins import BinSet
from epicast.genome.intervals import Intervals
from epicast.io.outputs import atomic_folder, write_table
from epicast.io.resuming import fingerprint, resumable_folder
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.ocelot.default.method import usable_marks
from epicast.ocelot.panel.public import Needs, panel_for
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.paper.features import shared_marks
from epicast.ocelot.paper.method import PaperSettings, Weights
from epicast.ocelot.prediction import track_file_name, write_track
from epicast.ocelot.predictor import Imputer, pretrained_for
from epicast.ocelot.reports import completion_report
from epicast.ocelot.training import pretrained_path, train
from epicast.reporting.notes import collect_notes

log = logging.getLogger(__name__)


class _Recipe(NamedTuple):
    """A model to train. Without feature marks, it is the pretrained one."""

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

    def impute(self, task: tuple[str, _Recipe]) -> None:
        cell, recipe = task
        imputer = Imputer(self.panel, recipe.mark, cell, None, self.model_path(recipe), self.regions, self.chroms)
        write_track(imputer, self.folder / track_file_name(cell, recipe.mark))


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

    Returns
    -------
    A row per cell and mark, with `status` ('measured', 'imputed' or 'not imputable') and `file`.
    """
    if method not in ("default", "paper") or (paper and method != "paper"):
        raise EpicastError("The method is 'default' or 'paper', and only the paper's takes weights and such settings.")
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
        recipes = {key: recipe for key in missing if (recipe := _recipe(panel, *key, method, retrain))}
        if stranded := [f"{mark} of {cell}" for cell, mark in missing if (cell, mark) not in recipes]:
            log.warning("Too few cells share a mark with these, so they were not imputed: %s.", listed(stranded))
        pretrained = sorted({recipe.mark for recipe in recipes.values() if not recipe.feature_marks})
        settings = {
            "panel": _digest((panel.bins.spans, sorted(panel.tracks.items()))),
            "regions": _digest(bins.spans),
            "cells": chosen_cells,
            "marks": chosen_marks,
            "method": method,
            "paper": asdict(paper or PaperSettings()) if method == "paper" else None,
            "pretrained": {mark: fingerprint(pretrained_path(mark)) for mark in pretrained},
            "seed": seed,
        }
        with resumable_folder(output, settings) as folder:
            _run(
                _Job(panel, folder, None if regions is None else bins.as_regions(), chroms, method, paper, seed),
                recipes,
            )
            matrix = _matrix(panel, chosen_cells, chosen_marks, recipes)
            with atomic_folder(folder) as staging:
                write_table(matrix, staging / "matrix.tsv")
                if report:
                    facts = {"Panel": panel.path, "Method": method, "Pretrained models": listed(pretrained)}
                    completion_report(matrix, facts, list(dict.fromkeys(notes))).write(staging)
    return matrix


def _recipe(panel: Panel, cell: str, mark: str, method: str, retrain: bool) -> _Recipe | None:
    references = panel.having(mark)
    available = [other for other in panel.marks_of(cell) if other in references.marks]
    if method == "paper":
        features = shared_marks(references, mark, available)
    elif not retrain and pretrained_for(mark, available):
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
