"""Training the paper's two LightGBM variants for one rotation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.binning import MEAN
from epicast.genome.bins import BinSet, Span
from epicast.ocelot.inputs import Inputs
from epicast.ocelot.paper.features import FLANK, PaperTracks, Rotation, tree_columns, tree_features
from epicast.ocelot.paper.forest import MOST_LEAVES

TRAINING_BINS = 50_000
_SECOND_VARIANT_SHARE = 1.6
# Rows come from this much of a large panel, in short spans spread over all of it.
_MOST_BINS_READ, _SPAN_BINS = 1 << 21, 8192
_SHARED = {"objective": "regression", "num_leaves": MOST_LEAVES, "min_data_in_leaf": 20, "lambda_l2": 2.0}
_QUIET_AND_REPEATABLE = {"verbose": -1, "deterministic": True, "force_col_wise": True, "num_threads": 1}

# Features and labels.
Rows = tuple[np.ndarray, np.ndarray]


def labelled_spans(inputs: Inputs, bins: BinSet, cell: str, mark: str) -> list[Span]:
    """Pieces spread over those of `bins` in which the cell's mark was measured."""
    measured = inputs.measured[cell, mark].intersection(bins.spans)
    if not measured.spans:
        raise EpicastError(f"{mark} of {cell} was not measured on the chromosomes to train on. Exclude that cell.")
    return readable_pieces(inputs, measured)


def readable_pieces(inputs: Inputs, bins: BinSet) -> list[Span]:
    return [piece for span in bins.spread(_MOST_BINS_READ, _SPAN_BINS) for piece in inputs.pieces(span)]


def draw_bins(spans: Sequence[Span], count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """For each span, its share of `count` uniform draws with replacement, as offsets."""
    sizes = np.array([span.bins for span in spans])
    shares = rng.multinomial(count, sizes / sizes.sum())
    return [np.sort(rng.integers(size, size=share)) for size, share in zip(sizes, shares, strict=True)]


def draw_rows(
    inputs: Inputs, tracks: Sequence[tuple[str, str]], spans: Sequence[Span], drawn: Sequence[np.ndarray]
) -> np.ndarray:
    """The trees' features, (bins, features), at the bins from `draw_bins`."""
    columns = tree_columns(len(tracks), inputs.dna is not None)
    rows = np.empty((sum(map(len, drawn)), len(columns[0])), np.float32)
    first = 0
    for span, bins in zip(spans, drawn, strict=True):
        with inputs.window(span, FLANK) as window:
            channels = PaperTracks(window, "mmmn").channels(tracks)
        rows[first : first + len(bins)] = tree_features(channels, columns, bins)
        first += len(bins)
    return rows


def fit_boosters(
    inputs: Inputs,
    bins: BinSet,
    mark: str,
    feature_marks: Sequence[str],
    rotation: Rotation,
    rng: np.random.Generator,
    training_bins: int = TRAINING_BINS,
) -> list[Any]:
    """The variant with bagging and early stopping, and then the one of 50 plain rounds."""
    import lightgbm

    def dataset(cell: str, count: int) -> Rows:
        spans = labelled_spans(inputs, bins, cell, mark)
        drawn = draw_bins(spans, min(count, bins.bins), rng)
        labels = []
        for span, offsets in zip(spans, drawn, strict=True):
            with inputs.window(span) as window:
                labels.append(window.read(cell, mark, "mmmn")[MEAN, offsets])
        rows = draw_rows(inputs, rotation.tracks(cell, mark, feature_marks), spans, drawn)
        return rows, np.concatenate(labels)

    seed = int(rng.integers(1 << 30))
    training = dataset(rotation.training_cell, training_bins)
    bagged = fit_bagged(training, dataset(rotation.validation_cell, training_bins), seed)
    plain = lightgbm.Dataset(*dataset(rotation.training_cell, int(_SECOND_VARIANT_SHARE * training_bins)))
    return [bagged, lightgbm.train(_SHARED | _QUIET_AND_REPEATABLE | {"seed": seed}, plain, num_boost_round=50)]


def fit_bagged(training: Rows, validation: Rows, seed: int, **changes: object) -> Any:
    import lightgbm

    return lightgbm.train(
        _SHARED | _QUIET_AND_REPEATABLE | {"seed": seed, "bagging_fraction": 0.7, "bagging_freq": 1} | changes,
        lightgbm.Dataset(*training),
        num_boost_round=500,
        valid_sets=[lightgbm.Dataset(*validation)],
        callbacks=[lightgbm.early_stopping(20, verbose=False)],
    )
