"""Sample sheets and other small tables, as spreadsheets save them."""

import csv
import logging
import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from epicast.errors import EpicastError
from epicast.io.pipes import folder_of, is_pipe, rereadable
from epicast.io.text import StrPath, read_lines
from epicast.names import ACCESSIBILITY_ASSAYS, canonical_assay, listed, name_key

log = logging.getLogger(__name__)

MAX_TABLE_MEGABYTES = 50
_MOST_TITLE_LINES = 50
_ABOUT_ACCESSIBILITY = re.compile(r"ATAC|DNASE(?!\d)|FAIRE|ACCESSIB|OPEN.?CHROM")


@dataclass(frozen=True)
class Experiment:
    """One row of a sample sheet. Rows of one cell and assay are replicates."""

    cell: str
    assay: str
    file: StrPath
    missing_chroms: tuple[str, ...] = ()


def read_table(
    path: StrPath, required: Sequence[str], what: str, may_be_empty: Collection[str] = ()
) -> dict[int, dict[str, str]]:
    """The rows below the header that names the `required` columns, by line number.

    Column names come back in lower case with underscores. The separator is a tab, comma or semicolon. Titles
    above the header, empty rows, `#` comments and padding are dropped. Every row must fill `required`,
    but for those that `may_be_empty`.
    """
    lines = read_lines(path, what, MAX_TABLE_MEGABYTES)
    rows = {}
    try:
        header_line, separator, header = find_header(lines, set(required).issubset)
        if not header:
            raise EpicastError(
                f"{path} needs a header row with the columns {', '.join(required)}, "
                "separated by tabs, commas or semicolons."
            )
        if repeated := [column for column in required if header.count(column) > 1]:
            raise EpicastError(f"{path}, line {header_line}: two columns are called '{repeated[0]}'.")
        reader = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True, strict=True)
        for fields in reader:
            line = header_line + reader.line_num
            fields = [field.strip() for field in fields]
            if not any(fields) or fields[0].startswith("#") or list(map(column_name, fields)) == header:
                continue
            if any(fields[len(header) :]):
                raise EpicastError(
                    f"{path}, line {line}: more fields than the header has columns. "
                    f"Put quotes around a value that holds {separator!r}."
                )
            rows[line] = dict.fromkeys(header, "") | dict(zip(header, fields, strict=False))
            if empty := [column for column in required if not rows[line][column] and column not in may_be_empty]:
                raise EpicastError(f"{path}, line {line}: the column '{empty[0]}' is empty.")
    except csv.Error as error:
        raise EpicastError(f"{path} is not a readable table: {error}.") from None
    if not rows:
        raise EpicastError(f"{path} has a header but no rows.")
    return rows


def listed_file(sheet: StrPath, line: int, name: str) -> Path:
    """The file that a line of a sheet names. It must exist."""
    file = rereadable(folder_of(sheet) / name)
    if not file.is_file():
        raise EpicastError(f"{sheet}, line {line}: there is no file {file}. Paths are relative to the sheet.")
    return file


def listed_assay(sheet: StrPath, line: int, name: str) -> str:
    """The assay that a line of a sheet names. An unknown word for accessibility would pass for a target."""
    assay = canonical_assay(name)
    if assay not in ACCESSIBILITY_ASSAYS and _ABOUT_ACCESSIBILITY.search(assay):
        raise EpicastError(f"{sheet}, line {line}: '{name}' is not a known assay. Write ATAC, DNase or FAIRE alone.")
    return assay


def read_sheet(path: StrPath) -> list[Experiment]:
    """The experiments of a sample sheet: `cell`, `assay`, `file` and optionally `missing_chroms`.

    Files are relative to the sheet and must exist. A cell keeps the first of its spellings.
    """
    spellings: dict[str, str] = {}
    experiments: dict[tuple[str, str, Path], Experiment] = {}
    for line, row in read_table(path, ("cell", "assay", "file"), "a sample sheet").items():
        file = listed_file(path, line, row["file"])
        cell = spellings.setdefault(name_key(row["cell"]), row["cell"])
        assay = listed_assay(path, line, row["assay"])
        missing = re.findall(r"[^\s,;]+", row.get("missing_chroms", ""))
        missing = [chrom for chrom in missing if chrom.lower() not in ("na", "n/a", "nan", "none", "null", "-")]
        # A repeated row is not a replicate: it would vote twice.
        experiments[cell, assay, file] = Experiment(cell, assay, file, tuple(missing))
    return list(experiments.values())


def group_replicates(
    sheet: StrPath | Iterable[Experiment], existing: Collection[tuple[str, str]] = ()
) -> dict[tuple[str, str], list[Experiment]]:
    """A sheet's experiments by (cell, assay), for a panel that holds the `existing` tracks already."""
    spellings = {name_key(cell): cell for cell, _ in existing}
    groups: dict[tuple[str, str], list[Experiment]] = {}
    for row in read_sheet(sheet) if isinstance(sheet, str | os.PathLike) else sheet:
        cell, assay = spellings.setdefault(name_key(row.cell), row.cell), canonical_assay(row.assay)
        if (cell, assay) in existing:
            raise EpicastError(f"The panel already has {assay} of {cell}. Remove that row, or rename the cell.")
        groups.setdefault((cell, assay), []).append(
            replace(row, file=rereadable(row.file)) if is_pipe(row.file) else row
        )
    if not groups:
        raise EpicastError("A panel needs at least one track.")
    return groups


def column_name(field: str) -> str:
    return re.sub(r"[ -]", "_", name_key(field.lstrip("#")))


def find_header(
    lines: Iterable[str], is_header: Callable[[list[str]], bool], spell: Callable[[str], str] = column_name
) -> tuple[int, str, list[str]]:
    """The line number, separator and column names of the first line that `is_header`. Without one, no names."""
    for number, line in enumerate(islice(lines, _MOST_TITLE_LINES), 1):
        for separator in "\t,;":
            fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if is_header(header := [spell(field) for field in fields]):
                return number, separator, header
    return 0, "\t", []


def read_samples(sheet: StrPath) -> dict[str, Path]:
    """Each sample's accessibility peak file, from a sheet with the columns `cell` and `file`, in its order.

    Rows of other assays, such as a sample's ChIP-seq, are left out and named.
    """
    samples: dict[str, Path] = {}
    others: dict[int, dict[str, str]] = {}
    for line, row in read_table(sheet, ("cell", "file"), "a sample sheet").items():
        if listed_assay(sheet, line, row.get("assay") or "ATAC") not in ACCESSIBILITY_ASSAYS:
            others[line] = row
        elif name_key(row["cell"]) in map(name_key, samples):
            raise EpicastError(f"{sheet}, line {line}: '{row['cell']}' is listed twice. Give each sample its own name.")
        else:
            samples[row["cell"]] = listed_file(sheet, line, row["file"])
    if others:
        kept = set(map(name_key, samples))
        lost = dict.fromkeys(row["cell"] for row in others.values() if name_key(row["cell"]) not in kept)
        log.warning(
            "%s: left out the rows of %s, which are not ATAC, DNase or FAIRE.%s",
            sheet,
            listed(dict.fromkeys(row["assay"] for row in others.values())),
            f" That leaves no prediction for {listed(lost)}." if lost else "",
        )
    return samples


def read_groups(sheet: StrPath) -> dict[str, str]:
    """The `group` of each sample that has one."""
    rows = read_table(sheet, ("cell", "file"), "a sample sheet").values()
    return {row["cell"]: row["group"] for row in rows if row.get("group")}
