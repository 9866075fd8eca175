"""Pipes as inputs. A pipe can be read once and by one process, so it is copied to a temporary file on arrival."""

import functools
import os
import shutil
import stat
import tempfile
import threading
from pathlib import Path

StrPath = str | os.PathLike[str]

_DESCRIPTORS = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")
_copies: dict[tuple[int, ...], Path] = {}
_copying = threading.Lock()


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    """It lasts as long as this process."""
    return tempfile.TemporaryDirectory(prefix="epicast-")


def is_pipe(path: StrPath) -> bool:
    """Whether this is a named pipe, `<(command)` or standard input."""
    return Path(path).is_fifo() or (str(path).startswith(_DESCRIPTORS) and Path(path).exists())


def rereadable(path: StrPath) -> Path:
    """The path itself or, for a pipe, a file with all that the pipe gave."""
    if not is_pipe(path):
        return Path(path)
    status = Path(path).stat()
    is_file = stat.S_ISREG(status.st_mode)
    key = (status.st_dev, status.st_ino, status.st_mtime_ns if is_file else 0)
    with _copying:
        # A named pipe may be fed anew, but its second reader must not wait for that.
        flags = os.O_RDONLY | (os.O_NONBLOCK if key in _copies else 0)
        with os.fdopen(os.open(path, flags), "rb") as pipe:
            os.set_blocking(pipe.fileno(), True)
            if key not in _copies or (not is_file and pipe.peek(1)):
                copy = Path(tempfile.mkdtemp(dir=_folder().name), f"pipe-{Path(path).name}")
                with copy.open("wb") as file:
                    shutil.copyfileobj(pipe, file)
                _copies[key] = copy
        return _copies[key]


def folder_of(sheet: StrPath) -> Path:
    """Where a sheet's relative paths start: beside it or, for a pipe, in the working folder."""
    return Path() if is_pipe(sheet) or Path(sheet) in _copies.values() else Path(sheet).parent
