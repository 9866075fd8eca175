"""The Epitome authors' `data.h5`, a matrix of experiments by bins, as a panel."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from epicast.catalogue.sources import ASSEMBLIES, known_genome
from epicast.epitome.panel.building import MAX_TRACKS
from epicast.epitome.panel.peaks import Track, consensus, replicate_track
from epicast.epitome.panel.view import Panel, read_panel, write_panel
from epicast.errors import EpicastError
from epicast.execution import progress_bar
from epicast.genome.chromosomes import Genome, read_genome
from epicast.io import containers
from epicast.io.text import StrPath, binary_format
from epicast.names import canonical_assay, listed, name_key

log = logging.getLogger(__name__)

MAX_BINS = 30_000_000
_PARTS = ("data", "rows/celltypes", "rows/targets", "columns/chr", "columns/start", "columns/binSize")
_LONGEST_NAME = 256
_SLAB_BYTES = 1 << 25
_PACKED_BYTES = 1 << 29


@dataclass(frozen=True)
class _Bins:
    """The matrix's columns. `chrom` is an index into the genome's names, or -1."""

    chrom: np.ndarray
    start: np.ndarray
    size: int
    genome: Genome
    unmeasured: list[str]

    def track(self, columns: np.ndarray, source: object) -> Track | None:
        """The track with a peak for each run of neighbouring bins among `columns`, or None if it has none."""
        columns = columns[self.chrom[columns] >= 0]
        if not len(columns):
            return None
        places = np.sort((self.chrom[columns].astype(np.int64) << 32) + self.start[columns], kind="stable")
        opens = np.r_[True, np.diff(places) > self.size]
        chrom, start = np.divmod(places[opens], 1 << 32)
        last = places[np.r_[opens[1:], True]] % (1 << 32)
        end = np.minimum(last + self.size, np.array(list(self.genome.sizes.values()))[chrom])
        names = pd.Categorical.from_codes(chrom, self.genome.names)
        peaks = {"chrom": names, "start": start, "end": end, "summit": (start + end) // 2, "strength": np.nan}
        return replicate_track(pd.DataFrame(peaks), self.genome, source, self.unmeasured)


def import_panel(data_h5: StrPath, output: StrPath, genome: StrPath | Genome | None = None) -> Panel:
    """Convert the authors' `data.h5` to a panel, a few experiments at a time.

    Neighbouring marked bins become one peak, whose strength is the rank of its width. Chromosomes on which the
    matrix has no bin count as not measured.

    Parameters
    ----------
    genome
        Chromosome sizes. Needed only if the file's assembly is not hg19, hg38, mm10 or mm39.
    """
    if binary_format(data_h5) != "HDF5":
        raise EpicastError(f"{data_h5} is not an HDF5 file. Unpack the authors' zip, and give the data.h5 in it.")
    with containers.reading(data_h5) as file:
        containers.check_self_contained(file)
        _check_layout(file, data_h5)
        spellings: dict[str, str] = {}
        cells = [spellings.setdefault(name_key(cell), cell) for cell in _names(file["rows/celltypes"])]
        keys = list(zip(cells, map(canonical_assay, _names(file["rows/targets"])), strict=True))
        bins = _read_bins(file, _choose_genome(file, genome, data_h5), data_h5)
    write_panel(output, bins.genome, _tracks(Path(data_h5), keys, bins))
    return read_panel(output)


def _check_layout(file: h5py.File, source: object) -> None:
    if missing := [part for part in _PARTS if not isinstance(file.get(part), h5py.Dataset)]:
        raise EpicastError(f"{source} is not the Epitome authors' data.h5: it has no /{missing[0]}.")
    shapes = [file[part].shape for part in _PARTS]
    experiments, bins = shapes[1][0], shapes[3][0]
    if shapes != [(experiments, bins), (experiments,), (experiments,), (bins,), (bins,), (1,)] or not bins:
        raise EpicastError(f"{source}: the matrix, of shape {shapes[0]}, does not fit its rows and columns.")
    if experiments > MAX_TRACKS or bins > MAX_BINS:
        raise EpicastError(f"{source} is over the limit of {MAX_TRACKS:,} experiments and {MAX_BINS:,} bins.")
    if file["data"].dtype.kind not in "biuf" or any(file[part].dtype.itemsize > _LONGEST_NAME for part in _PARTS):
        raise EpicastError(f"{source}: the matrix must hold numbers, and names at most {_LONGEST_NAME} bytes.")


def _names(dataset: h5py.Dataset) -> list[str]:
    return [name.strip() for name in dataset.asstr("utf-8", "replace")[()]]


def _choose_genome(file: h5py.File, genome: StrPath | Genome | None, source: object) -> Genome:
    assembly = _names(file["meta/assembly"])[0] if "meta/assembly" in file else "not stated"
    assembly = "hg38" if assembly == "GRCh38" else assembly
    if genome is None:
        if assembly not in ASSEMBLIES:
            raise EpicastError(f"The assembly of {source} is {assembly[:40]}: give its chromosome sizes with --genome.")
        return known_genome(assembly)
    genome = read_genome(genome)
    if assembly in ASSEMBLIES and genome.assembly not in (assembly, "custom"):
        raise EpicastError(f"{source} is on {assembly}, but the chromosome sizes are {genome.assembly}'s.")
    return genome


def _read_bins(file: h5py.File, genome: Genome, source: object) -> _Bins:
    start, size = file["columns/start"][()].astype(np.int64), int(file["columns/binSize"][0])
    order = {name: index for index, name in enumerate(genome.names)}
    chrom, unknown = np.empty(len(start), np.int32), set()
    for first in range(0, len(start), 1 << 20):
        names, codes = np.unique(file["columns/chr"][first : first + (1 << 20)], return_inverse=True)
        found = {name.decode(): genome.find(name.decode()) for name in names}
        unknown |= {name for name, ours in found.items() if ours is None}
        chrom[first : first + len(codes)] = np.array([order.get(ours or "", -1) for ours in found.values()])[codes]
    if (chrom < 0).all():
        raise EpicastError(f"{source}: none of its chromosomes ({listed(sorted(unknown), 5)}) is in the genome.")
    if unknown:
        log.warning("%s: skipped the bins of %s, which the genome lacks.", source, listed(sorted(unknown), 5))
    lengths = np.array(list(genome.sizes.values()))[chrom]
    if not 0 < size < 1 << 20 or ((chrom >= 0) & ((start < 0) | (start >= lengths))).any():
        raise EpicastError(f"{source} has bins outside the chromosomes of this genome ({genome.assembly}).")
    covered = set(np.unique(chrom))
    return _Bins(chrom, start, size, genome, [name for name, index in order.items() if index not in covered])


def _tracks(path: Path, keys: list[tuple[str, str]], bins: _Bins) -> Iterator[tuple[str, str, Track]]:
    """Rows of one cell and assay are replicates, and wait for the last of them."""
    remaining, empty = Counter(keys), []
    waiting: dict[tuple[str, str], list[Track]] = {}
    with containers.reading(path) as file, progress_bar("Reading experiments", len(keys)) as bar:
        for key, columns in zip(keys, _marked_columns(file["data"]), strict=True):
            bar.update()
            if track := bins.track(columns, path):
                waiting.setdefault(key, []).append(track)
            else:
                empty.append(" ".join(key))
            remaining[key] -= 1
            if not remaining[key] and key in waiting:
                yield *key, consensus(waiting.pop(key))
    if empty:
        log.warning("%s: left out %d experiment(s) without any peak: %s.", path, len(empty), listed(empty, 5))


def _marked_columns(matrix: h5py.Dataset) -> Iterator[np.ndarray]:
    """Each row's marked columns. Reading whole chunks, kept as bits, unpacks each chunk once."""
    rows, columns = matrix.shape
    chunk_rows, chunk_columns = matrix.chunks or (1, 1)
    height = min(chunk_rows, max(1, 8 * _PACKED_BYTES // columns))
    width = 8 * chunk_columns * max(1, _SLAB_BYTES // (8 * chunk_columns * height * matrix.dtype.itemsize))
    for top in range(0, rows, height):
        slabs = (matrix[top : top + height, left : left + width] for left in range(0, columns, width))
        packed = [np.packbits(slab > 0, axis=1) for slab in slabs]
        for row in range(len(packed[0])):
            yield np.flatnonzero(np.unpackbits(np.concatenate([part[row] for part in packed])).view(bool))
