"""Accuracy against the width over which the CASV compares cells (the paper's Figure 4A)."""

from collections.abc import Sequence
from dataclasses import dataclass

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
from epicast.epitome.panel.peaks import BIN_SIZE, bin_count
from epicast.epitome.panel.public import open_panel
from epicast.epitome.panel.view import Panel
from epicast.epitome.paper.casv import RADII
from epicast.errors import EpicastError
from epicast.io.text import StrPath
from epicast.reporting.report import Report
from epicast.reporting.results import job_results

WIDEST = 10_000_000


@dataclass(frozen=True)
class WidthComparison:
    """What `compare_widths` returns.

    Attributes
    ----------
    accuracy
        A row per `target`, held-out `cell` and `width` in bp: `auprc`, `pauc`, `bins` and `positives`.
    best
        A row per target: the `width` with the highest mean `auprc`, and its gain over the widest.
    """

    accuracy: pd.DataFrame
    best: pd.DataFrame


def compare_widths(
    panel: Panel | StrPath,
    targets: Sequence[str],
    *,
    widths: Sequence[int] = (),
    cells: Sequence[str] = (),
    method: str = "default",
    seed: int = 0,
    output: StrPath | None = None,
    report: bool = True,
) -> WidthComparison:
    """Hide each of `cells` (default: up to four), train a model for each width, and score the cell on chr7.

    `widths` are in bp, and are rounded up to an odd number of bins; 0 is no CASV. The default is 0 and the CASV's
    four windows. `output` is a folder for `accuracy.tsv`, `best.tsv` and the `report`.
    """
    if not all(0 <= width <= WIDEST for width in widths):
        raise EpicastError(f"A width must be 0 to {WIDEST:,} bp.")
    radii = sorted(set(map(radii_of, widths or [0, *(_width_of([radius]) for radius in RADII)])), key=_width_of)
    with job_results(output, report) as results:
        folds = plan_folds(open_panel(panel), targets, cells, method, seed)
        folds.announce(len(radii))
        scores = (
            folds.score(folds.fit(cell, radii=windows), cell).assign(width=_width_of(windows))
            for cell in folds.held_out
            for windows in radii
        )
        accuracy = pd.concat(scores, ignore_index=True)[["target", "cell", "width", *METRICS]]
        best = best_setting(accuracy, "width")
        results.write_tables(accuracy=accuracy, best=best)
        results.write_report(lambda: _report(folds, accuracy, best, results.notes))
    return WidthComparison(accuracy, best)


def radii_of(width: int) -> tuple[int, ...]:
    """`train`'s radii for a CASV of `width` bp: the usual windows that fit inside it, then its own."""
    outer = bin_count(width) // 2
    return (*(radius for radius in RADII if radius < outer), outer) if width else ()


def _width_of(radii: Sequence[int]) -> int:
    return (2 * radii[-1] + 1) * BIN_SIZE if radii else 0


def _report(folds: Folds, accuracy: pd.DataFrame, best: pd.DataFrame, notes: Sequence[str]) -> Report:
    report = Report("How widely to compare cells")
    means = accuracy.groupby(["target", "width"])["auprc"].mean().groupby("target")
    spread = (means.max() - means.min()).max()
    report.lead(
        "" if is_clear(spread) else "The width over which cells are compared hardly matters, so keep the default.",
        f"The best width is {name_best(best, 'width', ' bp')}, and the best and worst widths differ by at most "
        f"{spread:.3f} in accuracy.",
        folds.trust,
        "Open accuracy.tsv for each cell's scores.",
    )
    report.heading("The best width")
    report.paragraph(
        "The model measures how alike your cell's and a reference's open chromatin are in a window around each place. "
        f"The paper calls this the CASV, and width 0 does without it. {ACCURACY_MEANS}"
    )
    if folds.method == "default":
        report.paragraph(
            "The default method reads your cell's own peaks at every width, and uses the CASV only to weigh the "
            "references. In the paper's method, the CASV is all that the model knows of your cell."
        )
    headings = {
        "width": "Best width (bp)",
        "largest_tried": "Widest tried",
        "gain_over_largest": "Gain over the widest",
    }
    report.table(worded(best.round(3), **headings), sortable=True)
    draw_accuracy(report, accuracy, "width", "Width of the CASV (bp)")
    return folds.close_report(report, notes)
