import gzip

import numpy as np
import pandas as pd
import pysam
import pytest
from scipy.special import expit

from epicast import EpicastError, epitome
from epicast.epitome.variants.effects import effect, read_alleles
from epicast.epitome.variants.vcf import read_vcf
from epicast.genome.chromosomes import Genome
from epicast.genome.dna import Dna
from epicast.genome.motifs import load_motifs

HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
GENOME = Genome({"chr22": 1_000_000})


@pytest.fixture(scope="module")
def folder(test_data):
    return test_data / "dna"


@pytest.fixture(scope="module")
def chr22(folder):
    return "".join(gzip.decompress((folder / "genome.fa.gz").read_bytes()).decode().split(">chr22")[1].split("\n")[1:])


@pytest.fixture(scope="module")
def rank(folder, peak_panel, query_file):
    def ranked(vcf, *targets, fasta=folder / "genome.fa.gz"):
        return epitome.rank_variants(vcf, query_file, peak_panel, fasta, targets).variants

    return ranked


def write_vcf(path, rows, header=HEADER):
    path.write_text(header + "".join("\t".join(map(str, [*row, ".", ".", "."])) + "\n" for row in rows))
    return path


def test_broken_motifs_in_open_chromatin_come_first(cli, folder, peak_panel, query_file, tmp_path):
    options = ["--panel", peak_panel.path, "--fasta", folder / "genome.fa.gz", "--target", "CTCF", "-o", tmp_path]
    cli("epitome", "variants", folder / "variants.vcf", query_file, *options)
    table = pd.read_csv(tmp_path / "variants.tsv", sep="\t")
    assert list(table) == ["chrom", "pos", "id", "ref", "alt", "target", "binding", "effect", "priority"]
    assert len(table) == 60 and table["priority"].is_monotonic_decreasing
    assert table["id"][:10].str.startswith("breaks_CTCF").all() and (table["effect"][:10] < -0.5).all()
    np.testing.assert_allclose(table["priority"], table["binding"] * (table["effect"].abs() + 0.02), rtol=1e-4)
    assert f"The top of the ranking, {table['id'][0]}, weakens a site of CTCF" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "motifs.png").exists()

    lost = table[table["effect"] < 0]
    regions = pd.DataFrame({"chrom": lost["chrom"], "start": lost["pos"] - 1, "end": lost["pos"]})
    predicted = epitome.predict(query_file, peak_panel, None, ["CTCF"], regions=regions, fasta=folder / "genome.fa.gz")
    np.testing.assert_allclose(lost["binding"], predicted.scores["CTCF"], atol=2e-4)


def test_without_targets_each_variant_has_its_most_affected_factors(rank, folder):
    table = rank(folder / "variants.vcf")
    assert table["id"].nunique() == 60 and table["id"].value_counts().max() == 3
    first = table.drop_duplicates("id").set_index("id")["target"]
    assert set(first.filter(like="breaks_CTCF")) == {"CTCF"}
    assert first.filter(like="breaks_SPI1").isin(["SPI1", "SPIB"]).mean() >= 0.8
    both = table.merge(rank(folder / "variants.vcf", "CTCF", "SPI1"), on=["id", "target"])
    assert len(both) > 20
    np.testing.assert_allclose(both["priority_x"], both["priority_y"], atol=2e-4)


def test_a_gained_site_counts_as_much_as_a_lost_one(rank, folder, chr22, tmp_path):
    lost = rank(folder / "variants.vcf", "SPI1").iloc[0]
    (tmp_path / "dna.fa").write_text(
        gzip.decompress((folder / "genome.fa.gz").read_bytes()).decode().split(">chr22")[0]
        + f">chr22\n{chr22[: lost['pos'] - 1]}{lost['alt']}{chr22[lost['pos'] :]}"
    )
    vcf = write_vcf(tmp_path / "back.vcf", [("chr22", lost["pos"], ".", lost["alt"], lost["ref"])])
    gained = rank(vcf, "SPI1", fasta=tmp_path / "dna.fa").iloc[0]
    assert gained["effect"] == pytest.approx(-lost["effect"]) and gained["effect"] > 0.5
    assert gained["binding"] == pytest.approx(lost["binding"], abs=0.05)


def test_effects_of_substitutions_and_indels_against_mutated_sequence(folder, chr22, tmp_path):
    rng, motif, rows, expected = np.random.default_rng(0), load_motifs()["CTCF"], [], []

    def strength(text, first, stop):
        scores = [0]
        for start in range(first - len(motif) + 1, stop):
            bases = np.array(["ACGT".index(base) for base in text[start : start + len(motif)]])
            scores += [
                motif.score_by_loss[motif.losses[range(len(motif)), own].sum()] for own in (bases, 3 - bases[::-1])
            ]
        return expit((max(scores) - 5.5) / 0.5)

    sites = pd.read_csv(folder / "variants.vcf", sep="\t", comment="#", header=None)
    for site in sites[1][sites[2].str.startswith("breaks_CTCF")]:
        for removed, added in [(1, 1), (0, 2), (3, 0), (2, 5), (60, 0)]:
            at = site + int(rng.integers(-8, 8))
            old = chr22[at : at + removed]
            new = rng.choice([base for base in "ACGT" if base not in (old[:1], old[-1:], chr22[at - 1])]) * added
            if not added and old[-1] == chr22[at - 1]:
                continue
            rows.append(("22", at, ".", chr22[at - 1] + old, chr22[at - 1] + new))
            mutated = chr22[:at] + new + chr22[at + removed :]
            expected.append(strength(mutated, at, at + added) - strength(chr22, at, at + removed))
    variants = read_vcf(write_vcf(tmp_path / "indels.vcf", rows), GENOME)
    alleles = read_alleles(variants, Dna(folder / "genome.fa.gz", GENOME, ["chr22"]), "indels")["chr22"]
    np.testing.assert_allclose(effect(motif, alleles.change(motif, np.arange(len(rows)))), expected, atol=1e-5)
    assert alleles.affecting(motif, 0.1).tolist() == np.flatnonzero(np.abs(expected) >= 0.1).tolist()


@pytest.mark.parametrize("form", ["plain", "gzip", "bgzip", "bcf", "windows", "old mac"])
def test_forms_of_one_file_give_the_same_alleles(tmp_path, form, caplog):
    header = HEADER.replace("#CHROM", '##contig=<ID=22>\n##INFO=<ID=END,Number=1,Type=Integer,Description="">\n#CHROM')
    path = write_vcf(tmp_path / "v", [("22", 5, "rs1", "A", "C,<DEL>,AT,*"), ("22", 9, ".", "G", "G]22:5]")], header)
    if form == "gzip":
        path.write_bytes(gzip.compress(path.read_bytes()))
    elif form == "windows":
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    elif form == "old mac":
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r"))
    elif form != "plain":
        with pysam.VariantFile(path) as source:
            path = tmp_path / "w"
            with pysam.VariantFile(path, "wb" if form == "bcf" else "wz", header=source.header) as file:
                list(map(file.write, source))
    assert read_vcf(path, GENOME).to_numpy().tolist() == [["22", 5, "rs1", "A", alt, "chr22"] for alt in ("C", "AT")]
    assert "skipped 3 symbolic" in caplog.text


def test_unusable_variants_keep_their_rows_and_are_counted(rank, chr22, tmp_path, caplog):
    rows = [("22", pos, "fine", chr22[pos - 1].lower(), "GG") for pos in range(5000, 5010)]
    rows += [("22", 7000, "wrong", "C" if chr22[6999] == "A" else "A", "T"), ("chr1", 5, "no_dna", "A", "C")]
    table = rank(write_vcf(tmp_path / "v.vcf", [*rows, ("chrUn", 5, "elsewhere", "A", "C")]), "CTCF", "MAX")
    assert len(table) == 26 and table["priority"][:20].notna().all() and table["priority"][20:].isna().all()
    assert table["target"].value_counts().tolist() == [13, 13]
    for note in ("the REF of 1 of 11", "1 allele(s) hold an N, or lie where", "1 allele(s) lie on chrUn"):
        assert note in caplog.text


def test_refusals(rank, folder, query_file, tmp_path):
    sites = pd.read_csv(folder / "variants.vcf", sep="\t", comment="#", header=None).iloc[:, :5]
    shifted = [(chrom, pos + 37, *rest) for chrom, pos, *rest in sites.to_numpy()]
    sized = HEADER.replace("#CHROM", "##contig=<ID=chr22,length=5>\n#CHROM")
    cases = {
        "The variants are from another assembly": write_vcf(tmp_path / "a", shifted),
        "its header gives chr22 5 bases": write_vcf(tmp_path / "b", sites.to_numpy(), sized),
        "not a VCF file": query_file,
        "no variant": write_vcf(tmp_path / "c", []),
        "line 3": write_vcf(tmp_path / "d", [("22", "1e5", ".", "A", "C")]),
    }
    for message, vcf in cases.items():
        with pytest.raises(EpicastError, match=message):
            rank(vcf, "CTCF")
    with pytest.raises(EpicastError, match="No motif is known for H3K27ac"):
        rank(folder / "variants.vcf", "H3K27ac")
