"""A model, a panel and a query, checked against one another and ready to score chromosomes."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from epicast.epitome.dna.opening import find_targets, motifs_for, open_stage
from epicast.epitome.dna.stage import DnaStage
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
from epicast.peak_calling import CALLED_PEAKS, peaks_from

log = logging.getLogger(__name__)

# Turns log odds that are calibrated already into probabilities.
LOG_ODDS = Calibration(1.0, 0.0, [], [])


@dataclass(frozen=True)
class Predictor:
    """Every interface gets its features and probabilities from here. Make one with `create_predictor`.

    `same_as` is the reference cell whose own peaks the query turned out to be. `dna` is there if a genome was given.
    """

    model: Model
    panel: Panel
    calibrations: dict[str, Calibration]
    query: Query
    same_as: str | None = None
    dna: DnaStage | None = None

    @property
    def targets(self) -> list[str]:
        return list(self.calibrations)

    def without_given_targets(self, named: bool) -> "Predictor":
        """No model was trained to predict a track from itself. Asking for that, with `named` targets, is an error."""
        further = self.query.keys() - set(self.model.method.similarity)
        given = [target for target in self.targets if target in further]
        if named and given:
            raise EpicastError(f"{listed(given)} is both a target and one of the cell's tracks.")
        return self.with_targets([target for target in self.targets if target not in given])

    def with_query(self, query: Query) -> "Predictor":
        return replace(self, query=query, dna=self.dna and self.dna.with_query(query))

    def with_sample(
        self, sample: Intervals, tracks: Mapping[str, Intervals] | None, liftover: StrPath | None, folder: Path | None
    ) -> "Predictor":
        """`with_files` for peaks, reads or signal. Peaks that had to be called are kept in `folder`."""
        kept = folder and folder / f"{CALLED_PEAKS}.narrowPeak"
        return self.with_files(peaks_from(sample, None if liftover else self.panel.genome, kept), tracks, liftover)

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
        return replace(self.with_query(query), same_as=cell)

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
        found = self.log_odds(chrom, wanted)
        return {target: own._replace(values=LOG_ODDS.probabilities(own.values)) for target, own in found.items()}

    def log_odds(self, chrom: str, wanted: np.ndarray | None = None) -> dict[str, Segments]:
        first = self.log_odds_without_dna(chrom, wanted)
        if self.dna is None:
            return first
        place = self.dna.on(chrom, self.targets, wanted)
        return {target: place.log_odds(target, own) for target, own in first.items()}

    def log_odds_without_dna(self, chrom: str, wanted: np.ndarray | None = None) -> dict[str, Segments]:
        logits = joined(self._scored(chrom, wanted, as_features=False), self.targets)
        return {
            target: logits[target]._replace(values=line.slope * logits[target].values + line.intercept)
            for target, line in self.calibrations.items()
        }


def create_predictor(
    panel: Panel | StrPath,
    model: Model | StrPath | None = None,
    targets: Sequence[str] = (),
    exclude_cells: Sequence[str] = (),
    fasta: StrPath | None = None,
    motifs: StrPath | None = None,
) -> Predictor:
    """A predictor that still lacks its query. Cells that the model was trained without stay hidden."""
    model = load_model(model)
    panel = model.visible(open_panel(panel), exclude_cells)
    library = motifs_for(fasta, motifs, model)
    chosen = find_targets(targets, panel, library) or list(dict.fromkeys([*model.default_targets(panel), *library.own]))
    if not chosen:
        raise EpicastError(
            f"The panel has none of the model's targets ({listed(model.targets)}). Name its own with --target."
        )
    measured = [target for target in chosen if target in panel.targets]
    view = model.method.view(panel, measured)
    if untrained := [target for target in measured if target not in model.targets]:
        log.warning(
            "The model was not trained on %s. It is predicted from its reference peaks by what the model learnt "
            "from other targets, and calibrated on this panel. 'epicast epitome train' may do better.",
            listed(untrained),
        )
    dna = None if fasta is None else open_stage(fasta, library, panel)
    calibrations = dict.fromkeys(chosen, dna.model.calibration) if dna else {}
    return Predictor(model, view, calibrations | model.calibrations_for(panel, measured), {}, dna=dna)
