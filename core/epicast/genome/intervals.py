"""The one reader of intervals: BED, narrowPeak, broadPeak and bigBed, as tools and people save them."""

import csv
import io
import re
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyBigWig

from epicast.errors import EpicastError
from epicast.genome.chromosomes import MAX_CHROMOSOME_LENGTH
from epicast.io.text import StrPath, binary_format, open_bytes, read_lines

Intervals: TypeAlias = StrPath | pd.DataFrame

MAX_BED_MEGABYTES = 500
MAX_BED_ROWS = 20_000_000
_COLUMNS = 10
_NAME, _SCORE, _STRAND, _SIGNAL, _SUMMIT = 3, 4, 5, 6, 9
_NOT_DATA = ("#", "track ", "track\t", "browser ", "browser\t")
_FRAGMENT = re.compile(rb"^\S+\t\d+\t\d+\t\S*[ACGT]{14,}\S*\t\d+(\t[-+.])?\r?$", re.MULTILINE)
_BROWSER_POSITION = re.compile(r"(\S+):([\d,]+)-([\d,]+)")
_CHROMOSOME = re.compile(r"(chr)?(\d+|[xym])", re.IGNORECASE)


def source_name(intervals: Intervals) -> str:
    """What to call the input in a message."""
    return intervals.attrs.get("source", "the table") if isinstance(intervals, pd.DataFrame) else str(intervals)


def read_intervals(intervals: Intervals) -> pd.DataFrame:
    """Read and check a file, or a data frame whose columns are in BED order.

    Returns
    -------
    A row per interval, in the order given, with the columns `chrom`, `start` and `end` (0-based, half-open),
    `line` (for messages), `strand`, `strength` (signal value, else score; NaN where the file has neither)
    and `summit` (a position; the middle where the file has none).
    """
    source = source_name(intervals)
    if isinstance(intervals, pd.DataFrame):
        fields, lines = _frame_fields(intervals), np.arange(1, len(intervals) + 1)
    elif (found := binary_format(intervals)) == "bigBed":
        fields, lines = _split(_bigbed_lines(intervals), source)
    elif found == "bigWig":
        raise EpicastError(
            f"{source} is in bigWig format, but peaks or regions must be given as text. "
            "A bigWig holds signal: call peaks from it first."
        )
    else:
        _refuse_fragments(intervals)
        fields, lines = _split(read_lines(intervals, "peaks or regions", MAX_BED_MEGABYTES), source)
    if fields.empty:
        raise EpicastError(f"{source} has no intervals.")
    start, end = _coordinates(fields[1]), _coordinates(fields[2])
    _check_rows(fields, start, end, lines, source)
    offset = _numbers(fields[_SUMMIT])
    summit = np.where((offset >= 0) & (offset < end - start), start + offset, (start + end) // 2)
    codes, chroms = pd.factorize(fields[0])
    return pd.DataFrame(
        {
            "chrom": np.array([str(chrom).strip() for chrom in chroms], object)[codes],
            "start": start.astype(np.int64),
            "end": end.astype(np.int64),
            "line": lines,
            "strand": np.where(fields[_STRAND].isin(["-"]), "-", "+"),
            "strength": _strength(fields, start, end),
            "summit": summit.astype(np.int64),
        }
    )


def _frame_fields(frame: pd.DataFrame) -> pd.DataFrame:
    if {"chrom", "start", "end"} <= set(frame.columns):
        frame = frame[["chrom", "start", "end", *frame.columns.drop(["chrom", "start", "end"])]]
    fields = frame.set_axis(range(frame.shape[1]), axis=1).reindex(columns=range(_COLUMNS))
    if "strength" in frame:
        fields[_SIGNAL] = frame["strength"]
    if "summit" in frame:
        fields[_SUMMIT] = frame["summit"] - frame["start"]
    if "strand" in frame:
        fields[_STRAND] = frame["strand"]
    return fields.reset_index(drop=True)


def _bigbed_lines(path: StrPath) -> list[str]:
    try:
        with pyBigWig.open(str(path)) as file:
            if file.header()["nBasesCovered"] == 0:
                return []
            entries = ((chrom, file.entries(chrom, 0, size) or ()) for chrom, size in file.chroms().items())
            return [f"{chrom}\t{start}\t{end}\t{rest}" for chrom, rows in entries for start, end, rest in rows] + [""]
    except (RuntimeError, UnicodeDecodeError):
        raise EpicastError(f"{path} is a truncated or damaged bigBed file. Copy or download it again.") from None


def _refuse_fragments(path: StrPath) -> None:
    with open_bytes(path) as stream:
        head = stream.read(1 << 16)
    if _FRAGMENT.search(head):
        raise EpicastError(
            f"{path} holds single-cell fragments (a barcode and a count per row), not peaks. "
            "Call peaks on it first, or use the peak-by-cell matrix with 'epicast epitome clusters'."
        )


def _split(lines: list[str], source: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The first ten fields of each data line, and its line number."""
    numbers = [n for n, line in enumerate(lines) if line.strip(' \t,;"\xa0') and not line.startswith(_NOT_DATA)]
    if len(numbers) > MAX_BED_ROWS:
        raise EpicastError(f"{source} has more than {MAX_BED_ROWS:,} rows, the limit for peaks or regions.")
    rows = [lines[n] if lines[n].count("\t") > 1 else _with_tabs(lines[n]) for n in numbers]
    first = next((index for index, row in enumerate(rows[:20]) if not _is_heading(row)), 0)
    headings = set(rows[:first])
    if headings:
        numbers = [n for n, row in zip(numbers, rows, strict=True) if row not in headings]
        rows = [row for row in rows if row not in headings]
    if not rows:
        return pd.DataFrame(), np.array(numbers)
    widths = [row.count("\t") + 1 for row in rows]
    if numbers[-1] == len(lines) - 1 and widths[-1] < min(widths[-9:-1] or widths):
        raise EpicastError(f"{source}, line {len(lines)}: the file ends in the middle of a row. It is truncated.")
    # pandas can fail on rows of unequal width.
    width = min(max(*widths, 3), _COLUMNS)
    rows = [
        row if own == width else "\t".join((row.split("\t") + [""] * width)[:width])
        for row, own in zip(rows, widths, strict=True)
    ]
    text = io.BytesIO("\n".join(rows).replace('"', "").encode())
    fields = pd.read_csv(text, sep="\t", names=range(width), dtype={0: object}, low_memory=False)
    return fields.reindex(columns=range(_COLUMNS)), np.array(numbers) + 1


def _with_tabs(line: str) -> str:
    if position := _BROWSER_POSITION.fullmatch(line.strip()):
        # Browsers count from 1.
        start = position[2].replace(",", "")[:18] or "0"
        return f"{position[1]}\t{int(start) - 1}\t{position[3]}"
    separator = re.match(r"\s*[^\s,;]*\s*([,;]?)", line)
    if separator and separator[1]:
        return "\t".join(next(csv.reader([line[:10_000]], delimiter=separator[1], skipinitialspace=True)))
    return "\t".join(line.split())


def _is_heading(row: str) -> bool:
    """A title or column names, as opposed to a first row of data that is malformed."""
    first, *rest = (field.strip('" ') for field in row.split("\t"))
    numeric = [bool(re.fullmatch(r"-?[\d.,]+", field)) for field in rest[:2]]
    return not _CHROMOSOME.fullmatch(first) and numeric != [True, True] and not re.search(r"\d{3}", "".join(rest[:1]))


def _numbers(column: pd.Series) -> np.ndarray:
    if not pd.api.types.is_numeric_dtype(column):
        codes, texts = pd.factorize(column, use_na_sentinel=False)
        return pd.to_numeric(texts.astype(str).str.replace(",", "."), errors="coerce").to_numpy(float)[codes]
    return column.to_numpy(float, na_value=np.nan)


def _coordinates(column: pd.Series) -> np.ndarray:
    if not pd.api.types.is_numeric_dtype(column):
        column = column.astype(str).str.strip().str.replace(r"(?<=\d)[,\s'](?=\d{3}\b)", "", regex=True)
    return _numbers(column)


def _check_rows(fields: pd.DataFrame, start: np.ndarray, end: np.ndarray, lines: np.ndarray, source: str) -> None:
    problems = {
        "expected a chromosome, a start and an end in whole numbers": (
            fields[0].isna().to_numpy() | (start != np.floor(start)) | (end != np.floor(end))
        ),
        f"coordinates must lie between 0 and {MAX_CHROMOSOME_LENGTH:,}": (start < 0) | (end > MAX_CHROMOSOME_LENGTH),
        "the end must be greater than the start": end <= start,
    }
    for problem, bad in problems.items():
        if bad.any():
            found = " ".join(str(field) for field in fields.iloc[bad.argmax(), :3].dropna())[:80]
            others = f" ({bad.sum() - 1:,} more rows are like it)" if bad.sum() > 1 else ""
            raise EpicastError(f"{source}, line {lines[bad.argmax()]}: {problem}, but found '{found}'{others}.")


def _strength(fields: pd.DataFrame, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    for column in (_SIGNAL, _SCORE, _NAME):
        if column == _NAME and np.isnan(_numbers(fields[column][:1])).all():
            break
        values = _numbers(fields[column])
        known = values[np.isfinite(values)]
        is_serial_number = column == _NAME and (known % 1 == 0).all() and len(np.unique(known)) == len(known)
        # In BED8 and BED12 the seventh column is a position inside the interval, thickStart.
        is_position = column == _SIGNAL and ((values >= start) & (values <= end)).all()
        if len(known) > len(values) / 2 and np.ptp(known) > 0 and not (is_serial_number or is_position):
            return np.where(np.isfinite(values), values, np.median(known))
    return np.full(len(fields), np.nan)
