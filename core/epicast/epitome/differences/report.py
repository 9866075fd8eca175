"""The report of `compare`."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from epicast.epitome.analyses.figures import close_report, facets, heatmap, region_names, worded
from epicast.epitome.differences.effects import SIGNIFICANT
from epicast.epitome.differences.figures import MOST_FACTORS_DRAWN, TRUST, draw_activity, draw_volcano, factor_table
from epicast.names import listed
from epicast.reporting.report import Report

_MOST_NAMED, _MOST_GROUPS_NAMED = 6, 6
_MOST_TARGETS_SHOWN, _MOST_REGIONS_LISTED, _MOST_REGIONS_DRAWN = 6, 5, 300


def comparison_report(
    targets: pd.DataFrame,
    activity: pd.DataFrame,
    regions: pd.DataFrame,
    samples: pd.DataFrame,
    facts: Mapping[str, object],
    notes: Sequence[str],
) -> Report:
    groups = list(samples["group"].unique())
    report = Report(f"{groups[0]} against {groups[1]}" if len(groups) == 2 else f"Changes across {listed(groups, 4)}")
    report.lead(_findings(targets, groups), TRUST, _replication(samples), _next_files(regions))
    report.heading("Factors that differ")
    if (tested := targets.dropna(subset="q_value")).size:
        draw_volcano(report, targets, groups)
        if len(samples) > 2:
            draw_activity(report, activity.loc[tested["target"].head(MOST_FACTORS_DRAWN)], "sample")
    columns = ["target", "higher_in", "lower_in", "effect", "q_value", "gained", "lost", "evidence"]
    meaning = (
        "The effect is positive where the sample or group that is later in the sheet has more. "
        "The counts of sites do not allow for depth, so a deeper sample has more of its own: go by the effect."
    )
    shown, is_unclear = targets[columns].copy(), ~(targets["q_value"] < SIGNIFICANT)
    shown.loc[is_unclear, ["higher_in", "lower_in"]] = "no clear difference", ""
    headings = (
        {"gained": f"Sites only in {groups[1]}", "lost": f"Sites only in {groups[0]}"} if len(groups) == 2 else {}
    )
    factor_table(report, shown, meaning, **headings)
    if len(regions):
        _top_sites(report, _shown_targets(targets, regions), regions, list(samples["sample"]))
    report.heading("The samples")
    report.table(worded(samples))
    return close_report(report, facts, notes)


def _findings(targets: pd.DataFrame, groups: Sequence[str]) -> str:
    differing, tested = targets[targets["q_value"] < SIGNIFICANT], targets["q_value"].count()
    if differing.empty:
        return f"None of the {tested} factors and marks tested differs by more than depth and peak calling can explain."
    by_group = differing.groupby("higher_in")["target"]
    sides = [
        f"Higher in {group}: {listed(by_group.get_group(group), _MOST_NAMED)}."
        for group in groups
        if group in by_group.groups
    ]
    count = f"{len(differing)} of the {tested} factors and marks tested differ (q < {SIGNIFICANT})."
    return " ".join([count, *sides[:_MOST_GROUPS_NAMED]])


def _replication(samples: pd.DataFrame) -> str:
    if samples["group"].value_counts().min() > 1:
        return ""
    return "Without replicates, it holds for these samples, and may not for others of their kind."


def _next_files(regions: pd.DataFrame) -> str:
    return (
        f"Open targets.tsv for every factor{', and regions.tsv for the sites that change most' * bool(len(regions))}."
    )


def _shown_targets(targets: pd.DataFrame, regions: pd.DataFrame) -> list[str]:
    """The clearest of each group in turn."""
    scored = targets[targets["target"].isin(regions["target"])]
    turn = scored.groupby("higher_in", dropna=False).cumcount()
    return list(scored["target"].iloc[np.lexsort((turn, ~(scored["q_value"] < SIGNIFICANT)))][:_MOST_TARGETS_SHOWN])


def _top_sites(report: Report, targets: Sequence[str], regions: pd.DataFrame, samples: list[str]) -> None:
    report.heading("Their sites that change most")
    report.paragraph(
        "The numbers are the predicted probability that a ChIP-seq would have a peak in the region. The change is the "
        "highest less the lowest, with replicates averaged. Single regions are ranked, and not tested."
    )
    shown = pd.concat([regions[regions["target"] == target] for target in targets])
    first = shown.groupby("target", sort=False).head(_MOST_REGIONS_LISTED)
    table = worded(first[["target", "higher_in", "change"]].round(2))
    table.insert(1, "Region", region_names(first))
    report.table(pd.concat([table, first[samples].astype(float).round(2)], axis=1))
    drawn = shown.groupby("target", sort=False).head(_MOST_REGIONS_DRAWN)
    caption = (
        "A row for each of a factor's most changed regions, grouped by the sample where it is highest. Yellow is "
        "likely bound, and purple is not."
    )
    for axes, rows in facets(report, "heatmap", caption, drawn):
        values = rows[samples].to_numpy()
        order = np.lexsort((values @ np.arange(len(samples)) / (values.sum(axis=1) + 1e-9), values.argmax(axis=1)))
        axes.figure.colorbar(heatmap(axes, rows[samples].iloc[order], "viridis", (0, 1)), shrink=0.5)
        axes.set(yticks=[], ylabel=f"{len(rows)} regions")
