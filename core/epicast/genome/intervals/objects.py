"""Python's objects that hold intervals. Their libraries are not imported: whoever has such an object has done so."""

import os
import sys
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.intervals.fields import PLACE, Fields, names_coordinates
from epicast.io.pipes import rereadable
from epicast.io.text import StrPath

# Any stands for PyRanges, AnnData and pybedtools.BedTool.
Intervals: TypeAlias = StrPath | pd.DataFrame | pd.Series | pd.Index | list[str] | Any


def _is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def source_name(intervals: Intervals) -> str:
    """What to call the input in a message."""
    if isinstance(intervals, pd.DataFrame):
        return str(intervals.attrs.get("source", "the table"))
    return str(intervals) if isinstance(intervals, str | os.PathLike) else f"the {type(intervals).__name__}"


def portable(intervals: Intervals) -> Path | pd.DataFrame:
    """The same intervals as a file or a data frame, which any process can read any number of times."""
    if _is_a(intervals, "pybedtools", "BedTool"):
        return _bedtool_file(intervals)
    if isinstance(intervals, str | os.PathLike):
        return rereadable(intervals).resolve()
    if isinstance(intervals, pd.DataFrame):
        return intervals
    frame = _as_frame(intervals)
    frame.attrs["source"] = source_name(intervals)
    return frame


def _bedtool_file(bedtool: Any) -> Path:
    if not isinstance(bedtool.fn, str | os.PathLike):
        # A stream can be read once, and a job may need it twice. The BedTool keeps its rows, now in a file.
        bedtool.fn = bedtool.saveas().fn
    return Path(bedtool.fn).resolve()


def _as_frame(intervals: Any) -> pd.DataFrame:
    if _is_a(intervals, "pyranges", "PyRanges"):
        return pd.DataFrame(intervals.df)
    if _is_a(intervals, "anndata", "AnnData"):
        has_coordinates = names_coordinates(list(intervals.var)) and not _are_places(intervals.var_names)
        return intervals.var.copy() if has_coordinates else pd.DataFrame(index=intervals.var_names)
    if isinstance(intervals, pd.Index) and not isinstance(intervals, pd.MultiIndex):
        return pd.DataFrame(index=intervals)
    if isinstance(intervals, pd.Series):
        return intervals.to_frame(0)
    if isinstance(intervals, list | tuple | np.ndarray):
        return pd.DataFrame(intervals)
    raise EpicastError(
        f"Cannot read intervals from a {type(intervals).__name__}. Give a file, a data frame, a list such as "
        "['chr1:101-200'], or a PyRanges, AnnData or BedTool object."
    )


def _are_places(names: pd.Index) -> bool:
    return all(PLACE.fullmatch(str(name)) for name in names[-5:])


def frame_fields(frame: pd.DataFrame) -> Fields:
    """Where the columns name no coordinates, the index may hold them."""
    place_origin = 1
    if not names_coordinates(list(frame.columns)):
        if names_coordinates([*frame.index.names, *frame.columns]):
            frame = frame.reset_index(allow_duplicates=True)
        elif frame.columns.empty or (_are_places(frame.index) and not pd.api.types.is_integer_dtype(frame.columns)):
            # The peak names of 10x Genomics, Scanpy and SnapATAC2 repeat a BED file's numbers.
            frame, place_origin = frame.reset_index(names="place", allow_duplicates=True), 0
    cells = pd.DataFrame(frame).set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
    return Fields(cells, np.arange(1, len(frame) + 1), list(map(str, frame.columns)), place_origin)
