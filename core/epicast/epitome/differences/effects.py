"""How open each factor's sites are in each sample, and whether a difference is more than technique would give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from epicast.epitome.differences.sites import Sites

SIGNIFICANT = 0.05
FEWEST_SITES = 20
BY_PEAKS, BY_MOTIF = "ChIP-seq", "motif"
_PSEUDO_COUNT = 5
# A factor is judged against sites that it does not bind, or one with as many as CTCF would be its own background.
# Its own count a little, for the kinds of site that it binds nearly all of.
_WEIGHT_OF_OWN_SITES = 0.1
# The standard deviation of effects between two experiments on one cell type. It grows with their disagreement at the
# sites that all cells have open. docs/benchmarks-differences.md names the pairs on which both numbers were chosen.
_LEAST_SPREAD, _SPREAD_PER_DISAGREEMENT = 0.08, 0.5


@dataclass(frozen=True)
class Activities:
    """Make one with `measure_activities`. Both tables are factors by samples, and NaN where sites are too few.

    `values` is log2 of how many of a factor's sites a sample has open, over the number expected from how it treats
    other sites of their kinds. `variances` is what counting alone adds to that.
    """

    sites: Sites
    values: pd.DataFrame
    variances: pd.DataFrame

    def variance_between_experiments(self, first: Sequence[str], second: Sequence[str]) -> pd.Series:
        """By factor, what assays, callers and the replicates' own differences add to the variance of an effect."""
        sites = self.sites
        before, after = (self._share(sites.is_strong, samples)[sites.is_common] for samples in (first, second))
        differing, either, disagreement = np.abs(after - before), after + before, pd.Series(0.0, self.values.index)
        for name, factor in sites.factors.items():
            weights = np.where(sites.unpack(factor.bound)[sites.is_common], _WEIGHT_OF_OWN_SITES, 1)
            disagreement[name] = weights @ differing / max(weights @ either, 1)
        of_replicates = sum(self.values[samples].var(axis=1).fillna(0) / len(samples) for samples in (first, second))
        return of_replicates + (_LEAST_SPREAD + _SPREAD_PER_DISAGREEMENT * disagreement) ** 2

    def contrast(
        self, first: Sequence[str], second: Sequence[str], factors: Sequence[str], further_variance: pd.Series | float
    ) -> pd.DataFrame:
        """By factor: the `effect` from the `first` samples to the `second`, its `z`, and its sites gained and lost."""
        effect = self.values[second].mean(axis=1) - self.values[first].mean(axis=1)
        of_counting = sum(self.variances[samples].mean(axis=1) / len(samples) for samples in (first, second))
        table = pd.DataFrame({"effect": effect, "z": effect / np.sqrt(of_counting + further_variance)}).loc[factors]
        return table.assign(
            gained=self._count_bound(factors, self._only_in(second, first)),
            lost=self._count_bound(factors, self._only_in(first, second)),
            sites=self._count_bound(factors, np.ones(len(self.sites.kind), bool)),
        )

    def _only_in(self, samples: Sequence[str], others: Sequence[str]) -> np.ndarray:
        """The sites that are strong in most of `samples`, and have not even a weak peak in most of the `others`."""
        return (self._share(self.sites.is_strong, samples) > 0.5) & (self._share(self.sites.is_open, others) < 0.5)

    def _share(self, by_sample: np.ndarray, samples: Sequence[str]) -> np.ndarray:
        return np.asarray(by_sample[:, np.isin(self.sites.samples, samples)].mean(axis=1))

    def _count_bound(self, factors: Sequence[str], chosen: np.ndarray) -> list[int]:
        bits = np.packbits(chosen)
        return [int(np.unpackbits(self.sites.factors[name].bound & bits).sum()) for name in factors]


def measure_activities(sites: Sites) -> Activities:
    """Each factor is set against the sites where it is known, so a hole in the panel favours no sample."""
    totals: dict[tuple[bytes, bool], np.ndarray] = {}
    kinds = {False: sites.kind, True: sites.kind * (sites.gc.max() + 1) + sites.gc}
    rows = []
    for factor in sites.factors.values():
        kind, key = kinds[factor.by_motif], (factor.known.tobytes(), factor.by_motif)
        if key not in totals:
            known = sites.unpack(factor.known)
            totals[key] = _count_by_kind(sites.is_open[known], kind[known], kind.max() + 1)
        bound = np.flatnonzero(sites.unpack(factor.bound))
        rows.append(_activity(sites.is_open[bound], kind[bound], totals[key]))
    values, variances = (pd.DataFrame(part, list(sites.factors), sites.samples) for part in np.swapaxes(rows, 0, 1))
    return Activities(sites, values, variances)


def _count_by_kind(is_open: np.ndarray, kind: np.ndarray, kinds: int) -> np.ndarray:
    """(kinds, samples): the open sites."""
    return np.column_stack([np.bincount(kind, column, kinds) for column in is_open.T])


def _activity(is_open: np.ndarray, kind: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """(2, samples): the value and its variance, from a factor's sites and the `totals` of all sites by kind."""
    samples = is_open.shape[1]
    if len(is_open) < FEWEST_SITES:
        return np.full((2, samples), np.nan)
    own = _count_by_kind(is_open, kind, len(totals))
    background = totals - (1 - _WEIGHT_OF_OWN_SITES) * own
    shares = background / np.maximum(background.sum(axis=1, keepdims=True), _WEIGHT_OF_OWN_SITES)
    expected = own.sum(axis=1) @ shares
    values = np.log2((own.sum(axis=0) + _PSEUDO_COUNT) / (expected + _PSEUDO_COUNT))
    residuals = is_open - is_open.sum(axis=1, keepdims=True) * shares[kind]
    # A site's residuals add up to 0 over the samples, so those of two samples are not independent.
    squares = np.square(residuals).sum(axis=0) * samples / (samples - 1)
    return np.array([values, squares / np.square((expected + _PSEUDO_COUNT) * np.log(2))])


def between_groups(activities: Activities, groups: Mapping[str, list[str]]) -> pd.DataFrame:
    """A row per `target`, clearest first, for the two groups that differ most in it: the later less the earlier."""
    means = pd.DataFrame({name: activities.values[samples].mean(axis=1) for name, samples in groups.items()})
    order = np.argsort(means.fillna(0).to_numpy(), axis=1, kind="stable")
    extremes = np.sort(order[:, [0, -1]], axis=1)
    pairs, parts = list(combinations(enumerate(groups), 2)), []
    for (early, first), (late, second) in pairs:
        if factors := list(means.index[(extremes == [early, late]).all(axis=1)]):
            variance = activities.variance_between_experiments(groups[first], groups[second])
            table = activities.contrast(groups[first], groups[second], factors, variance)
            rises, differs = table["effect"] > 0, table["effect"].abs() > 0
            table["higher_in"] = rises.map({True: second, False: first}).where(differs)
            table["lower_in"] = rises.map({True: first, False: second}).where(differs)
            parts.append(table)
    table = _with_q_values(pd.concat(parts), activities.sites, tries=len(pairs))
    table = table.sort_values("z", key=abs, ascending=False, kind="stable", ignore_index=True)
    return table[["target", "higher_in", "effect", "q_value", "gained", "lost", "lower_in", "sites", "evidence"]]


def against_the_rest(activities: Activities) -> pd.DataFrame:
    """A row per `cluster` and `target`, from the most raised: each sample against all the others.

    Clusters share one assay and one list of peaks, and are no replicates, so little but counting parts them by chance.
    """
    samples, factors = activities.sites.samples, list(activities.values.index)
    parts = (
        activities.contrast([other for other in samples if other != sample], [sample], factors, _LEAST_SPREAD**2)
        .sort_values("z", ascending=False, kind="stable")
        .assign(cluster=sample)
        for sample in samples
    )
    table = _with_q_values(pd.concat(parts), activities.sites, tries=1)
    return table[["cluster", "target", "effect", "q_value", "gained", "lost", "sites", "evidence"]]


def _with_q_values(table: pd.DataFrame, sites: Sites, tries: int) -> pd.DataFrame:
    """Motifs are corrected apart, so that giving DNA changes nothing for the other factors."""
    from scipy.stats import false_discovery_control, norm

    table = table.rename_axis("target").reset_index()
    table["evidence"] = [BY_MOTIF if sites.factors[name].by_motif else BY_PEAKS for name in table["target"]]
    p_values = (2 * tries * table["z"].dropna().abs().map(norm.sf)).clip(upper=1)
    return table.assign(q_value=p_values.groupby(table["evidence"]).transform(false_discovery_control))
