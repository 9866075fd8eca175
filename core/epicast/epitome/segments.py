"""Scoring a chromosome in segments: single bins near peaks, and longer stretches where nothing changes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from epicast.epitome.default.method import DefaultMethod
from epicast.epitome.panel.peaks import Query
from epicast.epitome.panel.view import ACCESSIBILITY, Chromosome, Panel
from epicast.epitome.paper.method import PaperMethod

Method = DefaultMethod | PaperMethod
# Features of this many rows stay near the processor, and bound the memory of a large panel.
_ROWS_PER_BLOCK = 16_384


class Segments(NamedTuple):
    """Sorted runs of bins, `first` to before `stop`, each with one value (or one row of features)."""

    first: np.ndarray
    stop: np.ndarray
    values: np.ndarray

    def per_bin(self, bins: int) -> np.ndarray:
        """A value for every bin of the chromosome; NaN outside the segments."""
        values = np.full(2 * len(self.values) + 1, np.nan, np.float32)
        values[1::2] = self.values
        return np.repeat(values, np.diff(np.column_stack([self.first, self.stop]).ravel(), prepend=0, append=bins))

    def at(self, bins: np.ndarray) -> np.ndarray:
        """The values of some bins; NaN outside the segments."""
        begin, end = self.overlapping(bins, bins + 1)
        return np.append(self.values, np.float32("nan"))[np.where(end > begin, begin, -1)]

    def overlapping(self, first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For spans of bins, the first segment that each overlaps and the segment after its last."""
        return np.searchsorted(self.stop, first, "right"), np.searchsorted(self.first, stop)


NO_SEGMENTS = Segments(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))


def region_scores(values: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """The one rule from bins to a region: the highest of `values[first:stop]`, and NaN where that is empty."""
    order = np.argsort(first)
    scores = np.empty(len(first), np.float32)
    bounds = np.column_stack([first[order], stop[order]]).ravel()
    scores[order] = np.maximum.reduceat(np.append(values, np.float32("nan")), bounds)[::2]
    return np.where(stop > first, scores, np.float32("nan"))


def score_segments(
    method: Method,
    panel: Panel,
    chromosome: Chromosome,
    query: Query,
    targets: Sequence[str],
    wanted: np.ndarray | None = None,
    as_features: bool = False,
    needs_references: bool = True,
) -> Iterator[tuple[str, Segments]]:
    """(target, segments with their logits or features), block by block, over the `wanted` bins (default: all).

    Nothing comes for the blacklist, nor where the query or all of a target's needed references were not measured.
    A bin's result does not depend on which other bins or targets are wanted.
    """
    usable = ~chromosome.blacklisted if wanted is None else wanted & ~chromosome.blacklisted
    for assay in (ACCESSIBILITY, *method.similarity):
        usable &= query[assay].measured_bins(chromosome.name)
    targets = [target for target in targets if chromosome.of(target) or not needs_references]
    if not targets or not usable.any():
        return
    scorer = method.prepare(panel, chromosome, query)
    borders = np.flatnonzero(np.diff(usable, prepend=False, append=False))
    pieces = {target: _cut(scorer.segment_starts(target), usable, borders) for target in targets}
    densest = max((piece.values for piece in pieces.values()), key=len)
    for limit in pairwise([0, *densest[_ROWS_PER_BLOCK::_ROWS_PER_BLOCK], chromosome.bins]):
        blocks = {target: slice(*np.searchsorted(piece.values, limit)) for target, piece in pieces.items()}
        blocks = {target: block for target, block in blocks.items() if block.stop > block.start}
        bins = {target: pieces[target].values[block].astype(np.intp) for target, block in blocks.items()}
        for target, values in (scorer.features if as_features else scorer.logits)(bins):
            piece, block = pieces[target], blocks[target]
            yield target, Segments(piece.first[block], piece.stop[block], values)


def _cut(starts: np.ndarray, wanted: np.ndarray, borders: np.ndarray) -> Segments:
    """The wanted parts of the segments, each with the middle bin of its whole segment as the value.

    `borders` are the bins at which `wanted` changes.
    """
    cuts = np.append(starts, True)
    cuts[borders] = True
    edges = np.flatnonzero(cuts)
    is_whole_edge = np.append(starts[edges[:-1]], True)
    whole_edges, whole = edges[is_whole_edge], np.cumsum(is_whole_edge[:-1]) - 1
    kept = np.flatnonzero(wanted[edges[:-1]])
    middles = (whole_edges[:-1] + whole_edges[1:]) // 2
    # A pass holds these for all of its targets, so they are stored at half the size.
    return Segments(*np.array([edges[kept], edges[kept + 1], middles[whole[kept]]], np.int32))


def joined(blocks: Iterable[tuple[str, Segments]], targets: Sequence[str]) -> dict[str, Segments]:
    """Each target's blocks of `score_segments` as one."""
    parts = {target: [NO_SEGMENTS] for target in targets}
    for target, block in blocks:
        parts[target].append(block)
    return {target: Segments(*map(np.concatenate, zip(*own, strict=True))) for target, own in parts.items()}
