"""From any input to one checked table of intervals."""

import os

import numpy as np
import pandas as pd
import pyBigWig

from epicast.errors import EpicastError
from epicast.genome.chromosomes import MAX_CHROMOSOME_LENGTH
from epicast.genome.intervals.fields import PLACE, Fields, to_numbers
from epicast.genome.intervals.formats import GFF, Layout, find_layout
from epicast.genome.intervals.kinds import NotPeaksError, input_kind, table_kind
from epicast.genome.intervals.objects import Intervals, frame_fields, portable, source_name
from epicast.genome.intervals.splitting import split_text
from epicast.io.pipes import rereadable
from epicast.io.text import StrPath, binary_format, read_text

MAX_BED_MEGABYTES = 500
_NO_NAME = ("", ".")
_GFF_NAME = r"(?:^|;)\s*(?:Name|ID|gene_name|gene_id)[= ]([^;]+)"
_KNOWN_FORMATS = (
    " Give BED, narrowPeak, broadPeak, gappedPeak, GFF or SAF, or add a header that names the columns chrom, start "
    "and end."
)


def read_intervals(intervals: Intervals, as_peaks: bool = True) -> pd.DataFrame:
    """Read and check a file or an object. Without `as_peaks`, only the places matter, so any table of them will do.

    Returns
    -------
    A row per interval, in the order given and numbered from 0, with the columns `chrom`, `start` and `end` (0-based,
    half-open), `line` (for messages), `strand`, `strength` (NaN where no column is known to be one) and `summit` (a
    position; the middle where there is none). `name` follows if the rows have names, and `given_index` if a data
    frame has an index of its own. `attrs["format"]` is a sentence that says how the input was read.
    """
    source = source_name(intervals)
    given = intervals if isinstance(intervals, str | os.PathLike) else portable(intervals)
    fields = frame_fields(given) if isinstance(given, pd.DataFrame) else _file_fields(given, source, as_peaks)
    if fields.cells.empty:
        raise EpicastError(f"{source} has no intervals.")
    if as_peaks and (kind := table_kind(fields)) != "intervals":
        raise NotPeaksError(source, kind)
    layout = find_layout(fields)
    chrom, start, end, origin = _places(fields, layout)
    _check_rows(fields, layout, chrom, start, end, source)
    if as_peaks and layout.not_peaks:
        raise EpicastError(f"{source} {layout.not_peaks}")
    if layout.open_part:
        inner_start, inner_end = (to_numbers(fields.cells[number]) for number in layout.open_part)
        has_one = (start <= inner_start) & (inner_start < inner_end) & (inner_end <= end)
        start, end = np.where(has_one, inner_start, start), np.where(has_one, inner_end, end)
    strength_column, strength = _strength(fields, layout)
    summit = _summits(fields, layout, start, end, origin)
    if summit is None and as_peaks and layout.summit is not None and layout.summit in fields.named("summit"):
        raise EpicastError(
            f"{source}: 'summit' holds neither positions inside the peaks nor distances from their starts. "
            "Mend that column, or remove it."
        )
    is_reverse = np.zeros(len(start), bool) if layout.strand is None else fields.column(layout.strand).isin(["-"])
    table = pd.DataFrame(
        {
            "chrom": _chrom_names(chrom),
            "start": start.astype(np.int64),
            "end": end.astype(np.int64),
            "line": fields.lines,
            "strand": np.array(["+", "-"], object)[np.asarray(is_reverse, np.intp)],
            "strength": strength,
            "summit": ((start + end) // 2 if summit is None else summit).astype(np.int64),
        }
    )
    if (names := _names(fields, layout)) is not None:
        table["name"] = names
    if isinstance(given, pd.DataFrame) and not given.index.identical(pd.RangeIndex(len(given))):
        table["given_index"] = given.index.to_flat_index().array
        table.attrs["index_names"] = list(given.index.names)
    table.attrs["format"] = _describe(fields, layout, origin, strength_column, summit is not None)
    return table


def _file_fields(path: StrPath, source: str, as_peaks: bool) -> Fields:
    kind, found = input_kind(path), binary_format(path)
    # The rows of a bedGraph can serve as regions.
    if kind != "intervals" and (as_peaks or found or kind != "signal"):
        raise NotPeaksError(source, kind)
    text = _bigbed_text(path) if found == "bigBed" else read_text(path, "peaks or regions", MAX_BED_MEGABYTES)
    return split_text(text, source)


def _bigbed_text(path: StrPath) -> str:
    try:
        with pyBigWig.open(str(rereadable(path))) as file:
            if file.header()["nBasesCovered"] == 0:
                return ""
            entries = ((chrom, file.entries(chrom, 0, size) or ()) for chrom, size in file.chroms().items())
            return "".join(f"{chrom}\t{start}\t{end}\t{rest}\n" for chrom, rows in entries for start, end, rest in rows)
    except (RuntimeError, UnicodeDecodeError):
        raise EpicastError(f"{path} is a truncated or damaged bigBed file. Copy or download it again.") from None


def _split_places(column: pd.Series) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    parts = column.astype(str).str.strip().str.extract(f"^{PLACE.pattern}$")
    start, end = (pd.to_numeric(parts[number].str.replace(",", "")).to_numpy(float) for number in (2, 3))
    return parts, start, end


def _places(fields: Fields, layout: Layout) -> tuple[pd.Series, np.ndarray, np.ndarray, int]:
    """The chromosomes, the starts from 0, the ends, and what the input counts from."""
    chrom, origin = fields.column(layout.place[0]), layout.origin
    if len(layout.place) == 1:
        parts, start, end = _split_places(chrom)
        chrom, origin = parts[0], fields.place_origin if (parts[1] == ":").any() else 0
    else:
        start, end = (to_numbers(fields.column(layout.place[number]), is_coordinate=True) for number in (1, -1))
    # A table with a start of 0 was made from a BED file without adding 1.
    if len(layout.place) != 2 and (start == 0).any():
        origin = 0
    return chrom, start - origin, end, origin


def _chrom_names(column: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(column)
    names = [(name.decode() if isinstance(name, bytes) else str(name)).strip() for name in distinct]
    # Python's bytes, written as text: b'chr1'.
    return np.array([name[2:-1] if name.startswith("b'") else name for name in names], object)[codes]


def _check_rows(
    fields: Fields, layout: Layout, chrom: pd.Series, start: np.ndarray, end: np.ndarray, source: str
) -> None:
    problems = {
        "expected a chromosome, a start and an end in whole numbers": (
            chrom.isna().to_numpy() | (start != np.floor(start)) | (end != np.floor(end))
        ),
        f"coordinates must lie between 0 and {MAX_CHROMOSOME_LENGTH:,}": (start < 0) | (end > MAX_CHROMOSOME_LENGTH),
        "the end must be greater than the start": end <= start,
    }
    for problem, bad in problems.items():
        if bad.any():
            row = bad.argmax()
            values = (fields.column(number).iloc[row] for number in layout.place)
            found = " ".join(str(value) for value in values if not pd.isna(value))[:80]
            others = f" ({bad.sum() - 1:,} more rows are like it)" if bad.sum() > 1 else ""
            way_out = _KNOWN_FORMATS if bad.mean() > 0.5 else ""
            raise EpicastError(f"{source}, line {fields.lines[row]}: {problem}, but found '{found}'{others}.{way_out}")


def _strength(fields: Fields, layout: Layout) -> tuple[int | None, np.ndarray]:
    for number in layout.strengths:
        values = to_numbers(fields.cells[number])
        known = values[np.isfinite(values)]
        if len(known) > len(values) / 2 and np.ptp(known) > 0:
            filler = np.median(known) if len(known) < len(values) else np.nan
            return number, np.where(np.isfinite(values), values, filler)
    return None, np.full(len(fields.cells), np.nan)


def _summits(fields: Fields, layout: Layout, start: np.ndarray, end: np.ndarray, origin: int) -> np.ndarray | None:
    """The column holds positions or distances from the start, whichever puts the summits inside their peaks."""
    if layout.summit is None:
        return None
    if fields.are_numbers(layout.summit) or not fields.matches(layout.summit, PLACE):
        values = to_numbers(fields.cells[layout.summit], is_coordinate=True)
    else:
        _, first, last = _split_places(fields.cells[layout.summit])
        values = (first + last) // 2
    readings = [start + values, values - origin] if fields.header or layout.summit != 9 else [start + values]
    inside = [(summit >= start) & (summit < end) for summit in readings]
    best = int(np.argmax([fits.sum() for fits in inside]))
    # A summit of -1 is one that was not called.
    if inside[best].sum() < (values >= 0).sum() / 2:
        return None
    return np.where(inside[best], readings[best], (start + end) // 2)


def _names(fields: Fields, layout: Layout) -> np.ndarray | None:
    if layout.name is None or layout.name >= fields.width:
        return None
    column = fields.cells[layout.name]
    if layout.format == GFF.format:
        column = column.astype(str).str.extract(_GFF_NAME)[0]
    codes, distinct = pd.factorize(column)
    names = [None if (name := str(value).strip()) in _NO_NAME else name for value in distinct.tolist()]
    return np.array([*names, None], object)[codes] if any(names) else None


def _describe(fields: Fields, layout: Layout, origin: int, strength: int | None, has_summits: bool) -> str:
    place = (layout.place[0], *layout.open_part) if layout.open_part else layout.place
    labels = ", ".join(map(fields.label, place)).replace(", column", ",")
    labels = labels.replace("column", "columns") if "," in labels and not fields.header else labels
    parts = [f"places from {labels}, counted from {origin}"]
    parts.append("no strength" if strength is None else f"strength from {fields.label(strength)}")
    if has_summits and layout.summit is not None:
        parts.append(f"summits from {fields.label(layout.summit)}")
    return f"Read as {layout.format}: {'; '.join(parts)}."
