"""A panel of reference cells' signal: its file, and the one way to hide a cell."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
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
from epicast.io.text import StrPath
from epicast.names import find_assay
from epicast.views import PanelView

KIND = "Ocelot panel"
_CHUNK_BINS = 8192
_STORAGE = {"compression": "lzf", "fletcher32": True}


class TrackInfo(NamedTuple):
    """What the panel's description says of one track."""

    column: int
    missing_chroms: tuple[str, ...]
    checksum: str


@dataclass(frozen=True)
class Panel(PanelView[TrackInfo]):
    """Reference cells and their tracks, which stay on disk until a span is read. See `open_panel`."""

    bins: BinSet
    keeps_bases: bool

    @property
    def genome(self) -> Genome:
        return self.bins.genome

    @cached_property
    def marks(self) -> list[str]:
        return sorted({mark for _, mark in self.tracks})

    def find_mark(self, name: str) -> str:
        return find_assay(name, self.marks, "mark")

    def marks_of(self, cell: str) -> list[str]:
        return [mark for mark in self.marks if (cell, mark) in self.tracks]

    def measured(self, cell: str, mark: str, chrom: str) -> bool:
        return (cell, mark) in self.tracks and chrom not in self.tracks[cell, mark].missing_chroms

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
                if cells := [cell for cell in self.cells if self.measured(cell, mark, span.chrom)]:
                    values = np.array([reader.read(cell, mark, span) for cell in cells])
                    mean[bins.indices(span)], variance[bins.indices(span)] = values.mean(axis=0), values.var(axis=0)
        return mean, variance

    def sample(self, cell: str, mark: str, bins: BinSet | None = None) -> np.ndarray:
        """The track at `bins.sample`. The default, the panel's own sample, is stored."""
        with self.reading() as reader:
            if bins is None or bins == self.bins:
                return reader.sample(cell, mark).reshape(self.bins.sample.shape)
            return bins.gather(lambda span: reader.read(cell, mark, span), bins.sample, 1 << 20)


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
        indices = self._panel.bins.indices(span)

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


def read_panel(panel: StrPath) -> Panel:
    description = containers.describe(panel, KIND)
    with containers.reading(panel) as file:
        genome = Genome({str(chrom): int(size) for chrom, size in description["chrom_sizes"].items()})
        spans = (Span(genome.names[chrom], first, stop) for chrom, first, stop in file["regions"][()].tolist())
        bins = BinSet.of(genome, spans)
        tracks = {
            (str(track["cell"]), str(track["mark"])): TrackInfo(
                column, tuple(track["missing_chroms"]), track["checksum"]
            )
            for column, track in enumerate(description["tracks"])
        }
        if any(file[f"tracks/{column}/mean"].shape != (bins.bins,) for column in range(len(tracks))):
            raise EpicastError(f"{panel} is damaged: its tracks do not fit its regions. Copy or build it again.")
        return Panel(Path(panel).resolve(), tracks, bins, bool(description["keeps_bases"]))
