"""Each sample's predicted binding in the same regions, and the regions that change most."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from epicast.epitome.differences.depth import union_of_peaks
from epicast.epitome.panel.peaks import Track
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.epitome.predictor import Predictor
from epicast.epitome.scope import Scope
from epicast.epitome.segments import region_scores
from epicast.errors import EpicastError
from epicast.execution import map_tasks
from epicast.genome.regions import PLACE_COLUMNS
from epicast.names import listed


def all_peaks(tracks: Sequence[Track], chroms: Sequence[str]) -> pd.DataFrame:
    merged = {chrom: pd.DataFrame(union_of_peaks(tracks, chrom)) for chrom in chroms}
    table = pd.concat(merged, names=["chrom"]).reset_index()[PLACE_COLUMNS]
    if table.empty:
        raise EpicastError(f"No sample has a peak on {listed(chroms, 5)}.")
    return table


def score_regions(predictor: Predictor, tracks: Mapping[str, Track], scope: Scope) -> dict[str, np.ndarray]:
    """By target, (regions, samples). NaN is no value."""
    scores = {target: np.full((scope.region_count, len(tracks)), np.nan, "f4") for target in predictor.targets}
    rows, predictors = scope.rows, [predictor.with_query({ACCESSIBILITY: track}) for track in tracks.values()]

    def score(task: tuple[str, int]) -> None:
        chrom, sample = task
        spans = scope.spans(chrom)
        for target, segments in predictors[sample].probabilities(chrom, scope.wanted(chrom)).items():
            scores[target][rows[chrom], sample] = region_scores(segments.values, *segments.overlapping(*spans))

    list(map_tasks(score, [(chrom, sample) for chrom in scope.chroms for sample in range(len(tracks))], "Predicting"))
    return scores


def rank_regions(
    scores: Mapping[str, pd.DataFrame], groups: Mapping[str, list[str]], top: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each target's `top` regions by their change between the groups' means, and a row per target on all of them."""
    regions, rows = [], []
    for target, table in scores.items():
        table = table.reset_index(drop=True)
        means = pd.DataFrame(
            {name: table[samples].to_numpy().mean(axis=1) for name, samples in groups.items()}
        ).dropna()
        highest = means.to_numpy().max(axis=1)
        change = pd.Series(highest - means.to_numpy().min(axis=1), means.index)
        largest = change.nlargest(top)
        chosen = table.loc[largest.index]
        chosen.insert(len(PLACE_COLUMNS), "change", largest)
        chosen.insert(0, "target", target)
        higher_in = means.loc[largest.index].idxmax(axis=1).where(largest > 0)
        chosen.insert(len(chosen.columns.drop("name", errors="ignore")), "higher_in", higher_in)
        regions.append(chosen)
        turnover = change.sum() / highest.sum() if highest.any() else np.nan
        rows.append({"target": target, "turnover": turnover, "mean_change": change.mean(), "regions": len(change)})
    if not rows:
        columns = ["target", *PLACE_COLUMNS, "change", "higher_in"]
        return pd.DataFrame(columns=columns), pd.DataFrame(columns=["target", "turnover", "mean_change", "regions"])
    if not any(row["regions"] for row in rows):
        raise EpicastError("No region has a value in every sample. Check that they all cover the regions' chromosomes.")
    return pd.concat(regions, ignore_index=True), pd.DataFrame(rows)
