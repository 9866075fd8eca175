"""The cache of public panels (`EPICAST_CACHE`), and local mirrors of their files (`EPICAST_MIRROR`)."""

import json
import logging
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar, cast

import platformdirs
from filelock import FileLock, Timeout

from epicast.errors import EpicastError
from epicast.io.containers import check_replaceable, reading
from epicast.io.outputs import atomic_file, writing
from epicast.io.text import StrPath

Json = TypeVar("Json")
log = logging.getLogger(__name__)

# A public panel's file: its name, its version, and for a part of it a checksum of the regions.
_PANEL_FILE = re.compile(r"(?P<panel>[\w-]+)\.(?P<version>\d+)(\.[0-9a-f]{12})?\.h5")


def cache_folder() -> Path:
    return Path(os.environ.get("EPICAST_CACHE") or platformdirs.user_cache_dir("epicast")).expanduser()


def remembered(name: str, compute: Callable[[], Json]) -> Json:
    """The JSON value in the cache's file `name`. If that is absent or damaged, `compute()`, stored if possible."""
    path = cache_folder() / name
    with suppress(OSError, ValueError):
        return cast(Json, json.loads(path.read_bytes()))
    text = json.dumps(compute())
    with suppress(EpicastError, OSError), atomic_file(path) as staged:
        staged.write_text(text)
    # The first call gives what later ones will, such as lists for tuples.
    return cast(Json, json.loads(text))


def holds(file_name: str) -> bool:
    """Whether the cache has that file, and it is neither empty nor, if it is HDF5 or JSON, cut short."""
    path = cache_folder() / file_name
    try:
        if path.suffix == ".h5":
            # HDF5 compares the file's length with the one in its header.
            with reading(path):
                pass
        elif path.suffix == ".json":
            json.loads(path.read_bytes())
        return path.stat().st_size > 0
    except (OSError, ValueError):
        return False


def cached(file_name: str, build: Callable[[Path], object]) -> Path:
    """A file of the cache, which one job makes with `build(path)` while any others wait.

    `path` lies in a scratch folder that `build` may fill. It is removed afterwards, also after a failure.
    """
    path = cache_folder() / file_name
    if holds(file_name):
        return path
    with _alone(path), writing(path):
        if not holds(file_name):
            if path.exists():
                log.warning("%s is truncated or damaged, and is made again.", path)
            scratch = path.with_name(f".{file_name}.partial")
            # A killed job leaves its scratch folder behind.
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            try:
                build(scratch / file_name)
                (scratch / file_name).replace(path)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
            _remove_older_versions(path)
    return path


def _remove_older_versions(path: Path) -> None:
    if new := _PANEL_FILE.fullmatch(path.name):
        for file in path.parent.iterdir():
            old = _PANEL_FILE.fullmatch(file.name)
            if old and old["panel"] == new["panel"] and int(old["version"]) < int(new["version"]):
                # In a shared cache, it may be another user's.
                with suppress(OSError):
                    file.unlink()


def install(file_name: str, build: Callable[[Path], object], output: StrPath | None, kind: str) -> Path:
    """`cached`, or with `output` a file of its own, for which the cache need not be writable."""
    if output is None:
        return cached(file_name, build)
    check_replaceable(output, kind)
    with atomic_file(output) as staged:
        if holds(file_name):
            shutil.copyfile(cache_folder() / file_name, staged)
        else:
            build(staged)
    return Path(output)


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another job that is building %s.", path)
        lock.acquire()
    except OSError as error:
        raise EpicastError(
            f"Cannot write to the cache {path.parent}: {error.strerror}. Set EPICAST_CACHE to a folder of yours."
        ) from None
    try:
        yield
    finally:
        lock.release()


def mirror_folders() -> list[Path]:
    """The folders in `EPICAST_MIRROR`, separated as in `PATH`. With any, public panels never use the network."""
    folders = [Path(name).expanduser() for name in os.environ.get("EPICAST_MIRROR", "").split(os.pathsep) if name]
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise EpicastError(f"EPICAST_MIRROR names {missing[0]}, which is not a folder.")
    return folders


def files_by_name(folders: Sequence[Path]) -> dict[str, list[Path]]:
    """Every file in and below the folders."""
    found: dict[str, list[Path]] = {}
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in names:
                found.setdefault(name, []).append(Path(parent, name).absolute())
    return found
