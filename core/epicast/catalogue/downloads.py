"""Downloads that are checked, paced and resumed, and that appear whole or not at all."""

import hashlib
import io
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import requests

from epicast import __version__
from epicast.errors import EpicastError
from epicast.execution import progress_bar

Result = TypeVar("Result")

ATTEMPTS = 4
FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 120
_TIMEOUT_SECONDS = (15, 300)
_WORTH_ANOTHER_TRY = {408, 429, 500, 502, 503, 504}
_BLOCK_BYTES = 1 << 16
_RANGE_BYTES = 1 << 17
_BLOCKS_KEPT = 16


class NotFound(EpicastError):
    """The server says that there is no such file."""


class _TryAgain(Exception):
    def __init__(self, reason: str, wait: float = 0) -> None:
        super().__init__(reason)
        self.wait = wait


@dataclass(frozen=True)
class RemoteFile:
    """A file to download. `checksum` is 'sha256:HEX' or 'md5:HEX'; it and `size` are None where unknown."""

    url: str
    name: str
    size: int | None = None
    checksum: str | None = None

    def mismatch(self, path: Path) -> str | None:
        """How the file at `path` differs from the published one, or None."""
        if self.size is not None and path.stat().st_size != self.size:
            return f"it has {path.stat().st_size:,} bytes, not {self.size:,}"
        if self.checksum:
            algorithm, expected = self.checksum.split(":", 1)
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
            if digest.hexdigest() != expected.lower():
                return f"its {algorithm} checksum is not the published one"
        return None


def readable_size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.{0 if size >= 1e7 else 1}f} MB"


class Client:
    """One series of requests, at most `requests_per_second` of them."""

    def __init__(self, requests_per_second: float = float("inf")) -> None:
        self._interval, self._last_request = 1 / requests_per_second, float("-inf")
        self._session = requests.Session()
        # Sizes, ranges and checksums are those of the stored bytes.
        self._session.headers.update({"User-Agent": f"epicast/{__version__}", "Accept-Encoding": "identity"})

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def download_all(self, files: Sequence[RemoteFile], folder: Path) -> list[Path]:
        with progress_bar("Downloading", len(files), unit="file") as bar:
            for file in files:
                self.download(file, folder)
                bar.update()
        return [folder / file.name for file in files]

    def download(self, file: RemoteFile, folder: Path) -> Path:
        """`folder`/`file.name`, downloaded unless it is there. The caller must be alone in using the folder.

        After a failure, a hidden partial file stays for the next call if a checksum can vouch for the result.
        """
        path, partial = folder / file.name, folder / f".{file.name}.partial"
        if path.is_file() and not file.mismatch(path):
            return path
        if not file.checksum:
            partial.unlink(missing_ok=True)
        self._with_retries(file.url, lambda: self._receive(file, partial))
        partial.replace(path)
        return path

    def read_range(self, url: str, start: int, stop: int) -> tuple[bytes, int]:
        """Bytes `start` to `stop` of a remote file (fewer at its end), and the file's size."""

        def read() -> tuple[bytes, int]:
            with self._request(url, f"{start}-{stop - 1}") as reply:
                size = reply.headers.get("Content-Range", "").rpartition("/")[2]
                if reply.status_code != 206 or not size.isdecimal():
                    raise EpicastError(f"Cannot read parts of {url}: the server only sends whole files.")
                if len(reply.content) != min(stop, int(size)) - start:
                    raise _TryAgain("the reply was cut short")
                return reply.content, int(size)

        return self._with_retries(url, read)

    def _receive(self, file: RemoteFile, partial: Path) -> None:
        have = partial.stat().st_size if partial.exists() else 0
        with self._request(file.url, f"{have}-" if have else None) as reply:
            if not reply.ok:
                partial.unlink(missing_ok=True)
                raise _TryAgain(f"it has at most {have:,} bytes, not {file.size or have + 1:,}")
            with (
                partial.open("ab" if reply.status_code == 206 else "wb") as stream,
                progress_bar(file.name[:40], file.size, unit="B", unit_scale=True, initial=stream.tell()) as bar,
            ):
                for block in reply.iter_content(_BLOCK_BYTES):
                    bar.update(stream.write(block))
                    if file.size is not None and stream.tell() > file.size:
                        break
        if problem := file.mismatch(partial):
            if partial.stat().st_size >= (file.size or 0):
                partial.unlink()
            raise _TryAgain(problem)

    @contextmanager
    def _request(self, url: str, byte_range: str | None) -> Iterator[requests.Response]:
        """A reply that succeeded, or that says 416 to a range past the file's end."""
        time.sleep(max(0, self._last_request + self._interval - time.monotonic()))
        self._last_request = time.monotonic()
        headers = {"Range": f"bytes={byte_range}"} if byte_range else {}
        with self._session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as reply:
            status = f"the server answered {reply.status_code} {reply.reason}"
            if reply.status_code in _WORTH_ANOTHER_TRY:
                wait = reply.headers.get("Retry-After", "")
                raise _TryAgain(status, min(int(wait), _LONGEST_WAIT_SECONDS) if wait.isdecimal() else 0)
            if not reply.ok and reply.status_code != 416:
                raise (NotFound if reply.status_code == 404 else EpicastError)(f"Cannot download {url}: {status}.")
            # urllib3 1.26 takes a reply that ends early for a whole one, unless told.
            reply.raw.enforce_content_length = True
            yield reply

    def _with_retries(self, url: str, attempt: Callable[[], Result]) -> Result:
        for number in range(1, ATTEMPTS + 1):
            try:
                return attempt()
            except _TryAgain as error:
                failure = error
            except requests.exceptions.ChunkedEncodingError:
                failure = _TryAgain("the reply was cut short")
            except requests.exceptions.SSLError as error:
                raise EpicastError(f"Cannot download {url}: no secure connection ({error}).") from None
            except (requests.ConnectionError, requests.Timeout):
                failure = _TryAgain("there is no connection to the server")
            except requests.RequestException as error:
                raise EpicastError(f"Cannot download {url}: {error}") from None
            if number < ATTEMPTS:
                time.sleep(max(failure.wait, FIRST_WAIT_SECONDS * 2 ** (number - 1)))
        raise EpicastError(f"Cannot download {url}: {failure} (tried {ATTEMPTS} times).")


class RemoteStream(io.RawIOBase):
    """A remote file that is read by ranges, with a client's retries."""

    def __init__(self, url: str) -> None:
        self._client, self._url, self._position = Client(), url, 0
        first, self._size = self._client.read_range(url, 0, _RANGE_BYTES)
        self._blocks = {0: first}

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        skipped = self._position % _RANGE_BYTES
        start = self._position - skipped
        # The latest blocks stay, since a bigWig's index is read again for each region.
        block = self._blocks.pop(start, None) or self._client.read_range(self._url, start, start + _RANGE_BYTES)[0]
        self._blocks = dict([*self._blocks.items(), (start, block)][-_BLOCKS_KEPT:])
        part = block[skipped : skipped + len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)

    def close(self) -> None:
        self._client.close()
        super().close()
