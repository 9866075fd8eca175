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
from epicast.ocelot.metrics import MEANINGS
from epicast.ocelot.predictor import Imputer
from epicast.ocelot.query import by_mark
from epicast.reporting.report import Report

_MOST_TRACKS_SHOWN = 5
_MOST_POINTS = 500_000
_OTHER_UNITS = 3
# Gains in Pearson correlation: of all of the query's marks over the plain average, and of one further mark.
_LITTLE_GAIN, _WORTHWHILE_GAIN = 0.05, 0.03
_ACCURACY_COLUMNS = {
    "pearson": "Pearson",
    "spearman": "Spearman",
    "average_pearson": "Pearson of the plain average",
    "average_spearman": "Spearman of the plain average",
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
    report = opened_report(
        f"Imputed {mark} of {name}",
        _opening(imputer, name, bigwig, peaks),
        {
            "Panel": f"{imputer.panel.name} ({imputer.panel.genome.assembly})",
            "Model": f"{model.method} method, {imputer.model_origin}",
            **{f"Your {other}": Path(file).name for other, file in by_mark(files).items()},
            "Imputed": f"{imputer.bins.bins:,} bins of {BIN_SIZE} bp",
            "Units": f"those of the references' {mark}, so a genome-wide gain or loss of the mark does not show",
        },
        notes,
    )
    if summit:
        _draw_strongest_locus(report, imputer, name, bigwig, summit)
    if imputer.accuracy:
        _show_accuracy(report, imputer, imputer.accuracy)
        _show_further_marks(report, imputer)
    report.heading("Nearest reference cells")
    report.paragraph(f"The correlation is that of the marks of {name} with the same marks in each reference cell.")
    nearest = pd.DataFrame(imputer.similarity.items(), columns=["cell", f"correlation with {name}"])
    used = np.where(nearest["cell"].isin(inputs.references.cells), "yes", "no")
    report.table(nearest.assign(used=used).head(20))
    report.heading("What the model was trained on")
    cells = (imputer.panel.aliases.get(cell, cell) for cell in model.card["training_cells"])
    report.paragraph(f"Its training cells were {listed(cells)}. {model.card.get('limits', '')}")
    return report


def _opening(imputer: Imputer, name: str, bigwig: Path, peaks: pd.DataFrame | None) -> list[str]:
    subject, panel = f"{imputer.mark} of {name}", imputer.panel.name
    if not imputer.bins.spans:
        return [
            f"No value of {subject} was imputed: all of your regions lie outside those of the panel {panel}, or where "
            "no reference or none of your tracks was measured.",
            "Every row of scores.tsv is NA, so check the regions' assembly, or use a panel that covers them.",
        ]
    itself = [f"The query is the panel's {listed(imputer.recognised)}, which was hidden."] if imputer.recognised else []
    called = "" if peaks is None else f", and {len(peaks):,} peaks were called"
    also = "" if peaks is None else f", with the peaks in {bigwig.with_suffix('.bed').name}"
    own = listed(map(imputer.own_name, imputer.inputs.query))
    return [
        *itself,
        f"{subject} was imputed (predicted) from its {own} and the reference cells of {panel}{called}.",
        trust(imputer),
        _trust_in_peaks(imputer.accuracy),
        f"Open {bigwig.name} in a genome browser{also}.",
    ]


def _trust_in_peaks(accuracy: Accuracy | None) -> str:
    if not (accuracy and accuracy.peaks):
        return ""
    real, found = (round(10 * share) for share in (accuracy.peaks.precision, accuracy.peaks.recall))
    return f"About {real} of 10 called places should be real, and {found} of 10 real ones are found."


def trust(imputer: Imputer) -> str:
    """How far to trust a run, in a sentence, and in another where its inputs could not be matched."""
    if not (accuracy := imputer.accuracy):
        return "Its accuracy was not measured: no reference could be hidden and then imputed from the same marks."
    means = accuracy.means
    flattered = " (a little too high, as the model was fitted on such cells)" if accuracy.fitted_on else ""
    found = (
        f"Expect a Pearson correlation of about {accuracy.expected_pearson:.2f} with a real experiment, where 1 is "
        f"perfect: reference cells imputed in the same way reach {means['pearson']:.2f}{flattered}, and the plain "
        f"average of the other references {means['average_pearson']:.2f}"
    )
    gain = means["pearson"] - means["average_pearson"]
    if gain < 0:
        found += ", so the imputation loses to that average on the heights of peaks"
    elif gain < _LITTLE_GAIN:
        found += ", so your marks add little or nothing to that average on the heights of peaks"
    if accuracy.peaks and accuracy.average_peaks and accuracy.peaks.f1 < accuracy.average_peaks.f1:
        found += "; peaks called from that average were better than the imputed ones"
    differences = [
        f"with {theirs}, not your {own}" for theirs, own in imputer.stand_ins.items() if theirs in accuracy.marks
    ]
    if untested := [imputer.own_name(mark) for mark in imputer.inputs.query if mark not in accuracy.marks]:
        differences.append(f"without {listed(untested)}, which too few references have beside the rest")
    return f"{found}. This was measured {', and '.join(differences)}." if differences else f"{found}."


def _show_accuracy(report: Report, imputer: Imputer, accuracy: Accuracy) -> None:
    report.heading("Accuracy of this run")
    fitted = (
        f" The model was fitted on {listed(accuracy.fitted_on)}, which makes the scores there a little too high."
        if accuracy.fitted_on
        else ""
    )
    report.paragraph(
        f"Each of these reference cells was hidden, imputed from its {listed(accuracy.marks)}, and compared with its "
        f"measured {imputer.mark} on a sample of the panel. Pearson's correlation is decided by the heights of "
        "peaks, and Spearman's by the background. The plain average of the other references needs no model. The "
        "figure to expect for the query, which is your sample, is the cells' mean, moved by how much more or less it "
        f"resembles the references.{fitted}"
    )
    tables = accuracy.tables()
    report.table(tables["accuracy"].rename(columns=_ACCURACY_COLUMNS))
    if "thresholds" in tables:
        report.heading("How far to trust the peaks")
        report.paragraph(
            "A peak is a run of 200 bp blocks at or above the threshold, which is the one that did best on the hidden "
            "cells. Precision is the share of called blocks that were real peaks there, and recall the share of real "
            "ones that were called. F1 combines the two."
        )
        report.table(tables["thresholds"].replace({"average": "plain average"}).rename(columns={"f1": "F1"}))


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
        tracks += [(f"{name} {imputer.own_name(other)}", window.read(QUERY, other), INPUT) for other in own]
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
    legend: str = "",
) -> Report:
    """`tracks` begins with the observed one, and then the main prediction. `legend` says what the others are."""
    verdict = _verdict(subject, facts.get("Panel"), table, tracks)
    report = opened_report(f"Prediction of {subject} against its measurement", verdict, facts, notes)
    report.heading("Scores")
    report.paragraph(
        f"All are taken over {table['bins'].iloc[0]:,} bins of {BIN_SIZE} bp. Lower is better for the mean squared "
        "errors (mse), and higher for the rest. NA means that an annotation or a panel was not given. "
        f"{legend}"
    )
    by_metric = table.set_index("method").drop(columns="bins").T.rename_axis(index="metric", columns=None)
    report.table(by_metric.rename(columns={"average": "plain average"}).reset_index())
    report.heading("What the metrics mean")
    report.facts(MEANINGS)
    (_, observed), (name, predicted) = list(tracks.items())[:2]
    report.heading("The tracks side by side")
    locus = around(bins.span_at(int(observed.argmax())), bins)
    rows = [
        (label, values[bins.indices(locus)], INPUT if values is observed else RESULT)
        for label, values in tracks.items()
    ]
    caption = "The measured (blue) and the predicted (red) signal around the highest measured bin, on one scale."
    draw_locus(report, locus, rows, len(rows), caption)
    report.heading("Measured against predicted, bin by bin")
    caption = (
        "Colour counts the bins with each pair of values, on axes that shrink high values as a logarithm does. "
        "A perfect prediction would lie on the red line, and bins below it are predicted too low."
    )
    with report.figure("scatter", caption, (5, 4)) as figure:
        axes, step = figure.subplots(), max(1, len(observed) // _MOST_POINTS)
        x, y = np.arcsinh(observed[::step]), np.arcsinh(predicted[::step])
        *_, image = axes.hist2d(x, y, bins=60, norm="log", cmap="viridis")
        axes.axline((0, 0), slope=1, color=RESULT, linewidth=1)
        axes.set(xlabel="measured signal (arcsinh)", ylabel=f"{name} signal (arcsinh)")
        figure.colorbar(image, label="bins", format="%g").minorticks_off()
    return report


def _verdict(subject: str, panel: object, table: pd.DataFrame, tracks: Mapping[str, np.ndarray]) -> list[str]:
    scores = table.set_index("method")
    own = scores.iloc[0]
    sentences = [
        f"The prediction of {subject} correlates with the measured track at {own['pearson']:.2f} on the heights of "
        f"peaks (Pearson) and {own['spearman']:.2f} on the background (Spearman), where 1 is perfect and 0 is no match."
    ]
    if "average" not in scores.index[1:]:
        sentences.append("No panel was given, so it is not known whether a plain average of other cells does as well.")
    else:
        average = scores.loc["average"]
        losses = {name: own[name.lower()] < average[name.lower()] for name in ("Pearson", "Spearman")}
        lost = [name for name, loses in (losses | {"squared error": own["mse"] > average["mse"]}).items() if loses]
        plain = f"the plain average of the cells of {panel} ({average['pearson']:.2f} and {average['spearman']:.2f})"
        sentences.append(f"It loses to {plain} on {' and '.join(lost)}." if lost else f"It beats {plain}.")
    levels = sorted(float(np.abs(values).mean()) for values in list(tracks.values())[:2])
    if levels[1] > _OTHER_UNITS * levels[0]:
        sentences.append("The two tracks differ greatly in height, so the squared errors mostly reflect their units.")
    return [*sentences, "All scores are in metrics.tsv."]


def completion_report(matrix: pd.DataFrame, facts: Mapping[str, object], notes: Sequence[str]) -> Report:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    counts = matrix["status"].value_counts().reindex(list(_STATUS_COLOURS), fill_value=0)
    summary = [
        f"Of the {len(matrix):,} tracks of {facts['Panel']}, {counts['measured']:,} had been measured, "
        f"{counts['imputed']:,} more could be imputed (predicted), and {counts['not imputable']:,} could not.",
        "Their accuracy was not measured here, so run 'ocelot impute' for a cell and mark before you rely on it.",
        "Open matrix.tsv, which names each imputed track's bigWig file.",
    ]
    report = opened_report(f"Missing tracks of {facts['Panel']}", summary, facts, notes)
    report.heading("Which tracks were measured, and which imputed")
    codes = matrix.assign(code=matrix["status"].map(list(_STATUS_COLOURS).index))
    grid = codes.pivot(index="cell", columns="mark", values="code")
    size = min(40, 3.5 + 0.3 * grid.shape[1]), min(120, 1.6 + 0.18 * grid.shape[0])
    caption = (
        "Each row is a cell, and each column a mark. A track is not imputable where too few other cells have both "
        "its mark and one that was measured in its cell."
    )
    with report.figure("matrix", caption, size) as figure:
        axes = figure.subplots()
        colours = ListedColormap(list(_STATUS_COLOURS.values()))
        axes.pcolormesh(grid.to_numpy(), cmap=colours, vmin=-0.5, vmax=2.5, edgecolors="white", linewidth=0.5)
        label_grid(axes, grid)
        key = [Patch(color=colour, label=status) for status, colour in _STATUS_COLOURS.items()]
        figure.legend(handles=key, loc="outside right upper")
    return report
