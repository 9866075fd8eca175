"""Outputs that appear whole or not at all."""

import errno
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from epicast.errors import EpicastError
from epicast.io import earlier_runs
from epicast.io.text import StrPath

_OUT_OF_ROOM = {
    errno.ENOSPC: "the disk is full. Free some space, or write to another disk",
    errno.EDQUOT: "your disk quota is used up. Free some space, or write to another disk",
    errno.EFBIG: "a file would pass the limit on file size. Raise it (ulimit -f), or write to another disk",
}
_FORMULA_START = re.compile(r"^(?=[=+@-].)")


class NoRoom(EpicastError):
    """A write failed for lack of space. Its arguments are the output, and the system's error number."""

    def __str__(self) -> str:
        return f"Cannot write {self.args[0]}: {_OUT_OF_ROOM[self.args[1]]}."


@contextmanager
def writing(destination: Path) -> Iterator[None]:
    """Report a lack of space in the block as one for `destination`, and not for a temporary file on the way."""
    try:
        yield
    except NoRoom as error:
        raise NoRoom(destination, error.args[1]) from None
    except OSError as error:
        if error.errno in _OUT_OF_ROOM:
            raise NoRoom(destination, error.errno) from None
        raise


@contextmanager
def _staging_folder(destination: Path, near: Path) -> Iterator[Path]:
    """A hidden folder on the file system of `destination`, so that moving out of it is atomic."""
    existing = next(folder for folder in (near, *near.parents) if folder.exists())
    try:
        with writing(destination):
            staging = tempfile.TemporaryDirectory(prefix=".epicast-", suffix=".partial", dir=existing)
    except OSError as error:
        raise EpicastError(f"Cannot write {destination}: {error.strerror}.") from None
    with staging as name, writing(destination):
        yield Path(name)


def _flush(staged: Path) -> None:
    """A network disk may say only now that it is full."""
    with staged.open("rb") as file:
        os.fsync(file.fileno())


def _publish(staged: Path, destination: Path) -> None:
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
        _flush(staged)
        _publish(staged, destination)


@contextmanager
def atomic_folder(path: StrPath, inputs: Iterable[object] = ()) -> Iterator[Path]:
    """A temporary folder whose files move into `path` when the block ends without an error.

    Nothing moves if a result would replace one of the paths among `inputs`. If results of an earlier run are
    replaced, what is no longer valid of that run moves to a subfolder. All other files in `path` stay.
    """
    destination = Path(path).resolve()
    protected = {Path(file).resolve() for file in inputs if isinstance(file, str | os.PathLike)}
    with _staging_folder(destination, destination) as staging:
        yield staging
        run = earlier_runs.describe_run(staging, protected)
        targets = (destination / name for name in run)
        if clashes := [target for target in targets if target.resolve() in protected or target.is_dir()]:
            raise EpicastError(f"A result would replace {clashes[0]}. Choose another output folder.")
        earlier = earlier_runs.read_runs(destination)
        replaced = [other for other in earlier if other.keys() & run.keys()]
        kept = [other for other in earlier if other not in replaced]
        valid = {name: stamp for other in replaced for name, stamp in earlier_runs.still_valid(other, run).items()}
        (staging / earlier_runs.RECORD).write_text(json.dumps([*kept, valid | run]))
        names = [*run, earlier_runs.RECORD] if run else []
        for name in names:
            _flush(staging / name)
        earlier_runs.make_way(destination, replaced, valid | run, set(run), protected)
        for name in names:
            _publish(staging / name, destination / name)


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
