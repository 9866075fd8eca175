"""Where a motif matches DNA, on either strand.

Each byte of packed DNA holds four bases, so a match can begin in it in eight ways. A table gives the byte's rough loss
for all eight in one word, and only the few places that may pass are scored exactly. The libraries take text and no
spans, and are slower: benchmarks/dna_speed.py times lightmotif beside this.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numba
import numpy as np
import pandas as pd

from epicast.genome.dna import Dna
from epicast.genome.dna.packing import BASE_ORDER, BASES_OF_BYTE, PackedDna
from epicast.genome.motifs.motif import Motif

# The weakest score that is reported by default. Random DNA reaches it about once in 200 bases.
WEAKEST = 2.5
_LANES, _LEADING_BYTES = 8, 4
_TOP_BITS = np.uint64(0x8080808080808080)
_BYTES_PER_BLOCK = 512


class Matches(NamedTuple):
    """For each match: the index of its `span`, its `start`, whether it is on the `reverse` strand, and its `score`."""

    span: np.ndarray
    start: np.ndarray
    reverse: np.ndarray
    score: np.ndarray

    def best(self, spans: int, floor: float = WEAKEST) -> np.ndarray:
        """The highest score in each span, and `floor` in one without a match."""
        best = np.full(spans, floor, np.float32)
        np.maximum.at(best, self.span, self.score)
        return best


def find_matches(dna: PackedDna, motif: Motif, starts: np.ndarray, ends: np.ndarray, least: float = WEAKEST) -> Matches:
    """The matches that score at least `least` and lie wholly in known sequence of a span, span by span and in order."""
    span, starts, ends = dna.known_parts(starts, ends)
    most_loss = int(np.count_nonzero(motif.score_by_loss >= np.float32(least))) - 1
    found = np.empty((0, 4), np.int64)
    if most_loss >= 0:
        found = _scan(dna.bytes, starts, ends - len(motif), *_tables(motif, most_loss), most_loss)
    part, start, reverse, loss = found.T
    return Matches(span[part], start, reverse.astype(bool), motif.score_by_loss[loss])


def best_scores(dna: Dna, motifs: Sequence[Motif], intervals: pd.DataFrame) -> np.ndarray:
    """(intervals, motifs): the best score within each `chrom`, `start` and `end`, and at least `WEAKEST`.

    A score is -log10 p, so it means the same for all motifs. An interval with any unknown base gets NaN.
    """
    scores = np.full((len(intervals), len(motifs)), np.nan, np.float32)
    for chrom, rows in intervals.groupby("chrom", observed=True).indices.items():
        packed = dna.packed(str(chrom))
        starts, ends = (intervals[column].to_numpy(np.int64)[rows] for column in ("start", "end"))
        known = packed.is_known(starts, ends)
        for column, motif in enumerate(motifs):
            scores[rows[known], column] = find_matches(packed, motif, starts[known], ends[known]).best(known.sum())
    return scores


@lru_cache(maxsize=4096)
def _tables(motif: Motif, most_loss: int) -> tuple[np.ndarray, np.ndarray, int]:
    """The losses by strand, position and packed base; (bytes, 256) words of rough losses; and the byte from which four
    in a row tell most.

    Lane 2 * offset + strand of the words' sum has its top bit set where that match cannot pass.
    """
    losses = np.array([motif.losses, motif.losses[::-1, ::-1]])[:, :, BASE_ORDER]
    byte_count = max((len(motif) + 6) // 4, _LEADING_BYTES)
    placed = np.zeros((4, 2, 4 * byte_count, 4), np.int64)
    for offset in range(4):
        placed[offset, :, offset : offset + len(motif)] = losses
    by_byte = placed.reshape(_LANES, byte_count, 4, 4)[:, :, np.arange(4), BASES_OF_BYTE].sum(axis=-1)
    # Rounded down, and capped so that no lane overflows. Both only let more places through.
    cap = 127 // (byte_count - 1)
    rough = np.minimum(by_byte * cap // (most_loss + 1), cap)
    lead = int(np.convolve(rough.sum(axis=(0, 2)), np.ones(_LEADING_BYTES), "valid").argmax())
    rough[:, lead] += 128 - cap
    words = np.ascontiguousarray(rough.transpose(1, 2, 0), np.uint8).view("<u8")[:, :, 0]
    return np.ascontiguousarray(losses), np.ascontiguousarray(words), lead


@numba.njit(nogil=True, cache=True)
def _scan(
    packed: np.ndarray,
    firsts: np.ndarray,
    lasts: np.ndarray,
    losses: np.ndarray,
    words: np.ndarray,
    lead: int,
    most_loss: int,
) -> np.ndarray:
    """Rows of (part, start, strand, loss), for the matches that start from `firsts` to `lasts`."""
    found, count = np.empty((4 * _LANES * _BYTES_PER_BLOCK, 4), np.int64), 0
    promising = np.empty(_BYTES_PER_BLOCK, np.int64)
    for part in range(len(firsts)):
        first, last = firsts[part], lasts[part]
        if last < first:
            continue
        for block in range(first // 4, last // 4 + 1, _BYTES_PER_BLOCK):
            if count + _LANES * _BYTES_PER_BLOCK > len(found):
                found = np.concatenate((found, found))
            size = min(_BYTES_PER_BLOCK, last // 4 + 1 - block)
            for index in range(_sift(packed, block + lead, size, words, lead, promising)):
                byte, total = block + promising[index], np.uint64(0)
                for offset in range(len(words)):
                    total += words[offset, packed[byte + offset]]
                if total & _TOP_BITS == _TOP_BITS:
                    continue
                for lane in range(_LANES):
                    start = 4 * byte + lane // 2
                    if not total >> np.uint64(8 * lane + 7) & np.uint64(1) and first <= start <= last:
                        loss = _loss(packed, start, losses, lane % 2)
                        if loss <= most_loss:
                            found[count] = part, start, lane % 2, loss
                            count += 1
    return found[:count]


@numba.njit(inline="always")
def _sift(packed: np.ndarray, start: int, size: int, words: np.ndarray, lead: int, promising: np.ndarray) -> int:
    """List which of `size` places the four leading bytes do not rule out. Unsigned indices spare Numba's checks."""
    count, one, row = np.uint64(0), np.uint64(1), np.uint64(lead)
    a, b, c = packed[start], packed[start + 1], packed[start + 2]
    for index in range(size):
        d = packed[np.uint64(start + 3 + index)]
        total = words[row, a] + words[row + one, b] + words[row + np.uint64(2), c] + words[row + np.uint64(3), d]
        promising[count] = index
        count += np.uint64(total & _TOP_BITS != _TOP_BITS)
        a, b, c = b, c, d
    return int(count)


@numba.njit(inline="always")
def _loss(packed: np.ndarray, start: int, losses: np.ndarray, strand: int) -> int:
    loss = 0
    for position in range(losses.shape[1]):
        base = start + position
        loss += losses[strand, position, packed[base >> 2] >> (6 - 2 * (base & 3)) & 3]
    return loss
