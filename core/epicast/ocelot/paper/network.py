"""The paper's network with two encoders and one decoder, in backend-neutral Keras."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from epicast.execution import progress_bar
from epicast.genome.binning import Detail
from epicast.genome.bins import BIN_SIZE, BinSet, Span
from epicast.network import import_keras
from epicast.ocelot.inputs import Inputs
from epicast.ocelot.paper.features import PaperTracks, Rotation
from epicast.ocelot.paper.trees import labelled_spans

WINDOW_BINS = 128
STRIDE_BINS = WINDOW_BINS // 2
STEPS_PER_EPOCH = 200
_BATCH = 50
_LEARNING_RATES = (1e-3, 1e-4, 1e-4)
_KERNEL = 7
_SPANS_IN_MEMORY = 32
# Half-overlapping windows under this taper add up to 1, and a window has no say at its own edge.
_TAPER = (np.sin(np.pi * (np.arange(WINDOW_BINS) + 0.5) / WINDOW_BINS) ** 2).astype(np.float32)


def build_network(channels: int, width: int, seed: int = 0) -> Any:
    """(3200, channels) to (128,). `width` is the first block's number of filters; the paper's is 2 x channels."""
    keras = import_keras()
    layers, seeds = keras.layers, iter(np.random.default_rng(seed).integers(1 << 30, size=99).tolist())

    def start() -> Any:
        return keras.initializers.GlorotUniform(next(seeds))

    def convolve_twice(values: Any, filters: int) -> Any:
        for _ in range(2):
            # Keras's usual 0.99 leaves the running statistics far behind in so few steps.
            values = layers.BatchNormalization(momentum=0.9)(values)
            values = layers.Conv1D(filters, _KERNEL, padding="same", activation="relu", kernel_initializer=start())(
                values
            )
        return values

    bases = keras.Input((WINDOW_BINS * BIN_SIZE, channels))
    levels = [convolve_twice(bases, width)]
    for depth in range(1, 5):
        levels.append(convolve_twice(layers.MaxPooling1D(2)(levels[-1]), width << depth))
    values = levels.pop()
    for depth in reversed(range(4)):
        values = layers.Conv1DTranspose(width << depth, 2, strides=2, kernel_initializer=start())(values)
        values = convolve_twice(layers.Concatenate()([values, levels[depth]]), width << depth)
    for _ in range(2):
        values = convolve_twice(layers.MaxPooling1D(5)(values), 5 * width)
    values = layers.Conv1D(1, 1, activation="relu", kernel_initializer=start(), bias_initializer="ones")(values)
    return keras.Model(bases, layers.Flatten()(values))


@dataclass(frozen=True, eq=False)
class UNet:
    """A trained network's weights, in Keras's order. `detail` says whether it saw bases or bin means."""

    width: int
    detail: Detail
    weights: list[np.ndarray]

    def predict(self, sequences: np.ndarray) -> np.ndarray:
        """(bins,) from (bases, channels) over a multiple of 64 bins, with 64 more bins of context on each side."""
        view = np.lib.stride_tricks.sliding_window_view(sequences, WINDOW_BINS * BIN_SIZE, axis=0)
        windows = view[:: STRIDE_BINS * BIN_SIZE].transpose(0, 2, 1)
        network = _shared_network(sequences.shape[1], self.width)
        network.set_weights(self.weights)
        batches = (np.ascontiguousarray(windows[first : first + _BATCH]) for first in range(0, len(windows), _BATCH))
        tapered = np.concatenate([network.predict_on_batch(batch) for batch in batches]) * _TAPER
        return (tapered[:-1, STRIDE_BINS:] + tapered[1:, :STRIDE_BINS]).ravel()

    def save(self, group: h5py.Group) -> None:
        group.attrs["width"], group.attrs["detail"] = self.width, self.detail
        for index, weights in enumerate(self.weights):
            group[str(index)] = weights

    @classmethod
    def load(cls, group: h5py.Group) -> "UNet":
        weights = [group[str(index)][()] for index in range(len(group))]
        width = int(group.attrs["width"])
        if sum(array.size for array in weights) < 5000 * width**2:
            raise ValueError("too few weights for the network's width")
        return cls(width, "bases" if group.attrs["detail"] == "bases" else "mean", weights)


@functools.lru_cache(maxsize=1)
def _shared_network(channels: int, width: int) -> Any:
    """One traced graph serves the weights of all rotations."""
    return build_network(channels, width)


def fit_unet(
    inputs: Inputs,
    bins: BinSet,
    mark: str,
    feature_marks: Sequence[str],
    rotation: Rotation,
    rng: np.random.Generator,
    width: int,
    steps_per_epoch: int = STEPS_PER_EPOCH,
) -> UNet:
    """Train on random windows of the rotation's training cell: one epoch at 1e-3, then two at 1e-4."""
    keras, cell = import_keras(), rotation.training_cell
    tracks, spans = rotation.tracks(cell, mark, feature_marks), labelled_spans(inputs, bins, cell, mark)
    detail: Detail = "bases" if inputs.references.keeps_bases else "mean"
    sizes = np.array([span.bins for span in spans])

    def read(span: Span) -> tuple[np.ndarray, np.ndarray]:
        with inputs.window(span, STRIDE_BINS) as window:
            return PaperTracks(window, detail).sequences(tracks), window.read(cell, mark)

    def draw_span() -> tuple[np.ndarray, np.ndarray]:
        return read(spans[rng.choice(len(spans), p=sizes / sizes.sum())])

    held = [draw_span() for _ in range(min(_SPANS_IN_MEMORY, len(spans)))]
    network = build_network(held[0][0].shape[1], width, int(rng.integers(1 << 30)))
    network.compile(keras.optimizers.Adam(), "mse")
    with progress_bar("Training the network", len(_LEARNING_RATES) * steps_per_epoch) as bar:
        for step, rate in enumerate(np.repeat(_LEARNING_RATES, steps_per_epoch)):
            # A whole genome's bases do not fit in memory, so the spans to draw from are renewed as we go.
            held[step % len(held)] = draw_span()
            signals, labels = [], []
            for sequences, truth in (held[index] for index in rng.integers(len(held), size=_BATCH)):
                first = rng.integers(len(truth) - WINDOW_BINS + 1)
                signals.append(sequences[first * BIN_SIZE : (first + WINDOW_BINS) * BIN_SIZE])
                labels.append(truth[first : first + WINDOW_BINS])
            network.optimizer.learning_rate = rate / (1 + 1e-5 * step)
            network.train_on_batch(np.array(signals), np.array(labels))
            bar.update()
    return UNet(width, detail, network.get_weights())
