"""An assembly's chromosomes, and placing users' intervals on them."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.io.text import StrPath, read_lines
from epicast.names import listed

log = logging.getLogger(__name__)

MAX_CHROMOSOME_LENGTH = 2**31 - 2**20
MAX_CHROMOSOMES = 20_000
_ASSEMBLY_BY_CHR1_LENGTH = {
    247_249_719: "hg18",
    249_250_621: "hg19",
    248_956_422: "hg38",
    248_387_328: "hs1",
    197_195_432: "mm9",
    195_471_971: "mm10",
    195_154_279: "mm39",
}


def chrom_key(name: str) -> str:
    """What UCSC's and Ensembl's names of a chromosome share."""
    key = name.strip().lower().removeprefix("chr")
    return "m" if key == "mt" else key


@dataclass(frozen=True)
class Genome:
    """Chromosome lengths by name. Their order is that of every output."""

    sizes: dict[str, int]

    def __post_init__(self) -> None:
        if not 0 < len(self.sizes) <= MAX_CHROMOSOMES:
            raise EpicastError(f"A genome must have 1 to {MAX_CHROMOSOMES:,} sequences, not {len(self.sizes):,}.")
        for chrom, size in self.sizes.items():
            if not 0 < size <= MAX_CHROMOSOME_LENGTH:
                raise EpicastError(f"The length of {chrom} must be 1 to {MAX_CHROMOSOME_LENGTH:,}, not {size:,}.")

    @cached_property
    def names(self) -> list[str]:
        return list(self.sizes)

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {chrom_key(name): name for name in self.sizes}

    @property
    def assembly(self) -> str:
        """The assembly's UCSC name, known by the length of chromosome 1, or 'custom'."""
        return _ASSEMBLY_BY_CHR1_LENGTH.get(self.sizes.get(self.find("1") or "", 0), "custom")

    def describe(self) -> dict[str, Any]:
        """The genome's part of a panel's or model's description."""
        return {"assembly": self.assembly, "chrom_sizes": self.sizes}

    def find(self, name: str) -> str | None:
        """This genome's name for a chromosome (`1`, `Chr1` and `chr1` are one), or None."""
        return name if name in self.sizes else self._by_key.get(chrom_key(name))

    def select(self, names: Iterable[str]) -> list[str]:
        """The named chromosomes in genome order, or all of them where none is named."""
        found = {name: self.find(name) for name in ([names] if isinstance(names, str) else names)}
        if unknown := [name for name, chrom in found.items() if chrom is None]:
            raise EpicastError(f"There is no chromosome '{unknown[0]}'. The genome has: {listed(self.names, 25)}.")
        chosen = set(found.values())
        return [chrom for chrom in self.names if chrom in chosen or not found]

    def locate(self, intervals: pd.DataFrame, source: object) -> np.ndarray:
        """For each row of `read_intervals`, its chromosome's index in `names`, or -1 if the genome lacks it.

        Such rows are counted in a note. A row past its chromosome's end, or no known row at all, is an error.
        """
        codes, theirs = pd.factorize(intervals["chrom"])
        order = {name: index for index, name in enumerate(self.names)}
        known = np.array([order.get(self.find(name) or "", -1) for name in theirs], np.int64)
        index = known[codes]
        if (index < 0).all():
            raise EpicastError(
                f"{source}: none of its chromosomes ({listed(theirs, 5)}) is in the genome ({listed(self.names, 5)})."
            )
        lengths = np.array(list(self.sizes.values()))[index]
        beyond = (index >= 0) & (intervals["end"].to_numpy() > lengths)
        if beyond.any():
            row, length = intervals.iloc[beyond.argmax()], lengths[beyond.argmax()]
            raise EpicastError(
                f"{source}, line {row['line']}: {row['chrom']}:{row['start']}-{row['end']} reaches {row['end']:,}, "
                f"past the chromosome's end at {length:,} in this genome ({self.assembly}); "
                f"{beyond.sum():,} row(s) do. The file is probably from another assembly, such as hg19 for hg38."
            )
        if skipped := int((index < 0).sum()):
            log.warning(
                "%s: skipped %s row(s) on chromosomes that the genome lacks (%s).",
                *(source, f"{skipped:,}", listed(theirs[known < 0], 5)),
            )
        return index


def read_genome(path: StrPath | Genome) -> Genome:
    """A file of chromosome names and lengths, as UCSC's `.chrom.sizes` or a FASTA index."""
    if isinstance(path, Genome):
        return path
    sizes: dict[str, int] = {}
    for number, line in enumerate(read_lines(path, "chromosome sizes", 10), 1):
        fields = re.findall(r'[^\s,;"]+', line)
        is_header = not sizes and not any(field.isdecimal() for field in fields[1:2]) and number <= 5
        if not fields or line.startswith("#") or (is_header and not re.fullmatch(r"chr(\d+|[XYM])", fields[0])):
            continue
        # Two columns, or the five or six of a FASTA index. Three or four are a BED file or "249,250,621".
        if len(fields) not in (2, 5, 6) or not re.fullmatch(r"[0-9]{1,18}", fields[1]):
            raise EpicastError(f"{path}, line {number}: expected a chromosome and its length, not {line[:60]!r}.")
        if sizes.setdefault(fields[0], int(fields[1])) != int(fields[1]):
            raise EpicastError(f"{path}, line {number}: {fields[0]} is listed with two lengths.")
    try:
        return Genome(sizes)
    except EpicastError as error:
        raise EpicastError(f"{path}: {error}") from None
