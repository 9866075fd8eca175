"""A panel of reference cells' peaks: its file, and the one way to hide a cell."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numba
import numpy as np

from epicast.epitome.panel.peaks import BIN_SIZE, NO_PEAKS, PEAK, Track, bin_count, marked_bins
from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome
from epicast.io import containers
from epicast.io.text import StrPath
from epicast.names import ACCESSIBILITY_ASSAYS, find_assay, listed
from epicast.views import PanelView

KIND = "Epitome panel"
ACCESSIBILITY = "accessibility"
# Not compressed: peaks shrink by only a third, and unpacking would dominate a short job.
_STORAGE = {"maxshape": (None,), "chunks": (4096,), "fletcher32": True}


class TrackInfo(NamedTuple):
    """What the panel's description says of one track."""

    column: int
    assay: str
    peaks: int
    peaks_per_megabase: float
    checksum: str
    missing_chroms: tuple[str, ...]


@dataclass(frozen=True)
class Chromosome:
    """The peaks of the tracks that were measured on one chromosome, by assay and then by cell.

    Whichever assay gives a cell's accessibility is filed under `ACCESSIBILITY`.
    """

    name: str
    bins: int
    tracks: dict[str, dict[str, np.ndarray]]
    blacklist: np.ndarray

    def of(self, assay: str) -> dict[str, np.ndarray]:
        return self.tracks.get(assay, {})

    def without(self, cells: Iterable[str]) -> "Chromosome":
        hidden = set(cells)
        kept = {
            assay: {cell: peaks for cell, peaks in by_cell.items() if cell not in hidden}
            for assay, by_cell in self.tracks.items()
        }
        return replace(self, tracks=kept)

    @cached_property
    def blacklisted(self) -> np.ndarray:
        return marked_bins([self.blacklist], self.bins)


@dataclass(frozen=True)
class Panel(PanelView[TrackInfo]):
    """Reference cells and their peaks, which stay on disk until a chromosome is read. See `open_panel`."""

    genome: Genome
    blacklist_checksum: str

    @cached_property
    def targets(self) -> list[str]:
        """Every assay but accessibility, of which a cell may have more than one kind."""
        return sorted({assay for _, assay in self.tracks} - {ACCESSIBILITY, *ACCESSIBILITY_ASSAYS})

    @property
    def checksum(self) -> str:
        """Equal for two panels, or views, that hold the same tracks."""
        content = sorted((*key, track.checksum) for key, track in self.tracks.items())
        return hashlib.sha256(repr(content).encode()).hexdigest()

    @property
    def fingerprint(self) -> str:
        """Equal for two panels, or views, that give the same results: also in genome, blacklist and what they lack."""
        unmeasured = sorted((*key, track.missing_chroms) for key, track in self.tracks.items())
        content = self.checksum, self.genome.sizes, self.blacklist_checksum, unmeasured
        return hashlib.sha256(repr(content).encode()).hexdigest()

    @cached_property
    def chroms_with_peaks(self) -> list[str]:
        """The chromosomes on which at least two tracks of this view have a peak."""
        with containers.reading(self.path) as file:
            counts = np.diff(file["offsets"][()])[:, [track.column for track in self.tracks.values()]]
        return [chrom for chrom, row in zip(self.genome.names, counts, strict=True) if np.count_nonzero(row) > 1]

    @property
    def label(self) -> str:
        return f"{self.path.name.split('.')[0]} ({self.genome.assembly}, {len(self.cells)} cells)"

    def references(self, target: str, similarity: Iterable[str] = ()) -> list[str]:
        """The cells that have the target, accessibility and each further `similarity` assay."""
        return self.cells_with(target, ACCESSIBILITY, *similarity)

    def measured_in(self, assay: str, chrom: str) -> list[str]:
        """The cells whose experiment of `assay` covers this chromosome."""
        having = ((cell, self.tracks.get((cell, assay))) for cell in self.cells)
        return [cell for cell, track in having if track and chrom not in track.missing_chroms]

    def find_targets(self, names: Iterable[str]) -> list[str]:
        names = [names] if isinstance(names, str) else names
        return list(dict.fromkeys(find_assay(name, self.targets, "target") for name in names))

    def only_assays(self, assays: Iterable[str]) -> "Panel":
        """A view with accessibility and these assays alone, which is quicker to read."""
        kept = {ACCESSIBILITY, *assays}
        return replace(self, tracks={key: track for key, track in self.tracks.items() if key[1] in kept})

    def read(self, chrom: str) -> Chromosome:
        with containers.reading(self.path) as file:
            return self._read(file, chrom, self.tracks)

    def track(self, cell: str, assay: str) -> Track:
        """One track over the whole genome."""
        with containers.reading(self.path) as file:
            parts = (self._read(file, chrom, [(cell, assay)]) for chrom in self.genome.names)
            return Track({part.name: part.of(assay)[cell] for part in parts if part.tracks}, self.genome)

    def blacklist(self) -> Track:
        with containers.reading(self.path) as file:
            return Track({chrom: self._read(file, chrom, []).blacklist for chrom in self.genome.names}, self.genome)

    def _read(self, file: h5py.File, chrom: str, keys: Iterable[tuple[str, str]]) -> Chromosome:
        row, size = self.genome.names.index(chrom), self.genome.sizes[chrom]
        offsets, measured, stored = file["offsets"][row], file["measured"][row], file[f"peaks/{row}"]
        tracks: dict[str, dict[str, np.ndarray]] = {}
        wanted = {self.tracks[key].column: key for key in keys if measured[self.tracks[key].column]}
        # Tracks that lie side by side are read at once.
        for run in _consecutive_runs(sorted(wanted)):
            edges = offsets[run[0] : run[-1] + 2]
            peaks = stored[edges[0] : edges[-1]] if edges[-1] > edges[0] else NO_PEAKS
            for column, part in zip(run, _checked(peaks, edges - edges[0], size), strict=True):
                cell, assay = wanted[column]
                tracks.setdefault(assay, {})[cell] = part
        blacklist = file[f"blacklist/{row}"][()] if f"blacklist/{row}" in file else NO_PEAKS
        return Chromosome(chrom, bin_count(size), tracks, _checked(blacklist, np.array([0, len(blacklist)]), size)[0])


def _consecutive_runs(columns: list[int]) -> list[np.ndarray]:
    after_gaps = np.flatnonzero(np.diff(columns) > 1) + 1
    return np.split(np.array(columns), after_gaps) if columns else []


def _checked(peaks: np.ndarray, edges: np.ndarray, size: int) -> list[np.ndarray]:
    """Split tracks at `edges`. The compiled kernels trust their bounds, so a stranger's file must keep to them."""
    parts = [peaks[first:stop] for first, stop in pairwise(edges.tolist())]
    if peaks.dtype != PEAK or peaks.ndim != 1 or not all(_in_order(part, size) for part in parts):
        raise ValueError("peaks out of order")
    return parts


@numba.njit(nogil=True, cache=True)
def _in_order(peaks: np.ndarray, size: int) -> bool:
    reached = 0
    for peak in peaks:
        if not reached <= peak["start"] <= peak["summit"] < peak["end"] <= size:
            return False
        reached = peak["end"]
    return True


def read_panel(path: StrPath) -> Panel:
    description = containers.describe(path, KIND)
    with containers.reading(path) as file:
        blacklist = [
            (row, regions[()][["start", "end"]].tolist()) for row, regions in file.get("blacklist", {}).items()
        ]
        genome = Genome({str(chrom): int(size) for chrom, size in description["chrom_sizes"].items()})
        tracks = {
            (str(entry["cell"]), str(entry["assay"])): TrackInfo(
                column,
                entry["assay"],
                int(entry["peaks"]),
                float(entry["peaks_per_megabase"]),
                str(entry["checksum"]),
                tuple(entry["missing_chroms"]),
            )
            for column, entry in enumerate(description["tracks"])
        }
    for assay in ACCESSIBILITY_ASSAYS:
        for cell in [cell for cell, measured in tracks if measured == assay and (cell, ACCESSIBILITY) not in tracks]:
            tracks[cell, ACCESSIBILITY] = tracks.pop((cell, assay))
    return Panel(Path(path).resolve(), tracks, genome, hashlib.sha256(repr(blacklist).encode()).hexdigest())


def write_panel(
    path: StrPath, genome: Genome, tracks: Iterable[tuple[str, str, Track]], blacklist: Track | None = None
) -> None:
    """Store (cell, assay, track) triples, holding one track in memory at a time."""
    entries: list[dict[str, Any]] = []
    description = genome.describe() | {"bin_size": BIN_SIZE, "tracks": entries}
    with containers.create(path, KIND, description) as file:
        stored = [file.create_dataset(f"peaks/{row}", (0,), PEAK, **_STORAGE) for row in range(len(genome.names))]
        offsets: list[np.ndarray] = [np.zeros(len(stored), np.int64)]
        measured = []
        for cell, assay, track in tracks:
            parts = [track.peaks.get(chrom, NO_PEAKS) for chrom in genome.names]
            for dataset, offset, peaks in zip(stored, offsets[-1], parts, strict=True):
                if len(peaks):
                    dataset.resize((offset + len(peaks),))
                    dataset[offset:] = peaks
            offsets.append(offsets[-1] + [len(peaks) for peaks in parts])
            measured.append([chrom in track.peaks for chrom in genome.names])
            entries.append(
                {
                    "cell": cell,
                    "assay": assay,
                    "peaks": track.count,
                    "peaks_per_megabase": track.peaks_per_megabase,
                    "missing_chroms": [chrom for chrom in genome.names if chrom not in track.peaks],
                    "checksum": hashlib.sha256(np.concatenate(parts).tobytes()).hexdigest()[:16],
                }
            )
        if not any(entry["assay"] in ACCESSIBILITY_ASSAYS for entry in entries):
            raise EpicastError(
                f"A panel needs accessibility peaks: an assay called {' or '.join(ACCESSIBILITY_ASSAYS)}."
            )
        open_cells = {entry["cell"] for entry in entries if entry["assay"] in ACCESSIBILITY_ASSAYS}
        other_cells = {entry["cell"] for entry in entries if entry["assay"] not in ACCESSIBILITY_ASSAYS}
        if not open_cells & other_cells:
            raise EpicastError(
                f"No cell has both accessibility peaks ({listed(sorted(open_cells), 5)}) and ChIP-seq peaks "
                f"({listed(sorted(other_cells), 5)}), so none can be a reference. Give each cell one name in all rows."
            )
        file["offsets"], file["measured"] = np.transpose(offsets), np.transpose(measured)
        for row, chrom in enumerate(genome.names):
            if blacklist and len(blacklist.peaks.get(chrom, NO_PEAKS)):
                file[f"blacklist/{row}"] = blacklist.peaks[chrom]
        description["cells"] = sorted({entry["cell"] for entry in entries})
        description["assays"] = sorted({entry["assay"] for entry in entries})
        description["blacklisted_regions"] = blacklist.count if blacklist else 0
