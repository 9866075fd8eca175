"""Building a signal panel from bigWig and bedGraph files, and adding cells to one."""

import logging
import zlib
from collections.abc import Iterable, Mapping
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
from epicast.ocelot.panel.checks import (
    OVERRIDE,
    check_all_differ,
    check_has_background,
    is_relative_to_control,
    rank_profile,
)
from epicast.ocelot.panel.view import KIND, MARGIN, Panel, TrackInfo, read_panel, store_bins, store_sample, store_spans

log = logging.getLogger(__name__)

_BINS_PER_TASK = 1 << 20
_FEWEST_BINS_FOR_PROCESSES = 1 << 23

Key = tuple[str, str]


class _Task(NamedTuple):
    track: FileTrack
    spans: list[Span]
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
    stored = base.stored if base else bins.widened(MARGIN)
    new = {key: measured_track(files[key], stored, rows) for key, rows in experiments.items()}
    for track in new.values():
        _note_gaps(track, bins)
        if check_assembly:
            for file, measured in zip(track.files, track.measured, strict=True):
                check_has_background(file, measured.intersection(bins.spans))
    keep_bases = base.keeps_bases if base else keep_bases
    windows = base.windows if base else None
    facts = {"aliases": base.aliases} if base and windows else {}
    store_panel(output, new, bins, windows, base, keep_bases, check_assembly, facts)
    return read_panel(output)


def measured_track(files: tuple[SignalFile, ...], bins: BinSet, rows: Iterable[Experiment] = ()) -> FileTrack:
    """Replicates that each count where they have values, but not on their row's `missing_chroms`."""
    declared = [{bins.genome.find(chrom) for chrom in row.missing_chroms} for row in rows] or [set()] * len(files)
    measured = (
        covered(file, bins.on(set(bins.chroms) - missing)) for file, missing in zip(files, declared, strict=True)
    )
    return FileTrack(files, bins.genome, tuple(measured))


def store_panel(
    output: StrPath,
    new: Mapping[Key, FileTrack],
    bins: BinSet,
    windows: BinSet | None,
    base: Panel | None = None,
    keep_bases: bool = False,
    check: bool = False,
    facts: Mapping[str, object] | None = None,
) -> None:
    """Write the tracks of `base`, and then the `new` ones from `measured_track`."""
    description = bins.genome.describe() | {"bin_size": BIN_SIZE, "bins": bins.bins, "keeps_bases": keep_bases}
    description |= facts or {}
    with containers.create(output, KIND, description) as file:
        store_spans(file, "regions", bins)
        stored = base.stored if base else _with_measured_margins(bins, windows or bins, new.values())
        store_spans(file, "margins", stored.without(bins.spans))
        if windows:
            store_spans(file, "windows", windows)
        tracks = _copy_tracks(base, file) if base else {}
        batches = stored.batches(_BINS_PER_TASK)
        tasks = [_Task(track, batch, keep_bases) for track in new.values() for batch in batches]
        large = bins.bins * len(new) >= _FEWEST_BINS_FOR_PROCESSES
        results = map_tasks(_summarise, tasks, "Reading tracks", processes=True) if large else map(_summarise, tasks)
        for key, track in new.items():
            group, measured = file.create_group(f"tracks/{len(tracks)}"), _measured_by_any(track)
            checksum = _store_track(group, stored, bins, (next(results) for _ in batches))
            store_spans(group, "gaps", stored.on(measured.chroms).without(measured.spans))
            missing = tuple(chrom for chrom in bins.chroms if chrom not in measured.chroms)
            tracks[key] = TrackInfo(len(tracks), missing, checksum)
        next(results, None)
        if check:
            _check_tracks({key: file[f"tracks/{info.column}/sample"] for key, info in tracks.items()}, new)
        description["cells"] = sorted({cell for cell, _ in tracks})
        description["assays"] = sorted({mark for _, mark in tracks})
        description["tracks"] = [
            {"cell": cell, "mark": mark, "missing_chroms": info.missing_chroms, "checksum": info.checksum}
            for (cell, mark), info in tracks.items()
        ]


def _check_tracks(samples: Mapping[Key, h5py.Dataset], new: Mapping[Key, FileTrack]) -> None:
    for (cell, mark), track in new.items():
        if is_relative_to_control(samples[cell, mark][()]):
            raise EpicastError(
                f"{track.files[0].name} is often below 0, as a log ratio or a difference from a control is. A panel "
                f"sets the units of all results. Give -log10 p, fold change or coverage, {OVERRIDE}."
            )
        others = [sample[()] for key, sample in samples.items() if key[1] == mark and key[0] != cell]
        check_lines_up(samples[cell, mark][()], others, track.files[0].name, mark)
    profiles = {f"{mark} of {cell}": rank_profile(sample[()]) for (cell, mark), sample in samples.items()}
    check_all_differ(profiles, earlier=len(samples) - len(new))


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
    bins = BinSet.of(genome, (span for file in files for span in covered(file, whole).spans))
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


def _measured_by_any(track: FileTrack) -> BinSet:
    return BinSet.of(track.genome, (span for bins in track.measured for span in bins.spans))


def _with_measured_margins(bins: BinSet, windows: BinSet, tracks: Iterable[FileTrack]) -> BinSet:
    measured = (span for track in tracks for span in _measured_by_any(track).spans)
    return BinSet.of(bins.genome, (*bins.spans, *windows.spans, *measured))


def _note_gaps(track: FileTrack, bins: BinSet) -> None:
    if not _measured_by_any(track).intersection(bins.spans).spans:
        raise EpicastError(f"{track.files[0].name} has no value on the panel's chromosomes ({listed(bins.chroms, 5)}).")
    for file, measured in zip(track.files, track.measured, strict=True):
        if (gaps := bins.without(measured.spans)).spans:
            log.warning(
                "%s counts as not measured in %.3g%% of the panel, on %s.",
                *(file.name, 100 * gaps.bins / bins.bins, listed(gaps.chroms, 5)),
            )


def _summarise(task: _Task) -> tuple[np.ndarray, np.ndarray | None]:
    summaries, measured = [task.track.read(span, "mmmn") for span in task.spans], _measured_by_any(task.track)
    for span, summary in zip(task.spans, summaries, strict=True):
        summary[:, ~measured.mask(span)] = np.array([0, 0, np.nan, 1])[:, None]
    bases = np.hstack([task.track.read(span, "bases") for span in task.spans]) if task.keep_bases else None
    for file in task.track.files:
        file.close()
    return np.hstack(summaries), bases


def _store_track(
    group: h5py.Group, stored: BinSet, bins: BinSet, parts: Iterable[tuple[np.ndarray, np.ndarray | None]]
) -> str:
    """Write a track and its sample, and return its checksum."""
    first, checksum, sample = 0, 0, []
    sampled = stored.indices_of(bins, bins.sample)
    for summary, bases in parts:
        store_bins(group, stored.bins, first, summary, bases)
        low, high = np.searchsorted(sampled, [first, first + summary.shape[1]])
        sample.append(summary[MEAN, sampled[low:high] - first])
        checksum = zlib.crc32(summary[MEAN].data, checksum)
        first += summary.shape[1]
    store_sample(group, np.concatenate(sample))
    return f"{checksum:08x}"


def _copy_tracks(base: Panel, file: h5py.File) -> dict[Key, TrackInfo]:
    tracks = {key: info._replace(column=column) for column, (key, info) in enumerate(base.tracks.items())}
    with h5py.File(base.path, "r", locking=False) as source:
        for key, info in tracks.items():
            file.copy(source[f"tracks/{base.tracks[key].column}"], f"tracks/{info.column}")
    return tracks
