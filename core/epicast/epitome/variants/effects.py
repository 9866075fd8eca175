"""Both alleles of each variant in their surroundings, and how much a motif's best match differs between them."""

import logging
from dataclasses import dataclass
from os.path import commonprefix
from typing import NamedTuple

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.dna import Dna, PackedDna, pack
from epicast.genome.motifs import Motif, find_matches
from epicast.genome.motifs.formats import LONGEST

log = logging.getLogger(__name__)

# A match of this score is taken to be bound half of the time, and the odds grow by e with each `_SCORE_PER_ODDS`.
_HALF_BOUND, _SCORE_PER_ODDS = 5.5, 0.5
# A short motif cannot score high, so its best word lies this far above the halfway point, unless it is all too common.
_SHORT_MOTIF_MARGIN, _LOWEST_HALF_BOUND = 0.75, 3.25
# On another assembly, three of four disagree.
_MOST_DISAGREEING, _FEWEST_TO_REFUSE = 0.25, 3
_FLANK = LONGEST - 1


class Change(NamedTuple):
    """For some variants, by (ref, alt): the best match that touches the changed bases, and its place.

    `start` counts from the first changed base. Without room for a match, the `score` is 0.
    """

    score: np.ndarray
    start: np.ndarray
    reverse: np.ndarray


def half_bound(motif: Motif) -> float:
    return float(np.clip(motif.highest_score - _SHORT_MOTIF_MARGIN, _LOWEST_HALF_BOUND, _HALF_BOUND))


def effect(motif: Motif, change: Change) -> np.ndarray:
    """From -1, where a strong match is lost, to 1, where one is gained."""
    ref, alt = 1 / (1 + np.exp((half_bound(motif) - change.score) / _SCORE_PER_ODDS))
    return alt - ref


@dataclass(frozen=True)
class Alleles:
    """Sequences end to end. `starts` and `ends`, (ref or alt, variants), hold the bases in which the two differ.

    Attributes
    ----------
    rows, places
        Each variant's label in its table, and where its first changed base lies on the chromosome.
    """

    rows: np.ndarray
    places: np.ndarray
    letters: bytes
    dna: PackedDna
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, windows: list[tuple[int, int, bytes, bytes]]) -> "Alleles":
        """From each variant's row, place and two sequences, which have `_FLANK` bases on either side."""
        lengths = np.array([len(sequence) for window in windows for sequence in window[2:]], np.int64)
        ends = np.cumsum(lengths).reshape(-1, 2).T
        starts = ends - lengths.reshape(-1, 2).T
        letters = b"".join(sequence for window in windows for sequence in window[2:])
        rows, places = np.array([window[:2] for window in windows], np.int64).reshape(-1, 2).T
        return cls(rows, places, letters, pack(np.frombuffer(letters, np.uint8)), starts + _FLANK, ends - _FLANK)

    def change(self, motif: Motif, chosen: np.ndarray) -> Change:
        starts, ends, reach = self.starts[:, chosen].ravel(), self.ends[:, chosen].ravel(), len(motif) - 1
        matches = find_matches(self.dna, motif, starts - reach, ends + reach, 0)
        score = matches.best(len(starts), 0)
        best = np.flatnonzero(matches.score == score[matches.span])
        start, reverse = np.zeros(len(starts), np.int64), np.zeros(len(starts), bool)
        start[matches.span[best]] = matches.start[best] - starts[matches.span[best]]
        reverse[matches.span[best]] = matches.reverse[best]
        return Change(*(values.reshape(2, -1) for values in (score, start, reverse)))

    def affecting(self, motif: Motif, least: float) -> np.ndarray:
        """The variants with an effect of at least this size. Only those with a good enough match are scored."""
        needed = half_bound(motif) + _SCORE_PER_ODDS * np.log(least / (1 - least))
        starts, ends, reach = self.starts.ravel(), self.ends.ravel(), len(motif) - 1
        matches = find_matches(self.dna, motif, starts - reach, ends + reach, needed)
        chosen = np.unique(matches.span % len(self.rows))
        return chosen[np.abs(effect(motif, self.change(motif, chosen))) >= least]


def read_alleles(variants: pd.DataFrame, dna: Dna, source: object) -> dict[str, Alleles]:
    """By chromosome, the variants whose REF is the genome's. The others are counted."""
    found, disagreeing, unknown = {}, [], 0
    for chrom, rows in variants.groupby("placed"):
        windows = []
        for row, pos, ref, alt in rows[["pos", "ref", "alt"]].itertuples():
            ref, alt = ref.upper().encode(), alt.upper().encode()
            around = dna.letters(str(chrom), pos - 1 - _FLANK, pos - 1 + len(ref) + _FLANK).tobytes().upper()
            own = around[_FLANK:-_FLANK]
            if (own + alt).strip(b"ACGT"):
                unknown += 1
            elif own != ref:
                disagreeing.append(f"{chrom}:{pos} has {own[:10].decode()}, not {ref[:10].decode()}")
            else:
                windows.append((row, *_trimmed(pos - 1, around, ref, alt)))
        if windows:
            found[str(chrom)] = Alleles.of(windows)
    _note_unusable(sum(len(alleles.rows) for alleles in found.values()), disagreeing, unknown, source, dna.name)
    return found


def _trimmed(start: int, around: bytes, ref: bytes, alt: bytes) -> tuple[int, bytes, bytes]:
    """The place of the first changed base and both sequences, without the bases that VCF repeats in both alleles."""
    tail = len(commonprefix([ref[::-1], alt[::-1]]))
    head = len(commonprefix([ref[: len(ref) - tail], alt[: len(alt) - tail]]))
    changed = around[:_FLANK] + alt + around[-_FLANK:]
    return start + head, around[head : len(around) - tail], changed[head : len(changed) - tail]


def _note_unusable(usable: int, disagreeing: list[str], unknown: int, source: object, genome: str) -> None:
    checked = usable + len(disagreeing)
    if not checked:
        raise EpicastError(f"{genome} has no sequence at any variant of {source}.")
    if disagreeing:
        problem = f"{source}: the REF of {len(disagreeing):,} of {checked:,} alleles is not in {genome}"
        if len(disagreeing) >= max(_MOST_DISAGREEING * checked, min(_FEWEST_TO_REFUSE, checked)):
            raise EpicastError(
                f"{problem} ({disagreeing[0]}). The variants are from another assembly, or REF and ALT are swapped. "
                "Lift them to the genome's assembly, or mend them with 'bcftools norm --check-ref s'."
            )
        log.warning("%s (%s). They get NA.", problem, disagreeing[0])
    if unknown:
        log.warning("%s: %s allele(s) hold an N, or lie where %s has no sequence, and get NA.", source, unknown, genome)
