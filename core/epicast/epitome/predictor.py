"""A model, a panel and a query, checked against one another and ready to score chromosomes."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from epicast.epitome.model import Model, load_model
from epicast.epitome.panel.peaks import Query
from epicast.epitome.panel.public import open_panel
from epicast.epitome.panel.view import ACCESSIBILITY, Panel
from epicast.epitome.query import read_query, same_experiment
from epicast.epitome.segments import Segments, joined, score_segments
from epicast.epitome.trust.calibration import Calibration
from epicast.errors import EpicastError
from epicast.genome.intervals import Intervals, source_name
from epicast.io.text import StrPath
from epicast.names import listed

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Predictor:
    """Every interface gets its features and probabilities from here. Make one with `create_predictor`.

    `same_as` is the reference cell whose own peaks the query turned out to be.
    """

    model: Model
    panel: Panel
    calibrations: dict[str, Calibration]
    query: Query
    same_as: str | None = None

    @property
    def targets(self) -> list[str]:
        return list(self.calibrations)

    def with_query(self, query: Query) -> "Predictor":
        return replace(self, query=query)

    def with_files(
        self, peaks: Intervals, tracks: Mapping[str, Intervals] | None = None, liftover: StrPath | None = None
    ) -> "Predictor":
        method = self.model.method
        query = read_query(peaks, self.panel, method.similarity, tracks, liftover, method.extras)
        if cell := same_experiment(query[ACCESSIBILITY], self.panel):
            log.warning(
                "%s holds the peaks of the panel's own cell %s. Where %s has a target, the result largely repeats its "
                "measured peaks, and says nothing about accuracy. For a real prediction, add --exclude-cell %s.",
                *(source_name(peaks), cell, cell, cell),
            )
        return replace(self, query=query, same_as=cell)

    def with_targets(self, targets: Sequence[str]) -> "Predictor":
        return replace(self, calibrations={target: self.calibrations[target] for target in targets})

    def features(self, chrom: str, wanted: np.ndarray | None = None) -> Iterator[tuple[str, Segments]]:
        """Blocks of (target, segments with their features), for `score_feature_rows`."""
        return self._scored(chrom, wanted, as_features=True)

    def _scored(self, chrom: str, wanted: np.ndarray | None, as_features: bool) -> Iterator[tuple[str, Segments]]:
        chromosome = self.panel.read(chrom)
        return score_segments(self.model.method, self.panel, chromosome, self.query, self.targets, wanted, as_features)

    def probabilities(self, chrom: str, wanted: np.ndarray | None = None) -> dict[str, Segments]:
        """Each target's probabilities over the `wanted` bins of a chromosome (a mask; default: all)."""
        logits = joined(self._scored(chrom, wanted, as_features=False), self.targets)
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
