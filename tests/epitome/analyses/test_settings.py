"""Choosing the number of references and the CASV's width by cross-validation."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from epicast import epitome
from epicast.epitome.analyses.folds import best_setting, plan_folds
from epicast.epitome.analyses.width import radii_of
from epicast.errors import EpicastError

FILES = {"accuracy.tsv", "best.tsv", "accuracy.png", "report.html"}


@pytest.fixture
def trainings(monkeypatch, peak_models):
    """The settings of each training. All get the suite's model of their method, trained without `blood1`."""
    calls = []

    def train(panel, targets, **settings):
        calls.append(settings)
        return peak_models[settings["method"]]

    monkeypatch.setattr("epicast.epitome.analyses.folds.train", train)
    return calls


def test_references_are_added_nearest_first_and_scored_on_the_same_bins_of_chr7(
    cli, peak_panel, peak_models, trainings, peaks_of, bins_of, tmp_path
):
    options = ["--target", "CTCF", "--target", "H3K27ac", "--cell", "blood1", "-o", tmp_path]
    cli("epitome", "references", "--panel", peak_panel.path, *options)
    assert {file.name for file in tmp_path.glob("[!.]*")} == FILES
    assert [call["exclude_cells"] for call in trainings] == [["blood1"]]
    accuracy = pd.read_csv(tmp_path / "accuracy.tsv", sep="\t").query("target == 'CTCF'")
    assert list(accuracy["references"]) == [1, 2, 3, 4]

    opened = {
        cell: bins_of(peaks_of(cell)[lambda rows: rows[0].isin(["chr1", "chr2", "chr7"])]) for cell in peak_panel.cells
    }
    own = opened.pop("blood1")
    jaccard = pd.Series({cell: len(own & bins) / len(own | bins) for cell, bins in opened.items()}).nlargest(4)
    assert list(accuracy["farthest"]) == list(jaccard.index)
    assert list(accuracy["jaccard"]) == pytest.approx(list(jaccard), abs=1e-5)

    every_bin = [("chr7", index) for index in range(7501)]
    assert set(accuracy["bins"]) == {len(every_bin)}
    regions = pd.DataFrame([(chrom, 200 * index, min(200 * index + 200, 1_500_010)) for chrom, index in every_bin])
    observed = np.array(list(map(bins_of(peaks_of("blood1", "CTCF")).__contains__, every_bin)))
    for count in (2, 4):
        scores = epitome.predict(
            peaks_of("blood1"),
            peak_panel,
            peak_models["default"],
            ["CTCF"],
            regions=regions,
            exclude_cells=jaccard.index[count:],
        ).scores
        expected = average_precision_score(observed, scores["CTCF"])
        assert accuracy["auprc"].iloc[count - 1] == pytest.approx(expected, abs=1e-3)


def test_the_papers_method_is_trained_anew_for_each_number_of_references(peak_panel, trainings):
    accuracy = epitome.compare_references(peak_panel, ["CTCF"], cells=["blood1"], method="paper").accuracy
    farthest = list(accuracy.query("target == 'CTCF'")["farthest"])
    assert [set(call["exclude_cells"]) for call in trainings] == [
        {"blood1", *farthest[1:]},
        {"blood1", farthest[2]},
        {"blood1"},
    ]


def test_widths_train_their_own_models(cli, peak_panel, tmp_path):
    options = ["--target", "MAX", "--cell", "liver1", "--width", "900", "--width", "0", "--width", "1000"]
    cli("epitome", "width", "--panel", peak_panel.path, *options, "-o", tmp_path)
    assert {file.name for file in tmp_path.glob("[!.]*")} == FILES
    accuracy = pd.read_csv(tmp_path / "accuracy.tsv", sep="\t")
    assert list(accuracy["width"]) == [0, 1000]
    assert accuracy["auprc"].nunique() == 2
    best = accuracy["width"][accuracy["auprc"].idxmax()]
    assert f"The best width is {best:,} bp for MAX" in (tmp_path / "report.html").read_text()
    assert (accuracy["auprc"] > 3 * accuracy["positives"] / accuracy["bins"]).all()


def test_default_widths_are_the_casvs_windows(peak_panel, trainings):
    accuracy = epitome.compare_widths(peak_panel, ["CTCF", "H3K27ac"], cells=["blood1"]).accuracy
    assert list(accuracy["width"].unique()) == [0, 200, 1000, 3800, 11800]
    assert [call["radii"] for call in trainings] == [(), (0,), (0, 2), (0, 2, 9), (0, 2, 9, 29)]
    assert [radii_of(width) for width in (1, 201, 50_000)] == [(0,), (0, 1), (0, 2, 9, 29, 125)]


def test_the_best_setting_has_the_best_mean_over_cells():
    accuracy = pd.DataFrame({"target": "T", "k": [1, 2, 3] * 2, "auprc": [0.9, 0.7, 0.6, 0.1, 0.5, 0.4]})
    assert best_setting(accuracy, "k").iloc[0].tolist() == ["T", 2, pytest.approx(0.6), 3, pytest.approx(0.1)]


def test_only_cells_measured_on_chr7_are_held_out(peak_panel, panel_of, peaks_of):
    tables = {(cell, assay): peaks_of(cell, assay) for cell in peak_panel.cells for assay in ("DNase", "CTCF")}
    tables |= {(cell, "MAX"): peaks_of(cell, "MAX") for cell in ("blood1", "liver1")}
    panel = panel_of(tables, missing={("blood1", "CTCF"): ("chr7",)})
    folds = plan_folds(panel, ["CTCF"], [], "default", 0)
    assert (folds.chrom, list(folds.held_out)) == ("chr7", ["blood2", "liver1", "liver2", "skin1"])
    with pytest.raises(EpicastError, match="To be held out, blood1 needs"):
        epitome.compare_references(panel, ["CTCF"], cells=["blood1"])
    with pytest.raises(EpicastError, match="Too few references for MAX.* found blood1, liver1"):
        epitome.compare_widths(panel, ["MAX"])
