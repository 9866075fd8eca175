"""The same cell as another lab or peak caller might have reported it, so that a network learns no caller's habits."""

import numpy as np
from scipy.stats import rankdata

from epicast.epitome.panel.peaks import merge_peaks

_CHANCE_THINNED, _CHANCE_WIDENED, _CHANCE_NARROWED = 0.5, 0.3, 0.15
_CHANCE_WITHOUT_SUMMITS, _CHANCE_WITHOUT_SCORES = 0.25, 0.12
# Ranges to draw from: noise in strength (of 255), the share of peaks lost, bases added to a side, and half a width.
_STRENGTH_NOISE, _SHARE_LOST, _BASES_ADDED, _HALF_WIDTH = (5, 60), (0, 0.65), (50, 500), (75, 250)
_GROWTH_OF_WEAKEST = 0.3


def recall_peaks(peaks: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """One chromosome's peaks, at random thinned, widened or narrowed, and stripped of summits or scores."""
    peaks = peaks.copy()
    if len(peaks) < 2:
        return peaks
    if rng.random() < _CHANCE_THINNED:
        strength = peaks["strength"] + rng.normal(0, rng.uniform(*_STRENGTH_NOISE), len(peaks))
        kept = strength >= np.quantile(strength, rng.uniform(*_SHARE_LOST))
        peaks = peaks[kept]
        peaks["strength"] = _ranks(strength[kept])
    shape = rng.random()
    if shape < _CHANCE_WIDENED:
        growth = rng.uniform(*_BASES_ADDED) * (_GROWTH_OF_WEAKEST + peaks["strength"] / 255)
        left, right = growth * rng.uniform(0.5, 1.5, (2, len(peaks)))
        peaks["start"], peaks["end"] = np.maximum(peaks["start"] - left, 0), np.minimum(peaks["end"] + right, size)
        peaks = merge_peaks(peaks[np.argsort(peaks["start"])])
    elif shape < _CHANCE_WIDENED + _CHANCE_NARROWED:
        half = int(rng.integers(*_HALF_WIDTH))
        peaks["start"] = np.maximum(peaks["start"], peaks["summit"] - half)
        peaks["end"] = np.minimum(peaks["end"], peaks["summit"] + half)
    widths = peaks["end"] - peaks["start"]
    if rng.random() < _CHANCE_WITHOUT_SUMMITS:
        peaks["summit"] = peaks["start"] + widths // 2
    if rng.random() < _CHANCE_WITHOUT_SCORES:
        peaks["strength"] = _ranks(widths)
    return peaks


def _ranks(values: np.ndarray) -> np.ndarray:
    return 256 * (rankdata(values) - 0.5) / len(values)
