"""Accuracy against the number of reference cells, taken nearest first (the paper's Figure 3)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from epicast.epitome.analyses.figures import worded
from epicast.epitome.analyses.folds import (
    ACCURACY_MEANS,
    METRICS,
    Folds,
    best_setting,
    draw_accuracy,
    is_clear,
    name_best,
    plan_folds,
)
from epicast.epitome.panel.public import open_panel
from epicast.epitome.panel.similarity import nearest_cells
from epicast.epitome.panel.split import split_chromosomes
from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.epitome.training import FEWEST_REFERENCES
from epicast.io.text import StrPath
from epicast.reporting.report import Report
from epicast.reporting.results import job_results

_COUNTS = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50)


@dataclass(frozen=True)
class ReferenceComparison:
    """What `compare_references` returns.

    Attributes
    ----------
    accuracy
        A row per `target`, held-out `cell` and number of `references`: the `farthest` of them, its `jaccard` index
        with the cell, `auprc`, `pauc`, and the numbers of `bins` and `positives`.
    best
        A row per target: the number of `references` with the highest mean `auprc`, and its gain over using all.
    """

    accuracy: pd.DataFrame
    best: pd.DataFrame


def compare_references(
    panel: Panel | StrPath,
    targets: Sequence[str],
    *,
    cells: Sequence[str] = (),
    method: str = "default",
    seed: int = 0,
    output: StrPath | None = None,
    report: bool = True,
) -> ReferenceComparison:
    """Hide each of `cells` (default: up to four), and predict it on chr7 from its k nearest references.

    Nearness is the Jaccard index of accessible bins. The default method trains once per cell, since its model takes
    any references. The paper's trains once per cell, target and k, from k = 2.
    `output` is a folder for `accuracy.tsv`, `best.tsv` and the `report`.
    """
    with job_results(output, report) as results:
        folds = plan_folds(open_panel(panel), targets, cells, method, seed)
        if folds.method == "default":
            folds.announce(1)
        accuracy = pd.concat([row for cell in folds.held_out for row in _score_cell(folds, cell)], ignore_index=True)
        accuracy = accuracy[["target", "cell", "references", "farthest", "jaccard", *METRICS]]
        best = best_setting(accuracy, "references")
        results.write_tables(accuracy=accuracy, best=best)
        results.write_report(lambda: _report(folds, accuracy, best, results.notes))
    return ReferenceComparison(accuracy, best)


def _score_cell(folds: Folds, cell: str) -> Iterator[pd.DataFrame]:
    panel, split = folds.panel, split_chromosomes(folds.panel)
    jaccard = nearest_cells(panel.track(cell, ACCESSIBILITY), panel.without([cell]), [*split.training, folds.chrom])
    pooled = folds.fit(cell) if folds.method == "default" else None
    for target in folds.held_out[cell]:
        ranked = [other for other in jaccard.index if other in folds.measured[target]]
        having = set(panel.references(target)) - {cell}
        fewest = 1 if pooled else FEWEST_REFERENCES
        for count in [*(count for count in _COUNTS if fewest <= count < len(ranked)), len(ranked)]:
            hidden = sorted(having - set(ranked[:count]))
            if pooled:
                predictor = replace(pooled.with_targets([target]), panel=pooled.panel.without(hidden))
            else:
                predictor = folds.fit(cell, [target], hidden)
            farthest = ranked[count - 1]
            yield folds.score(predictor, cell).assign(references=count, farthest=farthest, jaccard=jaccard[farthest])


def _report(folds: Folds, accuracy: pd.DataFrame, best: pd.DataFrame, notes: Sequence[str]) -> Report:
    report = Report("How many reference cells to use")
    gain = best["gain_over_largest"].max()
    report.lead(
        "" if is_clear(gain) else "Dropping references does not clearly help, so keep them all.",
        f"The highest score is with {name_best(best, 'references')}, which gains at most {gain:.3f} over using all.",
        folds.trust,
        "Open accuracy.tsv for each cell's scores and its farthest reference.",
    )
    report.heading("The best number")
    report.paragraph(
        f"References are added one by one, starting with those whose open chromatin is most alike. {ACCURACY_MEANS} "
        "The best number is picked on these same scores, so a small gain is no reason to drop cells. To drop them, "
        "give the farthest to 'predict' as --exclude-cell."
    )
    headings = {"references": "Best number", "largest_tried": "All references", "gain_over_largest": "Gain over all"}
    report.table(worded(best.round(3), **headings), sortable=True)
    draw_accuracy(report, accuracy, "references", "Nearest references used")
    return folds.close_report(report, notes)
