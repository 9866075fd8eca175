import gzip

import liftover
import numpy as np
import pandas as pd
import pytest

from epicast import EpicastError
from epicast.genome.intervals import read_intervals
from epicast.genome.liftover import lift_intervals, read_chain

# chr1: 0-100 moves by 10; 100-102 is deleted; 102-200 moves by 8; 500 bases are inserted at 200. chr2 is reversed.
CHAIN = """\
chain 9 chr1 1000 + 0 400 chr1 2000 + 10 908 1
100\t2\t0
98\t0\t500
200

chain 8 chr2 500 + 100 300 chr2 600 - 50 250 2
200

chain 7 chr1 1000 + 500 600 chr3 700 + 0 100 3
100
"""


@pytest.fixture
def chain(tmp_path):
    (tmp_path / "dataset_1.dat").write_bytes(gzip.compress(CHAIN.encode()))
    return tmp_path / "dataset_1.dat"


def peaks(*rows):
    return read_intervals(pd.DataFrame(rows, columns=["chrom", "start", "end", "summit", "strength"]))


def test_worked_case(chain, caplog):
    given = peaks(
        ("1", 20, 40, 25, 1.0),
        ("chr1", 50, 150, 101, 2.0),  # 98% aligned, with the summit in the deletion
        ("chr1", 95, 105, 96, 3.0),  # 80% aligned
        ("chr1", 150, 250, 160, 4.0),  # straddles the insertion
        ("chr1", 800, 900, 850, 5.0),  # not aligned
        ("chr2", 110, 130, 112, 6.0),
    )
    lifted = lift_intervals(given, chain, "my peaks")
    assert lifted[["chrom", "start", "end", "summit", "strength", "strand", "line"]].to_numpy().tolist() == [
        ["chr1", 30, 50, 35, 1.0, "+", 1],
        ["chr1", 60, 158, 110, 2.0, "+", 2],
        ["chr2", 520, 540, 537, 6.0, "-", 6],
    ]
    assert "lifted 3 of 6 intervals" in caplog.text and "3 were lost" in caplog.text


def test_the_chain_names_both_genomes(chain):
    assert read_chain(chain).source.sizes == {"chr1": 1000, "chr2": 500}
    assert read_chain(chain).target.sizes == {"chr1": 2000, "chr2": 600, "chr3": 700}


def test_a_stray_peak_does_not_make_a_chromosome_look_measured(chain):
    stray = ("chr1", 510, 520, 515, 1.0)
    staying = [("chr1", start, start + 4, start, 1.0) for start in range(0, 80, 4)]
    assert set(lift_intervals(peaks(stray, *staying), chain, "peaks")["chrom"]) == {"chr1"}
    assert set(lift_intervals(peaks(stray), chain, "peaks")["chrom"]) == {"chr3"}


@pytest.mark.parametrize(
    ("row", "message"), [(("chr1", 800, 900, 850, 1), "moves none"), (("chr2", 520, 550, 530, 1), "another assembly")]
)
def test_peaks_that_the_chain_does_not_fit(chain, row, message):
    with pytest.raises(EpicastError, match=message):
        lift_intervals(peaks(row), chain, "peaks")


@pytest.mark.parametrize(
    ("text", "message"),
    [(CHAIN[:55], "line 3|truncated"), (CHAIN.replace("98\t", "99\t"), "line 4"), ("chr1\t1\t2\n", "chain format")],
)
def test_damaged_chains(tmp_path, text, message):
    (tmp_path / "chain").write_text(text)
    with pytest.raises(EpicastError, match=message):
        read_chain(tmp_path / "chain")


def test_real_chain_agrees_with_the_liftover_package(real_data):
    path = real_data / "hg19" / "hg19ToHg38.over.chain.gz"
    chain, other = read_chain(path), liftover.ChainFile(str(path))
    assert (chain.source.assembly, chain.target.assembly) == ("hg19", "hg38")
    rng = np.random.default_rng(0)
    # Around the edges of blocks, where the hard cases are.
    blocks = chain.blocks.sample(3000, random_state=0)
    chroms = np.array(chain.source.names)[chain.alignments["source"].to_numpy()[blocks["alignment"]]]
    starts = np.maximum(blocks["start"].to_numpy() - rng.integers(-20, 80, len(blocks)), 0)
    given = read_intervals(pd.DataFrame({"chrom": chroms, "start": starts, "end": starts + 60}))
    given = given[(given["end"] <= given["chrom"].map(chain.source.sizes)) & ~given["chrom"].str.contains("_")]

    expected = {}
    for row in given.itertuples():
        places = [place for base in range(row.start, row.end) for place in other[row.chrom][base]]
        if len(places) < 57:
            continue
        # Up to three bases may belong to another alignment.
        chrom, middle, strand = places[len(places) // 2]
        near = [place[1] for place in places if place[::2] == (chrom, strand) and abs(place[1] - middle) < 120]
        if len(near) >= 57 and near in (sorted(near), sorted(near, reverse=True)) and np.ptp(near) < 120:
            expected[row.line] = (chrom, min(near), max(near) + 1)
    expected = {line: place for line, place in expected.items() if "_" not in place[0]}
    found = {row.line: (row.chrom, row.start, row.end) for row in lift_intervals(given, chain, "peaks").itertuples()}
    assert len(expected) > 1000
    assert found.items() <= expected.items()
    # The package does not say when two neighbouring bases come from different alignments.
    assert len(found) > 0.99 * len(expected)
