"""From text to rows and columns, as tools, R and spreadsheets write them."""

import csv
import io
import re

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.intervals.fields import CHROM_NAMES, NAME_NAMES, PLACE, Fields, column_key, names_coordinates

MAX_BED_ROWS = 20_000_000
NOT_DATA = ("#", "track ", "track\t", "browser ", "browser\t")
_MOST_COLUMNS = 100
_MOST_TITLE_LINES = 20
_LONGEST_LINE = 100_000
_BED_NAME = 3
_CHROMOSOME = re.compile(r"(chr)?(\d+|[xym])", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d[\d.,]*(e\+?\d+)?", re.IGNORECASE)
_IRREGULAR_LINE = re.compile(r"\n(?:[\s#]|track|browser)")


def split_text(text: str, source: str) -> Fields:
    """The rows of data, with their line numbers and the header if there is one."""
    above, body = _find_first_row(text)
    if not body:
        raise EpicastError(f"{source} has no intervals.")
    line_count = body.count("\n") + (not body.endswith("\n"))
    if line_count > MAX_BED_ROWS:
        raise EpicastError(f"{source} has more than {MAX_BED_ROWS:,} rows, the limit for peaks or regions.")
    first_row = body[:_LONGEST_LINE].partition("\n")[0]
    header = _find_header(above, first_row)
    titles = {line for line in above if _has_content(line)}
    width = first_row.count("\t") + 1
    is_regular = width >= 3 and body.count("\t") == line_count * (width - 1) and not _IRREGULAR_LINE.search(body)
    if is_regular and not any(title in body for title in titles):
        lines = np.arange(line_count) + len(above) + 1
    else:
        body, lines, width = _tidy(body, titles, len(above), source)
    columns = range(min(width, _MOST_COLUMNS))
    header = (header + [""] * width)[: len(columns)] if header else []
    # A name such as 007 is not a number.
    texts = [number for number, name in enumerate(header) if column_key(name) in CHROM_NAMES + NAME_NAMES]
    cells = pd.read_csv(
        io.BytesIO(body.replace('"', "").encode()),
        sep="\t",
        names=range(width),
        usecols=columns,
        dtype=dict.fromkeys(texts if header else (0, _BED_NAME), object),
        skip_blank_lines=False,
        low_memory=False,
    )
    if len(cells) != len(lines):
        raise EpicastError(f"{source} is not a table of intervals.")
    return Fields(cells, lines, header)


def _has_content(line: str) -> bool:
    return bool(line.strip(' \t,;"\xa0')) and not line.startswith(NOT_DATA)


def _find_first_row(text: str) -> tuple[list[str], str]:
    """The lines above the first row of data, and the text from there on."""
    above: list[str] = []
    titles: list[tuple[int, int]] = []
    for line in re.finditer(r"(.*)\n?", text):
        if _has_content(line[1]):
            if _is_row(_split_line(line[1])):
                return above, text[line.start() :]
            titles.append((len(above), line.start()))
            if len(titles) > _MOST_TITLE_LINES:
                # These are no titles. The first is then reported as a malformed row.
                count, offset = titles[0]
                return above[:count], text[offset:]
        above.append(line[1])
    return above, ""


def _is_row(fields: list[str]) -> bool:
    """Data, though perhaps malformed, as opposed to a title or column names."""
    if names_coordinates(fields) or [field for field in fields if field][:3] == ["0", "1", "2"]:
        return False
    numeric = [bool(_NUMBER.fullmatch(field)) for field in fields]
    return bool(
        _CHROMOSOME.fullmatch(fields[0])
        or any(PLACE.fullmatch(field) and not field[:4].isdecimal() for field in fields[:2])
        or any(one and following for one, following in zip(numeric, numeric[1:], strict=False))
        or re.match(r"\d{3}", "".join(fields[1:2]))
        and len(fields) > 2
    )


def _find_header(above: list[str], first_row: str) -> list[str]:
    """The line that names the coordinates, even as a comment, or else a last line with a name for each column."""
    row, separator = _split_line(first_row), _separator(first_row)
    while row and not row[-1]:
        row.pop()
    lines = [line for line in above if line.strip(' \t,;"')][::-1][:_MOST_TITLE_LINES]
    for line in lines:
        header = _split_line(line.lstrip("# "), "\t" if "\t" in line else separator)
        # R writes no name for its column of row names.
        lacks_one = len(header) == len(row) - 1 and not line.startswith("#") and not re.fullmatch(r"chr[^\W_]+", row[0])
        fits = line is lines[0] and _has_content(line) and all(header[1:]) and (lacks_one or len(header) == len(row))
        if names_coordinates(header) or fits:
            return ["", *header] if lacks_one else header
    return []


def _separator(line: str) -> str:
    if line.count("\t") > 1 or PLACE.fullmatch(line.partition("\t")[0].strip('" ')):
        return "\t"
    after_first_field = re.match(r'\s*(?:"[^"]*"|[^\s,;]*)\s*([,;])', line)
    return after_first_field[1] if after_first_field else " "


def _split_line(line: str, separator: str = "") -> list[str]:
    separator = separator or _separator(line)
    line = " ".join(line.split()) if separator == " " else line
    if '"' in line and separator != "\t":
        fields = next(csv.reader([line[:_LONGEST_LINE]], delimiter=separator, skipinitialspace=True))
    else:
        fields = line.split(separator)
    return [field.replace("\t", " ").strip('" \xa0') for field in fields]


def _tidy(body: str, titles: set[str], lines_above: int, source: str) -> tuple[str, np.ndarray, int]:
    """The rows alone, with tabs and of one width. Also their line numbers, and that width."""
    lines = body.split("\n")
    numbers = [number for number, line in enumerate(lines) if _has_content(line) and line not in titles]
    rows = [lines[number] for number in numbers]
    rows = [(row if row.count("\t") > 1 else "\t".join(_split_line(row))) for row in rows]
    widths = [row.count("\t") + 1 for row in rows]
    if numbers[-1] == len(lines) - 1 and widths[-1] < min(widths[-9:-1] or widths):
        last = lines_above + len(lines)
        raise EpicastError(f"{source}, line {last}: the file ends in the middle of a row. It is truncated.")
    width = min(max(widths), _MOST_COLUMNS)
    rows = [
        row if own == width else "\t".join((row.split("\t") + [""] * width)[:width])
        for row, own in zip(rows, widths, strict=True)
    ]
    return "\n".join(rows) + "\n", np.array(numbers) + lines_above + 1, width
