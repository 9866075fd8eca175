"""Our method: one network for all targets, over features that pool the reference cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import h5py
import numpy as np

from epicast.epitome.default.evidence import EXTRA_ASSAYS, Evidence
from epicast.epitome.default.features import ChromosomeFeatures, Recipe, Spacing
from epicast.epitome.default.kernels import strength_scale
from epicast.epitome.default.network import TargetNetwork
from epicast.epitome.panel.peaks import Query
from epicast.epitome.panel.view import ACCESSIBILITY, Chromosome, Panel
from epicast.errors import EpicastError
from epicast.names import listed
from epicast.network import DenseNetwork

# What models of format 1 do not say of themselves.
_FORMAT_1 = {
    "blocks": (
        *("query_peaks", "query_summits", "panel_accessibility", "panel_assays", "panel_factors"),
        *("target_peaks", "target_by_similarity", "target_by_openness", "target_domains", "target_kind"),
    ),
    "factor_spacing": (16, 4),
    "histone_spacing": (16, 4),
}
_FORMAT_1_OWN_INPUTS = 35


@dataclass(frozen=True)
class DefaultMethod:
    """The network has a learnt vector for each of `targets`, and a last one for any other target."""

    name: ClassVar[str] = "default"
    targets: list[str]
    recipe: Recipe
    network: TargetNetwork

    @property
    def similarity(self) -> tuple[str, ...]:
        return self.recipe.similarity

    @property
    def extras(self) -> tuple[str, ...]:
        """The assays that a query may bring besides those that it must."""
        offered = EXTRA_ASSAYS if "query_extras" in self.recipe.blocks else ()
        return tuple(assay for assay in offered if assay not in self.similarity)

    @property
    def settings(self) -> dict[str, Any]:
        return self.recipe._asdict()

    @property
    def feature_count(self) -> int:
        return self.network.inputs

    def view(self, panel: Panel, targets: Sequence[str]) -> Panel:
        """The part of a panel that predictions read."""
        if missing := [assay for assay in self.similarity if assay not in panel.targets]:
            raise EpicastError(f"This model compares cells by {listed(missing)}, which the panel lacks.")
        return panel.having(ACCESSIBILITY).only_assays(
            [*targets, *self.recipe.context, *self.similarity, *EXTRA_ASSAYS]
        )

    def prepare(self, panel: Panel, chromosome: Chromosome, query: Query) -> "_Scorer":
        weighted = {
            assay: (track.peaks[chromosome.name], strength_scale(track.peaks_per_megabase))
            for assay, track in query.items()
            if chromosome.name in track.peaks
        }
        needed = {assay: weighted.pop(assay) for assay in (ACCESSIBILITY, *self.similarity)}
        gaps = query[ACCESSIBILITY].gaps.get(chromosome.name)
        evidence = Evidence(panel, chromosome, needed, weighted, self.recipe.context, self.recipe.radii, gaps)
        return _Scorer(self, ChromosomeFeatures(evidence, self.recipe))

    def vector_of(self, target: str) -> int:
        return self.targets.index(target) if target in self.targets else -1

    def logits(self, target: str, features: np.ndarray) -> np.ndarray:
        """(rows,) from the table of a scorer's `features`."""
        shared, own = np.hsplit(features, [self.network.shared_inputs])
        return self.network.logits(self.vector_of(target), self.network.project(shared), np.arange(len(own)), own)

    @classmethod
    def load(cls, file: h5py.File, targets: list[str], settings: dict[str, Any]) -> "DefaultMethod":
        if "blocks" in settings:
            network = TargetNetwork.load(file["network"])
        else:
            settings = _FORMAT_1 | settings
            network = TargetNetwork.from_format_1(
                DenseNetwork.load(file["network"]), _FORMAT_1_OWN_INPUTS, len(targets)
            )
        lists = (tuple(settings[name]) for name in ("blocks", "context", "similarity", "radii"))
        blocks, context, similarity, radii = lists
        spacings = Spacing(*settings["factor_spacing"]), Spacing(*settings["histone_spacing"])
        return cls(targets, Recipe(blocks, context, similarity, radii, *spacings), network)


@dataclass(frozen=True)
class _Scorer:
    """One query on one chromosome. Both kinds of result are for each target's sorted `bins`."""

    method: DefaultMethod
    source: ChromosomeFeatures

    def segment_starts(self, target: str) -> np.ndarray:
        return self.source.segment_starts(target)

    def features(self, bins: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
        shared, by_target = self.source.features(bins)
        return ((target, np.hstack([shared[index], own])) for target, index, own in by_target)

    def logits(self, bins: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
        network, (shared, by_target) = self.method.network, self.source.features(bins)
        projected = network.project(shared)
        for target, index, own in by_target:
            yield target, network.logits(self.method.vector_of(target), projected, index, own)
