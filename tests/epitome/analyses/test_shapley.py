from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest

from epicast import epitome
from epicast.epitome.analyses.folds import plan_folds
from epicast.epitome.analyses.shapley import shapley_value
from epicast.errors import EpicastError


@pytest.mark.parametrize("players", ["a", "ab", "abcde"])
def test_values_equal_the_mean_gain_over_all_orders(players):
    rng = np.random.default_rng(0)
    worth = {frozenset(some): rng.random() for size in range(6) for some in combinations(players, size)}
    for player in players:
        before = [frozenset(order[: order.index(player)]) for order in permutations(players)]
        expected = np.mean([worth[others | {player}] - worth[others] for others in before])
        assert shapley_value(worth, player) == pytest.approx(expected)


@pytest.fixture(scope="module")
def planted(peak_panel, panel_of, peaks_of):
    """PARTNER lies on 70% of each cell's MAX peaks, and NOISE anywhere. `query` has neither."""
    rng, tables = np.random.default_rng(0), {}
    for cell in [*peak_panel.cells, "query"]:
        tables |= {(cell, assay): peaks_of(cell, assay) for assay in ("DNase", "MAX")}
        if cell != "query":
            tables[cell, "PARTNER"] = tables[cell, "MAX"].sample(frac=0.7, random_state=rng)
            chroms = tables[cell, "MAX"][0]
            starts = rng.integers(chroms.map(peak_panel.genome.sizes) - 400)
            tables[cell, "NOISE"] = {"chrom": chroms, "start": starts, "end": starts + 400}
    return panel_of(tables)


def test_a_useless_assay_is_worth_nothing_and_a_telling_one_much(cli, planted, tmp_path):
    options = ["--target", "MAX", "--assay", "noise", "--assay", "partner", "--cell", "blood1", "-o", tmp_path]
    cli("epitome", "shapley", "--panel", planted.path, *options)
    files = {"shapley.tsv", "ranking.tsv", "accuracy.tsv", "shapley.png", "report.html"}
    assert {file.name for file in tmp_path.glob("[!.]*")} == files
    values = pd.read_csv(tmp_path / "ranking.tsv", sep="\t", index_col="assay")["shapley"]
    auprc = pd.read_csv(tmp_path / "accuracy.tsv", sep="\t", index_col="assays")["auprc"]
    assert list(values.index) == ["PARTNER", "NOISE"]
    assert "one more assay, PARTNER adds most" in (tmp_path / "report.html").read_text()
    assert values["PARTNER"] > 0.04
    assert -0.04 < values["NOISE"] < 0.01
    assert values.sum() == pytest.approx(auprc["accessibility+NOISE+PARTNER"] - auprc["accessibility"], abs=1e-5)


def test_a_cell_that_lacks_an_assay_is_in_no_model(planted, peak_panel):
    assert plan_folds(planted, ["MAX"], [], "default", 0, ["NOISE"]).panel.cells == peak_panel.cells


@pytest.mark.parametrize(
    ("assays", "message"),
    [([], "Name 1 to 7"), (["DNase-seq"], "Every model has accessibility"), (["MAX"], "both a target and an assay")],
)
def test_unfit_assays_are_refused(peak_panel, assays, message):
    with pytest.raises(EpicastError, match=message):
        epitome.assay_shapley(peak_panel, ["MAX"], assays)


def test_too_many_assays_are_refused(panel_of):
    assays = [f"F{number}" for number in range(8)]
    panel = panel_of({("a", assay): [("chr1", 0, 200)] for assay in ["DNase", "MAX", *assays]})
    with pytest.raises(EpicastError, match="1 to 7 assays, not 8"):
        epitome.assay_shapley(panel, ["MAX"], assays)
