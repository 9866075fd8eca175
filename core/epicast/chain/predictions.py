"""Reading tables of predictions: what `kipoi predict` writes (tsv, h5, parquet), and our `scores.tsv`."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import h5py
import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.intervals import read_intervals, source_name
from epicast.io import containers
from epicast.io.sheets import find_header
from epicast.io.text import StrPath, binary_format, open_bytes

Table: TypeAlias = StrPath | pd.DataFrame

_RANGES = "metadata/ranges/"
_COORDINATES = (("chrom", "start", "end"), (f"{_RANGES}chr", f"{_RANGES}start", f"{_RANGES}end"))
VARIANT_FIELDS = ("chrom", "pos", "id", "ref", "alt")
_NAME = "name"
_ID = f"{_RANGES}id"
_KIPOI_COLUMN = re.compile(r"preds(?:/(\d+))?")
_NO_VALUE = ("", "NA", "#N/A")
_ROWS_PER_BLOCK = 4096


class Predictions(NamedTuple):
    """`ranges` (`chrom`, `start`, `end`, `id`, any `name`) and `values` (a column per target), in the file's order."""

    source: str
    ranges: pd.DataFrame
    values: pd.DataFrame


class Columns(NamedTuple):
    """A table's columns of predictions in the model's order. Kipoi gives them numbers, and no labels."""

    names: list[str]
    labelled: bool


def read_header(table: Table) -> list[str]:
    return _open(table).header


def read_columns(table: Table) -> Columns:
    header = read_header(table)
    if _coordinates(header, table) == _COORDINATES[0]:
        return Columns([name for name in header if name and name not in (*_COORDINATES[0], _NAME)], True)
    # Kipoi sorts its columns as text: preds/0, preds/1, preds/10.
    numbered = {int(match[1] or 0): match[0] for match in map(_KIPOI_COLUMN.fullmatch, header) if match}
    if not numbered or max(numbered) >= len(numbered):
        raise EpicastError(
            f"{source_name(table)} must hold one row of predictions for each interval, in the columns preds/0, "
            "preds/1 and so on, with none left out."
        )
    return Columns([numbered[number] for number in range(len(numbered))], False)


def read_predictions(table: Table, groups: Mapping[str, Sequence[int]]) -> Predictions:
    """Each target's mean over its group of `read_columns`, by number."""
    source, header, names = source_name(table), read_header(table), read_columns(table).names
    places = [*_coordinates(header, table), *(name for name in (_ID, _NAME) if name in header)]
    given, means = read_means(table, places, {key: [names[number] for number in groups[key]] for key in groups})
    coordinates = given[places[:3]].set_axis(list(_COORDINATES[0]), axis=1)
    coordinates.attrs["source"] = f"{source} (below its header)"
    ranges = read_intervals(coordinates)[["chrom", "start", "end"]].assign(id=given.get(_ID, given.index))
    return Predictions(source, ranges.join(given.filter([_NAME])), means)


def read_means(
    table: Table, texts: Sequence[str], groups: Mapping[Any, Sequence[str]], signed: Collection[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns `texts`, and the mean of each group of columns. Only a block of rows is held at a time.

    The groups' columns hold probabilities, or differences of two if they are among `signed`.
    """
    source = source_name(table)
    lowest = {name: -1 if name in signed else 0 for names in groups.values() for name in names}
    given, means = [], []
    for block in _open(table).blocks([*texts, *lowest]):
        given.append(block[list(texts)])
        values = {name: _probabilities(block[name], lowest[name], source) for name in lowest}
        means.append(pd.DataFrame({key: np.mean([values[name] for name in groups[key]], 0) for key in groups}))
    if not sum(map(len, given)):
        raise EpicastError(f"{source} has a header but no rows.")
    return pd.concat(given, ignore_index=True), pd.concat(means, ignore_index=True)


def _coordinates(header: Sequence[str], table: Table) -> tuple[str, str, str]:
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise EpicastError(f"{source_name(table)} has two columns called '{repeated[0]}'.")
    for names in _COORDINATES:
        if set(names) <= set(header):
            return names
    raise EpicastError(
        f"{source_name(table)} has no coordinates. Give the output of 'kipoi predict' with -m (--keep_metadata), "
        "the table of kipoi-veff2, or the scores.tsv of 'epicast epitome predict --regions'."
    )


def _probabilities(column: pd.Series, lowest: int, source: str) -> np.ndarray:
    try:
        values = column.to_numpy(float)
    except ValueError:
        texts = column.astype(str).str.strip().str.replace(",", ".")
        values = pd.to_numeric(texts, errors="coerce").to_numpy(float)
        values = np.where(np.isnan(values) & ~texts.isin(_NO_VALUE) & texts.notna(), np.inf, values)
    if (bad := (values < lowest) | (values > 1)).any():
        raise EpicastError(
            f"{source}: the column {column.name} holds '{column.iloc[bad.argmax()]}', but chaining needs "
            f"{'differences of ' if lowest else ''}probabilities from 0 to 1."
        )
    return values


def _has_coordinates(header: list[str]) -> bool:
    return any(set(names) <= set(header) for names in (*_COORDINATES, VARIANT_FIELDS))


def _spelling(field: str) -> str:
    name = field.lstrip("#").strip()
    return name.lower() if name.lower() in (*_COORDINATES[0], *VARIANT_FIELDS, _NAME) else name


def _told_apart(header: list[str]) -> list[str]:
    """DeepSEA's labels repeat, and so do the columns in a table of variants. They get .1, .2, as from pandas."""
    if not set(VARIANT_FIELDS) <= set(header):
        return header
    seen: Counter[str] = Counter()
    names = []
    for name in header:
        names.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return names


class _Frame:
    def __init__(self, frame: pd.DataFrame) -> None:
        self.header = _told_apart([_spelling(str(name)) for name in frame.columns])
        self._frame = frame.set_axis(self.header, axis=1)

    def blocks(self, names: list[str]) -> Iterator[pd.DataFrame]:
        yield self._frame[names]


class _Text:
    def __init__(self, path: StrPath) -> None:
        self._path = path
        with self._lines() as lines:
            self._separator, self._as_written = find_header(lines, _has_coordinates, _spelling)[1:]
        self.header = _told_apart(self._as_written)

    def blocks(self, names: list[str]) -> Iterator[pd.DataFrame]:
        rows = map(itemgetter(*map(self.header.index, names)), self._rows())
        while block := list(islice(rows, _ROWS_PER_BLOCK)):
            yield pd.DataFrame(block, columns=names, dtype=object)

    def _rows(self) -> Iterator[list[str]]:
        with self._lines() as lines:
            above = find_header(lines, _has_coordinates, _spelling)[0]
            reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
            for fields in reader:
                if not any(map(str.strip, fields)) or fields[0].startswith("#") or fields == self._as_written:
                    continue
                if len(fields) < len(self.header) or any(fields[len(self.header) :]):
                    raise EpicastError(
                        f"{self._path}, line {above + reader.line_num}: {len(fields)} fields, but the header has "
                        f"{len(self.header)}. The file is truncated or was edited."
                    )
                yield fields

    @contextmanager
    def _lines(self) -> Iterator[Iterator[str]]:
        try:
            with open_bytes(self._path) as stream:
                yield io.TextIOWrapper(stream, "utf-8-sig", newline="")
        except (UnicodeDecodeError, csv.Error):
            raise EpicastError(f"{self._path} is not a table of predictions in UTF-8 text, HDF5 or Parquet.") from None


class _Hdf5:
    def __init__(self, path: StrPath) -> None:
        self._path = path
        with containers.reading(path) as file:
            containers.check_self_contained(file)
            predictions = file.get("preds")
            is_table = isinstance(predictions, h5py.Dataset) and predictions.ndim in (1, 2)
            width = math.prod(predictions.shape[1:]) if is_table else 0
            self.header = [*(_RANGES + name for name in file.get(_RANGES, ())), *(f"preds/{n}" for n in range(width))]

    def blocks(self, names: list[str]) -> Iterator[pd.DataFrame]:
        with containers.reading(self._path) as file:
            stored = {name: file[name] for name in names if name.startswith(_RANGES)}
            ranges = {name: (a.asstr() if h5py.check_string_dtype(a.dtype) else a)[()] for name, a in stored.items()}
            numbers = {name: int(name.removeprefix("preds/")) for name in names if name not in ranges}
            # Whole chunks, since each is decompressed for any part of it.
            step = max(_ROWS_PER_BLOCK, (file["preds"].chunks or (0,))[0])
            for first in range(0, len(file["preds"]), step):
                values = file["preds"][first : first + step]
                values = values.reshape(len(values), -1)
                places = {name: column[first : first + step] for name, column in ranges.items()}
                yield pd.DataFrame(places | {name: values[:, number] for name, number in numbers.items()})


class _Parquet:
    def __init__(self, path: StrPath) -> None:
        self._path = path
        with self._file() as file:
            self.header = file.schema_arrow.names

    def blocks(self, names: list[str]) -> Iterator[pd.DataFrame]:
        with self._file() as file:
            yield from (batch.to_pandas() for batch in file.iter_batches(_ROWS_PER_BLOCK, columns=names))

    @contextmanager
    def _file(self) -> Iterator[Any]:
        try:
            from pyarrow import ArrowException, parquet
        except ImportError:
            raise EpicastError("Parquet needs pyarrow: pip install pyarrow") from None
        try:
            with parquet.ParquetFile(self._path) as file:
                yield file
        except (ArrowException, OSError) as error:
            raise EpicastError(f"{self._path} is truncated or damaged ({error}). Copy or write it again.") from None


def _open(table: Table) -> _Frame | _Text | _Hdf5 | _Parquet:
    if isinstance(table, pd.DataFrame):
        return _Frame(table)
    found = binary_format(table)
    if found not in (None, "HDF5", "Parquet"):
        raise EpicastError(f"{table} is in {found} format, but predictions must be a text table, HDF5 or Parquet.")
    return _Text(table) if found is None else _Hdf5(table) if found == "HDF5" else _Parquet(table)
