"""kipoi-veff2's table, region names and ranks."""

import csv

import numpy as np
import pandas as pd
import pytest

from epicast import EpicastError
from epicast.chain import chain

LABELS = ["K562_CTCF_None", "K562_CTCF_None", "H1-hESC_CTCF_None", "K562_DNase_None"]
VARIANTS = [
    ("1", 101, "rs1", "A", "G"),
    ("1", 101, None, "A", "T"),
    ("1", 600, "rs3", "CT", "C"),
    ("1", 601, "rs4", "G", "A"),
]
DIFF = np.array([[-0.1, -0.3, -0.8, 0], [0, 0, 0, 0.5], [0.6, 0.6, 0.6, 0], [0.5, 0.5, 0.5, 0]])
REF = np.array([[0.8] * 4, [0.2] * 4, [0.1] * 4, [0.1] * 4])
SCORES = pd.DataFrame(
    {"chrom": "chr1", "start": [500, 100], "end": [600, 101], "CTCF": [0.1, 0.8], "name": ["enhancer", "promoter"]},
    index=["b", "a"],
)


def write_effects(path, labels=LABELS, variants=VARIANTS, **scores):
    """In the way of kipoi-veff2's variant_centered.py: all labels of one score, then those of the next."""
    with path.open("w") as file:
        writer = csv.writer(file, delimiter="\t")
        columns = [f"DeepSEA/predict/{label}/{score}" for score in scores for label in labels]
        writer.writerow(["#CHROM", "POS", "ID", "REF", "ALT", *columns])
        for variant, values in zip(variants, np.hstack(list(scores.values())).tolist(), strict=True):
            writer.writerow([*variant, *values])
    return path


@pytest.mark.parametrize(
    "scores", [{"DIFF": DIFF}, {"logit": 9 * DIFF, "diff": DIFF, "ref": REF}, {"ref": REF, "alt": REF + DIFF}]
)
def test_worked_case(cli, tmp_path, scores):
    SCORES.to_csv(tmp_path / "scores.tsv", sep="\t", index=False)
    effects = write_effects(tmp_path / "effects.tsv", **scores)
    assert "1 of 4 variants lie in no region" in cli("chain", effects, tmp_path / "scores.tsv", "-o", tmp_path / "out")
    assert [line.split("\t") for line in (tmp_path / "out" / "variants.tsv").read_text().splitlines()] == [
        ["chrom", "pos", "id", "ref", "alt", "target", "binding", "effect", "priority", "rank", "name"],
        ["1", "101", "rs1", "A", "G", "CTCF", "0.8", "-0.4", "0.336", "1", "promoter"],
        ["1", "600", "rs3", "CT", "C", "CTCF", "0.1", "0.6", "0.062", "2", "enhancer"],
        ["1", "101", ".", "A", "T", "CTCF", "0.8", "0", "0.016", "3", "promoter"],
        ["1", "601", "rs4", "G", "A", "CTCF", "NA", "0.5", "NA", "NA", "NA"],
    ]
    combined = pd.read_csv(tmp_path / "out" / "chain.tsv", sep="\t")["combined"]
    np.testing.assert_allclose(combined, [0.8, 0.4, 0.1, np.nan] if "ref" in scores else np.nan)


def test_one_cells_columns_from_a_frame_and_from_numbered_columns(tmp_path):
    frame = pd.read_csv(write_effects(tmp_path / "a", diff=DIFF), sep="\t")
    assert chain(frame, SCORES, cells=["k562"]).variants["effect"][0] == pytest.approx(-0.2)
    numbered = write_effects(tmp_path / "b", labels=[1, 2, 3, 4], diff=DIFF)
    assert chain(numbered, SCORES, LABELS, cells=["H1-hESC"]).variants["effect"][0] == -0.8
    with pytest.raises(EpicastError, match="No label begins with the cell 'HepG2'"):
        chain(frame, SCORES, cells=["HepG2"])


def test_variants_get_the_region_that_a_slow_search_finds(tmp_path):
    rng = np.random.default_rng(0)
    start = rng.integers(0, 400, 60)
    regions = pd.DataFrame({"chrom": rng.choice(["chr1", "chr2"], 60), "start": start})
    regions = regions.assign(end=start + rng.integers(1, 40, 60), CTCF=rng.random(60))
    variants = [(rng.choice(["1", "2", "3"]), rng.integers(1, 450), number, "A", "C") for number in range(300)]
    effects = write_effects(tmp_path / "a", ["CTCF"], variants, diff=np.zeros((300, 1)))

    def slow(chrom, pos):
        around = [row for row in regions.itertuples() if row.chrom == f"chr{chrom}" and row.start < pos <= row.end]
        around.sort(key=lambda row: (abs((row.start + 1 + row.end) / 2 - pos), row.end - row.start))
        return around[0].CTCF if around else np.nan

    np.testing.assert_array_equal(chain(effects, regions).table["cell"], [slow(*row[:2]) for row in variants])


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("/diff", "/logit", {}, "-s diff"),
        ("\t600\t", "\tx\t", {}, "POS holds 'x'"),
        ("\t0.6", "\t6.0", {}, "differences of probabilities"),
        ("\n1\t", "\n7\t", {}, "No variant lies in a region"),
        ("", "", {"alt": SCORES}, "Leave out --alt"),
        ("", "", {"known": {"CTCF": SCORES}}, "-s ref"),
    ],
)
def test_refusals(tmp_path, old, new, options, message):
    path = write_effects(tmp_path / "a", diff=DIFF)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(EpicastError, match=message):
        chain(path, SCORES, **options)


def test_names_are_carried_along_and_the_file_is_ranked(tmp_path):
    result = chain(SCORES, SCORES, alt=SCORES.assign(CTCF=0.5), output=tmp_path)
    assert result.table[["target", "rank", "name"]].to_numpy().tolist() == [
        ["CTCF", 2, "enhancer"],
        ["CTCF", 1, "promoter"],
    ]
    for name in ("chain.tsv", "variants.tsv"):
        assert pd.read_csv(tmp_path / name, sep="\t").iloc[:, -1].tolist() == ["promoter", "enhancer"]
