"""The one reader of signal tracks: bigWig files, bigWig addresses, bedGraph and wig, told apart by content."""

import csv
import io
import itertools
import logging
import re
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pybigtools

from epicast.errors import EpicastError
from epicast.genome import wig
from epicast.genome.bigwig_writer import bigwig_writer
from epicast.genome.chromosomes import MAX_CHROMOSOME_LENGTH, MAX_CHROMOSOMES, MAX_OVERHANG, Genome, chrom_key
from epicast.genome.intervals import input_kind
from epicast.genome.intervals.splitting import NOT_DATA
from epicast.io.pipes import rereadable
from epicast.io.text import BIGWIG_SIGNATURE, StrPath, binary_format, open_bytes
from epicast.names import listed

log = logging.getLogger(__name__)

_INDEX_HEADER_BYTES = 48
_ROW = np.dtype([("start", "i4"), ("end", "i4"), ("value", "f4"), ("line", "i8")])
_BLOCK_CHARACTERS = 1 << 24
_ROWS_PER_WRITE = 1 << 20
_NO_VALUE = ["NA", "NaN", "nan", "."]
_NOT_ONE_ROW = "expected the four columns of a bedGraph (chromosome, start, end, value) between tabs or spaces"


def is_url(source: StrPath) -> bool:
    return str(source).startswith(("http://", "https://"))


class SignalFile:
    """Exact values of a track, by range. Zoom summaries are never used.

    A bedGraph or wig is converted once to a temporary bigWig, which lives as long as this object. Copies sent to
    other processes read that same file.
    """

    def __init__(self, source: StrPath) -> None:
        self.name = self._location = str(source)
        self.states_sizes = True
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        if is_url(source):
            return
        found = binary_format(source)
        if found == "bigWig":
            self._location = str(rereadable(source))
            _check_bigwig_is_whole(Path(self._location))
        elif found:
            raise EpicastError(f"{source} is in {found} format, but a track must be a bigWig, a bedGraph or a wig.")
        elif (kind := input_kind(source)) in ("fragments", "alignments"):
            raise EpicastError(f"{source} holds {kind}, not signal. Make a bigWig of it first, as with bamCoverage.")
        else:
            self._folder = tempfile.TemporaryDirectory(prefix="epicast-")
            self._location = str(_convert_text(source, Path(self._folder.name)))
            self.states_sizes = False

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "_reader"} | {"_folder": None}

    @cached_property
    def genome(self) -> Genome:
        """The header's chromosomes. For a bedGraph, each ends with its last row."""
        with self._reading() as reader:
            return Genome(dict(reader.chroms()))

    def check_genome(self, genome: Genome, whose: str = "the panel") -> None:
        """Refuse a track whose chromosomes do not fit `genome`, and clip text that overhangs their ends a little."""
        shared = {chrom: ours for chrom in self.genome.names if (ours := genome.find(chrom))}
        if not shared:
            raise EpicastError(
                f"{self.name}: none of its chromosomes ({listed(self.genome.names, 5)}) is in {whose} "
                f"({listed(genome.names, 5)})."
            )
        clipped = {}
        for chrom, ours in shared.items():
            size, expected = self.genome.sizes[chrom], genome.sizes[ours]
            fits = size == expected if self.states_sizes else size <= expected + MAX_OVERHANG
            # The mitochondrion has two lengths within hg19.
            if not fits and chrom_key(chrom) != "m":
                is_known = self.states_sizes and self.genome.assembly not in ("custom", genome.assembly)
                raise EpicastError(
                    f"{self.name}: {chrom} {'is' if self.states_sizes else 'reaches'} {size:,} bp, but it is "
                    f"{expected:,} bp in {whose} ({genome.assembly}). The file is probably from another assembly"
                    f"{f', {self.genome.assembly}' if is_known else ''}. Use tracks of one assembly."
                )
            if fits and size > expected:
                clipped[chrom] = expected
        if clipped:
            self.genome = Genome(self.genome.sizes | clipped)
            log.warning("%s: clipped what runs past the end of %s.", self.name, listed(clipped, 5))

    def has_data(self, chrom: str, start: int = 0, end: int = MAX_CHROMOSOME_LENGTH) -> bool:
        """Whether the file has a value in this range."""
        name, end = self._clip(chrom, end)
        if start >= end:
            return False
        with self._reading() as reader:
            return next(reader.records(name, start, end), None) is not None

    def bases(self, chrom: str, start: int, end: int, uncovered: float = 0.0) -> np.ndarray:
        """One value a base, (end - start,) float64. Bases without a value get `uncovered`."""
        name, stop = self._clip(chrom, end)
        if start >= stop:
            return np.full(end - start, uncovered)
        with self._reading() as reader:
            values: np.ndarray = reader.values(name, start, stop, fillna=None if np.isnan(uncovered) else uncovered)
        return values if stop == end else np.r_[values, np.full(end - stop, uncovered)]

    def close(self) -> None:
        """Give up the file handle. The next read opens it again."""
        self.__dict__.pop("_reader", None)

    def _clip(self, chrom: str, end: int) -> tuple[str | None, int]:
        name = self.genome.find(chrom)
        return name, min(end, self.genome.sizes[name]) if name else 0

    @cached_property
    def _reader(self) -> tuple[Any, Any]:
        from epicast.catalogue.downloads import RemoteStream

        # Given a path or an address, the library would judge the format by its suffix, and would not retry.
        source = (RemoteStream if is_url(self._location) else _ClosedWhenDropped)(self._location)
        return pybigtools.open(source), source

    @contextmanager
    def _reading(self) -> Iterator[Any]:
        try:
            yield self._reader[0]
        except (KeyboardInterrupt, SystemExit, MemoryError, GeneratorExit):
            raise
        except BaseException as error:  # The library's panics are not Exceptions.
            if is_url(self.name):
                raise EpicastError(
                    f"Cannot read the bigWig at {self.name} ({error}). Check the address, or download the file."
                ) from None
            raise EpicastError(f"{self.name} is truncated or damaged ({error}). Copy or download it again.") from None


class _ClosedWhenDropped(io.FileIO):
    def __del__(self) -> None:
        self.close()


def _check_bigwig_is_whole(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(6)
        if header[:4] != BIGWIG_SIGNATURE:
            raise EpicastError(f"{path} is a gzipped bigWig. Decompress it first.")
        file.seek(-len(BIGWIG_SIGNATURE), io.SEEK_END)
        # Since version 4, a bigWig ends as it begins.
        if header[4:] not in (b"\1\0", b"\2\0", b"\3\0") and file.read() != BIGWIG_SIGNATURE:
            raise EpicastError(f"{path} is a truncated bigWig. Copy or download it again.")
        try:
            sound = _claims_fit(file, path.stat().st_size)
        except (ValueError, OverflowError, OSError, struct.error):
            sound = False
    if not sound:
        raise EpicastError(f"{path} is a damaged bigWig: its index does not fit the file. Copy or download it again.")


def _claims_fit(file: IO[bytes], size: int) -> bool:
    """Whether the name table and the indexed blocks fit in the file. The library allocates what they claim."""

    def read(offset: int, layout: str) -> tuple[int, ...]:
        file.seek(offset)
        return struct.unpack(layout, file.read(struct.calcsize(layout)))

    names, _, index = read(8, "<3Q")
    name_bytes, _, name_count = read(names + 8, "<IIQ")
    nodes, room = [index + _INDEX_HEADER_BYTES], size
    while nodes and room > 0:
        is_leaf, count = read(nodes.pop(), "<BxH")
        # After two words of coordinates, an item has a child's offset, or a block's offset and length.
        words = 4 if is_leaf else 3
        items = np.frombuffer(file.read(8 * words * count), "<u8").reshape(count, words)
        if (items[:, 2:] > size).any():
            return False
        nodes += [] if is_leaf else items[:, 2].tolist()
        room -= 4 + items.nbytes
    return not nodes and name_bytes * max(1, name_count) <= size


def _convert_text(path: StrPath, folder: Path) -> Path:
    """Spool the rows by chromosome, so that only one chromosome is ever in memory, then sort and write them."""
    spools: dict[str, tuple[str, Path]] = {}
    sizes: dict[str, int] = {}
    for chrom, rows in _text_rows(path):
        name, spool = spools.setdefault(chrom_key(chrom), (chrom, folder / str(len(spools))))
        if len(spools) > MAX_CHROMOSOMES:
            raise EpicastError(f"{path} has more than {MAX_CHROMOSOMES:,} sequences, the limit for a genome.")
        sizes[name] = max(sizes.get(name, 0), int(rows["end"].max()))
        with spool.open("ab") as file:
            file.write(rows.tobytes())
    if not sizes:
        raise EpicastError(f"{path} is empty: it has no rows with a value.")
    converted = folder / "converted.bigWig"
    with bigwig_writer(converted, Genome(sizes)) as writer:
        for name, spool in spools.values():
            rows = _sorted_rows(np.fromfile(spool, _ROW), path)
            spool.unlink()
            for first in range(0, len(rows), _ROWS_PER_WRITE):
                part = rows[first : first + _ROWS_PER_WRITE]
                writer.add_intervals(name, part["start"], part["end"], part["value"])
    return converted


def _sorted_rows(rows: np.ndarray, path: StrPath) -> np.ndarray:
    if (rows["start"][1:] >= rows["end"][:-1]).all():
        return rows
    rows = rows[np.argsort(rows["start"], kind="stable")]
    content = rows[["start", "end", "value"]]
    rows = rows[np.r_[True, content[1:] != content[:-1]]]
    if (overlaps := rows["start"][1:] < rows["end"][:-1]).any():
        first, second = sorted(rows["line"][overlaps.argmax() :][:2])
        raise EpicastError(f"{path}, lines {first} and {second} overlap. A track gives each base one value.")
    return rows


def _text_rows(path: StrPath) -> Iterator[tuple[str, np.ndarray]]:
    """Checked rows, some of one chromosome at a time."""
    blocks = _text_blocks(path)
    first = next(blocks, "")
    if wig.DECLARATION.search(first):
        for chrom, *columns in wig.wig_steps(itertools.chain([first], blocks), path):
            if len(rows := _as_rows(*columns)):
                yield chrom, rows
    else:
        for chroms, rows in _bedgraph_blocks(itertools.chain([first], blocks), path):
            for name, members in chroms.groupby(chroms, sort=False).indices.items():
                yield str(name), rows[members]


def _text_blocks(path: StrPath) -> Iterator[str]:
    with open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
        while block := text.read(_BLOCK_CHARACTERS) + text.readline(_BLOCK_CHARACTERS):
            if "\0" in block:
                raise EpicastError(f"{path} is neither a bigWig nor a bedGraph or wig in UTF-8 text.")
            yield block


def _as_rows(*columns: Any) -> np.ndarray:
    rows = np.empty(len(columns[0]), _ROW)
    rows["start"], rows["end"], rows["value"], rows["line"] = columns
    return rows


def _bedgraph_blocks(blocks: Iterator[str], path: StrPath) -> Iterator[tuple[pd.Series, np.ndarray]]:
    """Chromosome names and checked rows, a block of text at a time."""
    lines_before, first_row = 0, True
    for block in blocks:
        lines = block.removesuffix("\n").replace('"', "").split("\n")
        is_data = np.array([bool(line.strip()) and not line.startswith(NOT_DATA) for line in lines])
        if first_row and is_data.any():
            first_row = False
            is_data[is_data.argmax()] = not re.search(r"start\S*\s+\S*(end|stop)", lines[is_data.argmax()], re.I)
        if is_data.any():
            numbers = lines_before + 1 + np.flatnonzero(is_data)
            yield _parse_rows(list(itertools.compress(lines, is_data)), numbers, path)
        lines_before += len(lines)


def _parse_rows(lines: list[str], numbers: np.ndarray, path: StrPath) -> tuple[pd.Series, np.ndarray]:
    def refuse(bad: np.ndarray, problem: str) -> None:
        if bad.any():
            found = " ".join(lines[bad.argmax()].split())[:80]
            raise EpicastError(f"{path}, line {numbers[bad.argmax()]}: {problem}, but found '{found}'.")

    # pandas knows fewer kinds of space than Python does.
    lines = ["\t".join(line.split()) for line in lines]
    refuse(np.array([line.count("\t") != 3 for line in lines]), _NOT_ONE_ROW)
    fields = pd.read_csv(
        io.StringIO("\n".join(lines)),
        sep="\t",
        names=range(4),
        usecols=range(4),
        dtype={0: object},
        quoting=csv.QUOTE_NONE,
        keep_default_na=False,
        na_values={3: _NO_VALUE},
        low_memory=False,
    )
    start, end, value = (pd.to_numeric(fields[column], errors="coerce").to_numpy(float) for column in (1, 2, 3))
    known = fields[3].notna().to_numpy()
    refuse((start != np.floor(start)) | (end != np.floor(end)), "expected a start and an end in whole numbers")
    refuse((start < 0) | (end > MAX_CHROMOSOME_LENGTH), f"coordinates must lie between 0 and {MAX_CHROMOSOME_LENGTH:,}")
    refuse(end <= start, "the end must be greater than the start")
    refuse(known & ~(np.abs(value) < 1e38), "expected a finite number, with a decimal point, in the fourth column")
    return fields[0][known].reset_index(drop=True), _as_rows(start, end, value, numbers)[known]
