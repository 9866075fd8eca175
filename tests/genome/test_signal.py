"""Reading bigWig, bedGraph and FASTA files."""

import gzip
import pickle
import shutil

import numpy as np
import pyBigWig
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from signal_files import read_bases, slow_mmmn, write_bigwig

from epicast import EpicastError
from epicast.genome.binning import FileTrack
from epicast.genome.bins import Span
from epicast.genome.chromosomes import Genome
from epicast.genome.dna import Dna
from epicast.genome.mmmn import mmmn
from epicast.genome.signal import SignalFile

CLEAN = "chr1\t0\t10\t1.5\nchr1\t20\t100000\t2\nchr2\t5\t8\t-3\n"


def track(path):
    file = SignalFile(path)
    return FileTrack((file,), file.genome)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.sampled_from([0, np.nan, 0.5, 1, -2, 7.25, 1e4]), st.integers(1, 40)), min_size=1, max_size=40
    )
)
def test_mmmn_equals_the_slow_version(runs):
    bases = np.repeat(*map(np.array, zip(*runs, strict=True))).astype(float)
    expected = slow_mmmn(np.nan_to_num(bases))
    np.testing.assert_allclose(mmmn(bases), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "name",
    [
        "K562_H3K27ac.chr9_4-6Mb.bigwig",
        "deeptools_bamCoverage.phiX.bw",
        "fixedStep_span3.chr1.bw",
        "fly_X_nochr.bw",
        "rtracklayer_variableStep.bw",
    ],
)
def test_other_writers_equal_the_slow_version(real_data, name):
    path = real_data / "other-writers" / name
    with pyBigWig.open(str(path)) as file:
        chrom = next(chrom for chrom in file.chroms() if file.intervals(chrom))
        start = file.intervals(chrom)[0][0] // 25 * 25
        end = min(start + 300_000, file.chroms(chrom))
    expected = slow_mmmn(np.nan_to_num(read_bases(path, chrom, start, end)))
    assert expected[3].max() > 1
    span = Span.covering(chrom, start, end)
    np.testing.assert_allclose(track(path).read(span, "mmmn"), expected, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(track(path).read(span), expected[2], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", ["fly_X_nochr.bdg", "GSM3182416_4C.bedgraph.gz"])
def test_other_writers_bedgraphs_equal_the_slow_version(real_data, name):
    path = real_data / "other-writers" / name
    text = gzip.decompress(path.read_bytes()).decode() if name.endswith(".gz") else path.read_text()
    rows = [line.split() for line in text.splitlines() if not line.startswith("track")][:300]
    first, stop = int(rows[0][1]) // 25, int(rows[-1][2]) // 25
    bases = np.zeros(int(rows[-1][2]), np.float32)
    for _, start, end, value in rows:
        bases[int(start) : int(end)] = float(value)
    found = track(path).read(Span(rows[0][0], first, stop), "mmmn")
    np.testing.assert_allclose(found, slow_mmmn(bases[first * 25 : stop * 25]), rtol=1e-6)


def test_uncovered_bases_count_as_zero(tmp_path):
    path = write_bigwig(tmp_path / "sparse.bw", {"chr1": 100}, [("chr1", 30, 35, 10)])
    assert track(path).read(Span("chr1", 0, 3)).tolist() == [0, 2, 0]


def test_a_spike_beside_the_range_changes_nothing(tmp_path):
    rows = [("chr1", start, start + 25, 1e6 if start == 50_000 else 1) for start in range(0, 200_000, 25)]
    values = track(write_bigwig(tmp_path / "spike.bw", {"chr1": 200_000}, rows)).read(Span("chr1", 0, 2000))
    assert (values == 1).all()


def test_formats_are_known_by_content(signal, tmp_path):
    expected = read_bases(signal / "query.H3K4me3.bigWig", "chr2")
    shutil.copy(signal / "query.H3K4me3.bigWig", tmp_path / "dataset_1.dat")
    (tmp_path / "dataset_2.dat").write_bytes(gzip.compress((signal / "query.H3K4me3.bedGraph").read_bytes()))
    for name in ("dataset_1.dat", "dataset_2.dat"):
        file = SignalFile(tmp_path / name)
        np.testing.assert_array_equal(file.bases("2", 0, 80_010), expected)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(file)).bases("chr2", 0, 80_010), expected)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "browser position chr1:1-9\ntrack type=bedGraph name='a b'\n# note\n" + CLEAN.replace("\t", " "),
        "chrom\tstart\tend\tvalue\n\n" + CLEAN,
        "".join(reversed(CLEAN.splitlines(keepends=True))),
        CLEAN.replace("100000", "1e+05").rstrip(),
        CLEAN + CLEAN,
        CLEAN + "chr1\t10\t20\tNA\n",
    ],
)
def test_ordinary_bedgraphs_read_as_the_clean_one(tmp_path, text):
    (tmp_path / "track").write_bytes(text.encode())
    file = SignalFile(tmp_path / "track")
    assert file.bases("chr1", 0, 22).tolist() == [1.5] * 10 + [0] * 10 + [2] * 2
    assert file.bases("chr1", 99_999, 100_001).tolist() == [2, 0]
    assert file.bases("chr2", 4, 9).tolist() == [0, -3, -3, -3, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("chr1\t0\t10\tpeak\t5\t+\n", "line 1: expected the four columns of a bedGraph"),
        (CLEAN + "chr1 200 200 1\n", "line 4: the end must be greater"),
        (CLEAN + "chr2\t9", "line 4: expected the four columns"),
        (CLEAN + "chr1\t5\t12\t4\n", "lines 1 and 4 overlap"),
        ("chr1\t0\t10\t1,5\n", "decimal point"),
        ("chr1\t0\t10\tinf\n", "finite number"),
        ("chr1\t-1\t10\t1\n", "between 0 and"),
    ],
)
def test_bad_bedgraphs_are_explained(tmp_path, text, message):
    (tmp_path / "track").write_text(text)
    with pytest.raises(EpicastError, match=message):
        SignalFile(tmp_path / "track")


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.integers(0, len(CLEAN)), st.integers(0, 5), st.text('\t\n\r \x0b\x1c\xa0#",.-e019chr\0', max_size=4))
def test_edited_bedgraphs_are_read_or_explained(tmp_path_factory, place, cut, inserted):
    path = tmp_path_factory.mktemp("edited") / "track"
    path.write_bytes((CLEAN[:place] + inserted + CLEAN[place + cut :]).encode())
    try:
        assert np.isfinite(SignalFile(path).bases("chr1", 0, 50)).all()
    except EpicastError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize("kept", [0.001, 0.5, 0.99])
def test_a_truncated_bigwig_is_refused(signal, tmp_path, kept):
    data = (signal / "query.H3K4me3.bigWig").read_bytes()
    (tmp_path / "cut.bw").write_bytes(data[: int(kept * len(data))])
    with pytest.raises(EpicastError, match="truncated"):
        SignalFile(tmp_path / "cut.bw")


def test_a_damaged_bigwig_is_refused(signal, tmp_path):
    data = (signal / "query.H3K4me3.bigWig").read_bytes()
    (tmp_path / "bad.bw").write_bytes(data[:2000] + bytes(2000) + data[4000:])
    with pytest.raises(EpicastError, match="damaged"):
        SignalFile(tmp_path / "bad.bw").bases("chr1", 0, 160_000)


@pytest.mark.parametrize(("table", "offset"), [(8, 11), (8, 20), (24, 81)])
def test_huge_claims_in_a_bigwig_are_refused(signal, tmp_path, table, offset):
    data = bytearray((signal / "query.H3K4me3.bigWig").read_bytes())
    data[int.from_bytes(data[table : table + 8], "little") + offset] = 127
    (tmp_path / "bad.bw").write_bytes(data)
    with pytest.raises(EpicastError, match="index does not fit"):
        SignalFile(tmp_path / "bad.bw")


def test_an_address_is_read_by_range(server, tmp_path):
    values = np.random.default_rng(0).random(400_000)
    rows = [("chr1", 25 * index, 25 * index + 25, value) for index, value in enumerate(values)]
    server.files["/track.bigwig"] = write_bigwig(tmp_path / "big.bw", {"chr1": 10_000_000}, rows).read_bytes()
    found = track(f"{server.url}/track.bigwig").read(Span("chr1", 200_000, 200_100))
    np.testing.assert_allclose(found, values[200_000:200_100], rtol=1e-6)
    assert server.bytes_sent < len(server.files["/track.bigwig"]) / 4
    with pytest.raises(EpicastError, match="absent.bigwig"):
        track(f"{server.url}/absent.bigwig")


@pytest.mark.parametrize(
    "text",
    [">chr1 a\nACGTN\nacgtn\n>chrEBV\nAA\n", ">1\r\nACGTNACGTN\r\n", ">chr1:0-4\nACGT\n>chr1:6-9\nACGT"],
)
def test_fasta_of_chromosomes_or_pieces(tmp_path, text):
    (tmp_path / "dna").write_bytes(gzip.compress(text.encode()))
    dna = Dna(tmp_path / "dna", Genome({"chr1": 10}), ["chr1"])
    assert dna.codes("chr1", -1, 11).tolist() == [4, 0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 4]


@pytest.mark.parametrize(("text", "message"), [(">chr1\nACGT\n", "4 bases.*10 bp"), ("ACGT\n", "not a FASTA")])
def test_a_fasta_that_does_not_fit_is_refused(tmp_path, text, message):
    (tmp_path / "dna").write_text(text)
    with pytest.raises(EpicastError, match=message):
        Dna(tmp_path / "dna", Genome({"chr1": 10}), ["chr1"])
