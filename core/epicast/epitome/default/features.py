"""The default method's table of features, and the bins at which it needs a new row."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from epicast.epitome.default.blocks import SHARED_BLOCKS, TARGET_BLOCKS, Block
from epicast.epitome.default.evidence import Evidence, Sites, TargetSites
from epicast.epitome.default.kernels import Rows
from epicast.epitome.panel.peaks import BIN_SIZE, bin_span, mark_spans
from epicast.names import is_histone

_WIDEST_NARROW_PEAK = 1500


class Spacing(NamedTuple):
    """Each bin within `margin` of a peak of the query is scored. Far from all peaks, one serves `bins` bins."""

    bins: int
    margin: int


class Recipe(NamedTuple):
    """How a model's inputs are made. Its file lists all this.

    Attributes
    ----------
    context
        The panel's assays that every target sees.
    similarity, radii
        The further assays by which cells are compared, and the CASV's windows.
    """

    blocks: tuple[str, ...]
    context: tuple[str, ...]
    similarity: tuple[str, ...]
    radii: tuple[int, ...]
    factor_spacing: Spacing = Spacing(64, 2)
    histone_spacing: Spacing = Spacing(16, 4)


class TargetFeatures(NamedTuple):
    """A target's own `features`, (bins, features), and where its bins are among the shared rows."""

    target: str
    index_in_shared: np.ndarray
    features: np.ndarray


@dataclass(frozen=True)
class ChromosomeFeatures:
    """The features of one query on one chromosome."""

    evidence: Evidence
    recipe: Recipe

    def segment_starts(self, target: str) -> np.ndarray:
        """The bins at which features may differ enough from the bin before to be scored anew."""
        spacing = self.recipe.histone_spacing if is_histone(target) else self.recipe.factor_spacing
        starts = self.evidence.once(("starts", spacing), lambda: self._starts_of_any_target(spacing)).copy()
        for peaks in self.evidence.chromosome.of(target).values():
            _mark_changes(starts, peaks, 1)
        return starts

    def features(self, bins: dict[str, np.ndarray]) -> tuple[np.ndarray, Iterator[TargetFeatures]]:
        """For each target's sorted bins: the features that targets share, (rows, features), and each target's own."""
        used = np.zeros(self.evidence.chromosome.bins, bool)
        for own in bins.values():
            used[own] = True
        sites = Sites(self.evidence, Rows(np.flatnonzero(used), len(used)))
        by_target = (TargetSites(sites, target, own) for target, own in bins.items())
        own_features = (TargetFeatures(seen.target, seen.index, self._table(TARGET_BLOCKS, seen)) for seen in by_target)
        return self._table(SHARED_BLOCKS, sites), own_features

    def _table(self, known: Mapping[str, Callable[[Any], Block]], sites: Sites | TargetSites) -> np.ndarray:
        parts = [part for name in self.recipe.blocks if name in known for part in known[name](sites)]
        return np.vstack(parts, dtype=np.float32).T

    def _starts_of_any_target(self, spacing: Spacing) -> np.ndarray:
        starts = np.zeros(self.evidence.chromosome.bins, bool)
        starts[:: spacing.bins] = True
        for peaks, _ in (self.evidence.query | self.evidence.extras).values():
            _mark_changes(starts, peaks, spacing.margin)
        return starts


def _mark_changes(starts: np.ndarray, peaks: np.ndarray, margin: int) -> None:
    """Give a segment of its own to every bin near a summit or an edge, and so to all of a narrow peak."""
    first, stop = bin_span(peaks["start"], peaks["end"])
    summit, reach = peaks["summit"] // BIN_SIZE, _WIDEST_NARROW_PEAK // BIN_SIZE
    spans = [
        (first, first + 1),
        (stop - 1, stop),
        (np.maximum(first, summit - reach), np.minimum(stop, summit + reach)),
    ]
    for begin, end in spans:
        mark_spans(starts, np.maximum(begin - margin, 0), end + margin + 1)
