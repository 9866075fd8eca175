"""Peak-by-cell matrices as AnnData and 10x Genomics store them, read a block of values at a time."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.io import containers
from epicast.io.text import StrPath, binary_format, open_bytes, read_lines

MAX_NAMES = 10_000_000
_MAX_NAMES_MEGABYTES = 500
_BLOCK = 1 << 21
_MATRIX_MARKET = re.compile(rb"%%MatrixMarket\s+matrix\s+coordinate\s+(integer|real|pattern)\s+general", re.I)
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
        columns = {str(name): matrix.obs[name].copy for name in matrix.obs}
        names = list(map(str, matrix.obs_names)), _anndata_features(matrix.var_names, matrix.var, list)
        return CellMatrix("the AnnData object", *names, partial(_array_entries, matrix.X), columns)
    path = Path(matrix)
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
    with containers.reading(path) as file:
        containers.check_self_contained(file)
        if "matrix/barcodes" in file:
            names = _values(file["matrix/barcodes"]), _values(file["matrix/features/id"])
            return CellMatrix(str(path), *names, partial(_hdf5_entries, path, "matrix"), {})
        if "X" not in file or not all(isinstance(file.get(part), h5py.Group) for part in ("obs", "var")):
            raise EpicastError(f"{path} holds neither a 10x matrix nor the matrix X of AnnData 0.7 or later.")
        obs, var = file["obs"], file["var"]
        columns = {name: partial(_read_annotation, path, name) for name in obs.attrs.get("column-order", ())}
        features = _anndata_features(_values(var[var.attrs["_index"]]), var, _values)
        barcodes = _values(obs[obs.attrs["_index"]])
        shape = tuple(file["X"].attrs.get("shape", getattr(file["X"], "shape", ())))
        if shape != (len(barcodes), len(features)):
            raise ValueError("X does not fit obs and var")
        return CellMatrix(str(path), barcodes, features, partial(_hdf5_entries, path, "X"), columns)


def _anndata_features(names: Any, var: Any, read: Callable[[Any], list[Any]]) -> list[str]:
    """The features' names or, where those are no places and `var` has the columns, their coordinates."""
    if not any(re.search(r"\d[-_:]\d+$", str(name)) for name in names[-100:]):
        for columns in (("chrom", "start", "end"), ("chr", "start", "end"), ("chrom", "chromStart", "chromEnd")):
            if all(column in var for column in columns):
                return ["{}:{}-{}".format(*row) for row in zip(*(read(var[name]) for name in columns), strict=True)]
    return list(map(str, names))


def _read_annotation(path: Path, name: str) -> list[Any]:
    with containers.reading(path) as file:
        return _values(file["obs"][name])


def _values(item: h5py.Dataset | h5py.Group) -> list[Any]:
    """A column in any of AnnData's encodings. None stands for no value."""
    if isinstance(item, h5py.Group) and "mask" in item:
        return np.where(_values(item["mask"]), np.array(None), np.array(_values(item["values"]), object)).tolist()
    if isinstance(item, h5py.Group):
        return np.array([*_values(item["categories"]), None], object)[_values(item["codes"])].tolist()
    if len(item) > MAX_NAMES or item.nbytes > _MAX_NAMES_MEGABYTES << 20:
        raise EpicastError(f"{item.file.filename} has more than {MAX_NAMES:,} cells or features, the limit.")
    if "categories" in item.attrs:  # AnnData 0.7
        return np.array([*_values(item.file[item.attrs["categories"]]), None], object)[item[()]].tolist()
    return (item.asstr("utf-8", "replace") if h5py.check_string_dtype(item.dtype) else item)[()].tolist()


def _hdf5_entries(path: Path, name: str) -> Iterator[Entries]:
    with containers.reading(path) as file:
        matrix = file[name]
        if isinstance(matrix, h5py.Dataset):
            yield from _array_entries(matrix)
            return
        pointers, total = np.array(_values(matrix["indptr"])), len(matrix["data"])
        for first in range(0, total, _BLOCK):
            stop = min(first + _BLOCK, total)
            outer = np.repeat(np.arange(len(pointers) - 1), np.diff(np.clip(pointers, first, stop)))
            inner, values = matrix["indices"][first:stop].astype(np.int64), matrix["data"][first:stop].astype(float)
            if not len(outer) == len(inner) == len(values):
                raise ValueError("the matrix's arrays differ in length")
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
