"""Panels by file or by name. A public one is built on first use, from whole files or from a few ranges of them."""

import hashlib
import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from epicast.catalogue import PublicPanel, find_panel, public_panel, sources
from epicast.catalogue.cache import cache_folder, install, mirror_folders
from epicast.catalogue.downloads import Client, readable_size
from epicast.genome.bins import BIN_SIZE, BinSet, Span
from epicast.genome.chromosomes import Genome
from epicast.genome.intervals import Intervals
from epicast.io.sheets import Experiment
from epicast.io.text import StrPath
from epicast.ocelot.panel.building import write_panel
from epicast.ocelot.panel.view import KIND, Panel, read_panel

log = logging.getLogger(__name__)

# Models look this far to either side of a bin.
_CONTEXT_BASES = 100_000
# Past this share of the genome, whole files come sooner than their ranges.
_MOST_SHARE_BY_RANGE = 0.1


def open_panel(panel: Panel | StrPath, regions: Intervals | None = None) -> Panel:
    """A panel file, or the public panel 'roadmap-hg19', of which a first use downloads only `regions` if given."""
    if isinstance(panel, Panel):
        return panel
    if public := find_panel(panel, "Ocelot"):
        is_whole = (cache_folder() / public.file_name).is_file()
        panel = install_panel(public.name, regions=None if is_whole else regions)
    return read_panel(panel)


def build_panel(
    sheet: StrPath | Iterable[Experiment],
    output: StrPath,
    regions: Intervals | None = None,
    genome: Genome | StrPath | None = None,
    add_to: Panel | StrPath | None = None,
    keep_bases: bool = False,
    check_assembly: bool = True,
) -> Panel:
    """Summarise tracks into one panel file, a chunk at a time.

    Parameters
    ----------
    sheet
        A sample sheet, or its experiments. Each file is a bigWig, a bedGraph or a bigWig's http(s) address,
        of which only the regions are read. Replicates are averaged base by base.
    regions
        Where the panel lies. The default is the genome without the stretches of 100 kb or more in which no
        track has a value. Inside the regions, uncovered bases are 0; a chromosome on which a track has no
        value at all, or that its `missing_chroms` names, is not measured.
    genome
        Chromosome sizes. The default is those of the bigWigs' headers.
    add_to
        A panel whose tracks, genome and regions the result begins with. It may be `output` itself.
    keep_bases
        Also store each base, which only the paper's network uses.
    check_assembly
        Refuse a track that does not line up with the others of its mark.
    """
    base = None if add_to is None else open_panel(add_to)
    return write_panel(sheet, output, regions, genome, base, keep_bases, check_assembly)


def install_panel(name: str, output: StrPath | None = None, regions: Intervals | None = None) -> Path:
    """The file of a public panel, built now unless it is cached. It goes to `output`, or else into the cache.

    With `regions`, it holds only those and 100 kb on either side, and only these ranges are downloaded.
    """
    public = public_panel(name, "Ocelot")
    bins, file_name = None if regions is None else _with_context(regions, public), public.file_name
    if bins:
        places = bins.as_regions().to_csv().encode()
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
    write_panel(sheet, output, regions=bins.as_regions() if bins else None, genome=genome)
