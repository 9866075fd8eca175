"""The public signal panel, built on first use from whole files or from a few ranges of them."""

import hashlib
import logging
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from epicast.catalogue import PublicPanel, find_panel, public_panel, sources
from epicast.catalogue.cache import cache_folder, install, mirror_folders
from epicast.catalogue.downloads import Client, readable_size
from epicast.genome.bins import BIN_SIZE, BinSet, Span
from epicast.genome.intervals import Intervals
from epicast.io.sheets import Experiment
from epicast.io.text import StrPath
from epicast.ocelot.panel.building import build_panel
from epicast.ocelot.panel.view import KIND

log = logging.getLogger(__name__)

# Models look this far to either side of a bin.
_CONTEXT_BASES = 100_000
# Past this share of the genome, whole files come sooner than their ranges.
_MOST_SHARE_BY_RANGE = 0.1


def panel_file(panel: StrPath, regions: Intervals | None = None) -> StrPath:
    """`panel` if it is a file, and else the cached public panel of that name, with at least `regions` in it."""
    public = find_panel(panel, "Ocelot")
    if public is None:
        return panel
    is_whole = (cache_folder() / public.file_name).is_file()
    return install_panel(public.name, regions=None if is_whole else regions)


def install_panel(name: str, output: StrPath | None = None, regions: Intervals | None = None) -> Path:
    """The file of a public panel, built now unless it is cached. It goes to `output`, or else into the cache.

    With `regions`, it holds only those and 100 kb on either side, and only these ranges are downloaded.
    """
    public = public_panel(name, "Ocelot")
    bins, file_name = None if regions is None else _with_context(regions, public), public.file_name
    if bins:
        places = _as_regions(bins).to_csv().encode()
        file_name = file_name.replace(".h5", f".{hashlib.sha256(places).hexdigest()[:12]}.h5")
    return install(file_name, partial(_build, public, bins), output, KIND)


def _with_context(regions: Intervals, public: PublicPanel) -> BinSet:
    genome, margin = sources.known_genome(public.assembly), _CONTEXT_BASES
    padded = (
        Span.covering(chrom, max(first * BIN_SIZE - margin, 0), min(stop * BIN_SIZE + margin, genome.sizes[chrom]))
        for chrom, first, stop in BinSet.read(regions, genome).spans
    )
    return BinSet.of(genome, padded)


def _build(public: PublicPanel, bins: BinSet | None, output: Path) -> None:
    """Build into `output`, whose folder takes the downloads."""
    genome, remote = sources.known_genome(public.assembly), sources.roadmap_experiments()
    files = [row.file for row in remote]
    share = bins.bins * BIN_SIZE / sum(genome.sizes.values()) if bins else 1
    locations: list[StrPath]
    if share > _MOST_SHARE_BY_RANGE or mirror_folders():
        locations = [*sources.local_copies(files, public.name, output.parent)]
    else:
        with Client() as client:
            size = readable_size(share * sum(client.read_range(file.url, 0, 1)[1] for file in files))
        log.info("Reading about %s, the regions of %d files, to build %s.", size, len(files), public.name)
        locations = [file.url for file in files]
    sheet = [Experiment(row.cell, row.assay, location) for row, location in zip(remote, locations, strict=True)]
    build_panel(sheet, output, regions=_as_regions(bins) if bins else None, genome=genome)


def _as_regions(bins: BinSet) -> pd.DataFrame:
    spans = pd.DataFrame(bins.spans)
    end = np.minimum(spans["stop"] * BIN_SIZE, spans["chrom"].map(bins.genome.sizes))
    return pd.DataFrame({"chrom": spans["chrom"], "start": spans["first"] * BIN_SIZE, "end": end})
