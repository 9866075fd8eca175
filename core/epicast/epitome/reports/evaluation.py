"""The report of `evaluate`: how well a hidden cell was predicted."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from epicast.epitome.metrics import reliability
from epicast.epitome.predictor import Predictor
from epicast.epitome.reports.run import MODEL_COLOUR, QUERY_COLOUR, REFERENCE_COLOUR, describe_run, likeness
from epicast.names import listed
from epicast.reporting.report import Report

_MOST_TARGETS_DRAWN = 6
_BASELINES = {"average": "references' average", "accessibility": "open chromatin alone"}
_HEADINGS = {
    "target": "Target",
    "method": "Predicted by",
    "auprc": "auPRC over all bins",
    "paper_auprc": "auPRC over the paper's candidate bins",
    "positives": "Bins with a measured peak",
    "chromosomes": "Scored on",
}


def evaluation_report(
    cell: str, predictor: Predictor, metrics: pd.DataFrame, scores: dict[str, pd.DataFrame], notes: Sequence[str]
) -> Report:
    method, auprc = predictor.model.method.name, metrics.pivot(index="target", columns="method", values="auprc")
    report = Report(f"How well Epitome predicts {cell}")
    losers = list(auprc.index[auprc[method] <= auprc["average"]])
    report.lead(
        f"With {cell} hidden from training, its peaks of {listed(scores, 4)} were predicted with a mean auPRC of "
        f"{auprc[method].mean():.2f}, where the references' average reaches {auprc['average'].mean():.2f}.",
        f"For {listed(losers)}, the model is no better than that average." if losers else "",
        "Every figure is in metrics.tsv.",
    )
    report.heading("Predicted against measured peaks")
    report.paragraph(
        "The genome is cut into bins of 200 bp. Precision is the share of called bins that have a measured peak, and "
        "recall is the share of measured bins that are called. auPRC is the mean precision over all levels of recall: "
        "1 is perfect, and a guess scores the share of bins that have a peak, which is under 0.01 for most factors."
    )
    targets, names = list(scores)[:_MOST_TARGETS_DRAWN], {method: "Epitome", **_BASELINES}
    caption = "Left: higher curves are better. Right: on the dotted line, a probability means what it says."
    with report.figure("curves", caption, (9, 3.6 * len(targets))) as figure:
        for target, axes in zip(targets, figure.subplots(len(targets), 2, squeeze=False), strict=True):
            _draw_curves(axes, target, scores[target], names)
    report.paragraph(
        "The Epitome paper scores only candidate bins, which have a peak in this cell or in a reference. That leaves "
        "out most wrong calls, so use it only to compare with the paper."
    )
    report.table(metrics.assign(method=metrics["method"].map(names))[list(_HEADINGS)].rename(columns=_HEADINGS))
    describe_run(report, cell, predictor, likeness(predictor), notes)
    return report


def _draw_curves(axes: Any, target: str, scores: pd.DataFrame, names: dict[str, str]) -> None:
    from sklearn.metrics import precision_recall_curve

    (curves, calibration), observed, bins = axes, scores["observed"].to_numpy(), scores["bins"].to_numpy()
    for (method, name), colour in zip(names.items(), (MODEL_COLOUR, REFERENCE_COLOUR, QUERY_COLOUR), strict=True):
        precision, recall, _ = precision_recall_curve(observed, scores[method], sample_weight=bins)
        curves.step(recall[:-1], precision[:-1], where="post", color=colour, label=name, marker=".", ms=1)
        curves.hlines(precision[-2], 0, recall[-2], color=colour)
    curves.set(title=target, xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    curves.legend(loc="upper right")
    predicted, measured, _ = reliability(observed, scores[next(iter(names))].to_numpy(), bins)
    calibration.plot([0, 1], [0, 1], ":", color=REFERENCE_COLOUR)
    calibration.plot(predicted, measured, "o-", color=MODEL_COLOUR)
    calibration.set(title=target, xlabel="Predicted probability", ylabel="Share of bins with a peak")
