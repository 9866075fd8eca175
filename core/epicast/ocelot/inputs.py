"""What every model reads: the references' and the query's tracks, quantile-mapped, with context on both sides."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.binning import DISTINCT, Detail, FileTrack
from epicast.genome.bins import BinSet, Span
from epicast.genome.dna import Dna
from epicast.genome.quantiles import QuantileMap, reference_quantiles
from epicast.io.text import StrPath
from epicast.ocelot.panel.view import Panel, PanelReader
from epicast.ocelot.query import Query

# The query goes by this name among the cells. A sheet cannot give it to a cell.
QUERY = ""
_BACKGROUND_SHARE = 0.9
_LEAST_DNA_SHARE = 0.95


@dataclass(frozen=True)
class Inputs:
    """Tracks on one scale per mark. Everything here comes from the view `references`, or from the query."""

    references: Panel
    query: Query
    maps: dict[tuple[str, str], QuantileMap | None]
    measured: dict[tuple[str, str], BinSet]
    backgrounds: dict[str, float]
    dna: Dna | None = None
    reader: PanelReader | None = None

    @classmethod
    def prepare(
        cls,
        references: Panel,
        marks: Sequence[str],
        query: Query | None = None,
        normalise: bool = True,
        dna: Dna | None = None,
        geometric: bool = False,
    ) -> "Inputs":
        """Fit the quantile maps of `marks`. A mark that no reference has is dropped.

        Each mark's reference is the cells' mean distribution, as in the paper, or their `geometric` mean.
        """
        maps: dict[tuple[str, str], QuantileMap | None] = {}
        measured, backgrounds, query = {}, {}, query or {}
        for mark in (mark for mark in marks if references.cells_with(mark)):
            samples = {cell: references.sample(cell, mark) for cell in references.cells_with(mark)}
            reference = reference_quantiles(samples.values())
            backgrounds[mark] = _background(reference)
            offset = backgrounds[mark] if geometric else None
            if geometric:
                reference = reference_quantiles(samples.values(), offset)
            for cell, sample in samples.items():
                maps[cell, mark] = QuantileMap.fit(sample, reference) if normalise else None
                measured[cell, mark] = references.measured(cell, mark)
            if track := query.get(mark):
                measured[QUERY, mark] = track.measured
                if track.loci != references.loci or np.isnan(track.sample).any():
                    local = reference_quantiles((track.beside(references, cell, mark) for cell in samples), offset)
                    reference = local if len(local) > 1 else reference
                maps[QUERY, mark] = QuantileMap.fit(track.sample, reference) if normalise else None
        return cls(references, query, maps, measured, backgrounds, dna)

    def pieces(self, span: Span) -> list[Span]:
        """`span`, cut wherever a track begins or ends, so that each track covers all of a piece or none of it."""
        parts = (part for bins in self.measured.values() for part in bins.parts_of(span))
        edges = sorted({span.first, span.stop, *(edge for part in parts for edge in part[1:])})
        return [Span(span.chrom, *ends) for ends in pairwise(edges)]

    def has(self, cell: str, mark: str, piece: Span) -> bool:
        return (cell, mark) in self.measured and bool(self.measured[cell, mark].parts_of(piece))

    def cells_with(self, mark: str, piece: Span) -> list[str]:
        return [cell for cell in self.references.cells if self.has(cell, mark, piece)]

    def imputable(self, mark: str) -> BinSet:
        """Where a reference has `mark`, and shares another with the query."""

        def can_impute(piece: Span) -> bool:
            own = [other for other in self.query if self.has(QUERY, other, piece)]
            return any(self.has(cell, other, piece) for cell in self.cells_with(mark, piece) for other in own)

        pieces = (piece for span in self.references.stored.spans for piece in self.pieces(span))
        return BinSet.of(self.references.genome, filter(can_impute, pieces))

    @contextmanager
    def opened(self) -> Iterator["Inputs"]:
        """A copy whose windows share one open panel file."""
        with self.references.reading() if self.reader is None else nullcontext(self.reader) as reader:
            yield replace(self, reader=reader)

    @contextmanager
    def window(self, span: Span, context: int = 0, grid: int = 1) -> Iterator["Window"]:
        with self.opened() as inputs:
            assert inputs.reader
            yield Window(inputs, inputs.reader, span, context, grid)


class Window:
    """The tracks over a `piece` (see `Inputs.pieces`), widened to the `grid` and by `context` bins on each side.

    Past the ends of the stretch in which it was measured, a track is mirrored.
    """

    def __init__(self, inputs: Inputs, reader: PanelReader, piece: Span, context: int, grid: int) -> None:
        self.inputs, self.piece, self.span, self._reader = inputs, piece, piece.on_grid(grid), reader
        self.first = self.span.first - context
        self.bins = self.span.bins + 2 * context
        self._layouts: dict[Span, tuple[Span, np.ndarray | None]] = {}

    def _layout(self, region: Span) -> tuple[Span, np.ndarray | None]:
        """What to read of a track that covers `region`, and the order in which to take it, if it is mirrored."""
        stop = self.first + self.bins
        if region.first <= self.first and stop <= region.stop:
            return Span(region.chrom, self.first, stop), None
        folded = (np.arange(self.first, stop) - region.first) % (2 * region.bins)
        mirrored = region.first + np.minimum(folded, 2 * region.bins - 1 - folded)
        return Span(region.chrom, int(mirrored.min()), int(mirrored.max()) + 1), mirrored - mirrored.min()

    def read(self, cell: str, mark: str, detail: Detail = "mean") -> np.ndarray:
        """A quantile-mapped track."""
        return self.normalised(cell, mark, self.raw(cell, mark, detail), detail)

    def raw(self, cell: str, mark: str, detail: Detail = "mean") -> np.ndarray:
        region = self.inputs.measured[cell, mark].around(self.piece)
        if region not in self._layouts:
            self._layouts[region] = self._layout(region)
        stored, order = self._layouts[region]
        if cell != QUERY:
            values = self._reader.read(cell, mark, stored, detail)
        elif isinstance(source := self.inputs.query[mark].source, FileTrack):
            values = source.read(stored, detail)
        else:
            values = self._reader.read_track(source, stored, detail)
        return values if order is None else values.take(order, axis=-1)

    def normalised(self, cell: str, mark: str, raw: np.ndarray, detail: Detail = "mean") -> np.ndarray:
        mapping = self.inputs.maps[cell, mark]
        if mapping is None:
            return raw
        return np.vstack([mapping(raw[:DISTINCT]), raw[DISTINCT]]) if detail == "mmmn" else mapping(raw)


def _background(reference: np.ndarray) -> float:
    """A mark's level away from its peaks, by which the default model is free of the panel's units."""
    signal = np.maximum(reference, 0)
    low = float(signal[: max(1, int(_BACKGROUND_SHARE * len(signal)))].mean())
    return max(low, 0.1 * float(signal.mean())) or 1.0


def open_dna(path: StrPath, panel: Panel, spans: Sequence[Span]) -> Dna:
    """Read a FASTA, which must hold the sequence of `spans`."""
    dna = Dna(path, panel.genome, {span.chrom for span in spans})
    given = [dna.bases_given(span.chrom, span.start, span.end) for span in spans]
    share = sum(given) / max(1, sum(span.end - span.start for span in spans))
    if spans and share < _LEAST_DNA_SHARE:
        span = max(zip(spans, given, strict=True), key=lambda pair: pair[0].end - pair[0].start - pair[1])[0]
        raise EpicastError(
            f"{path} holds only {share:.0%} of the sequence that is needed; it lacks {span.chrom}:{span.start}-"
            f"{span.end}, for one. Give the panel's whole genome, or keep to the regions that the FASTA has."
        )
    return dna
