"""Folders of long jobs that go on after a kill, and never mix results of different settings."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from epicast import __version__
from epicast.errors import EpicastError
from epicast.io.outputs import atomic_file
from epicast.io.text import StrPath


def fingerprint(path: StrPath) -> str:
    """A checksum of a file's content, by which a resumed job knows its inputs."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def claim_folder(folder: Path) -> AbstractContextManager[object]:
    """Make a folder if need be, and keep other jobs out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise EpicastError(f"Another epicast job is writing to {folder}.") from None


@contextmanager
def resumable_folder(path: StrPath, settings: dict[str, Any]) -> Iterator[Path]:
    """Claim a folder for a job with these `settings` (JSON values).

    Each task must write its outputs atomically; it is then finished exactly when they exist.
    """
    folder = Path(path).resolve()
    record = folder / "settings.json"
    settings = json.loads(json.dumps(settings | {"epicast": __version__}))
    if not record.exists() and any(not file.name.startswith(".") for file in folder.glob("*")):
        raise EpicastError(f"{path} holds other files. Choose a new or empty output folder.")
    with claim_folder(folder):
        if record.exists():
            _check_same_settings(record, settings)
        else:
            with atomic_file(record) as staged:
                staged.write_text(json.dumps(settings, indent=1))
        yield folder
        for leftover in list(folder.rglob(".epicast-*.partial")):
            shutil.rmtree(leftover, ignore_errors=True)


def _check_same_settings(record: Path, settings: dict[str, Any]) -> None:
    try:
        earlier = dict(json.loads(record.read_text()))
    except (ValueError, TypeError):
        earlier = {}
    if changed := sorted(key for key in settings | earlier if settings.get(key) != earlier.get(key)):
        raise EpicastError(
            f"{record.parent} holds results of other settings ({', '.join(changed)}). Choose a new output folder."
        )
