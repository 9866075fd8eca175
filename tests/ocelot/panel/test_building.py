"""Building signal panels, and mapping their tracks' quantiles."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from signal_files import read_bases, read_rows, slow_mmmn, write_bigwig, write_bins

from epicast import EpicastError, ocelot
from epicast.genome.bins import BinSet, Span
from epicast.genome.chromosomes import Genome
from epicast.genome.quantiles import QuantileMap, reference_quantiles
from epicast.genome.signal import SignalFile
from epicast.io.sheets import Experiment, read_sheet
from epicast.ocelot.query import check_track, file_query, recognise


def test_the_panel_holds_each_bins_summary_and_bases(signal, signal_panel):
    bases = read_bases(signal / "lung.H3K4me3.bigWig", "chr2")
    with signal_panel.reading() as reader:
        summary, stored = (reader.read("lung", "H3K4me3", Span("chr2", 0, 3201), kind) for kind in ("mmmn", "bases"))
    np.testing.assert_allclose(summary, slow_mmmn(bases), rtol=1e-6)
    np.testing.assert_array_equal(stored.T.ravel()[: len(bases)], bases)


def test_chunks_and_processes_do_not_change_the_panel(signal, signal_panel, tmp_path, monkeypatch):
    monkeypatch.setattr("epicast.ocelot.panel.building._BINS_PER_TASK", 777)
    monkeypatch.setattr("epicast.ocelot.panel.building._FEWEST_BINS_FOR_PROCESSES", 0)
    panel = ocelot.build_panel(read_sheet(signal / "sheet.tsv")[:2], tmp_path / "panel.h5")
    for key, track in panel.tracks.items():
        assert track.checksum == signal_panel.tracks[key].checksum
        np.testing.assert_array_equal(panel.sample(*key), signal_panel.track(*key))


def test_replicates_are_averaged_and_absent_chromosomes_are_not_measured(tmp_path):
    sizes = {"chr1": 50, "chr2": 50}
    first = write_bins(tmp_path / "a", sizes, {"chr1": [1, 2]})
    second = write_bins(tmp_path / "b", {"1": 50}, {"1": [3, np.nan]})
    both = write_bins(tmp_path / "c", sizes, {"chr1": [5, 5], "chr2": [7, 7]})
    rows = [("x", "h3k4ME1", first), ("X", "H3K4me1", second), ("y", "H3K4me1", both), ("z", "H3K4me1", both, ("1",))]
    panel = ocelot.build_panel([Experiment(*row) for row in rows], tmp_path / "panel.h5")
    np.testing.assert_array_equal(panel.track("x", "H3K4me1"), [2, 1, np.nan, np.nan])
    np.testing.assert_array_equal(panel.moments("H3K4me1", panel.bins), [[3.5, 3, 7, 7], [2.25, 4, 0, 0]])


def test_without_regions_the_panel_lies_where_tracks_have_values(tmp_path):
    rows = [("chr1", 1_000_050, 1_000_100, 1), ("chr1", 1_050_000, 1_050_010, 2), ("chr1", 5_000_000, 5_000_025, 3)]
    path = write_bigwig(tmp_path / "a", {"chr1": 9_000_000}, rows)
    panel = ocelot.build_panel([Experiment("x", "H3K4me1", path)], tmp_path / "panel.h5")
    assert panel.bins.spans == (Span("chr1", 40_002, 42_001), Span("chr1", 200_000, 200_001))


def test_added_cells_give_the_panel_of_the_whole_sheet(signal, signal_panel, tmp_path, cli):
    sheet, path = read_sheet(signal / "sheet.tsv"), tmp_path / "panel.h5"
    ocelot.build_panel(sheet[:8], path)
    pd.DataFrame([(row.cell, row.assay, row.file) for row in sheet[8:]], columns=["cell", "assay", "file"]).to_csv(
        tmp_path / "more.csv", index=False
    )
    cli("ocelot", "panel", tmp_path / "more.csv", "--add-to", path, "-o", path)
    grown = ocelot.open_panel(path)
    assert grown.tracks == signal_panel.tracks
    np.testing.assert_array_equal(grown.track("liver", "H3K4me1"), signal_panel.track("liver", "H3K4me1"))
    assert "already has" in cli("ocelot", "panel", tmp_path / "more.csv", "--add-to", path, "-o", path, fails=True)
    assert ocelot.open_panel(path).tracks == signal_panel.tracks


@pytest.mark.parametrize(
    ("sizes", "value", "message"),
    [
        ({"chr1": 170_000}, 1, "170,000 bp, but it is 160,000.*another assembly"),
        ({"chr1": 160_000}, np.inf, "infinite"),
    ],
)
def test_bad_tracks_leave_no_panel(signal, tmp_path, sizes, value, message):
    other = write_bigwig(tmp_path / "other", sizes, [("chr1", 0, 25, value)])
    with pytest.raises(EpicastError, match=message):
        ocelot.build_panel([*read_sheet(signal / "sheet.tsv")[:1], Experiment("x", "H3K4me3", other)], tmp_path / "p")
    assert [path.name for path in tmp_path.iterdir()] == ["other"]


def test_a_shifted_real_track_is_refused_within_bounds(real_data, roadmap, tmp_path):
    own = real_data / "signal" / "E116.H3K36me3.bigWig"
    sizes, rows = read_rows(own)
    moved = write_bigwig(tmp_path / "moved", sizes, [(c, start + 37_000, end + 37_000, v) for c, start, end, v in rows])
    query = {"panel": roadmap.without(["E116"]), "mark": "H3K4me1"}
    assert ocelot.Imputer(**query, tracks={"H3K36me3": own}).bins == roadmap.bins
    with pytest.raises(EpicastError, match="does not line up.*another assembly"):
        ocelot.Imputer(**query, tracks={"H3K36me3": moved})
    assert ocelot.Imputer(**query, tracks={"H3K36me3": moved}, check_assembly=False).bins.bins > 700_000
    with pytest.raises(EpicastError, match="does not line up"):
        ocelot.build_panel([Experiment("new", "H3K36me3", moved)], tmp_path / "panel.h5", add_to=roadmap)


def test_every_real_track_passes_under_its_name_and_swapped_ones_do_not(real_data, roadmap):
    for cell in roadmap.cells:
        files = {mark: SignalFile(real_data / "signal" / f"{cell}.{mark}.bigWig") for mark in roadmap.marks}
        query = file_query(roadmap, files)
        assert recognise(roadmap, query) == [cell]
        for mark, track in query.items():
            check_track(roadmap.without([cell]), track, "mine", mark)
        with pytest.raises(EpicastError, match="given as H3K27me3, but looks like H3K4me3"):
            check_track(roadmap.without([cell]), query["H3K4me3"], "mine", "H3K27me3")


def test_the_sample_is_a_thousandth_of_a_large_genome():
    bins = BinSet.whole(Genome({f"chr{number}": 2_000_000_000 for number in range(5)}))
    assert len(bins.sample) == bins.bins // 1000
    assert (np.diff(bins.sample) > 0).all() and bins.sample[-1] > 0.999 * bins.bins


@pytest.mark.parametrize("seed", range(5))
def test_quantile_map_equals_the_slow_version(seed):
    rng = np.random.default_rng(seed)
    samples = [np.round(rng.exponential(scale, 2000) - 1, 1).astype(np.float32) for scale in (1, 3, 9)]
    reference = np.mean([sorted(sample) for sample in samples], axis=0)
    own = samples[0]
    low, high = rankdata(own, "min").astype(int) - 1, rankdata(own, "max").astype(int)
    expected = [reference[first:stop].mean() for first, stop in zip(low, high, strict=True)]
    for units in (1, 1e-6, 3e7):
        mapping = QuantileMap.fit(own * units, reference_quantiles(samples))
        np.testing.assert_allclose(mapping(own * units), expected, atol=1e-4)


def test_quantile_map_interpolates_and_extends():
    mapping = QuantileMap.fit(np.array([0, 1, 3], np.float32), np.array([0.0, 10, 20]))
    np.testing.assert_allclose(mapping(np.array([-1, 0.5, 2, 6], np.float32)), [0, 5, 15, 40], rtol=1e-3)


def test_a_view_has_no_trace_of_a_hidden_cell(signal_panel):
    view = signal_panel.without(["LUNG"])
    assert view == replace(signal_panel, tracks={k: v for k, v in signal_panel.tracks.items() if k[0] != "lung"})
    with pytest.raises(EpicastError, match="Did you mean 'liver'"):
        view.without(["livr"])
