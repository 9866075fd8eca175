"""Pipes, names and indexes, from the input of a command to its results."""

import gzip
import os
import threading

import h5py
import numpy as np
import pandas as pd
import pytest

from epicast import EpicastError, epitome
from epicast.io.sheets import read_samples
from epicast.names import canonical_assay


@pytest.fixture
def regions(simulated):
    table = pd.read_csv(simulated / "regions.bed", sep="\t", header=None, usecols=range(3))
    return table.set_axis(["chrom", "start", "end"], axis=1).assign(name=[f"rs{n}" for n in range(len(table))])


@pytest.fixture
def pipe(tmp_path):
    def pipe(name, content):
        if not (tmp_path / name).exists():
            os.mkfifo(tmp_path / name)
        threading.Thread(target=(tmp_path / name).write_bytes, args=[content], daemon=True).start()
        return tmp_path / name

    return pipe


def test_pipes_give_the_whole_result_with_names(cli, pipe, peak_panel, query_file, regions, tmp_path):
    expected = epitome.predict(query_file, peak_panel, None, ["CTCF"], regions=regions).scores
    peaks = pipe("peaks", gzip.decompress(query_file.read_bytes()))
    sheet = pipe("sheet", f"cell,assay,file\na,scATAC-seq,{peaks}\nb,DNase-HS,{peaks}\n".encode())
    bed = pipe("bed", regions.to_csv(sep="\t", header=False, index=False).encode())
    options = ["--panel", pipe("panel", peak_panel.path.read_bytes()), "--regions", bed, "--target", "CTCF"]
    cli("epitome", "complete", sheet, *options, "--threads", 1, "-o", tmp_path / "out")
    found = pd.read_csv(tmp_path / "out" / "CTCF.tsv", sep="\t")
    assert list(found) == ["chrom", "start", "end", "a", "b", "name"] and found["name"].equals(regions["name"])
    np.testing.assert_allclose(found["b"], expected["CTCF"], rtol=1e-5)


def test_shuffled_regions_keep_their_scores_and_names(peak_panel, query_file, simulated, regions):
    job = (peak_panel, None, ["CTCF"])
    expected = epitome.predict(query_file, *job, regions=regions).scores["CTCF"]
    shuffled = regions.sample(40, random_state=0)
    shuffled["CTCF"] = epitome.predict(query_file, *job, regions=shuffled).scores["CTCF"]
    np.testing.assert_allclose(shuffled["CTCF"], expected[shuffled.index], atol=2e-4)

    samples = {"a": query_file, "b": simulated / "skin1.DNase.narrowPeak.gz"}
    labelled = epitome.predict_samples(samples, *job, regions=shuffled).to_anndata()
    np.testing.assert_array_equal(labelled.to_df("CTCF").loc["a", shuffled["name"]], shuffled["CTCF"])
    twice = pd.concat([shuffled, shuffled])
    compared = epitome.compare_samples(samples, *job, regions=twice)
    explained = epitome.explain(query_file, *job, regions=twice)
    assert compared.scores["CTCF"].index.equals(twice.index)
    for table in (compared.regions, explained.regions, explained.evidence):
        assert table.columns[-1] == "name"
        assert table["start"].tolist() == regions.set_index("name")["start"][table["name"]].tolist()


def test_a_job_does_not_resume_with_another_blacklist(peak_panel, query_file, simulated, regions, tmp_path):
    other = epitome.build_panel(simulated / "sheet.tsv", peak_panel.genome, tmp_path / "b.h5", blacklist=regions[:5])
    job = {"samples": {"a": query_file}, "targets": ["CTCF"], "regions": regions, "output": tmp_path / "out"}
    epitome.predict_samples(panel=peak_panel, **job)
    with pytest.raises(EpicastError, match="other settings.*panel"):
        epitome.predict_samples(panel=other, **job)


def test_assays_are_known_or_named(query_file, tmp_path, caplog):
    assays = ["scATAC-seq", "Omni-ATAC", "DNase-HS", "bulk ATAC", "DNase I", "MNase"]
    assert " ".join(map(canonical_assay, [*assays, "DNASE2"])) == "ATAC ATAC DNase ATAC DNase MNASE DNASE2"
    rows = [f"cell{number},{assay},{query_file}\n" for number, assay in enumerate(assays)]
    (tmp_path / "sheet").write_text("cell,assay,file\n" + "".join(rows))
    assert len(read_samples(tmp_path / "sheet")) == 5
    assert "MNase" in caplog.text and "cell5" in caplog.text
    (tmp_path / "sheet").write_text(f"cell,assay,file\na,ATAC_rep1,{query_file}\n")
    with pytest.raises(EpicastError, match="line 2: 'ATAC_rep1' is not a known assay"):
        read_samples(tmp_path / "sheet")


def test_an_h5ad_packed_with_blosc(tmp_path):
    import anndata
    import hdf5plugin

    counts = np.random.default_rng(0).poisson(1, (40, 300)).astype("f4")
    obs = pd.DataFrame({"cluster": ["a", "b"] * 20}, [f"cell{number}" for number in range(40)])
    cells = anndata.AnnData(counts, obs, pd.DataFrame(index=[f"chr1:{n}000-{n}500" for n in range(1, 301)]))
    cells.write_h5ad(tmp_path / "a.h5ad")
    with h5py.File(tmp_path / "a.h5ad", "a") as file:
        del file["X"]
        file.create_dataset("X", data=counts, **hdf5plugin.Blosc())
    pd.testing.assert_frame_equal(epitome.cluster_peaks(tmp_path / "a.h5ad")["b"], epitome.cluster_peaks(cells)["b"])
    with h5py.File(tmp_path / "a.h5ad", "a") as file:
        file["uns/more"] = h5py.ExternalLink("other.h5", "/")
    with pytest.raises(EpicastError, match="not safe"):
        epitome.cluster_peaks(tmp_path / "a.h5ad")


def test_cluster_labels_without_a_header(test_data, tmp_path):
    folder = test_data / "single-cell"
    pd.read_csv(folder / "clusters.csv").to_csv(tmp_path / "labels", sep="\t", header=False, index=False)
    found = epitome.cluster_peaks(folder, tmp_path / "labels")
    for name, peaks in epitome.cluster_peaks(folder, folder / "clusters.csv").items():
        pd.testing.assert_frame_equal(found[name], peaks)
