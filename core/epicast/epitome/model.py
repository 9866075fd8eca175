"""A trained Epitome model: its file, and its calibration for the panel at hand."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from epicast import __version__
from epicast.catalogue.cache import cache_folder, cached
from epicast.epitome.calibration import Calibration, fit_calibrations
from epicast.epitome.default.method import DefaultMethod
from epicast.epitome.panel.split import split_chromosomes
from epicast.epitome.panel.view import Panel
from epicast.epitome.paper.method import PaperMethod
from epicast.epitome.segments import Method
from epicast.errors import EpicastError
from epicast.io import containers
from epicast.io.text import StrPath
from epicast.names import listed

log = logging.getLogger(__name__)

KIND = "Epitome model"
PRETRAINED = containers.PRETRAINED_FOLDER / "epitome.h5"
_METHODS: dict[str, type[Method]] = {"default": DefaultMethod, "paper": PaperMethod}


@dataclass(frozen=True)
class Model:
    """What `train` returns and `load_model` reads.

    Attributes
    ----------
    card
        What the model was trained on, its settings and its scores, as `epicast info` shows them.
    """

    method: Method
    calibrations: dict[str, Calibration]
    card: dict[str, Any]

    @property
    def targets(self) -> list[str]:
        return self.method.targets

    @property
    def checksum(self) -> str:
        return hashlib.sha256(b"".join(weights.tobytes() for weights, _ in self.method.network.layers)).hexdigest()

    def save(self, path: StrPath) -> None:
        description = self.card | {
            "method": self.method.name,
            "targets": self.targets,
            "settings": self.method.settings,
            "calibrations": {target: asdict(calibration) for target, calibration in self.calibrations.items()},
        }
        with containers.create(path, KIND, description) as file:
            self.method.network.save(file.create_group("network"))

    def calibrations_for(self, panel: Panel, targets: Sequence[str]) -> dict[str, Calibration]:
        """The stored calibrations on the panel that they were fitted on, else ones fitted on this panel once."""
        found = dict(self.calibrations) if panel.checksum == self.card["panel_checksum"] else {}
        if wanted := [target for target in targets if target not in found]:
            found = self.calibrations | self._refitted(panel, wanted)
        if uncalibrated := [target for target in targets if target not in found]:
            raise EpicastError(
                f"Too few references: {listed(uncalibrated)} must have peaks in at least two cells of the panel "
                "that also have accessibility peaks."
            )
        return {target: found[target] for target in targets}

    def _refitted(self, panel: Panel, targets: Sequence[str]) -> dict[str, Calibration]:
        fitted_for = f"{__version__} {self.checksum} {panel.checksum}"
        digests = {target: hashlib.sha256(f"{fitted_for} {target}".encode()).hexdigest() for target in targets}
        files = {target: f"calibration-{digest[:24]}.json" for target, digest in digests.items()}
        if missing := [target for target in targets if not (cache_folder() / files[target]).exists()]:
            log.info("Calibrating %s for this panel, once.", listed(missing, 5))
            validation = split_chromosomes(panel).validation
            fitted = fit_calibrations(self.method, self.method.view(panel, missing), missing, validation)
            for target in missing:
                text = json.dumps(asdict(fitted[target]) if target in fitted else None)
                cached(files[target], partial(Path.write_text, data=text))
        stored = {target: json.loads((cache_folder() / file).read_text()) for target, file in files.items()}
        return {target: Calibration(**values) for target, values in stored.items() if values}


def load_model(model: Model | StrPath | None = None) -> Model:
    """A model file, or the pretrained model."""
    if isinstance(model, Model):
        return model
    path = PRETRAINED if model is None else model
    card = containers.describe(path, KIND)
    with containers.reading(path) as file:
        method = _METHODS[card["method"]].load(file, list(card["targets"]), card["settings"])
        calibrations = {target: Calibration(**values) for target, values in card.pop("calibrations").items()}
    return Model(method, calibrations, card)
