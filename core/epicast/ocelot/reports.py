"""The HTML reports of imputation, evaluation and completion."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from epicast.genome.binning import FileTrack
from epicast.genome.bins import BIN_SIZE, BinSet, Span
from epicast.genome.signal import SignalFile
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.ocelot.accuracy import Accuracy
from epicast.ocelot.figures import INPUT, REFERENCE, RESULT, around, draw_locus, label_grid, opened_report
from epicast.ocelot.inputs import QUERY
from epicast.ocelot.predictor import Imputer
from epicast.ocelot.query import by_mark
from epicast.reporting.report import Report

_MOST_TRACKS_SHOWN = 5
_MOST_POINTS = 500_000
_OTHER_UNITS = 3
# Gains in Pearson correlation: of all of the query's marks over the plain average, and of one further mark.
_LITTLE_GAIN, _WORTHWHILE_GAIN = 0.05, 0.03
_MEANINGS = {
    "mse": "mean squared error over all bins",
    "pearson": "correlation of the values, which the highest peaks decide",
    "spearman": "correlation of the ranks, which the background decides",
    "mse_promoters": "squared error in promoters",
    "mse_genes": "squared error in genes",
    "mse_enhancers": "squared error in enhancers",
    "mse_variance": "squared error, weighted by how much the reference cells differ",
    "mse_1obs": "squared error in the highest 1% of the measured bins",
    "mse_1imp": "squared error in the highest 1% of the predicted bins",
    "match1": "share of the highest 1% that both tracks have in common",
    "catch1obs": "share of the highest 1% measured that is in the highest 5% predicted",
    "catch1imp": "share of the highest 1% predicted that is in the highest 5% measured",
}
_STATUS_COLOURS = {"measured": INPUT, "imputed": RESULT, "not imputable": "#e3e7eb"}


def imputation_report(
    imputer: Imputer,
    name: str,
    files: Mapping[str, StrPath],
    bigwig: Path,
    summit: Span | None,
    peaks: pd.DataFrame | None,
    notes: Sequence[str],
) -> Report:
    model, inputs, mark = imputer.model, imputer.inputs, imputer.mark
    itself = [f"The query is the panel's {listed(imputer.recognised)}, which was hidden."] if imputer.recognised else []
    called = "" if peaks is None else f", and {len(peaks):,} peaks were called"
    also = "" if peaks is None else f", with the peaks in {bigwig.with_suffix('.bed').name}"
    summary = [
        *itself,
        f"{mark} of {name} was imputed from its {listed(inputs.query)}{called}.",
        trust(imputer),
        f"Open {bigwig.name} in a genome browser{also}.",
    ]
    facts = {
        "Panel": f"{imputer.panel.name} ({imputer.panel.genome.assembly})",
        "Model": f"{model.method} method, {imputer.model_origin}",
        **{other: Path(file).name for other, file in by_mark(files).items()},
        "Imputed": f"{imputer.bins.bins:,} bins of {BIN_SIZE} bp",
        "Units": f"those of the references' {mark}, so a genome-wide gain or loss of the mark does not show",
    }
    report = opened_report(f"Imputed {mark} of {name}", summary, facts, notes)
    if summit:
        _draw_strongest_locus(report, imputer, name, bigwig, summit)
    if imputer.accuracy:
        _show_accuracy(report, imputer, imputer.accuracy)
        _show_further_marks(report, imputer)
    report.heading("Nearest reference cells")
    report.paragraph("The correlation is that of the query's marks with the same marks in each reference cell.")
    nearest = pd.DataFrame(imputer.similarity.items(), columns=["cell", "correlation with the query"])
    report.table(nearest.assign(used=nearest["cell"].isin(inputs.references.cells)).head(20))
    report.heading("What the model was trained on")
    report.paragraph(f"Its training cells were {listed(model.card['training_cells'])}. {model.card.get('limits', '')}")
    return report


def trust(imputer: Imputer) -> str:
    """How far to trust a run, in a sentence or two."""
    if not (accuracy := imputer.accuracy):
        return "Its accuracy was not measured: no reference could be hidden and then imputed from the same marks."
    means, inputs = accuracy.means, listed(imputer.inputs.query)
    found = (
        f"Expect a Pearson correlation of about {accuracy.expected_pearson:.2f} with a real experiment: hidden "
        f"reference cells, imputed from {inputs}, reach {means['pearson']:.2f}, and the plain average of the other "
        f"references {means['average_pearson']:.2f}."
    )
    gain = means["pearson"] - means["average_pearson"]
    if gain < 0:
        return f"{found} So the imputation loses to that average on the heights of peaks."
    if gain < _LITTLE_GAIN:
        return f"{found} So your marks add little or nothing to that average on the heights of peaks."
    return found


def _show_accuracy(report: Report, imputer: Imputer, accuracy: Accuracy) -> None:
    report.heading("Accuracy of this run")
    report.paragraph(
        f"Each of these reference cells was hidden, imputed from its {listed(imputer.inputs.query)}, and compared with "
        f"its measured {imputer.mark} on a sample of the panel. Pearson's correlation is decided by the heights of "
        "peaks, and Spearman's by the background. The average is that of the other references, which needs no model. "
        "The figure to expect for the query is their mean, moved by how much more or less it resembles the references. "
        "The model may have met these cells in training, which flatters it a little."
    )
    tables = accuracy.tables()
    report.table(tables["accuracy"].rename(columns=lambda column: column.replace("average_", "average's ")))
    if "thresholds" in tables:
        report.heading("How far to trust the peaks")
        report.paragraph(
            "A peak is a run of 200 bp blocks at or above the threshold, which is the one that did best on the hidden "
            "cells. Precision is the share of called blocks that were real peaks there, and recall the share of real "
            "ones that were called. F1 combines the two."
        )
        report.table(tables["thresholds"])


def _show_further_marks(report: Report, imputer: Imputer) -> None:
    gains, alone = imputer.further_marks(), imputer.model.card.get("pearson_from_one_mark", {})
    lacking = [other for other in sorted(alone, key=alone.get, reverse=True) if other not in imputer.inputs.query]
    report.heading("Which mark would help most")
    if gains:
        best = next(iter(gains))
        verdict = f"{best} would help most." if gains[best] >= _WORTHWHILE_GAIN else "No other mark would help much."
        report.paragraph(f"{verdict} These are the gains in Pearson correlation on the nearest hidden references.")
        report.table(pd.DataFrame(gains.items(), columns=["further mark", "gain"]))
        return
    report.paragraph("This run read no further marks of the panel, so that was not measured here.")
    if lacking:
        report.paragraph(
            f"In the Roadmap cells that the model was trained on, {lacking[0]} alone tells most of those that the "
            f"query lacks (Pearson {alone[lacking[0]]:.2f})."
        )


def _draw_strongest_locus(report: Report, imputer: Imputer, name: str, bigwig: Path, summit: Span) -> None:
    inputs, mark = imputer.inputs, imputer.mark
    report.heading("The strongest locus")
    locus = next(piece for piece in inputs.pieces(around(summit, imputer.bins)) if piece.stop > summit.first)
    tracks = [(f"{name} {mark} (imputed)", FileTrack((SignalFile(bigwig),), imputer.panel.genome).read(locus), RESULT)]
    with inputs.window(locus) as window:
        shown = [cell for cell in imputer.similarity if inputs.has(cell, mark, locus)][:_MOST_TRACKS_SHOWN]
        tracks += [(f"{cell} {mark}", window.read(cell, mark), REFERENCE) for cell in shown]
        own = [other for other in inputs.query if inputs.has(QUERY, other, locus)][:_MOST_TRACKS_SHOWN]
        tracks += [(f"{name} {other}", window.read(QUERY, other), INPUT) for other in own]
    caption = (
        "The result (red) around its highest bin, the same mark in the nearest references (grey, on the same scale), "
        "and the query's own marks (blue). The numbers on the right are the tops of the scales."
    )
    draw_locus(report, locus, tracks, 1 + len(shown), caption)


def evaluation_report(
    subject: str,
    table: pd.DataFrame,
    facts: Mapping[str, object],
    bins: BinSet,
    tracks: Mapping[str, np.ndarray],
    notes: Sequence[str],
) -> Report:
    """`tracks` begins with the observed one, and then the main prediction."""
    report = opened_report(f"Prediction of {subject} against its measurement", _verdict(table, tracks), facts, notes)
    report.heading("Scores")
    report.paragraph(
        f"All are taken over {table['bins'].iloc[0]:,} bins of {BIN_SIZE} bp. Lower is better for the mean squared "
        "errors (mse), and higher for the rest. NA means that an annotation was not given."
    )
    by_metric = table.set_index("method").drop(columns="bins").T.rename_axis(index="metric", columns=None)
    report.table(by_metric.assign(meaning=_MEANINGS).reset_index())
    (_, observed), (name, predicted) = list(tracks.items())[:2]
    report.heading("The tracks side by side")
    locus = around(bins.span_at(int(observed.argmax())), bins)
    rows = [
        (label, values[bins.indices(locus)], INPUT if values is observed else RESULT)
        for label, values in tracks.items()
    ]
    draw_locus(report, locus, rows, len(rows), "Around the highest observed bin, on one scale.")
    caption = "Bins by observed and predicted signal, on a scale that shrinks high values. The line is equality."
    with report.figure("scatter", caption, (5, 4)) as figure:
        axes, step = figure.subplots(), max(1, len(observed) // _MOST_POINTS)
        x, y = np.arcsinh(observed[::step]), np.arcsinh(predicted[::step])
        *_, image = axes.hist2d(x, y, bins=60, norm="log", cmap="viridis")
        axes.axline((0, 0), slope=1, color=RESULT, linewidth=1)
        axes.set(xlabel="arcsinh observed", ylabel=f"arcsinh {name}")
        figure.colorbar(image, label="bins", format="%g").minorticks_off()
    return report


def _verdict(table: pd.DataFrame, tracks: Mapping[str, np.ndarray]) -> list[str]:
    scores = table.set_index("method")
    own = scores.iloc[0]
    sentences = [
        f"The prediction correlates {own['pearson']:.2f} (Pearson) and {own['spearman']:.2f} (Spearman) with the "
        "measured track, where 1 is a perfect match and 0 is none."
    ]
    if "average" not in scores.index[1:]:
        sentences.append("No panel was given, so it is not known whether a plain average of other cells does as well.")
    else:
        average = scores.loc["average"]
        losses = {name: own[name.lower()] < average[name.lower()] for name in ("Pearson", "Spearman")}
        lost = [name for name, loses in (losses | {"squared error": own["mse"] > average["mse"]}).items() if loses]
        plain = f"the plain average of the reference cells ({average['pearson']:.2f} and {average['spearman']:.2f})"
        sentences.append(f"It loses to {plain} on {listed(lost)}." if lost else f"It beats {plain}.")
    levels = sorted(float(np.abs(values).mean()) for values in list(tracks.values())[:2])
    if levels[1] > _OTHER_UNITS * levels[0]:
        sentences.append("The two tracks differ greatly in height, so the squared errors mostly reflect their units.")
    return [*sentences, "All scores are in metrics.tsv."]


def completion_report(matrix: pd.DataFrame, facts: Mapping[str, object], notes: Sequence[str]) -> Report:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    counts = matrix["status"].value_counts().reindex(list(_STATUS_COLOURS), fill_value=0)
    summary = [
        f"Of {len(matrix):,} tracks, {counts['measured']:,} were measured, {counts['imputed']:,} are now imputed, and "
        f"{counts['not imputable']:,} cannot be.",
        "Their accuracy was not measured here; 'ocelot impute' measures it for one cell and mark.",
        "matrix.tsv names each track's file.",
    ]
    report = opened_report(f"Missing tracks of {facts['Panel']}", summary, facts, notes)
    report.heading("Which tracks were measured, and which imputed")
    codes = matrix.assign(code=matrix["status"].map(list(_STATUS_COLOURS).index))
    grid = codes.pivot(index="cell", columns="mark", values="code")
    size = min(40, 3.5 + 0.3 * grid.shape[1]), min(120, 1.6 + 0.18 * grid.shape[0])
    with report.figure("matrix", "Cells by marks.", size) as figure:
        axes = figure.subplots()
        colours = ListedColormap(list(_STATUS_COLOURS.values()))
        axes.pcolormesh(grid.to_numpy(), cmap=colours, vmin=-0.5, vmax=2.5, edgecolors="white", linewidth=0.5)
        label_grid(axes, grid)
        key = [Patch(color=colour, label=status) for status, colour in _STATUS_COLOURS.items()]
        figure.legend(handles=key, loc="outside right upper")
    return report
