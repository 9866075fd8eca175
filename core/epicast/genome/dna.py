"""DNA from a FASTA file, plain or gzipped, of whole chromosomes or of pieces named `chrom:start-end`."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome, chrom_key
from epicast.io.text import StrPath, open_bytes

UNKNOWN_BASE = 4
_CODES = bytes("ACGT".find(chr(letter).upper()[0]) % (UNKNOWN_BASE + 1) for letter in range(256))
_PIECE_NAME = re.compile(r"(.+):(\d{1,12})-(\d{1,12})")
_BLOCK_BYTES = 1 << 22


class Piece(NamedTuple):
    """A stretch of known sequence, and where the spool holds it."""

    start: int
    end: int
    offset: int


class Dna:
    """Bases by range, as 0 to 3 for ACGT in either case and `UNKNOWN_BASE` for anything else.

    The sequence of `chroms` is spooled to a temporary file, so nothing is written beside the FASTA.
    """

    def __init__(self, path: StrPath, genome: Genome, chroms: Iterable[str]) -> None:
        self.name = str(path)
        self.pieces: dict[str, list[Piece]] = {chrom: [] for chrom in chroms}
        self._folder = tempfile.TemporaryDirectory(prefix="epicast-")
        self._spool = Path(self._folder.name) / "bases"
        with open_bytes(path) as stream, self._spool.open("wb") as spool:
            name, chrom, offset = "", "", 0
            for header, sequence in _blocks(stream, path):
                if header is not None:
                    if chrom in self.pieces:
                        self.pieces[chrom].append(self._place(name, genome.sizes[chrom], offset, spool.tell()))
                    name, offset = header, spool.tell()
                    piece = _PIECE_NAME.fullmatch(name)
                    chrom = genome.find(piece[1] if piece else name) or ""
                if chrom in self.pieces:
                    spool.write(sequence.translate(_CODES, b" \t\r\n"))

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_folder": None}

    def codes(self, chrom: str, start: int, end: int) -> np.ndarray:
        """(end - start,) uint8. The range may reach past either end of the chromosome."""
        codes = np.full(end - start, UNKNOWN_BASE, np.uint8)
        for piece in self.pieces[chrom]:
            first, stop = max(start, piece.start), min(end, piece.end)
            if first < stop:
                offset = piece.offset + first - piece.start
                codes[first - start : stop - start] = np.fromfile(self._spool, np.uint8, stop - first, offset=offset)
        return codes

    def bases_given(self, chrom: str, start: int, end: int) -> int:
        """How much of a range the FASTA holds."""
        return sum(max(0, min(end, piece.end) - max(start, piece.start)) for piece in self.pieces[chrom])

    def _place(self, name: str, size: int, offset: int, next_offset: int) -> Piece:
        length, piece = next_offset - offset, _PIECE_NAME.fullmatch(name)
        start, end = (int(piece[2]), int(piece[3])) if piece else (0, size)
        # bedtools counts a piece's start from 0, and samtools from 1.
        fits = length - (end - start) in (0, 1) and length <= end <= size if piece else length == size
        if not fits and chrom_key(name) != "m":
            raise EpicastError(
                f"{self.name}: {name} has {length:,} bases, which does not fit its name and the chromosome's "
                f"{size:,} bp in the panel. The FASTA is truncated or from another assembly."
            )
        return Piece(end - length, end, offset) if piece else Piece(0, length, offset)


def _blocks(stream: IO[bytes], path: StrPath) -> Iterator[tuple[str | None, bytes]]:
    """Sequence text in blocks, with the record's name where one begins. An empty record ends the file."""
    block = stream.read(_BLOCK_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
    if not block.startswith(b">"):
        raise EpicastError(f"{path} is not a FASTA file: it does not begin with '>'.")
    while block:
        continued, *records = (block + stream.readline(_BLOCK_BYTES)).split(b">")
        yield None, continued
        for record in records:
            header, *sequence = re.split(rb"[\r\n]", record, maxsplit=1)
            yield "".join(header.decode(errors="replace").split()[:1]), b"".join(sequence)
        block = stream.read(_BLOCK_BYTES)
    yield "", b""
