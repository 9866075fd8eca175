"""Telling a whole accessibility profile from a part of one, by the sites that nearly every cell has open."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from epicast.catalogue.cache import remembered
from epicast.epitome.panel.peaks import Track, in_gaps, meets
from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.errors import EpicastError

_MOST_CELLS, _NEARLY_ALL = 12, 0.8
# A site is among a typical reference's stronger half. With few references to vouch for it, it must be stronger still.
_STRONG, _STRONG_IF_FEW, _FEW_CELLS = 128, 224, 2
_FEWEST_SITES = 30
# docs/epitome.md has the shares that real files reach.
_LEAST_SHARE_FOUND, _LEAST_SHARE_FOUND_WITHOUT_CTCF = 0.2, 0.12
_MOST_SHARE_COVERED, _MOST_TIMES_USUAL_COVER = 0.1, 4
# A file that finds a third of the sites would miss this many in a row once in 30 billion tries.
_SITES_IN_A_GAP = 60
_MOST_SHARE_IN_A_GAP, _PEAKS_EXPECTED_IN_A_GAP = 0.3, 50


@dataclass(frozen=True)
class CommonSites:
    """By chromosome, the sorted `summits` that are open in nearly all references, and whether CTCF binds each.

    `cover` is the share of the genome in a typical reference's peaks.
    """

    summits: dict[str, np.ndarray]
    has_ctcf: dict[str, np.ndarray]
    cover: float
    cells: int

    @classmethod
    def of(cls, panel: Panel, remember: bool = True) -> "CommonSites":
        view = panel.only_assays(["CTCF"])
        view = view.only(view.cells_with(ACCESSIBILITY)[:_MOST_CELLS])
        find = partial(_find_common_sites, view)
        found = remembered(f"common-sites-{view.fingerprint[:24]}.json", find) if remember else find()
        summits = {chrom: np.array(values, np.int32) for chrom, values in found["summits"].items()}
        has_ctcf = {chrom: np.array(values, bool) for chrom, values in found["has_ctcf"].items()}
        return cls(summits, has_ctcf, found["cover"], len(view.cells))

    def with_gaps(self, track: Track) -> Track:
        """The track, not measured wherever a long run of the sites has no peak of it at all."""
        gaps = {}
        for chrom in self.summits.keys() & track.peaks.keys():
            peaks = track.peaks[chrom]
            between = np.column_stack([np.r_[0, peaks["end"]], np.r_[peaks["start"], track.genome.sizes[chrom]]])
            if (is_gap := self.count(chrom, between) >= _SITES_IN_A_GAP).any():
                gaps[chrom] = between[is_gap]
        return replace(track, gaps=gaps)

    def count(self, chrom: str, spans: np.ndarray) -> np.ndarray:
        return np.diff(np.searchsorted(self.summits[chrom], spans))[:, 0]

    def found_by(self, track: Track) -> tuple[np.ndarray, np.ndarray]:
        """For each site where the track was measured, whether it has a peak there, and whether CTCF binds there."""
        parts = [np.empty((2, 0), bool)]
        for chrom in self.summits.keys() & track.peaks.keys():
            in_gap = in_gaps(track.gaps.get(chrom), self.summits[chrom])
            parts.append(np.array([meets(track.peaks[chrom], self.summits[chrom]), self.has_ctcf[chrom]])[:, ~in_gap])
        found, has_ctcf = np.hstack(parts)
        return found, has_ctcf


def _find_common_sites(panel: Panel) -> dict[str, Any]:
    summits, has_ctcf, covered, total = {}, {}, 0, 1
    for chrom, size in panel.genome.sizes.items():
        chromosome = panel.read(chrom)
        if references := sorted(chromosome.of(ACCESSIBILITY).values(), key=len):
            typical = references[len(references) // 2]
            covered, total = covered + _bases(typical), total + size
            strong = typical["summit"][
                typical["strength"] >= (_STRONG if len(references) > _FEW_CELLS else _STRONG_IF_FEW)
            ]
            common = strong[np.mean([meets(peaks, strong) for peaks in references], axis=0) >= _NEARLY_ALL]
            insulators = chromosome.of("CTCF").values()
            bound = sum((meets(peaks, common) for peaks in insulators), np.zeros(len(common)))
            summits[chrom], has_ctcf[chrom] = common.tolist(), (bound > len(insulators) / 2).astype(int).tolist()
    return {"summits": summits, "has_ctcf": has_ctcf, "cover": covered / total}


def _bases(peaks: np.ndarray) -> int:
    return int((peaks["end"] - peaks["start"]).sum())


def whole_profile(track: Track, sites: CommonSites, source: object) -> Track:
    """The track with its gaps, or an error if what is left is not all of a cell's open chromatin."""
    track = sites.with_gaps(track)
    if problem := _problem(track, sites):
        raise EpicastError(
            f"{source} is not a whole accessibility profile: {problem}. Give all of the cell's ATAC-seq or DNase-seq "
            "peaks, and choose the places to score with --regions."
        )
    return track


def _problem(track: Track, sites: CommonSites) -> str | None:
    cover = sum(map(_bases, track.peaks.values())) / track.measured_bases
    if cover > max(_MOST_SHARE_COVERED, _MOST_TIMES_USUAL_COVER * sites.cover):
        return f"its peaks cover {cover:.0%} of the genome that they span, and a reference's cover {sites.cover:.1%}"
    if sum(map(len, sites.summits.values())) < _FEWEST_SITES:
        return None
    found, has_ctcf = sites.found_by(track)
    if len(found) < _FEWEST_SITES:
        return f"its {track.count:,} peak(s) are too few, or too far apart"
    # One reference's strongest sites include many of its own lineage.
    leniency = 1 if sites.cells > 1 else 0.5
    if found.mean() < leniency * _LEAST_SHARE_FOUND:
        return (
            f"it has peaks at {found.mean():.0%} of the sites that are open in nearly all reference cells, and "
            f"{leniency * _LEAST_SHARE_FOUND:.0%} are needed. It may hold only differential or top peaks, "
            "or those of a ChIP-seq"
        )
    if len(others := found[~has_ctcf]) >= _FEWEST_SITES and others.mean() < leniency * _LEAST_SHARE_FOUND_WITHOUT_CTCF:
        return (
            "it finds the common open sites that CTCF binds and hardly any others, like a ChIP-seq of CTCF or cohesin"
        )
    return None


def check_not_cut(track: Track, sites: CommonSites, source: object) -> None:
    """Refuse a track of any assay that has no peak along much of a chromosome, where its other peaks promise many.

    Only a query's accessibility may have gaps. Another track may lack no more than a deletion would explain.
    """
    chroms = [chrom for chrom in track.peaks if len(sites.summits.get(chrom, ()))]
    peaks_per_site = sum(len(track.peaks[chrom]) for chrom in chroms) / max(
        1, sum(len(sites.summits[chrom]) for chrom in chroms)
    )
    for chrom, gaps in sites.with_gaps(track).gaps.items():
        counts = sites.count(chrom, gaps)
        is_large = counts.max() > _MOST_SHARE_IN_A_GAP * len(sites.summits[chrom])
        if is_large and counts.max() * peaks_per_site >= _PEAKS_EXPECTED_IN_A_GAP:
            start, end = gaps[counts.argmax()]
            raise EpicastError(
                f"{source} has no peak along much of {chrom}, in {chrom}:{start + 1:,}-{end:,}, which would count as "
                f"unbound or closed. Give the whole file, or drop its rows on {chrom}, which is then not measured."
            )
