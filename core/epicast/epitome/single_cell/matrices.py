"""Peak-by-cell matrices as AnnData and 10x Genomics store them, read a block of values at a time."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.io import containers
from epicast.io.pipes import rereadable
from epicast.io.text import StrPath, binary_format, open_bytes, read_lines

MAX_NAMES = 10_000_000
_MAX_NAMES_MEGABYTES = 500
_BLOCK = 1 << 21
_MATRIX_MARKET = re.compile(rb"%%MatrixMarket\s+matrix\s+coordinate\s+(integer|real|pattern)\s+general", re.I)
_NO_MATRIX = "Put the counts of cells by peaks there, as SnapATAC2's make_peak_matrix does."
_BED_ROW = re.compile(r"(\S+)\s+(\d+)\s+(\d+)(\s|$)")

# The cell, the feature and the value of some of a matrix's entries.
Entries = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class CellMatrix:
    """`annotations` reads, by name, a column with a value per cell. Only AnnData has any."""

    source: str
    barcodes: list[str]
    features: list[str]
    entries: Callable[[], Iterator[Entries]]
    annotations: Mapping[str, Callable[[], Any]]


def read_cell_matrix(matrix: Any, features: StrPath | None = None, barcodes: StrPath | None = None) -> CellMatrix:
    """An AnnData object, an .h5ad file, 10x's .h5 or folder, or its matrix.mtx with `features` and `barcodes`."""
    if hasattr(matrix, "obs"):
        if matrix.X is None:
            raise EpicastError(f"The AnnData object has no matrix X. {_NO_MATRIX}")
        return _anndata_matrix("the AnnData object", matrix.obs, matrix.var, partial(_array_entries, matrix.X))
    path = rereadable(matrix)
    if path.is_dir():
        folder, path = path, _one_of(path, "matrix.mtx")
        features = features or _one_of(folder, "peaks.bed", "features.tsv")
        barcodes = barcodes or _one_of(folder, "barcodes.tsv")
    if binary_format(path) == "HDF5":
        return _read_hdf5(path)
    return _read_matrix_market(path, features, barcodes)


def _one_of(folder: Path, *names: str) -> Path:
    for path in (folder / f"{name}{suffix}" for name in names for suffix in ("", ".gz")):
        if path.is_file():
            return path
    raise EpicastError(f"{folder} is not a 10x matrix folder: it has no {' or '.join(names)}.")


def _read_hdf5(path: Path) -> CellMatrix:
    with _reading(path) as file:
        if "matrix/barcodes" in file:
            names = _names(file["matrix/barcodes"]), _names(file["matrix/features/id"])
            return CellMatrix(str(path), *names, partial(_hdf5_entries, path, "matrix"), {})
        if "X" not in file or not all(isinstance(file.get(part), h5py.Group) for part in ("obs", "var")):
            raise EpicastError(
                f"{path} holds neither a 10x matrix nor the matrix X of AnnData 0.7 or later. {_NO_MATRIX}"
            )
        obs, var = _read_frame(file["obs"]), _read_frame(file["var"])
        if tuple(file["X"].attrs.get("shape", getattr(file["X"], "shape", ()))) != (len(obs), len(var)):
            raise EpicastError(f"{path} is damaged: X does not fit obs and var.")
        return _anndata_matrix(str(path), obs, var, partial(_hdf5_entries, path, "X"))


@contextmanager
def _reading(path: Path) -> Iterator[h5py.File]:
    """Unlike a panel, a matrix may be packed with a plugin. Like one, it may not draw on other files."""
    import hdf5plugin  # noqa: F401  (registers Blosc and Zstandard, which SnapATAC2 writes)

    with containers.reading(path) as file:

        def is_elsewhere(name: str, link: object) -> str | None:
            if not isinstance(link, h5py.HardLink):
                return name
            item = file[name]
            return name if isinstance(item, h5py.Dataset) and (item.is_virtual or item.external) else None

        if name := file.visititems_links(is_elsewhere):
            raise EpicastError(f"{path} is not safe to open: '{name}' needs data that is not in the file.")
        yield file


def _check_size(item: h5py.Dataset | h5py.Group) -> None:
    if isinstance(item, h5py.Group):
        for member in item.values():
            _check_size(member)
    elif item.size > MAX_NAMES or item.nbytes > _MAX_NAMES_MEGABYTES << 20:
        raise EpicastError(f"{item.file.filename} has more than {MAX_NAMES:,} cells or features, the limit.")


def _names(item: h5py.Dataset) -> list[str]:
    _check_size(item)
    return list(item.asstr("utf-8", "replace")[()])


def _read_frame(group: h5py.Group) -> pd.DataFrame:
    from anndata.io import read_elem

    _check_size(group)
    try:
        return pd.DataFrame(read_elem(group))
    except Exception as error:  # anndata's own error for an unknown encoding is not public.
        raise EpicastError(f"{group.file.filename} is damaged, or of a newer AnnData: {error}.") from error


def _anndata_matrix(
    source: str, obs: pd.DataFrame, var: pd.DataFrame, entries: Callable[[], Iterator[Entries]]
) -> CellMatrix:
    """Features go by their names or, where those are no places and `var` has the columns, by their coordinates."""
    features = list(map(str, var.index))
    if not any(re.search(r"\d[-_:]\d+$", name) for name in features[-100:]):
        for columns in (["chrom", "start", "end"], ["chr", "start", "end"], ["chrom", "chromStart", "chromEnd"]):
            if set(columns) <= set(var):
                features = ["{}:{}-{}".format(*row) for row in var[columns].itertuples(index=False)]
    return CellMatrix(source, list(map(str, obs.index)), features, entries, {str(name): obs[name].copy for name in obs})


def _hdf5_entries(path: Path, name: str) -> Iterator[Entries]:
    with _reading(path) as file:
        matrix = file[name]
        if isinstance(matrix, h5py.Dataset):
            yield from _array_entries(matrix)
            return
        _check_size(matrix["indptr"])
        pointers, total = matrix["indptr"][()].astype(np.int64), len(matrix["data"])
        for first in range(0, total, _BLOCK):
            stop = min(first + _BLOCK, total)
            outer = np.repeat(np.arange(len(pointers) - 1), np.diff(np.clip(pointers, first, stop)))
            inner, values = matrix["indices"][first:stop].astype(np.int64), matrix["data"][first:stop].astype(float)
            if not len(outer) == len(inner) == len(values):
                raise EpicastError(f"{path} is damaged: the matrix's arrays differ in length.")
            by_feature = matrix.attrs.get("encoding-type") == "csc_matrix"
            yield (inner, outer, values) if by_feature else (outer, inner, values)


def _array_entries(matrix: Any) -> Iterator[Entries]:
    """Of a dense or sparse array with a row per cell."""
    from scipy.sparse import coo_array

    step = max(1, 4 * _BLOCK // max(1, matrix.shape[1]))
    for first in range(0, matrix.shape[0], step):
        block = coo_array(matrix[first : first + step].astype(np.float32))
        yield block.row + first, block.col, block.data


def _read_matrix_market(path: Path, features: StrPath | None, barcodes: StrPath | None) -> CellMatrix:
    with open_bytes(path) as stream:
        (rows, columns, _), _ = _matrix_market_header(stream, path)
    if features is None or barcodes is None:
        raise EpicastError(f"{path} has no names of its own: give its folder, or add --features and --barcodes.")
    cells = [line.split()[0] for line in _name_lines(barcodes, "barcodes")]
    places = [
        "{}:{}-{}".format(*row.groups()) if (row := _BED_ROW.match(line)) else line.split()[0]
        for line in _name_lines(features, "peaks or features")
    ]
    if (rows, columns) not in ((len(places), len(cells)), (len(cells), len(places))):
        raise EpicastError(
            f"{path} has {rows:,} rows and {columns:,} columns, but there are {len(places):,} features in {features} "
            f"and {len(cells):,} barcodes in {barcodes}. Give the three files of one matrix."
        )
    return CellMatrix(str(path), cells, places, partial(_matrix_market_entries, path, rows == len(places)), {})


def _name_lines(path: StrPath, what: str) -> list[str]:
    lines = (line.replace('"', "").strip() for line in read_lines(path, what, _MAX_NAMES_MEGABYTES))
    return [line for line in lines if line and not line.startswith("#")]


def _matrix_market_header(stream: Any, path: Path) -> tuple[list[int], bool]:
    """The numbers of rows, columns and entries, and whether the entries have values."""
    line = stream.readline(1 << 16)
    banner = _MATRIX_MARKET.match(line.removeprefix(b"\xef\xbb\xbf"))
    while banner and line and (b"%" in line[:4] or not line.strip()):
        line = stream.readline(1 << 16)
    if not banner or not re.fullmatch(rb"(\s*\d{1,15}\s){3}\s*", line):
        raise EpicastError(f"{path} is not a peak-by-cell matrix. Give an .h5ad, or 10x's .h5, matrix.mtx or folder.")
    return list(map(int, line.split())), banner[1].lower() != b"pattern"


def _matrix_market_entries(path: Path, row_per_feature: bool) -> Iterator[Entries]:
    """SciPy's reader would hold the whole matrix."""
    seen = 0
    with open_bytes(path) as stream:
        (_, _, count), has_values = _matrix_market_header(stream, path)
        types = {0: np.int64, 1: np.int64} | ({2: np.float64} if has_values else {})
        try:
            with pd.read_csv(stream, sep=r"\s+", header=None, dtype=types, na_filter=False, chunksize=_BLOCK) as blocks:
                for block in blocks:
                    row, column = block[0].to_numpy() - 1, block[1].to_numpy() - 1
                    values = block[2].to_numpy() if has_values else np.ones(len(block))
                    seen += len(block)
                    yield (column, row, values) if row_per_feature else (row, column, values)
        except (ValueError, OverflowError, KeyError) as error:
            raise EpicastError(f"{path} is truncated or damaged ({error}). Copy or download it again.") from None
    if seen != count:
        raise EpicastError(f"{path} has {seen:,} of the {count:,} values in its header. It is truncated or damaged.")
