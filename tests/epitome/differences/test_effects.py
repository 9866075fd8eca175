import numpy as np
import pytest
from scipy.stats import norm

from epicast import epitome
from epicast.epitome.differences.effects import between_groups, measure_activities
from epicast.epitome.differences.sites import Binding, Sites
from epicast.io.sheets import read_sheet


def activities(is_open, kind, **bound):
    known = np.packbits(np.ones(len(kind), bool))
    factors = {name: Binding(known, np.packbits(sites), False) for name, sites in bound.items()}
    samples = list("abc")[: is_open.shape[1]]
    return measure_activities(Sites(samples, is_open, is_open, kind, 0 * kind, kind == 0, factors))


def test_a_worked_case():
    # 100 common sites, then 100 that only a has, and 100 that only b has. The factor binds 10 and 40 of those.
    is_open = np.repeat([[True, True], [True, False], [False, True]], 100, axis=0)
    bound = np.isin(np.arange(300), [*range(100, 110), *range(200, 240)])
    found = activities(is_open, np.repeat([0, 1, 1], 100), factor=bound, rare=np.arange(300) < 5)
    table = between_groups(found, {"a": ["a"], "b": ["b"]})
    # Its background is the others of their kind, and a tenth of its own: 91 in a, and 64 in b.
    share = np.array([91, 64]) / 155
    expected, squares = 50 * share + 5, 10 * share[1] ** 2 + 40 * share[0] ** 2
    effect = np.log2(45 / expected[1]) - np.log2(15 / expected[0])
    counting = np.sum(2 * squares / (expected * np.log(2)) ** 2)
    row = table.iloc[0]
    assert list(row[["target", "higher_in", "gained", "lost", "sites"]]) == ["factor", "b", 40, 10, 50]
    assert row["effect"] == pytest.approx(effect)
    assert row["q_value"] == pytest.approx(2 * norm.sf(effect / np.sqrt(counting + 0.08**2)))
    assert table.iloc[1][["higher_in", "effect", "q_value"]].isna().all()


def test_a_leaning_to_one_kind_of_site_is_no_effect():
    rng, kind = np.random.default_rng(0), np.repeat([0, 1], 20_000)
    is_open = rng.random((len(kind), 2)) < np.array([[0.9, 0.9], [0.8, 0.2]])[kind]
    bound = rng.random(len(kind)) < np.array([0.02, 0.3])[kind]
    assert is_open[bound, 0].sum() > 2.5 * is_open[bound, 1].sum()
    table = between_groups(activities(is_open, kind, factor=bound), {"a": ["a"], "b": ["b"]})
    assert abs(table["effect"].item()) < 0.1


def test_of_three_samples_the_highest_and_lowest_are_named():
    rng, bound = np.random.default_rng(0), np.arange(9000) < 900
    is_open = rng.random((9000, 3)) < np.where(bound[:, None], [0.5, 0.9, 0.1], 0.5)
    row = between_groups(activities(is_open, np.zeros(9000, int), factor=bound), {name: [name] for name in "abc"}).iloc[
        0
    ]
    assert (row["higher_in"], row["lower_in"]) == ("b", "c") and row["effect"] < -2


def test_real_cells_differ_in_their_lineages_factors_and_assays_do_not(real_data, tmp_path):
    factors = ["GATA1", "BATF", "NRF1"]
    rows = {
        (row.cell, row.assay): row
        for sheet in ("peaks", "more-peaks")
        for row in read_sheet(real_data / f"{sheet}.tsv")
    }
    kept = [
        row
        for (cell, assay), row in rows.items()
        if assay in ("DNase", *factors) and cell in ("GM12878", "K562", "HepG2")
    ]
    panel = epitome.build_panel(kept, real_data / "hg19" / "hg19.chrom.sizes", tmp_path / "panel.h5")
    found = {}
    for cell in ("GM12878", "K562"):
        samples = {"ATAC": real_data / "atac" / "GM12878.ATAC.narrowPeak.gz", cell: rows[cell, "DNase"].file}
        table = epitome.compare_samples(samples, panel, chroms=["chr19", "chr20"]).targets
        found[cell] = dict(table.query("q_value < 0.05")[["target", "higher_in"]].to_numpy())
    assert found == {"GM12878": {}, "K562": {"GATA1": "K562", "BATF": "ATAC"}}
