"""DNA at four bases a byte, laid out as in a 2bit file: T, C, A and G are 0 to 3, and the first base is highest."""

from collections.abc import Iterable
from typing import NamedTuple

import numba
import numpy as np

# For each packed value, its place in ACGT.
BASE_ORDER = np.array([3, 1, 0, 2])
BASES_OF_BYTE = (np.arange(256)[:, None] >> np.array([6, 4, 2, 0])) & 3
# A scanner reads a little past the last base of a match.
_SPARE_BYTES = 8


class PackedDna(NamedTuple):
    """The `bytes` mean something only in the sorted runs of known bases, from `starts` to `ends`."""

    bytes: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    def is_known(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Whether each span holds only A, C, G and T."""
        return np.append(-1, self.ends)[np.searchsorted(self.starts, starts, "right")] >= ends

    def known_parts(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The known parts of spans: the index of each one's span, and its start and end."""
        if len(self.starts) == 1:
            return np.arange(len(starts)), np.maximum(starts, self.starts), np.minimum(ends, self.ends)
        first = np.searchsorted(self.ends, starts, "right")
        counts = np.maximum(np.searchsorted(self.starts, ends) - first, 0)
        span = np.repeat(np.arange(len(starts)), counts)
        run = np.arange(len(span)) + (first - np.cumsum(counts) + counts)[span]
        return span, np.maximum(starts[span], self.starts[run]), np.minimum(ends[span], self.ends[run])


def empty_bytes(bases: int) -> np.ndarray:
    return np.zeros(-(-bases // 4) + _SPARE_BYTES, np.uint8)


def pack(letters: np.ndarray) -> PackedDna:
    """From the ASCII codes of one sequence, in either case."""
    return pack_blocks(len(letters), [(0, letters)])


def pack_blocks(bases: int, blocks: Iterable[tuple[int, np.ndarray]]) -> PackedDna:
    """From sorted blocks of (start, letters). Each start is a multiple of 4, and what no block covers is unknown."""
    packed, edges = empty_bytes(bases), [np.empty(0, np.int64)]
    for start, letters in blocks:
        whole = np.append(letters, np.zeros(-len(letters) % 4, np.uint8)) if len(letters) % 4 else letters
        _pack(whole.view("<u4"), packed[start // 4 :])
        known = _is_base(letters)
        own = [0, len(letters)] if known.all() else np.flatnonzero(np.diff(known, prepend=False, append=False))
        edges.append(start + np.array(own, np.int64))
    # Where one run ends and the next begins at once, they are one.
    places, times = np.unique(np.concatenate(edges), return_counts=True)
    places = places[times == 1]
    return PackedDna(packed, places[::2].copy(), places[1::2].copy())


@numba.njit(nogil=True, cache=True)
def _pack(quads: np.ndarray, packed: np.ndarray) -> None:
    for index in range(len(quads)):
        # Bits 1 and 2 of a letter count A, C, T, G. A and T then change places, and the product gathers all four.
        values = np.uint32(quads[index] >> 1 & 0x03030303)
        values = np.uint32(values ^ (~values & 0x01010101) << 1)
        packed[index] = np.uint32(values * np.uint32(0x40100401)) >> 24


@numba.njit(nogil=True, cache=True)
def _is_base(letters: np.ndarray) -> np.ndarray:
    known = np.empty(len(letters), np.bool_)
    for index in range(len(letters)):
        upper = np.uint8(letters[index] & 0xDF)
        known[index] = (upper == 65) | (upper == 67) | (upper == 71) | (upper == 84)
    return known
