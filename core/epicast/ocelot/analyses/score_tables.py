"""Tables of metrics by method and track: those of `evaluate`, and those published with the Ocelot paper."""

import logging
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from epicast.errors import EpicastError
from epicast.io.sheets import read_table
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.ocelot.metrics import METRICS

log = logging.getLogger(__name__)

ScoreTable = StrPath | tuple[str, StrPath]
KEYS = ["method", "track", "bootstrap"]
_PUBLISHED_NAMES = {
    "id": "track",
    "pear": "pearson",
    "spear": "spearman",
    "mseprom": "mse_promoters",
    "msegene": "mse_genes",
    "mseenh": "mse_enhancers",
    "msevar": "mse_variance",
    "mse1obs": "mse_1obs",
    "mse1imp": "mse_1imp",
}
_SUMMARIES = ("total", "sum", "mean", "average", "median")
_NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")


def read_scores(tables: Iterable[ScoreTable] | pd.DataFrame) -> pd.DataFrame:
    """One table with `KEYS` and the metrics that have any value, from files or (name, file) pairs.

    The name stands for whichever of `method` and `track` a table has no column for. It is by default the file's,
    or for a `metrics.tsv` its folder's.
    """
    if not isinstance(tables, pd.DataFrame):
        named = [(_default_name(table), table) if isinstance(table, str | os.PathLike) else table for table in tables]
        tables = pd.DataFrame(
            [row for name, path in named for row in _rows(name, path)], columns=[*KEYS, "bins", *METRICS]
        )
    if missing := {"method", "track"} - set(tables):
        raise EpicastError(f"The table of scores needs the column '{min(missing)}'.")
    scores = tables.reindex(columns=[*KEYS, "bins", *METRICS]).fillna({"bootstrap": ""})
    scores = scores.astype(dict.fromkeys(KEYS, str) | dict.fromkeys(METRICS, float)).drop_duplicates()
    if (repeated := scores.duplicated(KEYS)).any():
        method, track = scores[repeated].iloc[0][["method", "track"]]
        raise EpicastError(f"'{method}' has two different scores for the track '{track}'. Name the tables apart.")
    if scores["bootstrap"].eq("").nunique() > 1:
        raise EpicastError("Only some of the tables have the column 'bootstrap'. Give it in all or in none.")
    sizes = scores.groupby(["track", "bootstrap"])["bins"].nunique()
    if unequal := list(sizes[sizes > 1].index.unique("track")):
        log.warning("The methods were scored on different numbers of bins for %s.", listed(unequal, 5))
    return scores[[*KEYS, *(metric for metric in METRICS if scores[metric].notna().any())]]


def _default_name(path: StrPath) -> str:
    stem = Path(Path(path).name.removesuffix(".gz")).stem
    return os.path.relpath(Path(path).parent) if stem == "metrics" else stem.removeprefix("score_")


def _rows(name: str, path: StrPath) -> Iterator[dict[str, object]]:
    marks: set[str] = set()
    for line, fields in read_table(path, ("mse",), "a table of scores").items():
        row = {_PUBLISHED_NAMES.get(column, column): text for column, text in fields.items()}
        numbers = {column: row[column] for column in ("bins", *METRICS) if column in row}
        marks |= set("".join(numbers.values())) & set(".,")
        if len(marks) > 1:
            raise EpicastError(f"{path}, line {line}: numbers have both points and commas. Save them without grouping.")
        track = row.get("track") or " ".join(filter(None, (row.get("cell"), row.get("mark"))))
        if track.lower() in _SUMMARIES:
            log.warning("%s, line %d: skipped the row '%s', which is not a track.", path, line, track)
            continue
        if not (track or row.get("method")):
            raise EpicastError(f"{path}, line {line}: a row needs a value in the column 'method', 'track' or 'id'.")
        keys = {"method": row.get("method") or name, "track": track or name, "bootstrap": row.get("bootstrap", "")}
        yield keys | {column: _number(text, f"{path}, line {line}: {column}") for column, text in numbers.items()}


def _number(text: str, where: str) -> float:
    try:
        return math.nan if text.lower() in _NO_VALUE else float("".join(text.split()).replace(",", "."))
    except ValueError:
        raise EpicastError(f"{where} must be a number or NA, not '{text[:40]}'.") from None
