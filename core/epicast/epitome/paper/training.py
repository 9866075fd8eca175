"""Training the published network: sampling, rotation of the label cell, masked loss and early stopping."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.panel.split import Split
from epicast.epitome.panel.view import Chromosome, Panel
from epicast.epitome.paper.method import Channels, PaperMethod
from epicast.errors import EpicastError
from epicast.execution import map_tasks, progress_bar
from epicast.network import DenseNetwork, compile_model, import_keras, train_steps

BATCH_SIZE = 64
FEWEST_BATCHES, MOST_BATCHES, BATCHES_PER_CHECK, PATIENCE = 800, 5000, 200, 5
STOPPING_BINS = 1000
NEGATIVES_PER_POSITIVE = 10


class Examples(NamedTuple):
    inputs: np.ndarray
    # 0 or 1 for each target, and -1 where the label cell did not measure it.
    labels: np.ndarray


def undersample(is_positive: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Indices of all positives and ten times as many negatives."""
    positives, negatives = np.flatnonzero(is_positive), np.flatnonzero(~is_positive)
    wanted = NEGATIVES_PER_POSITIVE * len(positives) if len(negatives) else 0
    return np.r_[positives, rng.choice(negatives, wanted)]


def oversample(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Indices of all of (bins, targets), then further draws of each target whose IRLbl exceeds the mean."""
    counts = labels.sum(axis=0)
    present = np.flatnonzero(counts)
    imbalance = counts.max() / counts[present]
    draws = [np.arange(len(labels))]
    for target, ratio in zip(present, imbalance / imbalance.mean() if len(present) else (), strict=True):
        if ratio > 1:
            draws.append(rng.choice(np.flatnonzero(labels[:, target]), int(10 * ratio) * counts[target]))
    return np.concatenate(draws)


def train_paper(
    panel: Panel, targets: list[str], similarity: Sequence[str], radii: Sequence[int], split: Split, seed: int
) -> PaperMethod:
    references = {target: panel.references(target, similarity) for target in targets}
    cells = {cell: [target for target in targets if cell in references[target]] for cell in panel.cells}
    channels = Channels({cell: own for cell, own in cells.items() if own}, tuple(similarity), tuple(radii))
    panel = panel.only(channels.cells).only_assays([*targets, *similarity])
    sizes = np.array([panel.genome.sizes[chrom] for chrom in split.training])
    positions = np.ceil(MOST_BATCHES * BATCH_SIZE / len(channels.cells) * sizes / sizes.sum()).astype(int)

    def examples(task: tuple[str, int]) -> Examples:
        rng = np.random.default_rng([seed, panel.genome.names.index(task[0])])
        return _examples(channels, panel.read(task[0]), targets, task[1], rng)

    tasks = [*zip(split.training, positions.tolist(), strict=True), (split.stopping, 20 * STOPPING_BINS)]
    *parts, stopping = map_tasks(examples, tasks, "Sampling")
    training = Examples(*map(np.concatenate, zip(*parts, strict=True)))
    if not (training.labels > 0).any():
        raise EpicastError(f"The references have no {' or '.join(targets)} peaks on the training chromosomes.")
    network = _fit(channels, training, stopping if len(stopping.labels) else training, np.random.default_rng(seed))
    return PaperMethod(channels, targets, network)


def _examples(
    channels: Channels, chromosome: Chromosome, targets: list[str], positions: int, rng: np.random.Generator
) -> Examples:
    """Draw bins, and give each once with every reference as the label cell, which stays among the inputs."""
    length = chromosome.bins
    tracks = {assay: channels.tracks(chromosome, assay) for assay in (*targets, *channels.assays)}
    any_peak = marked_bins((peaks for by_cell in tracks.values() for peaks in by_cell.values()), length)
    candidates = np.flatnonzero(any_peak & ~chromosome.blacklisted)
    bound = np.column_stack([marked_bins(tracks[target].values(), length)[candidates] for target in targets])
    drawn = undersample(bound[:, 0], rng) if len(targets) == 1 else oversample(bound, rng)
    bins = np.sort(candidates[rng.permutation(drawn)[:positions]])
    inputs, labels = [np.empty((0, sum(channels.widths)), np.float16)], [np.empty((0, len(targets)), np.int8)]
    for cell in channels.cells:
        known = [cell in tracks[target] for target in targets]
        if any(known) and all(cell in tracks[assay] for assay in channels.assays):
            query = {assay: tracks[assay][cell] for assay in channels.assays}
            inputs.append(channels.inputs(chromosome, query, bins).astype(np.float16))
            labels.append(np.full((len(bins), len(targets)), -1, np.int8))
            for column in np.flatnonzero(known):
                labels[-1][:, column] = marked_bins([tracks[targets[column]][cell]], length)[bins]
    return Examples(np.concatenate(inputs), np.concatenate(labels))


def masked_loss(labels: Any, logits: Any) -> Any:
    """Sigmoid cross-entropy, summed over the targets that the label cell has."""
    ops = import_keras().ops
    labels = ops.cast(labels, "float32")
    losses = ops.binary_crossentropy(ops.relu(labels), logits, from_logits=True)
    return ops.sum(ops.where(labels >= 0, losses, 0.0), axis=-1)


def _fit(channels: Channels, training: Examples, stopping: Examples, rng: np.random.Generator) -> DenseNetwork:
    keras = import_keras()

    def dense(width: int, activation: str | None) -> Any:
        initializer = keras.initializers.GlorotUniform(int(rng.integers(1 << 30)))
        return keras.layers.Dense(width, activation, kernel_initializer=initializer)

    inputs, edges = keras.Input((sum(channels.widths),)), np.cumsum([0, *channels.widths]).tolist()
    first, second = ([dense(max(width // by, 1), "tanh") for width in channels.widths] for by in (2, 4))
    outputs = [second[cell](first[cell](inputs[:, edges[cell] : edges[cell + 1]])) for cell in range(len(first))]
    head = dense(training.labels.shape[1], None)
    model = keras.Model(inputs, head(keras.ops.concatenate(outputs, axis=1)))
    compile_model(model, keras.optimizers.Adam(1e-3), masked_loss)

    best, checks_without_gain = np.inf, 0
    with progress_bar("Training", MOST_BATCHES) as bar:
        for done in range(BATCHES_PER_CHECK, MOST_BATCHES + 1, BATCHES_PER_CHECK):
            train_steps(model, training, rng.integers(len(training.labels), size=(BATCHES_PER_CHECK, BATCH_SIZE)))
            bar.update(BATCHES_PER_CHECK)
            rows = rng.integers(len(stopping.labels), size=STOPPING_BINS * len(channels.cells))
            loss = float(keras.ops.mean(masked_loss(stopping.labels[rows], model(stopping.inputs[rows]))))
            best, checks_without_gain = (loss, 0) if loss < best else (best, checks_without_gain + 1)
            if checks_without_gain >= PATIENCE and done >= FEWEST_BATCHES:
                break

    layers = []
    for side_by_side in (first, second, [head]):
        weights, biases = zip(*(layer.get_weights() for layer in side_by_side), strict=True)
        layers.append((block_diag(*weights), np.concatenate(biases)))
    return DenseNetwork(layers, "tanh")
