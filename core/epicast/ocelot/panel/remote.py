"""Getting a public panel's files: from a mirror, as whole downloads, or by the ranges that a job reads."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pybigtools

from epicast.catalogue import sources
from epicast.catalogue.cache import cache_folder, cached, holds, mirror_folders
from epicast.catalogue.downloads import Client, RemoteFile, readable_size
from epicast.catalogue.ranges import KeptRanges
from epicast.errors import EpicastError
from epicast.execution import progress_bar
from epicast.genome.bins import BinSet
from epicast.genome.signal import SignalFile

log = logging.getLogger(__name__)

# Past this share of the genome, whole files come sooner than their ranges.
_MOST_SHARE_BY_RANGE = 0.1
_CONNECTIONS, _BINS_PER_READ = 6, 1 << 15


class _RangedFile(SignalFile):
    def __init__(self, url: str, folder: Path) -> None:
        super().__init__(url)
        self._parts = folder

    @cached_property
    def _reader(self) -> tuple[Any, Any]:
        source = KeptRanges(self.name, self._parts)
        return pybigtools.open(source), source


def open_files(files: Sequence[RemoteFile], share: float, panel: str, scratch: Path | None) -> list[SignalFile]:
    """Readers for a job on this `share` of the genome. Downloads stay in the cache, or else go to `scratch`."""
    if mirror_folders():
        try:
            return [SignalFile(path) for path in sources.mirrored(files, panel)]
        except EpicastError as error:
            raise EpicastError(f"{error} To use only some cells, name them, as in {panel}:H1,GM12878.") from None
    opened = {file: SignalFile(cache_folder() / file.name) for file in files if holds(file.name)}
    wanted = [file for file in files if file not in opened]
    folders = {file: (scratch or cache_folder()) / f"{file.name}.parts" for file in wanted}
    sizes = {file: _size(file.url, folders[file]) for file in wanted}
    total = sum(sizes.values())
    if wanted and share > _MOST_SHARE_BY_RANGE:
        log.info("Downloading %d files, %s, to build %s. This happens once.", len(wanted), readable_size(total), panel)
        for file in wanted:
            download = partial(_download, RemoteFile(file.url, file.name, sizes[file]))
            opened[file] = SignalFile(download(scratch / file.name) if scratch else cached(file.name, download))
    elif wanted:
        log.info(
            "Reading at least %s from %d files of %s (%s in all). What is in the cache is not downloaded again.",
            *(readable_size(share * total), len(wanted), panel, readable_size(total)),
        )
        opened |= {file: _RangedFile(file.url, folders[file]) for file in wanted}
    return [opened[file] for file in files]


def _size(url: str, folder: Path) -> int:
    with KeptRanges(url, folder) as stream:
        return stream.size


def _download(file: RemoteFile, path: Path) -> Path:
    with Client() as client:
        return client.download(file, path.parent)


def read_ahead(files: Sequence[SignalFile], bins: BinSet) -> None:
    """Download the ranges of `bins`, several files at a time, since each request mostly waits."""

    def read(file: SignalFile) -> None:
        for span in bins.split(_BINS_PER_READ):
            file.bases(span.chrom, span.start, span.end)
        file.close()

    remote = [file for file in files if isinstance(file, _RangedFile)]
    pool = ThreadPoolExecutor(_CONNECTIONS)
    try:
        with progress_bar("Downloading", len(remote), unit="file") as bar:
            for _ in pool.map(read, remote):
                bar.update()
    finally:
        pool.shutdown(cancel_futures=True)
