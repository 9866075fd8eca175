"""What a track of peaks looks like from chosen bins. The cost follows the peaks and bins, not the genome."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numba
import numpy as np

from epicast.epitome.panel.peaks import BIN_SIZE

LOCAL_CHANNELS = ("marked", "covered", "strength", "summit", "strong_summit", "near", "around", "depth")
MARKED, COVERED, STRENGTH, SUMMIT, STRONG_SUMMIT, NEAR, AROUND, DEPTH = range(len(LOCAL_CHANNELS))
_SUMMIT_REACH, _NEAR_REACH, _AROUND_REACH = 400, 1000, 2400
# Wide windows are summed on a coarse grid. These radii, in its cells, reach about 2, 6, 17, 50 and 200 kb.
GRID_BINS = 8
WIDE_RADII = (1, 3, 10, 31, 125)


@dataclass(frozen=True)
class Rows:
    """Sorted, distinct bins (at least one) of a chromosome of `length` bins."""

    bins: np.ndarray
    length: int

    def __len__(self) -> int:
        return len(self.bins)

    @cached_property
    def before(self) -> np.ndarray:
        """For each bin from the first row's to the one after the last row's, how many rows come before it."""
        gaps = np.diff(self.bins, prepend=self.bins[0] - 1, append=self.bins[-1] + 1)
        return np.repeat(np.arange(len(gaps), dtype=np.int32), gaps)

    def places_of(self, bins: np.ndarray) -> np.ndarray:
        """The row of each of `bins`, which are among these."""
        return self.before.take(bins - self.bins[0]).astype(np.intp)


@numba.njit(inline="always")
def _rows_before(bins: np.ndarray, before: np.ndarray, place: int) -> int:
    """`Rows.before` for any bin, also outside the rows or the chromosome."""
    return before[min(max(place - bins[0], 0), len(before) - 1)]


@lru_cache(maxsize=4096)
def strength_scale(peaks_per_megabase: float) -> np.ndarray:
    """A weight from 0 to 1 for each stored strength, by how many stronger peaks a megabase holds.

    A stricter caller drops the weak peaks, and the others keep their weight.
    """
    stronger = (255.5 - np.arange(256)) / 256 * peaks_per_megabase
    return np.maximum(1 - np.log1p(stronger) / np.log(150), 0.05).astype(np.float32)


def local_profile(peaks: np.ndarray, scale: np.ndarray, rows: Rows) -> np.ndarray:
    """(LOCAL_CHANNELS, rows): the peaks on and within 2.4 kb of each bin."""
    profile = np.zeros((len(LOCAL_CHANNELS), len(rows)), np.float32)
    _paint_local(peaks, scale, rows.bins, rows.before, profile)
    return profile


@numba.njit(inline="always")
def _within_reach(peaks: np.ndarray, bins: np.ndarray) -> np.ndarray:
    first = np.searchsorted(peaks["end"], bins[0] * BIN_SIZE - _AROUND_REACH)
    return peaks[first : np.searchsorted(peaks["start"], (bins[-1] + 1) * BIN_SIZE + _AROUND_REACH)]


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _paint_local(peaks: np.ndarray, scale: np.ndarray, bins: np.ndarray, before: np.ndarray, out: np.ndarray) -> None:
    for peak in _within_reach(peaks, bins):
        start, end, summit, weight = peak["start"], peak["end"], peak["summit"], scale[peak["strength"]]
        first = _rows_before(bins, before, (start - _AROUND_REACH) // BIN_SIZE)
        stop = _rows_before(bins, before, (end + _AROUND_REACH) // BIN_SIZE + 1)
        for row in range(first, stop):
            middle = bins[row] * BIN_SIZE + BIN_SIZE // 2
            overlap = min(end, middle + BIN_SIZE // 2) - max(start, middle - BIN_SIZE // 2)
            if overlap > 0:
                out[MARKED, row] = 1
                out[COVERED, row] += overlap * (1 / BIN_SIZE)
                out[STRENGTH, row] = max(out[STRENGTH, row], weight)
            distance = abs(middle - summit)
            closeness = 1 - distance * (1 / _SUMMIT_REACH)
            out[SUMMIT, row] = max(out[SUMMIT, row], closeness)
            out[STRONG_SUMMIT, row] = max(out[STRONG_SUMMIT, row], closeness * weight)
            out[NEAR, row] += weight * max(1 - distance * (1 / _NEAR_REACH), 0)
            out[AROUND, row] += weight * max(1 - distance * (1 / _AROUND_REACH), 0)
            inside = min(middle - start, end - middle)
            out[DEPTH, row] = max(out[DEPTH, row], min(0.5 + inside * (0.5 / _AROUND_REACH), 1))


def strength_profile(tracks: Iterable[tuple[np.ndarray, np.ndarray]], rows: Rows, summits: bool = False) -> np.ndarray:
    """(rows,): the mean over (peaks, scale) pairs of the weight of the peaks on a bin, or of the `summits` near it."""
    total, count = np.zeros(len(rows), np.float32), 0
    for peaks, scale in tracks:
        (_add_summits if summits else _add_strength)(peaks, scale, rows.bins, rows.before, total)
        count += 1
    return total / np.float32(max(count, 1))


@numba.njit(nogil=True, cache=True)
def _add_strength(peaks: np.ndarray, scale: np.ndarray, bins: np.ndarray, before: np.ndarray, out: np.ndarray) -> None:
    done = 0
    for peak in _within_reach(peaks, bins):
        first = _rows_before(bins, before, peak["start"] // BIN_SIZE)
        stop = _rows_before(bins, before, (peak["end"] - 1) // BIN_SIZE + 1)
        for row in range(max(first, done), stop):
            out[row] += scale[peak["strength"]]
        done = stop


@numba.njit(nogil=True, cache=True)
def _add_summits(peaks: np.ndarray, scale: np.ndarray, bins: np.ndarray, before: np.ndarray, out: np.ndarray) -> None:
    for peak in _within_reach(peaks, bins):
        summit = peak["summit"]
        first = _rows_before(bins, before, (summit - _SUMMIT_REACH) // BIN_SIZE)
        stop = _rows_before(bins, before, (summit + _SUMMIT_REACH) // BIN_SIZE + 1)
        for row in range(first, stop):
            distance = abs(bins[row] * BIN_SIZE + BIN_SIZE // 2 - summit)
            out[row] += scale[peak["strength"]] * max(1 - distance * (1 / _SUMMIT_REACH), 0)


def grid_totals(tracks: Iterable[tuple[np.ndarray, np.ndarray]], length: int, summits: bool = False) -> np.ndarray:
    """Running totals over the coarse grid of the mean share that peaks cover, or of their weighted `summits`."""
    grid, count = np.zeros(-(-length // GRID_BINS) + 1), 0
    for peaks, scale in tracks:
        _paint_grid(peaks, scale, summits, grid[1:])
        count += 1
    grid /= max(count, 1)
    return np.cumsum(grid, out=grid)


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _paint_grid(peaks: np.ndarray, scale: np.ndarray, summits: bool, grid: np.ndarray) -> None:
    size = GRID_BINS * BIN_SIZE
    for peak in peaks:
        if summits:
            grid[peak["summit"] // size] += scale[peak["strength"]]
        else:
            for cell in range(peak["start"] // size, (peak["end"] - 1) // size + 1):
                grid[cell] += (min(peak["end"], (cell + 1) * size) - max(peak["start"], cell * size)) / size


def wide_profile(totals: np.ndarray, rows: Rows) -> np.ndarray:
    """(WIDE_RADII, rows): the root of the mean of `grid_totals` in each window around a bin."""
    profile = np.empty((len(WIDE_RADII), len(rows)), np.float32)
    _window_means(totals, rows.bins, profile)
    return profile


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _window_means(totals: np.ndarray, bins: np.ndarray, out: np.ndarray) -> None:
    for window, radius in enumerate(WIDE_RADII):
        for row in range(len(bins)):
            cell = bins[row] // GRID_BINS
            first, stop = max(cell - radius, 0), min(cell + radius + 1, len(totals) - 1)
            out[window, row] = np.sqrt(np.float32(totals[stop] - totals[first]) / np.float32(stop - first))


def nearest_peaks(peaks: np.ndarray, scale: np.ndarray, rows: Rows) -> np.ndarray:
    """(6, rows): distance, weight and width of the nearest summit, and of the nearest on the other side."""
    middles = rows.bins * BIN_SIZE + BIN_SIZE // 2
    first, last = np.searchsorted(peaks["summit"], middles[[0, -1]])
    peaks = peaks[max(first - 1, 0) : last + 1]
    summits = np.concatenate([[-(1 << 40)], peaks["summit"], [1 << 40]])
    weights = np.pad(scale[peaks["strength"]], 1)
    widths = np.pad(np.log(np.clip(peaks["end"] - peaks["start"], 100, 5000) / 100, dtype=np.float32), 1)
    right = np.searchsorted(summits, middles)
    nearer = right - (middles - summits[right - 1] <= summits[right] - middles)
    columns = []
    for peak in (nearer, 2 * right - 1 - nearer):
        distance = np.minimum(np.abs(summits[peak] - middles), 100_000).astype(np.float32)
        columns += [np.log1p(distance / 50), weights[peak], widths[peak]]
    return np.array(columns)
