"""The public panels and assemblies that epicast knows by name. `sources` says where their files are."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from epicast.catalogue.encode_panels import ENCODE_PANELS
from epicast.errors import EpicastError

if TYPE_CHECKING:
    import pandas as pd


class PublicPanel(NamedTuple):
    name: str
    method: str
    assembly: str
    contents: str
    download: str
    version: int = 1

    @property
    def file_name(self) -> str:
        """Its name in the cache. Raise `version` when a panel's contents change."""
        return f"{self.name}.{self.version}.h5"


_BY_NEED = "what a job needs"
PANELS = {
    panel.name: panel
    for panel in (
        *(PublicPanel(name, "Epitome", *facts) for name, facts in ENCODE_PANELS.items()),
        PublicPanel("roadmap-hg19", "Ocelot", "hg19", "Roadmap signal: 7 marks and DNase in 12 cells", _BY_NEED, 2),
        PublicPanel(
            "encode-signal-hg38", "Ocelot", "hg38", "ENCODE signal: 7 marks, DNase, ATAC in 12 cells", _BY_NEED
        ),
    )
}


def find_panel(panel: str | os.PathLike[str], method: str) -> PublicPanel | None:
    """The public panel of that name, or None where `panel` is a file. `method` is 'Epitome' or 'Ocelot'."""
    if os.path.isfile(panel):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        return None
    return public_panel(str(panel), method)


def public_panel(name: str, method: str) -> PublicPanel:
    public = PANELS.get(name.strip().lower())
    choices = " or ".join(other.name for other in PANELS.values() if other.method == method)
    if public is None:
        raise EpicastError(f"There is no file or public panel '{name}'. Give a panel file, or {choices}.")
    if public.method != method:
        raise EpicastError(f"{public.name} is a panel for {public.method}. For {method}, use {choices}.")
    return public


def list_panels() -> "pd.DataFrame":
    """A row per public panel: `name`, `method`, `assembly`, `contents`, `download` and `cached` (a path, or '')."""
    import pandas as pd

    from epicast.catalogue.cache import cache_folder

    paths: list[Path] = [cache_folder() / panel.file_name for panel in PANELS.values()]
    return (
        pd.DataFrame(PANELS.values())
        .drop(columns="version")
        .assign(cached=[str(path) if path.is_file() else "" for path in paths])
    )
