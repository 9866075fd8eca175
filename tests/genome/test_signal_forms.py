import gzip

import pytest

from epicast import EpicastError
from epicast.genome import signal
from epicast.genome.chromosomes import Genome
from epicast.genome.signal import SignalFile


@pytest.mark.parametrize(
    "text",
    [
        "track type=wiggle_0\nfixedStep  chrom=chr1 start=3 step=2 span=2\n1.5\nNA\n2\n4\n",
        "variableStep chrom=1 span=2\r\n3 1.5\r\n# note\r\n7\t2\r\nfixedStep chrom=1 start=9 step=1\r\n4\r\n4\r\n",
        "NC_000001.10\t2\t4\t1.5\nNC_000001.10\t6\t8\t2\nNC_000001.10\t8\t30\t4\n",
    ],
)
def test_wig_refseq_names_and_overhangs(tmp_path, monkeypatch, text):
    monkeypatch.setattr(signal, "_BLOCK_CHARACTERS", 64)
    (tmp_path / "track").write_bytes(gzip.compress(text.encode()))
    file = SignalFile(tmp_path / "track")
    file.check_genome(Genome({"chr1": 10}))
    assert file.bases("chr1", 0, 12).tolist() == [0, 0, 1.5, 1.5, 0, 0, 2, 2, 4, 4, 0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fixedStep chrom=chr1 start=0 step=1\n1\n", "line 1: .* wig format"),
        ("\nvariableStep chrom=chr1\n5 1\n7\n", "line 2: .* wig format"),
        ("chr1\t0\t1011\t1\n", "another assembly"),
        ("chr1\t10\t90\tAAACGAAAGACTCGGA-1\t2\n", "holds fragments"),
    ],
)
def test_other_text_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "track").write_text(text)
    with pytest.raises(EpicastError, match=message):
        SignalFile(tmp_path / "track").check_genome(Genome({"chr1": 10}))
