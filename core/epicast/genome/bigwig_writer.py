"""Writing bigWig files that genome browsers open."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyBigWig

from epicast.errors import EpicastError
from epicast.genome.chromosomes import Genome
from epicast.io.outputs import atomic_file
from epicast.io.text import BIGWIG_SIGNATURE, StrPath

# pyBigWig holds every zoom level in memory. Four reach a whole chromosome's view.
_ZOOM_LEVELS = 4
_BYTES_PER_ENTRY = 12


class BigWigWriter:
    """Takes values in genome order. NaN means no value, and is left out of the file."""

    def __init__(self, file: Any, path: Path, genome: Genome) -> None:
        self._file, self._path, self._genome = file, path, genome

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
        self._check_room(len(values))
        breaks = (starts[1:] != ends[:-1]) | (values[1:] != values[:-1])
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
        self._check_room(len(values))
        whole = min(len(values), (self._genome.sizes[chrom] - start) // bin_size)
        edges = np.flatnonzero(np.diff(~np.isnan(values[:whole]), prepend=False, append=False))
        for first, last in edges.reshape(-1, 2).tolist():
            run = np.ascontiguousarray(values[first:last], np.float32)
            self._file.addEntries(chrom, start + first * bin_size, values=run, span=bin_size, step=bin_size)
        tail = np.array([start + whole * bin_size])
        if whole < len(values):
            self.add_intervals(chrom, tail, tail + bin_size, values[whole : whole + 1])

    def _check_room(self, entries: int) -> None:
        """Stop before the disk is full: pyBigWig can take minutes to close a file after a failed write."""
        with_zoom_levels = self._path.stat().st_size + 2 * _BYTES_PER_ENTRY * entries
        if shutil.disk_usage(self._path).free < with_zoom_levels + (1 << 20):
            raise EpicastError("The disk is too full for the output.")


@contextmanager
def bigwig_writer(path: StrPath, genome: Genome) -> Iterator[BigWigWriter]:
    """Write a bigWig with zoom levels, whole or not at all."""
    failure = EpicastError(f"Could not write {Path(path).name}. Is the disk full?")
    with atomic_file(path) as staged:
        try:
            with pyBigWig.open(str(staged), "w") as file:
                file.addHeader(list(genome.sizes.items()), maxZooms=_ZOOM_LEVELS)
                yield BigWigWriter(file, staged, genome)
        except RuntimeError as error:
            raise failure from error
        # pyBigWig does not report a failure while closing; a finished file ends as it begins.
        with staged.open("rb") as written:
            written.seek(max(0, staged.stat().st_size - len(BIGWIG_SIGNATURE)))
            if written.read() != BIGWIG_SIGNATURE:
                raise failure
