"""A table as it was given, before its columns have a meaning."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

# A place in one word: chr1:101-200 in browsers, chr1-100-200 in Signac, and chr1_100_200.
PLACE = re.compile(r"(\S+?)([-:_])(\d[\d,]{0,17})[-:_](\d[\d,]{0,17})")
CHROM_NAMES = ("chrom", "chr", "chromosome", "seqnames", "seqname", "seqid", "contig", "chromosomename")
START_NAMES = ("start", "chromstart", "startposition", "txstart", "begin", "pos", "position", "bp")
END_NAMES = ("end", "chromend", "endposition", "txend", "stop")
NAME_NAMES = ("name", "id", "rsid", "snp", "peakid", "geneid", "intervalid", "peakname", "regionid", "names")
_ROWS_SAMPLED = 200


def column_key(name: object) -> str:
    """What the spellings of a column's name share. A remark in brackets, such as HOMER's command, does not count."""
    return re.sub(r"\s\(.*|^unnamed: \d+$|[^a-z0-9]", "", str(name).strip().lower())


def names_coordinates(header: list[str]) -> bool:
    keys = set(map(column_key, header))
    return not keys.isdisjoint(CHROM_NAMES) and not keys.isdisjoint(START_NAMES)


def to_numbers(column: pd.Series, is_coordinate: bool = False) -> np.ndarray:
    """NaN for what is no number. A comma groups the digits of a coordinate, and is a decimal point elsewhere."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = distinct.astype(str).str.strip()
    if is_coordinate:
        texts = texts.str.replace(r"(?<=\d)[,\s'](?=\d{3}\b)", "", regex=True)
    return pd.to_numeric(texts.str.replace(",", "."), errors="coerce").to_numpy(float)[codes]


@dataclass
class Fields:
    """`cells` has its columns numbered from 0, and `header` their names if they have any."""

    cells: pd.DataFrame
    lines: np.ndarray
    header: list[str] = field(default_factory=list)
    # What a place such as chr1:101-200 counts from.
    place_origin: int = 1

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    @cached_property
    def keys(self) -> list[str]:
        return [column_key(name) for name in self.header]

    @cached_property
    def sample(self) -> pd.DataFrame:
        """Rows from all parts of the table, which are enough to tell its layout."""
        return self.cells.iloc[:: max(1, len(self.cells) // _ROWS_SAMPLED)]

    def column(self, number: int) -> pd.Series:
        return self.cells[number] if number < self.width else pd.Series(np.nan, self.cells.index)

    def named(self, *keys: str) -> list[int]:
        """The columns with these names, in the order of the names."""
        return [self.keys.index(key) for key in keys if key in self.keys]

    def label(self, number: int) -> str:
        return f"'{self.header[number]}'" if self.keys[number:] and self.keys[number] else f"column {number + 1}"

    def sampled(self, number: int) -> np.ndarray:
        return to_numbers(self.sample[number], is_coordinate=True)

    def are_numbers(self, *numbers: int) -> bool:
        """Whether these columns hold mostly numbers."""
        return all(number < self.width and np.isfinite(self.sampled(number)).mean() > 0.5 for number in numbers)

    def matches(self, number: int, pattern: str | re.Pattern[str]) -> bool:
        """Whether most of a column's values are of this form."""
        if number >= self.width:
            return False
        is_match = re.compile(pattern).fullmatch
        return bool(np.mean([bool(is_match(str(value).strip())) for value in self.sample[number].tolist()]) > 0.5)
