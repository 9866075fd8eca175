"""Panels by file or by name. Of a public one, only the cells, marks and regions that a job needs are built."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from epicast.catalogue import PublicPanel, public_panel, sources
from epicast.catalogue.cache import holds, install
from epicast.catalogue.signal_sources import COMMON_MARKS, SignalCell, choose_cells
from epicast.errors import EpicastError
from epicast.genome.bins import BinSet
from epicast.genome.chromosomes import Genome
from epicast.genome.intervals import Intervals
from epicast.genome.signal import SignalFile
from epicast.io.sheets import Experiment
from epicast.io.text import StrPath
from epicast.names import canonical_assay, find_assay, listed
from epicast.ocelot.panel.building import measured_track, store_panel, write_panel
from epicast.ocelot.panel.remote import open_files, read_ahead
from epicast.ocelot.panel.view import KIND, MARGIN, Panel, read_panel, stand_in
from epicast.ocelot.panel.windows import fixed_windows, windows_of


@dataclass(frozen=True)
class Needs:
    """What a job reads of a public panel.

    Attributes
    ----------
    marks, common_marks
        The marks that the job names, and whether it reads the common ones too.
    cells
        Cells beside those of the panel's name.
    regions, chroms
        Where it gives results. With `only_windows`, it gives none and only learns from the panel.
    query
        The query's files by mark. They add their marks, and their own windows if they are cut.
    """

    marks: Sequence[str] = ()
    common_marks: bool = False
    cells: Sequence[str] = ()
    regions: Intervals | None = None
    chroms: Sequence[str] = ()
    only_windows: bool = False
    query: Mapping[str, SignalFile] | None = None


def open_panel(panel: Panel | StrPath, regions: Intervals | None = None, marks: Sequence[str] = ()) -> Panel:
    """A panel file, or a public panel: 'roadmap-hg19', 'encode-signal-hg38', or one with cells, as in 'NAME:H1,K562'.

    Of a public panel, only `regions` and `marks` are downloaded. The defaults are the genome and the common marks.
    """
    return panel_for(panel, Needs(marks, not marks, regions=regions))


def panel_for(panel: Panel | StrPath, needs: Needs) -> Panel:
    if isinstance(panel, Panel):
        return panel
    if not is_public(panel):
        return read_panel(panel)
    name, _, cells = str(panel).partition(":")
    path, tracks = _install(name, [cell for cell in cells.split(",") if cell.strip()], needs, None)
    found = read_panel(path)
    return replace(found, tracks={key: found.tracks[key] for key in tracks})


def is_public(panel: Panel | StrPath) -> bool:
    # A file or a pipe. Path's own tests raise on a long name.
    if isinstance(panel, Panel) or (os.path.exists(panel) and not os.path.isdir(panel)):  # noqa: PTH110, PTH112
        return False
    return bool(public_panel(str(panel).partition(":")[0], "Ocelot"))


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
        track has a value. Uncovered bases are 0, but a file counts as not measured where it has no value for
        100 kb or on a whole chromosome, and on the `missing_chroms` of its row.
    genome
        Chromosome sizes. The default is those of the bigWigs' headers.
    add_to
        A panel whose tracks, genome and regions the result begins with. It may be `output` itself.
    keep_bases
        Also store each base, which only the paper's network uses.
    check_assembly
        Refuse a track that does not line up with the others of its mark, is given twice, or lacks its background.
    """
    base = None if add_to is None else open_panel(add_to)
    return write_panel(sheet, output, regions, genome, base, keep_bases, check_assembly)


def install_panel(
    name: str,
    output: StrPath | None = None,
    regions: Intervals | None = None,
    marks: Sequence[str] = (),
    cells: Sequence[str] = (),
) -> Path:
    """The file of a public panel, built now unless it is cached. It goes to `output`, or else into the cache."""
    return _install(name, cells, Needs(marks, not marks, regions=regions), output, exactly=True)[0]


def _install(
    name: str, named_cells: Sequence[str], needs: Needs, output: StrPath | None, exactly: bool = False
) -> tuple[Path, list[tuple[str, str]]]:
    """A panel file that holds what is needed, and those of its tracks that are."""
    public = public_panel(name, "Ocelot")
    cells = choose_cells(public.name, named_cells, needs.cells)
    marks = _choose_marks(cells, needs, public.name)
    tracks = [(cell.name, mark) for cell in cells for mark in cell.files if mark in marks]
    genome = sources.known_genome(public.assembly)
    for file in (needs.query or {}).values():
        file.check_genome(genome)
    whole = BinSet.whole(genome)
    bins = whole if needs.regions is None else BinSet.read(needs.regions, genome)
    bins = bins.on(() if needs.only_windows else genome.select(needs.chroms))
    if not bins.spans and not needs.only_windows:
        raise EpicastError("None of the regions lies on the chosen chromosomes.")
    default = [
        (cell.name, mark) for cell in choose_cells(public.name, []) for mark in cell.files if mark in COMMON_MARKS
    ]
    is_served_by_whole = not exactly and set(tracks) <= set(default) and holds(public.file_name)
    if is_served_by_whole or (tracks == default and bins == whole):
        file_name, extra = public.file_name, BinSet.of(genome, ())
    else:
        extra = _query_windows(needs, genome) if bins != whole else BinSet.of(genome, ())
        contents = hashlib.sha256(repr((tracks, bins.spans, extra.spans)).encode()).hexdigest()
        file_name = public.file_name.replace(".h5", f".{contents[:12]}.h5")
    build = partial(_build, public, cells, marks, bins, extra, output is None)
    return install(file_name, build, output, KIND), tracks


def _choose_marks(cells: list[SignalCell], needs: Needs, panel: str) -> set[str]:
    counts = Counter(mark for cell in cells for mark in cell.files)
    named = {find_assay(mark, sorted(counts), "mark", f"these cells of {panel}") for mark in needs.marks}
    own = {stand_in(canonical_assay(mark), counts) for mark in needs.query or ()}
    if own and not own & (counts.keys() - named):
        raise EpicastError(
            f"The query has {listed(sorted(own))}, but needs another mark that {panel} has: "
            f"{listed(sorted(counts.keys() - named))}."
        )
    return named | own | set(COMMON_MARKS if needs.common_marks else ())


def _query_windows(needs: Needs, genome: Genome) -> BinSet:
    """Where the query's cut files will be compared with the references."""
    files, fixed = (needs.query or {}).values(), fixed_windows(genome)
    return BinSet.of(genome, (span for file in files for span in windows_of(file, fixed).spans)).without(fixed.spans)


def _build(
    public: PublicPanel, cells: list[SignalCell], marks: set[str], bins: BinSet, extra: BinSet, keep: bool, output: Path
) -> None:
    """Build into `output`, whose folder takes the downloads unless the cache is to `keep` them."""
    genome, fixed = bins.genome, fixed_windows(bins.genome)
    remote = {(cell.name, mark): file for cell in cells for mark, file in cell.files.items() if mark in marks}

    def with_margins(windows: BinSet) -> BinSet:
        return BinSet.of(genome, bins.spans + windows.spans + extra.spans).widened(MARGIN)

    share = with_margins(fixed).bins / BinSet.whole(genome).bins
    files = open_files(list(remote.values()), share, public.name, None if keep else output.parent)
    for file in files:
        file.check_genome(genome)
    windows = windows_of(files[0], fixed)
    needed = with_margins(windows)
    read_ahead(files, needed)
    tracks = {key: measured_track((file,), needed) for key, file in zip(remote, files, strict=True)}
    facts = {"name": public.name, "aliases": {cell.alias: cell.name for cell in cells if cell.alias}}
    store_panel(output, tracks, bins if bins.spans else windows, windows, facts=facts)
