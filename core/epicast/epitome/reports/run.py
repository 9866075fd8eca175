"""What both reports say of the run: the query, the panel, the checks, and the nearest reference cells."""

from collections.abc import Sequence

import pandas as pd

from epicast.epitome.panel.similarity import nearest_cells
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.epitome.predictor import Predictor
from epicast.names import listed
from epicast.reporting.report import Report

MODEL_COLOUR, QUERY_COLOUR, REFERENCE_COLOUR = "#c2452d", "#1f6f9f", "#7d8a96"
MOST_CELLS_SHOWN = 8


def richest_chroms(predictor: Predictor) -> list[str]:
    peaks = predictor.query[ACCESSIBILITY].peaks
    return sorted((chrom for chrom in peaks if len(peaks[chrom])), key=lambda chrom: -len(peaks[chrom]))


def likeness(predictor: Predictor) -> pd.Series:
    return nearest_cells(predictor.query[ACCESSIBILITY], predictor.panel, richest_chroms(predictor)[:1])


def describe_run(report: Report, sample: str, predictor: Predictor, nearest: pd.Series, notes: Sequence[str]) -> None:
    accessibility = predictor.query[ACCESSIBILITY]
    report.heading("The reference cells most like this one")
    report.paragraph(
        "The overlap is the share of the places open in either cell that are open in both, on "
        f"{richest_chroms(predictor)[0]}. A lineage's factors are predicted best where a reference is of that lineage."
    )
    shown = nearest.head(MOST_CELLS_SHOWN)
    report.table(pd.DataFrame({"Reference cell": shown.index, "Overlap of open chromatin": shown.map("{:.0%}".format)}))
    report.heading("What was run")
    facts = {
        "Sample": f"{sample} ({accessibility.count:,} peaks, with overlaps merged)",
        "How it was read": accessibility.how_read,
        "Its further tracks": listed(assay for assay in predictor.query if assay != ACCESSIBILITY),
        "Panel": predictor.panel.label,
        "Method": predictor.model.method.name,
    }
    report.facts({name: value for name, value in facts.items() if value})
    report.notes(notes)
