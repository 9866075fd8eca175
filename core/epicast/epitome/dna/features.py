"""What the second stage knows of a bin. The shipped weights rely on these values, so a change needs new training."""

from typing import NamedTuple

import numba
import numpy as np

from epicast.epitome.default.kernels import Rows, local_profile, nearest_peaks, strength_profile, strength_scale
from epicast.epitome.panel.peaks import BIN_SIZE, Track
from epicast.epitome.panel.view import Chromosome, Panel
from epicast.genome.dna import PackedDna
from epicast.genome.dna.packing import BASES_OF_BYTE
from epicast.genome.motifs import WEAKEST, Motif, find_matches

# Features read the DNA of a bin and of this many on either side.
FLANK_BINS = 2
# A match this strong is often bound in closed chromatin too, so the bins within `STRONG_REACH` bases are looked at.
STRONG, STRONG_REACH = 5.0, 130
# The best match is taken within each of these distances from the bin, and from the nearest summit of the query.
_BIN_REACHES, _SUMMIT_REACHES = (0, 60, STRONG_REACH, 220, 350), (25, 60, 120)
_STRONG_COLUMN = _BIN_REACHES.index(STRONG_REACH)
_BYTES_PER_BIN = BIN_SIZE // 4
_C, _G = 1, 3
_GC_OF_BYTE = np.isin(BASES_OF_BYTE, (_C, _G)).sum(axis=1)
_CPG_OF_BYTE = ((BASES_OF_BYTE[:, :-1] == _C) & (BASES_OF_BYTE[:, 1:] == _G)).sum(axis=1)
# Both counts in one number, so that a byte takes one addition.
_COUNTS_OF_BYTE = (_GC_OF_BYTE + (_CPG_OF_BYTE << 16)).astype(np.uint32)


def bins_with_dna(dna: PackedDna) -> tuple[np.ndarray, np.ndarray]:
    """The runs of bins whose own and flanking DNA is all known: each one's first bin, and the bin after its last."""
    first, stop = -(-dna.starts // BIN_SIZE) + FLANK_BINS, dna.ends // BIN_SIZE - FLANK_BINS
    return first[stop > first], stop[stop > first]


def place_features(dna: PackedDna, query: Track, chrom: str, rows: Rows) -> np.ndarray:
    """(features, rows) that all factors share: the query's peaks, and the DNA's shares of GC and CpG."""
    peaks, scale = query.peaks[chrom], strength_scale(query.peaks_per_megabase)
    nearest = nearest_peaks(peaks, scale, rows)[:4]
    return np.vstack([local_profile(peaks, scale, rows), nearest, _composition(dna.bytes, rows.bins)], dtype=np.float32)


def reference_features(panel: Panel, chromosome: Chromosome, target: str, rows: Rows) -> np.ndarray:
    """(features, rows): the strength of the references' peaks and summits, and how few references there are."""
    by_cell = chromosome.of(target).items()
    tracks = [(peaks, strength_scale(panel.tracks[cell, target].peaks_per_megabase)) for cell, peaks in by_cell]
    profiles = [np.sqrt(strength_profile(tracks, rows, summits)) for summits in (False, True)]
    return np.vstack([*profiles, np.full(len(rows), 1 / len(tracks))], dtype=np.float32)


def motif_traits(motif: Motif) -> np.ndarray:
    return np.array([np.log(max(motif.highest_score, 1)), motif.frequencies[:, 1:3].sum(axis=1).mean()])


class Match(NamedTuple):
    """Matches by their middle base."""

    middle: np.ndarray
    score: np.ndarray


def match_features(dna: PackedDna, motif: Motif, summits: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """(features, bins): the motif's matches around sorted bins, by how far their scores exceed `WEAKEST`."""
    is_apart = np.diff(bins) > 2 * FLANK_BINS + 1
    first, last = bins[np.r_[True, is_apart]], bins[np.r_[is_apart, True]]
    matches = find_matches(dna, motif, (first - FLANK_BINS) * BIN_SIZE, (last + 1 + FLANK_BINS) * BIN_SIZE)
    return _painted(motif, Match(matches.start + len(motif) // 2, matches.score), summits, bins, 0)


def lone_match_features(motif: Motif, matches: Match, summits: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """`match_features` for any bins, as if each had only its own one of `matches`."""
    apart = (2 * FLANK_BINS + 1) * np.arange(len(bins))
    return _painted(motif, matches, summits, apart, (apart - bins) * BIN_SIZE)


def _painted(
    motif: Motif, matches: Match, summits: np.ndarray, bins: np.ndarray, moved: np.ndarray | int
) -> np.ndarray:
    around = np.concatenate([[-(1 << 40)], summits, [1 << 40]])
    after = np.searchsorted(around, matches.middle)
    to_summit = np.minimum(around[after] - matches.middle, matches.middle - around[after - 1])
    excess = np.maximum(matches.score - WEAKEST, 0, dtype=np.float32)
    painted = _paint_matches(matches.middle + moved, excess, to_summit, bins).T
    # A short motif never scores high, but its best word is as good as it gets.
    of_the_best = painted[[1, 3]] / np.float32(max(motif.highest_score - WEAKEST, 0.1))
    return np.vstack([painted, of_the_best])


def has_strong_match(features: np.ndarray) -> np.ndarray:
    """For each bin of `match_features`."""
    return features[_STRONG_COLUMN] >= STRONG - WEAKEST


def bins_near_strong_matches(dna: PackedDna, motif: Motif, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Among others, all bins of these runs that `has_strong_match` holds for."""
    matches = find_matches(dna, motif, (first - 1) * BIN_SIZE, (stop + 1) * BIN_SIZE, STRONG)
    return np.add.outer(matches.start + len(motif) // 2, [-STRONG_REACH, 0, STRONG_REACH]).ravel() // BIN_SIZE


@numba.njit(nogil=True, cache=True)
def _paint_matches(middles: np.ndarray, excess: np.ndarray, to_summit: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """(bins, features): the best match within each reach, and the root of all matches' summed squares."""
    out = np.zeros((len(bins), len(_BIN_REACHES) + len(_SUMMIT_REACHES) + 1), np.float32)
    first, farthest = 0, _BIN_REACHES[-1]
    for row in range(len(bins)):
        start, last = bins[row] * BIN_SIZE, (bins[row] + 1) * BIN_SIZE - 1
        while first < len(middles) and middles[first] < start - farthest:
            first += 1
        for match in range(first, len(middles)):
            distance = max(start - middles[match], middles[match] - last, 0)
            if distance > farthest:
                break
            for column, reach in enumerate(_BIN_REACHES):
                out[row, column] = max(out[row, column], excess[match] * np.float32(distance <= reach))
            for column, reach in enumerate(_SUMMIT_REACHES, len(_BIN_REACHES)):
                out[row, column] = max(out[row, column], excess[match] * np.float32(to_summit[match] <= reach))
            out[row, -1] += excess[match] ** 2
        out[row, -1] = np.log1p(out[row, -1])
    return out


@numba.njit(nogil=True, cache=True)
def _composition(packed: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """(4, bins): the share of GC and the root of that of CpG, in the bin and with the bin on either side."""
    out = np.empty((4, len(bins)), np.float32)
    for row in range(len(bins)):
        own = _counts(packed, bins[row])
        wide = own + _counts(packed, bins[row] - 1) + _counts(packed, bins[row] + 1)
        out[0, row], out[1, row] = (own & 0xFFFF) / BIN_SIZE, np.sqrt((own >> 16) / BIN_SIZE)
        out[2, row], out[3, row] = (wide & 0xFFFF) / (3 * BIN_SIZE), np.sqrt((wide >> 16) / (3 * BIN_SIZE))
    return out


@numba.njit(nogil=True, cache=True)
def _counts(packed: np.ndarray, number: int) -> int:
    total, own = 0, packed[number * _BYTES_PER_BIN : (number + 1) * _BYTES_PER_BIN]
    for index in range(len(own)):
        total += _COUNTS_OF_BYTE[own[index]]
    return total
