"""SHAP values of the paper's trees, for one hidden cell on one part of the panel's regions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from epicast.genome.bins import BIN_SIZE, BinSet
from epicast.genome.dna import Dna
from epicast.ocelot.inputs import QUERY, Inputs
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.paper.features import CHANNELS_PER_TRACK, FLANK, partition
from epicast.ocelot.paper.trees import draw_bins, draw_rows, fit_bagged, readable_pieces
from epicast.ocelot.query import cell_query

OFFSETS = BIN_SIZE * np.arange(-FLANK, FLANK + 1)
_TRACK_FEATURES = CHANNELS_PER_TRACK * len(OFFSETS)
_OWN_MEAN = 2 * len(OFFSETS) + FLANK
_ROTATIONS = 2
# Half of LightGBM's default. With so few rows, searching the split points takes most of the time.
_SPLIT_POINTS = 127
_TRAINING, _VALIDATION, _EXPLAINED = range(3)

Key = tuple[str, str]
_DNA = ("", "")


class Fold(NamedTuple):
    """A cell to hide and explain, and the bins to train on and to explain."""

    test_cell: str
    bins: BinSet
    seed: int


class Attribution(NamedTuple):
    """SHAP values of the mean of the rotations' trees. With `base`, a row's values add up to its `prediction`."""

    predictor: np.ndarray  # (rows, 8, 11)
    cells: np.ndarray  # (rows, cells, 8, 11)
    dna: np.ndarray  # (rows, 300 or 0)
    base: np.ndarray
    prediction: np.ndarray


class Study:
    """One fold's features, read once for all pairs of marks. Every cell of `panel` must have all `marks`."""

    def __init__(
        self, panel: Panel, marks: Sequence[str], fold: Fold, training_bins: int, explained_bins: int, dna: Dna | None
    ) -> None:
        self._references, self._seed = panel.without([fold.test_cell]), fold.seed
        inputs = Inputs.prepare(self._references, marks, cell_query(panel, fold.test_cell, marks), dna=dna)
        pieces, rng = readable_pieces(inputs, fold.bins), np.random.default_rng(fold.seed)
        counts = min(training_bins, fold.bins.bins), min(training_bins // 2, fold.bins.bins), explained_bins
        drawn = draw_bins(pieces, sum(counts), rng)
        uses = np.split(rng.permutation(sum(counts)), np.cumsum(counts)[:-1])
        self._labels: dict[Key, list[np.ndarray]] = {}
        self._features: dict[Key, list[np.ndarray]] = {}
        self._columns: dict[Key, np.ndarray] = {}
        self._dna_features = 0
        for mark in marks:
            keys = [(cell, mark) for cell in (*self._references.cells, QUERY)]
            with inputs.opened() as opened:
                table = draw_rows(opened, keys, pieces, drawn)
            *tracks, bases = np.split(table, _TRACK_FEATURES * np.arange(1, len(keys) + 1), axis=1)
            kept = _informative(np.vstack(tracks))
            for key, rows in zip(keys, tracks, strict=True):
                self._labels[key] = [rows[use, _OWN_MEAN] for use in uses]
                self._features[key], self._columns[key] = [rows[use][:, kept] for use in uses], kept
            self._features[_DNA], self._dna_features = [bases[use] for use in uses], bases.shape[1]

    def attribute(self, predictor: str, target: str) -> Attribution:
        """Train on the other cells to predict `target` from `predictor`, and explain bins of the test cell."""
        cells, rng = self._references.cells, np.random.default_rng(self._seed)
        rotations = partition(self._references, target, [predictor], rng)[:_ROTATIONS]
        rows = len(self._labels[QUERY, target][_EXPLAINED])
        by_track = {cell: np.zeros((rows, _TRACK_FEATURES)) for cell in (*cells, QUERY)}
        rest, prediction = np.zeros((rows, self._dna_features + 1)), np.zeros(rows)
        for rotation in rotations:
            training, validation = (
                (self._table(rotation.tracks(cell, target, [predictor]), use), self._labels[cell, target][use])
                for cell, use in ((rotation.training_cell, _TRAINING), (rotation.validation_cell, _VALIDATION))
            )
            booster = fit_bagged(training, validation, self._seed, max_bin=_SPLIT_POINTS)
            keys = rotation.tracks(QUERY, target, [predictor])
            features = self._table(keys, _EXPLAINED)
            shap = np.asarray(booster.predict(features, pred_contrib=True, num_threads=1)) / len(rotations)
            *parts, others = np.split(shap, np.cumsum([len(self._columns[key]) for key in keys]), axis=1)
            for key, part in zip(keys, parts, strict=True):
                by_track[key[0]][:, self._columns[key]] += part
            rest += others
            prediction += booster.predict(features, num_threads=1) / len(rotations)
        shape = CHANNELS_PER_TRACK, len(OFFSETS)
        of_cells = np.stack([by_track[cell] for cell in cells], axis=1).reshape(rows, len(cells), *shape)
        return Attribution(by_track[QUERY].reshape(rows, *shape), of_cells, rest[:, :-1], rest[:, -1], prediction)

    def _table(self, keys: Sequence[Key], use: int) -> np.ndarray:
        return np.hstack([self._features[key][use] for key in (*keys, _DNA)])


def _informative(rows: np.ndarray) -> np.ndarray:
    """The columns of the channels that vary and repeat no earlier one, which are all that a tree would split on.

    In a track of 25 bp steps, a bin's maximum, minimum and mean coincide, and this leaves 2 channels of 8.
    """
    channels = rows.reshape(len(rows), CHANNELS_PER_TRACK, len(OFFSETS))[:, :, FLANK].T
    kept = [
        index
        for index, values in enumerate(channels)
        if index == 0 or (np.ptp(values) > 0 and not (channels[:index] == values).all(axis=1).any())
    ]
    return (np.array(kept)[:, None] * len(OFFSETS) + np.arange(len(OFFSETS))).ravel()
