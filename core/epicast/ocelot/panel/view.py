"""A panel of reference cells' signal: its file, and the one way to hide a cell."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from epicast.errors import EpicastError
from epicast.genome.binning import DISTINCT, MAXIMUM, MEAN, MINIMUM, Detail
from epicast.genome.bins import BIN_SIZE, BinSet, Span
from epicast.genome.chromosomes import Genome
from epicast.io import containers
from epicast.io.pipes import rereadable
from epicast.io.text import StrPath
from epicast.names import ACCESSIBILITY_ASSAYS, find_assay, name_key
from epicast.views import PanelView

KIND = "Ocelot panel"
# Models look up to 26 kb to either side of a bin.
MARGIN = 1040
_ENOUGH_OF_ONE_ASSAY = 3
_CHUNK_BINS = 8192
_STORAGE = {"compression": "lzf", "fletcher32": True}


class TrackInfo(NamedTuple):
    """What the panel's description says of one track."""

    column: int
    missing_chroms: tuple[str, ...]
    checksum: str
    gaps: tuple[Span, ...] = ()


@dataclass(frozen=True)
class Panel(PanelView[TrackInfo]):
    """Reference cells and their tracks, which stay on disk until a span is read. See `open_panel`.

    `stored` is `bins` with the margins that models look into. `windows` are the fixed stretches from which a public
    panel takes all that it learns of whole tracks, so that its values do not depend on which regions were downloaded.
    """

    bins: BinSet
    stored: BinSet
    keeps_bases: bool
    name: str
    windows: BinSet | None = None
    aliases: dict[str, str] = field(default_factory=dict)

    @property
    def loci(self) -> BinSet:
        """Where the tracks are sampled, compared and trained on."""
        return self.windows or self.bins

    @property
    def genome(self) -> Genome:
        return self.bins.genome

    @cached_property
    def marks(self) -> list[str]:
        return sorted({mark for _, mark in self.tracks})

    def find_cell(self, name: str) -> str:
        """By its name, or by a public panel's alias for it, such as E116."""
        by_alias = {name_key(alias): cell for alias, cell in self.aliases.items()} if name not in self.cells else {}
        return super().find_cell(by_alias.get(name_key(name), name))

    def find_mark(self, name: str) -> str:
        return find_assay(name, self.marks, "mark")

    def marks_of(self, cell: str) -> list[str]:
        return [mark for mark in self.marks if (cell, mark) in self.tracks]

    def measured(self, cell: str, mark: str) -> BinSet:
        """Where a track was measured, margins included."""
        track = self.tracks[cell, mark]
        return self.stored.on(set(self.stored.chroms) - set(track.missing_chroms)).without(track.gaps)

    @contextmanager
    def reading(self) -> Iterator["PanelReader"]:
        with containers.reading(self.path) as file:
            yield PanelReader(self, file)

    def track(self, cell: str, mark: str, bins: BinSet | None = None) -> np.ndarray:
        """One track's bin means over `bins` (default: all of the panel's). NaN where it was not measured."""
        with self.reading() as reader:
            return np.concatenate([reader.read(cell, mark, span) for span in (bins or self.bins).spans])

    def moments(self, mark: str, bins: BinSet) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the population variance over the cells, in the files' own units. NaN where none was measured."""
        mean, variance = np.full((2, bins.bins), np.nan, np.float32)
        with self.reading() as reader:
            for span in bins.split(16 * _CHUNK_BINS):
                values = np.array([reader.read(cell, mark, span) for cell in self.cells_with(mark)])
                known = ~np.isnan(values)
                counts = np.where(known.any(axis=0), known.sum(axis=0), np.nan)
                mean[bins.indices(span)] = centre = values.sum(axis=0, where=known) / counts
                variance[bins.indices(span)] = np.square(values - centre).sum(axis=0, where=known) / counts
        return mean, variance

    def sample(self, cell: str, mark: str, bins: BinSet | None = None) -> np.ndarray:
        """The track at `bins.sample`, by default of `loci`. The sample of all of the panel's bins is stored."""
        bins = bins or self.loci
        with self.reading() as reader:
            if bins == self.bins:
                return reader.sample(cell, mark).reshape(self.bins.sample.shape)
            return bins.gather(lambda span: reader.read(cell, mark, span), bins.sample, 1 << 20)


def stand_in(mark: str, cells_by_mark: Mapping[str, int]) -> str:
    """The panel's mark with which to compare a query's: itself, or for a rare accessibility assay a commoner one."""
    own = cells_by_mark.get(mark, 0)
    if mark not in ACCESSIBILITY_ASSAYS or own >= _ENOUGH_OF_ONE_ASSAY:
        return mark
    return max([mark, *ACCESSIBILITY_ASSAYS], key=lambda assay: cells_by_mark.get(assay, 0))


class PanelReader:
    """An open panel file."""

    def __init__(self, panel: Panel, file: h5py.File) -> None:
        self._panel, self._file = panel, file
        self._datasets: dict[str, h5py.Dataset | None] = {}

    def sample(self, cell: str, mark: str) -> np.ndarray:
        return self._file[f"tracks/{self._panel.tracks[cell, mark].column}/sample"][()]

    def read(self, cell: str, mark: str, span: Span, detail: Detail = "mean") -> np.ndarray:
        """A span within the panel's regions. Where the track was not measured, its mean is NaN."""
        return self.read_track(self._panel.tracks[cell, mark], span, detail)

    def read_track(self, track: TrackInfo, span: Span, detail: Detail) -> np.ndarray:
        indices = self._panel.stored.indices(span)

        def stored(name: str) -> np.ndarray | None:
            path = f"tracks/{track.column}/{name}"
            if path not in self._datasets:
                self._datasets[path] = self._file.get(path)
            dataset = self._datasets[path]
            return None if dataset is None else dataset[..., indices]

        if span.chrom in track.missing_chroms:
            mean = np.full(span.bins, np.nan, np.float32)
        else:
            mean = np.asarray(stored("mean"), np.float32).reshape(span.bins)
        if detail == "mean":
            return mean
        values = np.repeat(mean[None], 4 if detail == "mmmn" else BIN_SIZE, axis=0)
        if detail == "mmmn":
            values[DISTINCT] = 1
        if (distinct := stored("distinct")) is not None:
            varies = distinct > 1
            if detail == "mmmn":
                for row, source in ((MAXIMUM, stored("maximum")), (MINIMUM, stored("minimum")), (DISTINCT, distinct)):
                    np.copyto(values[row], np.asarray(source), where=varies)
            elif (bases := stored("bases")) is not None:
                np.copyto(values, bases, where=varies)
        return values


def store_bins(group: h5py.Group, total: int, first: int, summary: np.ndarray, bases: np.ndarray | None) -> None:
    """Write a track's MMMN `summary` from index `first`. Bins of one value need only their mean."""
    columns = {"mean": summary[MEAN]}
    if (summary[DISTINCT] > 1).any():
        columns |= {"maximum": summary[MAXIMUM], "minimum": summary[MINIMUM]}
        columns["distinct"] = summary[DISTINCT].astype(np.uint8)
        if bases is not None:
            columns["bases"] = bases
    for name, values in columns.items():
        if name not in group:
            rows = values.shape[:-1]
            chunks = (*rows, min(total, _CHUNK_BINS // 16 if rows else _CHUNK_BINS))
            group.create_dataset(name, (*rows, total), values.dtype, chunks=chunks, **_STORAGE)
        group[name][..., first : first + summary.shape[1]] = values


def store_sample(group: h5py.Group, sample: np.ndarray) -> None:
    group.create_dataset("sample", data=sample, **_STORAGE)


def store_spans(group: h5py.Group, name: str, bins: BinSet) -> None:
    order = {chrom: index for index, chrom in enumerate(bins.genome.names)}
    group[name] = np.array([(order[span.chrom], span.first, span.stop) for span in bins.spans])


def read_panel(panel: StrPath) -> Panel:
    panel = rereadable(panel)
    description = containers.describe(panel, KIND)
    with containers.reading(panel) as file:
        genome = Genome({str(chrom): int(size) for chrom, size in description["chrom_sizes"].items()})

        def stored_spans(name: str) -> BinSet:
            rows = file[name][()].tolist() if name in file else []
            return BinSet.of(genome, (Span(genome.names[chrom], first, stop) for chrom, first, stop in rows))

        bins, windows = stored_spans("regions"), stored_spans("windows")
        stored = BinSet.of(genome, bins.spans + stored_spans("margins").spans)
        tracks = {
            (str(track["cell"]), str(track["mark"])): TrackInfo(
                column, tuple(track["missing_chroms"]), track["checksum"], stored_spans(f"tracks/{column}/gaps").spans
            )
            for column, track in enumerate(description["tracks"])
        }
        if any(file[f"tracks/{column}/mean"].shape != (stored.bins,) for column in range(len(tracks))):
            raise EpicastError(f"{panel} is damaged: its tracks do not fit its regions. Copy or build it again.")
        name, keeps_bases = str(description.get("name", Path(panel).name)), bool(description["keeps_bases"])
        public = (windows, dict(description["aliases"])) if windows.spans else ()
        return Panel(Path(panel).resolve(), tracks, bins, stored, keeps_bases, name, *public)
