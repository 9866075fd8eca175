"""Users' text files, plain or gzipped, recognised by content because Galaxy calls them all `.dat`."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import charset_normalizer

from epicast.errors import EpicastError

StrPath = str | os.PathLike[str]

BIGWIG_SIGNATURE = b"\x26\xfc\x8f\x88"
_MAGIC_NUMBERS = {
    BIGWIG_SIGNATURE: "bigWig",
    b"\xeb\xf2\x89\x87": "bigBed",
    b"\x89HDF": "HDF5",
    b"BAM\x01": "BAM",
    b"PAR1": "Parquet",
    b"PK\x03\x04": "zip or Excel",
    b"\xd0\xcf\x11\xe0": "Excel",
}


@contextmanager
def open_bytes(path: StrPath) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed if it is gzipped. A missing or damaged file is an `EpicastError`."""
    try:
        with Path(path).open("rb") as raw:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise EpicastError(f"{path} is truncated or damaged ({error}). Copy or download it again.") from None
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise EpicastError(f"Cannot read {path}: {error.strerror}.") from None


def binary_format(path: StrPath) -> str | None:
    """'bigWig', 'bigBed', 'HDF5' and so on, or None for what may be text."""
    with open_bytes(path) as stream:
        return _MAGIC_NUMBERS.get(stream.read(4))


def read_lines(path: StrPath, what: str, max_megabytes: int) -> list[str]:
    """The lines of a text file that should hold `what`. The last is empty if the file ends in a newline."""
    with open_bytes(path) as stream:
        data = stream.read((max_megabytes << 20) + 1)
    if found := _MAGIC_NUMBERS.get(data[:4]):
        raise EpicastError(f"{path} is in {found} format, but {what} must be given as text.")
    if len(data) > max_megabytes << 20:
        raise EpicastError(f"{path} holds more than {max_megabytes} MB of text, the limit for {what}.")
    decoded = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=9).best()
    text = "\0" if decoded is None else str(decoded)
    if "\0" in text:
        raise EpicastError(f"{path} is not a text file. Save {what} as UTF-8 text.")
    if not text.strip():
        raise EpicastError(f"{path} is empty.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
