"""The same cell as another lab or peak caller might have reported it, so that a network learns no caller's habits."""

import numpy as np
from scipy.stats import rankdata

from epicast.epitome.panel.peaks import meets, merge_peaks

_CHANCE_THINNED, _CHANCE_WIDENED, _CHANCE_NARROWED = 0.5, 0.3, 0.15
_CHANCE_WITHOUT_SUMMITS, _CHANCE_WITHOUT_SCORES = 0.25, 0.12
# Ranges to draw from: noise in strength (of 255), the share of peaks lost, bases added to a side, and half a width.
_STRENGTH_NOISE, _SHARE_LOST, _BASES_ADDED, _HALF_WIDTH = (5, 60), (0, 0.65), (50, 500), (75, 250)
_GROWTH_OF_WEAKEST = 0.3
_CHANCE_SHALLOW, _CHANCE_SPLIT = 0.5, 0.5
# Ranges for a shallow ATAC-seq experiment: bases added to a side, the log of the noise, and the share of peaks kept.
_SHALLOW_MARGIN, _SHALLOW_NOISE, _SHALLOW_SHARE = (50, 300), (0.3, 1.3), (0.08, 0.5)
_SHALLOW_REACH_OF_WEAKEST, _SHALLOW_REACH_OF_STRONGEST = (35, 200), (100, 900)
# How far the log of a peak's reads rises from the weakest peak to the strongest.
_LOG_READS_RANGE = 3


def recall_peaks(peaks: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """One chromosome's peaks, at random thinned, widened or narrowed, and stripped of summits or scores."""
    peaks = peaks.copy()
    if len(peaks) < 2:
        return peaks
    if rng.random() < _CHANCE_SHALLOW:
        peaks = _shallow(peaks, size, rng)
    elif rng.random() < _CHANCE_THINNED:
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


def _shallow(peaks: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """With few reads, neighbouring peaks are called as one, and only the sites with most reads are called at all."""
    margin = int(rng.integers(*_SHALLOW_MARGIN))
    peaks["start"], peaks["end"] = np.maximum(peaks["start"] - margin, 0), np.minimum(peaks["end"] + margin, size)
    sites = merge_peaks(peaks)
    site_of_peak = np.searchsorted(sites["start"], peaks["start"], "right") - 1
    summed = np.bincount(site_of_peak, np.exp(_LOG_READS_RANGE * (peaks["strength"] / 255) ** 2))
    reads = summed * rng.lognormal(0, rng.uniform(*_SHALLOW_NOISE), len(summed))
    kept = reads >= np.quantile(reads, 1 - np.exp(rng.uniform(*np.log(_SHALLOW_SHARE))))
    sites = sites[kept]
    sites["strength"] = _ranks(reads[kept])
    # The weaker a site, the less of it rises above the caller's cut-off.
    weakest, strongest = rng.uniform(*_SHALLOW_REACH_OF_WEAKEST), rng.uniform(*_SHALLOW_REACH_OF_STRONGEST)
    reach = (weakest + (strongest - weakest) * (sites["strength"] / 255) ** 2).astype(np.int32)
    sites["start"] = np.maximum(sites["start"], sites["summit"] - reach)
    sites["end"] = np.minimum(sites["end"], sites["summit"] + reach)
    if rng.random() < _CHANCE_SPLIT:
        # Some callers report each hump of a strong site as a narrow peak of its own.
        is_hump = (kept & (reads >= np.quantile(reads[kept], 0.5)))[site_of_peak] & (peaks["strength"] > 128)
        humps = peaks[is_hump & ~meets(sites, peaks["summit"], int(weakest))]
        humps["start"], humps["end"] = (
            np.maximum(humps["summit"] - weakest, 0),
            np.minimum(humps["summit"] + weakest, size),
        )
        humps["strength"] //= 2
        both = np.concatenate([sites, humps])
        sites = merge_peaks(both[np.argsort(both["start"])])
    return sites


def _ranks(values: np.ndarray) -> np.ndarray:
    return 256 * (rankdata(values) - 0.5) / len(values)
