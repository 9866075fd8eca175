"""Users' text files, plain or compressed, recognised by content because Galaxy calls them all `.dat`."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import charset_normalizer

from epicast.errors import EpicastError
from epicast.io.pipes import StrPath as StrPath
from epicast.io.pipes import rereadable

BIGWIG_SIGNATURE = b"\x26\xfc\x8f\x88"
_MAGIC_NUMBERS = {
    BIGWIG_SIGNATURE: "bigWig",
    b"\xeb\xf2\x89\x87": "bigBed",
    b"\x43\x27\x41\x1a": "2bit",
    b"\x89HDF": "HDF5",
    b"BAM\x01": "BAM",
    b"CRAM": "CRAM",
    b"PAR1": "Parquet",
    b"PK\x03\x04": "zip or Excel",
    b"\xd0\xcf\x11\xe0": "Excel",
    b"X\n\0\0": "R data",
    b"RDX3": "R data",
    b"\x28\xb5\x2f\xfd": "Zstandard",
}
_TAR_SIGNATURE = slice(257, 262)
_WAYS_OUT = {
    "zip or Excel": " Unpack the archive, or save the sheet as CSV.",
    "Excel": " Save the sheet as CSV.",
    "tar": " Unpack the archive, and give the file inside it.",
    "Zstandard": " Decompress it first.",
    "R data": " Save the table with write.table.",
}
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


@contextmanager
def open_bytes(path: StrPath) -> Iterator[IO[bytes]]:
    """The bytes of a file or pipe, decompressed if need be. A missing or damaged file is an `EpicastError`."""
    try:
        with rereadable(path).open("rb") as raw:
            start = raw.peek(8)
            yield next((unpack(raw) for magic, unpack in _DECOMPRESSORS.items() if start.startswith(magic)), raw)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise EpicastError(f"Cannot read {path}: {error.strerror}.") from None
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        # gzip and bzip2 report bad data as an OSError without a number. One with a number is the system's.
        if getattr(error, "errno", None):
            raise
        raise EpicastError(f"{path} is truncated or damaged ({error}). Copy or download it again.") from None


def binary_format(path: StrPath) -> str | None:
    """'bigWig', 'bigBed', 'HDF5' and so on, or None for what may be text."""
    with open_bytes(path) as stream:
        return _format_of(stream.read(_TAR_SIGNATURE.stop))


def _format_of(data: bytes) -> str | None:
    return "tar" if data[_TAR_SIGNATURE] == b"ustar" and b"\0" in data[:100] else _MAGIC_NUMBERS.get(data[:4])


def read_text(path: StrPath, what: str, max_megabytes: int) -> str:
    """A text file that should hold `what`, with Unix line ends."""
    with open_bytes(path) as stream:
        data = stream.read((max_megabytes << 20) + 1)
    if found := _format_of(data):
        raise EpicastError(f"{path} is in {found} format, but {what} must be given as text.{_WAYS_OUT.get(found, '')}")
    if len(data) > max_megabytes << 20:
        raise EpicastError(f"{path} holds more than {max_megabytes} MB of text, the limit for {what}.")
    decoded = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=9).best()
    text = "\0" if decoded is None else str(decoded)
    if "\0" in text:
        raise EpicastError(f"{path} is not a text file. Save {what} as UTF-8 text.")
    if not text or text.isspace():
        raise EpicastError(f"{path} is empty.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: StrPath, what: str, max_megabytes: int) -> list[str]:
    """The lines of `read_text`. The last is empty if the file ends in a newline."""
    return read_text(path, what, max_megabytes).split("\n")
