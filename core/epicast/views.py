"""What both methods' panels share: tracks by cell and assay, and the one way to hide a cell."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Generic, Self, TypeVar

from epicast.names import find_name

Info = TypeVar("Info")


@dataclass(frozen=True)
class PanelView(Generic[Info]):
    """Some of the tracks in a panel's file. Their values stay on disk until they are read."""

    path: Path
    tracks: dict[tuple[str, str], Info]

    @cached_property
    def cells(self) -> list[str]:
        return sorted({cell for cell, _ in self.tracks})

    def find_cell(self, name: str) -> str:
        return name if name in self.cells else find_name(name, self.cells, "cell")

    def cells_with(self, *assays: str) -> list[str]:
        return [cell for cell in self.cells if all((cell, assay) in self.tracks for assay in assays)]

    def without(self, cells: Iterable[str]) -> Self:
        """A view in which these cells do not exist."""
        hidden = {self.find_cell(cell) for cell in ([cells] if isinstance(cells, str) else cells)}
        return replace(self, tracks={key: track for key, track in self.tracks.items() if key[0] not in hidden})

    def only(self, cells: Iterable[str]) -> Self:
        """A view in which no other cells exist."""
        return self.without(self.without(cells).cells)

    def having(self, assay: str) -> Self:
        """A view of the cells that have `assay`."""
        return self.only(self.cells_with(assay))
