import gzip
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from epicast import EpicastError, epitome
from epicast.epitome.dna.enrichment import PeakSample
from epicast.epitome.dna.features import match_features
from epicast.epitome.metrics import auprc
from epicast.epitome.panel.building import read_track
from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.panel.view import ACCESSIBILITY
from epicast.epitome.predictor import create_predictor
from epicast.genome.dna import Dna
from epicast.genome.motifs import WEAKEST, find_matches, load_motifs
from epicast.io.sheets import read_sheet
from epicast.simulation.dna import GAP, write_dna_files


@pytest.fixture(scope="module")
def genome(test_data):
    return test_data / "dna" / "genome.fa.gz"


@pytest.fixture(scope="module")
def predictor(peak_panel, query_file, genome):
    return create_predictor(peak_panel, None, ["CTCF", "SPI1", "H3K27ac"], fasta=genome).with_files(query_file)


@pytest.fixture(scope="module")
def plain(peak_panel, query_file):
    return create_predictor(peak_panel, None, ["CTCF", "H3K27ac"]).with_files(query_file)


def per_bin(predictor, target, chrom, wanted=None):
    return predictor.probabilities(chrom, wanted)[target].per_bin(predictor.panel.read(chrom).bins)


def score(values, truth, panel):
    observed = marked_bins([read_track(truth, panel.genome).peaks["chr22"]], len(values))
    return auprc(observed, np.nan_to_num(values))


def test_planted_motifs_sharpen_a_target_and_find_one_without_references(predictor, plain, simulated, genome):
    truth, panel = simulated / "query.CTCF.narrowPeak.gz", plain.panel
    before, after = (score(per_bin(own, "CTCF", "chr22"), truth, panel) for own in (plain, predictor))
    assert after > before + 0.03
    values, truth = per_bin(predictor, "SPI1", "chr22"), genome.with_name("query.SPI1.bed")
    is_open = marked_bins([predictor.query[ACCESSIBILITY].peaks["chr22"]], len(values))
    assert score(values, truth, panel) > 0.7 > 0.3 > score(is_open.astype(float), truth, panel)


def test_without_sequence_or_a_motif_nothing_changes(predictor, plain):
    gap = slice(GAP[1] // 200, GAP[2] // 200)
    np.testing.assert_array_equal(per_bin(predictor, "CTCF", "chr9")[gap], per_bin(plain, "CTCF", "chr9")[gap])
    np.testing.assert_array_equal(per_bin(predictor, "CTCF", "chr7"), per_bin(plain, "CTCF", "chr7"))
    np.testing.assert_array_equal(per_bin(predictor, "H3K27ac", "chr9"), per_bin(plain, "H3K27ac", "chr9"))
    alone = per_bin(predictor, "SPI1", "chr9")
    assert np.isnan(alone[gap]).all() and not np.isnan(alone[2 : gap.start - 2]).any()


@pytest.mark.parametrize("target", ["CTCF", "SPI1"])
def test_a_bin_does_not_depend_on_the_others_that_are_wanted(predictor, target):
    whole = per_bin(predictor, target, "chr22")
    wanted = np.random.default_rng(0).random(len(whole)) < 0.3
    np.testing.assert_allclose(per_bin(predictor, target, "chr22", wanted), np.where(wanted, whole, np.nan), atol=2e-4)


def test_a_strong_match_in_closed_chromatin_stands_out(predictor, genome):
    variants = pd.read_csv(genome.with_name("variants.vcf"), sep="\t", comment="#", header=None)
    bins = variants[1][variants[2].str.startswith("breaks_closed")].to_numpy() // 200
    values = predictor.log_odds("chr22")["CTCF"]
    assert np.median(values.at(bins) - values.at(bins + 4)) > 1


def test_match_features_against_a_loop(predictor):
    dna, motif, bins = predictor.dna.dna.packed("chr22"), load_motifs()["CTCF"], np.r_[5:40, 44, 50, 900]
    found = find_matches(dna, motif, np.array([0]), np.array([10**6]))
    middles, summits = found.start + len(motif) // 2, np.arange(1000, 9000, 300)
    features = match_features(dna, motif, summits, bins)
    for row, number in enumerate(bins):
        distances = np.abs(middles[:, None] - np.arange(200 * number, 200 * number + 200)).min(axis=1)
        at_summit = np.abs(middles[:, None] - summits).min(axis=1) <= 60
        for column, chosen in {0: distances == 0, 4: distances <= 350, 6: (distances <= 350) & at_summit}.items():
            assert features[column, row] == pytest.approx(found.score[chosen].max(initial=WEAKEST) - WEAKEST)


def test_composition_alone_is_no_enrichment(tmp_path, plain):
    rng, track = np.random.default_rng(0), plain.query[ACCESSIBILITY]
    is_rich = np.repeat(rng.random(15_000) < 0.2, 200)
    for summit in track.peaks["chr1"]["summit"]:
        is_rich[summit - 100 : summit + 100] = True
    is_gc = rng.random(len(is_rich)) < np.where(is_rich, 0.75, 0.4)
    letters = np.frombuffer(b"ATCG", np.uint8)[2 * is_gc + rng.integers(2, size=len(is_gc))]
    (tmp_path / "dna.fa").write_bytes(b">chr1\n" + letters.tobytes())
    dna = Dna(tmp_path / "dna.fa", track.genome, track.genome.names)
    enrichment = PeakSample.of([track], dna, 1000).enrichment(load_motifs()["SP1"])
    assert enrichment.ratios(enrichment.beside)[0] > 1.5 > 1.2 > enrichment.ratios(enrichment.expected)[0]


def test_the_command_grades_a_motif_and_names_its_family(cli, peak_panel, query_file, genome, tmp_path):
    targets = ["--target", "spi1", "--target", "CTCF", "--target", "MyFactor", "--target", "GATA1"]
    options = ["--panel", peak_panel.path, "--fasta", genome, "--motifs", genome.with_name("motifs.jaspar")]
    assert "lacks all or part of chr1" in cli("epitome", "predict", query_file, *options, *targets, "-o", tmp_path)
    summary = pd.read_csv(tmp_path / "summary.tsv", sep="\t", index_col="target")
    assert summary["active"].to_dict() == {"SPI1": "yes", "CTCF": "yes", "MYFACTOR": "yes", "GATA1": "unknown"}
    assert summary["references"].tolist() == [0, 5, 0, 0]
    assert summary["precision_basis"].str.startswith("estimated").all() and summary["validation_precision"].isna().all()
    assert "GATA2" in summary.loc["GATA1", "shares_motif_with"]
    assert len(pd.read_csv(tmp_path / "MYFACTOR.bed", sep="\t")) > 50
    assert "a whole family" in (page := (tmp_path / "report.html").read_text()) and "JASPAR" in page


def test_a_motif_covers_the_chromosomes_that_the_references_lack(simulated, query_file, genome, tmp_path):
    rows = read_sheet(simulated / "sheet.tsv")
    rows = [replace(row, missing_chroms=("chr22",)) if row.assay == "CTCF" else row for row in rows]
    panel = epitome.build_panel(rows, simulated / "genome.sizes", tmp_path / "panel.h5")
    result = epitome.predict(query_file, panel, targets=["CTCF"], chroms=["chr22"], fasta=genome)
    assert result.summary["motif_alone_on"][0].startswith("chr22 (graded ")
    assert len(result.peaks["CTCF"]) > 20
    with pytest.raises(EpicastError, match="Nothing can be predicted"):
        epitome.predict(query_file, panel, targets=["CTCF"], chroms=["chr22"])


def test_reads_are_a_query_too(cli, peak_panel, test_data, genome, tmp_path):
    pytest.importorskip("MACS3")
    options = ["--panel", peak_panel.path, "--fasta", genome, "--target", "CTCF", "-o", tmp_path]
    cli("epitome", "predict", test_data / "reads" / "query.bam", *options)
    assert (tmp_path / "called_peaks.narrowPeak").stat().st_size and (tmp_path / "CTCF.bed").stat().st_size
    assert "MACS3 called" in (tmp_path / "report.html").read_text()


def test_refusals_say_what_to_do(cli, peak_panel, query_file, genome, tmp_path):
    (tmp_path / "other.fa").write_text(">chr22\nACGT\n")
    (tmp_path / "yeast.fa").write_text(">chrIV\nACGT\n")
    cases = {
        "add the genome's sequence with --fasta": ["--target", "SPI1"],
        "Add --fasta": ["--motifs", genome.with_name("motifs.jaspar")],
        "Did you mean 'GATA1'": ["--target", "GATA-1", "--fasta", genome],
        "another assembly": ["--fasta", tmp_path / "other.fa"],
        "none of the panel's chromosomes": ["--fasta", tmp_path / "yeast.fa"],
    }
    for message, options in cases.items():
        command = ["epitome", "predict", query_file, "--panel", peak_panel.path, "-o", tmp_path / "out"]
        assert message in cli(*command, *options, fails=True)
        assert not (tmp_path / "out").exists()


def test_the_simulator_writes_the_test_data(simulated, genome, tmp_path):
    write_dna_files(simulated, tmp_path)
    assert gzip.decompress((tmp_path / genome.name).read_bytes()) == gzip.decompress(genome.read_bytes())
    assert (tmp_path / "variants.vcf").read_text() == genome.with_name("variants.vcf").read_text()
