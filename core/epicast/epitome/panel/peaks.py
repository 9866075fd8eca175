"""A track of peaks: how files become one, and how it falls into 200 bp bins."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numba
import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome
from epicast.names import listed

log = logging.getLogger(__name__)

BIN_SIZE = 200
# `strength` is a rank within the track, from 0 (weakest) to 255, because callers' scores share no unit.
PEAK = np.dtype([("start", "<i4"), ("end", "<i4"), ("summit", "<i4"), ("strength", "u1")])
NO_PEAKS = np.empty(0, PEAK)
# A chromosome without any peak, where this many were to be expected, was left out of the file.
_PEAKS_EXPECTED_IF_MEASURED = 20


@dataclass(frozen=True)
class Track:
    """Sorted peaks that do not overlap, by chromosome. A chromosome that was not measured has no entry.

    `gaps` holds, by chromosome, the (start, end) of further stretches that were not measured. `how_read` names the
    format and the columns of the user's file.
    """

    peaks: dict[str, np.ndarray]
    genome: Genome
    gaps: dict[str, np.ndarray] = field(default_factory=dict)
    how_read: str = ""

    @cached_property
    def count(self) -> int:
        return sum(map(len, self.peaks.values()))

    @cached_property
    def peaks_per_megabase(self) -> float:
        return 1e6 * self.count / max(1, self.measured_bases)

    @property
    def measured_bases(self) -> int:
        in_gaps = sum(int(np.diff(gaps).sum()) for gaps in self.gaps.values())
        return sum(self.genome.sizes[chrom] for chrom in self.peaks) - in_gaps

    @property
    def gap_names(self) -> list[str]:
        """As a genome browser takes them."""
        return [f"{chrom}:{start + 1}-{end}" for chrom in self.peaks for start, end in self.gaps.get(chrom, ())]

    def measured_bins(self, chrom: str) -> np.ndarray:
        measured = np.full(bin_count(self.genome.sizes[chrom]), chrom in self.peaks)
        for start, end in self.gaps.get(chrom, ()):
            measured[bin_count(start) : bin_count(end) if end == self.genome.sizes[chrom] else end // BIN_SIZE] = False
        return measured


# The cell to predict for: its accessibility, and any further assays.
Query = dict[str, Track]


def bin_count(length: int) -> int:
    return -(-length // BIN_SIZE)


def bin_span(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first bin that each interval overlaps, and the bin after its last."""
    return starts // BIN_SIZE, (ends + BIN_SIZE - 1) // BIN_SIZE


def marked_bins(tracks: Iterable[np.ndarray], bins: int, margin: int = 0) -> np.ndarray:
    """Whether each of a chromosome's bins lies within `margin` bins of a peak in any of `tracks`."""
    marked = np.zeros(bins, bool)
    for peaks in tracks:
        first, stop = bin_span(peaks["start"], peaks["end"])
        mark_spans(marked, np.maximum(first - margin, 0), stop + margin)
    return marked


def in_gaps(gaps: np.ndarray | None, positions: np.ndarray) -> np.ndarray:
    """Whether each position lies in one of a chromosome's `Track.gaps`."""
    return np.searchsorted([] if gaps is None else gaps.ravel(), positions, "right") % 2 == 1


def meets(peaks: np.ndarray, positions: np.ndarray, margin: int = BIN_SIZE // 2) -> np.ndarray:
    """Whether each position lies within `margin` bases of one of a chromosome's peaks."""
    begun = np.searchsorted(peaks["start"], positions + margin, "right")
    return begun > np.searchsorted(peaks["end"], positions - margin, "right")


@numba.njit(nogil=True, cache=True)
def mark_spans(marked: np.ndarray, first: np.ndarray, stop: np.ndarray) -> None:
    for span in range(len(first)):
        marked[first[span] : stop[span]] = True


def replicates_needed(replicates: int) -> int:
    """The paper's consensus: any of two, two of three, and a quarter of more."""
    return 2 if replicates == 3 else -(-replicates // 4)


def replicate_track(intervals: pd.DataFrame, genome: Genome, source: object, missing: Sequence[str] = ()) -> Track:
    """One file's rows (from `read_intervals`) as a track that was not measured on the chromosomes `missing`."""
    index = genome.locate(intervals, source)
    intervals, index = intervals[index >= 0], index[index >= 0]
    peaks = np.empty(len(intervals), PEAK)
    for column in ("start", "end", "summit"):
        peaks[column] = intervals[column]
    # Where a caller gives no score, its stronger peaks are at least wider.
    strength = intervals["strength"].fillna(intervals["end"] - intervals["start"])
    peaks["strength"] = (256 * (strength.rank() - 0.5) / len(strength)).to_numpy()

    order = np.lexsort((peaks["start"], index))
    by_chrom = np.split(peaks[order], np.searchsorted(index[order], np.arange(1, len(genome.names))))
    found = {chrom: rows for chrom, rows in zip(genome.names, by_chrom, strict=True) if len(rows)}
    per_base = len(peaks) / sum(genome.sizes[chrom] for chrom in found)
    declared = {genome.find(chrom) for chrom in missing}
    if None in declared:
        unknown = (chrom for chrom in missing if not genome.find(chrom))
        log.warning("%s: missing_chroms names %s, which the genome lacks.", source, listed(unknown, 5))
    measured = {
        chrom: merge_peaks(found[chrom]) if chrom in found else NO_PEAKS
        for chrom, size in genome.sizes.items()
        if chrom not in declared and (chrom in found or per_base * size < _PEAKS_EXPECTED_IF_MEASURED)
    }
    if not measured.keys() & found:
        raise EpicastError(f"{source}: all its peaks lie on chromosomes that missing_chroms calls unmeasured.")
    return Track(measured, genome, how_read=intervals.attrs.get("format", ""))


def consensus(replicates: Sequence[Track]) -> Track:
    """Unite overlapping peaks, and keep those that enough of the replicates measured there support."""
    if len(replicates) == 1:
        return replicates[0]
    genome, united = replicates[0].genome, {}
    for chrom in genome.names:
        if parts := [track.peaks[chrom] for track in replicates if chrom in track.peaks]:
            peaks = np.concatenate(parts)
            merged = merge_peaks(peaks[np.argsort(peaks["start"], kind="stable")])
            support = np.zeros(len(merged), int)
            for part in parts:
                support[np.unique(np.searchsorted(merged["start"], part["start"], "right") - 1)] += 1
            united[chrom] = merged[support >= replicates_needed(len(parts))]
    return Track(united, genome)


def merge_peaks(peaks: np.ndarray) -> np.ndarray:
    """Join overlapping peaks, sorted by start. The strongest of them gives summit and strength."""
    if len(peaks) < 2:
        return peaks
    reach = np.maximum.accumulate(peaks["end"])
    opens = np.r_[True, peaks["start"][1:] >= reach[:-1]]
    closes = np.r_[opens[1:], True]
    merged = peaks[np.lexsort((peaks["summit"], peaks["strength"], np.cumsum(opens)))[closes]]
    merged["start"], merged["end"] = peaks["start"][opens], reach[closes]
    return merged
