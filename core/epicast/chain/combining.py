"""From a sequence score and a cell's score to one: by rule, by a fit to known peaks, and for variants."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.genome.chromosomes import chrom_key
from epicast.genome.variant_priority import priority

FOLDS = 5
FEWEST_OF_EACH_CLASS = 10
# Epitome's probabilities are rounded to 0.0001, so that 0 means less than half of that.
_LEAST_PROBABILITY = 5e-5


class Fit(NamedTuple):
    """The combined probability of every region, and a row of `gain.tsv`."""

    combined: np.ndarray
    gain: dict[str, float]


def geometric_mean(sequence: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """The rule without known peaks: high only where both scores are."""
    return np.sqrt(sequence * cell)


def peak_labels(regions: pd.DataFrame, peaks: pd.DataFrame) -> np.ndarray:
    """1 for a region that overlaps a peak and 0 for another. NaN on a chromosome without any: it was not measured."""
    labels = np.full(len(regions), np.nan)
    by_chrom = dict(list(peaks.sort_values("start").groupby(peaks["chrom"].map(chrom_key))))
    for chrom, rows in regions.groupby("chrom").indices.items():
        if (own := by_chrom.get(chrom_key(str(chrom)))) is not None:
            reach = np.r_[0, np.maximum.accumulate(own["end"].to_numpy())]
            begun = np.searchsorted(own["start"].to_numpy(), regions["end"].to_numpy()[rows])
            labels[rows] = reach[begun] > regions["start"].to_numpy()[rows]
    return labels


def held_out_folds(regions: pd.DataFrame) -> np.ndarray:
    """Each region's fold: a fifth of the regions in genome order, so that neighbours are held out together."""
    place = regions.groupby(["chrom", "start"]).ngroup().to_numpy()
    return place * FOLDS // (place.max() + 1)


def fit_combination(
    regions: pd.DataFrame, sequence: np.ndarray, cell: np.ndarray, labels: np.ndarray, what: str
) -> Fit:
    """Logistic regression on the two scores' log odds, over the regions that have both and a label.

    The fit is judged by auPRC on held-out folds, and then made on all those regions. `gain` is its auPRC
    less that of the better single score.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import average_precision_score
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    clipped = np.clip(np.column_stack([sequence, cell]), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    log_odds = np.log(clipped / (1 - clipped))
    scored = ~np.isnan(log_odds).any(axis=1)
    used = scored & ~np.isnan(labels)
    bound = labels[used] > 0
    if min(bound.sum(), (~bound).sum()) < FEWEST_OF_EACH_CLASS:
        raise EpicastError(
            f"{what} overlap {bound.sum():,} of the {len(bound):,} scored regions on their chromosomes. A fit needs "
            f"at least {FEWEST_OF_EACH_CLASS} regions with a peak and {FEWEST_OF_EACH_CLASS} without."
        )
    folds = held_out_folds(regions[used])
    if min(len(set(folds[bound])), len(set(folds[~bound]))) < 2:
        raise EpicastError(
            f"{what}: the regions with a peak, or those without, lie too close together to hold any out."
        )

    regression = LogisticRegression()
    held_out = cross_val_predict(regression, log_odds[used], bound, cv=PredefinedSplit(folds), method="predict_proba")
    regression.fit(log_odds[used], bound)
    combined = np.full(len(regions), np.nan)
    combined[scored] = regression.predict_proba(log_odds[scored])[:, 1]

    rivals = {"sequence": sequence, "cell": cell, "rule": geometric_mean(sequence, cell)}
    auprc = {f"auprc_{name}": average_precision_score(bound, scores[used]) for name, scores in rivals.items()}
    fitted = average_precision_score(bound, held_out[:, 1])
    gain = {
        "regions": len(bound),
        "with_peak": int(bound.sum()),
        **auprc,
        "auprc_fitted": fitted,
        "gain": fitted - max(auprc["auprc_sequence"], auprc["auprc_cell"]),
        "sequence_weight": regression.coef_[0, 0],
        "cell_weight": regression.coef_[0, 1],
        "intercept": regression.intercept_[0],
    }
    return Fit(combined, gain)


def ranks(scores: pd.Series) -> pd.Series:
    """1 for the highest. Equal scores share a rank, and NaN has none."""
    return scores.rank(method="min", ascending=False).astype("Int64")


def rank_variants(variants: pd.DataFrame, binding: pd.Series) -> pd.DataFrame:
    """Add `priority` and `rank` to a table with `effect`, and put the highest first."""
    ranked = variants.assign(priority=priority(binding.to_numpy(), variants["effect"].to_numpy()))
    return ranked.assign(rank=ranks(ranked["priority"])).sort_values("rank", kind="stable", ignore_index=True)
