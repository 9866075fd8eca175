import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epicast import EpicastError
from epicast.genome.intervals import read_intervals, reading

ROWS = [("chr1", 100000, 100300), ("chr2", 5, 60), ("chr1", 10, 20)]
CLEAN = "chr1\t100000\t100300\nchr2\t5\t60\nchr1\t10\t20\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "dataset_1.dat").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_intervals(tmp_path / "dataset_1.dat")

    return read


def rows(table):
    return list(table[["chrom", "start", "end"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n\t\t\n"),
        CLEAN.replace("\n", "\t\t\n"),
        CLEAN.replace("\t", " \t "),
        CLEAN.replace("\t", ","),
        CLEAN.replace("\t", ";"),
        CLEAN.replace("100000", "1e+05"),
        CLEAN.replace("100000", "100,000"),
        CLEAN.replace("100000", '"100,000"').replace("\t", ","),
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        "My peaks, January 2027\n\nChrom\tStart\tEnd\n" + CLEAN,
        '"chr","start","end"\n"chr1",100000,100300\n"chr2",5,60\n"chr1",10,20\n',
        'browser position chr1:1-100\ntrack type=narrowPeak name="a b"\n# note\n' + CLEAN.replace("\t", "  "),
        "chr1:100,001-100,300\nchr2:6-60\nchr1:11-20\n",
    ],
)
def test_files_as_people_save_them_read_like_the_clean_file(read, content):
    assert rows(read(content)) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("# only a comment\n", "no intervals"),
        (CLEAN + "chr1\t200\t200\n", "line 4: the end must be greater"),
        ("# note\n\nchr1\tabc\t200\n" + CLEAN, "line 3: expected a chromosome"),
        (CLEAN + "chr1\t7\n", "line 4: expected a chromosome"),
        (CLEAN + "chr1\t1.5\t7\n", "line 4: expected a chromosome"),
        (CLEAN + "chr1\t-1\t7\n", "line 4: coordinates must lie"),
        (CLEAN + "chr1\t1\t1e30\n", "line 4: coordinates must lie"),
        ("chr1\t1\t700\ta\t5\nchr1\t900\t95", "line 2: .* truncated"),
        (gzip.compress(CLEAN.encode() * 999)[:-20], "truncated or damaged"),
        ("# id=1\nchr1\t10\t90\tAAACGAAAGACTCGGA-1\t2\n", "fragments"),
        (b"\x26\xfc\x8f\x88" + bytes(99), "bigWig"),
        (b"\xeb\xf2\x89\x87" + bytes(99), "damaged bigBed"),
        (bytes(99), "not a text file"),
    ],
)
def test_bad_files_name_the_file_and_the_cause(read, content, message):
    with pytest.raises(EpicastError, match=f"dataset_1.dat.*{message}"):
        read(content)


def test_size_limit(read, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BED_MEGABYTES", 1)
    with pytest.raises(EpicastError, match="more than 1 MB"):
        read(gzip.compress(CLEAN.encode() * 100_000))


@pytest.mark.parametrize(
    ("first", "second", "strength", "summit"),
    [
        (".\t0\t.\t2.5\t-1\t-1\t10", ".\t9\t.\t7\t-1\t-1\t-1", [2.5, 7], [110, 350]),
        (".\t0\t.\t2,5\t-1\t-1", ".\t9\t.\t7\t-1\t-1", [2.5, 7], [150, 350]),
        ("a\t30\t+\t100\t200", "b\t20\t-\t300\t400", [30, 20], [150, 350]),
        ("1.5", "0.5", [1.5, 0.5], [150, 350]),
        ("1", "2", [np.nan, np.nan], [150, 350]),
    ],
    ids=["narrowPeak", "decimal comma", "BED8", "bedGraph", "serial numbers"],
)
def test_strength_and_summit(read, first, second, strength, summit):
    table = read(f"chr1\t100\t200\t{first}\nchr1\t300\t400\t{second}\n")
    np.testing.assert_array_equal(table["strength"], strength)
    assert table["summit"].tolist() == summit


def test_data_frames_read_like_files(query_file):
    from_file = read_intervals(query_file)
    pd.testing.assert_frame_equal(read_intervals(pd.read_csv(query_file, sep="\t", header=None)), from_file)
    pd.testing.assert_frame_equal(read_intervals(from_file), from_file)


def test_bigbed(read, tmp_path):
    import pybigtools

    written = [(*row, f"p\t0\t.\t{row[2]}.5\t-1\t-1\t3") for row in sorted(ROWS)]
    pybigtools.open(str(tmp_path / "a.bb"), "w").write({"chr1": 200_000, "chr2": 100}, written)
    table = read((tmp_path / "a.bb").read_bytes())
    assert rows(table) == sorted(ROWS)
    assert (table["strength"] == table["end"] + 0.5).all() and (table["summit"] == table["start"] + 3).all()


PIECES = ["chr1", "\t", "\t", "\n", "5", "70", "-", ".", ",", ";", " ", '"', "e", ":", "#", "inf", "é", "\r", "9" * 25]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES + ["chr1\t5\t70"] * 3), max_size=25))
def test_any_text_gives_valid_intervals_or_a_clear_error(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "random.bed"
    path.write_text("".join(pieces))
    try:
        table = read_intervals(path)
    except EpicastError as error:
        assert "random.bed" in str(error)
    else:
        assert ((table["start"] >= 0) & (table["start"] <= table["summit"]) & (table["summit"] < table["end"])).all()
