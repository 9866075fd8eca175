"""The published method: an ensemble of trees, networks and the average track over N rotations of the cells."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import h5py
import numpy as np

from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.genome.bins import BinSet, Span
from epicast.genome.dna import Dna
from epicast.names import listed
from epicast.ocelot.inputs import QUERY, Inputs
from epicast.ocelot.model import Model, training_card
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.paper.features import FLANK, PaperTracks, Rotation, partition, tree_columns
from epicast.ocelot.paper.forest import Forest
from epicast.ocelot.paper.network import STEPS_PER_EPOCH, STRIDE_BINS, UNet, fit_unet
from epicast.ocelot.paper.trees import TRAINING_BINS, fit_boosters
from epicast.ocelot.query import Query

_MOST_VALUES_IN_MEMORY = 200_000_000


class Weights(NamedTuple):
    """The ensemble's shares, which need not add up to 1."""

    trees: float
    network: float
    average: float

    def __str__(self) -> str:
        return ":".join(f"{weight:g}" for weight in self)

    @classmethod
    def parse(cls, weights: str | Sequence[float]) -> "Weights":
        try:
            parsed = cls(*map(float, weights.split(":") if isinstance(weights, str) else weights))
        except (TypeError, ValueError):
            parsed = cls(0, 0, 0)
        if min(parsed) < 0 or not 0 < sum(parsed) < math.inf:
            raise EpicastError(f"Weights are 'auto' or TREES:NETWORK:AVERAGE, such as 4:0:1, not '{weights}'.")
        return parsed

    def blend(self, parts: np.ndarray) -> np.ndarray:
        """(bins,) from the (3, bins) predictions of trees, network and average. Never below 0."""
        return np.maximum(np.array(self, np.float32) / np.float32(sum(self)) @ parts, 0)


PAPER_WEIGHTINGS = tuple(map(Weights.parse, ("4:1:1", "2:1:1", "1:1:1", "4:0:1", "2:0:1", "1:0:0")))


@dataclass(frozen=True)
class PaperSettings:
    """Settings of `method="paper"`.

    Attributes
    ----------
    weights
        'TREES:NETWORK:AVERAGE', or 'auto' to choose among the paper's six by cross-validation. A part of
        weight 0 is not trained.
    network_width
        Filters in the network's first block. The paper's is twice its number of input channels.
    network_steps
        Batches of 50 windows in each of the three epochs.
    training_bins
        Rows of the first tree variant. The second gets 1.6 times as many.
    normalise
        False leaves out quantile normalisation, as one of the paper's ablations does.
    """

    weights: str = "4:1:1"
    network_width: int = 4
    network_steps: int = STEPS_PER_EPOCH
    training_bins: int = TRAINING_BINS
    normalise: bool = True


@dataclass(frozen=True, eq=False)
class PaperModel(Model):
    """`forests` and `networks` hold one model a rotation, or none where their weight was 0."""

    method = "paper"
    chunk_bins = 1 << 14
    needs_all_marks = True

    weights: Weights
    rotations: list[Rotation]
    forests: list[Forest]
    networks: list[UNet]

    def inputs(self, references: Panel, query: Query, nearest: Sequence[str], dna: Dna | None) -> Inputs:
        cells = self.card["training_cells"]
        needed = {cell for rotation in self.rotations for cell in rotation.feature_cells}
        if absent := sorted(needed - set(references.cells)):
            raise EpicastError(
                f"This model reads {self.mark} of {listed(absent)}, which the panel lacks or the query hides. "
                "Use the panel that it was trained on. To impute a measured track, train with --exclude-cell."
            )
        references = references.only(set(cells) & set(references.cells))
        normalise = self.card["settings"]["normalise"]
        return Inputs.prepare(references, [self.mark, *self.feature_marks], query, normalise, dna)

    def _impute_piece(self, inputs: Inputs, piece: Span) -> np.ndarray:
        return self.weights.blend(self.parts(inputs, piece).mean(axis=0))

    def parts(self, inputs: Inputs, span: Span) -> np.ndarray:
        """(rotations, 3, bins): what the trees, the network and the average say of a piece. Untrained parts say 0."""
        parts = np.zeros((len(self.rotations), 3, span.bins), np.float32)
        tracks = [rotation.tracks(QUERY, self.mark, self.feature_marks) for rotation in self.rotations]
        with inputs.window(span) as window:
            parts[:, 2] = PaperTracks(window, "mean").average(self.mark)
        with inputs.window(span, FLANK) as window:
            summaries = PaperTracks(window, "mmmn")
            for index, forest in enumerate(self.forests):
                parts[index, 0] = forest.predict(summaries.channels(tracks[index]), FLANK)
        if self.networks:
            with inputs.window(span, STRIDE_BINS, grid=STRIDE_BINS) as window:
                bases = PaperTracks(window, self.networks[0].detail)
                for index, network in enumerate(self.networks):
                    predicted = network.predict(bases.sequences(tracks[index]))
                    parts[index, 1] = predicted[span.first - window.span.first :][: span.bins]
        return parts

    def _store(self, file: h5py.File) -> None:
        file["weights"] = np.array(self.weights)
        for index, forest in enumerate(self.forests):
            forest.save(file.create_group(f"forests/{index}"))
        for index, network in enumerate(self.networks):
            network.save(file.create_group(f"networks/{index}"))

    @classmethod
    def load(cls, file: h5py.File, card: dict[str, Any]) -> "PaperModel":
        rotations = [Rotation(**row | {"feature_cells": tuple(row["feature_cells"])}) for row in card["rotations"]]
        numbers = range(len(rotations))
        forests = [Forest.load(file[f"forests/{index}"]) for index in numbers if "forests" in file]
        networks = [UNet.load(file[f"networks/{index}"]) for index in numbers if "networks" in file]
        weights = Weights.parse(file["weights"][()].tolist())
        return cls(card["mark"], tuple(card["feature_marks"]), card, weights, rotations, forests, networks)


def fit_paper(
    references: Panel,
    bins: BinSet,
    mark: str,
    feature_marks: Sequence[str],
    weights: Weights,
    settings: PaperSettings,
    seed: int,
    dna: Dna | None = None,
    most_rotations: int | None = None,
) -> PaperModel:
    """Train the parts whose weight is not 0 on `bins`."""
    rotations = partition(references, mark, feature_marks, np.random.default_rng(seed))[:most_rotations]
    inputs = Inputs.prepare(references, [mark, *feature_marks], normalise=settings.normalise, dna=dna)
    columns = tree_columns(len(rotations[0].feature_cells) + len(feature_marks), dna is not None)

    def job(number: int) -> tuple[Inputs, BinSet, str, Sequence[str], Rotation, np.random.Generator]:
        return inputs, bins, mark, feature_marks, rotations[number], np.random.default_rng([seed, 1 + number])

    def forest(number: int) -> Forest:
        return Forest.from_boosters(fit_boosters(*job(number), settings.training_bins), columns)

    numbers, forests, networks = range(len(rotations)), list[Forest](), []
    if weights.trees:
        # One core to a rotation is quicker than LightGBM's own threads, which stall on a busy machine.
        at_once = max(1, _MOST_VALUES_IN_MEMORY // (len(columns[0]) * settings.training_bins))
        for first in numbers[::at_once]:
            forests += map_tasks(forest, numbers[first : first + at_once], "Training trees")
    if weights.network:
        networks = [fit_unet(*job(number), settings.network_width, settings.network_steps) for number in numbers]
    card = training_card(references, bins.chroms, seed, asdict(settings) | {"weights": str(weights)})
    card |= {"uses_dna": dna is not None, "rotations": [asdict(rotation) for rotation in rotations]}
    return PaperModel(mark, tuple(feature_marks), card, weights, rotations, forests, networks)
