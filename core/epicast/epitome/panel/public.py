"""Opening a panel by file or by name, and building the public ones."""

from functools import partial
from pathlib import Path

from epicast.catalogue import PublicPanel, find_panel, public_panel
from epicast.catalogue.cache import install
from epicast.epitome.panel.view import KIND, Panel, read_panel
from epicast.io.sheets import Experiment
from epicast.io.text import StrPath
from epicast.reporting.notes import without_notes


def open_panel(panel: Panel | StrPath) -> Panel:
    """A panel file, or a public panel: 'encode-hg19' or 'encode-hg38'.

    A public panel is built on first use, from downloads or from `EPICAST_MIRROR`, and kept in `EPICAST_CACHE`.
    """
    if isinstance(panel, Panel):
        return panel
    public = find_panel(panel, "Epitome")
    return read_panel(install_panel(public.name) if public else panel)


def install_panel(name: str, output: StrPath | None = None) -> Path:
    """The file of a public panel, built now unless it is cached. It goes to `output`, or else into the cache."""
    public = public_panel(name, "Epitome")
    return install(public.file_name, partial(_build, public), output, KIND)


def _build(public: PublicPanel, output: Path) -> None:
    """Build into `output`, whose folder takes the downloads."""
    from epicast.catalogue import sources
    from epicast.epitome.panel.building import build_panel

    remote = sources.encode_experiments()
    chain = [sources.HG19_TO_HG38] if public.assembly == "hg38" else []
    paths = sources.local_copies([row.file for row in remote] + chain, public.name, output.parent)
    liftover = paths.pop() if chain else None
    sheet = [Experiment(row.cell, row.assay, path, row.missing_chroms) for row, path in zip(remote, paths, strict=True)]
    # Notes on the catalogue's files, which docs/data.md sums up, would bury those on the user's own.
    with without_notes():
        build_panel(sheet, sources.known_genome(public.assembly), output, liftover=liftover)
