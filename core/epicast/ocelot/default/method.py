"""The default method: a small dense network over pooled, multi-scale features, and its training."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from epicast.errors import EpicastError
from epicast.genome.bins import BinSet, Span
from epicast.genome.dna import Dna
from epicast.network import DenseNetwork, fit_network, import_keras
from epicast.ocelot.default.features import AVERAGE, BACKGROUND, BLOCK, CONTEXT, FeatureMaker, Tracks, read_tracks
from epicast.ocelot.inputs import Inputs
from epicast.ocelot.metrics import pearson
from epicast.ocelot.model import Model, training_card
from epicast.ocelot.panel.view import Panel
from epicast.ocelot.query import Query

MOST_REFERENCES = 12
MOST_FEATURE_MARKS = 12
_HIDDEN = (64, 32)
_STEPS, _BATCH, _LEARNING_RATE, _WEIGHT_DECAY = 3000, 256, 3e-3, 0.5
TWEEDIE_POWER = 1.2
_LARGEST_LOG = 12
# Where either exceeds 4 backgrounds, the result is pulled towards the references' average, on a log scale. The pull
# is the stronger the better the references agree. It fades below 2 backgrounds, where the network ranks better.
_AVERAGE_FROM, _LEAST_PULL, _MOST_PULL, _PULL_PER_AGREEMENT = 4, 0.3, 0.6, 0.8
_PULL_FADES_BELOW = 2
_MOST_ROWS, _MOST_BINS_READ, _SPAN_BINS = 500_000, 1 << 21, 8192
_DRAWS, _FEWEST_DRAWS_PER_SPAN = 400, 6
_SHARE_WITH_FEWER_REFERENCES, _SHARE_WITH_FEWER_MARKS = 0.25, 0.3
_GAIN_SPREAD = 0.15

# Features, labels and weights.
Rows = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class DefaultModel(Model):
    """Works with any references and any of its feature marks, and runs in NumPy."""

    method = "default"
    chunk_bins = 1 << 17
    needs_all_marks = False

    network: DenseNetwork

    @property
    def features(self) -> FeatureMaker:
        return FeatureMaker(self.mark, self.feature_marks)

    def inputs(self, references: Panel, query: Query, nearest: Sequence[str], dna: Dna | None) -> Inputs:
        # A mark that only far cells have must keep one of them.
        holders = {next(cell for cell in nearest if (cell, mark) in references.tracks) for mark in query}
        chosen = references.only({*nearest[:MOST_REFERENCES], *holders})
        return Inputs.prepare(chosen, [self.mark, *query], query, geometric=True)

    @property
    def feature_count(self) -> int:
        return self.features.count

    def features_of(self, inputs: Inputs, span: Span) -> np.ndarray:
        pieces = inputs.pieces(span)
        return np.concatenate([block.copy() for piece in pieces for block in self.features.blocks(inputs, piece)])

    def from_features(self, features: np.ndarray) -> np.ndarray:
        background = features[:, BACKGROUND]
        signal = np.exp(self._log_signal(features[:, :AVERAGE]))
        average = np.maximum(features[:, AVERAGE], 0) / background
        strongest = self.card["settings"].get("average_weight")
        # Models of format 1 state no weight, and pull evenly.
        weight = strongest * signal / (signal + _PULL_FADES_BELOW) if strongest else _LEAST_PULL
        pull = np.exp(weight * np.log((average + _AVERAGE_FROM) / (signal + _AVERAGE_FROM)))
        return signal * pull * background

    def _log_signal(self, rows: np.ndarray) -> np.ndarray:
        return np.minimum(self.network(rows)[:, 0], _LARGEST_LOG)

    def _impute_piece(self, inputs: Inputs, piece: Span) -> np.ndarray:
        return np.concatenate([self.from_features(block) for block in self.features.blocks(inputs, piece)])

    def _store(self, file: h5py.File) -> None:
        self.network.save(file.create_group("network"))

    @classmethod
    def load(cls, file: h5py.File, card: dict[str, Any]) -> "DefaultModel":
        model = cls(card["mark"], tuple(card["feature_marks"]), card, DenseNetwork.load(file["network"]))
        # A network that does not fit its marks fails here, where the file gets the blame.
        model.from_features(np.ones((1, model.features.count), np.float32))
        return model


def usable_marks(references: Panel, mark: str, candidates: Sequence[str]) -> list[str]:
    """The commonest of `candidates` that at least two references have."""
    counts = {other: len(references.cells_with(other)) for other in candidates if other != mark}
    commonest = sorted(counts, key=lambda other: -counts[other])[:MOST_FEATURE_MARKS]
    return sorted(other for other in commonest if counts[other] >= 2)


def agreement(references: Panel, mark: str, bins: BinSet) -> float:
    """The mean Pearson correlation between two references. It is high for a mark of sharp, shared peaks."""
    samples = [references.sample(cell, mark, bins) for cell in references.cells_with(mark)[:MOST_REFERENCES]]
    scores = []
    for first, second in itertools.combinations(samples, 2):
        known = ~np.isnan(first + second)
        scores.append(pearson(first[known], second[known], if_constant=0))
    return float(np.mean(scores))


def average_weight(references: Panel, mark: str, bins: BinSet) -> float:
    return round(float(np.clip(_PULL_PER_AGREEMENT * agreement(references, mark, bins), _LEAST_PULL, _MOST_PULL)), 3)


def fit_default(references: Panel, bins: BinSet, mark: str, feature_marks: Sequence[str], seed: int) -> DefaultModel:
    """Train on `bins`. Each row sees only other cells' `mark`, as a new cell will."""
    maker = FeatureMaker(mark, tuple(feature_marks))
    network, settings = fit_dense(training_rows(references, bins, maker, np.random.default_rng(seed)), seed)
    settings["average_weight"] = average_weight(references, mark, bins)
    return DefaultModel(mark, maker.feature_marks, training_card(references, bins.chroms, seed, settings), network)


def fit_dense(rows: Rows, seed: int) -> tuple[DenseNetwork, dict[str, Any]]:
    """The network, and its settings for a card."""
    steps = int(np.clip(4 * len(rows[0]) // _BATCH, 300, _STEPS))
    network = fit_network(*rows, _HIDDEN, _tweedie, steps, seed, _BATCH, _LEARNING_RATE, _WEIGHT_DECAY)
    return network, {"hidden": _HIDDEN, "steps": steps, "rows": len(rows[0]), "loss": f"Tweedie, power {TWEEDIE_POWER}"}


def training_rows(
    references: Panel,
    bins: BinSet,
    maker: FeatureMaker,
    rng: np.random.Generator,
    most_rows: int = _MOST_ROWS,
    most_bins: int = _MOST_BINS_READ,
) -> Rows:
    with Inputs.prepare(references, [maker.mark, *maker.feature_marks], geometric=True).opened() as inputs:
        parts = list(_drawn_rows(inputs, bins.spread(most_bins, _SPAN_BINS), maker, rng, most_rows))
    if not parts:
        raise EpicastError(
            f"No chromosome has {maker.mark} and another mark measured in two cells, so nothing can be learnt."
        )
    return joined(parts)


def joined(parts: Sequence[Rows]) -> Rows:
    features, labels, weights = (np.concatenate(columns) for columns in zip(*parts, strict=True))
    return features, labels, weights


def _tweedie(signal: Any, log_mean: Any) -> Any:
    ops, power = import_keras().ops, TWEEDIE_POWER
    log_mean = ops.clip(log_mean, -_LARGEST_LOG, _LARGEST_LOG)
    return ops.exp((2 - power) * log_mean) / (2 - power) - signal * ops.exp((1 - power) * log_mean) / (1 - power)


def _drawn_rows(
    inputs: Inputs, spans: list[Span], maker: FeatureMaker, rng: np.random.Generator, most_rows: int
) -> Iterator[Rows]:
    """For one cell in one span at a time."""
    spans = [piece for span in spans for piece in inputs.pieces(span)]
    draws = max(_FEWEST_DRAWS_PER_SPAN, _DRAWS // len(spans))
    rows_per_bin = min(8, most_rows / sum(span.bins for span in spans)) / draws
    for span in spans:
        cells = [str(cell) for cell in rng.permutation(inputs.cells_with(maker.mark, span))][: MOST_REFERENCES + 1]
        whole = span.on_grid(BLOCK)
        with inputs.window(span, CONTEXT, BLOCK) as window:
            tracks = read_tracks(window, cells, [maker.mark, *maker.feature_marks])
        inside = slice(CONTEXT + span.first - whole.first, CONTEXT + span.stop - whole.first)
        for draw in range(draws if len(cells) > 1 else 0):
            cell = cells[draw % len(cells)]
            others, marks = _draw_subsets(tracks, cell, cells, maker.feature_marks, rng)
            if not marks:
                continue
            gains = rng.lognormal(0, _GAIN_SPREAD, len(tracks)).astype(np.float32)
            varied = {key: track * gain for (key, track), gain in zip(tracks.items(), gains, strict=True)}
            labels = tracks[cell, maker.mark][inside]
            # Peaks are rare and decide most metrics, so they are drawn more often and weighed less.
            odds = 3 + labels + np.mean([tracks[other, maker.mark][inside] for other in others], axis=0)
            chosen = np.repeat(np.arange(span.bins), rng.poisson(odds * rows_per_bin / 8))
            rows = maker.table(varied, cell, others, marks).rows(chosen + span.first - whole.first)
            yield rows, labels[chosen], 8 / odds[chosen]


def _draw_subsets(
    tracks: Tracks, cell: str, cells: Sequence[str], marks: Sequence[str], rng: np.random.Generator
) -> tuple[list[str], list[str]]:
    """References and marks for one draw: mostly all, and sometimes fewer, as users will have."""

    def some(names: list[str], chance: float) -> list[str]:
        if len(names) < 2 or rng.random() > chance:
            return names
        return [names[index] for index in rng.permutation(len(names))[: rng.integers(1, len(names))]]

    others = some([other for other in cells if other != cell], _SHARE_WITH_FEWER_REFERENCES)
    shared = [mark for mark in marks if (cell, mark) in tracks and any((other, mark) in tracks for other in others)]
    return others, some(shared, _SHARE_WITH_FEWER_MARKS)
