"""Which mark predicts which, and from where: the paper's SHAP analysis of its trees, with intervals."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.genome.bins import BinSet
from epicast.genome.dna import Dna
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.ocelot.analyses.attribution import OFFSETS, Fold, Study
from epicast.ocelot.analyses.reports import explanation_report
from epicast.ocelot.inputs import open_dna
from epicast.ocelot.metrics import pearson
from epicast.ocelot.panel.public import Needs, panel_for
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.paper.features import FEWEST_CELLS
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)

SOURCES = ("other marks", "other cells", "DNA")
EXPLAIN_TRAINING_BINS, EXPLAINED_BINS = 8_000, 2_000
FOLDS = 5
# Student's t for a 95% interval from five folds.
_T_QUANTILE = 2.776
# A test cell, a training cell, a validation cell, and one whose target mark is a feature.
_CELLS_PREFERRED = FEWEST_CELLS + 2
_MOST_CELLS = 12
_LONGEST_BLOCK_BINS, _FEWEST_BLOCKS_PER_FOLD = 1 << 15, 4


@dataclass(frozen=True)
class Explanation:
    """The tables of `explain`, each written as `NAME.tsv`.

    Attributes
    ----------
    ppi
        `mark` and `ppi`: its mean |SHAP| as a predictor over its mean |SHAP| as a target. `unit_free` is the same
        ratio of the predictor's shares of each model's |SHAP|. Each has a 95% interval (`_low`, `_high`) over test
        cells and regions. `role` is 'predictor' or 'target' where that of `unit_free` excludes 1, else 'unclear'.
    shap
        `predictor`, `target`, `offset` (bp from the target bin), `shap` and its `sd` over the folds.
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

    This is done in five folds, each with its own fifth of the regions and its own hidden test cell. Only cells
    with all of the marks take part, so that all pairs are comparable.

    Parameters
    ----------
    marks
        The default is as many as leave four cells (or the only three) with all of them.
    test_cells
        The cells that the folds hide and explain, in turn. The default is five at random.
    training_bins, explained_bins
        Rows to train each model on, and rows to explain over all folds.
    """
    with job_results(output, report) as results:
        panel = panel_for(panel, Needs(marks, not marks, test_cells, only_windows=True))
        chosen, rng = _choose_marks(panel, marks), np.random.default_rng(seed)
        view, tested = _choose_cells(panel, chosen, test_cells, rng)
        folds = _folds(view, chosen, tested, rng)
        dna = None if fasta is None else open_dna(fasta, panel, panel.loci.spans)
        summarise = partial(_summarise_fold, view, chosen, training_bins, -(-explained_bins // FOLDS), dna)
        profiles, sources = map(np.array, zip(*map_tasks(summarise, folds, "Explaining", processes=True), strict=True))
        explanation = _tabulate(profiles, sources, view, chosen, dna is not None)
        results.write_tables(**vars(explanation))
        facts = {"Panel": panel.name, "Cells": listed(view.cells), "Test cells": listed(tested), "Seed": seed}
        facts |= {"Bins learnt from": f"{training_bins:,}", "Bins examined": f"{explained_bins:,}"}
        results.write_report(lambda: explanation_report(vars(explanation), len(tested), facts, results.notes))
    return explanation


def _choose_marks(panel: Panel, marks: Sequence[str]) -> list[str]:
    chosen = sorted({panel.find_mark(mark) for mark in marks})
    if not chosen:
        most = max((len(panel.cells_with(*pair)) for pair in itertools.combinations(panel.marks, 2)), default=0)
        for mark in sorted(panel.marks, key=lambda mark: -len(panel.cells_with(mark))):
            if len(panel.cells_with(mark, *chosen)) >= min(_CELLS_PREFERRED, most):
                chosen.append(mark)
        if rare := [mark for mark in panel.marks if mark not in chosen]:
            log.warning("Too few cells have %s beside the other marks, so it was left out.", listed(rare))
    if len(chosen) < 2 or len(panel.cells_with(*chosen)) <= FEWEST_CELLS:
        raise EpicastError(
            f"Explaining needs at least two marks that three cells have in common. Choose among "
            f"{listed(panel.marks)} with --mark."
        )
    return sorted(chosen)


def _choose_cells(
    panel: Panel, marks: list[str], test_cells: Sequence[str], rng: np.random.Generator
) -> tuple[Panel, list[str]]:
    complete = [str(cell) for cell in rng.permutation(panel.cells_with(*marks))]
    tested = sorted({panel.find_cell(cell) for cell in test_cells} or complete[:FOLDS])
    if lacking := [cell for cell in tested if cell not in complete]:
        raise EpicastError(f"The test cell {lacking[0]} lacks some of {listed(marks)}. Choose from {listed(complete)}.")
    if len(tested) > FOLDS:
        raise EpicastError(f"Give at most {FOLDS} test cells: there is one for each fold.")
    if incomplete := [cell for cell in panel.cells if cell not in complete]:
        log.warning("Left out, so that all pairs of marks are comparable: %s, for lack of a mark.", listed(incomplete))
    return panel.only(list(dict.fromkeys(tested + complete))[:_MOST_CELLS]), tested


def _folds(panel: Panel, marks: list[str], tested: list[str], rng: np.random.Generator) -> list[Fold]:
    """Blocks of the regions in which all tracks were measured, dealt out among the folds."""
    bins = panel.loci
    for cell, mark in itertools.product(panel.cells, marks):
        bins = bins.intersection(panel.measured(cell, mark).spans)
    if bins.bins < FOLDS * _FEWEST_BLOCKS_PER_FOLD:
        raise EpicastError(f"There is no region in which all cells have {listed(marks)}. Choose fewer with --mark.")
    blocks = bins.split(min(_LONGEST_BLOCK_BINS, bins.bins // (FOLDS * _FEWEST_BLOCKS_PER_FOLD)))
    order = rng.permutation(len(blocks))
    return [
        Fold(cell, BinSet.of(bins.genome, (blocks[index] for index in order[fold::FOLDS])), int(rng.integers(1 << 30)))
        for fold, cell in zip(range(FOLDS), itertools.cycle(tested))
    ]


def _summarise_fold(
    panel: Panel, marks: list[str], training_bins: int, explained_bins: int, dna: Dna | None, fold: Fold
) -> tuple[np.ndarray, np.ndarray]:
    """The predictor's mean |SHAP| by offset, (predictors, targets, 11), and that of each of `SOURCES`, (..., 3)."""
    study = Study(panel, marks, fold, training_bins, explained_bins, dna)
    profiles, sources = (np.zeros((len(marks), len(marks), size)) for size in (len(OFFSETS), len(SOURCES)))
    for pair in itertools.permutations(range(len(marks)), 2):
        values = study.attribute(marks[pair[0]], marks[pair[1]])
        profiles[pair] = np.abs(values.predictor).sum(axis=1).mean(axis=0)
        sources[pair] = [np.abs(part).sum() / explained_bins for part in (values.predictor, values.cells, values.dna)]
    return profiles, sources


def power_index(strengths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From (folds, predictors, targets): each mark's index, and the ends of its jackknife interval on a log scale."""

    def log_index(folds: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(folds.sum(axis=(0, 2)) / folds.sum(axis=(0, 1)))

    without_one = np.array([log_index(np.delete(strengths, fold, axis=0)) for fold in range(FOLDS)])
    centre, reach = log_index(strengths), _T_QUANTILE * np.sqrt(FOLDS - 1) * without_one.std(axis=0)
    return np.exp(centre), np.exp(centre - reach), np.exp(centre + reach)


def _indices(sources: np.ndarray, marks: list[str]) -> pd.DataFrame:
    table, totals = pd.DataFrame({"mark": marks}), sources.sum(axis=-1)
    shares = np.divide(sources[..., 0], totals, out=np.zeros_like(totals), where=totals > 0)
    for name, strengths in (("ppi", sources[..., 0]), ("unit_free", shares)):
        table[name], table[f"{name}_low"], table[f"{name}_high"] = power_index(strengths)
    clear = [table["unit_free_low"] > 1, table["unit_free_high"] < 1]
    return table.assign(role=np.select(clear, ["predictor", "target"], "unclear"))


def _tabulate(profiles: np.ndarray, sources: np.ndarray, panel: Panel, marks: list[str], dna: bool) -> Explanation:
    """From the results of `_summarise_fold`, with the folds as a first axis."""
    means, spreads = profiles.mean(axis=0), profiles.std(axis=0, ddof=1)
    pairs = list(itertools.permutations(range(len(marks)), 2))
    shap = pd.DataFrame(
        [(marks[a], marks[b], *row) for a, b in pairs for row in zip(OFFSETS, means[a, b], spreads[a, b], strict=True)],
        columns=["predictor", "target", "offset", "shap", "sd"],
    )
    averages = {
        mark: pd.DataFrame({cell: panel.sample(cell, mark) for cell in panel.cells}).mean(axis=1) for mark in marks
    }
    correlations = pd.DataFrame(averages).corr().to_numpy()
    matrix = pd.DataFrame(
        [(marks[a], marks[b], means[a, b].sum(), correlations[a, b]) for a, b in pairs],
        columns=["predictor", "target", "shap", "correlation"],
    )
    asymmetry = []
    for pair in itertools.combinations(range(len(marks)), 2):
        forth, back = sorted([pair, pair[::-1]], key=lambda way: -means[way].sum())
        names = marks[forth[0]], marks[forth[1]]
        asymmetry.append((*names, pearson(means[forth], means[back]), OFFSETS[means[forth].argmax()]))
    totals = pd.DataFrame(sources.sum(axis=(0, 1)), pd.Index(marks, name="target"), SOURCES)
    shares = totals.div(totals.sum(axis=1), axis=0)
    return Explanation(
        _indices(sources, marks),
        shap,
        matrix,
        pd.DataFrame(asymmetry, columns=["stronger", "weaker", "correlation", "offset"]),
        (shares if dna else shares.assign(DNA=np.nan)).reset_index(),
    )
