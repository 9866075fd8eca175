"""Building a signal panel from bigWig and bedGraph files, and adding cells to one."""

import logging
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import h5py
import numpy as np

from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.genome.binning import MEAN, FileTrack, covered
from epicast.genome.bins import BIN_SIZE, BinSet, Span
from epicast.genome.chromosomes import Genome, chrom_key, read_genome
from epicast.genome.intervals import Intervals
from epicast.genome.signal import SignalFile
from epicast.io import containers
from epicast.io.sheets import Experiment, group_replicates
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.ocelot.panel.assembly import check_lines_up
from epicast.ocelot.panel.view import KIND, Panel, TrackInfo, read_panel, store_bins, store_sample

log = logging.getLogger(__name__)

_BINS_PER_TASK = 1 << 20
_FEWEST_BINS_FOR_PROCESSES = 1 << 23


class _Task(NamedTuple):
    track: FileTrack
    spans: list[Span]
    missing_chroms: tuple[str, ...]
    keep_bases: bool


def write_panel(
    sheet: StrPath | Iterable[Experiment],
    output: StrPath,
    regions: Intervals | None = None,
    genome: Genome | StrPath | None = None,
    base: Panel | None = None,
    keep_bases: bool = False,
    check_assembly: bool = True,
) -> Panel:
    """`build_panel`, with the panel to add to open already."""
    containers.check_replaceable(output, KIND)
    if base and (regions is not None or genome is not None):
        raise EpicastError("Added cells take the regions and the genome of their panel. Give neither.")
    experiments = group_replicates(sheet, base.tracks if base else ())
    files = {key: tuple(SignalFile(row.file) for row in rows) for key, rows in experiments.items()}
    bins = _choose_bins([file for replicates in files.values() for file in replicates], regions, genome, base)
    keep_bases = base.keeps_bases if base else keep_bases

    description = bins.genome.describe() | {"bin_size": BIN_SIZE, "bins": bins.bins, "keeps_bases": keep_bases}
    with containers.create(output, KIND, description) as file:
        order = {chrom: index for index, chrom in enumerate(bins.genome.names)}
        file["regions"] = np.array([(order[span.chrom], span.first, span.stop) for span in bins.spans])
        tracks = _copy_tracks(base, file) if base else {}
        new = {key: FileTrack(replicates, bins.genome) for key, replicates in files.items()}
        missing = {key: _missing_chroms(track, experiments[key], bins) for key, track in new.items()}
        batches = bins.batches(_BINS_PER_TASK)
        tasks = [_Task(track, batch, missing[key], keep_bases) for key, track in new.items() for batch in batches]
        large = bins.bins * len(new) >= _FEWEST_BINS_FOR_PROCESSES
        results = map_tasks(_summarise, tasks, "Reading tracks", processes=True) if large else map(_summarise, tasks)
        for key in new:
            checksum = _store_track(file.create_group(f"tracks/{len(tracks)}"), bins, (next(results) for _ in batches))
            tracks[key] = TrackInfo(len(tracks), missing[key], checksum)
        next(results, None)
        samples = {key: file[f"tracks/{info.column}/sample"] for key, info in tracks.items()}
        for cell, mark in new if check_assembly else ():
            others = [sample[()] for key, sample in samples.items() if key[1] == mark and key[0] != cell]
            check_lines_up(samples[cell, mark][()], others, files[cell, mark][0].name, mark)
        description["cells"] = sorted({cell for cell, _ in tracks})
        description["assays"] = sorted({mark for _, mark in tracks})
        description["tracks"] = [
            {"cell": cell, "mark": mark, "missing_chroms": info.missing_chroms, "checksum": info.checksum}
            for (cell, mark), info in tracks.items()
        ]
    return read_panel(output)


def _choose_bins(
    files: list[SignalFile], regions: Intervals | None, genome: Genome | StrPath | None, base: Panel | None
) -> BinSet:
    if base:
        genome, whose = base.genome, "the panel"
    elif genome is not None:
        genome, whose = read_genome(genome), "the chromosome sizes"
    else:
        genome, whose = shared_genome(files), "the other tracks"
    for file in files:
        file.check_genome(genome, whose)
        file.close()
    if base:
        return base.bins
    if regions is not None:
        return BinSet.read(regions, genome)
    whole = BinSet.whole(genome)
    bins = covered(files, whole)
    if not bins.spans:
        raise EpicastError("None of the tracks has a value.")
    if bins.bins < whole.bins:
        log.warning(
            "The panel covers %.3g%% of the genome: no track has a value elsewhere.", 100 * bins.bins / whole.bins
        )
    return bins


def shared_genome(files: list[SignalFile]) -> Genome:
    """All chromosomes of the files. Lengths come from bigWig headers, else from the bedGraphs' last rows."""
    names: dict[str, str] = {}
    stated: dict[str, int] = {}
    reached: dict[str, int] = {}
    for file in sorted(files, key=lambda file: not file.states_sizes):
        for chrom, size in file.genome.sizes.items():
            name = names.setdefault(chrom_key(chrom), chrom)
            if file.states_sizes:
                stated.setdefault(name, size)
            reached[name] = max(size, reached.get(name, 0))
        file.close()
    if guessed := [name for name in reached if name not in stated]:
        log.warning(
            "No file states the length of %s, so each ends with its last bedGraph row. --genome sets the lengths.",
            listed(guessed, 5),
        )
    return Genome(reached | stated)


def _missing_chroms(track: FileTrack, rows: list[Experiment], bins: BinSet) -> tuple[str, ...]:
    declared = {bins.genome.find(chrom) for row in rows for chrom in row.missing_chroms}
    measured = set(track.measured_chroms(bins)) - declared
    for file in track.files:
        file.close()
    if not measured:
        raise EpicastError(f"{track.files[0].name} has no value on the panel's chromosomes ({listed(bins.chroms, 5)}).")
    missing = tuple(chrom for chrom in bins.chroms if chrom not in measured)
    if empty := [chrom for chrom in missing if chrom not in declared]:
        log.warning("%s has no value on %s, which counts as not measured.", track.files[0].name, listed(empty, 5))
    return missing


def _summarise(task: _Task) -> tuple[np.ndarray, np.ndarray | None]:
    summaries = [task.track.read(span, "mmmn") for span in task.spans]
    for span, summary in zip(task.spans, summaries, strict=True):
        if span.chrom in task.missing_chroms:
            summary[:] = np.array([0, 0, np.nan, 1])[:, None]
    bases = np.hstack([task.track.read(span, "bases") for span in task.spans]) if task.keep_bases else None
    for file in task.track.files:
        file.close()
    return np.hstack(summaries), bases


def _store_track(group: h5py.Group, bins: BinSet, parts: Iterable[tuple[np.ndarray, np.ndarray | None]]) -> str:
    """Write a track and its sample, and return its checksum."""
    first, checksum, sample = 0, 0, []
    for summary, bases in parts:
        store_bins(group, bins.bins, first, summary, bases)
        low, high = np.searchsorted(bins.sample, [first, first + summary.shape[1]])
        sample.append(summary[MEAN, bins.sample[low:high] - first])
        checksum = zlib.crc32(summary[MEAN].data, checksum)
        first += summary.shape[1]
    store_sample(group, np.concatenate(sample))
    return f"{checksum:08x}"


def _copy_tracks(base: Panel, file: h5py.File) -> dict[tuple[str, str], TrackInfo]:
    tracks = {key: info._replace(column=column) for column, (key, info) in enumerate(base.tracks.items())}
    with h5py.File(base.path, "r", locking=False) as source:
        for key, info in tracks.items():
            file.copy(source[f"tracks/{base.tracks[key].column}"], f"tracks/{info.column}")
    return tracks
