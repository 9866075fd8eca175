"""The three kinds of file that hold named sequences."""

import io
import os
import re
import struct
import weakref
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome
from epicast.genome.dna.fasta_index import Layout
from epicast.genome.dna.packing import PackedDna, empty_bytes
from epicast.io.text import StrPath, open_bytes

PIECE_NAME = re.compile(r"(.+):(\d{1,12})-(\d{1,12})")
_BLOCK_BYTES = 1 << 22


def chrom_of(name: str, genome: Genome) -> str:
    piece = PIECE_NAME.fullmatch(name)
    return genome.find(piece[1] if piece else name) or ""


class _Records:
    """A file of named sequences, which each process opens for itself."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "_file"}


def _number(file: IO[bytes], skipped: int = 0, layout: str = "<I") -> int:
    file.seek(skipped, io.SEEK_CUR)
    return int(struct.unpack(layout, file.read(struct.calcsize(layout)))[0])


class TwoBit(_Records):
    @cached_property
    def _file(self) -> Any:
        import py2bit

        try:
            # Past the end of a file, the library makes bases up.
            if self._extent(max(self._offsets.values(), default=0))[1] <= self._path.stat().st_size:
                return py2bit.open(str(self._path))
        except (RuntimeError, struct.error):
            pass
        raise EpicastError(f"{self._path} is a gzipped, truncated or damaged 2bit file.")

    @cached_property
    def _offsets(self) -> dict[str, int]:
        """Where each record begins."""
        with self._path.open("rb") as file:
            records = _number(file, 8)
            file.seek(16)
            return {
                file.read(_number(file, layout="B")).decode(errors="replace"): _number(file) for _ in range(records)
            }

    def _extent(self, offset: int) -> tuple[int, int]:
        """Where the bases of the record at `offset` begin and end."""
        with self._path.open("rb") as file:
            bases, unknown_blocks = _number(file, offset), _number(file)
            masked_blocks = _number(file, 8 * unknown_blocks)
            start = file.tell() + 8 * masked_blocks + 4
            return start, start + -(-bases // 4)

    def packed(self, name: str) -> PackedDna:
        """The record's own bytes. Through the library's letters, a genome would take ten times as long."""
        (start, end), size = self._extent(self._offsets[name]), self._file.chroms(name)
        bases = empty_bytes(size)
        with self._path.open("rb") as file:
            file.seek(start)
            file.readinto(bases[: end - start].data)
        edges = np.r_[0, np.array(self._file.hardMaskedBlocks(name), np.int64).ravel(), size]
        return PackedDna(bases, edges[::2], edges[1::2])

    def lengths(self) -> dict[str, int]:
        return dict(self._file.chroms())

    def letters(self, name: str, start: int, end: int) -> np.ndarray:
        try:
            return np.frombuffer(self._file.sequence(name, start, end).encode(), np.uint8)
        except RuntimeError:
            raise EpicastError(f"{self._path} is truncated or damaged. Copy or download it again.") from None


class _Bytes(_Records):
    @cached_property
    def _file(self) -> int:
        descriptor = os.open(self._path, os.O_RDONLY)
        weakref.finalize(self, os.close, descriptor)
        return descriptor


class IndexedFasta(_Bytes):
    def __init__(self, path: Path, index: dict[str, Layout]) -> None:
        super().__init__(path)
        self._index = index

    def lengths(self) -> dict[str, int]:
        return {name: layout.bases for name, layout in self._index.items()}

    def letters(self, name: str, start: int, end: int) -> np.ndarray:
        """Whole lines are read and their ends cut off, which is much quicker than pyfaidx's text."""
        _, offset, line_bases, line_bytes = self._index[name]
        first_line, stop_line = start // line_bases, -(-end // line_bases)
        lines = np.zeros((stop_line - first_line, line_bytes), np.uint8)
        whole_lines, rest = divmod(os.preadv(self._file, [lines.data], offset + first_line * line_bytes), line_bytes)
        if (lines[:-1, -1] > ord(" ")).any():
            raise EpicastError(f"{self._path}.fai is the index of another file. Remove it, or make it again.")
        skipped, held = first_line * line_bases, whole_lines * line_bases + min(rest, line_bases)
        return lines[:, :line_bases].reshape(-1)[start - skipped : min(end - skipped, held)]


class Spool(_Bytes):
    """A copy of the bases alone, for a FASTA file that is compressed or has uneven lines."""

    def __init__(self, fasta: StrPath, path: Path, genome: Genome, chroms: Iterable[str]) -> None:
        super().__init__(path)
        self._extents: dict[str, tuple[int, int]] = {}
        wanted, name, offset, is_wanted = set(chroms), "", 0, False
        with open_bytes(fasta) as stream, path.open("wb") as spool:
            for header, sequence in _blocks(stream, fasta):
                if header is not None:
                    if is_wanted:
                        self._extents[name] = offset, spool.tell() - offset
                    name, offset, is_wanted = header, spool.tell(), chrom_of(header, genome) in wanted
                if is_wanted:
                    spool.write(sequence.translate(None, b" \t\r\n"))

    def lengths(self) -> dict[str, int]:
        return {name: length for name, (_, length) in self._extents.items()}

    def letters(self, name: str, start: int, end: int) -> np.ndarray:
        return np.frombuffer(os.pread(self._file, end - start, self._extents[name][0] + start), np.uint8)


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
