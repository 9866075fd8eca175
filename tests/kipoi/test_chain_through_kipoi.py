"""A sequence model and Epitome, both run by Kipoi, and then chained."""

import json

import numpy as np
import pandas as pd

from epicast import epitome


def test_chain_of_two_models_through_kipoi(
    kipoi, kipoi_command, entry, cli, test_data, peak_panel, query_file, tmp_path
):
    """Each format of each model's real output gives the result of the stored files."""
    folder = test_data / "chain"
    dna = {"intervals_file": str(folder / "intervals.bed"), "fasta_file": str(folder / "ref.fa.gz")}
    outputs = ["-o", tmp_path / "ref.tsv", tmp_path / "ref.parquet"]
    kipoi_command("predict", folder / "Motifs", "--source", "dir", "-m", *outputs, "--dataloader_args", json.dumps(dna))
    ours = entry("Epitome/all")
    kipoi.get_model(str(folder / "Motifs"), "dir").pipeline.predict_to_file(
        str(tmp_path / "ref.h5"), dna, keep_metadata=True
    )
    cell = {"intervals_file": folder / "intervals.bed", "peaks_file": query_file, "panel": peak_panel.path}
    scores = epitome.predict(query_file, peak_panel, targets=["CTCF"], regions=folder / "intervals.bed").scores
    sequence = pd.read_csv(folder / "ref.tsv", sep="\t")[["preds/2", "preds/10", "preds/11"]].mean(axis=1)

    for suffix in ("tsv", "parquet", "h5"):
        ours.pipeline.predict_to_file(str(tmp_path / f"ours.{suffix}"), cell, keep_metadata=True)
        files = [(tmp_path / f"{name}.{suffix}").rename(tmp_path / f"{name}.dat") for name in ("ref", "ours")]
        labels = ["--labels", folder / "labels.txt", "--scores-labels", f"{ours.source_dir}/labels.txt"]
        known = f"CTCF={test_data}/peaks/query.CTCF.narrowPeak.gz"
        cli("chain", *files, *labels, "--target", "CTCF", "--known", known, "-o", tmp_path / suffix)
        table = pd.read_csv(tmp_path / suffix / "chain.tsv", sep="\t")
        assert table["combined"].is_monotonic_decreasing
        table = scores[["chrom", "start", "end"]].merge(table, how="left")
        np.testing.assert_allclose(table["sequence"], sequence, atol=1e-6)
        np.testing.assert_allclose(table["cell"], scores["CTCF"], atol=1.1e-4)
        gain = pd.read_csv(tmp_path / suffix / "gain.tsv", sep="\t").iloc[0]
        assert gain["auprc_fitted"] > gain["auprc_sequence"]
