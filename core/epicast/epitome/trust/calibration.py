"""Turning a method's scores into probabilities and peak calls, by leaving out one reference cell at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from epicast.epitome.metrics import auprc_of_counts
from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY, Chromosome, Panel
from epicast.epitome.query import panel_query
from epicast.epitome.segments import Method, Segments, joined, region_scores, score_segments
from epicast.execution import map_tasks

MOST_CELLS_LEFT_OUT = 8
DECIMALS = 4
_LOGIT_RANGE = (-20, 20)
_LOGITS = np.linspace(-19.99, 19.99, 2000)
_THRESHOLDS = np.arange(1, 100) / 100
# Precision among fewer calls than this is mostly luck.
_FEWEST_CALLS = 20
_TIMES_CHANCE = 2
# The median slope of the factors that were validated from one reference.
_SLOPE_OF_LIKE_TARGETS = 1.0
_QUERIES_PER_ESTIMATE = 3


class OperatingPoint(NamedTuple):
    threshold: float
    precision: float
    recall: float
    lowest_precision: float


@dataclass(frozen=True)
class Calibration:
    """Platt scaling of one target, and its precision and recall at probabilities 0.01 to 0.99.

    Unless it was `measured` on cells that were left out, the figures are what the probabilities themselves imply.
    `precision` pools those cells, and `lowest_precision` is the worst one's. `share_bound` is that of all bins.
    """

    slope: float
    intercept: float
    precision: list[float]
    recall: list[float]
    measured: bool = True
    auprc: float | None = None
    auprc_of_average: float | None = None
    share_bound: float = 0.0
    lowest_precision: list[float] | None = None

    @property
    def beats_average(self) -> bool:
        """False only where validation showed no gain over the references' average, or calls close to chance."""
        if self.auprc is None or self.auprc_of_average is None:
            return True
        precision_needed = min(_TIMES_CHANCE * self.share_bound, (1 + self.share_bound) / 2)
        return self.auprc > self.auprc_of_average and self.best_point.precision >= precision_needed

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Rounded, so that a bigWig can join the long stretches of next to nothing."""
        half = np.float32(self.slope / 2) * logits + np.float32(self.intercept / 2)
        return np.round(0.5 + 0.5 * np.tanh(half), DECIMALS)

    def operating_point(self, precision: float | None = None) -> OperatingPoint | None:
        """The threshold of best F1, or the lowest that was measured to reach `precision`, if any was."""
        precisions, recalls = np.array(self.precision), np.array(self.recall)
        if precision is None:
            best = np.argmax(precisions * recalls / np.maximum(precisions + recalls, 1e-9))
        elif self.measured and precisions.max() >= precision:
            best = np.argmax(precisions >= precision)
        else:
            return None
        lowest = (self.lowest_precision or self.precision)[best]
        return OperatingPoint(float(_THRESHOLDS[best]), self.precision[best], self.recall[best], lowest)

    @property
    def best_point(self) -> OperatingPoint:
        point = self.operating_point()
        assert point is not None
        return point


def score_feature_rows(
    method: Method, target: str, features: np.ndarray, owner: np.ndarray, lines: np.ndarray
) -> np.ndarray:
    """Regions' scores from rows of features, each row's region (`owner`, sorted) and each region's Platt line."""
    slope, intercept = lines[owner].T
    probabilities = Calibration(slope, intercept, [], []).probabilities(method.logits(target, features))
    edges = np.searchsorted(owner, np.arange(len(lines) + 1))
    return region_scores(probabilities, edges[:-1], edges[1:])


def fit_calibrations(method: Method, panel: Panel, targets: Sequence[str], chrom: str) -> dict[str, Calibration]:
    """Calibrate each target as if it were alone: measured where two references have it on `chrom`, else estimated."""
    found = _measured(method, panel, targets, chrom)
    # A target that lacks `chrom` can be estimated on any other chromosome.
    for other in dict.fromkeys([chrom, *panel.genome.names]):
        if lacking := [target for target in targets if target not in found and panel.measured_in(target, other)]:
            found |= _estimated(method, panel, lacking, other)
    return found


def _logits(method: Method, panel: Panel, references: Chromosome, cell: str, targets: list[str]) -> dict[str, Segments]:
    query = panel_query(panel, cell, method.similarity)
    return joined(score_segments(method, panel, references, query, targets), targets)


def _histogram(logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.histogram(np.clip(logits, *_LOGIT_RANGE), len(_LOGITS), _LOGIT_RANGE, weights=weights)[0]


def _measured(method: Method, panel: Panel, targets: Sequence[str], chrom: str) -> dict[str, Calibration]:
    chromosome = panel.read(chrom)
    left_out: dict[str, list[str]] = {}
    for target in targets:
        cells = [cell for cell in _possible_queries(method, chromosome) if cell in chromosome.of(target)]
        if len(cells) > 1:
            for cell in cells[:: math.ceil(len(cells) / MOST_CELLS_LEFT_OUT)]:
                left_out.setdefault(cell, []).append(target)

    def count(cell: str) -> dict[str, tuple[np.ndarray, float]]:
        """By target, negative and positive bins by logit, and the auPRC of the other cells' average."""
        others, counts = chromosome.without([cell]), {}
        for target, segments in _logits(method, panel, others, cell, left_out[cell]).items():
            observed = marked_bins([chromosome.of(target)[cell]], chromosome.bins) & ~chromosome.blacklisted
            bound_bins = np.flatnonzero(observed)
            positive = np.searchsorted(bound_bins, segments.stop) - np.searchsorted(bound_bins, segments.first)
            by_label = (segments.stop - segments.first - positive, positive)
            votes = sum(marked_bins([peaks], len(observed)).astype(np.int32) for peaks in others.of(target).values())
            by_votes = np.bincount((2 * votes + observed)[~chromosome.blacklisted], minlength=2 * len(panel.cells))
            if positive.any() and by_label[0].any():
                histogram = np.array([_histogram(segments.values, bins) for bins in by_label])
                counts[target] = histogram, auprc_of_counts(by_votes.reshape(-1, 2).T)
        return counts

    by_target: dict[str, list[tuple[np.ndarray, float]]] = {}
    for counts in map_tasks(count, list(left_out), "Calibrating"):
        for target, result in counts.items():
            by_target.setdefault(target, []).append(result)
    return {target: _pooled(*zip(*results, strict=True)) for target, results in by_target.items()}


def _pooled(histograms: Sequence[np.ndarray], averages: Sequence[float]) -> Calibration:
    """One calibration from each left-out cell's histogram, and the auPRC that the others' average had there."""
    total = np.sum(histograms, axis=0)
    fitted = fit_platt(total)
    by_cell = np.array([_with_curves(fitted.slope, fitted.intercept, histogram).precision for histogram in histograms])
    # A precision of 0 stands for too few calls to judge.
    lowest = np.where(by_cell > 0, by_cell, fitted.precision).min(axis=0)
    return replace(
        fitted,
        auprc=round(float(np.mean(list(map(auprc_of_counts, histograms)))), 4),
        auprc_of_average=round(float(np.mean(averages)), 4),
        share_bound=round(float(total[1].sum() / total.sum()), 6),
        lowest_precision=lowest.tolist(),
    )


def _estimated(method: Method, panel: Panel, targets: list[str], chrom: str) -> dict[str, Calibration]:
    """Without a cell to check on, other cells are taken to have as many bound bins as the reference has."""
    chromosome = panel.read(chrom)
    possible, by_query = _possible_queries(method, chromosome), dict[str, list[str]]()
    for target in targets:
        strangers = [cell for cell in possible if cell not in chromosome.of(target)] or possible
        for cell in strangers[:_QUERIES_PER_ESTIMATE]:
            by_query.setdefault(cell, []).append(target)
    histograms: dict[str, list[np.ndarray]] = {}
    scored = map_tasks(
        lambda cell: _logits(method, panel, chromosome, cell, by_query[cell]), list(by_query), "Calibrating"
    )
    for by_target in scored:
        for target, (first, stop, logits) in by_target.items():
            histograms.setdefault(target, []).append(_histogram(logits, stop - first))
    calibrations = {}
    for target, own in histograms.items():
        bound = np.mean([marked_bins([peaks], chromosome.bins).sum() for peaks in chromosome.of(target).values()])
        if 0 < bound < own[0].sum():
            calibrations[target] = estimate_platt(np.mean(own, axis=0), float(bound))
    return calibrations


def _possible_queries(method: Method, chromosome: Chromosome) -> list[str]:
    cells = sorted(chromosome.of(ACCESSIBILITY))
    return [cell for cell in cells if all(cell in chromosome.of(assay) for assay in method.similarity)]


def estimate_platt(histogram: np.ndarray, bound: float) -> Calibration:
    """From counts of bins by logit, the line of usual slope under which `bound` of them are expected to be."""
    from scipy.optimize import brentq
    from scipy.special import expit

    slope = _SLOPE_OF_LIKE_TARGETS
    intercept = brentq(lambda shift: histogram @ expit(slope * _LOGITS + shift) - bound, -60, 60)
    chances = expit(slope * _LOGITS + intercept)
    return replace(_with_curves(slope, intercept, histogram * np.array([1 - chances, chances])), measured=False)


def fit_platt(histogram: np.ndarray) -> Calibration:
    """From counts of negative (row 0) and positive (row 1) bins by logit."""
    from sklearn.linear_model import LogisticRegression

    label, column = np.nonzero(histogram)
    # The lowest column holds the bins that the paper's method scores 0, which stay 0.
    scored = column > 0
    slope, intercept = 1.0, 0.0
    if len(set(label[scored])) == 2:
        regression = LogisticRegression(solver="newton-cholesky", tol=1e-8)
        regression.fit(_LOGITS[column[scored], None], label[scored], sample_weight=histogram[label, column][scored])
        slope, intercept = max(float(regression.coef_[0, 0]), 0.01), float(regression.intercept_[0])
    return _with_curves(slope, intercept, histogram)


def _with_curves(slope: float, intercept: float, histogram: np.ndarray) -> Calibration:
    called = Calibration(slope, intercept, [], []).probabilities(_LOGITS) >= _THRESHOLDS[:, None]
    false, true = histogram @ called.T
    precision = np.where(true + false >= _FEWEST_CALLS, true / np.maximum(true + false, 1), 0)
    return Calibration(slope, intercept, precision.round(4).tolist(), (true / histogram[1].sum()).round(4).tolist())
