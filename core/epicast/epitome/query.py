"""The cell to predict for: its accessibility peaks, and any further similarity assays."""

import logging
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from epicast.epitome.panel.assembly import check_assembly
from epicast.epitome.panel.building import read_track
from epicast.epitome.panel.completeness import CommonSites, check_not_cut, whole_profile
from epicast.epitome.panel.peaks import NO_PEAKS, Query, Track
from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.errors import EpicastError
from epicast.genome.intervals import Intervals, source_name
from epicast.io.text import StrPath
from epicast.names import canonical_assay, listed

log = logging.getLogger(__name__)

_SHARE_IF_SAME_EXPERIMENT = 0.8


def read_query(
    peaks: Intervals,
    panel: Panel,
    similarity: Iterable[str] = (),
    tracks: Mapping[str, Intervals] | None = None,
    liftover: StrPath | None = None,
    extras: Sequence[str] = (),
) -> Query:
    """Read and check a user's peaks, with one of `tracks` for each `similarity` assay and for any of `extras`."""
    further = {canonical_assay(assay): file for assay, file in (tracks or {}).items()}
    if missing := set(similarity) - set(further):
        raise EpicastError(f"This model also needs the cell's {listed(sorted(missing))} peaks: add --track ASSAY=FILE.")
    if unused := set(further) - {*similarity, *extras}:
        raise EpicastError(
            f"This model cannot use {listed(sorted(unused))} peaks. It takes: {listed([*similarity, *extras])}. "
            "To use another assay, train a model with --similarity."
        )
    query = {}
    for assay, intervals in ({ACCESSIBILITY: peaks} | further).items():
        query[assay] = read_track(intervals, panel.genome, liftover=liftover)
        check_assembly(query[assay], assay, panel, source_name(intervals))
    sites = CommonSites.of(panel)
    for assay, intervals in further.items():
        check_not_cut(query[assay], sites, source_name(intervals))
        if _has_same_peaks(query[assay], query[ACCESSIBILITY]):
            raise EpicastError(f"{source_name(intervals)} holds the cell's accessibility peaks, not those of {assay}.")
    query[ACCESSIBILITY] = track = whole_profile(query[ACCESSIBILITY], sites, source_name(peaks))
    if track.gaps:
        log.warning(
            "%s has no peaks at all in %s, which gets no value.", source_name(peaks), listed(track.gap_names, 5)
        )
    return query


def _has_same_peaks(one: Track, other: Track) -> bool:
    return all(np.array_equal(peaks, other.peaks.get(chrom, NO_PEAKS)) for chrom, peaks in one.peaks.items())


def same_experiment(track: Track, panel: Panel) -> str | None:
    """The cell of the panel whose accessibility peaks these are, if any: they have the very same edges or summits."""
    chrom = max(track.peaks, key=lambda chrom: len(track.peaks[chrom]))
    own = track.peaks[chrom]
    for cell, peaks in panel.only_assays([]).read(chrom).of(ACCESSIBILITY).items():
        same_edges = np.isin(own["start"], peaks["start"]) & np.isin(own["end"], peaks["end"])
        if np.mean(same_edges | np.isin(own["summit"], peaks["summit"])) >= _SHARE_IF_SAME_EXPERIMENT:
            return cell
    return None


def panel_query(panel: Panel, cell: str, similarity: Iterable[str] = ()) -> Query:
    """One of the panel's own cells as a query. Predict for it from `panel.without([cell])`."""
    assays = (ACCESSIBILITY, *similarity)
    if missing := [assay for assay in assays if (cell, assay) not in panel.tracks]:
        raise EpicastError(f"The panel has no {missing[0]} peaks for {cell}.")
    return {assay: panel.track(cell, assay) for assay in assays}
