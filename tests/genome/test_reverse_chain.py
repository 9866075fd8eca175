import pandas as pd

from epicast.genome.intervals import read_intervals
from epicast.genome.liftover import lift_intervals, read_chain
from epicast.genome.reverse_chain import reverse_chain


def test_lifting_there_and_back_changes_nothing(tmp_path):
    forward = "chain 1 chr1 9000 + 100 2150 chr1 8000 + 500 2520 1\n1000 50 20\n1000\n\n"
    inverted = "chain 1 chr1 9000 + 4000 6010 chr1 8000 - 1000 3040 2\n700 10 40\n1300\n"
    (tmp_path / "chain").write_text(forward + inverted)
    chain = read_chain(tmp_path / "chain")
    peaks = read_intervals(pd.DataFrame([("chr1", start, start + 150) for start in (200, 1500, 4100, 5000)]))
    there = lift_intervals(peaks, chain, "peaks")
    assert there["start"].tolist() == [600, 1870, 6750, 5820]
    columns = ["chrom", "start", "end", "summit"]
    pd.testing.assert_frame_equal(lift_intervals(there, reverse_chain(chain), "peaks")[columns], peaks[columns])
