"""What the two methods' models have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import h5py
import numpy as np
import pandas as pd

from epicast.genome.bins import BIN_SIZE, Span
from epicast.genome.dna import Dna
from epicast.io import containers
from epicast.io.text import StrPath
from epicast.ocelot.inputs import Inputs
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.query import Query

KIND = "Ocelot model"


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """A model of one `mark`, from the query's `feature_marks` and the references.

    Its `card` holds the training data, settings, seed, validation scores and limits.
    """

    method: ClassVar[str]
    # Bins to predict at once, and whether a cell needs all of `feature_marks`.
    chunk_bins: ClassVar[int]
    needs_all_marks: ClassVar[bool]

    mark: str
    feature_marks: tuple[str, ...]
    card: dict[str, Any] = field(repr=False)

    @property
    def uses_dna(self) -> bool:
        return bool(self.card.get("uses_dna"))

    @property
    def validation(self) -> pd.DataFrame:
        """Scores on cells that were held out of training, beside the references' average."""
        return pd.DataFrame(self.card.get("validation", []))

    @abstractmethod
    def inputs(self, references: Panel, query: Query, nearest: Sequence[str], dna: Dna | None) -> Inputs:
        """Choose among the references, given from nearest to farthest, and map their tracks and the query's."""

    def impute(self, inputs: Inputs, span: Span) -> np.ndarray:
        """(bins,) float32 for a span within `inputs.imputable`."""
        return np.concatenate([self._impute_piece(inputs, piece) for piece in inputs.pieces(span)])

    @abstractmethod
    def _impute_piece(self, inputs: Inputs, piece: Span) -> np.ndarray: ...

    @property
    def feature_count(self) -> int:
        return 1

    def features_of(self, inputs: Inputs, span: Span) -> np.ndarray:
        """(bins, feature_count) for `from_features`. Where a model reads no one table, its values stand in."""
        return self.impute(inputs, span)[:, None]

    def from_features(self, features: np.ndarray) -> np.ndarray:
        """Signal, (bins,), from `features_of`. A row of NaN gives NaN."""
        return features[:, 0]

    @abstractmethod
    def _store(self, file: h5py.File) -> None: ...

    def save(self, path: StrPath) -> None:
        """Write one self-describing file of plain arrays."""
        description = {
            "method": self.method,
            "mark": self.mark,
            "feature_marks": self.feature_marks,
            "bin_size": BIN_SIZE,
            "transform": "none: bin means, quantile-mapped to one distribution per mark",
        }
        with containers.create(path, KIND, self.card | description) as file:
            self._store(file)


def training_card(references: Panel, chroms: Iterable[str], seed: int, settings: dict[str, Any]) -> dict[str, Any]:
    bins = references.bins.on(chroms)
    return references.genome.describe() | {
        "training_cells": references.cells,
        "training_chroms": bins.chroms,
        "training_bins": bins.bins,
        "training_tracks": [track.checksum for track in references.tracks.values()],
        "settings": settings,
        "seed": seed,
    }
