"""The default method's inputs. Reference cells are pooled, so that one network serves any number of them."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from epicast.epitome.default import kernels
from epicast.epitome.default.kernels import AROUND, COVERED, DEPTH, MARKED, NEAR, STRENGTH, STRONG_SUMMIT, Rows
from epicast.epitome.panel.peaks import BIN_SIZE, bin_span, mark_spans, marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY, Chromosome, Panel
from epicast.epitome.paper.casv import casv, pack
from epicast.names import is_histone

Weighted = tuple[np.ndarray, np.ndarray]

# Far from the query's and the target's peaks, one evaluation serves this many bins.
_BINS_PER_SEGMENT = 16
_QUERY_MARGIN = 4
_WIDEST_NARROW_PEAK = 1500


class ChromosomeFeatures:
    """Features of one query on one chromosome.

    Parameters
    ----------
    query
        (peaks, `strength_scale`) for accessibility and for each further similarity assay.
    context
        The assays whose mean over the panel is an input, whichever the target.
    """

    def __init__(
        self,
        panel: Panel,
        chromosome: Chromosome,
        query: dict[str, Weighted],
        context: Sequence[str],
        radii: Sequence[int],
    ) -> None:
        self._panel, self._chromosome, self._length = panel, chromosome, chromosome.bins
        self._query, self._context, self._radii = query, context, radii
        self._totals: dict[tuple[str, bool], np.ndarray] = {}
        self._query_totals = {
            assay: kernels.grid_totals([track], self._length, assay == ACCESSIBILITY) for assay, track in query.items()
        }

    def segment_starts(self, target: str) -> np.ndarray:
        """The bins at which features may differ enough from the bin before to be scored anew."""
        starts = self._starts_of_any_target.copy()
        for peaks in self._chromosome.of(target).values():
            _mark_changes(starts, peaks, 1)
        return starts

    def features(self, bins: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
        """(target, (bins, features)) for each target's sorted bins. What targets share is computed once."""
        if not bins:
            return
        rows = Rows(next(iter(bins.values())) if len(bins) == 1 else self._union(bins), self._length)
        opening = {cell: kernels.local_profile(*track, rows) for cell, track in self._tracks(ACCESSIBILITY).items()}
        similarity = self._similarity(rows)
        shared = np.vstack([*self._query_features(rows), *self._panel_features(rows, opening)], dtype=np.float32)
        unknown, unmeasured = np.zeros(len(rows), np.float32), np.full(len(rows), 0.1, np.float32)
        for target, own in bins.items():
            index, cells = rows.before.take(own).astype(np.intp), self._chromosome.of(target)
            near = np.array([(opening[cell][NEAR] if cell in opening else unknown).take(index) for cell in cells])
            alike = np.array([similarity.get(cell, unmeasured).take(index) for cell in cells])
            own_rows = rows if len(own) == len(rows) else Rows(own, self._length)
            pooled = [np.atleast_2d(part) for part in self._target_features(target, own_rows, near, alike)]
            table = np.empty((len(shared) + sum(map(len, pooled)), len(own)), np.float32)
            shared.take(index, axis=1, out=table[: len(shared)], mode="clip")
            np.concatenate(pooled, out=table[len(shared) :])
            yield target, table.T

    def _query_features(self, rows: Rows) -> Iterator[np.ndarray]:
        for assay, track in self._query.items():
            yield kernels.local_profile(*track, rows)
            yield kernels.wide_profile(self._query_totals[assay], rows)
        yield kernels.nearest_peaks(*self._query[ACCESSIBILITY], rows)

    def _panel_features(self, rows: Rows, opening: dict[str, np.ndarray]) -> Iterator[np.ndarray]:
        """What the references have here besides the target: accessibility, and each assay of the context."""
        nothing = np.zeros((len(kernels.LOCAL_CHANNELS), len(rows)), np.float32)
        yield sum(opening.values(), nothing) / np.float32(max(len(opening), 1))
        yield kernels.wide_profile(self._grid_totals(ACCESSIBILITY, summits=True), rows)
        for assay in self._context:
            yield kernels.strength_profile(self._tracks(assay).values(), rows)
        factors = [track for assay in self._context if not is_histone(assay) for track in self._tracks(assay).values()]
        yield np.sqrt(kernels.strength_profile(factors, rows))
        yield np.sqrt(kernels.strength_profile(factors, rows, summits=True))

    def _target_features(self, target: str, rows: Rows, near: np.ndarray, alike: np.ndarray) -> Iterator[np.ndarray]:
        """Pool the target's peaks over references, whose accessibility is `near` and likeness to the query `alike`."""
        profiles = np.array([kernels.local_profile(*track, rows) for track in self._tracks(target).values()])

        def weighted(weights: np.ndarray, channels: Sequence[int], prior: float) -> Iterator[np.ndarray]:
            total = weights.sum(axis=0) + np.float32(prior)
            return ((profiles[:, channel] * weights).sum(axis=0) / total for channel in channels)

        yield profiles.mean(axis=0)
        yield from (profiles[:, channel].max(axis=0) for channel in (COVERED, STRENGTH, STRONG_SUMMIT, AROUND, DEPTH))
        yield alike.mean(axis=0)
        yield from weighted(alike, (MARKED, STRENGTH, STRONG_SUMMIT, DEPTH), 0)
        # An open reference without a peak speaks against one. A closed one says little.
        is_open = np.minimum(3 * near, 1)
        yield from (is_open.mean(axis=0), near.mean(axis=0))
        yield from weighted(is_open, (MARKED, STRENGTH, DEPTH), 0.3)
        yield from weighted(1 - is_open, (MARKED, STRENGTH, DEPTH), 0.3)
        totals = self._grid_totals(target)
        yield kernels.wide_profile(totals, rows)
        # What kind of target this is, for a network that does not know its name.
        density = np.mean([self._panel.tracks[cell, target].peaks_per_megabase for cell in self._tracks(target)])
        kind = [1 / len(profiles), np.log(density + 1e-3), np.log(totals[-1] / len(totals) + 1e-5), is_histone(target)]
        yield np.broadcast_to(np.array(kind, np.float32)[:, None], (len(kind), len(rows)))

    def _similarity(self, rows: Rows) -> dict[str, np.ndarray]:
        """Each cell's weight at each bin: its squared Jaccard index with the query, over the CASV's rings."""
        weights, rings = {}, len(self._radii)
        for cell, pairs in self._packed_pairs.items():
            shares = reduce(np.add, (casv(*pair, self._length, rows.bins, self._radii) for pair in pairs))
            both, either_alone = shares[:rings].sum(axis=0), rings * len(pairs) - shares[rings:].sum(axis=0)
            weights[cell] = ((both + 0.1) / (both + either_alone + 0.2)) ** 2
        return weights

    @cached_property
    def _packed_pairs(self) -> dict[str, list[tuple[np.ndarray, np.ndarray]]]:
        """By cell, (query, reference) for each similarity assay. A margin of one bin forgives callers' edges."""
        pairs: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
        for assay, (own, _) in self._query.items():
            query = pack(marked_bins([own], self._length, 1))
            for cell, peaks in self._chromosome.of(assay).items():
                pairs.setdefault(cell, []).append((query, pack(marked_bins([peaks], self._length, 1))))
        return pairs

    @cached_property
    def _starts_of_any_target(self) -> np.ndarray:
        starts = np.zeros(self._length, bool)
        starts[::_BINS_PER_SEGMENT] = True
        for peaks, _ in self._query.values():
            _mark_changes(starts, peaks, _QUERY_MARGIN)
        return starts

    def _tracks(self, assay: str) -> dict[str, Weighted]:
        return {
            cell: (peaks, kernels.strength_scale(self._panel.tracks[cell, assay].peaks_per_megabase))
            for cell, peaks in self._chromosome.of(assay).items()
        }

    def _grid_totals(self, assay: str, summits: bool = False) -> np.ndarray:
        if (assay, summits) not in self._totals:
            self._totals[assay, summits] = kernels.grid_totals(self._tracks(assay).values(), self._length, summits)
        return self._totals[assay, summits]

    def _union(self, bins: dict[str, np.ndarray]) -> np.ndarray:
        used = np.zeros(self._length, bool)
        for own in bins.values():
            used[own] = True
        return np.flatnonzero(used)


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
