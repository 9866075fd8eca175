"""The envelope of panels and models: one HDF5 file with a JSON description, and nothing that can run."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from epicast import __version__
from epicast.errors import EpicastError
from epicast.io import damage
from epicast.io.outputs import atomic_file
from epicast.io.text import StrPath, binary_format

PRETRAINED_FOLDER = Path(__file__).parent.parent / "pretrained"
# Each kind of file changes at its own pace. These are the newest versions, which are the ones written.
FORMAT_VERSIONS = {"Epitome panel": 1, "Epitome model": 2, "Epitome DNA model": 1, "Ocelot panel": 2, "Ocelot model": 2}
_BUILT_IN_FILTERS = {
    h5py.h5z.FILTER_DEFLATE,
    h5py.h5z.FILTER_SHUFFLE,
    h5py.h5z.FILTER_FLETCHER32,
    h5py.h5z.FILTER_LZF,
}
# Deflate packs at most about 1,000 to 1, so a larger claim is there to exhaust memory.
_MOST_COMPRESSION = 1100


def check_replaceable(path: StrPath, kind: str) -> None:
    """Refuse to write a `kind` over anything but an older file of the same kind."""
    if Path(path).is_file() and Path(path).stat().st_size:
        try:
            describe(path, kind)
        except EpicastError:
            raise EpicastError(f"{path} exists and is not an {kind}. Choose another output.") from None


class _Disk(io.FileIO):
    """A file that keeps a failed write from HDF5, which would crash on closing after one."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        with self._keeping_failure():
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        with self._keeping_failure():
            super().truncate(size)
        return size or 0

    def raise_failure(self) -> None:
        if self.failure:
            raise self.failure

    @contextmanager
    def _keeping_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # The traceback would keep HDF5's buffer in view after it is freed.
            self.failure = self.failure or OSError(error.errno, error.strerror)


class _NewFile(h5py.File):  # type: ignore[misc]
    """Stops at the next group after a failed write, since a panel can take hours."""

    def __init__(self, disk: _Disk) -> None:
        super().__init__(disk, "w")
        self._disk = disk

    def create_group(self, *arguments: Any, **options: Any) -> h5py.Group:
        self._disk.raise_failure()
        return super().create_group(*arguments, **options)


@contextmanager
def create(path: StrPath, kind: str, description: dict[str, Any]) -> Iterator[h5py.File]:
    """Write a file of `kind` ('Epitome panel', 'Ocelot model'...), whole or not at all.

    `description` is stored when the block ends, so the block may add to it.
    """
    check_replaceable(path, kind)
    envelope = {"kind": kind, "format_version": FORMAT_VERSIONS[kind], "written_by": f"epicast {__version__}"}
    with atomic_file(path) as staged, _Disk(staged, "w+") as disk:
        try:
            with _NewFile(disk) as file:
                yield file
                disk.raise_failure()
                file.attrs["epicast"] = json.dumps(description | envelope)
                damage.seal(file)
        finally:
            # A failed write is the cause of whatever went wrong after it.
            disk.raise_failure()


@contextmanager
def reading(path: StrPath) -> Iterator[h5py.File]:
    """Open an HDF5 file for a block that only reads it. A failure that comes of the file is an `EpicastError`."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except EpicastError:
        raise
    except Exception as error:
        if not damage.is_fault_of_file(error, path):
            raise
        raise EpicastError(f"{path} is truncated or damaged ({error}). Copy or build it again.") from error


def describe(path: StrPath, kind: str | None = None) -> dict[str, Any]:
    """The description of a panel or model, after checking that the file is safe to read."""
    wanted = kind or "epicast panel or model"
    if binary_format(path) != "HDF5":
        raise EpicastError(f"{path} is not an {wanted}.")
    with reading(path) as file:
        if "epicast" not in file.attrs:
            raise EpicastError(f"{path} is an HDF5 file, but not an {wanted}.")
        description: dict[str, Any] = json.loads(file.attrs["epicast"])
        if description["format_version"] > (newest := FORMAT_VERSIONS.get(description["kind"], 0)):
            raise EpicastError(
                f"{path} has format version {description['format_version']}, and this epicast reads up to "
                f"{newest}. Upgrade epicast."
            )
        if description["kind"] != (kind or description["kind"]):
            raise EpicastError(f"{path} is an {description['kind']}, but an {kind} is needed here.")
        check_self_contained(file)
    return description


def check_self_contained(file: h5py.File) -> None:
    """Refuse what HDF5 allows and we never write: links, data in other files, plugins and huge claims."""
    most_bytes = _MOST_COMPRESSION * file.id.get_filesize()

    def is_foreign(name: str, link: object) -> str | None:
        if not isinstance(link, h5py.HardLink):
            return name
        item = file[name]
        if not isinstance(item, h5py.Dataset):
            return None
        storage = item.id.get_create_plist()
        filters = {storage.get_filter(index)[0] for index in range(storage.get_nfilters())}
        foreign = item.is_virtual or item.external or filters - _BUILT_IN_FILTERS or item.nbytes > most_bytes
        return name if foreign else None

    if name := file.visititems_links(is_foreign):
        raise EpicastError(f"{file.filename} is not safe to open: '{name}' needs data that is not in the file.")
