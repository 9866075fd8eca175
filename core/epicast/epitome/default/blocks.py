"""The default method's inputs, in named blocks. References are pooled, so that a network takes any number of them.

A model's file lists its blocks, and its weights rely on their values. So never change a block: add another.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from epicast.epitome.default import kernels
from epicast.epitome.default.evidence import EXTRA_ASSAYS, Evidence, Sites, TargetSites
from epicast.epitome.default.kernels import AROUND, COVERED, DEPTH, MARKED, NEAR, STRENGTH, STRONG_SUMMIT
from epicast.epitome.panel.peaks import BIN_SIZE, NO_PEAKS, in_gaps
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.names import is_histone

# Arrays of (features, bins), or of (bins,) for one feature.
Block = list[np.ndarray]
Where = TypeVar("Where", Sites, TargetSites)
_FULLY_OPEN = 1 / 3
_OPENNESS_PRIOR, _HOTSPOT_PRIOR = 0.3, 0.1
_FEATURES_PER_EXTRA = 7
_FACTORS_OF_A_WELL_MEASURED_CELL = 9
_MOST_BREADTH_IF_SPECIFIC = 0.45
_USUAL_PEAKS = 5


def query_peaks(sites: Sites) -> Block:
    block = []
    for assay, track in sites.evidence.query.items():
        totals = sites.evidence.query_totals(assay, summits=assay == ACCESSIBILITY)
        block += [kernels.local_profile(*track, sites.rows), kernels.wide_profile(totals, sites.rows)]
    return block


def query_summits(sites: Sites) -> Block:
    return [kernels.nearest_peaks(*sites.evidence.query[ACCESSIBILITY], sites.rows)]


def query_depth(sites: Sites) -> Block:
    """How much a missing peak says: the weight of the query's weakest peak, and its peaks' cover within 17 kb."""
    _, scale = sites.evidence.query[ACCESSIBILITY]
    cover = kernels.wide_profile(sites.evidence.query_totals(ACCESSIBILITY), sites.rows)
    return [np.full(len(sites.rows), scale[0]), cover[:3]]


def query_extras(sites: Sites) -> Block:
    """For each assay that a query may add: whether it has it, and its peaks here and within 2 and 17 kb."""
    block = []
    for assay in EXTRA_ASSAYS:
        if track := sites.evidence.extras.get(assay):
            local = kernels.local_profile(*track, sites.rows)[[STRENGTH, STRONG_SUMMIT, AROUND, DEPTH]]
            wide = kernels.wide_profile(sites.evidence.query_totals(assay), sites.rows)[[0, 2]]
            block += [np.ones(len(sites.rows), np.float32), local, wide]
        else:
            block.append(np.zeros((_FEATURES_PER_EXTRA, len(sites.rows)), np.float32))
    return block


def panel_accessibility(sites: Sites) -> Block:
    nothing = np.zeros((len(kernels.LOCAL_CHANNELS), len(sites.rows)), np.float32)
    local = sum(sites.opening.values(), nothing) / np.float32(max(len(sites.opening), 1))
    return [local, kernels.wide_profile(sites.evidence.totals(ACCESSIBILITY, summits=True), sites.rows)]


def panel_nearest(sites: Sites) -> Block:
    """The references' accessibility at its highest, and weighted by their likeness to the query."""
    channels = [COVERED, STRENGTH, STRONG_SUMMIT, AROUND]
    highest, total = np.zeros((2, len(channels), len(sites.rows)), np.float32)
    for cell, profile in sites.opening.items():
        for row, channel in enumerate(channels):
            np.maximum(highest[row], profile[channel], out=highest[row])
            total[row] += profile[channel] * sites.similarity[cell]
    return [highest, total / sum(sites.similarity.values(), np.float32(0.01))]


def panel_assays(sites: Sites) -> Block:
    evidence = sites.evidence
    return [kernels.strength_profile(evidence.tracks(assay).values(), sites.rows) for assay in evidence.context]


def panel_factors(sites: Sites) -> Block:
    counts = {cell: len(tracks) for cell, tracks in sites.evidence.factors_by_cell.items()}
    nothing = np.zeros((2, len(sites.rows)), np.float32)
    total = sum((count * sites.factors[cell] for cell, count in counts.items()), nothing)
    return [np.sqrt(total / max(sum(counts.values()), 1))]


def panel_hotspots(sites: Sites) -> Block:
    """How many factors bind here in the cells that are open here, closed here, or like the query; and at most."""
    zeros = np.zeros(len(sites.rows), np.float32)
    sums = np.zeros((3, 2, len(zeros)), np.float32)
    weights, highest = np.full((3, 1, len(zeros)), _HOTSPOT_PRIOR, np.float32), zeros
    for cell, tracks in sites.evidence.factors_by_cell.items():
        bound = np.sqrt(sites.factors[cell])
        is_open = np.minimum(sites.opening[cell][NEAR] / _FULLY_OPEN, 1) if cell in sites.opening else zeros
        trust = np.float32(np.sqrt(len(tracks) / _FACTORS_OF_A_WELL_MEASURED_CELL))
        weight = trust * np.array([is_open, 1 - is_open, sites.similarity.get(cell, zeros)])[:, None]
        sums += weight * bound
        weights += weight
        highest = np.maximum(highest, bound[1] * np.minimum(trust, 1) ** 2)
    return [(sums / weights).reshape(-1, len(zeros)), highest]


def target_peaks(sites: TargetSites) -> Block:
    highest = [sites.profiles[:, channel].max(axis=0) for channel in (COVERED, STRENGTH, STRONG_SUMMIT, AROUND, DEPTH)]
    return [sites.profiles.mean(axis=0), *highest]


def target_by_similarity(sites: TargetSites) -> Block:
    return [sites.alike.mean(axis=0), *sites.weighted_mean((MARKED, STRENGTH, STRONG_SUMMIT, DEPTH), sites.alike)]


def target_by_openness(sites: TargetSites) -> Block:
    """An open reference without a peak speaks against one. A closed one says little."""
    is_open = np.minimum(sites.near / _FULLY_OPEN, 1)
    where_open = sites.weighted_mean((MARKED, STRENGTH, DEPTH), is_open, _OPENNESS_PRIOR)
    where_closed = sites.weighted_mean((MARKED, STRENGTH, DEPTH), 1 - is_open, _OPENNESS_PRIOR)
    return [is_open.mean(axis=0), sites.near.mean(axis=0), *where_open, *where_closed]


def target_domains(sites: TargetSites) -> Block:
    return [kernels.wide_profile(sites.evidence.totals(sites.target), sites.rows)]


def target_kind(sites: TargetSites) -> Block:
    """What kind of target this is, for a network that does not know its name."""
    evidence, target = sites.evidence, sites.target
    density = np.mean(
        [evidence.panel.tracks[cell, target].peaks_per_megabase for cell in evidence.tracks(target)] or [0]
    )
    covered = evidence.totals(target)[-1] / len(evidence.totals(target))
    kind = [1 / len(sites.profiles), np.log(density + 1e-3), np.log(covered + 1e-5), is_histone(target)]
    return [np.full(len(sites.rows), value, np.float32) for value in kind]


def target_habits(sites: TargetSites) -> Block:
    """What kind of sites the target binds on this chromosome, and how many of them the query has open."""
    habits = sites.evidence.once(("habits", sites.target), lambda: _habits(sites.evidence, sites.target))
    return [np.broadcast_to(habits[:, None], (len(habits), len(sites.rows)))]


def _habits(evidence: Evidence, target: str) -> np.ndarray:
    peaks = np.concatenate([NO_PEAKS, *evidence.chromosome.of(target).values()])
    bins = peaks["summit"] // BIN_SIZE
    breadth, open_in_query = evidence.share_marked(ACCESSIBILITY, bins), evidence.query_open[bins]
    is_specific = (breadth > 0) & (breadth < _MOST_BREADTH_IF_SPECIFIC)
    is_measured = ~in_gaps(evidence.gaps, peaks["summit"])
    # Each comes with a usual value, towards which a chromosome with few peaks is pulled.
    habits = [
        (breadth, 0.5),
        (breadth == 0, 0.2),
        (is_specific, 0.2),
        (open_in_query[is_measured], 0.5),
        (open_in_query[is_measured & is_specific], 0.2),
        (evidence.share_marked("H3K4me3", bins), 0.3),
        (evidence.share_marked("CTCF", bins), 0.2),
        (np.log(peaks["end"] - peaks["start"]), 6),
    ]
    means = [(values.sum() + _USUAL_PEAKS * usual) / (len(values) + _USUAL_PEAKS) for values, usual in habits]
    return np.array(means, np.float32)


def _by_name(*blocks: Callable[[Where], Block]) -> dict[str, Callable[[Where], Block]]:
    return {block.__name__: block for block in blocks}


SHARED_BLOCKS = {
    **_by_name(query_peaks, query_summits, query_depth, query_extras),
    **_by_name(panel_accessibility, panel_nearest, panel_assays, panel_factors, panel_hotspots),
}
TARGET_BLOCKS = _by_name(
    target_peaks, target_by_similarity, target_by_openness, target_domains, target_kind, target_habits
)
