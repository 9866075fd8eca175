"""The paper's MMMN summary of a bin: the maximum, minimum, mean and number of distinct values of its bases."""

import numba
import numpy as np

from epicast.genome.bins import BIN_SIZE


@numba.njit(cache=True, nogil=True)
def mmmn(bases: np.ndarray) -> np.ndarray:
    """(4, bins) float32 from one float64 a base, where NaN counts as 0 and may be overwritten.

    A short last bin is summarised over the bases that it has.
    """
    summary = np.empty((4, -(-len(bases) // BIN_SIZE)), np.float32)
    bits = bases.view(np.uint64)
    for index in range(summary.shape[1]):
        first = index * BIN_SIZE
        # Most bins hold one value, which a loop without branches finds in a few instructions.
        if first + BIN_SIZE <= len(bases):
            changes = np.uint64(0)
            for base in range(1, BIN_SIZE):
                changes |= bits[np.uint64(first + base)] ^ bits[np.uint64(first)]
            if not changes:
                value = 0.0 if np.isnan(bases[first]) else bases[first]
                summary[0, index] = summary[1, index] = summary[2, index] = value
                summary[3, index] = 1
                continue
        summary[0, index], summary[1, index], summary[2, index], summary[3, index] = _summary(
            bases[first : first + BIN_SIZE]
        )
    return summary


@numba.njit(cache=True, nogil=True)
def _summary(values: np.ndarray) -> tuple[float, float, float, int]:
    highest, lowest, total, distinct = -np.inf, np.inf, 0.0, 0
    for base in range(len(values)):
        if np.isnan(values[base]):
            values[base] = 0
        value = values[base]
        total += value
        if base == 0 or value != values[base - 1]:
            is_new = True
            if lowest <= value <= highest:
                for earlier in range(base - 1):
                    is_new &= values[earlier] != value
            distinct += is_new
            highest, lowest = max(highest, value), min(lowest, value)
    return highest, lowest, total / len(values), distinct
