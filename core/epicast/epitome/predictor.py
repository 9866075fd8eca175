"""A model, a panel and a query, checked against one another and ready to score chromosomes."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from epicast.epitome.calibration import Calibration
from epicast.epitome.model import Model, load_model
from epicast.epitome.panel.public import open_panel
from epicast.epitome.panel.view import Panel
from epicast.epitome.query import Query, read_query
from epicast.epitome.segments import Segments, segment_features, segment_logits
from epicast.errors import EpicastError
from epicast.genome.intervals import Intervals
from epicast.io.text import StrPath
from epicast.names import listed

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Predictor:
    """Every interface gets its features and probabilities from here. Make one with `create_predictor`."""

    model: Model
    panel: Panel
    calibrations: dict[str, Calibration]
    query: Query

    @property
    def targets(self) -> list[str]:
        return list(self.calibrations)

    def with_query(self, query: Query) -> "Predictor":
        return replace(self, query=query)

    def with_files(
        self, peaks: Intervals, tracks: Mapping[str, Intervals] | None = None, liftover: StrPath | None = None
    ) -> "Predictor":
        return self.with_query(read_query(peaks, self.panel, self.model.method.similarity, tracks, liftover))

    def with_targets(self, targets: Sequence[str]) -> "Predictor":
        return replace(self, calibrations={target: self.calibrations[target] for target in targets})

    def features(self, chrom: str, wanted: np.ndarray | None = None) -> Iterator[tuple[str, Segments]]:
        """Blocks of (target, segments with their features), for `model.method.logits` and then `calibrations`."""
        return segment_features(self.model.method, self.panel, self.panel.read(chrom), self.query, self.targets, wanted)

    def probabilities(self, chrom: str, wanted: np.ndarray | None = None) -> dict[str, Segments]:
        """Each target's probabilities over the `wanted` bins of a chromosome (a mask; default: all)."""
        logits = segment_logits(self.model.method, self.targets, self.features(chrom, wanted))
        return {
            target: segments._replace(values=self.calibrations[target].probabilities(segments.values))
            for target, segments in logits.items()
        }


def create_predictor(
    panel: Panel | StrPath,
    model: Model | StrPath | None = None,
    targets: Sequence[str] = (),
    exclude_cells: Sequence[str] = (),
) -> Predictor:
    """A predictor that still lacks its query. Cells that the model was trained without stay hidden."""
    model, panel = load_model(model), open_panel(panel)
    panel = panel.without([*exclude_cells, *(cell for cell in model.card["excluded_cells"] if cell in panel.cells)])
    chosen = panel.find_targets(targets) or [target for target in model.targets if target in panel.targets]
    if not chosen:
        raise EpicastError(
            f"The panel has none of the model's targets ({listed(model.targets)}). Name its own with --target."
        )
    view = model.method.view(panel, chosen)
    if untrained := [target for target in chosen if target not in model.targets]:
        log.warning(
            "The model was not trained on %s. It is predicted from its reference peaks by what the model learnt "
            "from other targets, and calibrated on this panel. 'epicast epitome train' may do better.",
            listed(untrained),
        )
    return Predictor(model, view, model.calibrations_for(panel, chosen), {})
