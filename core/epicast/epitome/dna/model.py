"""The second stage's weights, and its file."""

from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import numpy as np

from epicast.epitome.trust.calibration import Calibration
from epicast.io import containers
from epicast.io.text import StrPath
from epicast.network import DenseNetwork

KIND = "Epitome DNA model"
PRETRAINED = containers.PRETRAINED_FOLDER / "epitome-dna.h5"
_LEAST_SAY = 0.45


@dataclass(frozen=True)
class DnaModel:
    """Two networks, each of which gives what to add to the first stage's logit.

    Attributes
    ----------
    with_references, motif_only
        For a factor that references have on a chromosome, and for one that none has.
    motif_only_shift
        What makes the first stage's logit for any factor the log odds of a typical one.
    calibration, range_rule
        For factors without references: the curves of their precision and recall, and the rule for its range.
    """

    with_references: DenseNetwork
    motif_only: DenseNetwork
    motif_only_shift: float
    calibration: Calibration
    range_rule: np.ndarray

    def correction(self, table: np.ndarray, references: int) -> np.ndarray:
        """(rows,) from the features. The more references there are, the less DNA can add, and the less it is heard."""
        if not references:
            return self.motif_only(table)[:, 0]
        return np.float32(_LEAST_SAY + (1 - _LEAST_SAY) / references) * self.with_references(table)[:, 0]

    def save(self, path: StrPath, card: dict[str, Any]) -> None:
        numbers = {"shift": self.motif_only_shift, "curves": asdict(self.calibration), "rule": self.range_rule.tolist()}
        with containers.create(path, KIND, card | {"calibrations": numbers}) as file:
            self.with_references.save(file.create_group("with_references"))
            self.motif_only.save(file.create_group("motif_only"))


@cache
def pretrained_dna_model() -> DnaModel:
    numbers = containers.describe(PRETRAINED, KIND)["calibrations"]
    with containers.reading(PRETRAINED) as file:
        networks = DenseNetwork.load(file["with_references"]), DenseNetwork.load(file["motif_only"])
    return DnaModel(*networks, numbers["shift"], Calibration(**numbers["curves"]), np.array(numbers["rule"]))
