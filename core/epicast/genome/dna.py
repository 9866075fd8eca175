"""DNA from a 2bit or FASTA file, of whole chromosomes or of pieces named `chrom:start-end`."""

import io
import re
import struct
import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome, chrom_key
from epicast.io.pipes import rereadable
from epicast.io.text import StrPath, binary_format, open_bytes

UNKNOWN_BASE = 4
_CODES = bytes("ACGT".find(chr(letter).upper()[0]) % (UNKNOWN_BASE + 1) for letter in range(256))
_PIECE_NAME = re.compile(r"(.+):(\d{1,12})-(\d{1,12})")
_BLOCK_BYTES = 1 << 22


class Dna:
    """Bases by range, as 0 to 3 for ACGT in either case and `UNKNOWN_BASE` for anything else.

    A 2bit file, or a plain FASTA with its `.fai`, is read in place. Of any other FASTA, the sequence of `chroms` is
    copied once to a temporary file. Nothing is written beside the user's file.
    """

    def __init__(self, path: StrPath, genome: Genome, chroms: Iterable[str]) -> None:
        self.name = str(path)
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._records: _TwoBit | _IndexedFasta | _Spool
        # By chromosome, the names of its records, and their starts and ends.
        self._names: dict[str, list[str]] = {chrom: [] for chrom in chroms}
        file = rereadable(path).absolute()
        if binary_format(path) == "2bit":
            self._records = _TwoBit(file)
        elif _has_index(file):
            self._records = _IndexedFasta(file)
        else:
            self._folder = tempfile.TemporaryDirectory(prefix="epicast-")
            self._records = _Spool(path, Path(self._folder.name) / "bases", genome, self._names)
        places: dict[str, list[tuple[int, int]]] = {chrom: [] for chrom in self._names}
        for name, length in self._records.lengths().items():
            if (chrom := _chrom_of(name, genome)) in places:
                self._names[chrom].append(name)
                places[chrom].append(self._place(name, length, genome.sizes[chrom]))
        self._places = {chrom: np.array(pairs, np.int64).reshape(-1, 2).T for chrom, pairs in places.items()}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_folder": None}

    def codes(self, chrom: str, start: int, end: int) -> np.ndarray:
        """(end - start,) uint8. The range may reach past either end of the chromosome."""
        codes = np.full(end - start, UNKNOWN_BASE, np.uint8)
        starts, ends = self._places[chrom]
        for piece in np.flatnonzero(np.maximum(starts, start) < np.minimum(ends, end)):
            offset = int(starts[piece])
            first, stop = int(max(start, offset)), int(min(end, ends[piece]))
            letters = self._records.letters(self._names[chrom][piece], first - offset, stop - offset)
            if len(letters) != stop - first:
                raise EpicastError(f"{self.name} is truncated, or its index is of another file.")
            codes[first - start : stop - start] = np.frombuffer(letters.translate(_CODES), np.uint8)
        return codes

    def bases_given(self, chrom: str, start: int, end: int) -> int:
        """How much of a range the file holds, be it as N."""
        starts, ends = self._places[chrom]
        return int(np.maximum(np.minimum(ends, end) - np.maximum(starts, start), 0).sum())

    def _place(self, name: str, length: int, size: int) -> tuple[int, int]:
        piece = _PIECE_NAME.fullmatch(name)
        start, end = (int(piece[2]), int(piece[3])) if piece else (0, size)
        # bedtools counts a piece's start from 0, and samtools from 1.
        fits = length - (end - start) in (0, 1) and length <= end <= size if piece else length == size
        if not fits and chrom_key(name) != "m":
            raise EpicastError(
                f"{self.name}: {name} has {length:,} bases, which does not fit its name and the chromosome's "
                f"{size:,} bp in the panel. The file is truncated or from another assembly."
            )
        return (end - length, end) if piece else (0, length)


def _chrom_of(name: str, genome: Genome) -> str:
    piece = _PIECE_NAME.fullmatch(name)
    return genome.find(piece[1] if piece else name) or ""


def _has_index(fasta: Path) -> bool:
    index = Path(f"{fasta}.fai")
    if not index.is_file() or index.stat().st_mtime < fasta.stat().st_mtime:
        return False
    with fasta.open("rb") as file:
        return file.read(1) == b">"


class _Records:
    """A file of named sequences, which each process opens for itself."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "_file"}


class _TwoBit(_Records):
    @cached_property
    def _file(self) -> Any:
        import py2bit

        try:
            if self._stated_bytes() <= self._path.stat().st_size:
                return py2bit.open(str(self._path))
        except (RuntimeError, struct.error):
            pass
        raise EpicastError(f"{self._path} is a gzipped, truncated or damaged 2bit file.")

    def _stated_bytes(self) -> int:
        """Where the last record should end. Past the end of a file, the library makes bases up."""
        with self._path.open("rb") as file:

            def number(skipped: int = 0, layout: str = "<I") -> int:
                file.seek(skipped, io.SEEK_CUR)
                return int(struct.unpack(layout, file.read(struct.calcsize(layout)))[0])

            records = number(8)
            file.seek(16)
            file.seek(max((number(number(layout="B")) for _ in range(records)), default=0))
            bases, unknown_blocks = number(), number()
            masked_blocks = number(8 * unknown_blocks)
            return file.tell() + 8 * masked_blocks + 4 + -(-bases // 4)

    def lengths(self) -> dict[str, int]:
        return dict(self._file.chroms())

    def letters(self, name: str, start: int, end: int) -> bytes:
        try:
            return str(self._file.sequence(name, start, end)).encode()
        except RuntimeError:
            raise EpicastError(f"{self._path} is truncated or damaged. Copy or download it again.") from None


class _IndexedFasta(_Records):
    @cached_property
    def _file(self) -> Any:
        import pyfaidx

        try:
            return pyfaidx.Faidx(str(self._path), as_raw=True, build_index=False, rebuild=False)
        except (pyfaidx.FastaIndexingError, ValueError) as error:
            raise EpicastError(f"{self._path}.fai is damaged ({error}). Remove it, or make it again.") from None

    def lengths(self) -> dict[str, int]:
        return {name: record.rlen for name, record in self._file.index.items()}

    def letters(self, name: str, start: int, end: int) -> bytes:
        return str(self._file.fetch(name, start + 1, end)).encode()


class _Spool(_Records):
    """pyfaidx cannot index gzip or lines of unequal length, and goes through a genome line by line."""

    def __init__(self, fasta: StrPath, path: Path, genome: Genome, chroms: Iterable[str]) -> None:
        super().__init__(path)
        self._extents: dict[str, tuple[int, int]] = {}
        wanted, name, offset, is_wanted = set(chroms), "", 0, False
        with open_bytes(fasta) as stream, path.open("wb") as spool:
            for header, sequence in _blocks(stream, fasta):
                if header is not None:
                    if is_wanted:
                        self._extents[name] = offset, spool.tell() - offset
                    name, offset, is_wanted = header, spool.tell(), _chrom_of(header, genome) in wanted
                if is_wanted:
                    spool.write(sequence.translate(None, b" \t\r\n"))

    @cached_property
    def _file(self) -> np.ndarray:
        return np.memmap(self._path, np.uint8, "r")

    def lengths(self) -> dict[str, int]:
        return {name: length for name, (_, length) in self._extents.items()}

    def letters(self, name: str, start: int, end: int) -> bytes:
        offset = self._extents[name][0]
        return self._file[offset + start : offset + end].tobytes()


def _blocks(stream: IO[bytes], path: StrPath) -> Iterator[tuple[str | None, bytes]]:
    """Sequence text in blocks, with the record's name where one begins. An empty record ends the file."""
    block = stream.read(_BLOCK_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
    if not block.startswith(b">"):
        raise EpicastError(f"{path} is not a FASTA or 2bit file: it does not begin with '>'.")
    while block:
        continued, *records = (block + stream.readline(_BLOCK_BYTES)).split(b">")
        yield None, continued
        for record in records:
            header, *sequence = re.split(rb"[\r\n]", record, maxsplit=1)
            yield "".join(header.decode(errors="replace").split()[:1]), b"".join(sequence)
        block = stream.read(_BLOCK_BYTES)
    yield "", b""
