"""Epitome's Kipoi dataloader and model."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from kipoi.data import kipoi_dataloader

from epicast.epitome import load_model, open_panel
from epicast.epitome.model import PRETRAINED
from epicast.epitome.panel.peaks import BIN_SIZE, bin_count, mark_spans
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.epitome.predictor import LOG_ODDS, create_predictor
from epicast.epitome.scope import read_scope
from epicast.epitome.segments import region_scores
from epicast.epitome.trust.activity import activity
from epicast.epitome.trust.calibration import score_feature_rows
from epicast.kipoi.base import IntervalLoader, IntervalModel, cells_argument, path_argument, signature, tracks_argument
from epicast.kipoi.ragged import COLUMN, FEATURES, Block, unpack
from epicast.names import listed

log = logging.getLogger(__name__)


@kipoi_dataloader()
class Dataloader(IntervalLoader):
    """
    info:
        doc: Epitome's features for intervals of any length, from a cell's accessibility peaks and a panel.
        authors: [{name: The epicast developers}]
    args:
        intervals_file:
            doc: BED file of the intervals to score, in any order and of any length.
            example: example/intervals.bed
        peaks_file:
            doc: The cell's ATAC-seq or DNase-seq peaks (BED, narrowPeak, broadPeak or bigBed).
            example: example/peaks.narrowPeak
        panel:
            doc: Reference cells. A panel file, or a public panel's name (encode-hg19, encode-hg38).
            example: example/panel.h5
        tracks:
            doc: The cell's peak files by assay, for any of H3K27ac, H3K4me3, H3K4me1 and CTCF that were measured.
            type: dict
        exclude_cells:
            doc: Cells of the panel not to use as references.
            type: list
        liftover:
            doc: A UCSC chain from the peaks' assembly to the panel's, which the intervals are on.
        fasta_file:
            doc: The sequence of the panel's assembly (FASTA or 2bit), which sharpens the targets that have a motif.
        targets:
            doc: Set by the entry.
            type: list
        model_file:
            doc: Set by the entry.
    output_schema:
        inputs:
            features: {shape: "()", doc: A flattened table for each interval, associated_metadata: ranges}
            rows: {shape: "()", doc: The number of rows in that table}
            calibration: {shape: "(None, 2)", doc: Each target's slope and intercept on this panel}
            signature: {shape: "()", doc: Which weights and targets the features are for}
        metadata:
            ranges: {type: GenomicRanges, doc: The intervals as given. The id is the name, or else the row's number.}
    """

    def __init__(
        self,
        intervals_file: str,
        peaks_file: str,
        panel: str,
        tracks: Mapping[str, str] | None = None,
        exclude_cells: Sequence[str] | None = None,
        liftover: str | None = None,
        fasta_file: str | None = None,
        targets: Sequence[str] = (),
        model_file: str | None = None,
    ) -> None:
        weights = self._weights(model_file) if model_file else PRETRAINED
        model, references = load_model(weights), open_panel(path_argument("panel", panel))
        self._targets = list(targets or model.targets)
        hidden = cells_argument(exclude_cells)
        # Asking for all targets means those that the panel has.
        named = self._targets if len(self._targets) == 1 else ()
        genome = None if fasta_file is None else path_argument("fasta_file", fasta_file)
        predictor = create_predictor(references, model, named, hidden, genome)
        if lacking := [target for target in self._targets if target not in predictor.targets]:
            log.warning("The panel lacks %s, whose columns get no value.", listed(lacking))
        chain = None if liftover is None else path_argument("liftover", liftover)
        predictor = predictor.with_targets([name for name in self._targets if name not in lacking])
        predictor = predictor.with_files(path_argument("peaks_file", peaks_file), tracks_argument(tracks), chain)
        self._predictor = predictor.without_given_targets(bool(named))
        active = activity(self._predictor.query[ACCESSIBILITY], self._predictor.panel, self._predictor.targets)
        if inactive := [target for target, word in active.items() if word == "no"]:
            log.warning("The cell seems to lack %s, whose scores then only show where it could bind.", listed(inactive))
        scope = read_scope(references, (), path_argument("intervals_file", intervals_file), chain)
        assert scope.regions is not None
        self._start(
            scope.regions,
            BIN_SIZE,
            len(self._predictor.targets),
            1 if genome else model.method.feature_count,
            signature(weights, self._targets),
        )

    def _blocks(self, chrom: str, first: np.ndarray, stop: np.ndarray) -> Iterator[Block]:
        wanted = np.zeros(bin_count(self._predictor.panel.genome.sizes[chrom]), bool)
        mark_spans(wanted, first, stop)
        if self._predictor.dna:
            # The second stage reads the first one's result, so its one feature is the finished log odds.
            for target, (begin, end, values) in self._predictor.log_odds(chrom, wanted).items():
                yield Block(self._targets.index(target), begin, end, values[:, None])
        else:
            for target, segments in self._predictor.features(chrom, wanted):
                yield Block(self._targets.index(target), *segments)

    def _further_inputs(self, intervals: pd.DataFrame) -> dict[str, np.ndarray]:
        fitted = {target: (found.slope, found.intercept) for target, found in self._predictor.calibrations.items()}
        lines = np.array([fitted.get(target, (np.nan, np.nan)) for target in self._targets])
        return {"calibration": np.broadcast_to(lines, (len(intervals), *lines.shape))}


class Model(IntervalModel):
    """The probability of a peak of each of `targets`: the highest among an interval's 200 bp bins."""

    def __init__(self, targets: Sequence[str], model_file: str | None = None) -> None:
        weights = Path(model_file) if model_file else PRETRAINED
        self._method, self._targets = load_model(weights).method, list(targets)
        super().__init__(weights, targets)

    def _scores(self, x: Mapping[str, np.ndarray]) -> np.ndarray:
        table, owner = unpack(x)
        scores = np.full((len(x["rows"]), len(self._targets)), np.nan, np.float32)
        columns = table[:, COLUMN].astype(np.int32)
        for column in np.unique(columns):
            rows = np.flatnonzero(columns == column)
            features, lines = table[rows, FEATURES], x["calibration"][:, column]
            if features.shape[1] == 1:
                edges = np.searchsorted(owner[rows], np.arange(len(lines) + 1))
                scores[:, column] = region_scores(LOG_ODDS.probabilities(features[:, 0]), edges[:-1], edges[1:])
            else:
                scores[:, column] = score_feature_rows(
                    self._method, self._targets[column], features, owner[rows], lines
                )
        return scores
