"""Opening a panel by file or by name, and building the public ones."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from epicast.catalogue import PublicPanel, find_panel, public_panel
from epicast.catalogue.cache import install
from epicast.epitome.panel.building import gather_tracks
from epicast.epitome.panel.view import KIND, Panel, read_panel
from epicast.genome.chromosomes import Genome
from epicast.genome.intervals import read_intervals
from epicast.genome.liftover import lift_intervals, read_chain
from epicast.genome.reverse_chain import reverse_chain
from epicast.io.outputs import write_rows
from epicast.io.pipes import rereadable
from epicast.io.sheets import Experiment, group_replicates
from epicast.io.text import StrPath
from epicast.reporting.notes import without_notes

_TILE_BASES = 1000


def open_panel(panel: Panel | StrPath) -> Panel:
    """A panel file, or a public panel: 'encode-hg19' or 'encode-hg38'.

    A public panel is built on first use, from downloads or from `EPICAST_MIRROR`, and kept in `EPICAST_CACHE`.
    """
    if isinstance(panel, Panel):
        return panel
    panel = rereadable(panel)
    public = find_panel(panel, "Epitome")
    return read_panel(install_panel(public.name) if public else panel)


def install_panel(name: str, output: StrPath | None = None) -> Path:
    """The file of a public panel, built now unless it is cached. It goes to `output`, or else into the cache."""
    public = public_panel(name, "Epitome")
    return install(public.file_name, partial(_build, public), output, KIND)


def _build(public: PublicPanel, output: Path) -> None:
    """Build into `output`, whose folder takes the downloads."""
    from epicast.catalogue import sources

    remote = sources.encode_experiments()
    files = [*(row.file for row in remote), sources.HG19_TO_HG38, sources.HG19_BLACKLIST]
    *paths, chain_file, blacklist_file = sources.local_copies(files, public.name, output.parent)
    hg19, to_hg38 = sources.known_genome("hg19"), chain_file if public.assembly == "hg38" else None
    sheet = [Experiment(row.cell, row.assay, path, row.missing_chroms) for row, path in zip(remote, paths, strict=True)]
    # Notes on the catalogue's files, which docs/data.md sums up, would bury those on the user's own.
    with without_notes():
        for number in (number for number, row in enumerate(remote) if row.assembly == "hg38"):
            sheet[number] = _filling_holes(sheet[number], sheet, hg19, chain_file, output.with_name(f"lifted{number}"))
        blacklist = read_intervals(blacklist_file, as_peaks=False)
        if to_hg38:
            blacklist = lift_intervals(_in_tiles(blacklist), to_hg38, blacklist_file)
        gather_tracks(group_replicates(sheet), sources.known_genome(public.assembly), output, blacklist, to_hg38)


def _filling_holes(row: Experiment, sheet: list[Experiment], hg19: Genome, chain: Path, scratch: Path) -> Experiment:
    """An experiment on hg38, moved to hg19, for only the chromosomes that its replicates there lack."""
    replicates = [other for other in sheet if (other.cell, other.assay) == (row.cell, row.assay) and other is not row]
    holes = set(hg19.names).intersection(*(other.missing_chroms for other in replicates))
    peaks = lift_intervals(read_intervals(row.file), reverse_chain(read_chain(chain)), row.file)
    peaks = peaks.assign(name=".", score=0, p=-1, q=-1, offset=peaks["summit"] - peaks["start"])
    write_rows(peaks[["chrom", "start", "end", "name", "score", "strand", "strength", "p", "q", "offset"]], scratch)
    return replace(row, file=scratch, missing_chroms=tuple(chrom for chrom in hg19.names if chrom not in holes))


def _in_tiles(regions: pd.DataFrame) -> pd.DataFrame:
    """A long region seldom lifts in one piece, and would be lost whole."""
    starts = [np.arange(start, end, _TILE_BASES) for start, end in zip(regions["start"], regions["end"], strict=True)]
    tiles, start = regions.loc[regions.index.repeat(list(map(len, starts)))], np.concatenate(starts)
    return tiles.assign(start=start, end=np.minimum(start + _TILE_BASES, tiles["end"]), summit=start)
