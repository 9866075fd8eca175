"""DNA from a 2bit or FASTA file, of whole chromosomes or of pieces named `chrom:start-end`."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome, chrom_key
from epicast.genome.dna.fasta_index import fasta_index
from epicast.genome.dna.packing import PackedDna, pack_blocks
from epicast.genome.dna.records import PIECE_NAME, IndexedFasta, Spool, TwoBit, chrom_of
from epicast.io.pipes import rereadable
from epicast.io.text import StrPath, binary_format

UNKNOWN_BASE = 4
_CODES = np.array(["ACGT".find(chr(letter).upper()[0]) % (UNKNOWN_BASE + 1) for letter in range(256)], np.uint8)
# Few enough to stay in the processor's cache.
_BLOCK_BASES = 1 << 19


class Dna:
    """Bases by range, as 0 to 3 for ACGT in either case and `UNKNOWN_BASE` for anything else.

    A 2bit file, or a plain FASTA with even lines, is read in place. Of any other FASTA, the sequence of `chroms` is
    copied once to a temporary file. Nothing is written beside the user's file.
    """

    def __init__(self, path: StrPath, genome: Genome, chroms: Iterable[str]) -> None:
        self.name, self._sizes = str(path), genome.sizes
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._records: TwoBit | IndexedFasta | Spool
        # By chromosome, the names of its records, and their starts and ends.
        self._names: dict[str, list[str]] = {chrom: [] for chrom in chroms}
        file = rereadable(path).absolute()
        if binary_format(path) == "2bit":
            self._records = TwoBit(file)
        elif index := fasta_index(file):
            self._records = IndexedFasta(file, index)
        else:
            self._folder = tempfile.TemporaryDirectory(prefix="epicast-")
            self._records = Spool(path, Path(self._folder.name) / "bases", genome, self._names)
        places: dict[str, list[tuple[int, int]]] = {chrom: [] for chrom in self._names}
        for name, length in self._records.lengths().items():
            if (chrom := chrom_of(name, genome)) in places:
                self._names[chrom].append(name)
                places[chrom].append(self._place(name, length, genome.sizes[chrom]))
        self._places = {chrom: np.array(pairs, np.int64).reshape(-1, 2).T for chrom, pairs in places.items()}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_folder": None}

    def codes(self, chrom: str, start: int, end: int) -> np.ndarray:
        """(end - start,) uint8. The range may reach past either end of the chromosome."""
        return _CODES.take(self.letters(chrom, start, end))

    def letters(self, chrom: str, start: int, end: int) -> np.ndarray:
        """As `codes`, but the file's own letters, and N where it has none."""
        letters, (starts, ends) = np.full(end - start, ord("N"), np.uint8), self._places[chrom]
        if end > start:
            for piece in ((starts < end) & (ends > start)).nonzero()[0].tolist():
                offset = int(starts[piece])
                first, stop = int(max(start, offset)), int(min(end, ends[piece]))
                found = self._records.letters(self._names[chrom][piece], first - offset, stop - offset)
                if len(found) != stop - first:
                    raise EpicastError(f"{self.name} is truncated, or its index is of another file.")
                if len(found) == len(letters):
                    return found
                letters[first - start : stop - start] = found
        return letters

    def packed(self, chrom: str) -> PackedDna:
        """A whole chromosome, at four bases a byte."""
        names, size = self._names[chrom], self._sizes[chrom]
        if isinstance(self._records, TwoBit) and len(names) == 1 and self.bases_given(chrom, 0, size) == size:
            return self._records.packed(names[0])
        blocks = (
            start for start in range(0, size, _BLOCK_BASES) if self.bases_given(chrom, start, start + _BLOCK_BASES)
        )
        return pack_blocks(
            size, ((start, self.letters(chrom, start, min(start + _BLOCK_BASES, size))) for start in blocks)
        )

    def bases_given(self, chrom: str, start: int, end: int) -> int:
        """How much of a range the file holds, be it as N."""
        starts, ends = self._places[chrom]
        return int(np.maximum(np.minimum(ends, end) - np.maximum(starts, start), 0).sum())

    def _place(self, name: str, length: int, size: int) -> tuple[int, int]:
        piece = PIECE_NAME.fullmatch(name)
        start, end = (int(piece[2]), int(piece[3])) if piece else (0, size)
        # bedtools counts a piece's start from 0, and samtools from 1.
        fits = length - (end - start) in (0, 1) and length <= end <= size if piece else length == size
        if not fits and chrom_key(name) != "m":
            raise EpicastError(
                f"{self.name}: {name} has {length:,} bases, which does not fit its name and the chromosome's "
                f"{size:,} bp in the panel. The file is truncated or from another assembly."
            )
        return (end - length, end) if piece else (0, length)
