"""Dense networks: trained in Keras, stored as plain arrays, and run in NumPy, which starts seconds sooner."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import h5py
import numpy as np

from epicast.execution import progress_bar, thread_count

_STEPS_PER_CALL = 200


def import_keras() -> ModuleType:
    """Keras, without TensorFlow's start-up chatter and within the allowed cores."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(thread_count()))
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")
    import keras

    return keras


@dataclass(frozen=True)
class DenseNetwork:
    """Layers of (weights, biases), with `activation` ('relu' or 'tanh') after all but the last."""

    layers: list[tuple[np.ndarray, np.ndarray]]
    activation: str = "relu"

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """(rows, inputs) to (rows, outputs). A few thousand rows at a time stay in the processor's cache."""
        values, owed = inputs, np.zeros(inputs.shape[1], np.float32)
        for weights, biases in self.layers[:-1]:
            values = values @ weights
            if self.activation == "tanh":
                np.tanh(np.add(values, biases, out=values), out=values)
                owed = np.zeros_like(biases)
            else:
                # relu(x + b) is max(x, -b) + b. Leaving the addition to the next layer's biases saves a pass.
                owed = owed @ weights + biases
                np.maximum(values, -owed, out=values)
        weights, biases = self.layers[-1]
        return values @ weights + (owed @ weights + biases)

    def save(self, group: h5py.Group) -> None:
        group.attrs["activation"] = self.activation
        for depth, (weights, biases) in enumerate(self.layers):
            group[f"weights{depth}"], group[f"biases{depth}"] = weights, biases

    @classmethod
    def load(cls, group: h5py.Group) -> "DenseNetwork":
        layers = [(group[f"weights{depth}"][()], group[f"biases{depth}"][()]) for depth in range(len(group) // 2)]
        network = cls(layers, str(group.attrs["activation"]))
        # Layers that do not fit together fail here, where the file gets the blame.
        network(np.zeros((1, len(layers[0][0])), np.float32))
        return network


def compile_model(model: Any, optimizer: Any, loss: Callable[..., Any]) -> None:
    # For networks this small, Python's cost per step and XLA's compilation outweigh the arithmetic.
    model.compile(optimizer, loss, jit_compile=False, steps_per_execution=_STEPS_PER_CALL)


def train_steps(model: Any, arrays: Sequence[Any], batches: np.ndarray) -> None:
    """One step for each row of `batches`, which indexes (inputs, labels) or (inputs, labels, weights)."""
    from tensorflow import data, nest

    drawn = nest.map_structure(lambda array: array[batches], tuple(arrays))
    model.fit(data.Dataset.from_tensor_slices(drawn), shuffle=False, verbose=0)


class Standardiser:
    """Brings inputs to a mean of 0 and a spread of 1 for training, and lets the trained layer take them as given."""

    def __init__(self, inputs: np.ndarray) -> None:
        sample = inputs[:: max(1, len(inputs) // 100_000)].astype(np.float32)
        centre, spread = sample.mean(axis=0, dtype=np.float64), sample.std(axis=0, dtype=np.float64)
        # An input that never varied in training must have no say later.
        self._scale = np.where(spread > 1e-6, 1 / np.maximum(spread, 0.05), 0).astype(np.float32)
        self._shift = (-centre * self._scale).astype(np.float32)

    def layer(self) -> Any:
        return import_keras().layers.Rescaling(self._scale, self._shift)

    def folded_into(self, dense: Sequence[Any]) -> DenseNetwork:
        (weights, biases), *rest = (tuple(layer.get_weights()) for layer in dense)
        return DenseNetwork([(weights * self._scale[:, None], biases + self._shift @ weights), *rest])


def dense_layers(widths: Sequence[int], rng: np.random.Generator) -> list[Any]:
    """Keras layers with a ReLU after all but the last."""
    keras = import_keras()
    return [
        keras.layers.Dense(
            width,
            activation="relu" if depth < len(widths) else None,
            kernel_initializer=keras.initializers.GlorotUniform(int(rng.integers(1 << 30))),
        )
        for depth, width in enumerate(widths, 1)
    ]


def fit_model(
    model: Any,
    arrays: Sequence[Any],
    loss: Callable[..., Any],
    steps: int,
    rng: np.random.Generator,
    batch_size: int,
    learning_rate: float,
    weight_decay: float,
) -> None:
    """Train a Keras model on the `arrays` of `train_steps`, by AdamW on a cosine schedule."""
    keras, rows = import_keras(), len(arrays[1])
    warm_up = max(1, steps // 20)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, max(1, steps - warm_up), warmup_target=learning_rate, warmup_steps=warm_up
    )
    compile_model(model, keras.optimizers.AdamW(schedule, weight_decay=weight_decay), loss)
    epochs = [rng.permutation(rows) for _ in range(-(-steps * batch_size // rows))]
    batches = np.concatenate(epochs)[: steps * batch_size].reshape(steps, batch_size)
    with progress_bar("Training", steps) as bar:
        for some in np.split(batches, range(_STEPS_PER_CALL, steps, _STEPS_PER_CALL)):
            train_steps(model, arrays, some)
            bar.update(len(some))


def fit_network(
    inputs: np.ndarray,
    labels: np.ndarray,
    sample_weights: np.ndarray,
    hidden: Sequence[int],
    loss: Callable[..., Any],
    steps: int,
    seed: int,
    batch_size: int = 1024,
    learning_rate: float = 5e-3,
    weight_decay: float = 0.05,
) -> DenseNetwork:
    """Train a ReLU network with one linear output on `inputs`, (rows, features)."""
    keras, rng, standardiser = import_keras(), np.random.default_rng(seed), Standardiser(inputs)
    dense = dense_layers([*hidden, 1], rng)
    model = keras.Sequential([keras.Input(inputs.shape[1:]), standardiser.layer(), *dense])
    arrays = inputs, labels[:, None], sample_weights
    fit_model(model, arrays, loss, steps, rng, batch_size, learning_rate, weight_decay)
    return standardiser.folded_into(dense)
