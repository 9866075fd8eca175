"""The chromatin accessibility similarity vector: how alike two tracks are in rings around a bin."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from epicast.errors import EpicastError

# Nested windows of 1, 5, 19 and 59 bins, whose rings hold 1, 4, 14 and 40.
RADII = (0, 2, 9, 29)


def pack(marked: np.ndarray) -> np.ndarray:
    """A chromosome's marked bins as 64-bit words, with a spare word at the end."""
    packed = np.zeros(8 * (len(marked) // 64 + 1), np.uint8)
    packed[: -(-len(marked) // 8)] = np.packbits(marked, bitorder="little")
    return packed.view("<u8")


def casv(
    query: np.ndarray, reference: np.ndarray, length: int, bins: np.ndarray, radii: Sequence[int] = RADII
) -> np.ndarray:
    """Compare two `pack`ed tracks of `length` bins around each of `bins`.

    Returns
    -------
    (2 * rings, bins): for each ring the share of its bins where both have a peak, then for each the share
    where they agree. Rings are cut at the chromosome's ends, and one that is cut away whole gives 0.
    """
    if not all(0 <= inner < outer < 2**31 for inner, outer in pairwise([*radii, 2**31 - 1])):
        raise EpicastError(f"The CASV's radii must grow from 0 or more, not {list(radii)}.")
    shares = np.empty((2, len(radii), len(bins)), np.float32)
    for out, words in zip(shares, (query & reference, ~(query ^ reference)), strict=True):
        counts = np.bitwise_count(words)
        _ring_shares(words, np.cumsum(counts, dtype=np.int64) - counts, length, bins, np.array(radii, int), out)
    return shares.reshape(2 * len(radii), len(bins))


@intrinsic
def _popcount(_: Any, word: Any) -> Any:
    """The processor's instruction that counts a word's set bits, which Numba does not offer by name."""
    return numba.int64(numba.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@numba.njit
def _count_before(words: np.ndarray, before_word: np.ndarray, position: int) -> int:
    word, bit = np.uint64(position >> 6), np.uint64(position & 63)
    return before_word[word] + _popcount(words[word] & ((np.uint64(1) << bit) - np.uint64(1)))  # type: ignore[call-arg]


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _ring_shares(
    words: np.ndarray, before_word: np.ndarray, length: int, bins: np.ndarray, radii: np.ndarray, out: np.ndarray
) -> None:
    inner_count, inner_size = np.zeros(len(bins), np.int64), np.zeros(len(bins), np.int64)
    for ring, radius in enumerate(radii):
        for row in range(len(bins)):
            first, stop = max(bins[row] - radius, 0), min(bins[row] + radius + 1, length)
            count = _count_before(words, before_word, stop) - _count_before(words, before_word, first)
            out[ring, row] = np.float32(count - inner_count[row]) / np.float32(max(stop - first - inner_size[row], 1))
            inner_count[row], inner_size[row] = count, stop - first
