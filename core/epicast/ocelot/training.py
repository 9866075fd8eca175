"""Training, validating and loading models of either method."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.bins import BinSet
from epicast.genome.dna import Dna
from epicast.io import containers
from epicast.io.pipes import rereadable
from epicast.io.text import StrPath
from epicast.names import canonical_assay, listed
from epicast.ocelot.default.any_mark import ANY_MARK, AnyMarkModel
from epicast.ocelot.default.method import DefaultModel, fit_default, usable_marks
from epicast.ocelot.inputs import open_dna
from epicast.ocelot.metrics import score
from epicast.ocelot.model import KIND, Model
from epicast.ocelot.panel.public import Needs, panel_for
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.paper.features import shared_marks
from epicast.ocelot.paper.method import PAPER_WEIGHTINGS, PaperModel, PaperSettings, Weights, fit_paper
from epicast.ocelot.query import cell_query, similarity

log = logging.getLogger(__name__)

FEWEST_CELLS = 2
_MOST_BINS_VALIDATED, _SPAN_BINS = 1 << 20, 1 << 15
_EVERY_NTH_CHROMOSOME = 4
_CELLS_FOR_WEIGHTS = 5
_REQUIRED_ON_CARD = {"training_cells", "training_tracks", "settings"}
_KINDS_OF_MODEL: dict[str, type[DefaultModel | PaperModel]] = {
    "default": DefaultModel,
    "any-mark": AnyMarkModel,
    "paper": PaperModel,
}
_VALIDATION_METRICS = ("pearson", "spearman", "mse")


def load_model(model: Model | StrPath) -> Model:
    """Read a model file."""
    if isinstance(model, Model):
        return model
    model = rereadable(model)
    card = containers.describe(model, KIND)
    with containers.reading(model) as file:
        if missing := _REQUIRED_ON_CARD - set(card):
            raise KeyError(min(missing))
        return _KINDS_OF_MODEL[card["method"]].load(file, card)


def pretrained_marks() -> list[str]:
    """The marks that have a model of their own inside the package."""
    names = {path.stem.removeprefix("ocelot-") for path in containers.PRETRAINED_FOLDER.glob("ocelot-*.h5")}
    return sorted(names - {ANY_MARK})


def pretrained_path(mark: str) -> Path:
    """The file of a mark's model or, for 'any', of the model that serves any mark."""
    return containers.PRETRAINED_FOLDER / f"ocelot-{mark if mark == ANY_MARK else canonical_assay(mark)}.h5"


def any_mark_model(references: Panel, mark: str, feature_marks: Sequence[str], given: Model | None = None) -> Model:
    model = given or load_model(pretrained_path(ANY_MARK))
    assert isinstance(model, AnyMarkModel)
    return model.adapted(references, mark, feature_marks)


def train(
    panel: Panel | StrPath,
    mark: str,
    output: StrPath | None = None,
    method: str = "default",
    feature_marks: Sequence[str] = (),
    exclude_cells: Iterable[str] = (),
    chroms: Iterable[str] = (),
    paper: PaperSettings | None = None,
    fasta: StrPath | None = None,
    validation_cells: int = 1,
    seed: int = 0,
) -> Model:
    """Train a model of one mark on the panel's cells that have it, and save it to `output` if that is given.

    Parameters
    ----------
    method
        'default' or 'paper'.
    feature_marks
        The query's marks to predict from. A default model takes any subset of them, and a paper model needs
        them all. Left empty, they are chosen from what the cells have.
    exclude_cells, chroms
        Cells to hide, and the only chromosomes to train on.
    paper, fasta
        Settings and DNA, for the paper's method alone.
    validation_cells
        How many cells to score for the model's card. Each costs one more training without that cell and
        without every fourth chromosome, on which it is scored. That needs three cells.
    """
    if method not in (DefaultModel.method, PaperModel.method):
        raise EpicastError(f"The method is 'default' or 'paper', not '{method}'.")
    if method == DefaultModel.method and (paper or fasta):
        raise EpicastError("Weights, the network's settings and DNA belong to the paper's method. Add --method paper.")
    if output is not None:
        containers.check_replaceable(output, KIND)
    panel = panel_for(panel, Needs([mark, *feature_marks], not feature_marks, only_windows=True))
    mark = panel.find_mark(mark)
    references = panel.without(exclude_cells).having(mark)
    named = sorted({panel.find_mark(other) for other in feature_marks} - {mark})
    choose = usable_marks if method == DefaultModel.method else shared_marks
    features = named or choose(references, mark, references.marks)
    _check_enough_cells(references, mark, features)
    bins = panel.loci.on(panel.genome.select(chroms))
    if not bins.spans:
        raise EpicastError(f"The panel has no regions on those chromosomes. It has: {listed(panel.bins.chroms)}.")

    model: Model
    if method == DefaultModel.method:
        fit = partial(fit_default, mark=mark, feature_marks=features, seed=seed)
        rows = _validate(fit, references, bins, mark, features, validation_cells)
        model = fit(references, bins)
    else:
        dna = None if fasta is None else open_dna(fasta, panel, bins.spans)
        model, rows = _train_paper(
            references, bins, mark, features, paper or PaperSettings(), dna, validation_cells, seed
        )
    model.card["validation"] = rows
    if output is not None:
        model.save(output)
    return model


def _check_enough_cells(references: Panel, mark: str, features: Sequence[str]) -> None:
    if len(references.cells) < FEWEST_CELLS:
        raise EpicastError(
            f"Training needs {mark} in at least {FEWEST_CELLS} cells, but the panel has it in "
            f"{len(references.cells)} ({listed(references.cells)}). Add cells that have it."
        )
    if not features:
        raise EpicastError(f"No other mark was measured in {FEWEST_CELLS} cells that have {mark}. Add such tracks.")
    if rare := [other for other in features if len(references.cells_with(other)) < FEWEST_CELLS]:
        raise EpicastError(f"Fewer than {FEWEST_CELLS} cells have both {mark} and {rare[0]}. Leave {rare[0]} out.")


def _train_paper(
    references: Panel,
    bins: BinSet,
    mark: str,
    features: Sequence[str],
    settings: PaperSettings,
    dna: Dna | None,
    validation_cells: int,
    seed: int,
) -> tuple[Model, list[dict[str, Any]]]:
    choose = settings.weights == "auto"
    weightings = PAPER_WEIGHTINGS if choose else (Weights.parse(settings.weights),)

    def fit_one_rotation(view: Panel, part: BinSet) -> Model:
        return fit_paper(view, part, mark, features, weightings[0], settings, seed, dna, most_rotations=1)

    def variants(model: Model) -> dict[str, Model]:
        assert isinstance(model, PaperModel)
        return {str(weights): replace(model, weights=weights) for weights in weightings}

    cells = _CELLS_FOR_WEIGHTS if choose else validation_cells
    rows = _validate(fit_one_rotation, references, bins, mark, features, cells, dna, variants)
    if choose and not rows:
        raise EpicastError(f"Choosing weights needs three cells with {listed([mark, *features])}. Give --weights.")
    weights = Weights.parse(most_wins(pd.DataFrame(rows).query("method != 'average'"))) if choose else weightings[0]
    return fit_paper(references, bins, mark, features, weights, settings, seed, dna), rows


def most_wins(scores: pd.DataFrame) -> str:
    """The method with the most best scores over cells, Pearson, Spearman and MSE. A tie goes to the earlier."""
    merits = scores.set_index(["cell", "method"])[list(_VALIDATION_METRICS)] * [1, 1, -1]
    best = merits == merits.groupby("cell").transform("max")
    return str(best.sum(axis=1).groupby("method", sort=False).sum().idxmax())


def unseen_chroms(bins: BinSet) -> list[str]:
    """Those that a card's models are scored on, and not trained on."""
    return bins.chroms[_EVERY_NTH_CHROMOSOME - 1 :: _EVERY_NTH_CHROMOSOME]


def _validate(
    fit: Callable[[Panel, BinSet], Model],
    references: Panel,
    bins: BinSet,
    mark: str,
    features: Sequence[str],
    cells: int,
    dna: Dna | None = None,
    variants: Callable[[Model], dict[str, Model]] = lambda model: {model.method: model},
) -> list[dict[str, Any]]:
    """Scores of models that saw neither the cell nor, with four or more, the chromosomes."""
    complete = references.cells_with(*features)
    unseen = unseen_chroms(bins)
    rows = []
    for cell in complete[:cells] if len(complete) > FEWEST_CELLS else []:
        view, query = references.without([cell]), cell_query(references, cell, features)
        measured = references.measured(cell, mark).intersection(bins.on(unseen or bins.chroms).spans)
        scored = BinSet.of(bins.genome, measured.spread(_MOST_BINS_VALIDATED, _SPAN_BINS))
        model = fit(view, bins.on(set(bins.chroms) - set(unseen)))
        inputs = model.inputs(view, query, list(similarity(view, query)), dna)
        scored = inputs.imputable(mark).intersection(scored.spans)
        if not scored.spans:
            continue
        tracks = {
            name: np.concatenate([variant.impute(inputs, span) for span in scored.split(model.chunk_bins)])
            for name, variant in variants(model).items()
        }
        observed = references.track(cell, mark, scored)
        for name, values in (tracks | {"average": view.moments(mark, scored)[0]}).items():
            scores = score(observed, values)
            rounded = {key: None if np.isnan(scores[key]) else round(scores[key], 4) for key in _VALIDATION_METRICS}
            rows.append({"cell": cell, "method": name, "unseen_chroms": ",".join(unseen), **rounded})
    return rows
