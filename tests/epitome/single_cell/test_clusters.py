import gzip
import shutil

import anndata
import bioframe
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from epicast import EpicastError, epitome
from epicast.epitome import cluster_peaks
from epicast.epitome.single_cell import matrices
from epicast.genome.intervals import read_intervals
from epicast.simulation.single_cell import simulate_cells, write_single_cell_files


@pytest.fixture(scope="module")
def folder(test_data):
    return test_data / "single-cell"


@pytest.fixture
def cells(folder):
    """The 10x folder, as SciPy and AnnData read it."""
    peaks = pd.read_csv(folder / "peaks.bed", sep="\t", names=["chrom", "start", "end"])
    names = [f"{chrom}:{start}-{end}" for chrom, start, end in peaks.to_numpy()]
    labels = pd.read_csv(folder / "clusters.csv", index_col=0).rename(columns={"Cluster": "leiden"})
    return anndata.AnnData(io.mmread(folder / "matrix.mtx.gz").T.tocsr(), labels, pd.DataFrame(index=names))


@pytest.fixture(scope="module")
def expected(folder):
    return cluster_peaks(folder, folder / "clusters.csv")


def assert_same(found, expected):
    assert list(found) == list(expected) == ["blood", "liver"]
    for name in expected:
        pd.testing.assert_frame_equal(found[name], expected[name])


def test_worked_case(caplog):
    names = ["chr1:0-100", "chr1-200-300", "chr2_gl1_400_500", "chr2:600-700", "GATA1"]
    counts = np.array([[30, 0, 20, 1, 999], [30, 10, 0, 0, 0], [1, 1, 1, 2, 0], [0, 99, 0, 0, 0]])
    obs = pd.DataFrame({"cluster": ["10", "10", "9", None]}, index=list("abcd"))
    found = cluster_peaks(anndata.AnnData(counts, obs, pd.DataFrame(index=names)))
    assert list(found) == ["9", "10"]
    assert found["10"].round(2).to_numpy().tolist() == [
        ["chr1", 0, 100, 1],
        ["chr1", 200, 300, 0.33],
        ["chr2_gl1", 400, 500, 0.67],
    ]
    # Of its three tied peaks, the shallow cluster keeps the two that the other has most open.
    assert found["9"].sort_values("strength")["start"].tolist() == [400, 0, 600]
    assert "1 feature(s)" in caplog.text and "1 of 4 cells" in caplog.text


def test_a_shallow_cluster_lowers_the_others_peaks_and_a_tiny_one_is_left_out(caplog):
    counts = np.array([[9] * 10, [1] * 7 + [0] * 3, [1] * 2 + [0] * 8])
    obs = pd.DataFrame({"cluster": ["deep", "shallow", "tiny"]}, index=list("abc"))
    found = cluster_peaks(anndata.AnnData(counts, obs, pd.DataFrame(index=[f"1:{n}0-{n}5" for n in range(10)])))
    assert [len(peaks) for peaks in found.values()] == [7, 7]
    assert "Left out cluster tiny, which has reads in only 2" in caplog.text


def test_strength_follows_the_summed_counts(cells, expected):
    sums = pd.Series(cells[cells.obs["leiden"] == "liver"].X.toarray().sum(axis=0), cells.var_names)
    best_first = expected["liver"].sort_values("strength", ascending=False)
    taken = sums[[f"{row.chrom}:{row.start}-{row.end}" for row in best_first.itertuples()]]
    assert taken.is_monotonic_decreasing and taken.min() >= sums.drop(taken.index).max()
    assert len(expected["liver"]) == len(expected["blood"])


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix, lambda counts: counts.toarray() / 8])
def test_anndata(cells, expected, tmp_path, monkeypatch, layout):
    monkeypatch.setattr(matrices, "_BLOCK", 997)
    cells.X = layout(cells.X)
    cells.write_h5ad(tmp_path / "dataset_1.dat", compression="gzip")
    assert_same(cluster_peaks(tmp_path / "dataset_1.dat", "Leiden"), expected)
    assert_same(cluster_peaks(cells, cells.obs["leiden"]), expected)


def test_anndata_with_coordinates_in_columns(cells, folder, expected, tmp_path):
    cells.var = pd.read_csv(folder / "peaks.bed", sep="\t", names=["chrom", "start", "end"]).rename(index=str)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    assert_same(cluster_peaks(tmp_path / "cells.h5ad", column="leiden"), expected)


def test_10x_multiome(cells, folder, expected, tmp_path):
    matrix = sparse.vstack([np.full((1, cells.n_obs), 500), cells.X.T], "csc")
    names = ["ENSG00000102145", *cells.var_names]
    with h5py.File(tmp_path / "matrix.h5", "w") as file:
        for part in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{part}"] = getattr(matrix, part)
        file["matrix/barcodes"], file["matrix/features/id"] = np.array(cells.obs_names, "S"), np.array(names, "S")
    assert_same(cluster_peaks(tmp_path / "matrix.h5", folder / "clusters.csv"), expected)

    io.mmwrite(tmp_path / "matrix.mtx", matrix)
    (tmp_path / "features.tsv").write_text("".join(f"{name}\t{name}\tPeaks\tchr1\t1\t2\n" for name in names))
    shutil.copy(folder / "barcodes.tsv", tmp_path)
    cells.obs.rename_axis(None).to_csv(tmp_path / "seurat.csv")
    assert_same(cluster_peaks(tmp_path, tmp_path / "seurat.csv", column="leiden"), expected)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("matrix.mtx.gz", lambda data: data[:9000], "truncated"),
        ("matrix.mtx.gz", lambda data: gzip.decompress(data)[:-2], "truncated"),
        ("matrix.mtx.gz", lambda data: gzip.decompress(data).rsplit(b"\n", 9)[0], "truncated"),
        ("matrix.mtx.gz", lambda data: gzip.decompress(data) + b"1 61 1\n", "outside its rows"),
        ("matrix.mtx.gz", lambda data: gzip.decompress(data).replace(b" 2\n", b" -2\n"), "negative"),
        ("matrix.mtx.gz", lambda _: b"chr1\t10\t60\tAAACGAAAGACTCGGA-1\t1\n", "not a peak-by-cell matrix"),
        ("peaks.bed", lambda data: data.split(b"\n", 1)[1], "three files of one matrix"),
        ("peaks.bed", lambda data: b"GATA1\n" * data.count(b"\n"), "are not peaks"),
        ("clusters.csv", lambda data: data.replace(b"-1", b""), "prefixes and suffixes"),
        ("clusters.csv", lambda data: data + b"CELL000000-1,liver\n", "two clusters"),
    ],
)
def test_bad_files(folder, tmp_path, name, change, message):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_bytes(change((folder / name).read_bytes()))
    with pytest.raises(EpicastError, match=message):
        cluster_peaks(tmp_path, tmp_path / "clusters.csv")


def test_missing_parts_are_named(cells, folder):
    with pytest.raises(EpicastError, match="no column 'cluster'.*leiden"):
        cluster_peaks(cells)
    with pytest.raises(EpicastError, match="--clusters"):
        cluster_peaks(folder)
    with pytest.raises(EpicastError, match="--features and --barcodes"):
        cluster_peaks(folder / "matrix.mtx.gz", folder / "clusters.csv")


def test_the_committed_matrix_is_the_simulators(test_data, expected, tmp_path):
    write_single_cell_files(test_data / "peaks", tmp_path)
    assert_same(cluster_peaks(tmp_path, tmp_path / "clusters.csv"), expected)


@pytest.fixture(scope="module")
def trained(test_data, tmp_path_factory):
    folder, peaks = tmp_path_factory.mktemp("trained"), test_data / "peaks"
    epitome.build_panel(peaks / "sheet.tsv", peaks / "genome.sizes", folder / "panel")
    epitome.train(folder / "panel", ["CTCF"], output=folder / "model")
    return folder / "panel", folder / "model"


def test_depth_does_not_change_the_prediction(test_data, trained, tmp_path):
    bulk, regions = test_data / "peaks" / "query.DNase.narrowPeak.gz", test_data / "peaks" / "regions.bed"
    simulate_cells({"deep": bulk, "shallow": bulk}, {"deep": 5000, "shallow": 500}, 30).write_10x(tmp_path)
    scores = epitome.predict_clusters(tmp_path, tmp_path / "clusters.csv", *trained, regions=regions).scores
    assert scores.shape == (2, 100, 1)
    deep, shallow = scores[:, ~np.isnan(scores[0, :, 0]), 0]
    assert shallow.mean() == pytest.approx(deep.mean(), rel=0.1)
    assert np.corrcoef(deep, shallow)[0, 1] > 0.9


def test_command_with_three_separate_files(folder, test_data, trained, cli, tmp_path):
    names = {"": "matrix.mtx.gz", "--features": "peaks.bed", "--barcodes": "barcodes.tsv", "--clusters": "clusters.csv"}
    arguments = []
    for number, (option, name) in enumerate(names.items()):
        arguments += filter(None, [option, shutil.copy(folder / name, tmp_path / f"dataset_{number}.dat")])
    arguments += ["--panel", trained[0], "--model", trained[1], "--regions", test_data / "peaks" / "regions.bed"]
    cli("epitome", "clusters", *arguments, "--threads", 1, "-o", tmp_path / "out")
    table = pd.read_csv(tmp_path / "out" / "CTCF.tsv", sep="\t")
    assert list(table) == ["chrom", "start", "end", "blood", "liver"]
    # The regions are the blood cell's own peaks.
    assert table["blood"].mean() > table["liver"].mean()
    assert (tmp_path / "out" / "liver" / "CTCF.bigWig").exists()


def test_markers_are_the_factors_whose_sites_a_cluster_has_open(simulated, peak_panel, tmp_path):
    peaks, sites = (read_intervals(simulated / f"query.{assay}.narrowPeak.gz") for assay in ("DNase", "CTCF"))
    is_bound = bioframe.count_overlaps(peaks, sites)["count"] > 0
    bulk = {"with": peaks, "without": peaks[~is_bound], "also without": peaks[~is_bound]}
    simulate_cells(bulk, {"with": 1000, "without": 5000, "also without": 1000}, 30).write_10x(tmp_path)
    result = epitome.predict_clusters(
        tmp_path, tmp_path / "clusters.csv", peak_panel, markers_only=True, output=tmp_path / "out"
    )
    table = pd.read_csv(tmp_path / "out" / "markers.tsv", sep="\t")
    assert table.query("cluster == 'with' and effect > 0 and q_value < 0.05")["target"].tolist() == ["CTCF"]
    for markers in (result.to_anndata(), anndata.read_h5ad(tmp_path / "out" / "markers.h5ad")):
        assert markers.to_df()["CTCF"].idxmax() == markers.to_df("effect")["CTCF"].idxmax() == "with"
    assert "with: CTCF." in (tmp_path / "out" / "report.html").read_text()
    assert not list((tmp_path / "out").rglob("*.bigWig"))


def test_a_cluster_that_is_no_whole_profile_costs_the_others_nothing(cells, simulated, trained, caplog):
    # Its reads lie in the peaks that the other cells have least open.
    odd = cells[:1].copy()
    totals = np.asarray(cells.X.sum(axis=0))
    odd.X, odd.obs = sparse.csr_matrix(totals.max() + 1 - totals), pd.DataFrame({"leiden": ["odd"]}, ["odd"])
    result = epitome.predict_clusters(
        anndata.concat([cells, odd]), "leiden", *trained, peaks_per_cluster=700, regions=simulated / "regions.bed"
    )
    assert result.samples == ["blood", "liver"] and "Left out cluster odd" in caplog.text
    assert result.to_anndata().obsm["activity"].index.tolist() == result.samples


def test_fragments_with_labels_give_a_result_per_cluster(test_data, simulated, trained, cli, tmp_path):
    labels = pd.read_csv(test_data / "reads" / "clusters.csv")
    labels.to_csv(tmp_path / "labels", sep="\t", header=False, index=False)
    command = ["epitome", "clusters", test_data / "reads" / "fragments.tsv.gz", "--panel", trained[0], "--threads", 1]
    options = ["--model", trained[1], "--regions", simulated / "regions.bed", "-o", out := tmp_path / "out"]
    cli(*command, "--clusters", tmp_path / "labels", *options)
    assert list(pd.read_csv(out / "CTCF.tsv", sep="\t"))[3:] == ["blood", "liver"]
    blood, liver = (read_intervals(out / "called_peaks" / f"{name}.narrowPeak") for name in ("blood", "liver"))
    source = read_intervals(simulated / "liver1.DNase.narrowPeak.gz")
    assert len(bioframe.setdiff(liver, source)) < len(bioframe.setdiff(blood, source)) / 2
    assert "MACS3 called" in (out / "report.html").read_text()
    assert "Add --clusters" in cli(*command, "-o", tmp_path / "none", fails=True)
    other_labels = test_data / "single-cell" / "clusters.csv"
    assert "prefixes and suffixes" in cli(*command, "--clusters", other_labels, "-o", tmp_path / "none", fails=True)
