"""Writing bigWig files that genome browsers open."""

import errno
import os
import resource
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyBigWig

from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome
from epicast.io.outputs import atomic_file
from epicast.io.text import BIGWIG_SIGNATURE, StrPath

# pyBigWig holds every zoom level in memory. Four reach a whole chromosome's view.
_ZOOM_LEVELS = 4
_BYTES_PER_ENTRY = 12
_BYTES_PER_ZOOM_RECORD = 32
# The first zoom level joins four entries, and each further one four records: 1/4 + 1/16 + ... = 1/3.
_ENTRIES_PER_ZOOM_RECORD = 3
_BUFFERED_BYTES = 1 << 16
_BYTES_PER_CHROM = 256
_CAN_RESERVE = hasattr(os, "posix_fallocate")  # macOS cannot


class _Room:
    """Space for a bigWig, made sure of ahead of time: after a failed write, pyBigWig hangs or crashes on closing.

    Closing writes the index and the zoom levels. Until then, the file `reserve` holds their space.
    """

    def __init__(self, path: Path, reserve: IO[bytes]) -> None:
        self._path, self._reserve, self._reserved = path, reserve, 0

    def claim(self, now: int, on_closing: int) -> None:
        limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
        if limit != resource.RLIM_INFINITY and self._path.stat().st_size + now + self._reserved + on_closing > limit:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
        held = self._reserved if _CAN_RESERVE else 0
        if now + on_closing + self._reserved - held > shutil.disk_usage(self._path).free:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if _CAN_RESERVE:
            os.posix_fallocate(self._reserve.fileno(), self._reserved, on_closing)
        self._reserved += on_closing

    def claim_entries(self, entries: int, stretches: int) -> None:
        """Each stretch of touching entries may begin a record of its own on every zoom level."""
        records = entries // _ENTRIES_PER_ZOOM_RECORD + _ZOOM_LEVELS * (stretches + 1)
        self.claim(_BYTES_PER_ENTRY * entries, _BYTES_PER_ZOOM_RECORD * records)


class BigWigWriter:
    """Takes values in genome order. NaN means no value, and is left out of the file."""

    def __init__(self, file: Any, room: _Room, genome: Genome) -> None:
        self._file, self._room, self._genome = file, room, genome

    def add_intervals(self, chrom: str, starts: np.ndarray, ends: np.ndarray, values: np.ndarray) -> None:
        """Sorted intervals that do not overlap. Touching ones of equal value are joined."""
        known = ~np.isnan(values)
        starts, ends, values = (
            starts[known],
            np.minimum(ends[known], self._genome.sizes[chrom]),
            values[known],
        )
        if not len(values):
            return
        gaps = starts[1:] != ends[:-1]
        breaks = gaps | (values[1:] != values[:-1])
        self._room.claim_entries(1 + int(breaks.sum()), 1 + int(gaps.sum()))
        first, last = np.r_[True, breaks], np.r_[breaks, True]
        self._file.addEntries(
            [chrom] * int(first.sum()),
            starts[first].astype(np.int64),
            ends=ends[last].astype(np.int64),
            values=values[first].astype(np.float32),
            validate=False,
        )

    def add_bins(self, chrom: str, start: int, bin_size: int, values: np.ndarray) -> None:
        """Consecutive bins from `start`. The last bin ends with the chromosome."""
        whole = min(len(values), (self._genome.sizes[chrom] - start) // bin_size)
        edges = np.flatnonzero(np.diff(~np.isnan(values[:whole]), prepend=False, append=False))
        self._room.claim_entries(int((edges[1::2] - edges[::2]).sum()), len(edges) // 2)
        for first, last in edges.reshape(-1, 2).tolist():
            run = np.ascontiguousarray(values[first:last], np.float32)
            self._file.addEntries(chrom, start + first * bin_size, values=run, span=bin_size, step=bin_size)
        tail = np.array([start + whole * bin_size])
        if whole < len(values):
            self.add_intervals(chrom, tail, tail + bin_size, values[whole : whole + 1])


@contextmanager
def bigwig_writer(path: StrPath, genome: Genome) -> Iterator[BigWigWriter]:
    """Write a bigWig with zoom levels, whole or not at all."""
    failure = EpicastError(f"Could not write {Path(path).name}. Is the disk full?")
    with atomic_file(path) as staged:
        staged.touch()
        try:
            with ExitStack() as stack, tempfile.TemporaryFile(dir=staged.parent) as reserve:
                room = _Room(staged, reserve)
                room.claim(0, _BUFFERED_BYTES + _BYTES_PER_CHROM * len(genome.sizes))
                # On the stack, the bigWig closes after the reserve has given up its space.
                file = stack.enter_context(pyBigWig.open(str(staged), "w"))
                file.addHeader(list(genome.sizes.items()), maxZooms=_ZOOM_LEVELS)
                yield BigWigWriter(file, room, genome)
        except RuntimeError as error:
            raise failure from error
        # pyBigWig does not report a failure while closing; a finished file ends as it begins.
        with staged.open("rb") as written:
            written.seek(max(0, staged.stat().st_size - len(BIGWIG_SIGNATURE)))
            if written.read() != BIGWIG_SIGNATURE:
                raise failure
