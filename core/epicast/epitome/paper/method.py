"""The published network: a channel per reference cell over its peaks and its CASV with the query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import h5py
import numpy as np

from epicast.epitome.panel.peaks import Query, marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY, Chromosome, Panel
from epicast.epitome.paper.casv import casv, pack
from epicast.errors import EpicastError
from epicast.network import DenseNetwork


@dataclass(frozen=True)
class Channels:
    """The network's inputs: for each reference cell, the targets that it has, then a CASV per similarity assay."""

    cells: dict[str, list[str]]
    similarity: tuple[str, ...]
    radii: tuple[int, ...]

    @property
    def assays(self) -> tuple[str, ...]:
        return (ACCESSIBILITY, *self.similarity)

    @property
    def widths(self) -> list[int]:
        return [len(targets) + 2 * len(self.radii) * len(self.assays) for targets in self.cells.values()]

    def tracks(self, chromosome: Chromosome, assay: str) -> dict[str, np.ndarray]:
        """An assay's peaks in those of the reference cells that have it there."""
        return {cell: peaks for cell, peaks in chromosome.of(assay).items() if cell in self.cells}

    def inputs(self, chromosome: Chromosome, query: dict[str, np.ndarray], bins: np.ndarray) -> np.ndarray:
        """(bins, inputs). What a reference did not measure on this chromosome is the mean of those that did."""
        length, found = chromosome.bins, {}
        for assay in self.assays:
            packed = pack(marked_bins([query[assay]], length))
            found[assay] = {
                cell: casv(packed, pack(marked_bins([peaks], length)), length, bins, self.radii)
                for cell, peaks in self.tracks(chromosome, assay).items()
            }
        for target in {target for targets in self.cells.values() for target in targets}:
            tracks = self.tracks(chromosome, target)
            found[target] = {cell: marked_bins([peaks], length)[None, bins] for cell, peaks in tracks.items()}

        def block(cell: str, assay: str) -> np.ndarray:
            if cell in found[assay]:
                return found[assay][cell]
            empty = np.zeros((2 * len(self.radii) if assay in self.assays else 1, len(bins)), np.float32)
            return sum(found[assay].values(), empty) / np.float32(max(len(found[assay]), 1))

        blocks = [block(cell, assay) for cell, targets in self.cells.items() for assay in (*targets, *self.assays)]
        return np.concatenate(blocks, dtype=np.float32).T


@dataclass(frozen=True)
class PaperMethod:
    """The channels are stored as one dense network whose weights between channels are 0."""

    name: ClassVar[str] = "paper"
    extras: ClassVar[tuple[str, ...]] = ()
    channels: Channels
    targets: list[str]
    network: DenseNetwork

    @property
    def similarity(self) -> tuple[str, ...]:
        return self.channels.similarity

    @cached_property
    def settings(self) -> dict[str, Any]:
        return {"channels": self.channels.cells, "similarity": self.similarity, "radii": self.channels.radii}

    @property
    def feature_count(self) -> int:
        return 1 + sum(self.channels.widths)

    def view(self, panel: Panel, targets: Sequence[str]) -> Panel:
        """The part of a panel that predictions read."""
        if untrained := [target for target in targets if target not in self.targets]:
            raise EpicastError(f"This model was trained for {', '.join(self.targets)}, not for {untrained[0]}.")
        for cell, assays in self.channels.cells.items():
            if missing := [assay for assay in (*assays, *self.channels.assays) if (cell, assay) not in panel.tracks]:
                raise EpicastError(
                    f"A model of the paper's method needs the cells that it was trained on, and {cell}'s "
                    f"{missing[0]} is missing. Train it again with the panel and --exclude-cell that you predict with."
                )
        return panel.only(self.channels.cells).only_assays([*self.targets, *self.similarity])

    def prepare(self, panel: Panel, chromosome: Chromosome, query: Query) -> "_Scorer":
        return _Scorer(self, chromosome, {assay: track.peaks[chromosome.name] for assay, track in query.items()})

    def logits(self, target: str, features: np.ndarray) -> np.ndarray:
        logits = self.network(features[:, 1:])[:, self.targets.index(target)]
        return np.where(features[:, 0] > 0, logits, -np.inf)

    @classmethod
    def load(cls, file: h5py.File, targets: list[str], settings: dict[str, Any]) -> "PaperMethod":
        channels = Channels(dict(settings["channels"]), tuple(settings["similarity"]), tuple(settings["radii"]))
        return cls(channels, targets, DenseNetwork.load(file["network"]))


@dataclass(frozen=True)
class _Scorer:
    """One chromosome. As published, a bin where no reference has a peak of any of the model's assays scores 0."""

    method: PaperMethod
    chromosome: Chromosome
    query: dict[str, np.ndarray]

    @cached_property
    def _candidates(self) -> np.ndarray:
        channels = self.method.channels
        assays = (*self.method.targets, *channels.assays)
        tracks = (peaks for assay in assays for peaks in channels.tracks(self.chromosome, assay).values())
        return marked_bins(tracks, self.chromosome.bins)

    def segment_starts(self, target: str) -> np.ndarray:
        return self._candidates | np.r_[True, self._candidates[:-1]]

    def features(self, bins: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
        for target, rows in bins.items():
            inputs = self.method.channels.inputs(self.chromosome, self.query, rows)
            yield target, np.column_stack([self._candidates[rows], inputs])

    def logits(self, bins: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
        return ((target, self.method.logits(target, features)) for target, features in self.features(bins))
