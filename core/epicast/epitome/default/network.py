"""The default method's network: a part that all targets share, and a head that a learnt vector turns to one target."""

from dataclasses import dataclass
from typing import NamedTuple

import h5py
import numba
import numpy as np

from epicast.network import DenseNetwork, Standardiser, dense_layers, fit_model, import_keras

_SHARED_WIDTHS, _HEAD_WIDTHS = (96, 64), (32, 1)
BATCH, _LEARNING_RATE, _WEIGHT_DECAY = 1024, 5e-3, 0.4
# This many rows at a time stay in the processor's cache.
_ROWS_PER_PRODUCT = 1024


@dataclass(frozen=True)
class TargetNetwork:
    """`head(relu(shared(x) * scales[t] + own(y) + biases[t]))` for shared features x, and features y of target t.

    The last row of `scales` and `biases` serves any target that the network does not know by name.
    """

    shared: DenseNetwork
    own: DenseNetwork
    scales: np.ndarray
    biases: np.ndarray
    head: DenseNetwork

    @property
    def layers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [*self.shared.layers, *self.own.layers, *self.head.layers]

    @property
    def shared_inputs(self) -> int:
        return len(self.shared.layers[0][0])

    @property
    def inputs(self) -> int:
        return self.shared_inputs + len(self.own.layers[0][0])

    def project(self, shared: np.ndarray) -> np.ndarray:
        """What all targets' `logits` need of the shared features, (rows, features)."""
        return np.concatenate([self.shared(shared[rows]) for rows in _parts(len(shared))])

    def logits(self, target: int, projected: np.ndarray, index: np.ndarray, own: np.ndarray) -> np.ndarray:
        """(rows,) from the target's `own` features, whose rows are those at `index` of `projected`."""
        logits = np.empty(len(own), np.float32)
        ((weights, biases),) = self.own.layers
        # relu(x + b) is max(x, -b) + b, and the head's biases can take the addition.
        floor, ((first, first_biases), *rest) = -(biases + self.biases[target]), self.head.layers
        head = DenseNetwork([(first, first_biases - floor @ first), *rest])
        for rows in _parts(len(own)):
            hidden = own[rows] @ weights
            _add_shared(hidden, projected, index[rows], self.scales[target], floor)
            logits[rows] = head(hidden)[:, 0]
        return logits

    def save(self, group: h5py.Group) -> None:
        group["scales"], group["biases"] = self.scales, self.biases
        for name in ("shared", "own", "head"):
            getattr(self, name).save(group.create_group(name))

    @classmethod
    def load(cls, group: h5py.Group) -> "TargetNetwork":
        shared, own, head = (DenseNetwork.load(group[name]) for name in ("shared", "own", "head"))
        return cls(shared, own, group["scales"][()], group["biases"][()], head)

    @classmethod
    def from_format_1(cls, network: DenseNetwork, own_inputs: int, targets: int) -> "TargetNetwork":
        """There, one first layer took the shared features, the target's own, and a flag for each target."""
        (weights, biases), *head = network.layers
        shared, own, by_target = np.split(weights, [len(weights) - targets - own_inputs, len(weights) - targets])
        no_biases = np.zeros_like(biases)
        by_target = np.vstack([by_target, no_biases])
        parts = DenseNetwork([(shared, no_biases)]), DenseNetwork([(own, biases)])
        return cls(*parts, np.ones_like(by_target), by_target, DenseNetwork(head))


@numba.njit(nogil=True, cache=True)
def _add_shared(
    hidden: np.ndarray, projected: np.ndarray, index: np.ndarray, scales: np.ndarray, floor: np.ndarray
) -> None:
    """`hidden = max(hidden + projected[index] * scales, floor)` in one pass, where NumPy needs four."""
    for row in range(len(hidden)):
        own, shared = hidden[row], projected[index[row]]
        for unit in range(len(own)):
            value = own[unit] + shared[unit] * scales[unit]
            own[unit] = value if value > floor[unit] else floor[unit]


def _parts(rows: int) -> list[slice]:
    return [slice(first, first + _ROWS_PER_PRODUCT) for first in range(0, max(rows, 1), _ROWS_PER_PRODUCT)]


class Examples(NamedTuple):
    """Training rows. `track` numbers the experiment of the label, and `offset` undoes the bias of the sampling."""

    shared: np.ndarray
    own: np.ndarray
    target: np.ndarray
    track: np.ndarray
    offset: np.ndarray
    label: np.ndarray


def fit_target_network(examples: Examples, targets: int, steps: int, rng: np.random.Generator) -> TargetNetwork:
    keras, width = import_keras(), _SHARED_WIDTHS[-1]
    inputs = [keras.Input(array.shape[1:], dtype=array.dtype.name) for array in examples[:-1]]
    shared_input, own_input, target, track, offset = inputs
    standard_shared, standard_own = Standardiser(examples.shared), Standardiser(examples.own)
    shared, own, head = (dense_layers(widths, rng) for widths in (_SHARED_WIDTHS, [width], _HEAD_WIDTHS))
    vectors = keras.layers.Embedding(targets + 1, 2 * width, embeddings_initializer="zeros")
    # How many peaks a lab called is not to be learnt, so each experiment has an intercept that is then thrown away.
    intercepts = keras.layers.Embedding(int(examples.track.max()) + 1, 1, embeddings_initializer="zeros")

    scale, bias = keras.ops.split(vectors(target), 2, axis=-1)
    projected = keras.Sequential([standard_shared.layer(), *shared])(shared_input)
    hidden = keras.ops.relu(projected * (1 + scale) + own[0](standard_own.layer()(own_input)) + bias)
    logits = keras.Sequential(head)(hidden) + intercepts(track) + offset[:, None]
    loss = keras.losses.BinaryCrossentropy(from_logits=True)
    arrays = tuple(examples[:-1]), examples.label[:, None]
    fit_model(keras.Model(tuple(inputs), logits), arrays, loss, steps, rng, BATCH, _LEARNING_RATE, _WEIGHT_DECAY)

    scales, biases = np.split(vectors.get_weights()[0], 2, axis=1)
    trained_head = DenseNetwork([tuple(layer.get_weights()) for layer in head])
    return TargetNetwork(
        standard_shared.folded_into(shared), standard_own.folded_into(own), 1 + scales, biases, trained_head
    )
