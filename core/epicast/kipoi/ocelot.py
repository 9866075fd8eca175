"""Ocelot's Kipoi dataloader and model."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from kipoi.data import kipoi_dataloader

from epicast.errors import EpicastError
from epicast.genome.bins import ragged_scores
from epicast.genome.regions import read_regions
from epicast.kipoi.base import IntervalLoader, IntervalModel, cells_argument, path_argument, signature, tracks_argument
from epicast.kipoi.ragged import FEATURES, OFFSET, Block, unpack
from epicast.ocelot import BIN_SIZE, Imputer, load_model, pretrained_path
from epicast.ocelot.panel.public import is_public


@kipoi_dataloader()
class Dataloader(IntervalLoader):
    """
    info:
        doc: Ocelot's features for intervals of any length, from a cell's other marks and a panel.
        authors: [{name: The epicast developers}]
    args:
        intervals_file:
            doc: BED file of the intervals to score, in any order and of any length.
            example: example/intervals.bed
        panel:
            doc: Reference cells. A panel file, or a public panel's name.
            example: example/panel.h5
        tracks:
            doc: 'The cell''s other marks as bigWig or bedGraph in any units, such as {"H3K4me3": "my_file"}.'
            type: dict
        cell:
            doc: In place of tracks, a cell of the panel. It is then hidden from the references.
            example: query
        exclude_cells:
            doc: Cells of the panel not to use as references.
            type: list
        fasta_file:
            doc: The genome, for a model that was trained with DNA.
        check_assembly:
            doc: False accepts tracks that do not line up with the references.
            type: bool
        targets:
            doc: Set by the entry.
            type: list
        model_file:
            doc: Set by the entry.
    output_schema:
        inputs:
            features: {shape: "()", doc: A flattened table for each interval, associated_metadata: ranges}
            rows: {shape: "()", doc: The number of rows in that table}
            bounds: {shape: "(2,)", doc: The interval's start and end}
            signature: {shape: "()", doc: Which weights and targets the features are for}
        metadata:
            ranges: {type: GenomicRanges, doc: The intervals as given. The id is the name, or else the row's number.}
    """

    # An open bigWig serves one thread.
    _in_threads = False

    def __init__(
        self,
        intervals_file: str,
        panel: str,
        tracks: Mapping[str, str] | None = None,
        cell: str | None = None,
        exclude_cells: Sequence[str] | None = None,
        fasta_file: str | None = None,
        check_assembly: bool = True,
        targets: Sequence[str] = (),
        model_file: str | None = None,
    ) -> None:
        if (cell is None) == (not tracks):
            raise EpicastError("Give the dataloader either 'tracks', a file for each mark, or a 'cell' of the panel.")
        weights = self._weights(model_file) if model_file else pretrained_path(targets[0])
        model, intervals_file = load_model(weights), path_argument("intervals_file", intervals_file)
        panel = path_argument("panel", panel)
        self._imputer = imputer = Imputer(
            panel,
            model.mark,
            cell=None if cell is None else str(cell),
            tracks=tracks_argument(tracks),
            model=model,
            # Only DNA and a public panel are read ahead, so only they need the regions.
            regions=intervals_file if fasta_file or is_public(panel) else None,
            fasta=Path(path_argument("fasta_file", fasta_file)).absolute() if fasta_file else None,
            exclude_cells=cells_argument(exclude_cells),
            check_assembly=check_assembly,
        )
        self._start(
            read_regions(intervals_file, imputer.panel.genome),
            BIN_SIZE,
            1,
            model.feature_count,
            signature(weights, targets),
        )

    def _blocks(self, chrom: str, first: np.ndarray, stop: np.ndarray) -> Iterator[Block]:
        for bins, features in self._imputer.feature_blocks(chrom, first, stop):
            yield Block(0, bins, bins + 1, features)

    def _further_inputs(self, intervals: pd.DataFrame) -> dict[str, np.ndarray]:
        return {"bounds": intervals[["start", "end"]].to_numpy()}


class Model(IntervalModel):
    """The imputed signal of the one mark in `targets`: its mean over an interval's bases."""

    def __init__(self, targets: Sequence[str], model_file: str | None = None) -> None:
        weights = Path(model_file) if model_file else pretrained_path(targets[0])
        self._model = load_model(weights)
        super().__init__(weights, targets)

    def _scores(self, x: Mapping[str, np.ndarray]) -> np.ndarray:
        table, _ = unpack(x)
        features = table[:, FEATURES]
        signal = self._model.from_features(features) if len(table) else features.ravel()
        return ragged_scores(signal, table[:, OFFSET].astype(np.int64), x["rows"], x["bounds"])[:, None]
