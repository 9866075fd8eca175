"""Our method: one network for all targets, over features that pool the reference cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import h5py
import numpy as np

from epicast.epitome.default.blocks import FORMAT_1_BLOCKS
from epicast.epitome.default.evidence import Evidence
from epicast.epitome.default.features import ChromosomeFeatures
from epicast.epitome.default.kernels import strength_scale
from epicast.epitome.panel.view import Chromosome, Panel
from epicast.epitome.query import Query
from epicast.errors import EpicastError
from epicast.names import listed
from epicast.network import DenseNetwork

_ROWS_PER_PRODUCT = 2048


@dataclass(frozen=True)
class DefaultMethod:
    """The network's last inputs say which of `targets` it is asked for. For any other target they are all 0."""

    name: ClassVar[str] = "default"
    targets: list[str]
    context: list[str]
    similarity: tuple[str, ...]
    radii: tuple[int, ...]
    blocks: tuple[str, ...]
    network: DenseNetwork

    @property
    def settings(self) -> dict[str, Any]:
        return {"context": self.context, "similarity": self.similarity, "radii": self.radii, "blocks": self.blocks}

    def view(self, panel: Panel, targets: Sequence[str]) -> Panel:
        """The part of a panel that predictions read."""
        if missing := [assay for assay in self.similarity if assay not in panel.targets]:
            raise EpicastError(f"This model compares cells by {listed(missing)}, which the panel lacks.")
        return panel.only_assays([*targets, *self.context, *self.similarity])

    def prepare(self, panel: Panel, chromosome: Chromosome, query: Query) -> ChromosomeFeatures:
        weighted = {
            assay: (track.peaks[chromosome.name], strength_scale(track.peaks_per_megabase))
            for assay, track in query.items()
        }
        return ChromosomeFeatures(Evidence(panel, chromosome, weighted, self.context, self.radii), self.blocks)

    def logits(self, target: str, features: np.ndarray) -> np.ndarray:
        (weights, biases), *rest = self.network.layers
        by_feature, by_target = np.split(weights, [len(weights) - len(self.targets)])
        if target in self.targets:
            biases = biases + by_target[self.targets.index(target)]
        network = DenseNetwork([(by_feature, biases), *rest])
        starts = range(0, max(len(features), 1), _ROWS_PER_PRODUCT)
        return np.concatenate([network(features[start : start + _ROWS_PER_PRODUCT])[:, 0] for start in starts])

    @classmethod
    def load(cls, file: h5py.File, targets: list[str], settings: dict[str, Any]) -> "DefaultMethod":
        similarity, radii = tuple(settings["similarity"]), tuple(settings["radii"])
        blocks = tuple(settings.get("blocks", FORMAT_1_BLOCKS))
        return cls(targets, list(settings["context"]), similarity, radii, blocks, DenseNetwork.load(file["network"]))
