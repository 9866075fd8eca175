"""The 25 bp grid: runs of bins, sets of them, and the one rule from bins to a region's score."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from epicast.genome.chromosomes import Genome
from epicast.genome.intervals import Intervals
from epicast.genome.regions import read_regions

BIN_SIZE = 25
_SAMPLE_SHARE = 0.001
_FEWEST_SAMPLED_BINS = 1 << 18
SAMPLE_WINDOW = 16
_MOST_BINS_SKIPPED = 1024


class Span(NamedTuple):
    """Bins `first` to `stop` (exclusive) of a chromosome. Bin i begins at base 25 i."""

    chrom: str
    first: int
    stop: int

    @classmethod
    def covering(cls, chrom: str, start: int, end: int) -> "Span":
        return cls(chrom, int(start) // BIN_SIZE, -(-int(end) // BIN_SIZE))

    @property
    def bins(self) -> int:
        return self.stop - self.first

    @property
    def start(self) -> int:
        return self.first * BIN_SIZE

    @property
    def end(self) -> int:
        return self.stop * BIN_SIZE

    def on_grid(self, bins: int) -> "Span":
        """Widened to multiples of `bins`, which are fixed on the chromosome, so that chunks do not matter."""
        return Span(self.chrom, self.first // bins * bins, -(-self.stop // bins) * bins)

    def split(self, most_bins: int) -> list["Span"]:
        firsts = range(self.first, self.stop, most_bins)
        return [Span(self.chrom, first, min(first + most_bins, self.stop)) for first in firsts]


@dataclass(frozen=True)
class BinSet:
    """Separate spans in genome order. An index counts bins along all of them."""

    genome: Genome
    spans: tuple[Span, ...]

    @classmethod
    def of(cls, genome: Genome, spans: Iterable[Span], join_within: int = 0) -> "BinSet":
        """Sort `spans`, and join those at most `join_within` bins apart."""
        order = {chrom: index for index, chrom in enumerate(genome.names)}
        joined: list[Span] = []
        for span in sorted(spans, key=lambda span: (order[span.chrom], span.first)):
            if joined and joined[-1].chrom == span.chrom and span.first <= joined[-1].stop + join_within:
                joined[-1] = joined[-1]._replace(stop=max(span.stop, joined[-1].stop))
            elif span.bins > 0:
                joined.append(span)
        return cls(genome, tuple(joined))

    @classmethod
    def whole(cls, genome: Genome, chroms: Iterable[str] = ()) -> "BinSet":
        return cls.of(genome, (Span.covering(chrom, 0, genome.sizes[chrom]) for chrom in genome.select(chroms)))

    @classmethod
    def read(cls, regions: Intervals, genome: Genome) -> "BinSet":
        """The bins that a BED file or data frame touches."""
        rows = read_regions(regions, genome).dropna(subset="placed")
        return cls.of(genome, map(Span.covering, rows["placed"], rows["start"], rows["end"]))

    @cached_property
    def offsets(self) -> np.ndarray:
        """The index of each span's first bin, and then the number of bins."""
        return np.cumsum([0, *(span.bins for span in self.spans)])

    @property
    def bins(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def _by_chrom(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number, span in enumerate(self.spans):
            numbers.setdefault(span.chrom, []).append(number)
        return numbers

    @property
    def chroms(self) -> list[str]:
        return list(self._by_chrom)

    def as_regions(self) -> pd.DataFrame:
        rows = [(span.chrom, span.start, min(span.end, self.genome.sizes[span.chrom])) for span in self.spans]
        return pd.DataFrame(rows, columns=["chrom", "start", "end"])

    def on(self, chroms: Iterable[str]) -> "BinSet":
        kept = set(chroms)
        return BinSet(self.genome, tuple(span for span in self.spans if span.chrom in kept))

    def _overlapping(self, span: Span) -> Iterator[int]:
        numbers = self._by_chrom.get(span.chrom, [])
        for place in range(bisect_right(numbers, span.first, key=lambda n: self.spans[n].stop), len(numbers)):
            if self.spans[numbers[place]].first >= span.stop:
                return
            yield numbers[place]

    def parts_of(self, span: Span) -> list[Span]:
        """The parts of `span` that lie in this set."""
        ours = (self.spans[number] for number in self._overlapping(span))
        return [Span(span.chrom, max(span.first, own.first), min(span.stop, own.stop)) for own in ours]

    def intersection(self, spans: Iterable[Span]) -> "BinSet":
        return BinSet.of(self.genome, (part for span in spans for part in self.parts_of(span)))

    def without(self, spans: Iterable[Span]) -> "BinSet":
        removed, kept = BinSet.of(self.genome, spans), []
        for span in self.spans:
            edges = [span.first, *(edge for part in removed.parts_of(span) for edge in part[1:]), span.stop]
            kept += [Span(span.chrom, *ends) for ends in zip(edges[::2], edges[1::2], strict=True)]
        return BinSet.of(self.genome, kept)

    def widened(self, bins: int) -> "BinSet":
        """With `bins` more on each side, as far as the chromosomes reach."""
        wider = (Span(chrom, first - bins, stop + bins) for chrom, first, stop in self.spans)
        return BinSet.whole(self.genome).intersection(wider)

    def mask(self, span: Span) -> np.ndarray:
        """Which bins of `span` lie in this set."""
        inside = np.zeros(span.bins, bool)
        for part in self.parts_of(span):
            inside[part.first - span.first : part.stop - span.first] = True
        return inside

    def around(self, span: Span) -> Span:
        """The span of this set that holds `span`."""
        return self.spans[next(self._overlapping(span))]

    def indices(self, span: Span) -> slice:
        """The indices of a span that lies within this set."""
        number = next(self._overlapping(span))
        first = int(self.offsets[number]) + span.first - self.spans[number].first
        return slice(first, first + span.bins)

    def indices_of(self, part: "BinSet", indices: np.ndarray) -> np.ndarray:
        """The indices here of the bins that have `indices` in `part`, a subset of this set."""
        shifts = np.array([self.indices(span).start for span in part.spans]) - part.offsets[:-1]
        return indices + shifts[np.searchsorted(part.offsets, indices, side="right") - 1]

    def span_at(self, index: int) -> Span:
        """The one bin that has this index."""
        number = int(np.searchsorted(self.offsets, index, side="right")) - 1
        first = self.spans[number].first + index - int(self.offsets[number])
        return Span(self.spans[number].chrom, first, first + 1)

    def sampled_within(self, part: "BinSet") -> np.ndarray:
        """Which entries of `sample` lie in `part`."""
        spans = self.intersection(part.spans).spans
        edges = [edge for span in spans for edge in (self.indices(span).start, self.indices(span).stop)]
        return np.searchsorted(edges, self.sample, side="right") % 2 == 1

    def split(self, most_bins: int) -> list[Span]:
        return [part for span in self.spans for part in span.split(most_bins)]

    def batches(self, most_bins: int) -> list[list[Span]]:
        """All spans, cut and grouped into tasks of up to `most_bins`."""
        batches: list[list[Span]] = []
        room = 0
        for span in self.split(most_bins):
            if span.bins > room:
                batches.append([])
                room = most_bins
            batches[-1].append(span)
            room -= span.bins
        return batches

    def spread(self, most_bins: int, span_bins: int) -> list[Span]:
        """All bins in spans of up to `span_bins`, or evenly spread ones that add up to about `most_bins`."""
        spans = self.split(span_bins)
        count = min(len(spans), -(-len(spans) * most_bins // max(1, self.bins)))
        return [spans[index] for index in np.linspace(0, len(spans) - 1, count).round().astype(int)]

    @cached_property
    def sample(self) -> np.ndarray:
        """Indices of 0.1% of the bins, and at least 262,144, in evenly spaced windows of `SAMPLE_WINDOW`."""
        windows = int(max(_FEWEST_SAMPLED_BINS, _SAMPLE_SHARE * self.bins)) // SAMPLE_WINDOW
        if windows * SAMPLE_WINDOW >= self.bins:
            return np.arange(self.bins)
        firsts = np.arange(windows) * (self.bins // SAMPLE_WINDOW) // windows * SAMPLE_WINDOW
        return (firsts[:, None] + np.arange(SAMPLE_WINDOW)).ravel()

    def gather(self, read: Callable[[Span], np.ndarray], indices: np.ndarray, most_bins: int = 8192) -> np.ndarray:
        """The values at sorted `indices`, from a function that reads spans."""
        numbers = np.searchsorted(self.offsets, indices, side="right") - 1
        breaks = (np.diff(numbers) > 0) | (np.diff(indices) > _MOST_BINS_SKIPPED) | (np.diff(indices // most_bins) > 0)
        values = np.empty(len(indices), np.float32)
        edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(indices)] if len(indices) else []
        for first, stop in zip(edges, edges[1:], strict=False):
            span = self.spans[numbers[first]]
            bins = indices[first:stop] - self.offsets[numbers[first]] + span.first
            values[first:stop] = read(Span(span.chrom, int(bins[0]), int(bins[-1]) + 1))[bins - bins[0]]
        return values


def region_score(values: np.ndarray, start: int, end: int) -> float:
    """A region's mean signal per base, from the `values` of the bins that it touches.

    Bins without a value (NaN) are left out. With none at all, the score is NaN.
    """
    edges = np.clip((start // BIN_SIZE + np.arange(len(values) + 1)) * BIN_SIZE, start, end)
    known = ~np.isnan(values)
    bases = np.diff(edges)[known]
    return float(bases @ values[known].astype(np.float64) / bases.sum()) if known.any() else np.nan


def ragged_scores(values: np.ndarray, offsets: np.ndarray, counts: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The `region_score` of each (start, end) in `bounds`, from its next `counts` values, `offsets` bins into it."""
    scores, edges = np.empty(len(bounds), np.float32), np.r_[0, np.cumsum(counts)]
    for number, (start, end) in enumerate(bounds.tolist()):
        rows = slice(edges[number], edges[number + 1])
        by_bin = np.full(Span.covering("", start, end).bins, np.nan, np.float32)
        by_bin[offsets[rows]] = values[rows]
        scores[number] = region_score(by_bin, start, end)
    return scores
