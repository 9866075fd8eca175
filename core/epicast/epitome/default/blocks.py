"""The default method's inputs, in named blocks. References are pooled, so that a network takes any number of them.

A model's file lists its blocks, and its weights rely on their values. So never change a block: add another.
"""

from collections.abc import Callable

import numpy as np

from epicast.epitome.default import kernels
from epicast.epitome.default.evidence import Sites, TargetSites
from epicast.epitome.default.kernels import AROUND, COVERED, DEPTH, MARKED, STRENGTH, STRONG_SUMMIT
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.names import is_histone

# Arrays of (features, bins), or of (bins,) for one feature.
Block = list[np.ndarray]
_FULLY_OPEN = 1 / 3
_OPENNESS_PRIOR = 0.3


def query_peaks(sites: Sites) -> Block:
    evidence, block = sites.evidence, []
    for assay, track in evidence.query.items():
        block += [
            kernels.local_profile(*track, sites.rows),
            kernels.wide_profile(evidence.query_totals[assay], sites.rows),
        ]
    return block


def query_summits(sites: Sites) -> Block:
    return [kernels.nearest_peaks(*sites.evidence.query[ACCESSIBILITY], sites.rows)]


def panel_accessibility(sites: Sites) -> Block:
    nothing = np.zeros((len(kernels.LOCAL_CHANNELS), len(sites.rows)), np.float32)
    local = sum(sites.opening.values(), nothing) / np.float32(max(len(sites.opening), 1))
    return [local, kernels.wide_profile(sites.evidence.totals(ACCESSIBILITY, summits=True), sites.rows)]


def panel_assays(sites: Sites) -> Block:
    evidence = sites.evidence
    return [kernels.strength_profile(evidence.tracks(assay).values(), sites.rows) for assay in evidence.context]


def panel_factors(sites: Sites) -> Block:
    evidence = sites.evidence
    factors = [
        track for assay in evidence.context if not is_histone(assay) for track in evidence.tracks(assay).values()
    ]
    return [np.sqrt(kernels.strength_profile(factors, sites.rows, summits)) for summits in (False, True)]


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
    density = np.mean([evidence.panel.tracks[cell, target].peaks_per_megabase for cell in evidence.tracks(target)])
    covered = evidence.totals(target)[-1] / len(evidence.totals(target))
    kind = [1 / len(sites.profiles), np.log(density + 1e-3), np.log(covered + 1e-5), is_histone(target)]
    return [np.full(len(sites.rows), value, np.float32) for value in kind]


SHARED_BLOCKS: dict[str, Callable[[Sites], Block]] = {
    block.__name__: block for block in (query_peaks, query_summits, panel_accessibility, panel_assays, panel_factors)
}
TARGET_BLOCKS: dict[str, Callable[[TargetSites], Block]] = {
    block.__name__: block
    for block in (target_peaks, target_by_similarity, target_by_openness, target_domains, target_kind)
}
# Models of format 1 do not list their blocks.
FORMAT_1_BLOCKS = (*SHARED_BLOCKS, *TARGET_BLOCKS)
