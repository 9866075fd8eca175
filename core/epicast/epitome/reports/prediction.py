"""The report of `predict`: what was found, and how far to trust it."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from epicast.epitome.panel.peaks import BIN_SIZE, bin_count
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.epitome.predictor import Predictor
from epicast.epitome.reports.run import (
    MODEL_COLOUR,
    MOST_CELLS_SHOWN,
    QUERY_COLOUR,
    REFERENCE_COLOUR,
    describe_run,
    likeness,
    richest_chroms,
)
from epicast.epitome.scope import Scope
from epicast.epitome.trust.assessment import FROM_DEEPER
from epicast.epitome.trust.grades import GRADES, NO_BETTER
from epicast.genome.motifs import CREDIT
from epicast.names import file_stem, listed
from epicast.reporting.report import Report

_LOCUS_BASES = 60_000
_MOST_LOCI, _MOST_TARGETS_IN_A_COLUMN = 3, 45
_GRADE_COLOURS = {"good": "#1b7f4b", "fair": "#d99400", "poor": "#c2452d", NO_BETTER: REFERENCE_COLOUR}


def prediction_report(
    source: str,
    predictor: Predictor,
    scope: Scope,
    summary: pd.DataFrame,
    left_out: pd.DataFrame,
    peaks: dict[str, pd.DataFrame],
    notes: Sequence[str],
) -> Report:
    sample, nearest = PurePath(source).name, likeness(predictor)
    middle = summary["precision_low"] + summary["precision_high"]
    ranked = summary.loc[middle.sort_values(ascending=False, kind="stable").index]
    report = Report(f"Predicted {listed(summary['target'], 3) if len(summary) < 4 else 'binding'} in {sample}")
    *found, next_step = _opening(predictor, ranked, left_out)
    report.lead(*found, _extent(predictor, scope), next_step)

    report.heading("How far to trust each target")
    report.paragraph(
        "Precision is the share of the called 200 bp bins that a ChIP-seq of this cell would confirm. Each range is a "
        "forecast for a sample with this many peaks. In ENCODE cells that the model had not seen, the true share fell "
        "outside it about 30% of the time. "
        f"A target is good where the typical precision is at least {GRADES['good']}, and fair from {GRADES['fair']}."
    )
    if len(drawn := ranked.dropna(subset="precision_low")) > 1:
        _draw_ranges(report, drawn)
    report.table(_target_table(ranked), sortable=True)
    if predictor.dna:
        _describe_motifs(report, ranked.dropna(subset="motif"))
    if len(left_out):
        report.heading("Targets that were left out")
        report.paragraph("Name one as a target to get its probabilities all the same.")
        report.facts(
            {str(reason).capitalize(): listed(rows["target"], 200) for reason, rows in left_out.groupby("reason")}
        )

    report.heading("Example loci")
    with_peaks = ranked["target"][ranked["peaks"] > 0]
    for number, target in enumerate(with_peaks[:_MOST_LOCI] if len(with_peaks) else ranked["target"][:1]):
        caption = f"Predicted {target}, above this sample's open chromatin and the nearest references' measured peaks."
        with report.figure(f"locus{number + 1}" if number else "locus", caption, (9, 3.2)) as figure:
            _draw_locus(figure, predictor.with_targets([target]), peaks[target], list(nearest.index))
    report.heading("Where each target was measured")
    report.paragraph("These reference cells have a ChIP-seq of the target. Some experiments lack some chromosomes.")
    headings = {"target": "Target", "references_by_chromosome": "Reference cells", "no_value": "No value because"}
    report.table(ranked[list(headings)].fillna("").rename(columns=headings), sortable=True)
    describe_run(report, sample, predictor, nearest, notes)
    return report


def _opening(predictor: Predictor, ranked: pd.DataFrame, left_out: pd.DataFrame) -> list[str]:
    sentences, best = [], ranked.iloc[0]
    if cell := predictor.same_as:
        sentences.append(
            f"This sample is the panel's own cell {cell}, so the result largely repeats the peaks that were measured "
            f"in {cell}. To see a real prediction, leave {cell} out of the panel."
        )
    called = ranked[ranked["no_peaks_because"].isna()]
    if len(ranked) == len(called) == 1:
        sentences.append(f"Epitome called {best['peaks']:,} peaks of {best['target']}.")
        if pd.notna(best["precision_low"]):
            expected = f"{_in_words(best)} calls should be real"
            sentences.append(f"The prediction is {best['grade']}: {expected}. That range is {best['precision_basis']}.")
    elif len(called):
        grades = called["grade"].value_counts()
        counts = ", ".join(f"{grades[word]} {word}" for word in GRADES if word in grades)
        sentences.append(f"Epitome called peaks for {len(called)} target(s), whose predictions are graded {counts}.")
        if len(reliable := called["target"][called["grade"] != "poor"]):
            sentences.append(f"The most reliable: {listed(reliable[:5])}.")
        if (called["precision_basis"] == FROM_DEEPER).any():
            sentences.append("The sample has fewer peaks than any that was measured, so the grades may be too high.")
    if predictor.dna and len(alone := ranked[ranked["references"] == 0]):
        sentences.append(f"No reference cell has {listed(alone['target'], 5)}, so the motif stands in for one.")
        if len(shared := alone.dropna(subset="shares_motif_with")):
            sentences.append(f"The motif of {listed(shared['target'], 5)} is a whole family's, and so are the peaks.")
    for reason, rows in ranked.groupby("no_peaks_because"):
        sentences.append(f"No peaks were called for {listed(rows['target'], 5)}: {reason}.")
    if len(left_out):
        sentences.append(f"Another {len(left_out)} target(s) were left out, for the reasons given below.")
    stem = file_stem(best["target"]) if len(ranked) == 1 else "TARGET"
    return [
        *sentences,
        f"Next, load {stem}.bigWig (probabilities) and {stem}.narrowPeak (peaks) into a genome browser.",
    ]


def _extent(predictor: Predictor, scope: Scope) -> str:
    """Nothing where most of the genome was predicted."""
    if scope.regions is not None:
        return f"Only your {scope.region_count:,} regions were predicted, and their scores are in scores.tsv."
    chroms = [chrom for chrom in scope.chroms if chrom in predictor.query[ACCESSIBILITY].peaks]
    sizes = scope.genome.sizes
    is_most = sum(sizes[chrom] for chrom in chroms) > sum(sizes.values()) / 2
    return "" if is_most else f"This covers only {listed(chroms, 5)}."


def _in_words(row: pd.Series) -> str:
    low, high = (round(10 * row[column]) for column in ("precision_low", "precision_high"))
    return f"about {low} of 10" if low == high else f"{low} to {high} of 10"


def _target_table(ranked: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "Target": ranked["target"],
        "Grade": ranked["grade"],
        "Present in this cell": ranked["active"],
        "Called peaks": ranked["peaks"],
        "Calls that should be real": [
            _in_words(row) if pd.notna(row["precision_low"]) and row["peaks"] else "" for _, row in ranked.iterrows()
        ],
        "That range is": ranked["precision_basis"],
        "Reference cells": ranked["references"],
        "No peaks because": ranked["no_peaks_because"].fillna(""),
    }
    return pd.DataFrame(columns)


def _describe_motifs(report: Report, ranked: pd.DataFrame) -> None:
    report.heading("What the DNA added")
    report.paragraph(
        "These targets were predicted with their motifs, and any others as without DNA. Where a motif is shared and no "
        f"reference was measured, the peaks are those of the family, whichever member the cell has. {CREDIT}"
    )
    headings = {"motif": "Motif", "shares_motif_with": "Shared with", "motif_alone_on": "Without references on"}
    report.table(ranked[["target", *headings]].fillna("").rename(columns={"target": "Target", **headings}), True)


def _draw_ranges(report: Report, ranked: pd.DataFrame) -> None:
    columns = -(-len(ranked) // _MOST_TARGETS_IN_A_COLUMN)
    rows = -(-len(ranked) // columns)
    caption = "The precision to expect. Green is good, amber fair and red poor. Pale bars are estimated."
    with report.figure("grades", caption, (min(4.5 * columns, 9), 0.9 + 0.17 * rows)) as figure:
        for number, axes in enumerate(figure.subplots(1, columns, squeeze=False)[0]):
            part = ranked.iloc[number * rows : (number + 1) * rows]
            colours = [
                (_GRADE_COLOURS[word], 1 if is_measured else 0.45)
                for word, is_measured in zip(part["grade"], part["validation_precision"].notna(), strict=True)
            ]
            width = part["precision_high"] - part["precision_low"]
            axes.barh(part["target"], width, left=part["precision_low"], height=0.6, color=colours)
            axes.set(xlim=(0, 1), ylim=(rows - 0.5, -0.5), xlabel="Share of calls that should be real")
            axes.grid(axis="x", color="#e8ecf0")
            axes.set_axisbelow(True)


def _draw_locus(figure: Any, predictor: Predictor, called: pd.DataFrame, cells: list[str]) -> None:
    """The surroundings of the strongest call, or without one those of a peak of the query."""
    (target,), query = predictor.targets, predictor.query[ACCESSIBILITY].peaks
    if len(called):
        chrom, middle = called.loc[called["probability"].idxmax(), ["chrom", "start"]]
    else:
        chrom = richest_chroms(predictor)[0]
        middle = query[chrom]["summit"][len(query[chrom]) // 2]
    size = predictor.panel.genome.sizes[chrom]
    start, end = max(middle - _LOCUS_BASES // 2, 0), min(middle + _LOCUS_BASES // 2, size)
    bins, wanted = np.arange(start // BIN_SIZE, bin_count(end)), np.zeros(bin_count(size), bool)
    wanted[bins] = True
    top, bottom = figure.subplots(2, sharex=True)
    probabilities = predictor.probabilities(chrom, wanted)[target].per_bin(len(wanted))[bins]
    top.fill_between(bins * BIN_SIZE / 1000, probabilities, step="post", color=MODEL_COLOUR, linewidth=0.4)
    top.set(ylim=(0, 1), ylabel=f"Predicted {target}")
    bound = predictor.panel.only_assays([target]).read(chrom).of(target)
    rows = [("Your open chromatin", query[chrom], QUERY_COLOUR)]
    rows += [(f"{cell} {target}", bound[cell], REFERENCE_COLOUR) for cell in cells if cell in bound][:MOST_CELLS_SHOWN]
    for row, (_, peaks, colour) in enumerate(rows):
        shown = peaks[(peaks["end"] > start) & (peaks["start"] < end)]
        spans = np.column_stack([shown["start"], shown["end"] - shown["start"]]) / 1000
        bottom.broken_barh(spans, (row - 0.35, 0.7), color=colour)
    bottom.set_yticks(range(len(rows)), [label for label, _, _ in rows])
    bottom.set(xlim=(start / 1000, end / 1000), ylim=(len(rows) - 0.5, -0.5), xlabel=f"{chrom} (kb)")
    bottom.ticklabel_format(axis="x", useOffset=False, style="plain")
