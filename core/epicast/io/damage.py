"""Telling a damaged HDF5 file from a fault of our own, once reading it has failed."""

import hashlib
import traceback
from pathlib import Path

import h5py
import numpy as np

from epicast.io.text import StrPath

_SEAL = "epicast_seal"
_PACKAGE = Path(__file__).parent.parent
_MOST_BYTES_SEALED = 1 << 20
_SIGNS_OF_BAD_CONTENT = (LookupError, ValueError, TypeError)
_STORED_TYPES = (h5py.HLObject, list, dict, str, int, float)


def seal(file: h5py.File) -> None:
    """Record a checksum by which a finished file can later be shown to be as it was written."""
    file.attrs[_SEAL] = _checksum(file)


def is_fault_of_file(error: Exception, path: StrPath) -> bool:
    """Whether `error`, raised while `path` was open, comes of its content."""
    frames = traceback.extract_tb(error.__traceback__)
    from_hdf5 = any("h5py" in Path(frame.filename).parts for frame in frames)
    if isinstance(error, OSError | RuntimeError | MemoryError):
        return from_hdf5 and not isinstance(error, MemoryError)
    # Our readers check what they read, and raise a plain ValueError where it is impossible.
    from_a_check = Path(frames[-1].filename).is_relative_to(_PACKAGE) and (frames[-1].line or "").startswith("raise ")
    if from_a_check and isinstance(error, ValueError):
        return True
    if (intact := _is_intact(path)) is not None:
        return not intact
    if isinstance(error, AttributeError):
        return from_hdf5 or isinstance(error.obj, _STORED_TYPES)
    return isinstance(error, _SIGNS_OF_BAD_CONTENT)


def _is_intact(path: StrPath) -> bool | None:
    """None for a file without a seal: another program's, or one of release 1.0."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            return file.attrs[_SEAL] == _checksum(file) if _SEAL in file.attrs else None
    except (OSError, RuntimeError, *_SIGNS_OF_BAD_CONTENT):
        return False


def _checksum(file: h5py.File) -> str:
    """Of the description, the layout and the small arrays. Damage to a compressed array shows when it is read."""
    digest = hashlib.sha256(str(file.attrs["epicast"]).encode())

    def add(name: str, item: h5py.HLObject) -> None:
        digest.update(f"{name} {sorted(item.attrs)}".encode())
        if isinstance(item, h5py.Dataset):
            digest.update(f"{item.shape} {item.dtype}".encode())
            if not item.compression and item.nbytes <= _MOST_BYTES_SEALED and item.dtype.kind in "biuf":
                digest.update(np.asarray(item[()]).tobytes())

    file.visititems(add)
    return digest.hexdigest()
