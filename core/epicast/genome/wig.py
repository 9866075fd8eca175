"""UCSC's wig text, in which a declaration gives the place of the values below it."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.chromosomes import MAX_CHROMOSOME_LENGTH

# The chromosome, the starts from 0, the ends, the values, and the line on which they begin.
Steps = tuple[str, np.ndarray, np.ndarray, np.ndarray, int]

DECLARATION = re.compile(r"^((?:fixed|variable)Step\s.*)$", re.MULTILINE)
_NOT_DATA = re.compile(r"^(?:#|track\s|browser\s).*", re.MULTILINE)


def wig_steps(blocks: Iterable[str], source: object) -> Iterator[Steps]:
    """The values of a wig file, given as blocks of whole lines."""
    declared: dict[str, str] = {}
    line, values_before = 1, 0
    for block in blocks:
        for number, part in enumerate(DECLARATION.split(_NOT_DATA.sub("", block))):
            if number % 2:
                declared = dict(re.findall(r"(\w+)=(\S+)", part.replace('"', ""))) | {"kind": part.split()[0]}
                values_before = 0
            elif words := part.split():
                try:
                    steps = _steps(declared, words, values_before)
                except (KeyError, ValueError, OverflowError):
                    raise EpicastError(
                        f"{source}, from line {line}: this does not fit the wig format. fixedStep needs chrom and "
                        "start, and a number on each line; variableStep needs chrom, and a position and a number."
                    ) from None
                values_before += len(words)
                yield declared["chrom"], *steps, line
            line += part.count("\n")


def _steps(declared: dict[str, str], words: list[str], values_before: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    numbers = np.array(["nan" if word == "NA" else word for word in words], float)
    if declared["kind"] == "fixedStep":
        steps = values_before + np.arange(len(numbers), dtype=float)
        positions, values = int(declared["start"]) + int(declared.get("step", 1)) * steps, numbers
    else:
        positions, values = numbers.reshape(-1, 2).T
    start = positions - 1
    end = start + int(declared.get("span", 1))
    is_placed = (start >= 0) & (start % 1 == 0) & (start < end) & (end <= MAX_CHROMOSOME_LENGTH)
    if "chrom" not in declared or not is_placed.all() or (np.abs(values) >= 1e38).any():
        raise ValueError
    known = ~np.isnan(values)
    return start[known], end[known], values[known]
