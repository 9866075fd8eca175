"""Turning a method's scores into probabilities and peak calls, by leaving out one reference cell at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.panel.view import Panel
from epicast.epitome.query import panel_query
from epicast.epitome.segments import Method, region_scores, segment_features, segment_logits
from epicast.errors import EpicastError
from epicast.execution import map_tasks

MOST_CELLS_LEFT_OUT = 8
DECIMALS = 4
_LOGIT_EDGES = np.linspace(-20, 20, 2001)
_THRESHOLDS = np.arange(1, 100) / 100
# Precision among fewer calls than this is mostly luck.
_FEWEST_CALLS = 20


@dataclass(frozen=True)
class Calibration:
    """Platt scaling of one target, and the validation precision and recall at probabilities 0.01 to 0.99."""

    slope: float
    intercept: float
    precision: list[float]
    recall: list[float]

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Rounded, so that a bigWig can join the long stretches of next to nothing."""
        half = np.float32(self.slope / 2) * logits + np.float32(self.intercept / 2)
        return np.round(0.5 + 0.5 * np.tanh(half), DECIMALS)

    def operating_point(self, target: str, precision: float | None = None) -> dict[str, float]:
        """The threshold of best F1, or the lowest that reaches `precision`, with what it gave in validation."""
        precisions, recalls = np.array(self.precision), np.array(self.recall)
        if precision is None:
            best = np.argmax(precisions * recalls / np.maximum(precisions + recalls, 1e-9))
        elif precisions.max() >= precision:
            best = np.argmax(precisions >= precision)
        else:
            raise EpicastError(
                f"No threshold reaches a precision of {precision:g} for {target} in validation. "
                f"The highest is {np.floor(precisions.max() * 100) / 100:g}."
            )
        return {"threshold": float(_THRESHOLDS[best]), "precision": self.precision[best], "recall": self.recall[best]}


def score_feature_rows(
    method: Method, target: str, features: np.ndarray, owner: np.ndarray, lines: np.ndarray
) -> np.ndarray:
    """Regions' scores from rows of features, each row's region (`owner`, sorted) and each region's Platt line."""
    slope, intercept = lines[owner].T
    probabilities = Calibration(slope, intercept, [], []).probabilities(method.logits(target, features))
    edges = np.searchsorted(owner, np.arange(len(lines) + 1))
    return region_scores(probabilities, edges[:-1], edges[1:])


def fit_calibrations(method: Method, panel: Panel, targets: Sequence[str], chrom: str) -> dict[str, Calibration]:
    """Calibrate the targets that at least two references have on `chrom`. Each is fitted as if it were alone."""
    chromosome = panel.read(chrom)
    left_out: dict[str, list[str]] = {}
    for target in targets:
        cells = [cell for cell in panel.references(target, method.similarity) if cell in chromosome.of(target)]
        for cell in cells[:: -(-len(cells) // MOST_CELLS_LEFT_OUT)] if len(cells) > 1 else ():
            left_out.setdefault(cell, []).append(target)

    def count(cell: str) -> dict[str, np.ndarray]:
        query = panel_query(panel, cell, method.similarity)
        features = segment_features(method, panel, chromosome.without([cell]), query, left_out[cell])
        scored = segment_logits(method, left_out[cell], features)
        counts = {}
        for target, segments in scored.items():
            before = np.r_[0, np.cumsum(marked_bins([chromosome.of(target)[cell]], chromosome.bins))]
            positive = before[segments.stop] - before[segments.first]
            logits = np.clip(segments.values, _LOGIT_EDGES[0], _LOGIT_EDGES[-1])
            by_label = (segments.stop - segments.first - positive, positive)
            counts[target] = np.array([np.histogram(logits, _LOGIT_EDGES, weights=bins)[0] for bins in by_label])
        return counts

    totals: dict[str, np.ndarray] = {}
    for counts in map_tasks(count, list(left_out), "Calibrating"):
        for target, histogram in counts.items():
            totals[target] = totals.get(target, 0) + histogram
    return {target: fit_platt(histogram) for target, histogram in totals.items() if histogram.sum(axis=1).all()}


def fit_platt(histogram: np.ndarray) -> Calibration:
    """From counts of negative (row 0) and positive (row 1) bins by logit."""
    from sklearn.linear_model import LogisticRegression

    logits = (_LOGIT_EDGES[1:] + _LOGIT_EDGES[:-1]) / 2
    label, column = np.nonzero(histogram)
    # The lowest column holds the bins that the paper's method scores 0, which stay 0.
    scored = column > 0
    slope, intercept = 1.0, 0.0
    if len(set(label[scored])) == 2:
        regression = LogisticRegression(solver="newton-cholesky", tol=1e-8)
        regression.fit(logits[column[scored], None], label[scored], sample_weight=histogram[label, column][scored])
        slope, intercept = max(float(regression.coef_[0, 0]), 0.01), float(regression.intercept_[0])
    called = Calibration(slope, intercept, [], []).probabilities(logits) >= _THRESHOLDS[:, None]
    false, true = histogram @ called.T
    precision = np.where(true + false >= _FEWEST_CALLS, true / np.maximum(true + false, 1), 0)
    return Calibration(slope, intercept, precision.round(4).tolist(), (true / histogram[1].sum()).round(4).tolist())
