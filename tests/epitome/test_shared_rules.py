"""Rules of `predict` that the other jobs must keep too."""

from dataclasses import replace

import pandas as pd
import pytest

from epicast import EpicastError, epitome
from epicast.genome.chromosomes import Genome
from epicast.io.sheets import read_sheet
from epicast.peak_calling import peaks_from


@pytest.fixture(scope="module")
def odd_panel(simulated, peak_panel, tmp_path_factory):
    """blood1 has ATAC beside DNase. MYTF is new to the model. Only a cell without accessibility has SPI1."""
    sheet = read_sheet(simulated / "sheet.tsv")
    rows = {(row.cell, row.assay): row for row in sheet}
    sheet.append(replace(rows["blood1", "DNase"], assay="ATAC"))
    sheet += [replace(row, assay="MYTF") for row in sheet if row.assay == "CTCF"]
    sheet += [replace(rows["skin1", "CTCF"], cell="closed", assay=assay) for assay in ("SPI1", "CTCF")]
    return epitome.build_panel(sheet, peak_panel.genome, tmp_path_factory.mktemp("odd") / "panel.h5")


def test_every_job_has_the_same_default_targets(odd_panel, simulated, test_data, query_file):
    regions, cells = simulated / "regions.bed", test_data / "single-cell"
    results = [
        epitome.predict(query_file, odd_panel, regions=regions).tracks,
        epitome.predict_clusters(cells, cells / "clusters.csv", odd_panel, regions=regions).targets,
        epitome.compare_samples(simulated / "samples.csv", odd_panel, regions=regions).scores,
    ]
    for targets in results:
        assert {"CTCF", "MYTF"} <= set(targets) and not {"ATAC", "SPI1"} & set(targets)
    dna = test_data / "dna"
    ranked = epitome.rank_variants(dna / "variants.vcf", query_file, odd_panel, dna / "genome.fa.gz")
    assert "CTCF" in set(ranked.variants["target"])


def test_references_passes_over_a_cell_without_accessibility(odd_panel):
    accuracy = epitome.compare_references(odd_panel, ["CTCF"], cells=["blood1"]).accuracy
    assert accuracy["references"].max() == len(odd_panel.references("CTCF")) - 1


def test_no_job_predicts_a_track_from_itself(peak_panel, simulated, test_data, query_file):
    given = {"targets": ["CTCF"], "tracks": {"CTCF": simulated / "query.CTCF.narrowPeak.gz"}}
    with pytest.raises(EpicastError, match="both a target and"):
        epitome.explain(query_file, peak_panel, regions=simulated / "regions.bed", **given)
    dna = test_data / "dna"
    with pytest.raises(EpicastError, match="both a target and"):
        epitome.rank_variants(dna / "variants.vcf", query_file, peak_panel, dna / "genome.fa.gz", **given)


def test_explain_takes_reads_and_one_cell_by_name(peak_panel, simulated, test_data):
    reads, job = test_data / "reads" / "query.bam", {"targets": ["CTCF"], "regions": simulated / "regions.bed"}
    explained = epitome.explain(reads, peak_panel, exclude_cells="blood1", **job)
    predicted = epitome.predict(reads, peak_panel, exclude_cells=["blood1"], **job)
    assert list(explained.regions["probability"]) == pytest.approx(list(predicted.scores["CTCF"]), nan_ok=True)


def test_a_file_of_another_assembly_is_not_called_damaged(peak_panel, test_data, query_file, tmp_path):
    other = Genome({chrom: size + 5 for chrom, size in peak_panel.genome.sizes.items()})
    with pytest.raises(EpicastError, match="^(?!.*damaged).*another assembly"):
        peaks_from(test_data / "reads" / "query.bam", other)
    (tmp_path / "other.vcf").write_text("##contig=<ID=chr9,length=7>\n#CHROM POS ID REF ALT\nchr9 1 . A C\n")
    with pytest.raises(EpicastError, match="^(?!.*damaged).*another assembly"):
        epitome.rank_variants(tmp_path / "other.vcf", query_file, peak_panel, test_data / "dna" / "genome.fa.gz")


def test_a_cell_with_an_empty_label_is_skipped(test_data, tmp_path, caplog):
    labels = pd.read_csv(test_data / "single-cell" / "clusters.csv", dtype=str)
    labels.iloc[1, -1] = None
    labels.to_csv(tmp_path / "clusters.csv", index=False)
    assert len(epitome.cluster_peaks(test_data / "single-cell", tmp_path / "clusters.csv")) == 2
    assert "skipped" in caplog.text
