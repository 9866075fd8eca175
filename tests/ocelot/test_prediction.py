"""The default method, from the query's files to the results."""

import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pyBigWig
import pytest
from signal_files import read_bases, read_bins, read_rows, write_bigwig, write_bins

from epicast import EpicastError, ocelot
from epicast.genome.bins import Span
from epicast.io.sheets import Experiment, read_sheet
from epicast.ocelot.default.features import CONTEXT, FeatureMaker
from epicast.ocelot.inputs import QUERY

MARK = "H3K4me1"


@pytest.fixture(scope="module")
def imputer(signal_panel, query_tracks):
    return ocelot.Imputer(signal_panel, MARK, tracks=query_tracks)


def rewritten(path, output, change):
    sizes, rows = read_rows(path)
    return write_bigwig(output, sizes, [(chrom, start, end, change(value)) for chrom, start, end, value in rows])


def test_a_trained_model_beats_the_average_on_a_new_cell(cli, signal, signal_panel, query_tracks, tmp_path):
    common = ["--panel", signal_panel.path, "--mark", "h3k4ME1"]
    cli("ocelot", "train", *common, "-o", tmp_path / "model")
    tracks = [f"--track={mark}={path}" for mark, path in query_tracks.items()]
    cli("ocelot", "impute", *common, "--model", tmp_path / "model", *tracks, "--name", "<b>new", "-o", tmp_path)
    (bigwig,) = tmp_path.glob("*.bigWig")
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;new" in page and "<b>" not in page and (tmp_path / "locus.png").exists()
    cli("ocelot", "evaluate", signal / f"query.{MARK}.bigWig", bigwig, *common, "-o", tmp_path / "scores")
    scores = pd.read_csv(tmp_path / "scores" / "metrics.tsv", sep="\t", index_col="method")
    assert scores.loc["imputed", "pearson"] > scores.loc["average", "pearson"] + 0.05
    assert scores.loc["imputed", "mse"] < scores.loc["average", "mse"]
    assert list(ocelot.load_model(tmp_path / "model").validation["method"]) == ["default", "average"]


def test_the_bigwig_has_zoom_levels_and_ends_with_the_chromosome(signal_panel, tmp_path):
    result = ocelot.impute(signal_panel, MARK, tmp_path, cell="kidney", report=False)
    assert result.bigwig == tmp_path / "kidney.H3K4me1.bigWig"
    with pyBigWig.open(str(result.bigwig)) as file:
        assert file.header()["nLevels"] >= 1
        assert file.intervals("chr2")[-1][1] == 80_010
    expected = ocelot.Imputer(signal_panel, MARK, cell="kidney").values("chr2", 0, 80_010)
    np.testing.assert_array_equal(read_bins(result.bigwig, "chr2"), expected)


def test_a_panels_cell_and_its_files_give_one_result(signal, signal_panel):
    files = {mark: signal / f"kidney.{mark}.bigWig" for mark in signal_panel.marks_of("kidney")}
    by_cell = ocelot.Imputer(signal_panel, MARK, cell="kidney").track()
    np.testing.assert_allclose(ocelot.Imputer(signal_panel, MARK, tracks=files).track(), by_cell, rtol=1e-3)


def test_chunks_regions_and_processes_do_not_change_values(imputer, monkeypatch):
    whole = imputer.track()
    np.testing.assert_allclose(imputer.values("1", 30_010, 30_160), whole[1200:1207], rtol=1e-4)
    monkeypatch.setattr(ocelot.DefaultModel, "chunk_bins", 203)
    np.testing.assert_allclose(imputer.track(), whole, rtol=1e-4)


def test_features_give_the_values(imputer):
    ((bins, features),) = imputer.feature_blocks("chr2", np.array([3196]), np.array([3204]))
    values = imputer.values("chr2", 79_900, 80_100)
    assert np.isnan(values).tolist() == [False] * 5 + [True] * 3 and bins.tolist() == list(range(3196, 3201))
    np.testing.assert_allclose(imputer.model.from_features(features), values[:5], rtol=1e-4)


def test_features_are_logarithms_of_plain_window_means():
    rng, bins = np.random.default_rng(0), 2 * CONTEXT + 16
    tracks = {(cell, mark): rng.exponential(2, bins).astype(np.float32) for cell in (QUERY, "a", "b") for mark in "XY"}
    row = FeatureMaker("Y", ("X",)).table(tracks, QUERY, ["a", "b"], ["X"]).rows(np.array([11]))[0]
    narrow, wide = row[:16].reshape(8, 2), row[16:-2].reshape(8, 5)
    centre, block = CONTEXT + 11, CONTEXT + 8
    channels = [tracks[QUERY, "X"], *((tracks["a", mark] + tracks["b", mark]) / 2 for mark in "XY")]
    for index, values in enumerate(channels):
        windows = [values[centre : centre + 1], values[centre - 4 : centre + 5]]
        windows += [values[block - 8 * reach : block + 8 + 8 * reach] for reach in (1, 4, 13, 40, 121)]
        expected = [np.log(window.mean() + 0.4) for window in windows]
        np.testing.assert_allclose([*narrow[index], *wide[index]], expected, atol=1e-5)
    assert row[-2:].tolist() == [0, 0.5]


@pytest.mark.parametrize("change", [lambda value: 1000 * value, lambda value: value / 7])
def test_the_querys_units_do_not_matter(imputer, signal_panel, query_tracks, tmp_path, change):
    tracks = {mark: rewritten(path, tmp_path / mark, change) for mark, path in query_tracks.items()}
    np.testing.assert_allclose(ocelot.Imputer(signal_panel, MARK, tracks=tracks).track(), imputer.track(), rtol=0.01)


def test_the_result_is_in_the_panels_units(imputer, signal, query_tracks, tmp_path):
    sheet = [
        replace(row, file=rewritten(row.file, tmp_path / row.file.name, lambda value: 64 * value))
        for row in read_sheet(signal / "sheet.tsv")
    ]
    scaled = ocelot.Imputer(ocelot.build_panel(sheet, tmp_path / "panel"), MARK, tracks=query_tracks)
    np.testing.assert_allclose(scaled.track(), 64 * imputer.track(), rtol=1e-4)


def test_a_hidden_cells_labels_change_nothing(signal, signal_panel, tmp_path):
    rng = np.random.default_rng(0)
    noise = rewritten(signal / f"lung.{MARK}.bigWig", tmp_path / "noise", lambda _: 100 * rng.random())
    sheet = [
        replace(row, file=noise) if (row.cell, row.assay) == ("lung", MARK) else row
        for row in read_sheet(signal / "sheet.tsv")
    ]
    tracks = []
    for panel in (signal_panel, ocelot.build_panel(sheet, tmp_path / "panel")):
        model = ocelot.train(panel, MARK, exclude_cells=["lung"], validation_cells=0)
        tracks.append(ocelot.Imputer(panel, MARK, cell="lung", model=model).track())
    np.testing.assert_array_equal(*tracks)


def test_a_cut_track_is_mapped_against_the_same_loci(tmp_path):
    """The query is a reference's strong end, shuffled, which must stay strong."""
    sizes, rng = {"chr1": 1_000_000}, np.random.default_rng(0)
    values = rng.exponential(np.where(np.arange(40_000) < 32_000, 1, 20))
    whole = write_bins(tmp_path / "whole", sizes, {"chr1": values})
    values = rng.permutation(values[32_000:])
    cut = write_bins(tmp_path / "cut", sizes, {"chr1": np.r_[np.full(32_000, np.nan), 5 * values]})
    sheet = [Experiment("a", mark, whole) for mark in (MARK, "H3K4me3")]
    panel = ocelot.build_panel(sheet, tmp_path / "panel", check_assembly=False)
    with ocelot.Imputer(panel, MARK, tracks={"H3K4me3": cut}).inputs.window(Span("chr1", 32_000, 40_000)) as window:
        np.testing.assert_allclose(window.read(QUERY, "H3K4me3"), values, rtol=2e-3)
    assert np.isnan(ocelot.Imputer(panel, MARK, tracks={"H3K4me3": cut}).values("chr1", 799_950, 800_050)).sum() == 2


def test_a_query_without_one_chromosome_has_no_value_there(imputer, signal_panel, query_tracks, tmp_path):
    sizes, rows = read_rows(query_tracks["H3K4me3"])
    first = write_bigwig(tmp_path / "chr1", sizes, [row for row in rows if row[0] == "chr1"])
    alone = ocelot.Imputer(signal_panel, MARK, tracks={"H3K4me3": first})
    assert alone.bins.chroms == ["chr1"]
    with_others = ocelot.Imputer(signal_panel, MARK, tracks=query_tracks | {"H3K4me3": first})
    without = ocelot.Imputer(signal_panel, MARK, tracks={m: path for m, path in query_tracks.items() if m != "H3K4me3"})
    np.testing.assert_allclose(with_others.values("chr2", 0, 80_010), without.values("chr2", 0, 80_010), rtol=1e-4)


def test_regions_close_together_or_outside_the_panel(signal, tmp_path, caplog):
    regions = pd.DataFrame([("chr1", 0, 1025), ("chr1", 1075, 9000)])
    panel = ocelot.build_panel(signal / "sheet.tsv", tmp_path / "panel", regions)
    imputer = ocelot.Imputer(panel, MARK, "kidney")
    np.testing.assert_allclose(imputer.values("chr1", 1200, 9000), imputer.track()[46:], rtol=1e-4)
    result = ocelot.impute(panel, MARK, tmp_path, "kidney", regions=pd.DataFrame([("chr2", 0, 100)]))
    assert result.scores[MARK].isna().all() and "1 of 1 regions have no imputed bin" in caplog.text
    assert np.isnan(read_bases(result.bigwig, "chr2")).all()
    assert '"lead">No value of H3K4me1 of kidney was imputed' in (tmp_path / "report.html").read_text()


def test_a_panel_and_a_model_may_be_pipes(signal_panel):
    with (
        subprocess.Popen(["cat", signal_panel.path], stdout=subprocess.PIPE) as panel,
        subprocess.Popen(["cat", ocelot.pretrained_path(MARK)], stdout=subprocess.PIPE) as model,
    ):
        panel_pipe, model_pipe = (f"/dev/fd/{process.stdout.fileno()}" for process in (panel, model))
        piped = ocelot.Imputer(ocelot.open_panel(panel_pipe), MARK, "kidney", model=model_pipe)
    np.testing.assert_array_equal(piped.track(), ocelot.Imputer(signal_panel, MARK, "kidney").track())


def test_one_reference_and_one_mark_are_enough(signal, signal_panel, query_tracks):
    few = ocelot.Imputer(signal_panel.only(["liver"]), MARK, tracks={"H3K4me3": query_tracks["H3K4me3"]})
    observed = np.concatenate([read_bins(signal / f"query.{MARK}.bigWig", chrom) for chrom in ("chr1", "chr2")])
    assert np.corrcoef(few.track(), observed)[0, 1] > 0.25


def test_many_references_are_cut_to_the_nearest(imputer, signal, query_tracks, tmp_path):
    sheet, like = read_sheet(signal / "sheet.tsv"), next(iter(imputer.similarity))
    far = [row for row in sheet if row.cell == list(imputer.similarity)[-1]]
    many = [replace(row, cell=f"copy{number}") for number in range(14) for row in far]
    panel = ocelot.build_panel(many + [row for row in sheet if row.cell == like], tmp_path / "p", check_assembly=False)
    cells = ocelot.Imputer(panel, MARK, tracks=query_tracks).inputs.references.cells
    assert len(cells) == 12 and like in cells


def test_no_value_where_no_reference_was_measured(signal, tmp_path, caplog):
    sheet = [replace(row, missing_chroms=("chr2",) * (row.assay == MARK)) for row in read_sheet(signal / "sheet.tsv")]
    result = ocelot.impute(ocelot.build_panel(sheet, tmp_path / "panel"), MARK, tmp_path, "kidney", report=False)
    assert np.isnan(read_bases(result.bigwig, "chr2")).all() and np.isfinite(read_bases(result.bigwig, "chr1")).all()
    assert "3,201 of 9,601 bins get no value" in caplog.text


def test_regions_are_scored_in_their_own_order(imputer, signal_panel, query_tracks, tmp_path):
    rows = [("2", 1010, 1060), ("chrEBV", 0, 9), ("chr1", 500, 4321), ("chr1", 510, 511), ("chr2", 79_990, 80_010)]
    ocelot.impute(signal_panel, MARK, tmp_path, tracks=query_tracks, regions=pd.DataFrame(rows), report=False)
    scores = pd.read_csv(tmp_path / "scores.tsv", sep="\t")
    assert list(scores.columns) == ["chrom", "start", "end", MARK]
    assert list(scores.iloc[:, :3].itertuples(index=False, name=None)) == rows
    expected = [np.repeat(imputer.values(chrom, 0, end), 25)[start:end].mean() for chrom, start, end in rows]
    np.testing.assert_allclose(scores[MARK], expected, rtol=1e-4)
    assert np.isnan(expected).tolist() == [False, True, False, False, False]


def renamed(signal, tmp_path, names):
    sheet = [replace(row, assay=names.get(row.assay, row.assay)) for row in read_sheet(signal / "sheet.tsv")]
    return ocelot.build_panel(sheet, tmp_path / "".join(names.values()))


@pytest.fixture
def never_too_sharp(monkeypatch):
    monkeypatch.setattr("epicast.ocelot.predictor._TOO_SHARP_FOR_ANY_MARK", 2)
    monkeypatch.setattr("epicast.ocelot.default.method.fit_network", None)


def test_any_mark_is_imputed_without_training_whatever_the_names(signal, query_tracks, tmp_path, never_too_sharp):
    tracks = []
    for target, source in (("H3K27ac", "ATAC"), ("H4K20me1", "H3K9ac")):
        panel = renamed(signal, tmp_path, {MARK: target, "H3K4me3": source})
        imputer = ocelot.Imputer(panel, target, tracks={source: query_tracks["H3K4me3"]})
        tracks.append(imputer.track())
    np.testing.assert_array_equal(*tracks)
    observed = np.concatenate([read_bins(signal / f"query.{MARK}.bigWig", chrom) for chrom in ("chr1", "chr2")])
    ours, average = np.corrcoef([observed, tracks[0], panel.moments(target, panel.bins)[0]])[0, 1:]
    assert ours > average + 0.03
    imputer.model.save(tmp_path / "model")
    again = ocelot.Imputer(panel, target, tracks={source: query_tracks["H3K4me3"]}, model=tmp_path / "model")
    np.testing.assert_array_equal(again.track(), tracks[0])


def test_accessibility_is_used_beside_known_marks_and_atac_may_meet_dnase(
    signal, query_tracks, tmp_path, never_too_sharp
):
    tracks = {"ATAC-seq": query_tracks["H3K4me3"], "H3K36me3": query_tracks["H3K36me3"]}
    imputer = ocelot.Imputer(renamed(signal, tmp_path, {"H3K4me3": "DNase"}), MARK, tracks=tracks)
    assert list(imputer.inputs.query) == ["DNase", "H3K36me3"]


def test_a_new_mark_of_sharp_shared_peaks_is_trained_for(signal, tmp_path, monkeypatch):
    monkeypatch.setattr("epicast.ocelot.predictor._TOO_SHARP_FOR_ANY_MARK", 0)
    imputer = ocelot.Imputer(renamed(signal, tmp_path, {MARK: "H3K27ac"}), "H3K27ac", cell="kidney")
    assert imputer.model.card["training_cells"] == ["heart", "liver", "lung"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--mark", "H3K4me2", "--cell", "lung"], "Did you mean 'H3K4me"),
        (["--mark", MARK, "--cell", "lungs"], "Did you mean 'lung'"),
        (["--mark", MARK], "either as a panel's cell"),
        (["--mark", MARK, "--cell", "lung", "--exclude-cell", "liver", "--exclude-cell", "heart"], "no reference"),
        (["--mark", MARK, "--cell", "lung", "--model", ocelot.pretrained_path("H3K4me3")], "imputes H3K4me3, not"),
    ],
)
def test_bad_requests_leave_nothing(cli, signal_panel, tmp_path, arguments, message):
    assert message in cli(
        "ocelot", "impute", "--panel", signal_panel.path, *arguments, "-o", tmp_path / "o", fails=True
    )
    assert not list(tmp_path.iterdir())


def test_a_mark_with_too_few_cells_is_refused(signal_panel):
    with pytest.raises(EpicastError, match="at least 2 cells, but the panel has it in 1"):
        ocelot.train(signal_panel, MARK, exclude_cells=["liver", "lung"])


def test_pretrained_models_have_cards_and_beat_the_average():
    assert ocelot.pretrained_marks() == ["H3K27me3", "H3K36me3", "H3K4me1", "H3K4me3", "H3K9me3"]
    for mark in ocelot.pretrained_marks():
        model = ocelot.load_model(ocelot.pretrained_path(mark))
        assert (model.mark, model.card["bin_size"], model.card["assembly"]) == (mark, 25, "hg19")
        means = model.validation.groupby("method")[["pearson", "spearman"]].mean()
        assert (means.loc["default"] >= means.loc["average"]).all()


def test_accuracy_on_a_real_held_out_track(roadmap):
    model = ocelot.train(roadmap, MARK, exclude_cells=["E116"], validation_cells=0)
    scores = ocelot.score(roadmap.track("E116", MARK), ocelot.Imputer(roadmap, MARK, "E116", model=model).track())
    assert scores["pearson"] > 0.58 and scores["spearman"] > 0.5
