"""Kipoi gives the command line's numbers, and the core's messages."""

import numpy as np
import pandas as pd
import pytest

from epicast import EpicastError, epitome, ocelot

# Probabilities are rounded to 0.0001, and a product's last bit can depend on its neighbours in a batch.
ONE_ROUNDING_STEP = 1.1e-4


@pytest.fixture
def small_batches(monkeypatch):
    """Many batches and several passes, also for a small file."""
    monkeypatch.setattr("epicast.kipoi.ragged.BYTES_PER_BATCH", 1 << 17)
    monkeypatch.setattr("epicast.kipoi.ragged.BATCHES_PER_PASS", 16)


def predict_in_slices(model, arguments, size):
    inputs = model.default_dataloader(**arguments).load_all()["inputs"]
    starts = range(0, len(inputs["rows"]), size)
    batches = ({name: values[start : start + size] for name, values in inputs.items()} for start in starts)
    return np.concatenate([model.predict_on_batch(batch) for batch in batches])


def assert_same(model, arguments, scores_file, **tolerance):
    scores = pd.read_csv(scores_file, sep="\t")
    expected = scores.reindex(columns=list(model.schema.targets.column_labels))
    assert expected.isna().all(axis=1).any() and expected.nunique().max() > 20
    np.testing.assert_allclose(model.pipeline.predict(arguments), expected, **tolerance)
    np.testing.assert_allclose(predict_in_slices(model, arguments, 7), expected, **tolerance)


@pytest.mark.parametrize("name", ["H3K27ac", "all"])
def test_epitome_on_simulated_cells(name, entry, cli, peak_panel, query_file, mixed_intervals, small_batches, tmp_path):
    intervals = mixed_intervals(pd.read_csv(query_file, sep="\t", header=None), 100)
    with intervals.open("a") as file:
        file.write("1\t0\t3000000\nchr7\t1500009\t1500010\n")
    options = ["--panel", peak_panel.path, "--regions", intervals, "--exclude-cell", "skin1", "--no-report"]
    cli("epitome", "predict", query_file, *options, "-o", tmp_path)
    arguments = {"intervals_file": intervals, "peaks_file": query_file, "panel": peak_panel.path}
    arguments["exclude_cells"] = "skin1"
    assert_same(entry(f"Epitome/{name}"), arguments, tmp_path / "scores.tsv", atol=ONE_ROUNDING_STEP)


def test_epitome_with_dna(entry, cli, peak_panel, query_file, test_data, mixed_intervals, small_batches, tmp_path):
    intervals = mixed_intervals(pd.read_csv(query_file, sep="\t", header=None), 100)
    genome = test_data / "dna" / "genome.fa.gz"
    options = ["--panel", peak_panel.path, "--regions", intervals, "--fasta", genome, "--no-report"]
    options += [f"--target={target}" for target in peak_panel.targets]
    cli("epitome", "predict", query_file, *options, "-o", tmp_path)
    arguments = {"intervals_file": intervals, "peaks_file": query_file, "panel": peak_panel.path}
    model = entry("Epitome/all")
    assert_same(model, arguments | {"fasta_file": genome}, tmp_path / "scores.tsv", atol=ONE_ROUNDING_STEP)
    with pytest.raises(AssertionError):
        assert_same(model, arguments, tmp_path / "scores.tsv", atol=0.01)


def test_epitome_on_the_real_panel(entry, cli, encode_panel, real_data, mixed_intervals, tmp_path):
    peaks = real_data / "other-queries" / "GM12878-DS10671.hotspot.twopass.fdr0.05.merge.bed.gz"
    anchors = pd.read_csv(peaks, sep="\t", header=None)
    intervals = mixed_intervals(anchors[anchors[0].isin(["chr19", "chr21", "chr22"])])
    options = ["--panel", encode_panel.path, "--regions", intervals, "--no-report"]
    options += [f"--target={target}" for target in encode_panel.targets]
    cli("epitome", "predict", peaks, *options, "-o", tmp_path)
    arguments = {"intervals_file": intervals, "peaks_file": peaks, "panel": encode_panel.path}
    for name in ("CTCF", "all"):
        assert_same(entry(f"Epitome/{name}"), arguments, tmp_path / "scores.tsv", atol=ONE_ROUNDING_STEP)


def test_a_factor_that_the_cell_lacks_gets_a_warning(entry, public_panel, real_data, tmp_path, caplog):
    (tmp_path / "intervals.bed").write_text("chr22\t20000000\t20001000\n")
    b_cells = real_data / "atac" / "GM11906.scATAC-pooled.narrowPeak.gz"
    arguments = {"intervals_file": tmp_path / "intervals.bed", "peaks_file": b_cells, "panel": public_panel.path}
    for name in ("PAX5", "GATA1"):
        entry(f"Epitome/{name}").pipeline.predict(arguments)
    assert "seems to lack GATA1" in caplog.text and "lack PAX5" not in caplog.text


def compare_ocelot(entry, cli, panel, tracks, intervals, folder):
    options = [option for mark, file in tracks.items() for option in ("--track", f"{mark}={file}")]
    options += ["--panel", panel.path, "--regions", intervals, "--no-report"]
    cli("ocelot", "impute", "--mark", "H3K4me1", *options, "-o", folder)
    arguments = {"intervals_file": intervals, "tracks": tracks, "panel": panel.path}
    assert_same(entry("Ocelot/H3K4me1"), arguments, folder / "scores.tsv", rtol=2e-5)


def test_ocelot_on_simulated_cells(entry, cli, test_data, mixed_intervals, small_batches, tmp_path):
    signal = test_data / "signal"
    regions = pd.DataFrame([("chr1", 0, 50_000), ("chr1", 60_000, 150_000), ("chr2", 0, 80_010)])
    panel = ocelot.build_panel(signal / "sheet.tsv", tmp_path / "panel.h5", regions)
    tracks = {"H3K4me3": signal / "query.H3K4me3.bedGraph", "H3K27me3": signal / "query.H3K27me3.bigWig"}
    intervals = mixed_intervals(pd.read_csv(signal / "genes.bed", sep="\t", header=None), 100)
    with intervals.open("a") as file:
        file.write("chr1\t49990\t60013\n2\t80001\t80010\n")
    compare_ocelot(entry, cli, panel, tracks, intervals, tmp_path)


def test_ocelot_on_the_real_panel(entry, cli, real_data, mixed_intervals, tmp_path):
    sheet = pd.read_csv(real_data / "signal.tsv", sep="\t")
    sheet["file"] = [real_data / file for file in sheet["file"]]
    is_query = sheet["cell"] == sheet["cell"][0]
    sheet[~is_query].to_csv(tmp_path / "sheet.tsv", sep="\t", index=False)
    regions = pd.read_csv(real_data / "signal-regions.bed", sep="\t", header=None).iloc[:4, :3]
    panel = ocelot.build_panel(tmp_path / "sheet.tsv", tmp_path / "panel.h5", regions)
    tracks = sheet[is_query & (sheet["assay"] != "H3K4me1")].set_index("assay")["file"].to_dict()
    anchors = pd.DataFrame([(c, 0, end) for c, first, last in regions.to_numpy() for end in range(first, last, 3001)])
    compare_ocelot(entry, cli, panel, tracks, mixed_intervals(anchors), tmp_path)


def test_intervals_without_any_value(entry, tmp_path, simulated, query_file):
    panel = epitome.build_panel(
        simulated / "sheet.tsv", simulated / "genome.sizes", tmp_path / "p.h5", simulated / "blacklist.bed"
    )
    arguments = {"intervals_file": simulated / "blacklist.bed", "peaks_file": query_file, "panel": panel.path}
    predicted = entry("Epitome/CTCF").pipeline.predict(arguments)
    assert predicted.shape == (2, 1) and np.isnan(predicted).all()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("Epitome/CTCF", {"peaks_file": "absent.bed"}, "Cannot read absent.bed"),
        ("Epitome/CTCF", {"peaks_file": None}, "'peaks_file' must be a file's name"),
        ("Epitome/CTCF", {"intervals_file": 3}, "'intervals_file' must be a file's name"),
        ("Epitome/CTCF", {"intervals_file": "example/panel.h5"}, "HDF5 format"),
        ("Epitome/CTCF", {"panel": "example/intervals.bed"}, "is not an Epitome panel"),
        ("Epitome/CTCF", {"panel": "../Ocelot/example/panel.h5"}, "is an Ocelot panel"),
        ("Epitome/CTCF", {"exclude_cells": ["simulatd1"]}, "Did you mean 'simulated1'"),
        ("Epitome/CTCF", {"tracks": {"MAX": "example/peaks.narrowPeak"}}, "cannot use MAX"),
        ("Epitome/CTCF", {"targets": ["MAX"]}, "other weights or targets"),
        ("Ocelot/H3K4me3", {"cell": None}, "either 'tracks'"),
        ("Ocelot/H3K4me3", {"cell": None, "tracks": ["a.bigWig"]}, "must give a file for each assay"),
        ("Ocelot/H3K4me3", {"cell": None, "tracks": {"H3K4me1": "absent.bigWig"}}, "Cannot read .*absent.bigWig"),
        ("Ocelot/H3K4me3", {"intervals_file": "../Epitome/example/peaks.narrowPeak"}, "another assembly"),
    ],
)
def test_bad_arguments_get_a_clear_message(entry, name, change, message, monkeypatch):
    model = entry(name)
    monkeypatch.chdir(model.source_dir)
    with pytest.raises(EpicastError, match=message):
        model.pipeline.predict(model.default_dataloader.example_kwargs | change)


def test_panel_without_the_target(entry, peak_panel, query_file, simulated):
    arguments = {"intervals_file": simulated / "regions.bed", "peaks_file": query_file, "panel": peak_panel.path}
    with pytest.raises(EpicastError, match="no target 'REST' in the panel"):
        entry("Epitome/REST").pipeline.predict(arguments)
