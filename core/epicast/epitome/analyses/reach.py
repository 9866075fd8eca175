"""How far a panel can go: the share of a new cell's peaks that no reference has (the paper's Figure 1A)."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from epicast.epitome.analyses.figures import close_report, worded
from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.panel.public import open_panel
from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.io.text import StrPath
from epicast.names import is_histone, listed
from epicast.reporting.report import Report
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reach:
    """What `panel_reach` returns.

    Attributes
    ----------
    reach
        A row per `target`, held-out `cell` and number of `references`: the share of the cell's bins that is `unseen`.
    summary
        A row per target: its `cells`, the `chromosomes` counted, and the mean unseen share with one reference
        (`unseen_with_one`) and with all other cells (`unseen_with_all`).
    """

    reach: pd.DataFrame
    summary: pd.DataFrame


def panel_reach(
    panel: Panel | StrPath,
    targets: Sequence[str] = (),
    *,
    chroms: Sequence[str] = (),
    output: StrPath | None = None,
    report: bool = True,
) -> Reach:
    """Hold out each cell, and find the share of its peaks' 200 bp bins that none of k other cells has.

    The share is the exact mean over all sets of k cells. Each target is counted on those of `chroms` (default: all)
    where all its cells were measured. Without `targets`, every target is counted, and so is accessibility.
    `output` is a folder for `reach.tsv`, `summary.tsv` and the `report`.
    """
    with job_results(output, report) as results:
        panel = open_panel(panel)
        assays = panel.find_targets(targets) or [ACCESSIBILITY, *panel.targets]
        cells = {assay: [cell for cell in panel.cells if (cell, assay) in panel.tracks] for assay in assays}
        count = partial(_count_sharing, panel.only_assays(assays), cells)
        by_chrom = list(map_tasks(count, panel.genome.select(chroms), "Counting"))
        found = {assay: [counts[assay] for counts in by_chrom if assay in counts] for assay in assays}
        rows = [
            {"target": assay, "cell": cell, "references": references, "unseen": share}
            for assay in assays
            if found[assay]
            for cell, sharing in zip(cells[assay], np.sum(found[assay], axis=0), strict=True)
            if sharing.any()
            for references, share in enumerate(unseen_shares(sharing), 1)
        ]
        if missing := sorted(set(assays) - {row["target"] for row in rows}):
            cause = "in two or more cells, with peaks on a chromosome where all of them were measured"
            if targets or not rows:
                raise EpicastError(f"To be counted, {listed(missing, 5)} must be {cause}.")
            log.warning("Left out %s: a target must be %s.", listed(missing), cause)
        reach = pd.DataFrame(rows)
        summary = pd.DataFrame(
            {
                "target": assay,
                "cells": len(cells[assay]),
                "chromosomes": len(found[assay]),
                "unseen_with_one": curve.iloc[0],
                "unseen_with_all": curve.iloc[-1],
            }
            for assay, curve in _mean_curves(reach).items()
        )
        results.write_tables(reach=reach, summary=summary)
        results.write_report(lambda: _report(panel, chroms, reach, summary, results.notes))
    return Reach(reach, summary)


def unseen_shares(sharing: np.ndarray) -> np.ndarray:
    """The share of a cell's bins that k = 1 to n random others all lack, if `sharing[m]` bins are in m of the n."""
    others = len(sharing) - 1
    drawn, lacking = np.arange(others)[:, None], others - np.arange(others + 1)
    all_lack = np.cumprod(np.maximum(lacking - drawn, 0) / (others - drawn), axis=0)
    return all_lack @ sharing / sharing.sum()


def _count_sharing(panel: Panel, cells: dict[str, list[str]], chrom: str) -> dict[str, np.ndarray]:
    """For the assays that all their cells have here, (cells, m): a cell's bins that exactly m others have too."""
    chromosome, counts = panel.read(chrom), {}
    for assay, names in cells.items():
        tracks = chromosome.of(assay)
        if len(tracks) == len(names) and any(map(len, tracks.values())):
            usable = ~chromosome.blacklisted
            bins = [np.flatnonzero(marked_bins([tracks[cell]], chromosome.bins) & usable) for cell in names]
            holders = np.bincount(np.concatenate(bins))
            counts[assay] = np.array([np.bincount(holders[own] - 1, minlength=len(names)) for own in bins])
    return counts


def _mean_curves(reach: pd.DataFrame) -> dict[str, pd.Series]:
    by_target = reach.groupby("target", sort=False)
    return {str(target): rows.groupby("references")["unseen"].mean() for target, rows in by_target}


def _report(
    panel: Panel, chroms: Sequence[str], reach: pd.DataFrame, summary: pd.DataFrame, notes: Sequence[str]
) -> Report:
    report, ranked = Report("How far this panel can go"), summary.sort_values("unseen_with_all")
    extremes = [f"{row.unseen_with_all:.0%} for {row.target}" for row in ranked.iloc[[0, -1]].itertuples()]
    report.lead(
        "The share of a new cell's peaks that no reference cell has is "
        + (f"between {extremes[0]} and {extremes[1]}." if len(ranked) > 1 else f"{extremes[0]}."),
        "Those peaks must be predicted from accessibility alone; the share also counts differences between labs and "
        "peak callers, and is rough where a target has few cells.",
        "Open summary.tsv for every target.",
    )
    report.heading("Peaks that no reference has")
    report.paragraph(
        "Each cell plays the new one in turn. Its unseen share is the part of its peaks' 200 bp bins where no "
        "reference has a peak of that target."
    )
    curves, lines = _mean_curves(reach), {}
    caption = (
        "A line for each target: its unseen share, averaged over every choice of that many references. Where a line "
        "still falls at its end, more reference cells would show new sites."
    )
    with report.figure("reach", caption) as figure:
        axes = figure.subplots()
        for target, curve in curves.items():
            label, colour = ("histone marks", "C0") if is_histone(target) else ("factors", "C1")
            if target == ACCESSIBILITY:
                lines[target] = axes.plot(curve, "o-", color="black", markersize=4, zorder=3)[0]
            elif len(curves) <= 10:
                lines[target] = axes.plot(curve, "o-", markersize=4)[0]
            else:
                lines[label] = axes.plot(curve, ".-", color=colour, alpha=0.6, linewidth=1)[0]
        if len(curves) > 10:
            for row in summary.loc[summary["unseen_with_all"].agg(["idxmin", "idxmax"])].itertuples():
                axes.annotate(row.target, (row.cells - 1, row.unseen_with_all), (5, -3), textcoords="offset points")
        axes.set(xlabel="Reference cells", ylabel="Unseen share of a new cell's peak bins", ylim=(0, 1))
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        figure.legend(lines.values(), lines, loc="outside right upper")
    report.heading("Targets, best covered first")
    shares = {"unseen_with_one": "Unseen with one reference (%)", "unseen_with_all": "Unseen with all (%)"}
    in_percent = ranked.assign(**{column: (100 * ranked[column]).round() for column in shares})
    report.table(
        worded(in_percent, **shares, cells="Cells that have it", chromosomes="Chromosomes counted"), sortable=True
    )
    where = f"{listed(chroms or ['all'])}, where every cell of a target was measured"
    return close_report(report, {"Panel": panel.label, "Chromosomes": where}, notes)
