"""What the feature blocks read: a query and the references on one chromosome, and both as seen from chosen bins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np

from epicast.epitome.default import kernels
from epicast.epitome.default.kernels import NEAR, Rows
from epicast.epitome.panel.peaks import NO_PEAKS, marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY, Chromosome, Panel
from epicast.epitome.paper.casv import casv, pack
from epicast.names import is_histone

EXTRA_ASSAYS = ("H3K27ac", "H3K4me3", "H3K4me1", "CTCF")
# Peaks with their `strength_scale`.
Weighted = tuple[np.ndarray, np.ndarray]
Value = TypeVar("Value")
_SIMILARITY_IF_UNMEASURED = 0.1


@dataclass(frozen=True)
class Evidence:
    """The references and a query.

    Attributes
    ----------
    query
        Accessibility, and each further assay by which the model compares cells.
    extras
        Those of `EXTRA_ASSAYS` that the query happens to have.
    context
        The panel's assays that every target sees.
    gaps
        The (start, end) of stretches in which the query was not measured.
    """

    panel: Panel
    chromosome: Chromosome
    query: dict[str, Weighted]
    extras: dict[str, Weighted]
    context: Sequence[str]
    radii: Sequence[int]
    gaps: np.ndarray | None = None
    _kept: dict[tuple[object, ...], Any] = field(default_factory=dict)

    def once(self, key: tuple[object, ...], compute: Callable[[], Value]) -> Value:
        """What holds for the whole chromosome is computed for the first bins that ask, and then kept."""
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def tracks(self, assay: str) -> dict[str, Weighted]:
        return {
            cell: (peaks, kernels.strength_scale(self.panel.tracks[cell, assay].peaks_per_megabase))
            for cell, peaks in self.chromosome.of(assay).items()
        }

    def totals(self, assay: str, summits: bool = False) -> np.ndarray:
        """The references' `grid_totals`."""
        tracks, bins = self.tracks(assay).values(), self.chromosome.bins
        return self.once(("totals", assay, summits), lambda: kernels.grid_totals(tracks, bins, summits))

    def query_totals(self, assay: str, summits: bool = False) -> np.ndarray:
        track, bins = (self.extras | self.query)[assay], self.chromosome.bins
        return self.once(("query", assay, summits), lambda: kernels.grid_totals([track], bins, summits))

    def share_marked(self, assay: str, bins: np.ndarray) -> np.ndarray:
        """The share of the references of `assay` that have a peak on or next to each of `bins`."""
        tracks, length = self.chromosome.of(assay).values(), self.chromosome.bins

        def count() -> np.ndarray:
            return sum((marked_bins([peaks], length, 1) for peaks in tracks), np.zeros(length, np.uint16))

        return self.once(("marked", assay), count)[bins] / max(len(tracks), 1)

    @cached_property
    def query_open(self) -> np.ndarray:
        return marked_bins([self.query[ACCESSIBILITY][0]], self.chromosome.bins, 1)

    @cached_property
    def factors_by_cell(self) -> dict[str, list[Weighted]]:
        by_cell: dict[str, list[Weighted]] = {}
        for assay in (assay for assay in self.context if not is_histone(assay)):
            for cell, track in self.tracks(assay).items():
                by_cell.setdefault(cell, []).append(track)
        return by_cell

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
    def factors(self) -> dict[str, np.ndarray]:
        """By cell, (2, bins): the `strength_profile` of its context factors' peaks, and of their summits."""
        return {
            cell: np.array([kernels.strength_profile(tracks, self.rows, summits) for summits in (False, True)])
            for cell, tracks in self.evidence.factors_by_cell.items()
        }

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
        self.evidence, self.target, self.index = sites.evidence, target, sites.rows.places_of(bins)
        self.rows = sites.rows if len(bins) == len(sites.rows) else Rows(bins, sites.rows.length)
        # Training also asks for targets without any reference.
        tracks = sites.evidence.tracks(target) or {"": (NO_PEAKS, kernels.strength_scale(0.0))}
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
