"""The accuracy that a run reports, and its peaks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from signal_files import read_bins
from sklearn.metrics import precision_recall_curve

from epicast import ocelot
from epicast.ocelot.peaks import Calls, best_calls

MARK = "H3K4me1"


def test_it_is_that_of_hidden_references_given_the_querys_marks(signal, signal_panel, query_tracks):
    accuracy = ocelot.Imputer(signal_panel, MARK, tracks={"H3K27me3": query_tracks["H3K27me3"]}).accuracy
    assert sorted(accuracy.cells["cell"]) == ["heart", "liver", "lung"]
    for row in accuracy.cells.itertuples():
        own = {"H3K27me3": signal / f"{row.cell}.H3K27me3.bigWig"}
        imputed = ocelot.Imputer(signal_panel, MARK, tracks=own, exclude_cells=[row.cell]).track()
        average = signal_panel.without([row.cell]).moments(MARK, signal_panel.bins)[0]
        expected = np.corrcoef([signal_panel.track(row.cell, MARK), imputed, average])[0, 1:]
        assert [row.pearson, row.average_pearson] == pytest.approx(expected, abs=2e-3)


def test_a_useless_input_is_called_so_and_a_better_one_named(cli, real_data, roadmap, tmp_path):
    options = ["--panel", roadmap.path, "--mark", MARK, "--exclude-cell", "E116", "--chrom", "chr1", "-o", tmp_path]
    cli("ocelot", "impute", *options, "--track", f"H3K9me3={real_data}/signal/E116.H3K9me3.bigWig")
    page = (tmp_path / "report.html").read_text()
    assert "H3K4me3 would help most" in page and str(roadmap.path.parent) not in page
    assert pd.read_csv(tmp_path / "accuracy.tsv", sep="\t")["pearson"].iloc[-1] == pytest.approx(0.39, abs=0.08)


@pytest.mark.parametrize(("gain", "words"), [(-0.05, "loses to"), (0.01, "add little or nothing"), (0.1, "0.50.")])
def test_the_report_says_first_when_the_inputs_add_nothing(signal_panel, tmp_path, monkeypatch, gain, words):
    cells = pd.DataFrame({"cell": ["a"], "pearson": [0.5 + gain], "average_pearson": [0.5]})
    accuracy = ocelot.Accuracy(0.5, cells, None, None, tuple(signal_panel.marks))
    monkeypatch.setattr("epicast.ocelot.predictor.measure_accuracy", lambda *_: accuracy)
    ocelot.impute(signal_panel, MARK, tmp_path, "kidney")
    opening = (tmp_path / "report.html").read_text().split("<table>")[0]
    assert words in opening and (", so " in opening) == (gain < 0.1)


def lead(folder):
    return (folder / "report.html").read_text().split('<p class="lead">')[1].split("</p>")[0]


def test_the_model_for_any_mark_is_fitted_without_each_hidden_cell(signal_panel, query_tracks):
    model, own = ocelot.pretrained_path("any"), {"H3K4me3": query_tracks["H3K4me3"]}
    panel = replace(
        signal_panel, tracks={key: info for key, info in signal_panel.tracks.items() if key[1] in (MARK, *own)}
    )
    accuracy = ocelot.Imputer(panel, MARK, tracks=own, model=model).accuracy
    assert len(accuracy.cells) == 3 and not accuracy.fitted_on
    for row in accuracy.cells.itertuples():
        imputed = ocelot.Imputer(panel, MARK, row.cell, model=model).track()
        assert row.pearson == pytest.approx(np.corrcoef(panel.track(row.cell, MARK), imputed)[0, 1], abs=1e-3)
    two = ocelot.Imputer(panel.without(["heart"]), MARK, tracks=own, model=model).accuracy
    assert sorted(two.fitted_on) == ["liver", "lung"] and two.peaks


def test_the_report_names_the_cells_that_the_network_was_fitted_on(signal_panel, tmp_path):
    model = ocelot.load_model(ocelot.pretrained_path(MARK))
    model.card["training_tracks"] = [signal_panel.tracks["lung", MARK].checksum]
    ocelot.impute(signal_panel, MARK, tmp_path, "kidney", model=model)
    assert "was fitted on" in lead(tmp_path) and "was fitted on lung, which" in (tmp_path / "report.html").read_text()


def test_a_stand_in_is_not_called_the_users_input(signal_panel, query_tracks, tmp_path):
    names = {MARK: MARK, "H3K4me3": "DNase"}
    tracks = {(cell, names[mark]): info for (cell, mark), info in signal_panel.tracks.items() if mark in names}
    own, model = {"ATAC": query_tracks["H3K4me3"]}, ocelot.pretrained_path("any")
    ocelot.impute(replace(signal_panel, tracks=tracks), MARK, tmp_path, tracks=own, model=model)
    assert "from its ATAC and" in lead(tmp_path) and "measured with DNase, not your ATAC" in lead(tmp_path)


def test_a_mark_of_one_reference_does_not_cost_the_peaks(signal_panel, query_tracks, tmp_path):
    tracks = {key: info for key, info in signal_panel.tracks.items() if key[1] != "H3K36me3" or key[0] == "liver"}
    panel = replace(signal_panel, tracks=tracks)
    result = ocelot.impute(panel, MARK, tmp_path, tracks=query_tracks)
    fewer = ocelot.Imputer(panel, MARK, tracks={mark: query_tracks[mark] for mark in ("H3K4me3", "H3K27me3")})
    assert len(result.peaks) > 5 and "measured without H3K36me3" in lead(tmp_path)
    assert result.accuracy.expected_pearson == pytest.approx(fewer.accuracy.expected_pearson)


@pytest.mark.parametrize("precision", [0.3, 0.7])
def test_the_report_says_first_when_the_peaks_lose(signal_panel, tmp_path, monkeypatch, precision):
    cells = pd.DataFrame({"cell": ["a"], "pearson": [0.6], "average_pearson": [0.5]})
    accuracy = ocelot.Accuracy(0.5, cells, Calls(2, precision, 0.5), Calls(2, 0.5, 0.5), tuple(signal_panel.marks))
    monkeypatch.setattr("epicast.ocelot.predictor.measure_accuracy", lambda *_: accuracy)
    ocelot.impute(signal_panel, MARK, tmp_path, "kidney")
    assert ("from that average were better" in lead(tmp_path)) == (precision < 0.5)


def test_with_one_reference_nothing_is_claimed(signal_panel, query_tracks, tmp_path):
    result = ocelot.impute(signal_panel.only(["liver"]), MARK, tmp_path, tracks=query_tracks)
    assert result.accuracy is None and result.peaks is None and not list(tmp_path.glob("*.bed"))
    assert "accuracy was not measured" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("seed", range(3))
def test_the_threshold_is_that_of_the_best_f1(seed):
    rng = np.random.default_rng(seed)
    is_peak = rng.random(500) < 0.1
    values = np.round(is_peak + rng.normal(0, 0.6, 500), 1)
    precision, recall, thresholds = precision_recall_curve(is_peak, values)
    best = np.argmax(2 * precision * recall / np.maximum(precision + recall, 1e-9))
    assert best_calls(values, is_peak) == pytest.approx((thresholds[best], precision[best], recall[best]))


def test_peaks_are_the_runs_of_blocks_above_the_threshold(signal_panel, query_tracks, tmp_path, monkeypatch):
    monkeypatch.setattr(ocelot.DefaultModel, "chunk_bins", 203)
    result = ocelot.impute(signal_panel, MARK, tmp_path, tracks=query_tracks, report=False)
    means = read_bins(result.bigwig, "chr1").reshape(-1, 8).mean(axis=1)
    peaks = pd.read_csv(tmp_path / f"query.{MARK}.bed", sep="\t", names=result.peaks.columns).query("chrom == 'chr1'")
    called = [block for row in peaks.itertuples() for block in range(row.start // 200, row.end // 200)]
    assert called == list(np.flatnonzero(means >= result.accuracy.peaks.threshold)) and len(peaks) > 5
    assert (peaks["start"].to_numpy()[1:] > peaks["end"].to_numpy()[:-1]).all()
    assert peaks["signal"].max() == pytest.approx(means.max(), rel=1e-3)
