"""Remote files of which only the bytes that are read get downloaded, and are then kept for later jobs."""

import io
from bisect import bisect_right, insort
from pathlib import Path
from typing import Any

from epicast.catalogue.downloads import Client
from epicast.errors import EpicastError
from epicast.io.outputs import atomic_file

# A read that goes on where a part ended asks for more than that part: few requests, and little waste at the end.
_FIRST_BYTES, _GROWTH, _MOST_BYTES = 1 << 13, 1.5, 1 << 20


class KeptRanges(io.RawIOBase):
    """A remote file whose downloaded parts lie in `folder` as `START-STOP-SIZE`. Jobs may share the folder."""

    def __init__(self, url: str, folder: Path) -> None:
        self._client, self._url, self._folder, self._position = Client(), url, folder, 0
        self._parts: list[tuple[int, int]] = []
        self.size = 0
        for path in folder.glob("[0-9]*-*-*"):
            start, stop, self.size = map(int, path.name.split("-"))
            if path.stat().st_size == stop - start:
                insort(self._parts, (start, stop))
        if not self._parts:
            self._download(0, _FIRST_BYTES)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self.size:
            return 0
        start, stop = self._part_at(self._position, len(buffer))
        with self._path(start, stop).open("rb") as part:
            part.seek(self._position - start)
            count = part.readinto(buffer)
        self._position += count
        return count

    def close(self) -> None:
        self._client.close()
        super().close()

    def _path(self, start: int, stop: int) -> Path:
        return self._folder / f"{start}-{stop}-{self.size}"

    def _part_at(self, position: int, wanted: int) -> tuple[int, int]:
        later = bisect_right(self._parts, (position, self.size))
        start, stop = self._parts[later - 1] if later else (0, 0)
        if position < stop:
            return start, stop
        length = int(_GROWTH * (stop - start)) if position == stop else 0
        limit = self._parts[later][0] if later < len(self._parts) else self.size
        return self._download(position, min(limit, position + min(max(length, wanted, _FIRST_BYTES), _MOST_BYTES)))

    def _download(self, start: int, stop: int) -> tuple[int, int]:
        data, size = self._client.read_range(self._url, start, stop)
        if self._parts and size != self.size:
            raise EpicastError(f"{self._url} has changed since parts of it were cached. Delete {self._folder}.")
        self.size, part = size, (start, start + len(data))
        with atomic_file(self._path(*part)) as staged:
            staged.write_bytes(data)
        insort(self._parts, part)
        return part
