"""Which assay to measure next: Shapley values of the similarity assays (the paper's Figure 4D)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import pandas as pd

from epicast.epitome.analyses.figures import facets, worded
from epicast.epitome.analyses.folds import ACCURACY_MEANS, METRICS, Folds, plan_folds
from epicast.epitome.panel.public import open_panel
from epicast.epitome.panel.view import Panel
from epicast.errors import EpicastError
from epicast.io.text import StrPath
from epicast.names import ACCESSIBILITY_ASSAYS, canonical_assay, listed
from epicast.reporting.report import Report
from epicast.reporting.results import job_results

MOST_ASSAYS = 7


@dataclass(frozen=True)
class AssayValues:
    """What `assay_shapley` returns.

    Attributes
    ----------
    shapley
        A row per `target`, held-out `cell` and `assay`: its `shapley` value in auPRC, and its `gain_alone` when it
        is the only assay besides accessibility. A cell's values add up to the gain from all assays together.
    ranking
        A row per assay, best first: the means of those two over targets and cells, and the `lowest` and `highest`
        Shapley value among them.
    accuracy
        A row per target, cell and set of `assays`: `auprc`, `pauc`, `bins` and `positives`.
    """

    shapley: pd.DataFrame
    ranking: pd.DataFrame
    accuracy: pd.DataFrame


def assay_shapley(
    panel: Panel | StrPath,
    targets: Sequence[str],
    assays: Sequence[str],
    *,
    cells: Sequence[str] = (),
    method: str = "default",
    seed: int = 0,
    output: StrPath | None = None,
    report: bool = True,
) -> AssayValues:
    """What each of `assays` adds to a cell's accessibility peaks in predicting `targets`, on chr7.

    Each of `cells` (default: up to four) is hidden, and a model is trained for every subset of the assays: 2 ** k
    models per cell, with k at most 7. Only cells that have all the assays take part, so that every model has the
    same references. `output` is a folder for `shapley.tsv`, `ranking.tsv`, `accuracy.tsv` and the `report`.
    """
    with job_results(output, report) as results:
        panel = open_panel(panel)
        assays = _check_assays(panel, targets, assays)
        folds = plan_folds(panel, targets, cells, method, seed, assays)
        subsets = [subset for size in range(len(assays) + 1) for subset in combinations(assays, size)]
        folds.announce(len(subsets))
        scores = (
            folds.score(folds.fit(cell, similarity=subset), cell).assign(assays="+".join(["accessibility", *subset]))
            for cell in folds.held_out
            for subset in subsets
        )
        accuracy = pd.concat(scores, ignore_index=True)[["target", "cell", "assays", *METRICS]]
        rows = []
        for (target, cell), own in accuracy.groupby(["target", "cell"], sort=False):
            worth = dict(zip(map(frozenset, subsets), own["auprc"], strict=True))
            for assay in assays:
                alone = worth[frozenset([assay])] - worth[frozenset()]
                rows.append((target, cell, assay, shapley_value(worth, assay), alone))
        shapley = pd.DataFrame(rows, columns=["target", "cell", "assay", "shapley", "gain_alone"])
        ranking = shapley.groupby("assay", as_index=False).agg(
            shapley=("shapley", "mean"),
            lowest=("shapley", "min"),
            highest=("shapley", "max"),
            gain_alone=("gain_alone", "mean"),
        )
        result = AssayValues(shapley, ranking.sort_values("shapley", ascending=False, ignore_index=True), accuracy)
        results.write_tables(**vars(result))
        results.write_report(lambda: _report(folds, result, results.notes))
    return result


def shapley_value(worth: Mapping[frozenset[str], float], player: str) -> float:
    """What `player` adds to those before it, on average over all orders, from the `worth` of every subset."""
    players = max(map(len, worth))
    return sum(
        (worth[others | {player}] - worth[others]) / (players * comb(players - 1, len(others)))
        for others in worth
        if player not in others
    )


def _check_assays(panel: Panel, targets: Sequence[str], assays: Sequence[str]) -> list[str]:
    if given := [assay for assay in assays if canonical_assay(assay) in ACCESSIBILITY_ASSAYS]:
        raise EpicastError(f"Every model has accessibility, so leave {given[0]} out of the assays to value.")
    found = panel.find_targets(assays)
    if not 0 < len(found) <= MOST_ASSAYS:
        raise EpicastError(f"Name 1 to {MOST_ASSAYS} assays, not {len(found)}: each doubles the models to train.")
    if both := sorted(set(found) & set(panel.find_targets(targets))):
        raise EpicastError(f"{listed(both)} cannot be both a target and an assay to value.")
    return found


def _report(folds: Folds, values: AssayValues, notes: Sequence[str]) -> Report:
    report = Report("Which assay to measure next")
    best = values.ranking.loc[values.ranking["gain_alone"].idxmax()]
    without = values.accuracy.loc[values.accuracy["assays"] == "accessibility", "auprc"].mean()
    tried = listed(values.ranking["assay"], 5)
    report.lead(
        f"If you can measure one more assay, {best['assay']} adds most: it raises the accuracy from {without:.3f} to "
        f"{without + best['gain_alone']:.3f}."
        if best["gain_alone"] > 0
        else f"No assay that was tried ({tried}) raises the accuracy of {without:.3f} by itself.",
        folds.trust,
        "Open shapley.tsv for each target and cell.",
    )
    report.heading("Assays, most useful first")
    report.paragraph(
        f"{ACCURACY_MEANS} A Shapley value is the accuracy that an assay adds, on average over every set of the other "
        "assays that a cell might have besides accessibility."
    )
    headings = {"shapley": "Shapley value", "lowest": "Its lowest", "highest": "Its highest"}
    report.table(worded(values.ranking.round(4), **headings, gain_alone="Gain as the only further assay"))
    order = list(values.ranking["assay"])
    caption = "A bar is what the assay adds on average, and a dot what it adds in one hidden cell. Left of 0, it harms."
    for axes, rows in facets(report, "shapley", caption, values.shapley, 1.2 + 0.4 * len(order)):
        axes.barh(order, rows.groupby("assay")["shapley"].mean()[order], color="#8fb8d3")
        axes.plot(rows["shapley"], rows["assay"], "o", color="black", markersize=3)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.invert_yaxis()
        axes.locator_params(axis="x", nbins=4)
        axes.set_xlabel("Shapley value (auPRC)")
    report.heading("Accuracy with each set of assays")
    report.paragraph("The mean over the hidden cells, with a column for each target.")
    by_assays = values.accuracy.pivot_table("auprc", "assays", "target", sort=False)
    report.table(by_assays.rename_axis(index="Assays given", columns=None).reset_index())
    return folds.close_report(report, notes)
