"""The samples' open sites: which sample has each, of what kind it is, and which factors bind it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from epicast.epitome.differences.depth import peak_ranks
from epicast.epitome.differences.factors import Factors
from epicast.epitome.panel.peaks import BIN_SIZE, Track, meets
from epicast.epitome.panel.view import ACCESSIBILITY, Chromosome
from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.genome.dna import Dna
from epicast.genome.motifs import best_scores
from epicast.names import listed

_PROMOTER_MARK = "H3K4me3"
# Assays and callers favour promoters, sites that most cells have open, strong sites and GC.
_BREADTH_EDGES, _PROMOTER_EDGES, _GC_EDGES = (0.35, 0.65, 0.85), (0.25, 0.7), (0.42, 0.5, 0.6)
_RANK_EDGES = (0.1, 0.25, 0.5, 0.75)
_IS_GC = np.array([base in "GC" for base in "ACGTN"])
_MOTIF_REACH = 75
# -log10 p of a match. A short motif cannot reach it, and needs nearly its best score.
_MOTIF_SCORE, _BELOW_BEST_SCORE = 4, 0.3


@dataclass(frozen=True)
class Binding:
    """Which of the sites a factor is `known` for, and which of those it binds, both packed eight to a byte."""

    known: np.ndarray
    bound: np.ndarray
    by_motif: bool


@dataclass(frozen=True)
class Sites:
    """The places where any sample has a strong peak, one whose `peak_ranks` is 1 or less, and all were measured.

    `is_open` and `is_strong` are (sites, samples). `kind` numbers the classes of site that technique treats alike, and
    `gc` those of GC content. A site `is_common` if nearly all reference cells have it open.
    """

    samples: list[str]
    is_open: np.ndarray
    is_strong: np.ndarray
    kind: np.ndarray
    gc: np.ndarray
    is_common: np.ndarray
    factors: dict[str, Binding]

    def unpack(self, bits: np.ndarray) -> np.ndarray:
        return np.unpackbits(bits, count=len(self.kind)).view(bool)


def find_sites(tracks: Mapping[str, Track], factors: Factors, chroms: Sequence[str]) -> Sites:
    """A target binds a site if any reference has a peak on it, and a motif's factor if that matches near the summit."""
    shared = [chrom for chrom in chroms if all(chrom in track.peaks for track in tracks.values())]
    describe = partial(_describe, tracks, peak_ranks(tracks), factors)
    parts = [part for part in map_tasks(describe, shared, "Finding sites") if part]
    if not parts:
        raise EpicastError(f"No peak on {listed(chroms, 5)} lies where every sample was measured.")

    def joined(name: str) -> np.ndarray:
        return np.concatenate([part[name] for part in parts])

    def packed(name: str, column: int) -> np.ndarray:
        return np.packbits(np.concatenate([part[name][:, column] for part in parts]))

    binding = {
        name: Binding(packed("known", column), packed("bound", column), name in factors.motifs)
        for column, name in enumerate([*factors.targets, *factors.motifs])
    }
    ranks = joined("ranks")
    classes = [
        np.digitize(joined("breadth"), _BREADTH_EDGES),
        np.digitize(joined("promoter"), _PROMOTER_EDGES),
        np.digitize(ranks.min(axis=1), _RANK_EDGES),
    ]
    kind = np.ravel_multi_index(classes, [own.max() + 1 for own in classes])
    gc, is_common = np.digitize(joined("gc"), _GC_EDGES), classes[0] == classes[0].max()
    return Sites(list(tracks), np.isfinite(ranks), ranks <= 1, kind, gc, is_common, binding)


def _describe(
    tracks: Mapping[str, Track], ranks: Mapping[str, Mapping[str, np.ndarray]], factors: Factors, chrom: str
) -> dict[str, np.ndarray]:
    panel, targets, dna, motifs = factors.panel, factors.targets, factors.dna, list(factors.motifs.values())
    chromosome = panel.only_assays([*targets, _PROMOTER_MARK]).read(chrom)
    strong = np.concatenate([tracks[name].peaks[chrom]["summit"][ranks[name][chrom] <= 1] for name in tracks])
    summits = _site_summits(strong, tracks.values(), chromosome)
    if not len(summits):
        return {}
    known = np.zeros((len(summits), len(targets) + len(motifs)), bool, order="F")
    bound, gc = np.zeros_like(known), np.zeros(len(summits))
    for column, target in enumerate(targets):
        known[:, column] = bool(chromosome.of(target))
        bound[:, column] = _share_with_peak(chromosome.of(target), summits, 0) > 0
    if dna and motifs:
        size = panel.genome.sizes[chrom]
        starts, ends = np.maximum(summits - _MOTIF_REACH, 0), np.minimum(summits + _MOTIF_REACH, size)
        scores = best_scores(dna, motifs, pd.DataFrame({"chrom": chrom, "start": starts, "end": ends}))
        known[:, len(targets) :] = np.isfinite(scores)
        bound[:, len(targets) :] = scores >= [
            min(_MOTIF_SCORE, own.highest_score - _BELOW_BEST_SCORE) for own in motifs
        ]
        gc = _gc_content(dna, chrom, starts, ends)
    return {
        "ranks": np.column_stack([_rank_at(tracks[name].peaks[chrom], ranks[name][chrom], summits) for name in tracks]),
        "breadth": _share_with_peak(chromosome.of(ACCESSIBILITY), summits),
        "promoter": _share_with_peak(chromosome.of(_PROMOTER_MARK), summits),
        "gc": gc,
        "known": known,
        "bound": bound,
    }


def _site_summits(summits: np.ndarray, tracks: Iterable[Track], chromosome: Chromosome) -> np.ndarray:
    """Summits within a bin's width of one another are one site, at the middle one."""
    usable = ~chromosome.blacklisted
    for track in tracks:
        usable &= track.measured_bins(chromosome.name)
    summits = np.sort(summits[usable[summits // BIN_SIZE]])
    edges = np.flatnonzero(np.diff(summits, prepend=-np.inf, append=np.inf) > BIN_SIZE)
    return summits[(edges[:-1] + edges[1:]) // 2]


def _rank_at(peaks: np.ndarray, ranks: np.ndarray, summits: np.ndarray) -> np.ndarray:
    """That of the peak which each summit meets, and infinity where there is none."""
    following = np.searchsorted(peaks["start"], summits + BIN_SIZE // 2, "right")
    return np.where(meets(peaks, summits), np.r_[np.inf, ranks][following], np.inf).astype(np.float32)


def _share_with_peak(by_cell: Mapping[str, np.ndarray], summits: np.ndarray, margin: int = BIN_SIZE // 2) -> np.ndarray:
    having = sum((meets(peaks, summits, margin) for peaks in by_cell.values()), np.zeros(len(summits)))
    return having / max(len(by_cell), 1)


def _gc_content(dna: Dna, chrom: str, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    gc = np.zeros(len(starts))
    if dna.bases_given(chrom, starts[0], ends[-1]):
        for site in range(len(starts)):
            gc[site] = _IS_GC[dna.codes(chrom, starts[site], ends[site])].mean()
    return gc
