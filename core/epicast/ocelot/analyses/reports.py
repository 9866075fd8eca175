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
    summary = _summary(indices, test_cells, facts["Panel"])
    if not tables["sources"][["other cells", "DNA"]].any(axis=None):
        summary[:2] = [
            f"The marks' roles cannot be judged from {facts['Panel']}: that needs four cells with all of the marks.",
            "With three, each prediction rests on the other mark alone, so the index free of units is always 1.",
        ]
    report = opened_report("Which mark predicts which", summary, facts, notes)
    _draw_indices(report, indices)
    report.heading("How far from a bin the evidence lies")
    columns = min(3, len(marks))
    rows = -(-len(marks) // columns)
    caption = (
        "Each panel is one predicted mark. The darker a square, the more the row's mark moves that prediction when it "
        "is read this many bp from the predicted bin."
    )
    with report.figure("shap_by_offset", caption, (9.5, rows * (1 + 0.25 * len(marks)))) as figure:
        for place, (target, own) in enumerate(shap.groupby("target"), 1):
            axes = figure.add_subplot(rows, columns, place)
            heatmap(axes, own.pivot(index="predictor", columns="offset", values="shap"), "Reds", labelled=False)
            axes.set(title=f"predicting {target}")
    report.heading("Each pair, in both directions")
    caption = (
        "On the left is how far the row's mark moves the prediction of the column's, in the column's units. On the "
        "right is the plain correlation of the two marks, which has no direction."
    )
    with report.figure("matrices", caption, (9.5, 1.6 + 0.45 * len(marks))) as figure:
        scales = {"shap": ("Reds", None), "correlation": ("RdBu", (-1, 1))}
        for axes, (column, (colours, limits)) in zip(figure.subplots(1, 2), scales.items(), strict=True):
            grid = tables["matrix"].pivot(index="predictor", columns="target", values=column)
            heatmap(axes, grid, colours, limits=limits)
            axes.set(title={"shap": "Influence (summed SHAP values)", "correlation": "Pearson correlation"}[column])
    report.paragraph(
        "The stronger mark moves the other's prediction more, in that other's units, and does so most from the "
        "offset shown. A low correlation means that the two directions draw on different offsets. These have no "
        "intervals, so take them as descriptions of this panel."
    )
    report.table(tables["asymmetry"].rename(columns={"offset": "offset (bp)"}))
    report.heading("What the predictions rest on")
    report.paragraph(
        "For each predicted mark (target), these are the shares of all influence that come from the cell's other mark, "
        "from the target in other cells, and from the DNA sequence, which is NA unless a genome was given."
    )
    report.table(tables["sources"])
    return report


def _summary(indices: pd.DataFrame, test_cells: int, panel: object) -> list[str]:
    claims = {
        "predictor": "tells more about the other marks than they tell about it",
        "target": "tells less about the other marks than they tell about it",
    }
    found = [
        f"{'each of ' * (len(marks) > 1)}{listed(marks)} {claim}"
        for role, claim in claims.items()
        if (marks := list(indices.loc[indices["role"] == role, "mark"]))
    ] or ["no mark clearly tells more about the others than they tell about it"]
    varied = f"{test_cells} test cells and five sets of regions" if test_cells > 1 else "five sets of regions alone"
    return [
        f"In the cells of {panel}, {', and '.join(found)}.",
        f"A difference counts only where its 95% interval over {varied} supports it, and it does not show a cause.",
        "Each mark's figures are in ppi.tsv.",
    ]


def _draw_indices(report: Report, indices: pd.DataFrame) -> None:
    report.heading("Which marks tell more than they are told")
    report.paragraph(
        "A model was trained to predict each mark from each other. How far one input moves one prediction is its "
        "influence, or SHAP value. A mark's Predictive Power Index is its influence on the others, divided by theirs "
        "on it. The paper's index adds up values in each predicted mark's units, so a mark with high peaks, such as "
        "H3K4me3, tends to fall below 1. The index that is free of units adds up shares, and decides the role."
    )
    caption = (
        "Each index with its 95% interval. A mark whose line lies wholly to the right of 1 tells more than it is told."
    )
    with report.figure("ppi", caption, (8, 1.2 + 0.3 * len(indices))) as figure:
        for axes, (name, title) in zip(figure.subplots(1, 2, sharey=True), _INDICES.items(), strict=True):
            axes.hlines(indices["mark"], indices[f"{name}_low"], indices[f"{name}_high"], color=INPUT)
            axes.plot(indices[name], indices["mark"], "o", color=INPUT)
            axes.axvline(1, color=REFERENCE, linewidth=1)
            axes.set(title=title)
    columns = {
        title: [f"{value:.2f} ({low:.2f} to {high:.2f})" for value, low, high in indices.filter(like=name).to_numpy()]
        for name, title in _INDICES.items()
    }
    report.table(pd.DataFrame({"mark": indices["mark"], **columns, "role": indices["role"]}))
