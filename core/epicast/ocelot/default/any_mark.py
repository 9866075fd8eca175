"""One pretrained network for every mark, which it knows by its behaviour in the panel and not by its name.

Three regressions, solved in closed form on the references, say how the target follows the query's marks. The network
sees their predictions and the pooled channels, so none of its inputs belongs to a mark.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import h5py
import numpy as np

from epicast.genome.bins import BinSet
from epicast.network import DenseNetwork
from epicast.ocelot.default.features import OFFSET, FeatureMaker
from epicast.ocelot.default.method import TWEEDIE_POWER, DefaultModel, Rows, average_weight, training_rows
from epicast.ocelot.panel.view import Panel

ANY_MARK = "any"
_MOST_ROWS, _MOST_BINS_READ = 60_000, 1 << 19
# A regression's slope may change at these logarithms of a signal, in backgrounds.
_BENDS = (1.0, 2.5)
_RIDGE, _NEWTON_STEPS = 3e-3, 3
_LOG_RANGE, _LARGEST_STEPS = (-3, 7), (-1, 3)
# Below about this many backgrounds, the first regression ranks bins better than the network does.
_NETWORK_FROM = 3


@dataclass(frozen=True, eq=False)
class AnyMarkModel(DefaultModel):
    """The network, and `regressions` (features + 1, 3) from `adapted`. The pretrained file has none."""

    method = "any-mark"

    regressions: np.ndarray

    def adapted(
        self, references: Panel, mark: str, feature_marks: Sequence[str], bins: BinSet | None = None
    ) -> "AnyMarkModel":
        """The model of one mark, from the references' tracks in `bins`, or in all of their loci."""
        maker, bins = FeatureMaker(mark, tuple(feature_marks)), bins or references.loci
        regressions = fit_regressions(maker, regression_rows(references, bins, maker))
        settings = self.card["settings"] | {"average_weight": average_weight(references, mark, bins)}
        card = self.card | {"settings": settings, "subject": mark}
        return replace(self, mark=mark, feature_marks=maker.feature_marks, card=card, regressions=regressions)

    def _log_signal(self, rows: np.ndarray) -> np.ndarray:
        inputs = network_inputs(self.features, self.regressions, rows)
        peaks, background = super()._log_signal(inputs), inputs[:, -self.regressions.shape[1]]
        trust = 1 / (1 + np.square(_NETWORK_FROM * np.exp(-peaks)))
        return trust * peaks + (1 - trust) * background

    def _store(self, file: h5py.File) -> None:
        super()._store(file)
        file["regressions"] = self.regressions

    @classmethod
    def load(cls, file: h5py.File, card: dict[str, Any]) -> "AnyMarkModel":
        network = DenseNetwork.load(file["network"])
        return cls(card["mark"], tuple(card["feature_marks"]), card, network, file["regressions"][()])


def regression_rows(references: Panel, bins: BinSet, maker: FeatureMaker) -> Rows:
    return training_rows(references, bins, maker, np.random.default_rng(0), _MOST_ROWS, _MOST_BINS_READ)


def fit_regressions(maker: FeatureMaker, rows: Rows) -> np.ndarray:
    """Coefficients for the log signal of typical bins, the log of the mean signal, and the log signal of peaks."""
    features, labels, weights = _with_bends(maker, rows[0]), rows[1], rows[2]
    typical = mean = _ridge(features, np.log(labels + OFFSET), weights)
    for _ in range(_NEWTON_STEPS):
        logs = np.clip(features @ mean[:-1] + mean[-1], *_LOG_RANGE)
        steps = np.clip(labels * np.exp(-logs) - 1, *_LARGEST_STEPS)
        mean = _ridge(features, logs + steps, weights * np.exp((2 - TWEEDIE_POWER) * logs))
    return np.column_stack([typical, mean, _ridge(features, np.log(labels + OFFSET), weights * (labels + OFFSET))])


def network_inputs(maker: FeatureMaker, regressions: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.hstack([rows[:, maker.pooled_columns], _with_bends(maker, rows) @ regressions[:-1] + regressions[-1]])


def _with_bends(maker: FeatureMaker, rows: np.ndarray) -> np.ndarray:
    local = rows[:, maker.local_columns]
    return np.hstack([rows, *(np.maximum(local - bend, 0) for bend in _BENDS)])


def _ridge(features: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Slopes and then the intercept, which is not penalised."""
    weights = weights / weights.sum(dtype=np.float64)
    centre, level, roots = weights @ features, weights @ labels, np.sqrt(weights)
    scaled = (features - centre) * roots[:, None]
    slopes = np.linalg.solve(scaled.T @ scaled + _RIDGE * np.eye(len(centre)), scaled.T @ ((labels - level) * roots))
    return np.r_[slopes, level - centre @ slopes].astype(np.float32)
