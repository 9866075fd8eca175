"""Imputing one track into a folder: a bigWig, its peaks, the regions' scores and a report."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.bigwig_writer import bigwig_writer
from epicast.genome.bins import BIN_SIZE, Span
from epicast.genome.intervals import Intervals
from epicast.io.outputs import write_rows
from epicast.io.text import StrPath
from epicast.names import file_stem
from epicast.ocelot.accuracy import Accuracy
from epicast.ocelot.model import Model
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.peaks import BlockMeans, call_peaks
from epicast.ocelot.predictor import Imputer
from epicast.ocelot.reports import imputation_report, trust
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Imputation:
    """What `impute` wrote. `scores` is None without regions; `similarity` is by reference cell, nearest first.

    `accuracy` is None where no reference could be hidden to measure it, and then so are the called `peaks`.
    """

    bigwig: Path
    bins: int
    scores: pd.DataFrame | None
    similarity: dict[str, float]
    peaks: pd.DataFrame | None
    accuracy: Accuracy | None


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
    """Write `NAME.MARK.bigWig` and `NAME.MARK.bed` into the folder `output`, and with `regions` also `scores.tsv`.

    `accuracy.tsv` and `thresholds.tsv` say how far to trust them.
    `name` defaults to the cell's, or to 'query'. For the other arguments, and for arrays, see `Imputer`.
    """
    given = [panel, model, regions, fasta, *(tracks or {}).values()]
    with job_results(output, report, given) as results:
        folder = results.folder
        assert folder is not None
        imputer = Imputer(panel, mark, cell, tracks, model, regions, chroms, fasta, exclude_cells, check_assembly)
        if regions is None and not imputer.bins.spans:
            raise EpicastError("There is nothing to impute: the references and the query share no measured chromosome.")
        name = name or (cell if cell in imputer.panel.aliases else imputer.cell) or "query"
        file_name = track_file_name(name, imputer.mark)
        kept = None if regions is None else np.empty(imputer.bins.bins, np.float32)
        blocks = BlockMeans(imputer.panel.genome)
        summit = write_track(imputer, folder / file_name, kept, blocks)
        peaks = _write_peaks(imputer, blocks, (folder / file_name).with_suffix(".bed"))
        if imputer.accuracy:
            results.write_tables(**imputer.accuracy.tables())
        log.info("%s", trust(imputer))
        scores = None if regions is None else imputer.score_regions(regions, kept)
        results.write_tables(scores=scores)
        shown = name, tracks or {}, folder / file_name, summit, peaks
        results.write_report(lambda: imputation_report(imputer, *shown, results.notes))
    return Imputation(Path(output) / file_name, imputer.bins.bins, scores, imputer.similarity, peaks, imputer.accuracy)


def _write_peaks(imputer: Imputer, blocks: BlockMeans, path: Path) -> pd.DataFrame | None:
    if not (imputer.accuracy and imputer.accuracy.peaks):
        log.warning("No peaks were called: their threshold needs a reference that can be hidden, and has peaks.")
        return None
    peaks = call_peaks(blocks, imputer.accuracy.peaks.threshold, imputer.bins)
    write_rows(peaks, path)
    return peaks


def write_track(
    imputer: Imputer, path: Path, kept: np.ndarray | None = None, blocks: BlockMeans | None = None
) -> Span | None:
    """Stream the track into a bigWig, and into `kept` and `blocks` if given. Returns its highest bin, if any."""
    highest, summit = -np.inf, None
    with bigwig_writer(path, imputer.panel.genome) as writer:
        for span, values in imputer.chunks():
            writer.add_bins(span.chrom, span.start, BIN_SIZE, values)
            if kept is not None:
                kept[imputer.bins.indices(span)] = values
            if blocks:
                blocks.add(span, values)
            if values.max() > highest:
                highest, first = values.max(), span.first + int(values.argmax())
                summit = Span(span.chrom, first, first + 1)
    return summit
