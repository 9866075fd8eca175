"""Comparing methods over many tracks: the ENCODE Imputation Challenge's ranking, and paired Wilcoxon tests."""

import itertools
import logging
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from epicast.errors import EpicastError
from epicast.io.outputs import write_table
from epicast.io.text import StrPath
from epicast.names import listed
from epicast.ocelot.analyses.score_tables import KEYS, ScoreTable, read_scores
from epicast.ocelot.metrics import MEANINGS, METRICS
from epicast.reporting.report import Report
from epicast.reporting.results import job_results

log = logging.getLogger(__name__)

MAX_METHODS = 50
BOOTSTRAPS = 10
SIGNIFICANT = 0.01
# The challenge had no Match1, Catch1obs or Catch1imp.
_RANKED_METRICS = METRICS[:9]
_WORST_SHARE = 0.5
_MOST_METHODS_DRAWN = 10


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns.

    Attributes
    ----------
    ranking
        A row per method, the best first: `rank` (its second best over the bootstraps), `best_rank`, `worst_rank`,
        `score` (lower is better), `tracks`, and each metric's median.
    tests
        A row per metric and ordered pair: `method`, `other`, `metric`, the `tracks` that both have, the method's
        `wins`, and the one-sided `p_value` that it is better.
    """

    ranking: pd.DataFrame
    tests: pd.DataFrame


def compare(
    tables: Iterable[ScoreTable] | pd.DataFrame, output: StrPath | None = None, seed: int = 0, report: bool = True
) -> Comparison:
    """Rank methods and test each pair, and with `output` write `ranking.tsv`, `tests.tsv` and a report.

    Parameters
    ----------
    tables
        Files or (name, file) pairs, or a data frame with `method`, `track` and metrics. See `read_scores`.
        A column `bootstrap` holds scores on resampled regions, as in the challenge; the tests take their mean.
        Without it, the ranking resamples the tracks.
    """
    tables = tables if isinstance(tables, pd.DataFrame) else list(tables)
    files = [table[1] if isinstance(table, tuple) else table for table in tables]
    with job_results(output, report, files) as results:
        scores = read_scores(tables)
        by_track = scores.drop(columns="bootstrap").groupby(["method", "track"]).mean()
        _check_comparable(by_track)
        ranking = _rank(scores, seed).join(by_track.groupby("method").median()).reset_index()
        result = Comparison(ranking, _test_pairs(by_track, list(ranking["method"])))
        results.write_tables(ranking=result.ranking)
        if results.folder:
            write_table(result.tests, results.folder / "tests.tsv", digits=12)
        results.write_report(lambda: _report(result, results.notes))
    return result


def _check_comparable(by_track: pd.DataFrame) -> None:
    methods = by_track.index.unique("method")
    if not 2 <= len(methods) <= MAX_METHODS:
        raise EpicastError(f"A comparison needs 2 to {MAX_METHODS} methods, but the tables have: {listed(methods, 5)}.")
    if by_track.columns.intersection(_RANKED_METRICS).empty:
        raise EpicastError(f"The tables have no value for any of {listed(_RANKED_METRICS)}.")
    counts = by_track.groupby("track").size()
    shared = by_track.index[by_track.index.get_level_values("track").isin(counts.index[counts > 1])]
    if alone := list(methods.difference(shared.unique("method"))):
        raise EpicastError(
            f"'{alone[0]}' shares no track with another method. Name each table's track: --table NAME=FILE."
        )
    if incomplete := list(counts.index[counts < len(methods)]):
        log.warning(
            "%d of %d tracks lack a method (%s). It ranks last there, and is not tested there. Where evaluate's "
            "tables are of one track, give them one name with --table.",
            *(len(incomplete), len(counts), listed(incomplete, 3)),
        )
    if 0.5 ** len(counts) >= SIGNIFICANT:
        log.warning("With only %d track(s), no test can reach p < %g.", len(counts), SIGNIFICANT)


def _losses(scores: pd.DataFrame) -> pd.DataFrame:
    """Metrics with the sign that makes lower better."""
    return scores * [1 if metric.startswith("mse") else -1 for metric in scores]


def _rank(scores: pd.DataFrame, seed: int) -> pd.DataFrame:
    entrants, contest = scores["method"].nunique() + 1, ["bootstrap", "track"]
    losses = _losses(scores.set_index(KEYS).filter(_RANKED_METRICS))
    ranks = losses.groupby(contest).rank(na_option="bottom")
    # Rounded, so that equal products of ranks tie whatever their order.
    totals = np.log(ranks / entrants).sum(axis=1).round(9)
    shares = (totals.groupby(contest).rank() / entrants).unstack("method").fillna(1).clip(upper=_WORST_SHARE)
    if scores["bootstrap"].nunique() > 1:
        means = shares.groupby("bootstrap").mean()
    else:
        draws = np.random.default_rng(seed).integers(len(shares), size=(BOOTSTRAPS, len(shares)))
        means = pd.DataFrame([shares.iloc[rows].mean() for rows in draws])
    places = np.sort(means.round(9).rank(axis=1).to_numpy(), axis=0)
    ranking = pd.DataFrame({"rank": places[1], "best_rank": places[0], "worst_rank": places[-1]}, shares.columns)
    ranking = ranking.assign(score=shares.mean(), tracks=scores.groupby("method")["track"].nunique())
    return ranking.sort_values(["rank", "score"])


def _test_pairs(by_track: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    from scipy.stats import wilcoxon

    losses, rows = _losses(by_track), []
    for method, other in itertools.permutations(methods, 2):
        for metric, column in (losses.loc[other] - losses.loc[method]).items():
            gains = column.dropna().to_numpy()
            p_value = wilcoxon(gains, alternative="greater").pvalue if gains.any() else np.nan
            rows.append((method, other, metric, len(gains), np.count_nonzero(gains > 0), p_value))
    return pd.DataFrame(rows, columns=["method", "other", "metric", "tracks", "wins", "p_value"])


def _opening(result: Comparison) -> list[str]:
    ranking, tests = result.ranking, result.tests
    best, clear = ranking["method"][0], tests[tests["p_value"] < SIGNIFICANT]
    first = f"{best} ranks first of {len(ranking)} methods, over {ranking['tracks'].max()} tracks"
    if best == "average":
        first += ", so the others lose to the plain average of the reference cells"
    second, wins = ranking["method"][1], clear.groupby(["method", "other"]).size()
    ahead, behind = wins.get((best, second), 0), wins.get((second, best), 0)
    return [
        f"{first}.",
        f"Against the next, {second}, it is clearly better (p < {SIGNIFICANT}, which takes at least seven tracks) on "
        f"{ahead} of {tests['metric'].nunique()} metrics, and clearly worse on {behind}.",
        "The ranks are in ranking.tsv, and the tests of every pair in tests.tsv.",
    ]


def _report(result: Comparison, notes: list[str]) -> Report:
    report, best, tests = Report("Comparison of methods"), result.ranking["method"][0], result.tests
    ranking = result.ranking
    report.lead(*_opening(result))
    report.heading("Which method ranks first")
    report.paragraph(
        "The ranking was repeated on resampled data. As in the ENCODE Imputation Challenge, a method's rank is its "
        "second best in those repeats. The score sums up its places on all tracks, and lower is better. Each metric is "
        "the median over the tracks: lower is better for the squared errors (mse), and higher for the rest."
    )
    report.table(ranking.rename(columns={"best_rank": "best rank", "worst_rank": "worst rank"}))
    report.heading("Where its lead is clear")
    others, metrics = list(result.ranking["method"][1:_MOST_METHODS_DRAWN]), list(tests["metric"].unique())
    caption = (
        f"The share of tracks on which {best} is better. One-sided Wilcoxon tests, not corrected for their number: "
        "* p < 0.01 and ** p < 0.001 for it, † p < 0.01 for the other method."
    )
    pairs = tests.set_index(["method", "other", "metric"]).sort_index()
    with report.figure("comparison", caption, (9, 1.7 + 0.45 * len(others))) as figure:
        axes, shares = figure.subplots(), (pairs["wins"] / pairs["tracks"])[best].unstack().loc[others, metrics]
        image = axes.imshow(shares, cmap="PuOr", vmin=-0.25, vmax=1.25, aspect="auto")
        for (row, other), (column, metric) in itertools.product(enumerate(others), enumerate(metrics)):
            ahead, behind = pairs["p_value"][best, other, metric], pairs["p_value"][other, best, metric]
            stars = "*" * sum(ahead < level for level in (SIGNIFICANT, 0.001)) + "†" * int(behind < SIGNIFICANT)
            share = shares.iloc[row, column]
            axes.text(column, row, "NA" if np.isnan(share) else f"{share:.0%}{stars}", ha="center", va="center")
        image.set_alpha(0.7)
        axes.set_xticks(range(len(metrics)), metrics, rotation=35, ha="right")
        axes.set_yticks(range(len(others)), [f"against {other[:30]}" for other in others])
        axes.set_title(f"Tracks on which {best[:40]} is better")
    report.heading("Each method against each other")
    report.paragraph(f"Of the {len(metrics)} metrics, on how many the row's method is ahead at p < {SIGNIFICANT}.")
    ahead_on = (tests["p_value"] < SIGNIFICANT).groupby([tests["method"], tests["other"]]).sum().unstack()
    order = list(result.ranking["method"])
    report.table(ahead_on.loc[order, order].add_prefix("over ").rename_axis(columns=None).reset_index())
    report.heading("What the metrics mean")
    report.facts({metric: MEANINGS[metric] for metric in metrics})
    report.notes(notes)
    return report
