"""Which mark predicts which, and from where: the paper's SHAP analysis of its trees."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.genome.bins import BIN_SIZE
from epicast.genome.dna import Dna
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.ocelot.inputs import QUERY, Inputs, open_dna
from epicast.ocelot.metrics import pearson
from epicast.ocelot.panel.public import open_panel
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.paper.features import CHANNELS_PER_TRACK, FEWEST_CELLS, FLANK, partition
from epicast.ocelot.paper.trees import draw_bins, draw_rows, fit_boosters, labelled_spans
from epicast.ocelot.query import cell_query
from epicast.ocelot.reports import explanation_report
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)

OFFSETS = BIN_SIZE * np.arange(-FLANK, FLANK + 1)
SOURCES = ("other marks", "other cells", "DNA")
EXPLAIN_TRAINING_BINS, EXPLAINED_BINS = 20_000, 2_000
_MOST_TEST_CELLS, _CELLS_PER_TEST_CELL, _MOST_ROTATIONS = 5, 5, 8
_BOOTSTRAPS, _BOOTSTRAP_SHARE = 10, 0.1
_TRACK_FEATURES = CHANNELS_PER_TRACK * len(OFFSETS)


@dataclass(frozen=True)
class Explanation:
    """The tables of `explain`, each written as `NAME.tsv`.

    Attributes
    ----------
    ppi
        `mark`, `ppi`: its mean |SHAP| as a predictor over its mean |SHAP| as a target.
    shap
        `predictor`, `target`, `offset` (bp from the target bin), `shap` and its `sd` over the bootstraps.
    matrix
        `predictor`, `target`, `shap` summed over the offsets, and the plain `correlation` of their averages.
    asymmetry
        For each pair, the `stronger` predictor, the `weaker` one, the `correlation` of their two profiles over
        the offsets (low is asymmetric), and the `offset` at which the stronger tells most.
    sources
        For each `target`, the share of |SHAP| from `other marks`, `other cells` and `DNA` (NaN without a FASTA).
    """

    ppi: pd.DataFrame
    shap: pd.DataFrame
    matrix: pd.DataFrame
    asymmetry: pd.DataFrame
    sources: pd.DataFrame


class Attribution(NamedTuple):
    """SHAP values of the mean of the rotations' trees. With `base`, a row's values add up to its `prediction`."""

    predictor: np.ndarray  # (rows, 8, 11)
    cells: np.ndarray  # (rows, cells, 8, 11)
    dna: np.ndarray  # (rows, 300 or 0)
    base: np.ndarray
    prediction: np.ndarray


@dataclass(frozen=True)
class Study:
    """What the models of all pairs of marks share."""

    panel: Panel
    test_cells: tuple[str, ...]
    training_bins: int
    explained_bins: int
    dna: Dna | None
    seed: int

    def attribute(self, predictor: str, target: str) -> Attribution:
        """Train on the other cells to predict `target` from `predictor`, and explain bins of the test cells."""
        rng, bins = np.random.default_rng(self.seed), self.panel.bins
        references = self.panel.without(self.test_cells).having(target)
        rotations = partition(references, target, [predictor], rng)[:_MOST_ROTATIONS]
        inputs = Inputs.prepare(references, [target, predictor], dna=self.dna)
        boosters = [
            fit_boosters(inputs, bins, target, [predictor], rotation, rng, self.training_bins, both_variants=False)[0]
            for rotation in rotations
        ]
        parts = []
        for cell in self.test_cells:
            query = cell_query(self.panel, cell, [predictor])
            inputs = Inputs.prepare(references, [target, predictor], query, dna=self.dna)
            spans = labelled_spans(inputs, bins, QUERY, predictor)
            rows = -(-self.explained_bins // len(self.test_cells))
            drawn = draw_bins(spans, rows, np.random.default_rng(self.seed))
            by_cell = np.zeros((rows, len(references.cells), _TRACK_FEATURES))
            rest, prediction = np.zeros((rows, 1)), np.zeros(rows)
            for rotation, booster in zip(rotations, boosters, strict=True):
                features = draw_rows(inputs, rotation.tracks(QUERY, target, [predictor]), spans, drawn)
                shap = np.asarray(booster.predict(features, pred_contrib=True, num_threads=1))
                own = len(rotation.feature_cells) * _TRACK_FEATURES
                columns = [references.cells.index(other) for other in rotation.feature_cells]
                by_cell[:, columns] += shap[:, :own].reshape(rows, len(columns), _TRACK_FEATURES)
                rest = rest + shap[:, own:]
                prediction = prediction + booster.predict(features, num_threads=1)
            parts.append([values / len(rotations) for values in (by_cell, rest, prediction)])
        cells, others, predictions = (np.concatenate(values) for values in zip(*parts, strict=True))
        shape = CHANNELS_PER_TRACK, len(OFFSETS)
        return Attribution(
            others[:, :_TRACK_FEATURES].reshape(-1, *shape),
            cells.reshape(*cells.shape[:2], *shape),
            others[:, _TRACK_FEATURES:-1],
            others[:, -1],
            predictions,
        )


def explain(
    panel: Panel | StrPath,
    output: StrPath | None = None,
    marks: Sequence[str] = (),
    test_cells: Sequence[str] = (),
    fasta: StrPath | None = None,
    training_bins: int = EXPLAIN_TRAINING_BINS,
    explained_bins: int = EXPLAINED_BINS,
    seed: int = 0,
    report: bool = True,
) -> Explanation:
    """For each ordered pair of marks, train the paper's trees on one to predict the other, and explain them.

    Parameters
    ----------
    marks
        The default is all that at least three cells, and at least half of the cells, have.
    test_cells
        Hidden from training, and explained. The default is a random fifth (1 to 5) of the cells with all marks.
    training_bins, explained_bins
        Rows to train each model on, and rows to explain over all test cells.
    """
    with job_results(output, report) as results:
        panel = open_panel(panel)
        chosen, tested = _choose(panel, marks, test_cells, np.random.default_rng(seed))
        dna = None if fasta is None else open_dna(fasta, panel, panel.bins.spans)
        study = Study(panel, tested, training_bins, explained_bins, dna, seed)
        pairs = list(itertools.permutations(chosen, 2))
        summaries = map_tasks(partial(_summarise_pair, study), pairs, "Explaining pairs of marks", processes=True)
        explanation = _tabulate(dict(zip(pairs, summaries, strict=True)), panel, dna is not None)
        results.write_tables(**vars(explanation))
        facts = {"Panel": panel.path, "Test cells": listed(tested), "Seed": seed}
        facts |= {"Training bins": f"{training_bins:,}", "Explained bins": f"{explained_bins:,}"}
        results.write_report(lambda: explanation_report(vars(explanation), facts, results.notes))
    return explanation


def _choose(
    panel: Panel, marks: Sequence[str], test_cells: Sequence[str], rng: np.random.Generator
) -> tuple[list[str], tuple[str, ...]]:
    common = [
        mark for mark in panel.marks if len(panel.cells_with(mark)) >= max(FEWEST_CELLS + 1, len(panel.cells) / 2)
    ]
    chosen = sorted({panel.find_mark(mark) for mark in marks}) or common
    if not marks and (rare := [mark for mark in panel.marks if mark not in chosen]):
        log.warning("Too few cells have %s, which was left out.", listed(rare))
    complete = panel.cells_with(*chosen)
    if len(chosen) < 2 or not complete:
        raise EpicastError(
            "Explaining needs at least two marks that three cells have, and a cell with all of them. "
            f"Choose among {listed(panel.marks)} with --mark."
        )
    count = min(_MOST_TEST_CELLS, max(1, len(complete) // _CELLS_PER_TEST_CELL))
    tested = sorted({panel.find_cell(cell) for cell in test_cells} or map(str, rng.permutation(complete)[:count]))
    if lacking := [cell for cell in tested if cell not in complete]:
        raise EpicastError(
            f"The test cell {lacking[0]} lacks some of {listed(chosen)}. Choose from {listed(complete)}."
        )
    for pair in itertools.combinations(chosen, 2):
        if len(panel.without(tested).cells_with(*pair)) < FEWEST_CELLS:
            raise EpicastError(
                f"Beside the test cells, fewer than {FEWEST_CELLS} cells have both {pair[0]} and {pair[1]}. "
                "Choose other marks with --mark."
            )
    return chosen, tuple(tested)


def _summarise_pair(study: Study, pair: tuple[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """Mean |SHAP| by bootstrap and offset, (10, 11), and the total of each of `SOURCES`."""
    values = study.attribute(*pair)
    by_offset = np.abs(values.predictor).sum(axis=1)
    size = _BOOTSTRAPS, max(1, int(_BOOTSTRAP_SHARE * len(by_offset)))
    bootstraps = by_offset[np.random.default_rng(study.seed).integers(len(by_offset), size=size)].mean(axis=1)
    return bootstraps, np.array([np.abs(part).sum() for part in (values.predictor, values.cells, values.dna)])


def _tabulate(results: dict[tuple[str, str], tuple[np.ndarray, np.ndarray]], panel: Panel, dna: bool) -> Explanation:
    profiles = {pair: bootstraps.mean(axis=0) for pair, (bootstraps, _) in results.items()}
    marks = sorted({mark for mark, _ in profiles})
    shap = pd.concat(
        pd.DataFrame({"predictor": a, "target": b, "offset": OFFSETS, "shap": profiles[a, b], "sd": draws.std(axis=0)})
        for (a, b), (draws, _) in results.items()
    ).reset_index(drop=True)
    averages = {
        mark: pd.DataFrame({c: panel.sample(c, mark) for c in panel.cells_with(mark)}).mean(axis=1) for mark in marks
    }
    correlations = pd.DataFrame(averages).corr()
    matrix = pd.DataFrame(
        [(*pair, profile.sum(), correlations.loc[pair]) for pair, profile in profiles.items()],
        columns=["predictor", "target", "shap", "correlation"],
    )
    power = matrix.groupby("predictor")["shap"].mean() / matrix.groupby("target")["shap"].mean()
    asymmetry = []
    for pair in itertools.combinations(marks, 2):
        forth, back = sorted([pair, pair[::-1]], key=lambda way: -profiles[way].sum())
        asymmetry.append((*forth, pearson(profiles[forth], profiles[back]), OFFSETS[profiles[forth].argmax()]))
    totals = (
        pd.DataFrame([sums for _, sums in results.values()], columns=SOURCES).groupby([b for _, b in results]).sum()
    )
    shares = totals.div(totals.sum(axis=1), axis=0)
    return Explanation(
        power.rename_axis("mark").reset_index(name="ppi"),
        shap,
        matrix,
        pd.DataFrame(asymmetry, columns=["stronger", "weaker", "correlation", "offset"]),
        (shares if dna else shares.assign(DNA=np.nan)).rename_axis("target").reset_index(),
    )
