"""What every model reads: the references' and the query's tracks, quantile-mapped, with context on both sides."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace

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
        backgrounds, query = {}, query or {}
        for mark in (mark for mark in marks if references.cells_with(mark)):
            samples = {cell: references.sample(cell, mark) for cell in references.cells_with(mark)}
            reference = reference_quantiles(samples.values())
            backgrounds[mark] = _background(reference)
            offset = backgrounds[mark] if geometric else None
            if geometric:
                reference = reference_quantiles(samples.values(), offset)
            for cell, sample in samples.items():
                maps[cell, mark] = QuantileMap.fit(sample, reference) if normalise else None
            if track := query.get(mark):
                if track.measured != references.bins:
                    local = reference_quantiles((track.beside(references, cell, mark) for cell in samples), offset)
                    reference = local if len(local) > 1 else reference
                maps[QUERY, mark] = QuantileMap.fit(track.sample, reference) if normalise else None
        return cls(references, query, maps, backgrounds, dna)

    def has(self, cell: str, mark: str, chrom: str) -> bool:
        if (cell, mark) not in self.maps:
            return False
        return (
            chrom in self.query[mark].measured.chroms if cell == QUERY else self.references.measured(cell, mark, chrom)
        )

    def cells_with(self, mark: str, chrom: str) -> list[str]:
        return [cell for cell in self.references.cells if self.has(cell, mark, chrom)]

    def imputable(self, mark: str) -> BinSet:
        """Where a reference has `mark` and the query has another."""
        spans = (
            span
            for other, track in self.query.items()
            for span in track.measured.on(
                chrom for chrom in track.measured.chroms if self.cells_with(other, chrom)
            ).spans
        )
        bins = BinSet.of(self.references.genome, spans)
        return bins.on(chrom for chrom in bins.chroms if self.cells_with(mark, chrom))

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
    """The tracks over `span`, widened to the `grid`, and over `context` more bins on each side.

    Past the ends of the panel's region that holds the span, they are mirrored.
    """

    def __init__(self, inputs: Inputs, reader: PanelReader, span: Span, context: int, grid: int) -> None:
        self.inputs, self.span, self._reader = inputs, span.on_grid(grid), reader
        self.first, stop = self.span.first - context, self.span.stop + context
        self.bins = stop - self.first
        region = inputs.references.bins.around(span)
        self._stored, self._order = Span(span.chrom, self.first, stop), None
        if self.first < region.first or stop > region.stop:
            folded = (np.arange(self.first, stop) - region.first) % (2 * region.bins)
            mirrored = region.first + np.minimum(folded, 2 * region.bins - 1 - folded)
            self._stored = Span(span.chrom, int(mirrored.min()), int(mirrored.max()) + 1)
            self._order = mirrored - self._stored.first

    def read(self, cell: str, mark: str, detail: Detail = "mean") -> np.ndarray:
        """A quantile-mapped track."""
        return self.normalised(cell, mark, self.raw(cell, mark, detail), detail)

    def raw(self, cell: str, mark: str, detail: Detail = "mean") -> np.ndarray:
        if cell != QUERY:
            values = self._reader.read(cell, mark, self._stored, detail)
        elif isinstance(source := self.inputs.query[mark].source, FileTrack):
            values = source.read(self._stored, detail)
        else:
            values = self._reader.read_track(source, self._stored, detail)
        return values if self._order is None else values.take(self._order, axis=-1)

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
