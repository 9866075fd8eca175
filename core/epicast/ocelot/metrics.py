"""The 12 metrics of the ENCODE Imputation Challenge and the Ocelot paper, on arrays of bins."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

MEANINGS = {
    "mse": "mean squared error over all bins",
    "pearson": "correlation of the values, which the highest peaks decide",
    "spearman": "correlation of the ranks, which the background decides",
    "mse_promoters": "squared error in promoters",
    "mse_genes": "squared error in genes",
    "mse_enhancers": "squared error in enhancers",
    "mse_variance": "squared error, weighted by how much the reference cells differ",
    "mse_1obs": "squared error in the highest 1% of the measured bins",
    "mse_1imp": "squared error in the highest 1% of the predicted bins",
    "match1": "share of the highest 1% that both tracks have in common",
    "catch1obs": "share of the highest 1% measured that is in the highest 5% predicted",
    "catch1imp": "share of the highest 1% predicted that is in the highest 5% measured",
}
METRICS = tuple(MEANINGS)
_BLOCK = 1 << 22


def score(
    observed: np.ndarray, predicted: np.ndarray, weights: Mapping[str, np.ndarray] | None = None
) -> dict[str, float]:
    """All of `METRICS` for two (bins,) arrays without NaN.

    `weights` holds a (bins,) mask for any of 'promoters', 'genes' and 'enhancers', and the references'
    'variance'. A metric without its weights, and a correlation with a constant track, is NaN.
    The top 1% and 5% hold exactly that many bins, at least one; among ties the earlier bins are taken.
    """

    def mse(weight: np.ndarray | None) -> float:
        total = count = 0.0
        for block in _blocks(len(observed)):
            errors = np.square(observed[block].astype(np.float64) - predicted[block])
            total += errors.sum() if weight is None else errors @ weight[block]
            count += len(errors) if weight is None else weight[block].sum(dtype=np.float64)
        return float(total / count) if count else np.nan

    def found(wanted: np.ndarray, among: np.ndarray) -> float:
        return float(np.count_nonzero(wanted & among) / np.count_nonzero(wanted))

    observed_1, observed_5, predicted_1, predicted_5 = (
        _top(values, percent) for values in (observed, predicted) for percent in (1, 5)
    )
    scores = dict.fromkeys(METRICS, np.nan) | {f"mse_{name}": mse(weight) for name, weight in (weights or {}).items()}
    return scores | {
        "mse": mse(None),
        "pearson": pearson(observed, predicted),
        "spearman": _pearson(_ranks(observed), _ranks(predicted), len(observed)),
        "mse_1obs": mse(observed_1),
        "mse_1imp": mse(predicted_1),
        "match1": found(observed_1, predicted_1),
        "catch1obs": found(observed_1, predicted_5),
        "catch1imp": found(predicted_1, observed_5),
    }


def pearson(first: np.ndarray, second: np.ndarray, if_constant: float = np.nan) -> float:
    """Pearson's correlation of two arrays of one shape."""
    first, second = first.ravel(), second.ravel()
    if len(first) == 0 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return if_constant
    means = first.mean(dtype=np.float64), second.mean(dtype=np.float64)
    return _pearson(lambda block: first[block] - means[0], lambda block: second[block] - means[1], len(first))


def _pearson(first: Callable[[slice], np.ndarray], second: Callable[[slice], np.ndarray], length: int) -> float:
    """From functions that give centred blocks, so that a genome needs no second copy."""
    products = np.zeros((2, 2))
    for block in _blocks(length):
        pair = np.array([first(block), second(block)], np.float64)
        products += pair @ pair.T
    spread = np.sqrt(products[0, 0] * products[1, 1])
    return float(products[0, 1] / spread) if spread else np.nan


def ranks(values: np.ndarray) -> np.ndarray:
    """Centred ranks of an array that may be copied."""
    return _ranks(values)(slice(None))


def _ranks(values: np.ndarray) -> Callable[[slice], np.ndarray]:
    """Centred ranks, with ties sharing their mean."""
    ordered = np.sort(values)

    def of(block: slice) -> np.ndarray:
        distinct, inverse = np.unique(values[block], return_inverse=True)
        below, up_to = ordered.searchsorted(distinct, "left"), ordered.searchsorted(distinct, "right")
        return ((below + up_to - len(values)) / 2)[inverse]

    return of


def _top(values: np.ndarray, percent: int) -> np.ndarray:
    count = max(1, len(values) * percent // 100)
    threshold = np.partition(values, -count)[-count]
    top: np.ndarray = values > threshold
    top[np.flatnonzero(values == threshold)[: count - np.count_nonzero(top)]] = True
    return top


def _blocks(length: int) -> Iterator[slice]:
    return (slice(first, first + _BLOCK) for first in range(0, length, _BLOCK))
