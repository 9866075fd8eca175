"""The HTML report of `explain`."""

from collections.abc import Mapping, Sequence

import pandas as pd

from epicast.names import listed
from epicast.ocelot.figures import INPUT, REFERENCE, heatmap, opened_report
from epicast.reporting.report import Report

_INDICES = {"unit_free": "Free of units", "ppi": "As in the paper"}


def explanation_report(
    tables: Mapping[str, pd.DataFrame], test_cells: int, facts: Mapping[str, object], notes: Sequence[str]
) -> Report:
    shap, indices = tables["shap"], tables["ppi"]
    marks = list(indices["mark"])
    report = opened_report("Which mark predicts which", _summary(indices, test_cells), facts, notes)
    _draw_indices(report, indices)
    report.heading("How far from a bin the evidence lies")
    columns = min(3, len(marks))
    rows = -(-len(marks) // columns)
    caption = "How much each predictor (rows) moves the prediction, by its offset from the predicted bin in bp."
    with report.figure("shap_by_offset", caption, (9.5, rows * (1 + 0.25 * len(marks)))) as figure:
        for place, (target, own) in enumerate(shap.groupby("target"), 1):
            axes = figure.add_subplot(rows, columns, place)
            heatmap(axes, own.pivot(index="predictor", columns="offset", values="shap"), "Reds", labelled=False)
            axes.set(title=f"predicting {target}")
    report.heading("Each pair, in both directions")
    caption = "On the left, rows predict columns, in the column's units. A plain correlation has no direction."
    with report.figure("matrices", caption, (9.5, 1.6 + 0.45 * len(marks))) as figure:
        for axes, column, colours in zip(
            figure.subplots(1, 2), ("shap", "correlation"), ("Reds", "Blues"), strict=True
        ):
            heatmap(axes, tables["matrix"].pivot(index="predictor", columns="target", values=column), colours)
            axes.set(title={"shap": "Summed |SHAP|", "correlation": "Pearson correlation"}[column])
    report.paragraph(
        "The stronger mark moves the other's prediction more, in that other's units, and does so most from the "
        "offset shown. A low correlation means that the two directions draw on different offsets. These have no "
        "intervals, so take them as descriptions of this panel."
    )
    report.table(tables["asymmetry"])
    report.heading("What the predictions rest on")
    report.paragraph("These are the shares of the cell's other mark, of the target in other cells, and of the DNA.")
    report.table(tables["sources"])
    return report


def _summary(indices: pd.DataFrame, test_cells: int) -> list[str]:
    found = [
        f"{listed(marks)}: {claim}"
        for role, claim in (("predictor", "more a predictor than a target"), ("target", "more a target"))
        if (marks := list(indices.loc[indices["role"] == role, "mark"]))
    ]
    varied = f"{test_cells} test cells and five sets of regions" if test_cells > 1 else "five sets of regions alone"
    return [
        f"These roles are clear. {'. '.join(found)}."
        if found
        else "No mark clearly tells more about the others than they tell about it.",
        f"A role is named only where the 95% interval over {varied} excludes 1, and it does not show a cause.",
        "The indices and their intervals are in ppi.tsv.",
    ]


def _draw_indices(report: Report, indices: pd.DataFrame) -> None:
    report.heading("Predictive Power Index")
    report.paragraph(
        "A SHAP value is how far one input moves one prediction. Above 1, a mark moves the predictions of the "
        "others more than they move its own. The paper's index (ppi) adds up values in each predicted mark's units, "
        "so a mark with high peaks, such as H3K4me3, tends to fall below 1. The unit-free one adds up shares."
    )
    with report.figure("ppi", "Each index with its 95% interval.", (8, 1.2 + 0.3 * len(indices))) as figure:
        for axes, (name, title) in zip(figure.subplots(1, 2, sharey=True), _INDICES.items(), strict=True):
            axes.hlines(indices["mark"], indices[f"{name}_low"], indices[f"{name}_high"], color=INPUT)
            axes.plot(indices[name], indices["mark"], "o", color=INPUT)
            axes.axvline(1, color=REFERENCE, linewidth=1)
            axes.set(title=title)
    report.table(indices)
