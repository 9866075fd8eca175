"""How well scores rank observed peaks, and how well probabilities match their share.

`counts` says how many bins each label and score stand for. The default is one.
"""

import numpy as np

MAX_FALSE_POSITIVE_RATE = 0.05


def auprc(labels: np.ndarray, scores: np.ndarray, counts: np.ndarray | None = None) -> float:
    """Average precision; NaN without a positive."""
    from sklearn.metrics import average_precision_score

    return float(average_precision_score(labels, scores, sample_weight=counts)) if labels.any() else np.nan


def auprc_of_counts(counts: np.ndarray) -> float:
    """`auprc` from the numbers of negatives (row 0) and positives (row 1) at each score, lowest first."""
    false, true = np.cumsum(counts[:, ::-1], axis=1)
    return float(counts[1, ::-1] @ (true / np.maximum(true + false, 1)) / true[-1])


def pauc(labels: np.ndarray, scores: np.ndarray, counts: np.ndarray | None = None) -> float:
    """The area under the ROC curve up to 5% false positives, scaled so that chance is 0.5; NaN with one class."""
    from sklearn.metrics import roc_auc_score

    if labels.all() or not labels.any():
        return np.nan
    return float(roc_auc_score(labels, scores, sample_weight=counts, max_fpr=MAX_FALSE_POSITIVE_RATE))


def reliability(
    labels: np.ndarray, probabilities: np.ndarray, counts: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each tenth of the probability scale that is used: mean probability, share with a peak, share of bins."""
    tenth = np.minimum((probabilities * 10).astype(int), 9)
    weights = np.ones(len(labels)) if counts is None else counts
    bins = np.bincount(tenth, weights)
    used = bins > 0
    predicted, observed = (
        np.bincount(tenth, values * weights)[used] / bins[used] for values in (probabilities, labels)
    )
    return predicted, observed, bins[used] / bins.sum()


def calibration_error(labels: np.ndarray, probabilities: np.ndarray, counts: np.ndarray | None = None) -> float:
    """The mean gap between probability and observed share, over the tenths of `reliability`."""
    predicted, observed, weights = reliability(labels, probabilities, counts)
    return float(np.abs(predicted - observed) @ weights)
