import pandas as pd
import pytest

from epicast import EpicastError
from epicast.genome.chromosomes import Genome, read_genome
from epicast.genome.intervals import read_intervals

HG38 = Genome({"chr1": 248_956_422, "chr2": 242_193_529, "chrM": 16_569})


def locate(*rows):
    return HG38.locate(read_intervals(pd.DataFrame(rows)), "a.bed").tolist()


def test_ensembl_names_are_mapped_and_unknown_contigs_counted(caplog):
    assert locate(("2", 1, 5), ("MT", 1, 5), ("chrEBV", 1, 5), ("Chr1", 1, 5), ("chr23", 1, 5)) == [1, 2, -1, 0, -1]
    assert "skipped 2 row(s)" in caplog.text and "chrEBV, chr23" in caplog.text


def test_no_known_chromosome_is_refused():
    with pytest.raises(EpicastError, match="none of its chromosomes"):
        locate(("scaffold_1", 1, 5))


def test_a_row_past_the_end_names_both_lengths_and_the_likely_cause():
    with pytest.raises(EpicastError, match=r"line 2.*242,397,100.*242,193,529.*hg38.*another assembly"):
        locate(("chr1", 1, 5), ("chr2", 242_396_100, 242_397_100))


@pytest.mark.parametrize(
    "text", ["chr1\t10\nchr2\t5\n", "chrom,size\r\nchr1,10\r\n\r\nchr2,5", "chr1 10 6 60 61\nchr2 5 9 60 61"]
)
def test_sizes(tmp_path, text):
    (tmp_path / "sizes").write_text(text)
    assert read_genome(tmp_path / "sizes").sizes == {"chr1": 10, "chr2": 5}


@pytest.mark.parametrize("text", ["chr1\t10\t20\n", "chr1\tten\nchr2\t5", "chr1\t10\nchr1\t11\n", "chr1\t0\n"])
def test_bad_sizes(tmp_path, text):
    (tmp_path / "sizes").write_text(text)
    with pytest.raises(EpicastError, match="sizes"):
        read_genome(tmp_path / "sizes")
