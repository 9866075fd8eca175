"""The query: the tracks of the cell whose mark is imputed, from the panel or from a user's files."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.binning import FileTrack, covered
from epicast.genome.bins import BinSet
from epicast.genome.quantiles import QuantileMap, reference_quantiles
from epicast.genome.signal import SignalFile
from epicast.io.text import StrPath
from epicast.names import canonical_assay, listed
from epicast.ocelot.metrics import pearson
from epicast.ocelot.panel.assembly import MOST_JUDGES, check_lines_up, check_mark, log_windows
from epicast.ocelot.panel.checks import (
    SAME_EXPERIMENT,
    check_all_differ,
    check_has_background,
    is_relative_to_control,
    rank_profile,
)
from epicast.ocelot.panel.view import Panel, TrackInfo
from epicast.ocelot.panel.windows import windows_of

log = logging.getLogger(__name__)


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
            measured = panel.measured(cell, mark)
            loci = _loci(panel, measured)
            query[mark] = QueryTrack(panel.tracks[cell, mark], measured, loci, panel.sample(cell, mark, loci))
    return query


def _loci(panel: Panel, measured: BinSet) -> BinSet:
    """The panel's own loci, unless the track leaves too little of them."""
    shared = panel.loci.intersection(measured.spans)
    return panel.loci if 2 * shared.bins > panel.loci.bins else shared


def by_mark(tracks: Mapping[str, StrPath]) -> dict[str, StrPath]:
    files = {canonical_assay(mark): file for mark, file in tracks.items()}
    if len(files) < len(tracks):
        raise EpicastError(f"A mark is given twice among the tracks ({listed(tracks)}). Give one file for each.")
    return files


def file_query(panel: Panel, files: Mapping[str, SignalFile], check: bool = True) -> Query:
    """A user's bigWig or bedGraph files, by mark, in any units."""
    query = {mark: _open_track(panel, file, mark, check) for mark, file in files.items()}
    if check:
        for loci in {track.loci.spans for track in query.values()}:
            alike = {mark: track for mark, track in query.items() if track.loci.spans == loci}
            check_all_differ({f"the query's {mark}": rank_profile(track.sample) for mark, track in alike.items()})
    return query


def recognise(references: Panel, query: Query) -> list[str]:
    """The references that are the query itself: one of its tracks is theirs, in whatever units."""
    found = set()
    for mark, track in query.items():
        own = rank_profile(track.sample)
        for cell in references.cells_with(mark):
            if own @ rank_profile(track.beside(references, cell, mark)) > SAME_EXPERIMENT:
                found.add(cell)
    return sorted(found)


def check_track(references: Panel, track: QueryTrack, name: str, mark: str) -> None:
    """Refuse a track of another mark or another assembly."""

    @cache
    def judges(other: str) -> list[np.ndarray]:
        return [track.beside(references, cell, other) for cell in references.cells_with(other)[:MOST_JUDGES]]

    sample = _comparable(references, track, mark).sample
    check_mark(sample, judges, references.marks, name, mark)
    check_lines_up(sample, judges(mark), name, mark)


def _comparable(references: Panel, track: QueryTrack, mark: str) -> QueryTrack:
    """Tracks are compared by their logarithms, so one that is often below 0 takes a reference's distribution."""
    if not is_relative_to_control(track.sample):
        return track
    reference = reference_quantiles(track.beside(references, cell, mark) for cell in references.cells_with(mark))
    mapped = QuantileMap.fit(track.sample, reference)(np.nan_to_num(track.sample))
    return replace(track, sample=np.where(np.isnan(track.sample), np.nan, mapped))


def _open_track(panel: Panel, file: SignalFile, mark: str, check: bool) -> QueryTrack:
    file.check_genome(panel.genome)
    track, measured = FileTrack((file,), panel.genome), covered(file, panel.stored)
    windows = panel.windows and panel.stored.intersection(windows_of(file, panel.windows).spans)
    loci = windows or _loci(panel, measured)
    sample, within = loci.gather(track.read, loci.sample), loci.sampled_within(measured)
    file.close()
    if not within.any() or np.ptp(sample[within]) == 0:
        raise EpicastError(
            f"{file.name} has no signal in the panel's regions. Is it from the same regions and assembly?"
        )
    if check:
        check_has_background(file, loci.intersection(measured.spans))
    if (gaps := panel.bins.without(measured.spans)).spans:
        log.warning(
            "The query's %s has no values in %.3g%% of the panel's regions (on %s), and is not used there.",
            *(mark, 100 * gaps.bins / panel.bins.bins, listed(gaps.chroms, 5)),
        )
    return QueryTrack(track, measured, loci, np.where(within, sample, np.nan))


def similarity(references: Panel, query: Query) -> dict[str, float]:
    """Each reference cell's mean correlation with the query over the marks that both have, nearest first."""
    scores: dict[str, list[float]] = {cell: [] for cell in references.cells}
    for mark, track in query.items():
        own = log_windows(_comparable(references, track, mark).sample).mean(axis=1)
        for cell in references.cells_with(mark):
            other = log_windows(track.beside(references, cell, mark)).mean(axis=1)
            if (known := ~np.isnan(other)).any():
                scores[cell].append(pearson(own[known], other[known], if_constant=0))
    means = {cell: float(np.mean(values or 0)) for cell, values in scores.items()}
    return dict(sorted(means.items(), key=lambda item: -item[1]))
