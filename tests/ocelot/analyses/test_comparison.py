import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata, wilcoxon

from epicast import EpicastError
from epicast.ocelot.analyses.comparison import compare
from epicast.ocelot.metrics import METRICS


def random_scores(methods="abcd", tracks=6, bootstraps=10, seed=0):
    keys = pd.MultiIndex.from_product([list(methods), range(tracks), range(bootstraps)])
    values = np.random.default_rng(seed).integers(5, size=(len(keys), len(METRICS)))
    return pd.DataFrame(values, keys.set_names(["method", "track", "bootstrap"]), METRICS).reset_index()


def slow_ranks(scores):
    """The challenge's rule, with exact products of ranks in place of sums of logarithms."""
    methods, places = sorted(set(scores["method"])), []
    for _, bootstrap in scores.groupby("bootstrap"):
        totals = dict.fromkeys(methods, 0)
        for _, rows in bootstrap.groupby("track"):
            ranks = [rankdata(-rows[name] if name in ("pearson", "spearman") else rows[name]) for name in METRICS[:9]]
            found = dict(zip(rows["method"], rankdata(math.prod(ranks)), strict=True))
            for method in methods:
                totals[method] += min((len(methods) + 1) / 2, found.get(method, 99))
        places.append(rankdata(list(totals.values())))
    return dict(zip(methods, np.sort(places, axis=0)[1], strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_ranking_follows_the_challenges_rule(seed):
    scores = random_scores(seed=seed).query("not (method == 'a' and track < 3)")
    assert compare(scores).ranking.set_index("method")["rank"].to_dict() == slow_ranks(scores)


def write_metrics(folder, name, mse):
    folder.mkdir()
    table = {"method": [name, "average"], "mse": [mse, 5], "pearson": [1 / mse, 0.2], "mse_genes": None, "bins": 9}
    pd.DataFrame(table).to_csv(folder / "metrics.tsv", sep="\t", index=False, na_rep="NA")
    return folder / "metrics.tsv"


def test_tables_of_evaluate(cli, tmp_path):
    ours = [write_metrics(tmp_path / f"ours{track}", "<b>ours", 1 + track / 9) for track in range(8)]
    theirs = [write_metrics(tmp_path / f"theirs{track}", "theirs", 6 + track) for track in range(8)]
    assert list(compare(ours).ranking["method"]) == ["<b>ours", "average"]

    named = [f"--table=track{number % 8}={path}" for number, path in enumerate(ours + theirs)]
    cli("ocelot", "compare", *named, "-o", tmp_path / "out")
    tests = pd.read_csv(tmp_path / "out" / "tests.tsv", sep="\t", index_col=[0, 1, 2])
    assert set(tests.index.unique("metric")) == {"mse", "pearson"}
    for metric in ("mse", "pearson"):
        assert tests.loc["<b>ours", "theirs", metric].tolist() == [8, 8, 1 / 2**8]
        assert tests.loc["theirs", "average", metric].tolist() == [8, 0, 1]
    assert "<b>" not in (tmp_path / "out" / "report.html").read_text()
    assert (tmp_path / "out" / "comparison.png").exists()


def test_a_spreadsheets_table_and_equal_methods(tmp_path):
    (tmp_path / "a.csv").write_text("ID;MSE\nt1;0,5\nt2;1,5\nTotal;2\n")
    (tmp_path / "score_b.txt").write_text("id\tmse\nt2\t1.5\nt1\t0.5\n")
    result = compare([tmp_path / "a.csv", tmp_path / "score_b.txt"])
    assert result.ranking[["method", "rank", "mse"]].to_numpy().tolist() == [["a", 1.5, 1], ["b", 1.5, 1]]
    assert result.tests["p_value"].isna().all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id\tmse\nt1\t1\n", "needs 2 to 50 methods"),
        ("method\tid\tmse\na\tt1\t1\nb\tt2\t1\n", "shares no track"),
        ("method\tmse\na\t1\na\t2\n", "two different scores"),
        ("method\tmse\na\t1\nb\tlow\n", "line 3: mse must be a number"),
        ("method\tmse\na\t1.5\nb\t1,892\n", "points and commas"),
        ("method\tmse\na\tNA\nb\tNA\n", "no value"),
    ],
)
def test_bad_tables(tmp_path, text, message):
    (tmp_path / "table").write_text(text)
    with pytest.raises(EpicastError, match=message):
        compare([tmp_path / "table"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_challenges_p_values_are_scipys(real_data):
    paths = {path.stem[6:]: path for path in (real_data / "challenge-scores").glob("score_*.txt")}
    result = compare(paths.values())
    published = {name: pd.read_csv(path, sep="\t", index_col=0).sort_index() for name, path in paths.items()}
    assert len(result.tests) == 6 * 12
    for row in result.tests.itertuples():
        first, second = (published[name].iloc[:, METRICS.index(row.metric)] for name in (row.method, row.other))
        assert row.p_value == wilcoxon(first, second, alternative="less" if "mse" in first.name else "greater").pvalue
    ahead = result.tests.query("method == 'ocelot' and p_value < 0.01")["other"].value_counts()
    assert ahead.to_dict() == {"avocado": 10, "chromimpute": 3}
