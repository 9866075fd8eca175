"""From a sample sheet of peak files to a panel."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from epicast.epitome.panel.assembly import check_assembly
from epicast.epitome.panel.completeness import CommonSites, check_not_cut, whole_profile
from epicast.epitome.panel.peaks import Track, consensus, replicate_track
from epicast.epitome.panel.view import ACCESSIBILITY, KIND, Panel, read_panel, write_panel
from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.genome.chromosomes import Genome, read_genome
from epicast.genome.intervals import Intervals, read_intervals, source_name
from epicast.genome.liftover import lift_intervals
from epicast.io import containers
from epicast.io.outputs import atomic_file
from epicast.io.pipes import rereadable
from epicast.io.sheets import Experiment, group_replicates
from epicast.io.text import StrPath

MAX_TRACKS = 20_000
# Below this, starting worker processes costs more than it saves.
_BYTES_WORTH_PROCESSES = 20 << 20


def read_track(
    intervals: Intervals, genome: Genome, missing: Sequence[str] = (), liftover: StrPath | None = None
) -> Track:
    """A peak file as a track on `genome`, after lifting it with the chain file `liftover` if one is given."""
    table, source = read_intervals(intervals), source_name(intervals)
    return replicate_track(lift_intervals(table, liftover, source) if liftover else table, genome, source, missing)


def build_panel(
    sheet: StrPath | Sequence[Experiment],
    genome: StrPath | Genome | None,
    output: StrPath,
    blacklist: Intervals | None = None,
    liftover: StrPath | None = None,
    base: Panel | None = None,
) -> Panel:
    """Gather reference cells' peaks in one file.

    Parameters
    ----------
    sheet
        A table with the columns `cell`, `assay`, `file` and optionally `missing_chroms`. Rows of one cell and
        assay are replicates, joined by the paper's consensus.
    genome
        Chromosome sizes. May be None with `base`.
    blacklist
        Regions that are left out of training, metrics and predictions.
    liftover
        A UCSC chain that takes the sheet's files to `genome`.
    base
        A panel whose tracks and blacklist the new one also holds.
    """
    containers.check_replaceable(output, KIND)
    existing = {(cell, info.assay) for (cell, _), info in base.tracks.items()} if base else set()
    genome, groups = _choose_genome(genome, base), group_replicates(sheet, existing)
    if len(groups) + len(existing) > MAX_TRACKS:
        raise EpicastError(f"A panel holds at most {MAX_TRACKS:,} tracks.")
    with atomic_file(output) as staged:
        gather_tracks(groups, genome, staged, blacklist, liftover and rereadable(liftover), base)
        _check_tracks(read_panel(staged), groups)
    return read_panel(output)


def _check_tracks(panel: Panel, added: dict[tuple[str, str], list[Experiment]]) -> None:
    sites = CommonSites.of(panel, remember=False)
    for (cell, assay), info in panel.tracks.items():
        if (cell, info.assay) not in added:
            continue
        track, source, own_sites = panel.track(cell, assay), added[cell, info.assay][0].file, sites
        if assay == ACCESSIBILITY:
            # A cell must not vouch for itself.
            others = panel.without([cell])
            own_sites = CommonSites.of(others, remember=False)
            if len(others.cells) > 1:
                check_assembly(track, assay, others, source)
            whole_profile(track, own_sites, source)
        check_not_cut(track, own_sites, source)


def gather_tracks(
    groups: dict[tuple[str, str], list[Experiment]],
    genome: Genome,
    output: Path,
    blacklist: Intervals | None,
    liftover: StrPath | None,
    base: Panel | None = None,
) -> None:
    """Write the panel of `build_panel`, without judging its tracks."""
    excluded = [base.blacklist()] if base else []
    if blacklist is not None:
        excluded.append(replicate_track(read_intervals(blacklist, as_peaks=False), genome, source_name(blacklist)))
    many_bytes = sum(Path(row.file).stat().st_size for rows in groups.values() for row in rows) > _BYTES_WORTH_PROCESSES
    read = partial(_read_replicates, genome=genome, liftover=liftover)
    tracks = map_tasks(read, list(groups.values()), "Reading peaks", processes=many_bytes)
    added = ((*key, track) for track, key in zip(tracks, groups, strict=True))
    kept = ((cell, info.assay, base.track(cell, assay)) for (cell, assay), info in base.tracks.items()) if base else ()
    write_panel(output, genome, chain(kept, added), consensus(excluded) if excluded else None)


def _choose_genome(genome: StrPath | Genome | None, base: Panel | None) -> Genome:
    if not (given := genome or (base.genome if base else None)):
        raise EpicastError("A new panel needs the chromosome sizes: give --genome.")
    genome = read_genome(given)
    if base and base.genome != genome:
        raise EpicastError("The chromosome sizes are not those of the panel that you add to. Leave --genome out.")
    return genome


def _read_replicates(replicates: list[Experiment], genome: Genome, liftover: StrPath | None) -> Track:
    return consensus([read_track(row.file, genome, row.missing_chroms, liftover) for row in replicates])
