"""What Ocelot's reports share: their opening, and drawings of tracks and grids."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from epicast.genome.bins import BIN_SIZE, BinSet, Span
from epicast.reporting.report import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RESULT, REFERENCE, INPUT = "#c2452d", "#7b8894", "#2b6c9e"
_LOCUS_FLANK = 800


def opened_report(title: str, summary: Sequence[str], facts: Mapping[str, object], notes: Sequence[str]) -> Report:
    """A report that begins with a few sentences on what was found."""
    report = Report(title)
    report.lead(*summary)
    report.facts(facts)
    report.notes(notes)
    return report


def around(centre: Span, bins: BinSet) -> Span:
    region = bins.around(centre)
    return Span(
        centre.chrom, max(region.first, centre.first - _LOCUS_FLANK), min(region.stop, centre.stop + _LOCUS_FLANK)
    )


def draw_locus(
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
            axes.text(1.005, 0.6 - row, f"{top:.3g}", transform=axes.get_yaxis_transform(), size=7, color=REFERENCE)
        axes.set_yticks(0.3 - np.arange(len(tracks)), [label for label, _, _ in tracks])
        axes.ticklabel_format(axis="x", useOffset=False, style="plain")
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.margins(x=0, y=0.01)
        axes.set(xlabel=f"{locus.chrom} (kb)")


def heatmap(
    axes: "Axes", grid: pd.DataFrame, colours: str, labelled: bool = True, limits: tuple[float, float] | None = None
) -> None:
    image = axes.pcolormesh(grid.to_numpy(float), cmap=colours, clim=limits)
    label_grid(axes, grid)
    if not labelled:
        axes.figure.colorbar(image, aspect=12)
        return
    for (row, column), value in np.ndenumerate(grid.to_numpy(float)):
        if not np.isnan(value):
            colour = np.asarray(image.to_rgba(np.array(value)))
            ink = "white" if sum(colour[:3]) < 1.5 else "black"
            axes.text(column + 0.5, row + 0.5, f"{value:.2g}", ha="center", va="center", size=8, color=ink)


def label_grid(axes: "Axes", grid: pd.DataFrame) -> None:
    axes.set_xticks(np.arange(grid.shape[1]) + 0.5, list(map(str, grid.columns)), rotation=90)
    axes.set_yticks(np.arange(grid.shape[0]) + 0.5, list(map(str, grid.index)))
    axes.invert_yaxis()
