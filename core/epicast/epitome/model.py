"""A trained Epitome model: its file, and its calibration for the panel at hand."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any

from epicast import __version__
from epicast.catalogue.cache import holds, remembered
from epicast.epitome.default.method import DefaultMethod
from epicast.epitome.panel.split import split_chromosomes
from epicast.epitome.panel.view import Panel
from epicast.epitome.paper.method import PaperMethod
from epicast.epitome.segments import Method
from epicast.epitome.trust.calibration import Calibration, fit_calibrations
from epicast.errors import EpicastError
from epicast.io import containers
from epicast.io.pipes import rereadable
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
    calibrations
        By the fingerprint of a panel, and then by target, how scores become probabilities and peaks there.
    card
        What the model was trained on, its settings and its scores, as `epicast info` shows them.
    """

    method: Method
    calibrations: dict[str, dict[str, Calibration]]
    card: dict[str, Any]
    is_pretrained: bool = False

    @property
    def targets(self) -> list[str]:
        return self.method.targets

    @property
    def checksum(self) -> str:
        return hashlib.sha256(b"".join(weights.tobytes() for weights, _ in self.method.network.layers)).hexdigest()

    def visible(self, panel: Panel, exclude_cells: Sequence[str] = ()) -> Panel:
        """The panel without these cells, and without those that the model was trained without."""
        panel = panel.without(exclude_cells)
        return panel.without(cell for cell in self.card["excluded_cells"] if cell in panel.cells)

    def default_targets(self, panel: Panel) -> list[str]:
        """A user's model was trained for its own targets, but the pretrained one serves any that has a reference."""
        offered = [*self.targets, *panel.targets] if self.is_pretrained else self.targets
        return [target for target in dict.fromkeys(offered) if panel.references(target)]

    def save(self, path: StrPath) -> None:
        description = self.card | {
            "method": self.method.name,
            "targets": self.targets,
            "settings": self.method.settings,
            "calibrations": {checksum: _as_json(own) for checksum, own in self.calibrations.items()},
        }
        with containers.create(path, KIND, description) as file:
            self.method.network.save(file.create_group("network"))

    def calibrations_for(self, panel: Panel, targets: Sequence[str]) -> dict[str, Calibration]:
        """Those stored for this very panel, else ones fitted on it once. No figure comes from another panel."""
        # Format 1 knows its panel by the tracks' checksum alone.
        found = dict(self.calibrations.get(panel.fingerprint) or self.calibrations.get(panel.checksum, {}))
        if wanted := [target for target in targets if target not in found]:
            found |= self._fitted_on(panel, wanted)
        if uncalibrated := [target for target in targets if target not in found]:
            raise EpicastError(f"The panel has no {listed(uncalibrated)} peaks where it has accessibility peaks.")
        return {target: found[target] for target in targets}

    def _fitted_on(self, panel: Panel, targets: Sequence[str]) -> dict[str, Calibration]:
        fitted_for = f"{__version__} {self.checksum} {panel.fingerprint}"
        digests = {target: hashlib.sha256(f"{fitted_for} {target}".encode()).hexdigest() for target in targets}
        files = {target: f"calibration-{digest[:24]}.json" for target, digest in digests.items()}
        missing = [target for target in targets if not holds(files[target])]

        @cache
        def fitted() -> dict[str, Any]:
            log.info("Calibrating %s for this panel, once.", listed(missing, 5))
            view = self.method.view(panel, missing)
            return _as_json(fit_calibrations(self.method, view, missing, split_chromosomes(panel).validation))

        def fitted_one(target: str) -> dict[str, Any] | None:
            return fitted().get(target)

        return _from_json({target: remembered(file, partial(fitted_one, target)) for target, file in files.items()})


def _as_json(calibrations: dict[str, Calibration]) -> dict[str, Any]:
    return {target: asdict(calibration) for target, calibration in calibrations.items()}


def _from_json(stored: dict[str, Any]) -> dict[str, Calibration]:
    return {target: Calibration(**values) for target, values in stored.items() if values}


def load_model(model: Model | StrPath | None = None) -> Model:
    """A model file, or the pretrained model."""
    if isinstance(model, Model):
        return model
    path = PRETRAINED if model is None else rereadable(model)
    card = containers.describe(path, KIND)
    with containers.reading(path) as file:
        method = _METHODS[card["method"]].load(file, list(card["targets"]), card["settings"])
        stored = card.pop("calibrations")
        by_panel = {card["panel_checksum"]: stored} if card["format_version"] == 1 else stored
        calibrations = {checksum: _from_json(own) for checksum, own in by_panel.items()}
    return Model(method, calibrations, card, is_pretrained=model is None)
