"""The same cell as another lab or peak caller might have reported it, so that a network learns no caller's habits."""

import numpy as np
from scipy.stats import rankdata

from epicast.epitome.panel.peaks import merge_peaks


def recall_peaks(peaks: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """One chromosome's peaks, at random thinned, widened or narrowed, and stripped of summits or scores."""
    peaks = peaks.copy()
    if len(peaks) < 2:
        return peaks
    if rng.random() < 0.5:
        strength = peaks["strength"] + rng.normal(0, rng.uniform(5, 60), len(peaks))
        kept = strength >= np.quantile(strength, rng.uniform(0, 0.65))
        peaks = peaks[kept]
        peaks["strength"] = _ranks(strength[kept])
    shape = rng.random()
    if shape < 0.3:
        left, right = rng.uniform(50, 500) * (0.3 + peaks["strength"] / 255) * rng.uniform(0.5, 1.5, (2, len(peaks)))
        peaks["start"], peaks["end"] = np.maximum(peaks["start"] - left, 0), np.minimum(peaks["end"] + right, size)
        peaks = merge_peaks(peaks[np.argsort(peaks["start"])])
    elif shape < 0.45:
        half = int(rng.integers(75, 250))
        peaks["start"] = np.maximum(peaks["start"], peaks["summit"] - half)
        peaks["end"] = np.minimum(peaks["end"], peaks["summit"] + half)
    widths = peaks["end"] - peaks["start"]
    if rng.random() < 0.25:
        peaks["summit"] = peaks["start"] + widths // 2
    if rng.random() < 0.12:
        peaks["strength"] = _ranks(widths)
    return peaks


def _ranks(values: np.ndarray) -> np.ndarray:
    return 256 * (rankdata(values) - 0.5) / len(values)
