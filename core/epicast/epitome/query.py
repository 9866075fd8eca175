"""The cell to predict for: its accessibility peaks, and any further similarity assays."""

import logging
from collections.abc import Iterable, Mapping

from epicast.epitome.panel.assembly import check_assembly
from epicast.epitome.panel.building import read_track
from epicast.epitome.panel.peaks import Track
from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.errors import EpicastError
from epicast.genome.intervals import Intervals, source_name
from epicast.io.text import StrPath
from epicast.names import canonical_assay, listed

log = logging.getLogger(__name__)

Query = dict[str, Track]
# Training thins a query to about a third of its peaks.
_SPARSEST_SHARE = 0.25


def read_query(
    peaks: Intervals,
    panel: Panel,
    similarity: Iterable[str] = (),
    tracks: Mapping[str, Intervals] | None = None,
    liftover: StrPath | None = None,
) -> Query:
    """Read a user's peaks, with one of `tracks` for each `similarity` assay, and check their assembly."""
    further = {canonical_assay(assay): file for assay, file in (tracks or {}).items()}
    if missing := set(similarity) - set(further):
        raise EpicastError(f"This model also needs the cell's {listed(sorted(missing))} peaks: add --track ASSAY=FILE.")
    if unused := set(further) - set(similarity):
        raise EpicastError(f"This model cannot use {listed(sorted(unused))} peaks. Train one with --similarity.")
    query = {}
    for assay, intervals in ({ACCESSIBILITY: peaks} | further).items():
        query[assay] = read_track(intervals, panel.genome, liftover=liftover)
        check_assembly(query[assay], assay, panel, source_name(intervals))
    _note_if_sparse(query[ACCESSIBILITY], panel, source_name(peaks))
    return query


def _note_if_sparse(track: Track, panel: Panel, source: str) -> None:
    references = [info.peaks_per_megabase for (_, assay), info in panel.tracks.items() if assay == ACCESSIBILITY]
    if track.peaks_per_megabase < _SPARSEST_SHARE * min(references, default=0):
        log.warning(
            "%s has %.2g peaks per megabase of its chromosomes, and the sparsest reference has %.2g. Give all of the "
            "cell's peaks, not a selection: where they are lacking, the prediction mostly repeats the references, "
            "and the validation figures do not hold.",
            *(source, track.peaks_per_megabase, min(references)),
        )


def panel_query(panel: Panel, cell: str, similarity: Iterable[str] = ()) -> Query:
    """One of the panel's own cells as a query. Predict for it from `panel.without([cell])`."""
    assays = (ACCESSIBILITY, *similarity)
    if missing := [assay for assay in assays if (cell, assay) not in panel.tracks]:
        raise EpicastError(f"The panel has no {missing[0]} peaks for {cell}.")
    return {assay: panel.track(cell, assay) for assay in assays}
