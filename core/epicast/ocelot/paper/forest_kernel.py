"""The compiled loop that runs a `Forest`, apart so that only its users wait for Numba."""

import numba
import numpy as np

_BLOCK = 2048


@numba.njit(cache=True, nogil=True)
def sweep(
    data: np.ndarray,
    bins: int,
    starts: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    """Apply every split to a block of neighbouring bins. That is more comparisons than walking down each tree,
    but they have no branches and run many bins to an instruction."""
    splits = threshold.shape[1]
    total = np.zeros(bins, np.float32)
    nodes = np.empty(_BLOCK, np.uint8)
    for first in range(0, bins, _BLOCK):
        count = min(_BLOCK, bins - first)
        sums = total[first : first + count]
        for tree in range(len(values)):
            nodes[:] = 0
            for split in range(splits):
                column = data[starts[tree, split] + first :]
                limit, here = threshold[tree, split], np.uint8(split)
                low, high = left[tree, split], right[tree, split]
                for index in range(count):
                    node = nodes[index]
                    child = low if column[index] <= limit else high
                    nodes[index] = max(node, child if node == here else np.uint8(0))
            leaves = values[tree]
            for index in range(count):
                sums[index] += leaves[np.uint32(nodes[index] - splits)]
    return total
