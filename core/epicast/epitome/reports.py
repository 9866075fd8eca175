"""The HTML reports of `predict` and `evaluate`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from epicast.epitome.metrics import reliability
from epicast.epitome.panel.peaks import BIN_SIZE, bin_count
from epicast.epitome.panel.similarity import nearest_cells
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.epitome.predictor import Predictor
from epicast.names import listed
from epicast.reporting.report import Report

_LOCUS_BASES = 60_000
_MOST_CELLS_SHOWN = 8
_MOST_TARGETS_DRAWN = 6
_MODEL, _QUERY, _REFERENCE = "#c2452d", "#1f6f9f", "#7d8a96"


def prediction_report(
    source: str, predictor: Predictor, summary: pd.DataFrame, peaks: dict[str, pd.DataFrame], notes: Sequence[str]
) -> Report:
    report, nearest = _describe_run(f"Epitome prediction of {listed(predictor.targets, 4)}", source, predictor, notes)
    report.heading("Called peaks")
    report.paragraph(
        "Precision and recall are per bin, for reference cells left out in turn on the validation chromosome."
    )
    report.table(summary.rename(columns=lambda name: name.replace("_", " ")))
    report.heading("Accuracy on cells that training did not see")
    held_out = [row for row in predictor.model.card.get("held_out", []) if row["target"] in predictor.targets]
    if held_out:
        report.table(pd.DataFrame(held_out))
    else:
        report.paragraph("This model has none on record. 'epicast epitome evaluate' measures it.")
    report.heading("An example locus")
    target = next((target for target, called in peaks.items() if len(called)), predictor.targets[0])
    caption = f"The query's accessibility, its predicted {target}, and {target} in the nearest reference cells."
    with report.figure("locus", caption, (9, 3.6)) as figure:
        _draw_locus(figure, predictor.with_targets([target]), peaks[target], list(nearest.index))
    return report


def evaluation_report(
    cell: str,
    chroms: Sequence[str],
    predictor: Predictor,
    metrics: pd.DataFrame,
    scores: dict[str, pd.DataFrame],
    notes: Sequence[str],
) -> Report:
    from sklearn.metrics import precision_recall_curve

    report, _ = _describe_run(f"Epitome evaluation on {cell}", cell, predictor, notes)
    report.heading(f"Accuracy on {listed(chroms)}")
    report.paragraph(
        "The model was trained without this cell and these chromosomes. 'average' is the share of reference cells "
        "with a peak, and 'accessibility' is the cell's own open chromatin alone."
    )
    report.table(metrics)
    targets = list(scores)[:_MOST_TARGETS_DRAWN]
    caption = "Left: precision against recall. Right: how often bins of a predicted probability have a peak."
    with report.figure("curves", caption, (9, 3.6 * len(targets))) as figure:
        for target, (curves, calibration) in zip(targets, figure.subplots(len(targets), 2, squeeze=False), strict=True):
            observed, methods = scores[target]["observed"].to_numpy(), scores[target].columns[1:]
            for method, colour in zip(methods, (_MODEL, _REFERENCE, _QUERY), strict=True):
                precision, recall, _ = precision_recall_curve(observed, scores[target][method])
                curves.step(recall[:-1], precision[:-1], where="post", color=colour, label=method, marker=".", ms=1)
                curves.hlines(precision[-2], 0, recall[-2], color=colour)
            curves.set(title=target, xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
            curves.legend(loc="upper right")
            calibration.plot([0, 1], [0, 1], ":", color=_REFERENCE)
            calibration.plot(*reliability(observed, scores[target][methods[0]].to_numpy())[:2], "o-", color=_MODEL)
            calibration.set(title=target, xlabel="Predicted probability", ylabel="Share of bins with a peak")
    return report


def _describe_run(title: str, source: str, predictor: Predictor, notes: Sequence[str]) -> tuple[Report, pd.Series]:
    """A report that says what was run, the checks and the nearest cells; and those cells."""
    panel, accessibility = predictor.panel, predictor.query[ACCESSIBILITY]
    facts = {"Query": f"{source} ({accessibility.count:,} peaks, with overlaps merged)", "Panel": panel.label}
    report = Report(title, facts | {"Method": predictor.model.method.name, "Targets": listed(predictor.targets)}, notes)
    chroms = _richest_chroms(predictor)[:2]
    nearest = nearest_cells(accessibility, panel, chroms)
    report.heading("Nearest reference cells")
    report.paragraph(f"The Jaccard index of accessible bins on {listed(chroms)}.")
    report.table(nearest.head(_MOST_CELLS_SHOWN).reset_index())
    return report, nearest


def _richest_chroms(predictor: Predictor) -> list[str]:
    peaks = predictor.query[ACCESSIBILITY].peaks
    return sorted((chrom for chrom in peaks if len(peaks[chrom])), key=lambda chrom: -len(peaks[chrom]))


def _draw_locus(figure: Any, predictor: Predictor, called: pd.DataFrame, cells: list[str]) -> None:
    """The surroundings of the strongest call, or without one those of a peak of the query."""
    (target,), query = predictor.targets, predictor.query[ACCESSIBILITY].peaks
    if len(called):
        chrom, middle = called.loc[called["probability"].idxmax(), ["chrom", "start"]]
    else:
        chrom = _richest_chroms(predictor)[0]
        middle = query[chrom]["summit"][len(query[chrom]) // 2]
    size = predictor.panel.genome.sizes[chrom]
    start, end = max(middle - _LOCUS_BASES // 2, 0), min(middle + _LOCUS_BASES // 2, size)
    bins, wanted = np.arange(start // BIN_SIZE, bin_count(end)), np.zeros(bin_count(size), bool)
    wanted[bins] = True
    top, bottom = figure.subplots(2, sharex=True)
    probabilities = predictor.probabilities(chrom, wanted)[target].per_bin(len(wanted))[bins]
    top.fill_between(bins * BIN_SIZE / 1000, probabilities, step="post", color=_MODEL, linewidth=0.4)
    top.set(ylim=(0, 1), ylabel=f"Predicted {target}")
    bound = predictor.panel.only_assays([target]).read(chrom).of(target)
    rows = [("Query accessibility", query[chrom], _QUERY)]
    rows += [(f"{cell} {target}", bound[cell], _REFERENCE) for cell in cells if cell in bound][:_MOST_CELLS_SHOWN]
    for row, (_, peaks, colour) in enumerate(rows):
        shown = peaks[(peaks["end"] > start) & (peaks["start"] < end)]
        spans = np.column_stack([shown["start"], shown["end"] - shown["start"]]) / 1000
        bottom.broken_barh(spans, (row - 0.35, 0.7), color=colour)
    bottom.set_yticks(range(len(rows)), [label for label, _, _ in rows])
    bottom.set(xlim=(start / 1000, end / 1000), ylim=(len(rows) - 0.5, -0.5), xlabel=f"{chrom} (kb)")
    bottom.ticklabel_format(axis="x", useOffset=False, style="plain")
