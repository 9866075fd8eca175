"""Inputs that once gave a plausible wrong result. Each now gives the right one, or a refusal."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from signal_files import read_bins, read_rows, write_bigwig, write_bins

from epicast import EpicastError, ocelot
from epicast.io.sheets import Experiment, read_sheet

MARK = "H3K4me1"
# Bins 1,000 to 5,400 of chr1, which is 110 kb.
GAP = 25_000, 135_000


def rewritten(path, output, change):
    """`change` takes and gives a frame of the file's rows."""
    sizes, rows = read_rows(path)
    table = change(pd.DataFrame(rows, columns=["chrom", "start", "end", "value"]))
    return write_bigwig(output, sizes, list(table.itertuples(index=False)))


def with_gap(rows):
    return rows[(rows["chrom"] != "chr1") | (rows["end"] <= GAP[0]) | (rows["start"] >= GAP[1])]


def test_a_gap_in_a_query_track_is_imputed_without_that_track(signal_panel, query_tracks, tmp_path):
    cut = query_tracks | {"H3K4me3": rewritten(query_tracks["H3K4me3"], tmp_path / "cut", with_gap)}
    others = {mark: path for mark, path in query_tracks.items() if mark != "H3K4me3"}
    gapped, without = (ocelot.Imputer(signal_panel, MARK, tracks=tracks) for tracks in (cut, others))
    np.testing.assert_allclose(gapped.values("chr1", *GAP), without.values("chr1", *GAP), rtol=1e-4)
    assert not np.allclose(gapped.values("chr1", 0, 20_000), without.values("chr1", 0, 20_000), rtol=0.01)


def test_a_gap_in_a_reference_is_imputed_without_that_reference(signal, query_tracks, tmp_path):
    sheet = [row for row in read_sheet(signal / "sheet.tsv") if row.cell == "liver"]
    sheet = [
        replace(row, file=rewritten(row.file, tmp_path / "cut", with_gap)) if row.assay == MARK else row
        for row in sheet
    ]
    panel = ocelot.build_panel(sheet, tmp_path / "panel")
    assert np.isnan(panel.track("liver", MARK)[1000:5400]).all()
    imputer = ocelot.Imputer(panel, MARK, tracks=query_tracks)
    assert np.isnan(imputer.values("chr1", *GAP)).all() and np.isfinite(imputer.values("chr1", 0, 24_000)).all()


def test_a_gap_is_not_scored(signal, tmp_path):
    cut = rewritten(signal / f"query.{MARK}.bigWig", tmp_path / "cut", with_gap)
    table = ocelot.evaluate(cut, signal / f"lung.{MARK}.bigWig", regions=pd.DataFrame([("chr1", 0, 160_000)]))
    assert 1900 < table["bins"].item() <= 2000


def test_what_lies_between_imputed_regions_is_not_scored(signal, signal_panel, query_tracks, tmp_path):
    regions = pd.DataFrame([("chr1", 10_000, 20_000), ("chr1", 50_000, 60_000)])
    imputed = ocelot.impute(signal_panel, MARK, tmp_path, tracks=query_tracks, regions=regions, report=False).bigwig
    observed = signal / f"query.{MARK}.bigWig"
    pd.testing.assert_frame_equal(
        ocelot.evaluate(observed, imputed), ocelot.evaluate(observed, imputed, regions=regions)
    )


@pytest.mark.parametrize("how", ["no data", "missing_chroms"])
def test_a_replicate_counts_only_where_it_was_measured(tmp_path, how):
    sizes = {"chr1": 50, "chr2": 50}
    whole = write_bins(tmp_path / "a", sizes, {"chr1": [1, 2], "chr2": [4, 6]})
    part = write_bins(tmp_path / "b", sizes, {"chr1": [3, 4]} | ({} if how == "no data" else {"chr2": [99, 99]}))
    sheet = [Experiment("x", MARK, whole), Experiment("x", MARK, part, ("chr2",) * (how == "missing_chroms"))]
    np.testing.assert_array_equal(ocelot.build_panel(sheet, tmp_path / "panel").track("x", MARK), [2, 3, 4, 6])


def test_a_panel_of_small_regions_gives_the_model_their_surroundings(signal, signal_panel, tmp_path):
    panel = ocelot.build_panel(signal / "sheet.tsv", tmp_path / "panel", pd.DataFrame([("chr1", 60_000, 61_000)]))
    imputer = ocelot.Imputer(panel, MARK, "kidney")
    with imputer.inputs.window(panel.bins.spans[0], 1000) as window:
        expected = read_bins(signal / f"lung.{MARK}.bigWig", "chr1")[1400:3440]
        assert np.corrcoef(window.raw("lung", MARK), expected)[0, 1] > 0.95
    assert imputer.bins.bins == 40


@pytest.mark.parametrize("scale", [1, 7])
def test_a_query_that_is_in_the_panel_is_hidden_and_named_first(cli, signal, signal_panel, tmp_path, scale):
    own = signal / "lung.H3K4me3.bigWig"
    copy = rewritten(own, tmp_path / "mine.bw", lambda rows: rows.assign(value=scale * rows["value"]))
    options = ["--panel", signal_panel.path, "--mark", MARK, "--track", f"H3K4me3={copy}"]
    assert cli("ocelot", "impute", *options, "-o", tmp_path / "out").startswith("The query is the panel's lung")
    hidden = ocelot.Imputer(signal_panel, MARK, tracks={"H3K4me3": own}, exclude_cells=["lung"])
    found = read_bins(tmp_path / "out" / f"query.{MARK}.bigWig", "chr1")
    np.testing.assert_allclose(found, hidden.values("chr1", 0, 160_000), rtol=0.02)
    assert "The query is the panel" in (tmp_path / "out" / "report.html").read_text().split("</h1>")[1][:60]


def test_one_file_as_two_marks_is_refused(cli, signal, signal_panel, tmp_path):
    file = signal / "lung.H3K4me3.bigWig"
    (tmp_path / "copy.bw").write_bytes(file.read_bytes())
    (tmp_path / "sheet.csv").write_text(f"cell,assay,file\nlung,H3K4me3,{file}\nlung,H3K4me1,copy.bw\n")
    printed = cli("ocelot", "panel", tmp_path / "sheet.csv", "-o", tmp_path / "panel", fails=True)
    assert "H3K4me3 of lung and H3K4me1 of lung hold the same signal" in printed
    with pytest.raises(EpicastError, match="hold the same signal"):
        ocelot.Imputer(signal_panel, MARK, tracks=dict.fromkeys(["H3K4me3", "H3K36me3"], file))


@pytest.mark.parametrize(
    ("other", "message"),
    [(f"query.{MARK}.bigWig", "hold the same signal"), ("query.H3K27me3.bigWig", "By their names")],
)
def test_evaluate_refuses_a_track_against_itself_or_another_mark(cli, signal, tmp_path, other, message):
    arguments = ["ocelot", "evaluate", signal / f"query.{MARK}.bigWig", signal / other, "--no-report", "-o", tmp_path]
    assert message in cli(*arguments, fails=True)
    cli(*arguments, "--no-assembly-check")


def test_evaluate_tells_swapped_real_files_and_the_wrong_mark(real_data, roadmap, tmp_path):
    observed = real_data / "signal" / f"E116.{MARK}.bigWig"
    imputed = ocelot.impute(roadmap, MARK, tmp_path, "E116", chroms=["chr7"], report=False).bigwig
    assert ocelot.evaluate(observed, imputed)["pearson"].item() > 0.5
    with pytest.raises(EpicastError, match="seem swapped"):
        ocelot.evaluate(imputed, observed)
    (tmp_path / "unnamed").symlink_to(real_data / "signal" / "E116.H3K9me3.bigWig")
    with pytest.raises(EpicastError, match="given as H3K4me1, but looks like H3K9me3"):
        ocelot.evaluate(tmp_path / "unnamed", real_data / "signal" / f"E003.{MARK}.bigWig", panel=roadmap, mark=MARK)


def log_ratio(rows):
    return rows.assign(value=np.log2((rows["value"] + 0.25) / (rows["value"].mean() + 0.25)))


def difference(rows):
    return rows.assign(value=rows["value"] - rows["value"].mean())


@pytest.mark.parametrize("change", [log_ratio, difference])
def test_a_track_relative_to_its_control_is_a_query_but_no_reference(signal, signal_panel, tmp_path, change):
    clean = signal / "query.H3K4me3.bigWig"
    relative = rewritten(clean, tmp_path / "relative", change)
    tracks = [ocelot.Imputer(signal_panel, MARK, tracks={"H3K4me3": path}).track() for path in (clean, relative)]
    assert np.corrcoef(tracks)[0, 1] > 0.995
    with pytest.raises(EpicastError, match="below 0, as a log ratio"):
        ocelot.build_panel([Experiment("x", "H3K4me3", relative)], tmp_path / "panel")
    with pytest.raises(EpicastError, match="below 0, as a log ratio"):
        ocelot.evaluate(relative, signal / "lung.H3K4me3.bigWig")


def test_a_track_of_peaks_alone_is_refused_and_a_shallow_one_is_not(signal_panel, tmp_path):
    rng, sizes = np.random.default_rng(0), signal_panel.genome.sizes
    values = rng.lognormal(-1, 1, 6400)
    peaks = write_bins(tmp_path / "peaks", sizes, {"chr1": np.where(values >= 2, values, np.nan)})
    reads = 0.37 * rng.poisson(0.1 * values)
    shallow = write_bins(tmp_path / "shallow", sizes, {"chr1": np.where(reads > 0, reads, np.nan)})
    assert ocelot.Imputer(signal_panel, MARK, tracks={"H3K4me3": shallow}).bins.bins == 6400
    with pytest.raises(EpicastError, match="holds only peaks"):
        ocelot.Imputer(signal_panel, MARK, tracks={"H3K4me3": peaks})
    with pytest.raises(EpicastError, match="holds only peaks"):
        ocelot.build_panel([Experiment("x", "H3K4me3", peaks)], tmp_path / "panel")
