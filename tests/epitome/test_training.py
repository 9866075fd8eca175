from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from epicast import EpicastError, epitome
from epicast.epitome.metrics import auprc, calibration_error, pauc
from epicast.epitome.panel.split import split_chromosomes
from epicast.epitome.paper.training import masked_loss, oversample, undersample
from epicast.epitome.trust.calibration import fit_platt
from epicast.io.sheets import read_sheet


def test_metrics_on_a_worked_case():
    labels, scores = np.array([True, False, True] + [False] * 39), -np.arange(42)
    assert auprc(labels, scores) == pytest.approx((1 + 2 / 3) / 2)
    # Half the positives come before the first 2.5% of negatives, and all before the next.
    assert pauc(labels, scores) == pytest.approx(0.5 * (1 + (0.0375 - 0.00125) / (0.05 - 0.00125)))
    assert calibration_error(np.array([1, 0, 0, 0]), np.array([0.9, 0.9, 0.0, 0.0])) == pytest.approx(0.2)


def test_undersampling_keeps_every_positive_and_ten_negatives_for_each():
    is_positive = np.arange(1000) < 7
    drawn = undersample(is_positive, np.random.default_rng(0))
    assert sorted(drawn[is_positive[drawn]]) == list(range(7)) and len(drawn) == 77


def test_oversampling_draws_only_the_target_above_the_mean_imbalance():
    labels = np.column_stack([np.arange(100) < 80, np.arange(100) < 40, np.arange(100) >= 90])
    drawn = oversample(labels, np.random.default_rng(0))
    # IRLbl is 1, 2 and 8, with a mean of 11/3, so the third gains floor(10 * 24/11) draws per peak.
    assert drawn[:100].tolist() == list(range(100)) and len(drawn) == 100 + 21 * 10 and (drawn[100:] >= 90).all()


def test_the_loss_skips_targets_that_the_label_cell_lacks():
    loss = masked_loss(np.array([[1, -1, 0]]), np.float32([[2, 50, -1]]))
    assert float(loss[0]) == pytest.approx(-np.log(expit(2)) - np.log(expit(1)))


def test_calibration_recovers_a_planted_curve():
    logits = np.linspace(-19.99, 19.99, 2000)
    bins, truth = 1e4 * np.exp(-(logits**2) / 18), expit(0.7 * logits - 2)
    calibration = fit_platt(np.array([bins * (1 - truth), bins * truth]))
    assert (calibration.slope, calibration.intercept) == pytest.approx((0.7, -2), abs=0.01)
    called = truth >= calibration.operating_point(0.8).threshold
    assert np.average(truth[called], weights=bins[called]) == pytest.approx(0.8, abs=0.015)


def test_split(peak_panel):
    assert split_chromosomes(peak_panel) == (["chr1", "chr2"], "chr22", "chr7", ["chr9"])
    assert split_chromosomes(peak_panel, ["chr7"]) == (["chr1", "chr2"], "chr22", "chr22", ["chr7", "chr9"])


def test_the_card_says_which_chromosomes_trained(peak_models):
    default, paper = (peak_models[method].card["chromosomes"] for method in ("default", "paper"))
    assert default["training"] == ["chr1", "chr2", "chr22"] and "stopping" not in default
    assert (paper["training"], paper["stopping"]) == (["chr1", "chr2"], "chr22")


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_hidden_cells_peaks_change_no_weight_and_no_prediction(
    simulated, peak_panel, peak_models, query_file, tmp_path, method
):
    """Also shows that training is repeatable, and that a saved model is the same model."""
    sheet = [
        replace(row, file=simulated / "liver1.MAX.narrowPeak.gz")
        if row.cell == "blood1" and row.assay != "DNase"
        else row
        for row in read_sheet(simulated / "sheet.tsv")
    ]
    scrambled = epitome.build_panel(sheet, peak_panel.genome, tmp_path / "panel")
    epitome.train(scrambled, ["CTCF", "H3K27ac"], exclude_cells=["blood1"], method=method, output=tmp_path / "model")
    expected = epitome.predict(query_file, peak_panel, peak_models[method], chroms=["chr9"])
    found = epitome.predict(query_file, scrambled, tmp_path / "model", chroms=["chr9"])
    for target in ("CTCF", "H3K27ac"):
        pd.testing.assert_frame_equal(found.tracks[target], expected.tracks[target], check_exact=True)


def test_the_papers_channels_do_not_mix(peak_models):
    (first, _), (second, _), _ = peak_models["paper"].method.network.layers
    assert first.shape == (4 * 10, 4 * 5) and np.count_nonzero(first) == 4 * 10 * 5
    assert second.shape == (4 * 5, 4 * 2) and np.count_nonzero(second) == 4 * 5 * 2


def test_evaluate_beats_both_baselines(cli, peak_panel, tmp_path):
    cli("epitome", "evaluate", "--panel", peak_panel.path, "--target", "max", "--cell", "BLOOD2", "-o", tmp_path)
    metrics = pd.read_csv(tmp_path / "metrics.tsv", sep="\t", index_col="method")
    assert metrics["auprc"]["default"] > metrics["auprc"][["average", "accessibility"]].max() + 0.03
    assert (tmp_path / "curves.png").exists() and "blood2" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_further_similarity_assay_is_needed_and_used(peak_panel, simulated, query_file, method):
    model = epitome.train(peak_panel, ["H3K27ac"], similarity=["h3k4me3"], method=method)
    with pytest.raises(EpicastError, match="also needs the cell's H3K4me3"):
        epitome.predict(query_file, peak_panel, model)
    own, foreign = (
        epitome.predict(
            query_file, peak_panel, model, regions=simulated / "regions.bed", tracks={"H3K4me3": file}
        ).scores
        for file in (simulated / "query.H3K4me3.narrowPeak.gz", simulated / "skin1.H3K4me3.narrowPeak.gz")
    )
    assert (own["H3K27ac"] - foreign["H3K27ac"]).abs().max() > 0.02


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "CTFC"], "no target 'CTFC' in the panel. Did you mean 'CTCF'?"),
        (["--exclude-cell", "livr1"], "Did you mean 'liver1'?"),
        (["--target=MAX", *(f"--exclude-cell={cell}" for cell in ("blood1", "blood2", "liver1", "liver2"))], "Too few"),
    ],
)
def test_bad_requests(cli, peak_panel, tmp_path, arguments, message):
    assert message in cli("epitome", "train", "--panel", peak_panel.path, *arguments, "-o", tmp_path / "m", fails=True)
    assert not list(tmp_path.iterdir())
