"""The HTML reports of imputation, evaluation, explanation and completion."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from epicast.genome.binning import FileTrack
from epicast.genome.bins import BIN_SIZE, BinSet, Span
from epicast.genome.signal import SignalFile
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.ocelot.inputs import QUERY
from epicast.ocelot.predictor import Imputer
from epicast.ocelot.query import by_mark
from epicast.reporting.report import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LOCUS_FLANK = 800
_MOST_TRACKS_SHOWN = 5
_MOST_POINTS = 500_000
_RESULT, _REFERENCE, _INPUT = "#c2452d", "#7b8894", "#2b6c9e"
_STATUS_COLOURS = {"measured": _INPUT, "imputed": _RESULT, "not imputable": "#e3e7eb"}


def imputation_report(
    imputer: Imputer, name: str, files: Mapping[str, StrPath], bigwig: Path, summit: Span | None, notes: Sequence[str]
) -> Report:
    model, inputs, mark = imputer.model, imputer.inputs, imputer.mark
    report = Report(
        f"Imputed {mark} of {name}",
        {
            "Panel": f"{imputer.panel.path} ({imputer.panel.genome.assembly})",
            "Model": f"{model.method} method, {imputer.model_origin}",
            "From": listed(inputs.query),
            **by_mark(files),
            "Imputed": f"{imputer.bins.bins:,} bins of {BIN_SIZE} bp",
            "Units": f"those of the references' {mark}, after quantile normalisation",
        },
        notes,
    )
    if summit:
        _draw_strongest_locus(report, imputer, name, bigwig, summit)
    report.heading("Nearest reference cells")
    nearest = pd.DataFrame(imputer.similarity.items(), columns=["cell", "correlation with the query"])
    report.table(nearest.assign(used=nearest["cell"].isin(inputs.references.cells)).head(20))
    report.heading("The model's held-out accuracy")
    report.paragraph(f"It was trained on {listed(model.card['training_cells'])}. {model.card.get('limits', '')}")
    if model.validation.empty:
        report.paragraph("No cell was held out of its training.")
    else:
        report.paragraph("Each cell was scored by a model trained without it, beside the other cells' average.")
        report.table(model.validation)
    return report


def _draw_strongest_locus(report: Report, imputer: Imputer, name: str, bigwig: Path, summit: Span) -> None:
    inputs, mark = imputer.inputs, imputer.mark
    report.heading("The strongest locus")
    locus = _around(summit, imputer.bins)
    tracks = [(f"{name} {mark} (imputed)", FileTrack((SignalFile(bigwig),), imputer.panel.genome).read(locus), _RESULT)]
    with inputs.window(locus) as window:
        shown = [cell for cell in imputer.similarity if inputs.has(cell, mark, locus.chrom)][:_MOST_TRACKS_SHOWN]
        tracks += [(f"{cell} {mark}", window.read(cell, mark), _REFERENCE) for cell in shown]
        own = [other for other in inputs.query if inputs.has(QUERY, other, locus.chrom)][:_MOST_TRACKS_SHOWN]
        tracks += [(f"{name} {other}", window.read(QUERY, other), _INPUT) for other in own]
    caption = "The result, the nearest references (grey, on its scale) and the query's own marks (blue), normalised."
    _draw_locus(report, locus, tracks, 1 + len(shown), caption)


def evaluation_report(
    table: pd.DataFrame,
    facts: Mapping[str, object],
    bins: BinSet,
    tracks: Mapping[str, np.ndarray],
    notes: Sequence[str],
) -> Report:
    """`tracks` begins with the observed one, and then the main prediction."""
    report = Report("Imputation scored against the observed track", facts, notes)
    report.heading("Metrics")
    report.paragraph("Lower is better for the mean squared errors (mse), and higher for the rest.")
    by_metric = table.set_index("method").drop(columns="bins").T
    report.table(by_metric.rename_axis(index="metric", columns=None).reset_index())
    report.paragraph(f"Over {table['bins'].iloc[0]:,} bins of {BIN_SIZE} bp.")
    (_, observed), (name, predicted) = list(tracks.items())[:2]
    report.heading("Tracks")
    locus = _around(bins.span_at(int(observed.argmax())), bins)
    rows = [
        (label, values[bins.indices(locus)], _INPUT if values is observed else _RESULT)
        for label, values in tracks.items()
    ]
    _draw_locus(report, locus, rows, len(rows), "Around the highest observed bin, on one scale.")
    with report.figure("scatter", "Bins by observed and predicted signal. The line is equality.", (5, 4)) as figure:
        axes, step = figure.subplots(), max(1, len(observed) // _MOST_POINTS)
        x, y = np.arcsinh(observed[::step]), np.arcsinh(predicted[::step])
        *_, image = axes.hist2d(x, y, bins=60, norm="log", cmap="viridis")
        axes.axline((0, 0), slope=1, color=_RESULT, linewidth=1)
        axes.set(xlabel="arcsinh observed", ylabel=f"arcsinh {name}")
        figure.colorbar(image, label="bins", format="%g").minorticks_off()
    return report


def explanation_report(tables: Mapping[str, pd.DataFrame], facts: Mapping[str, object], notes: Sequence[str]) -> Report:
    report = Report("Which mark predicts which", facts, notes)
    shap, marks = tables["shap"], list(tables["ppi"]["mark"])
    report.heading("Predictive Power Index")
    report.paragraph(
        "Above 1, a mark tells more about the others than they tell about it. SHAP values are in the predicted "
        "mark's units, so a mark with high peaks, such as H3K4me3, tends to fall below 1."
    )
    report.table(tables["ppi"])
    report.heading("Where the evidence lies")
    columns = min(3, len(marks))
    rows = -(-len(marks) // columns)
    caption = "Mean |SHAP| of each predictor (rows) by its offset from the predicted bin, in bp."
    with report.figure("shap_by_offset", caption, (9.5, rows * (1 + 0.25 * len(marks)))) as figure:
        for place, (target, own) in enumerate(shap.groupby("target"), 1):
            axes = figure.add_subplot(rows, columns, place)
            _heatmap(axes, own.pivot(index="predictor", columns="offset", values="shap"), "Reds", labelled=False)
            axes.set(title=f"predicting {target}")
    report.heading("Direction")
    caption = "Summed |SHAP| is directional (rows predict columns). The correlation of the average tracks is not."
    with report.figure("matrices", caption, (9.5, 1.6 + 0.45 * len(marks))) as figure:
        for axes, column, colours in zip(
            figure.subplots(1, 2), ("shap", "correlation"), ("Reds", "Blues"), strict=True
        ):
            _heatmap(axes, tables["matrix"].pivot(index="predictor", columns="target", values=column), colours)
            axes.set(title={"shap": "Summed |SHAP|", "correlation": "Pearson correlation"}[column])
    report.paragraph("A low correlation between a pair's two profiles over the offsets means an asymmetric relation.")
    report.table(tables["asymmetry"])
    report.heading("Share of each kind of input")
    report.table(tables["sources"])
    return report


def completion_report(matrix: pd.DataFrame, facts: Mapping[str, object], notes: Sequence[str]) -> Report:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    report = Report("Completed matrix", {**facts, **matrix["status"].value_counts().to_dict()}, notes)
    report.heading("Tracks")
    codes = matrix.assign(code=matrix["status"].map(list(_STATUS_COLOURS).index))
    grid = codes.pivot(index="cell", columns="mark", values="code")
    size = min(40, 3.5 + 0.3 * grid.shape[1]), min(120, 1.6 + 0.18 * grid.shape[0])
    with report.figure("matrix", "Cells by marks.", size) as figure:
        axes = figure.subplots()
        colours = ListedColormap(list(_STATUS_COLOURS.values()))
        axes.pcolormesh(grid.to_numpy(), cmap=colours, vmin=-0.5, vmax=2.5, edgecolors="white", linewidth=0.5)
        _label_grid(axes, grid)
        key = [Patch(color=colour, label=status) for status, colour in _STATUS_COLOURS.items()]
        figure.legend(handles=key, loc="outside right upper")
    return report


def _around(centre: Span, bins: BinSet) -> Span:
    region = bins.around(centre)
    return Span(
        centre.chrom, max(region.first, centre.first - _LOCUS_FLANK), min(region.stop, centre.stop + _LOCUS_FLANK)
    )


def _draw_locus(
    report: Report, locus: Span, tracks: Sequence[tuple[str, np.ndarray, str]], on_one_scale: int, caption: str
) -> None:
    """Stack (label, values, colour) tracks. The first `on_one_scale` share their height."""
    shared = max(values.max() for _, values, _ in tracks[:on_one_scale])
    positions = BIN_SIZE * np.arange(locus.first, locus.stop) / 1000
    with report.figure("locus", caption, (9, 0.7 + 0.45 * len(tracks))) as figure:
        axes = figure.subplots()
        for row, (_, values, colour) in enumerate(tracks):
            top = (shared if row < on_one_scale else values.max()) or 1
            axes.fill_between(positions, -row, 0.85 * np.maximum(values, 0) / top - row, color=colour, linewidth=0.3)
            axes.text(1.005, 0.6 - row, f"{top:.3g}", transform=axes.get_yaxis_transform(), size=7, color=_REFERENCE)
        axes.set_yticks(0.3 - np.arange(len(tracks)), [label for label, _, _ in tracks])
        axes.ticklabel_format(axis="x", useOffset=False, style="plain")
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.margins(x=0, y=0.01)
        axes.set(xlabel=f"{locus.chrom} (kb)")


def _heatmap(axes: "Axes", grid: pd.DataFrame, colours: str, labelled: bool = True) -> None:
    image = axes.pcolormesh(grid.to_numpy(float), cmap=colours)
    _label_grid(axes, grid)
    if not labelled:
        axes.figure.colorbar(image, aspect=12)
        return
    for (row, column), value in np.ndenumerate(grid.to_numpy(float)):
        if not np.isnan(value):
            colour = np.asarray(image.to_rgba(np.array(value)))
            ink = "white" if sum(colour[:3]) < 1.5 else "black"
            axes.text(column + 0.5, row + 0.5, f"{value:.2g}", ha="center", va="center", size=8, color=ink)


def _label_grid(axes: "Axes", grid: pd.DataFrame) -> None:
    axes.set_xticks(np.arange(grid.shape[1]) + 0.5, list(map(str, grid.columns)), rotation=90)
    axes.set_yticks(np.arange(grid.shape[0]) + 0.5, list(map(str, grid.index)))
    axes.invert_yaxis()
