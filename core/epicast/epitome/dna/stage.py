"""A genome, motifs and a query, ready to turn the first stage's logits into the second's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from epicast.epitome.default.kernels import Rows
from epicast.epitome.default.method import DefaultMethod
from epicast.epitome.dna import features
from epicast.epitome.dna.enrichment import Enrichment, PeakSample
from epicast.epitome.dna.features import Match
from epicast.epitome.dna.model import DnaModel
from epicast.epitome.panel.peaks import Query, mark_spans
from epicast.epitome.panel.view import ACCESSIBILITY, Chromosome, Panel
from epicast.epitome.segments import NO_SEGMENTS, Segments, joined, score_segments
from epicast.genome.dna import Dna, PackedDna
from epicast.genome.motifs import Motif, MotifLibrary

# Cohesin has no motif, but stops where CTCF sits.
PARTNERS = dict.fromkeys(("RAD21", "SMC1A", "SMC3", "STAG1", "STAG2"), "CTCF")
# A name that no panel has, for which the first stage says where factors in general bind.
_ANY_FACTOR = ""
# Below this logit, a probability of 0.004, a bin is looked at only if it has a strong match.
_LEAST_LOGIT = -5.5
_QUERY_PEAKS, _REFERENCE_PEAKS, _MOST_CELLS_SAMPLED = 4000, 1000, 12
_ROWS_PER_BLOCK = 16_384


@dataclass(frozen=True)
class DnaStage:
    """`method` is the first stage that speaks for factors without references. `panel` has all the panel's assays."""

    dna: Dna
    library: MotifLibrary
    model: DnaModel
    method: DefaultMethod
    panel: Panel
    query: Query
    _in_references: dict[str, Enrichment] = field(default_factory=dict)
    _in_query: dict[str, Enrichment] = field(default_factory=dict)

    def with_query(self, query: Query) -> "DnaStage":
        return replace(self, query=query, _in_query={})

    def motif(self, target: str) -> Motif | None:
        return self.library.get(target) or self.library.get(PARTNERS.get(target, ""))

    @cached_property
    def query_sample(self) -> PeakSample:
        return PeakSample.of([self.query[ACCESSIBILITY]], self.dna, _QUERY_PEAKS)

    @cached_property
    def cell_samples(self) -> list[PeakSample]:
        """Of the reference cells' open chromatin."""
        cells = self.panel.cells_with(ACCESSIBILITY)
        tracks = (self.panel.track(cell, ACCESSIBILITY) for cell in cells[:: -(-len(cells) // _MOST_CELLS_SAMPLED)])
        return [PeakSample.of([track], self.dna, _REFERENCE_PEAKS) for track in tracks]

    def in_query(self, target: str) -> Enrichment:
        """Of the target's motif in the query's open chromatin."""
        if target not in self._in_query:
            self._in_query[target] = self.query_sample.enrichment(self.known_motif(target))
        return self._in_query[target]

    def in_references(self, target: str) -> Enrichment:
        """Of the target's motif in its own measured peaks."""
        if target not in self._in_references:
            tracks = [self.panel.track(cell, target) for cell in self.panel.cells_with(target)[:_MOST_CELLS_SAMPLED]]
            sample = PeakSample.of(tracks, self.dna, _REFERENCE_PEAKS)
            self._in_references[target] = sample.enrichment(self.known_motif(target))
        return self._in_references[target]

    def known_motif(self, target: str) -> Motif:
        motif = self.motif(target)
        assert motif is not None
        return motif

    def on(self, chrom: str, targets: Sequence[str], wanted: np.ndarray | None = None) -> "DnaChromosome":
        return DnaChromosome(self, self.panel.only_assays(targets).read(chrom), wanted)


@dataclass(frozen=True)
class DnaChromosome:
    """The `wanted` bins of one chromosome. A bin's result does not depend on which others are wanted.

    Each `first` holds the first stage's log odds of a target, which the second stage corrects.
    """

    stage: DnaStage
    chromosome: Chromosome
    wanted: np.ndarray | None

    @cached_property
    def packed(self) -> PackedDna:
        return self.stage.dna.packed(self.chromosome.name)

    @cached_property
    def has_dna(self) -> np.ndarray:
        has_dna = np.zeros(self.chromosome.bins, bool)
        mark_spans(has_dna, *features.bins_with_dna(self.packed))
        return has_dna

    @cached_property
    def any_factor(self) -> Segments:
        """The log odds that stand in for a target without references. There are none without DNA."""
        stage, wanted = self.stage, self.has_dna if self.wanted is None else self.has_dna & self.wanted
        panel = stage.method.view(stage.panel, [])
        context = panel.read(self.chromosome.name)
        blocks = score_segments(
            stage.method, panel, context, stage.query, [_ANY_FACTOR], wanted, needs_references=False
        )
        found = joined(blocks, [_ANY_FACTOR])[_ANY_FACTOR]
        return found._replace(values=found.values + np.float32(stage.model.motif_only_shift))

    def starting_point(self, target: str, first: Segments) -> Segments:
        return first if self.chromosome.of(target) else self.any_factor

    def log_odds(self, target: str, first: Segments) -> Segments:
        """The `starting_point`, with a segment of its own for each bin about which DNA has something to say."""
        if not self.stage.motif(target):
            return first
        first = self.starting_point(target, first)
        if not len(bins := self.candidates(target, first)):
            return first
        return _replaced(first, bins, self.log_odds_at(target, bins, first.at(bins)), self.chromosome.bins)

    def log_odds_at(self, target: str, bins: np.ndarray, first: np.ndarray, added: Match | None = None) -> np.ndarray:
        """For any bins, from their first log odds. Each may have one match `added` to those of the genome."""
        result, usable = first.copy(), np.flatnonzero(self.has_dna[bins] & ~np.isnan(first))
        for start in range(0, len(usable), _ROWS_PER_BLOCK):
            rows = usable[start : start + _ROWS_PER_BLOCK]
            own = None if added is None else Match(added.middle[rows], added.score[rows])
            counts, table = self.table(target, bins[rows], first[rows], own)
            result[rows] += counts * self.stage.model.correction(table, len(self.chromosome.of(target)))
        return result

    def candidates(self, target: str, first: Segments) -> np.ndarray:
        """The sorted bins whose logit may change."""
        if not len(first.values) or not self.has_dna.any():
            return NO_SEGMENTS.first
        chosen, covered = np.zeros((2, self.chromosome.bins), bool)
        is_likely = first.values >= _LEAST_LOGIT
        mark_spans(chosen, first.first[is_likely], first.stop[is_likely])
        mark_spans(covered, first.first, first.stop)
        covered &= self.has_dna
        edges = np.flatnonzero(np.diff(covered, prepend=False, append=False))
        motif = self.stage.known_motif(target)
        chosen[features.bins_near_strong_matches(self.packed, motif, edges[::2], edges[1::2])] = True
        return np.flatnonzero(chosen & covered)

    def table(
        self, target: str, bins: np.ndarray, first: np.ndarray, added: Match | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """For bins with DNA: whether the network's word counts there, and its inputs, (bins, features)."""
        stage, chrom = self.stage, self.chromosome.name
        motif, query = stage.known_motif(target), stage.query[ACCESSIBILITY]
        distinct, index = np.unique(bins, return_inverse=True)
        rows = Rows(distinct, self.chromosome.bins)
        summits = query.peaks[chrom]["summit"]
        matches = features.match_features(self.packed, motif, summits, distinct).take(index, axis=1)
        if added is not None:
            matches = np.maximum(matches, features.lone_match_features(motif, added, summits, bins))
        places = [features.place_features(self.packed, query, chrom, rows)]
        constants = [features.motif_traits(motif), stage.in_query(target).features]
        if self.chromosome.of(target):
            places.append(features.reference_features(stage.panel, self.chromosome, target, rows))
            constants.append(stage.in_references(target).features)
        column = np.concatenate(constants, dtype=np.float32)[:, None]
        parts = [*(part.take(index, axis=1) for part in places), np.broadcast_to(column, (len(column), len(bins)))]
        table = np.vstack([first, matches, *parts], dtype=np.float32)
        return (first >= _LEAST_LOGIT) | features.has_strong_match(matches), table.T


def _replaced(segments: Segments, bins: np.ndarray, values: np.ndarray, length: int) -> Segments:
    """With each of `bins`, which the segments cover, as a segment of its own that has its new value."""
    is_edge = np.zeros(length + 1, bool)
    for edges in (segments.first, segments.stop, bins, bins + 1):
        is_edge[edges] = True
    edges = np.flatnonzero(is_edge)
    per_bin = segments.per_bin(length)
    per_bin[bins] = values
    kept = np.flatnonzero(~np.isnan(per_bin[edges[:-1]]))
    return Segments(edges[kept], edges[kept + 1], per_bin[edges[kept]])
