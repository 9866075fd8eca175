import pandas as pd
import pyBigWig
import pytest

from epicast import EpicastError, epitome
from epicast.epitome.query import read_query
from epicast.genome.intervals import read_intervals
from epicast.genome.liftover import lift_intervals
from epicast.io.sheets import read_sheet


@pytest.fixture(scope="module")
def k562(real_data):
    return real_data / "peaks" / "wgEncodeAwgDnaseUwdukeK562UniPk.narrowPeak.gz"


@pytest.mark.parametrize(("method", "least"), [("paper", 0.743 - 0.03), ("default", 0.743)])
def test_ctcf_in_k562_against_the_authors_code(encode_panel, method, least):
    metrics = epitome.evaluate(encode_panel, ["CTCF"], "K562", chroms=["chr9"], method=method).set_index("method")
    assert (metrics["paper_bins"][method], metrics["paper_positives"][method]) == (58_129, 3_499)
    assert (metrics["bins"][method], metrics["positives"][method]) == (706_068, 3_499)
    assert metrics["paper_auprc"]["average"] == pytest.approx(0.690, abs=0.001)
    assert metrics["paper_auprc"][method] > least


def test_the_whole_genome(cli, encode_panel, k562, tmp_path):
    cli(
        "epitome", "predict", k562, "--panel", encode_panel.path, "--target=CTCF", "--exclude-cell=K562", "-o", tmp_path
    )
    with pyBigWig.open(str(tmp_path / "CTCF.bigWig")) as track:
        assert track.header()["nBasesCovered"] > 3e9 and track.stats("chr9", exact=True)[0] < 0.01
    assert 25_000 < len(pd.read_csv(tmp_path / "CTCF.bed", sep="\t")) < 70_000


def test_other_callers_and_assays_pass_the_assembly_check(real_data, encode_panel):
    files = list((real_data / "other-queries").iterdir())
    assert [read_query(file, encode_panel.without(["GM12878"]))["accessibility"].count > 50_000 for file in files] == [
        True
    ] * 2


def test_each_chromosome_of_another_assembly_is_refused(real_data, encode_panel, k562):
    lifted = lift_intervals(read_intervals(k562), real_data / "hg19" / "hg19ToHg38.over.chain.gz", k562)
    for chrom in [*(f"chr{number}" for number in range(1, 23)), "chrX"]:
        within_bounds = lifted[(lifted["chrom"] == chrom) & (lifted["end"] < encode_panel.genome.sizes[chrom])]
        with pytest.raises(EpicastError, match="does not fit.*another assembly"):
            read_query(within_bounds, encode_panel)


def test_regions_that_were_not_lifted_with_the_peaks_are_refused(encode_panel, k562, tmp_path):
    # This chain moves chr9 by 5 kb, so peaks that lie 5 kb further on are on the assembly that it starts from.
    size, chain = encode_panel.genome.sizes["chr9"], tmp_path / "shift.chain"
    chain.write_text(f"chain 1 chr9 {size + 5000} + 5000 {size + 5000} chr9 {size} + 0 {size} 1\n{size}\n")
    on_panel = read_intervals(k562).query("chrom == 'chr9'")[["chrom", "start", "end"]]
    peaks = on_panel.assign(start=on_panel["start"] + 5000, end=on_panel["end"] + 5000)
    job = {"panel": encode_panel, "targets": "CTCF"}
    lifted = epitome.predict(peaks, **job, regions=on_panel[:300], liftover=chain).scores
    pd.testing.assert_frame_equal(lifted, epitome.predict(on_panel, **job, regions=on_panel[:300]).scores)
    with pytest.raises(EpicastError, match="same assembly as the peaks"):
        epitome.predict(peaks, **job, regions=peaks[:300], liftover=chain)


def test_real_queries_are_accepted_and_selections_refused(real_data, encode_panel):
    panel, cells = encode_panel.without(["GM12878"]), real_data / "bone-marrow-scatac"
    clusters = epitome.cluster_peaks(cells, cells / "labels.tsv")
    for peaks in [*(real_data / "atac").iterdir(), *clusters.values()]:
        assert read_query(peaks, panel)["accessibility"].measured_bases > 2.8e9
    files = {row.assay: row.file for row in read_sheet(real_data / "peaks.tsv") if row.cell == "GM12878"}
    for selection in (files["CTCF"], files["H3K27me3"], read_intervals(files["DNase"]).nlargest(5000, "strength")):
        with pytest.raises(EpicastError, match="not a whole accessibility profile|of another assay"):
            read_query(selection, panel)


def test_evaluate_names_only_the_chromosomes_that_it_scored(cli, encode_panel, tmp_path):
    cli(
        "epitome",
        "evaluate",
        "--panel",
        encode_panel.path,
        "--cell=HepG2",
        "--target=CTCF",
        "--method=paper",
        "-o",
        tmp_path,
    )
    assert set(pd.read_csv(tmp_path / "metrics.tsv", sep="\t")["chromosomes"]) == {"chr9"}
    assert "chr8, chr9" not in (tmp_path / "report.html").read_text()
