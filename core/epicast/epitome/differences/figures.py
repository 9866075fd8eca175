"""What the reports of `compare` and `clusters` both show of the factors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from epicast.epitome.analyses.figures import heatmap, worded
from epicast.epitome.differences.effects import BY_MOTIF, SIGNIFICANT
from epicast.genome.motifs import CREDIT
from epicast.reporting.report import Report

TRUST = (
    "This is read from accessibility, so factors that share their sites rise and fall together, and a listed factor "
    "need not be the one at work, nor be expressed."
)
MOST_FACTORS_DRAWN = 40
_FALL_COLOUR, _RISE_COLOUR, _SAME_COLOUR = "#1f6f9f", "#c2452d", "#aab3bb"
_LABELS_PER_SIDE, _LABEL_SPACING = 10, 0.05
_SMALLEST_Q = 1e-300


def factor_table(report: Report, table: pd.DataFrame, meaning: str, **headings: str) -> None:
    report.paragraph(
        f"{meaning} An effect of 1 means twice as many open sites, after allowing for each sample's depth and its "
        "leaning to promoters and to sites that most cells have open. The q-value is the share of false findings to "
        "expect among all that are as clear, given how much two experiments on one cell type differ."
    )
    if (table["evidence"] == BY_MOTIF).any():
        report.paragraph(f"A factor without ChIP-seq in the panel is judged by the sites with its motif. {CREDIT}")
    report.table(worded(table.round({"effect": 2, "turnover": 2}), **headings), sortable=True)


def draw_volcano(report: Report, targets: pd.DataFrame, groups: Sequence[str]) -> None:
    tested = targets.dropna(subset="q_value")
    tested = tested.assign(height=-np.log10(tested["q_value"].clip(lower=_SMALLEST_Q)))
    left, right = groups[0], groups[-1]
    if len(groups) > 2:
        left, right = "the earlier", "the later"
        tested["target"] += " (" + tested["higher_in"].fillna("") + ")"
    caption = (
        f"A dot for each factor or mark, and a triangle for each motif. Those on the right are higher in {right}, and "
        f"those on the left in {left}. Above the dashed line, q is under {SIGNIFICANT}."
    )
    if len(groups) > 2:
        caption += " Each compares the two groups that differ most in it, and its label names the higher."
    with report.figure("volcano", caption, (8, 4.8)) as figure:
        axes, differs = figure.subplots(), tested["q_value"] < SIGNIFICANT
        colours = pd.Series(np.where(tested["effect"] > 0, _RISE_COLOUR, _FALL_COLOUR), tested.index)
        for evidence, own in tested.assign(colour=colours.where(differs, _SAME_COLOUR)).groupby("evidence"):
            axes.scatter(own["effect"], own["height"], 16, own["colour"], marker="^" if evidence == BY_MOTIF else "o")
        axes.axhline(-np.log10(SIGNIFICANT), color=_SAME_COLOUR, linestyle="--", linewidth=0.8)
        reach, top = 1.45 * max(tested["effect"].abs().max(), 0.5), 1.08 * max(tested["height"].max(), 3)
        axes.set(xlim=(-reach, reach), ylim=(-0.02 * top, top), ylabel="Certainty (-log10 q)")
        axes.set_xlabel(f"← higher in {left}          Effect (log2)          higher in {right} →")
        for side in (-1, 1):
            _label(axes, tested[differs & (side * tested["effect"] > 0)].nlargest(_LABELS_PER_SIDE, "height"), side)


def _label(axes: Any, rows: pd.DataFrame, side: int) -> None:
    """Names in a column at the plot's edge, each as near its dot's height as leaves room for the others."""
    reach, top = axes.get_xlim()[1], axes.get_ylim()[1]
    step, height = _LABEL_SPACING * top, top
    for below, row in zip(range(len(rows), 0, -1), rows.itertuples(), strict=True):
        height = min(max(row.height, below * step), height - step)
        line = {"arrowstyle": "-", "color": _SAME_COLOUR, "linewidth": 0.5, "relpos": (side < 0, 0.5)}
        place = {"ha": "left" if side > 0 else "right", "va": "center"}
        axes.annotate(row.target, (row.effect, row.height), (0.78 * side * reach, height), arrowprops=line, **place)


def draw_activity(report: Report, activity: pd.DataFrame, what: str) -> None:
    """`activity` is factors by samples. Factors are ordered by the sample in which they are highest."""
    values = activity.to_numpy()
    drawn = activity.iloc[np.lexsort((-values.max(axis=1), values.argmax(axis=1)))]
    caption = (
        f"A row for each of the clearest factors, and a column for each {what}. Red means that the factor's sites are "
        "more open there than in the others, and blue less."
    )
    size = (min(9, 3 + 0.45 * drawn.shape[1]), 1.6 + 0.17 * len(drawn))
    with report.figure("factors", caption, size) as figure:
        limit = max(np.abs(values).max(), 0.5)
        image = heatmap(figure.subplots(), drawn, "RdBu_r", (-limit, limit))
        figure.colorbar(image, shrink=0.6, label="Open sites over those expected (log2)")
