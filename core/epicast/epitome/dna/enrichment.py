"""How much more often a motif lies at the summits of a track's peaks than beside them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from epicast.epitome.panel.peaks import Track
from epicast.genome.dna import Dna, PackedDna, pack
from epicast.genome.motifs import Motif, find_matches

_WIDTH = 150
# Where windows begin, from the summit: the first lies on it, and the others are controls.
_OFFSETS = np.array([-75, -900, -500, -325, 175, 350, 750])
_REACH = 900
# Only the strongest peaks count, so that a deep experiment and a shallow one compare.
_PEAKS_PER_MEGABASE = 30
_MOST_TRIES = 60_000
# The scores from which a match is fair and strong. A short motif has only its best few words to offer.
_FAIR, _STRONG, _SHORT_MOTIF_MARGIN = 3.5, 4.7, 0.35
# Windows are alike if their shares of GC, and their numbers of CpG, lie between the same two of these.
_GC_STEPS, _CPG_STEPS = (0.36, 0.42, 0.48, 0.54, 0.6, 0.66, 0.72), (4, 10)
# Ratios are pulled towards 1, as if so many more peaks and this share of them had a match by chance.
_PSEUDO_COUNT, _PSEUDO_SHARE = 5, 0.005
_PEAKS_IF_SURE = 100


class Enrichment(NamedTuple):
    """Of so many `peaks`, the numbers with a (fair, strong) match at the summit: those `found`, those `expected` from
    nearby DNA of like composition, and those `beside` them, whatever the composition.
    """

    peaks: int
    found: np.ndarray
    expected: np.ndarray
    beside: np.ndarray

    def ratios(self, control: np.ndarray) -> np.ndarray:
        pseudo_count = _PSEUDO_COUNT + _PSEUDO_SHARE * self.peaks
        return (self.found + pseudo_count) / (control + pseudo_count)

    @property
    def features(self) -> np.ndarray:
        excess = np.maximum(self.found - self.expected, 0) / (self.peaks + _PEAKS_IF_SURE)
        return np.r_[np.log(self.ratios(self.expected)), np.log(self.ratios(self.beside)), np.sqrt(excess)]


@dataclass(frozen=True)
class PeakSample:
    """The windows around some peaks' summits, end to end. `kinds` numbers their compositions, (peaks, windows)."""

    dna: PackedDna
    kinds: np.ndarray

    @classmethod
    def of(cls, tracks: list[Track], dna: Dna, peaks: int) -> "PeakSample":
        """Up to so many of the tracks' strongest `peaks`, drawn from those whose surroundings are known."""
        places = [place for track in tracks for place in _strong_summits(track, dna)]
        found = []
        for index in np.random.default_rng(0).permutation(len(places))[:_MOST_TRIES]:
            chrom, summit = places[index]
            letters = dna.letters(chrom, summit - _REACH, summit + _REACH).tobytes().upper()
            found += [] if b"N" in letters else [letters]
            if len(found) == peaks:
                break
        around = np.frombuffer(b"".join(found), np.uint8).reshape(-1, 2 * _REACH)
        windows = around[:, _REACH + _OFFSETS[:, None] + np.arange(_WIDTH)]
        is_c, is_g = windows == ord("C"), windows == ord("G")
        gc, cpg = (is_c | is_g).mean(axis=-1), (is_c[..., :-1] & is_g[..., 1:]).sum(axis=-1)
        kinds = np.digitize(gc, _GC_STEPS) + (len(_GC_STEPS) + 1) * np.digitize(cpg, _CPG_STEPS)
        return cls(pack(windows.ravel()), kinds)

    def enrichment(self, motif: Motif) -> Enrichment:
        levels = np.minimum([_FAIR, _STRONG], motif.highest_score - np.array([2, 1]) * _SHORT_MOTIF_MARGIN)
        starts = _WIDTH * np.arange(self.kinds.size)
        best = find_matches(self.dna, motif, starts, starts + _WIDTH, levels[0]).best(len(starts), 0)
        has_match = best.reshape(self.kinds.shape) >= levels.astype(np.float32)[:, None, None]
        found, beside = has_match[:, :, 0].sum(axis=1), has_match[:, :, 1:].mean(axis=2).sum(axis=1)
        return Enrichment(len(self.kinds), found, np.array([self._expected(own) for own in has_match]), beside)

    def _expected(self, has_match: np.ndarray) -> float:
        """A kind of window that no control is like counts at its own rate, and so as not enriched."""
        kinds, weights = self.kinds.ravel(), np.tile(np.where(_OFFSETS[0] == _OFFSETS, 0.01, 1), len(self.kinds))
        rates = np.bincount(kinds, weights * has_match.ravel()) / np.maximum(np.bincount(kinds, weights), 1e-9)
        return float(rates[self.kinds[:, 0]].sum())


def _strong_summits(track: Track, dna: Dna) -> list[tuple[str, int]]:
    weakest = 256 * (1 - _PEAKS_PER_MEGABASE / max(track.peaks_per_megabase, 1e-9))
    return [
        (chrom, summit)
        for chrom, peaks in track.peaks.items()
        if dna.bases_given(chrom, 0, track.genome.sizes[chrom])
        for summit in peaks["summit"][peaks["strength"] >= weakest].tolist()
    ]
