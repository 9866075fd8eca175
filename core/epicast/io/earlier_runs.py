"""Which run wrote which files of an output folder, so that an earlier run's cannot pass for the latest's."""

import json
import logging
import zlib
from itertools import count
from pathlib import Path

from epicast.names import listed

log = logging.getLogger(__name__)

RECORD = ".epicast-runs.json"
_RESULT_SUFFIXES = (".bigWig", ".bed", ".narrowPeak", ".tsv", ".html", ".png")

# By path within the folder, each file's size, its time of change, and a checksum of its run's input files.
Run = dict[str, list[int]]


def describe_run(folder: Path, inputs: set[Path]) -> Run:
    made_from = zlib.crc32(repr([(str(file), _stamp(file)) for file in sorted(inputs) if file.is_file()]).encode())
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != RECORD)
    return {file.relative_to(folder).as_posix(): [*_stamp(file), made_from] for file in files}


def read_runs(folder: Path) -> list[Run]:
    """The recorded runs, each with those of its files that nobody has changed since."""
    try:
        runs = [dict(run) for run in json.loads((folder / RECORD).read_bytes())]
        unchanged = [{name: stamp for name, stamp in run.items() if _is_at(folder, name, stamp)} for run in runs]
    except (OSError, ValueError, TypeError):
        return []
    return [run for run in unchanged if run]


def still_valid(earlier: Run, new: Run) -> Run:
    """The other tracks of an earlier run on the same input files, each with the files that are named after it."""
    if {stamp[-1] for stamp in earlier.values()} != {stamp[-1] for stamp in new.values()}:
        return {}
    tracks = {name.removesuffix(".bigWig") for name in earlier.keys() - new.keys() if name.endswith(".bigWig")}
    return {name: stamp for name, stamp in earlier.items() if name.rpartition(".")[0] in tracks}


def make_way(folder: Path, replaced_runs: list[Run], current: Run, written: set[str], inputs: set[Path]) -> None:
    """Move what is not `current` of the `replaced_runs` to a subfolder. Inputs stay, and so do unrecorded files."""
    recorded = {name for run in replaced_runs for name in run}
    if leftovers := sorted(name for name in recorded - set(current) if folder / name not in inputs):
        aside = next(path for number in count(1) if not (path := folder / f"earlier-run-{number}").exists())
        for name in leftovers:
            (aside / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).rename(aside / name)
        log.warning("Moved the other results of an earlier run to %s: %s.", aside, listed(leftovers, 8))
    if replaced := sorted(name for name in written if (folder / name).exists()):
        log.warning("Replaced in %s: %s.", folder, listed(replaced, 8))
        others = (file for file in folder.iterdir() if file.name not in written and file not in inputs)
        if kept := sorted(file.name for file in others if file.suffix in _RESULT_SUFFIXES):
            log.warning("Also there, but not from this run: %s.", listed(kept, 8))


def _stamp(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns]


def _is_at(folder: Path, name: str, stamp: list[int]) -> bool:
    """A name that leads out of the folder, or through a link, is not one that we wrote."""
    file = folder / name
    return file.is_file() and file.resolve() == file and file.is_relative_to(folder) and _stamp(file) == stamp[:2]
