"""What the feature blocks read: a query and the references on one chromosome, and both as seen from chosen bins."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from epicast.epitome.default import kernels
from epicast.epitome.default.kernels import NEAR, Rows
from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY, Chromosome, Panel
from epicast.epitome.paper.casv import casv, pack

# Peaks with their `strength_scale`.
Weighted = tuple[np.ndarray, np.ndarray]
_SIMILARITY_IF_UNMEASURED = 0.1


@dataclass(frozen=True)
class Evidence:
    """`query` has accessibility and any further assays. `context` names the panel's assays that every target sees."""

    panel: Panel
    chromosome: Chromosome
    query: dict[str, Weighted]
    context: Sequence[str]
    radii: Sequence[int]
    _totals: dict[tuple[str, bool], np.ndarray] = field(default_factory=dict)

    def tracks(self, assay: str) -> dict[str, Weighted]:
        return {
            cell: (peaks, kernels.strength_scale(self.panel.tracks[cell, assay].peaks_per_megabase))
            for cell, peaks in self.chromosome.of(assay).items()
        }

    def totals(self, assay: str, summits: bool = False) -> np.ndarray:
        """The references' `grid_totals`."""
        if (assay, summits) not in self._totals:
            self._totals[assay, summits] = kernels.grid_totals(
                self.tracks(assay).values(), self.chromosome.bins, summits
            )
        return self._totals[assay, summits]

    @cached_property
    def query_totals(self) -> dict[str, np.ndarray]:
        bins = self.chromosome.bins
        return {
            assay: kernels.grid_totals([track], bins, assay == ACCESSIBILITY) for assay, track in self.query.items()
        }

    @cached_property
    def packed_pairs(self) -> dict[str, list[tuple[np.ndarray, np.ndarray]]]:
        """By cell, (query, reference) for each of the query's assays. A margin of one bin forgives callers' edges."""
        pairs: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
        for assay, (own, _) in self.query.items():
            query = pack(marked_bins([own], self.chromosome.bins, 1))
            for cell, peaks in self.chromosome.of(assay).items():
                pairs.setdefault(cell, []).append((query, pack(marked_bins([peaks], self.chromosome.bins, 1))))
        return pairs


@dataclass(frozen=True)
class Sites:
    """The evidence at some bins, whichever the target."""

    evidence: Evidence
    rows: Rows

    @cached_property
    def opening(self) -> dict[str, np.ndarray]:
        """Each reference's `local_profile` of accessibility."""
        tracks = self.evidence.tracks(ACCESSIBILITY)
        return {cell: kernels.local_profile(*track, self.rows) for cell, track in tracks.items()}

    @cached_property
    def similarity(self) -> dict[str, np.ndarray]:
        """Each cell's weight at each bin: its squared Jaccard index with the query, over the CASV's rings."""
        weights, radii = {}, self.evidence.radii
        for cell, pairs in self.evidence.packed_pairs.items():
            shares = reduce(np.add, (casv(*pair, self.rows.length, self.rows.bins, radii) for pair in pairs))
            both = shares[: len(radii)].sum(axis=0)
            either_alone = len(radii) * len(pairs) - shares[len(radii) :].sum(axis=0)
            weights[cell] = ((both + 0.1) / (both + either_alone + 0.2)) ** 2
        return weights


class TargetSites:
    """One target's references at `bins`, which are among those of `sites`.

    Attributes
    ----------
    profiles
        (references, channels, bins): each reference's `local_profile` of the target.
    near, alike
        (references, bins): each reference's accessibility, and its likeness to the query.
    """

    def __init__(self, sites: Sites, target: str, bins: np.ndarray) -> None:
        self.evidence, self.target, self.index = sites.evidence, target, sites.rows.before.take(bins).astype(np.intp)
        self.rows = sites.rows if len(bins) == len(sites.rows) else Rows(bins, sites.rows.length)
        tracks = sites.evidence.tracks(target)
        self.profiles = np.array([kernels.local_profile(*track, self.rows) for track in tracks.values()])
        self.near = np.zeros((len(tracks), len(bins)), np.float32)
        self.alike = np.full_like(self.near, _SIMILARITY_IF_UNMEASURED)
        for row, cell in enumerate(tracks):
            if cell in sites.opening:
                self.near[row] = sites.opening[cell][NEAR].take(self.index)
            if cell in sites.similarity:
                self.alike[row] = sites.similarity[cell].take(self.index)

    def weighted_mean(self, channels: Sequence[int], weights: np.ndarray, prior: float = 0) -> list[np.ndarray]:
        """Channels of `profiles`, pooled over the references. A `prior` weight pulls the result towards 0."""
        total = weights.sum(axis=0) + np.float32(prior)
        return [(self.profiles[:, channel] * weights).sum(axis=0) / total for channel in channels]
