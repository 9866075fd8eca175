from dataclasses import replace

import numpy as np
import pandas as pd
import pyBigWig
import pytest

from epicast import EpicastError, epitome
from epicast.epitome import prediction, segments
from epicast.epitome.metrics import auprc
from epicast.epitome.panel.building import read_track
from epicast.epitome.panel.peaks import marked_bins
from epicast.io.sheets import read_sheet


def per_base(path, chrom):
    with pyBigWig.open(str(path)) as file:
        return file.values(chrom, 0, file.chroms(chrom), numpy=True)


@pytest.fixture(scope="module")
def whole_genome(cli, peak_panel, query_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    cli("epitome", "predict", query_file, "--panel", peak_panel.path, "-o", folder)
    return folder


@pytest.mark.parametrize("method", ["default", "paper"])
def test_region_scores_equal_the_whole_track_in_input_order(
    peak_panel, peak_models, query_file, tmp_path, monkeypatch, method
):
    epitome.predict(query_file, peak_panel, peak_models[method], output=tmp_path, report=False)
    rng = np.random.default_rng(0)
    starts = rng.integers(1_400_000, size=300)
    regions = pd.DataFrame(
        {"chrom": rng.choice(["chr9", "7"], 300), "start": starts, "end": starts + rng.integers(1, 9000, 300)}
    )
    monkeypatch.setattr(segments, "_ROWS_PER_BLOCK", 97)
    scores = epitome.predict(query_file, peak_panel, peak_models[method], ["CTCF"], regions=regions).scores
    pd.testing.assert_frame_equal(scores.iloc[:, :3], regions)
    tracks = {"chr9": per_base(tmp_path / "CTCF.bigWig", "chr9"), "7": per_base(tmp_path / "CTCF.bigWig", "chr7")}
    expected = [tracks[chrom][start:end].max() for chrom, start, end in regions.itertuples(index=False)]
    np.testing.assert_allclose(scores["CTCF"], expected, atol=1.1e-4)


def test_called_peaks_are_the_bins_at_or_above_the_threshold(whole_genome, peak_panel):
    threshold = pd.read_csv(whole_genome / "summary.tsv", sep="\t", index_col="target")["threshold"]["CTCF"]
    called = marked_bins([read_track(whole_genome / "CTCF.bed", peak_panel.genome).peaks["chr7"]], 7501)
    assert called.any()
    np.testing.assert_array_equal(
        called, per_base(whole_genome / "CTCF.bigWig", "chr7")[::200] >= np.float32(threshold)
    )


def test_the_pretrained_model_finds_the_simulated_querys_peaks(whole_genome, simulated, peak_panel):
    observed = marked_bins(
        [read_track(simulated / "query.CTCF.narrowPeak.gz", peak_panel.genome).peaks["chr1"]], 15_000
    )
    assert auprc(observed, per_base(whole_genome / "CTCF.bigWig", "chr1")[::200]) > 0.7


def test_several_processes_write_the_same_tracks(whole_genome, cli, peak_panel, query_file, tmp_path, monkeypatch):
    monkeypatch.setattr(prediction, "_WORK_WORTH_PROCESSES", 0)
    cli("epitome", "predict", query_file, "--panel", peak_panel.path, "--threads", 2, "--no-report", "-o", tmp_path)
    for name in ("CTCF.bigWig", "MAX.bigWig"):
        np.testing.assert_allclose(
            per_base(tmp_path / name, "chr2"), per_base(whole_genome / name, "chr2"), atol=1.1e-4
        )


def test_higher_precision_calls_fewer_peaks(peak_panel, query_file):
    loose, strict = (epitome.predict(query_file, peak_panel, None, ["MAX"], precision=p).summary for p in (0.4, 0.8))
    assert strict["validation_precision"][0] >= 0.8 and 0 < strict["peaks"][0] < loose["peaks"][0]


def test_unmeasured_blacklisted_and_unknown_places_have_no_value(simulated, peak_panel, query_file, tmp_path, caplog):
    sheet = [
        replace(row, missing_chroms=("chr2",)) if row.assay == "MAX" else row
        for row in read_sheet(simulated / "sheet.tsv")
    ]
    panel = epitome.build_panel(sheet, peak_panel.genome, tmp_path / "p", blacklist=simulated / "blacklist.bed")
    query = pd.read_csv(query_file, sep="\t", header=None)
    regions = pd.DataFrame([(chrom, 50, 90) for chrom in ("chr9", "chr2", "chr1", "chrEBV", "chr22")])
    scores = epitome.predict(query[query[0] != "chr22"], panel, None, ["CTCF", "MAX"], regions=regions).scores
    assert scores["CTCF"].notna().tolist() == [True, True, False, False, False]
    assert scores["MAX"].notna().tolist() == [True, False, False, False, False]
    assert "MAX: 4 of 5 regions have no value" in caplog.text


def test_a_target_that_the_model_never_saw_is_served_and_said_so(
    peak_panel, peak_models, simulated, query_file, tmp_path
):
    result = epitome.predict(query_file, peak_panel, peak_models["default"], ["MAX"], output=tmp_path)
    observed = marked_bins([read_track(simulated / "query.MAX.narrowPeak.gz", peak_panel.genome).peaks["chr9"]], 7500)
    assert auprc(observed, per_base(tmp_path / "MAX.bigWig", "chr9")[::200]) > 0.6
    assert result.summary["model"][0] == "learnt from other targets"
    assert "not trained on MAX" in (tmp_path / "report.html").read_text()


def test_the_papers_model_refuses_a_panel_without_its_cells(peak_panel, peak_models, query_file):
    with pytest.raises(EpicastError, match="liver1's CTCF is missing"):
        epitome.predict(query_file, peak_panel, peak_models["paper"], exclude_cells=["liver1"])


def test_another_assembly_within_bounds_is_refused(cli, peak_panel, shifted_query, tmp_path):
    message = cli("epitome", "predict", shifted_query, "--panel", peak_panel.path, "-o", tmp_path / "out", fails=True)
    assert "another assembly" in message and "--liftover" in message and not list(tmp_path.iterdir())


def test_called_peaks_are_a_valid_narrowpeak_file_with_summits_on_their_highest_bin(whole_genome):
    peaks = pd.read_csv(whole_genome / "CTCF.narrowPeak", sep="\t", header=None)
    assert peaks.shape[1] == 10 and peaks[3].is_unique
    assert peaks[[0, 1, 2]].equals(pd.read_csv(whole_genome / "CTCF.bed", sep="\t", header=None)[[0, 1, 2]])
    track = per_base(whole_genome / "CTCF.bigWig", "chr7")
    for start, end, signal, offset in peaks.loc[peaks[0] == "chr7", [1, 2, 6, 9]].itertuples(index=False):
        assert 0 <= offset < end - start and track[start + offset] == track[start:end].max() == np.float32(signal)


def test_the_pretrained_model_takes_a_further_track_without_training(peak_panel, simulated, query_file):
    observed = marked_bins(
        [read_track(simulated / "query.H3K4me3.narrowPeak.gz", peak_panel.genome).peaks["chr9"]], 7500
    )

    def accuracy(cell):
        tracks = {"h3k27AC": simulated / f"{cell}.H3K27ac.narrowPeak.gz"}
        result = epitome.predict(query_file, peak_panel, tracks=tracks, chroms=["chr9"])
        assert "H3K27ac" in list(result.left_out["target"])
        track = epitome.predict(query_file, peak_panel, None, ["H3K4me3"], tracks=tracks, chroms=["chr9"]).tracks[
            "H3K4me3"
        ]
        return auprc(observed, np.repeat(track["probability"], (track["end"] - track["start"]) // 200))

    assert accuracy("query") > accuracy("skin1")


def test_a_further_track_must_be_whole_and_not_the_accessibility(peak_panel, simulated, query_file, tmp_path):
    def predict(track):
        epitome.predict(query_file, peak_panel, None, ["MAX"], tracks={"CTCF": track})

    with pytest.raises(EpicastError, match="accessibility peaks, not those of CTCF"):
        predict(query_file)
    peaks = pd.read_csv(simulated / "query.CTCF.narrowPeak.gz", sep="\t", header=None)
    on_chr1 = peaks[peaks[0] == "chr1"]
    peaks.drop(on_chr1.index[on_chr1[1] > on_chr1[1].quantile(0.05)]).to_csv(
        tmp_path / "cut.narrowPeak", sep="\t", header=False, index=False
    )
    with pytest.raises(EpicastError, match="no peak along much of chr1"):
        predict(tmp_path / "cut.narrowPeak")


def test_a_loop_over_targets_may_share_a_folder_and_another_sample_may_not(simulated, peak_panel, query_file, tmp_path):
    for target in ("CTCF", "MAX"):
        epitome.predict(query_file, peak_panel, None, [target], output=tmp_path, report=False)
    assert (tmp_path / "CTCF.bigWig").exists()
    epitome.predict(
        simulated / "skin1.DNase.narrowPeak.gz", peak_panel, None, ["H3K27ac"], output=tmp_path, report=False
    )
    assert [file.name for file in tmp_path.glob("*.bigWig")] == ["H3K27ac.bigWig"]
