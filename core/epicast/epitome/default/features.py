"""The default method's table of features, and the bins at which it needs a new row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from epicast.epitome.default.blocks import SHARED_BLOCKS, TARGET_BLOCKS
from epicast.epitome.default.evidence import Evidence, Sites, TargetSites
from epicast.epitome.default.kernels import Rows
from epicast.epitome.panel.peaks import BIN_SIZE, bin_span, mark_spans

# Far from the query's and the target's peaks, one evaluation serves this many bins.
_BINS_PER_SEGMENT = 16
_QUERY_MARGIN = 4
_WIDEST_NARROW_PEAK = 1500


@dataclass(frozen=True)
class ChromosomeFeatures:
    """The named `blocks` of features for one query on one chromosome. Those that all targets share come first."""

    evidence: Evidence
    blocks: Sequence[str]

    def segment_starts(self, target: str) -> np.ndarray:
        """The bins at which features may differ enough from the bin before to be scored anew."""
        starts = self._starts_of_any_target.copy()
        for peaks in self.evidence.chromosome.of(target).values():
            _mark_changes(starts, peaks, 1)
        return starts

    def features(self, bins: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
        """(target, (bins, features)) for each target's sorted bins. What targets share is computed once."""
        if not bins:
            return
        used = np.zeros(self.evidence.chromosome.bins, bool)
        for own in bins.values():
            used[own] = True
        sites = Sites(self.evidence, Rows(np.flatnonzero(used), len(used)))
        shared = np.vstack(
            [part for name in self.blocks if name in SHARED_BLOCKS for part in SHARED_BLOCKS[name](sites)]
        )
        for target, own in bins.items():
            seen = TargetSites(sites, target, own)
            pooled = [part for name in self.blocks if name in TARGET_BLOCKS for part in TARGET_BLOCKS[name](seen)]
            yield target, np.vstack([shared.take(seen.index, axis=1), *pooled], dtype=np.float32).T

    @cached_property
    def _starts_of_any_target(self) -> np.ndarray:
        starts = np.zeros(self.evidence.chromosome.bins, bool)
        starts[::_BINS_PER_SEGMENT] = True
        for peaks, _ in self.evidence.query.values():
            _mark_changes(starts, peaks, _QUERY_MARGIN)
        return starts


def _mark_changes(starts: np.ndarray, peaks: np.ndarray, margin: int) -> None:
    """Give a segment of its own to every bin near a summit or an edge, and so to all of a narrow peak."""
    first, stop = bin_span(peaks["start"], peaks["end"])
    summit, reach = peaks["summit"] // BIN_SIZE, _WIDEST_NARROW_PEAK // BIN_SIZE
    spans = [
        (first, first + 1),
        (stop - 1, stop),
        (np.maximum(first, summit - reach), np.minimum(stop, summit + reach)),
    ]
    for begin, end in spans:
        mark_spans(starts, np.maximum(begin - margin, 0), end + margin + 1)
