"""The 12 metrics, each against an independent answer."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from signal_files import write_bins
from sklearn.metrics import mean_squared_error

from epicast import EpicastError, ocelot


@pytest.mark.parametrize("seed", range(5))
def test_metrics_equal_independent_answers(seed, monkeypatch):
    monkeypatch.setattr("epicast.ocelot.metrics._BLOCK", 300)
    rng = np.random.default_rng(seed)
    observed = np.round(rng.exponential(2, 1050)).astype(np.float32)
    predicted = np.round(observed + rng.normal(0, 2, 1050), 1).astype(np.float32)
    masks = {name: rng.random(1050) < 0.2 for name in ("promoters", "genes", "enhancers")}
    variance = rng.random(1050)

    def top(values, count):
        return sorted(range(1050), key=lambda index: -values[index])[:count]

    def mse(rows):
        return mean_squared_error(observed[rows], predicted[rows])

    expected = {f"mse_{name}": mse(mask) for name, mask in masks.items()} | {
        "mse": mse(slice(None)),
        "pearson": stats.pearsonr(observed, predicted).statistic,
        "spearman": stats.spearmanr(observed, predicted).statistic,
        "mse_variance": mean_squared_error(observed, predicted, sample_weight=variance),
        "mse_1obs": mse(top(observed, 10)),
        "mse_1imp": mse(top(predicted, 10)),
        "match1": len({*top(observed, 10)} & {*top(predicted, 10)}) / 10,
        "catch1obs": len({*top(observed, 10)} & {*top(predicted, 52)}) / 10,
        "catch1imp": len({*top(predicted, 10)} & {*top(observed, 52)}) / 10,
    }
    assert ocelot.score(observed, predicted, masks | {"variance": variance}) == pytest.approx(expected, rel=1e-5)


def test_a_constant_track_has_no_correlation():
    scores = ocelot.score(np.arange(10.0), np.full(10, 0.1))
    assert np.isnan([scores["pearson"], scores["spearman"]]).all()


@pytest.fixture
def ramp(tmp_path):
    """Tracks whose squared error in bin i is i."""
    sizes = {"chr1": 10_000}
    return [
        write_bins(tmp_path / name, sizes, {"chr1": 1 + scale * np.sqrt(np.arange(400))})
        for name, scale in (("o", 2), ("p", 1))
    ]


def test_annotations_take_the_challenges_bins(ramp):
    genes = pd.DataFrame([("chr1", 2500, 2600, "a", 0, "+"), ("1", 2550, 5000, "b", 0, "-")])
    blacklist, enhancers = pd.DataFrame([("chr1", 0, 740)]), pd.DataFrame([("chr1", 9010, 9020)])
    (row,) = ocelot.evaluate(*ramp, annotations=ocelot.Annotations(genes, None, enhancers, blacklist)).to_dict(
        "records"
    )
    assert row["bins"] == 370
    assert row["mse"] == pytest.approx(np.mean(range(30, 400)))
    assert row["mse_genes"] == pytest.approx(np.mean(range(100, 201)))
    assert row["mse_promoters"] == pytest.approx(np.mean([*range(30, 100), *range(201, 281)]))
    assert row["mse_enhancers"] == pytest.approx(360)


def test_a_missing_annotation_is_reported(cli, ramp, tmp_path):
    (tmp_path / "regions.bed").write_text("chr1\t250\t500\n")
    printed = cli("ocelot", "evaluate", *ramp, "--regions", tmp_path / "regions.bed", "-o", tmp_path / "out")
    assert "mse_genes is NA: it needs --genes" in printed
    table = pd.read_csv(tmp_path / "out" / "metrics.tsv", sep="\t")
    assert list(table.columns) == ["method", *ocelot.METRICS, "bins"]
    assert table["mse"].item() == pytest.approx(14.5) and table["mse_genes"].isna().all()
    assert "needs --genes" in (tmp_path / "out" / "report.html").read_text()


def test_the_average_never_holds_the_observed_track(signal, signal_panel):
    files = signal / "lung.H3K4me1.bigWig", signal / "query.H3K4me1.bigWig"
    average = ocelot.evaluate(*files, panel=signal_panel, mark="H3K4me1").set_index("method").loc["average"]
    lung, *others = (signal_panel.track(cell, "H3K4me1") for cell in ("lung", "liver", "heart"))
    expected = mean_squared_error(lung, np.mean(others, axis=0), sample_weight=np.var(others, axis=0))
    assert average["mse_variance"] == pytest.approx(expected, rel=1e-4)


def test_tracks_of_two_assemblies_are_refused(ramp, tmp_path):
    with pytest.raises(EpicastError, match="another assembly"):
        ocelot.evaluate(ramp[0], write_bins(tmp_path / "other", {"chr1": 9000}, {"chr1": [1, 2]}), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_real_average_scores_as_measured_elsewhere(real_data, roadmap):
    observed, other = (real_data / "signal" / f"{cell}.H3K4me1.bigWig" for cell in ("E003", "E017"))
    table = ocelot.evaluate(observed, other, panel=roadmap, mark="H3K4me1", cell="E003").set_index("method")
    assert table.loc["average", ["pearson", "spearman", "mse"]].tolist() == pytest.approx(
        [0.298, 0.229, 1.85], abs=4e-3
    )
    assert table.loc["average", "bins"] == 834_298
