import gzip
import itertools

import lightmotif
import numpy as np
import pandas as pd
import pytest
from Bio.motifs.matrix import PositionSpecificScoringMatrix
from pyjaspar import jaspardb

from epicast import EpicastError
from epicast.genome.chromosomes import Genome
from epicast.genome.dna import Dna, pack
from epicast.genome.motifs import WEAKEST, best_scores, find_matches, load_motifs

JASPAR = ">M1 Mine\nA [ 8 0 0 0 2 ]\nC [ 0 8 0 0 2 ]\nG [ 0 0 8 0 2 ]\nT [ 0 0 0 8 2 ]\n"
MEME = (
    "MEME version 4\n\nALPHABET= ACGT\n\nMOTIF M1 Mine\nletter-probability matrix: alength= 4 w= 5\n"
    " 1.0 0 0 0\n0 1 0 0\n0 0 1e0 0\n0 0 0 1\n.25 .25 .25 .25\nURL none\n"
)


def random_dna(length, seed=0):
    letters = np.random.default_rng(seed).choice(np.frombuffer(b"ACGTacgt", np.uint8), length)
    letters[[1000, 1001, 5003]] = np.frombuffer(b"NnR", np.uint8)
    return letters


def scores_by_biopython(weights, text):
    return PositionSpecificScoringMatrix("ACGT", dict(zip("ACGT", weights.T.tolist(), strict=True))).calculate(text)


def scores_by_lightmotif(weights, text):
    matrix = lightmotif.ScoringMatrix(dict(zip("ACGT", weights.T.astype(float).tolist(), strict=True)))
    scores = np.array(list(matrix.calculate(lightmotif.stripe(text.replace("R", "N")))))
    return np.where([set(text[at : at + len(weights)]) <= set("ACGT") for at in range(len(scores))], scores, np.nan)


@pytest.mark.parametrize("library_scores", [scores_by_biopython, scores_by_lightmotif])
@pytest.mark.parametrize(("factor", "least"), [("CTCF", 2.5), ("MAX", 0), ("REST", 3.5), ("ZNF143", 1), ("ZNF558", 3)])
def test_matches_are_those_of_two_other_libraries(library_scores, factor, least):
    motif, letters = load_motifs()[factor], random_dna(20_003)
    expected = set()
    for reverse, weights in enumerate([motif.weights, motif.weights[::-1, ::-1]]):
        sums = library_scores(weights, letters.tobytes().decode().upper())
        starts = np.flatnonzero(np.isfinite(sums))
        scores = motif.score_by_loss[motif.weights.max(axis=1).sum() - sums[starts].astype(int)]
        expected |= {(start, reverse, score) for start, score in zip(starts, scores, strict=True) if score >= least}
    found = find_matches(pack(letters), motif, np.array([-5]), np.array([30_000]), least)
    assert len(expected) > 5
    assert set(zip(found.start, found.reverse, found.score, strict=True)) == expected


def test_a_score_is_the_share_of_all_words_that_match_as_well():
    motif = load_motifs()["MAX"]
    words = np.array(list(itertools.product(range(4), repeat=len(motif))))
    losses = motif.losses[np.arange(len(motif)), words].sum(axis=1)
    for loss in losses[::97]:
        assert motif.score_by_loss[loss] == pytest.approx(-np.log10(np.mean(losses <= loss)), abs=1e-5)


def test_best_scores_see_whole_matches_on_both_strands_and_unknown_bases(tmp_path):
    (tmp_path / "dna.fa").write_text(">chr1:10-50\nAAAAACTTATCTAAAAAAAAAAAGATAAGAAAAAAANAAA\n")
    dna, motif = Dna(tmp_path / "dna.fa", Genome({"chr1": 99}), ["chr1"]), load_motifs()["GATA2"]
    intervals = pd.DataFrame({"chrom": "chr1", "start": [10, 28, 22, 28, 60], "end": [25, 44, 35, 48, 70]})
    expected = [motif.highest_score, motif.highest_score, WEAKEST, np.nan, np.nan]
    np.testing.assert_allclose(best_scores(dna, [motif], intervals)[:, 0], expected)


def test_the_library_holds_what_pyjaspar_gives():
    library = load_motifs()
    assert len(library) > 700
    for factor, accession in {"CTCF": "MA0139.2", "RUNX1": "MA0002.3"}.items():
        counts = np.array([jaspardb("JASPAR2026").fetch_motif_by_id(accession).counts[base] for base in "ACGT"]).T
        assert library[factor].id == accession
        np.testing.assert_allclose(library[factor].frequencies, counts / counts.sum(axis=1, keepdims=True))


def test_relatives_share_a_motif():
    library = load_motifs()
    assert {"GATA1", "GATA4"} <= set(library.relatives("GATA2"))
    assert "GATA2" not in library.relatives("GATA2") + library.relatives("FOXA1")
    assert library.relatives("REST") == []


@pytest.mark.parametrize(
    "content",
    [JASPAR, MEME, MEME.replace("\n", "\r\n"), ">Mine\n8 0 0 0 2\n0 8 0 0 2\n0 0 8 0 2\n0 0 0 8 2"],
)
def test_own_motifs_join_the_library(tmp_path, content):
    (tmp_path / "motifs").write_bytes(gzip.compress(content.encode()))
    library = load_motifs(tmp_path / "motifs")
    np.testing.assert_allclose(library["MINE"].frequencies, [*np.eye(4), [0.25] * 4])
    assert library.own == ("MINE",) and "CTCF" in library


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("chr1\t1\t2\n", "holds no motif"),
        (JASPAR.replace("8 0 0 0 2", "8 0 0 0"), "equal length"),
        (JASPAR.replace("8 0 0 0 2", "8 -1 0 0 2"), "not weights"),
        (MEME.replace("0 0 0 1\n", ""), "says w= 5"),
        (">chr1\nACGT\n", "four rows"),
    ],
)
def test_other_files_are_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "motifs").write_text(content)
    with pytest.raises(EpicastError, match=cause):
        load_motifs(tmp_path / "motifs")


def test_jaspars_own_download_gives_the_packages_motifs(real_data):
    own, shipped = load_motifs(real_data / "motifs" / "JASPAR2026_CORE_vertebrates.jaspar"), load_motifs()
    assert set(own.own) == set(shipped)
    for factor in shipped:
        np.testing.assert_allclose(own[factor].frequencies, shipped[factor].frequencies, atol=0.02)
