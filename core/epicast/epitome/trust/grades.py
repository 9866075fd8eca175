"""The precision to expect of a target's called peaks in a new cell, and a plain word for it."""

import json
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from epicast.epitome.trust.calibration import Calibration, OperatingPoint
from epicast.epitome.trust.overlap import Overlap
from epicast.io.containers import PRETRAINED_FOLDER
from epicast.names import is_histone

RULE_FILE = PRETRAINED_FOLDER / "precision-ranges.json"
QUANTILES = (0.15, 0.5, 0.85)
NO_BETTER = "no better than average"
# Each grade needs at least this typical precision.
GRADES = {"good": 0.6, "fair": 0.35, "poor": 0.0}
# Peaks per megabase of the shallowest and the deepest queries that the rule was fitted on.
SHALLOW, DEEP = 8, 60
# Places among the `range_inputs`, after the constant.
_PRECISION, _LOWEST_PRECISION = 1, 2


class PrecisionRange(NamedTuple):
    low: float
    typical: float
    high: float


def range_inputs(
    target: str, calibration: Calibration, point: OperatingPoint, references: int, overlap: Overlap, depth: float
) -> list[float]:
    """What the rule knows of a target on a panel, and of a query with `depth` peaks per megabase."""
    precision, estimated, histone = _stretched(point.precision), not calibration.measured, is_histone(target)
    of_target = [
        precision,
        _stretched(point.lowest_precision),
        estimated,
        estimated * precision,
        1 / max(references, 1),
    ]
    of_peaks = [np.log(overlap.cover), overlap.at_home, overlap.abroad]
    of_query = [shallowness(depth), histone * shallowness(depth)]
    return [float(value) for value in (1, *of_target, *of_peaks, histone, *of_query)]


def shallowness(depth: float) -> float:
    return float(np.log(DEEP / np.clip(depth, SHALLOW, DEEP)))


def fit_rule(inputs: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """A median regression of the precisions that held-out cells gave on their `range_inputs`.

    The result has a row of weights for each of `QUANTILES`, and then the lowest and the highest inputs that it saw.
    Five cells cannot say how the spread depends on the inputs, so the rows differ only in the weight of the constant.
    """
    from sklearn.linear_model import QuantileRegressor

    median = QuantileRegressor(alpha=0, fit_intercept=False).fit(inputs, _stretched(precisions)).coef_
    weights = np.tile(median, (len(QUANTILES), 1))
    weights[:, 0] += np.quantile(_stretched(precisions) - inputs @ median, QUANTILES)
    return np.array([*weights, inputs.min(axis=0), inputs.max(axis=0)])


def precision_range(inputs: list[float], rule: np.ndarray | None = None) -> PrecisionRange:
    """By default from the rule that was fitted on ENCODE's cells."""
    *weights, lowest, highest = _shipped_rule() if rule is None else rule
    stretched = np.array(weights) @ np.clip(inputs, lowest, highest)
    # Whatever the rule says, promise no more than validation gave: in its worst cell, and over all its cells.
    stretched = np.minimum(stretched, [inputs[_LOWEST_PRECISION], inputs[_PRECISION], np.inf])
    stretched[0] = stretched[:2].min()
    return PrecisionRange(*np.round(np.sin(np.clip(stretched, 0, np.pi / 2)) ** 2, 2).tolist())


def grade(calibration: Calibration, expected: PrecisionRange) -> str:
    if not calibration.beats_average:
        return NO_BETTER
    return next(word for word, least in GRADES.items() if expected.typical >= least)


def _stretched(precision: Any) -> Any:
    """Shares near 0 and 1 vary less than those in between. On this scale they vary alike."""
    return np.arcsin(np.sqrt(precision))


@cache
def _shipped_rule() -> np.ndarray:
    return np.array(json.loads(RULE_FILE.read_text()))
