"""Imputing one track into a folder: a bigWig, the regions' scores and a report."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.bigwig_writer import bigwig_writer
from epicast.genome.bins import BIN_SIZE, Span
from epicast.genome.intervals import Intervals
from epicast.io.outputs import atomic_folder, write_table
from epicast.io.text import StrPath
from epicast.names import file_stem
from epicast.ocelot.model import Model
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.predictor import Imputer
from epicast.ocelot.reports import imputation_report
from epicast.reporting.notes import collect_notes


@dataclass(frozen=True)
class Imputation:
    """What `impute` wrote. `scores` is None without regions; `similarity` is by reference cell, nearest first."""

    bigwig: Path
    bins: int
    scores: pd.DataFrame | None
    similarity: dict[str, float]


def track_file_name(cell: str, mark: str) -> str:
    return f"{file_stem(cell)}.{file_stem(mark)}.bigWig"


def impute(
    panel: Panel | StrPath,
    mark: str,
    output: StrPath,
    cell: str | None = None,
    tracks: Mapping[str, StrPath] | None = None,
    model: Model | StrPath | None = None,
    regions: Intervals | None = None,
    chroms: Iterable[str] = (),
    fasta: StrPath | None = None,
    exclude_cells: Iterable[str] = (),
    check_assembly: bool = True,
    name: str | None = None,
    report: bool = True,
) -> Imputation:
    """Write `NAME.MARK.bigWig` into the folder `output`, and with `regions` also `scores.tsv`.

    `name` defaults to the cell's, or to 'query'. For the other arguments, and for arrays, see `Imputer`.
    """
    given = [panel, model, regions, fasta, *(tracks or {}).values()]
    with collect_notes() as notes, atomic_folder(output, given) as folder:
        imputer = Imputer(panel, mark, cell, tracks, model, regions, chroms, fasta, exclude_cells, check_assembly)
        if regions is None and not imputer.bins.spans:
            raise EpicastError("There is nothing to impute: the references and the query share no measured chromosome.")
        name = name or (cell if cell in imputer.panel.aliases else imputer.cell) or "query"
        file_name = track_file_name(name, imputer.mark)
        kept = None if regions is None else np.empty(imputer.bins.bins, np.float32)
        summit = write_track(imputer, folder / file_name, kept)
        scores = None if regions is None else imputer.score_regions(regions, kept)
        if scores is not None:
            write_table(scores, folder / "scores.tsv")
        if report:
            imputation_report(imputer, name, tracks or {}, folder / file_name, summit, notes).write(folder)
    return Imputation(Path(output) / file_name, imputer.bins.bins, scores, imputer.similarity)


def write_track(imputer: Imputer, path: Path, kept: np.ndarray | None = None) -> Span | None:
    """Stream the track into a bigWig, and into `kept` if that is given. Returns its highest bin, if any."""
    highest, summit = -np.inf, None
    with bigwig_writer(path, imputer.panel.genome) as writer:
        for span, values in imputer.chunks():
            writer.add_bins(span.chrom, span.start, BIN_SIZE, values)
            if kept is not None:
                kept[imputer.bins.indices(span)] = values
            if values.max() > highest:
                highest, first = values.max(), span.first + int(values.argmax())
                summit = Span(span.chrom, first, first + 1)
    return summit
