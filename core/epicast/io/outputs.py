"""Outputs that appear whole or not at all."""

import logging
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from epicast.errors import EpicastError
from epicast.io.text import StrPath
from epicast.names import listed

log = logging.getLogger(__name__)

_RESULT_SUFFIXES = (".bigWig", ".bed", ".tsv", ".html", ".png")
_FORMULA_START = re.compile(r"^(?=[=+@-].)")


@contextmanager
def _staging_folder(destination: Path, near: Path) -> Iterator[Path]:
    """A hidden folder on the file system of `destination`, so that moving out of it is atomic."""
    existing = next(folder for folder in (near, *near.parents) if folder.exists())
    try:
        staging = tempfile.TemporaryDirectory(prefix=".epicast-", suffix=".partial", dir=existing)
    except OSError as error:
        raise EpicastError(f"Cannot write {destination}: {error.strerror}.") from None
    with staging as name:
        yield Path(name)


def _publish(staged: Path, destination: Path) -> None:
    with staged.open("rb") as file:
        os.fsync(file.fileno())
    destination.parent.mkdir(parents=True, exist_ok=True)
    staged.replace(destination)


@contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """A temporary path that becomes `path` when the block ends without an error."""
    destination = Path(path).resolve()
    if destination.exists() and not destination.is_file():
        raise EpicastError(f"Cannot write {path}: it exists and is not a file.")
    with _staging_folder(destination, destination.parent) as staging:
        staged = staging / "partial"
        yield staged
        _publish(staged, destination)


@contextmanager
def atomic_folder(path: StrPath, inputs: Iterable[object] = ()) -> Iterator[Path]:
    """A temporary folder whose files move into `path` when the block ends without an error.

    Other files in `path` stay. Nothing moves if a result would replace one of the paths among `inputs`.
    """
    destination = Path(path).resolve()
    protected = {Path(file).resolve() for file in inputs if isinstance(file, str | os.PathLike)}
    with _staging_folder(destination, destination) as staging:
        yield staging
        moves = {file: destination / file.relative_to(staging) for file in staging.rglob("*") if file.is_file()}
        if clashes := [target for target in moves.values() if target.resolve() in protected or target.is_dir()]:
            raise EpicastError(f"A result would replace {clashes[0]}. Choose another output folder.")
        _note_earlier_results(destination, set(moves.values()), protected)
        for staged, target in moves.items():
            _publish(staged, target)


def _note_earlier_results(folder: Path, written: set[Path], inputs: set[Path]) -> None:
    """What is left of an earlier run would pass for this run's."""
    if replaced := sorted(file.name for file in written if file.exists()):
        log.warning("Replaced in %s: %s.", folder, listed(replaced, 8))
        others = set(folder.iterdir()) - written - inputs
        if kept := sorted(file.name for file in others if file.suffix in _RESULT_SUFFIXES):
            log.warning("Also there, but not from this run: %s.", listed(kept, 8))


def write_rows(rows: pd.DataFrame, path: Path) -> Path:
    """A file of the BED family: tabs, and no header."""
    rows.to_csv(path, sep="\t", header=False, index=False)
    return path


def write_table(table: pd.DataFrame, path: StrPath, digits: int = 6) -> None:
    """A tab-separated table with `NA` for no value. Text that would run as a formula gets a leading `'`."""

    def as_text(value: object) -> object:
        return _FORMULA_START.sub("'", value) if isinstance(value, str) else value

    safe = table.rename(columns=as_text)
    for column in safe.select_dtypes(exclude="number"):
        safe[column] = safe[column].astype("category").map(as_text, na_action="ignore")
    safe.to_csv(path, sep="\t", index=False, na_rep="NA", float_format=f"%.{digits}g")
