"""An assembly's chromosomes, and placing users' intervals on them."""

import logging
import re
from collections.abc import Iterable, Mapping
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


# Peak callers extend reads past a chromosome's end by up to a fragment's length. Assemblies differ by far more.
MAX_OVERHANG = 1000
_HUMAN = [*map(str, range(1, 23)), "x", "y"]
_MOUSE = [*map(str, range(1, 20)), "x", "y"]
_REFSEQ_KEYS = {
    **{f"nc_{number:06d}": key for number, key in enumerate(_HUMAN, 1)},
    **{f"nc_{number:06d}": key for number, key in enumerate(_MOUSE, 67)},
    "nc_012920": "m",
    "nc_005089": "m",
}
_HG19_VERSIONS = (10, 11, 11, 11, 9, 11, 13, 10, 11, 10, 9, 11, 10, 8, 9, 9, 10, 9, 9, 10, 8, 10, 10, 9)
_ASSEMBLY_BY_REFSEQ = {
    f"NC_{number:06d}.{version + later}": assembly
    for later, assembly in enumerate(("hg19", "hg38"))
    for number, version in enumerate(_HG19_VERSIONS, 1)
}
# Cell Ranger's references of two species put the assembly before each name: GRCh38_chr1.
_ASSEMBLY_BY_PREFIX = {"grch37": "hg19", "grch38": "hg38", "grcm38": "mm10", "grcm39": "mm39"}
_NUMBERED_SEX_CHROMOSOMES = {"23": "x", "24": "y"}


def chrom_key(name: str) -> str:
    """What UCSC's, Ensembl's and RefSeq's names of a chromosome share."""
    key = name.strip().lower().removeprefix("chr")
    return "m" if key == "mt" else _REFSEQ_KEYS.get(key.partition(".")[0], key)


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

    @cached_property
    def assembly(self) -> str:
        """The assembly's UCSC name, known by the length of chromosome 1, or 'custom'."""
        return _ASSEMBLY_BY_CHR1_LENGTH.get(self.sizes.get(self._by_key.get("1", ""), 0), "custom")

    def describe(self) -> dict[str, Any]:
        """The genome's part of a panel's or model's description."""
        return {"assembly": self.assembly, "chrom_sizes": self.sizes}

    def find(self, name: str) -> str | None:
        """This genome's name for a chromosome (`1`, `Chr1` and `chr1` are one), or None."""
        if name in self.sizes:
            return name
        prefix, _, rest = name.lower().partition("_")
        if _ASSEMBLY_BY_PREFIX.get(prefix, prefix) == self.assembly:
            name = rest.lstrip("_")
        elif self.assembly.startswith("h") and chrom_key(name) not in self._by_key:
            name = _NUMBERED_SEX_CHROMOSOMES.get(name, name)
        return self._by_key.get(chrom_key(name))

    def length_of(self, name: str) -> int | None:
        """By any spelling of the chromosome's name."""
        return self.sizes.get(self.find(name) or "")

    def first_of_other_length(self, lengths: Mapping[str, int]) -> str | None:
        """The name that shows another assembly. The mitochondrion does not, since it has two lengths within hg19."""
        differing = (name for name, length in lengths.items() if self.length_of(name) not in (None, length))
        return next((name for name in differing if chrom_key(name) != "m"), None)

    def select(self, names: Iterable[str]) -> list[str]:
        """The named chromosomes in genome order, or all of them where none is named."""
        found = {name: self.find(name) for name in ([names] if isinstance(names, str) else names)}
        if unknown := [name for name, chrom in found.items() if chrom is None]:
            raise EpicastError(f"There is no chromosome '{unknown[0]}'. The genome has: {listed(self.names, 25)}.")
        chosen = set(found.values())
        return [chrom for chrom in self.names if chrom in chosen or not found]

    def locate(self, intervals: pd.DataFrame, source: object) -> np.ndarray:
        """For each row of `read_intervals`, its chromosome's index in `names`, or -1 if the genome lacks it.

        Such rows are counted in a note, and it is an error if they are the most. A row that overhangs its
        chromosome's end a little is clipped in `intervals` itself, and one that lies further out is an error.
        """
        codes, theirs = pd.factorize(intervals["chrom"])
        order = {name: index for index, name in enumerate(self.names)}
        known = np.array([order.get(self.find(name) or "", -1) for name in theirs], np.int64)
        index = known[codes]
        if (index < 0).all():
            raise EpicastError(
                f"{source}: none of its chromosomes ({listed(theirs, 5)}) is in the genome ({listed(self.names, 5)})."
            )
        self._check_accessions(theirs, source)
        self._clip(intervals, index, source)
        if skipped := int((index < 0).sum()):
            lacking = listed(theirs[known < 0], 5)
            # A genome may leave out ordinary chromosomes on purpose.
            is_strange = (known < 0) & np.array([chrom_key(name) not in _HUMAN for name in theirs])
            if is_strange[codes].mean() > 0.5:
                raise EpicastError(
                    f"{source}: {skipped:,} of its {len(index):,} rows are on sequences that the genome lacks "
                    f"({lacking}). Check its columns and its assembly, or remove those rows."
                )
            log.warning(
                "%s: skipped %s row(s) on chromosomes that the genome lacks (%s).", source, f"{skipped:,}", lacking
            )
        return index

    def _check_accessions(self, names: Iterable[str], source: object) -> None:
        for name in names:
            theirs = _ASSEMBLY_BY_REFSEQ.get(name, self.assembly)
            if self.assembly not in (theirs, "custom"):
                raise EpicastError(
                    f"{source} is from another assembly: {name} belongs to {theirs}, not to {self.assembly}."
                )

    def _clip(self, intervals: pd.DataFrame, index: np.ndarray, source: object) -> None:
        lengths = np.array(list(self.sizes.values()))[index]
        start, end = intervals["start"].to_numpy(), intervals["end"].to_numpy()
        overhangs = (index >= 0) & (end > lengths)
        beyond = overhangs & ((start >= lengths) | (end > lengths + MAX_OVERHANG))
        if beyond.any():
            row, length = intervals.iloc[beyond.argmax()], lengths[beyond.argmax()]
            raise EpicastError(
                f"{source}, line {row['line']}: {row['chrom']}:{row['start']}-{row['end']} reaches {row['end']:,}, "
                f"past the chromosome's end at {length:,} in this genome ({self.assembly}); "
                f"{beyond.sum():,} row(s) do. The file is probably from another assembly."
            )
        if overhangs.any():
            intervals["end"] = np.where(overhangs, lengths, end)
            intervals["summit"] = np.minimum(intervals["summit"], intervals["end"] - 1)
            log.warning("%s: clipped %s row(s) at the chromosome's end.", source, f"{overhangs.sum():,}")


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
