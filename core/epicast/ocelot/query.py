"""The query: the tracks of the cell whose mark is imputed, from the panel or from a user's files."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.binning import FileTrack, covered
from epicast.genome.bins import SAMPLE_WINDOW, BinSet
from epicast.genome.signal import SignalFile
from epicast.io.text import StrPath
from epicast.names import canonical_assay, listed
from epicast.ocelot.metrics import pearson
from epicast.ocelot.panel.assembly import MOST_JUDGES, check_lines_up, check_mark, log_windows
from epicast.ocelot.panel.view import Panel, TrackInfo

log = logging.getLogger(__name__)

_MOSTLY = 0.95


@dataclass(frozen=True)
class QueryTrack:
    """One mark of the query. `sample` has its values at `loci.sample`, and NaN outside `measured`."""

    source: FileTrack | TrackInfo
    measured: BinSet
    loci: BinSet
    sample: np.ndarray

    def beside(self, references: Panel, cell: str, mark: str) -> np.ndarray:
        """A reference track at the same loci as `sample`."""
        return np.where(np.isnan(self.sample), np.nan, references.sample(cell, mark, self.loci))


Query = dict[str, QueryTrack]


def cell_query(panel: Panel, cell: str, marks: Sequence[str]) -> Query:
    """Those of `marks` that a panel's cell has."""
    query = {}
    for mark in marks:
        if (cell, mark) in panel.tracks:
            measured = panel.bins.on(chrom for chrom in panel.bins.chroms if panel.measured(cell, mark, chrom))
            loci = _loci(panel, measured)
            query[mark] = QueryTrack(panel.tracks[cell, mark], measured, loci, panel.sample(cell, mark, loci))
    return query


def _loci(panel: Panel, measured: BinSet) -> BinSet:
    """The panel's own sample, which is stored, unless that would leave too little."""
    return panel.bins if 2 * measured.bins > panel.bins.bins else measured


def by_mark(tracks: Mapping[str, StrPath]) -> dict[str, StrPath]:
    files = {canonical_assay(mark): file for mark, file in tracks.items()}
    if len(files) < len(tracks):
        raise EpicastError(f"A mark is given twice among the tracks ({listed(tracks)}). Give one file for each.")
    return files


def file_query(references: Panel, files: Mapping[str, StrPath], check_assembly: bool = True) -> Query:
    """A user's bigWig or bedGraph files, by mark, in any units."""
    query = {}
    for mark, path in files.items():
        query[mark] = track = _open_track(references, path)
        if check_assembly:
            judges = cache(partial(_judges, references, track))
            check_mark(track.sample, judges, references.marks, str(path), mark)
            check_lines_up(track.sample, judges(mark), str(path), mark)
    return query


def _judges(references: Panel, track: QueryTrack, mark: str) -> list[np.ndarray]:
    return [track.beside(references, cell, mark) for cell in references.cells_with(mark)[:MOST_JUDGES]]


def _open_track(panel: Panel, path: StrPath) -> QueryTrack:
    file = SignalFile(path)
    file.check_genome(panel.genome)
    track = FileTrack((file,), panel.genome)
    measured = panel.bins.on(track.measured_chroms(panel.bins))
    loci = _loci(panel, measured)
    sample = loci.gather(track.read, loci.sample)
    # A track that was cut to some regions must not pass for a whole one that is 0 elsewhere.
    if len(sample) and np.maximum.reduceat(sample != 0, np.arange(0, len(sample), SAMPLE_WINDOW)).mean() < _MOSTLY:
        measured = covered([file], measured)
        if _loci(panel, measured) != loci:
            loci = measured
            sample = loci.gather(track.read, loci.sample)
    # The library caches the blocks that it has read, some 150 MB a file.
    file.close()
    within = loci.sampled_within(measured)
    if not within.any() or np.ptp(sample[within]) == 0:
        raise EpicastError(f"{path} has no signal in the panel's regions. Is it from the same regions and assembly?")
    if measured.bins < _MOSTLY * panel.bins.bins:
        log.warning(
            "%s has values in %.3g%% of the panel's regions, and was compared with the references there.",
            *(path, 100 * measured.bins / panel.bins.bins),
        )
    return QueryTrack(track, measured, loci, np.where(within, sample, np.nan))


def similarity(references: Panel, query: Query) -> dict[str, float]:
    """Each reference cell's mean correlation with the query over the marks that both have, nearest first."""
    scores: dict[str, list[float]] = {cell: [] for cell in references.cells}
    for mark, track in query.items():
        own = log_windows(track.sample).mean(axis=1)
        for cell in references.cells_with(mark):
            other = log_windows(track.beside(references, cell, mark)).mean(axis=1)
            if (known := ~np.isnan(other)).any():
                scores[cell].append(pearson(own[known], other[known], if_constant=0))
    means = {cell: float(np.mean(values or 0)) for cell, values in scores.items()}
    return dict(sorted(means.items(), key=lambda item: -item[1]))
