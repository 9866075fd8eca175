"""What the analyses' outputs share: the style of their figures and tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from epicast.genome.intervals.fields import PLACE
from epicast.reporting.report import Report

MOST_TARGETS_DRAWN = 12
_FACETS_PER_ROW = 3
_HEADINGS = {
    "target": "Factor or mark",
    "effect": "Effect (log2)",
    "q_value": "q-value",
    "gained": "Sites gained",
    "lost": "Sites lost",
    "evidence": "Sites known from",
    "auprc": "Accuracy (auPRC)",
    "used": "Peaks used for the scores",
}


def facets(
    report: Report, name: str, caption: str, table: pd.DataFrame, height: float = 3.2
) -> Iterator[tuple[Any, pd.DataFrame]]:
    """Add one figure with a plot per target, and yield each plot's axes with that target's rows of `table`."""
    groups = list(table.groupby("target", sort=False))
    if len(groups) > MOST_TARGETS_DRAWN:
        groups, caption = groups[:MOST_TARGETS_DRAWN], f"{caption} The first {MOST_TARGETS_DRAWN} targets are drawn."
    rows = -(-len(groups) // _FACETS_PER_ROW)
    columns = -(-len(groups) // rows)
    with report.figure(name, caption, (min(9, 5 * columns), height * rows)) as figure:
        for place, (target, own) in enumerate(groups, 1):
            yield figure.add_subplot(rows, columns, place, title=target), own


def heatmap(axes: Any, table: pd.DataFrame, colours: str, limits: tuple[float, float]) -> Any:
    """Draw a table under its column names, grey where it has no value. Rows are named where they are few."""
    axes.set_facecolor("#c9ced3")
    image = axes.imshow(table.to_numpy(float), colours, aspect="auto", interpolation="nearest")
    image.set_clim(limits)
    axes.set_xticks(range(table.shape[1]), table.columns, rotation=45, ha="right", rotation_mode="anchor")
    named = table.index if len(table) <= 40 else []
    axes.set_yticks(range(len(named)), named)
    axes.spines[:].set_visible(True)
    return image


def region_names(regions: pd.DataFrame) -> list[str]:
    """Each region's place as a genome browser takes it, counting from 1, after its own name if it has one."""
    places = [f"{chrom}:{start + 1:,}-{end:,}" for chrom, start, end in regions[["chrom", "start", "end"]].to_numpy()]
    names = regions["name"].fillna("") if "name" in regions else [""] * len(places)
    pairs = zip(names, places, strict=True)
    return [f"{name} ({place})" if name and not PLACE.fullmatch(name) else place for name, place in pairs]


def worded(table: pd.DataFrame, **headings: str) -> pd.DataFrame:
    """The table with words over its columns, for a report. `headings` are those of this table alone."""
    known = _HEADINGS | headings
    return table.rename(columns=lambda column: known.get(column, column.replace("_", " ").capitalize()))


def close_report(report: Report, facts: Mapping[str, object], notes: Sequence[str]) -> Report:
    report.heading("What was run")
    report.facts(facts)
    report.notes(notes)
    return report
