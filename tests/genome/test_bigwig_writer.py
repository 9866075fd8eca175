import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pyBigWig
import pytest

from epicast import EpicastError
from epicast.genome.bigwig_writer import bigwig_writer
from epicast.genome.chromosomes import Genome


def test_runs_join_gaps_stay_empty_and_the_last_bin_ends_with_the_chromosome(tmp_path):
    starts = np.arange(0, 1001, 200)
    with bigwig_writer(tmp_path / "a.bw", Genome({"chr1": 1010, "chr10": 1010})) as writer:
        writer.add_intervals("chr1", starts, starts + 200, np.array([1, 1, np.nan, 1, 2, 3]))
        writer.add_bins("chr10", 925, 25, np.array([4, np.nan, 5, 6]))
    with pyBigWig.open(str(tmp_path / "a.bw")) as file:
        assert file.intervals("chr1") == ((0, 400, 1), (600, 800, 1), (800, 1000, 2), (1000, 1010, 3))
        assert file.intervals("chr10") == ((925, 950, 4), (975, 1000, 5), (1000, 1010, 6))
        assert file.header()["nLevels"] >= 1


FULL_DISK = """
import resource, signal, sys
import numpy as np
from epicast.genome.bigwig_writer import bigwig_writer
from epicast.genome.chromosomes import Genome
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
with bigwig_writer(sys.argv[1], Genome({"chr1": 10**7})) as writer:
    writer.add_bins("chr1", 0, 25, np.random.default_rng(0).random(100_000))
"""


def test_a_write_that_would_fail_while_closing_keeps_the_earlier_file(tmp_path):
    path = tmp_path / "a.bw"
    subprocess.run([sys.executable, "-c", FULL_DISK, path, str(10**8)], check=True)
    whole = path.read_bytes()
    failed = subprocess.run([sys.executable, "-c", FULL_DISK, path, str(len(whole) - 500)], capture_output=True)
    assert b"limit on file size" in failed.stderr and path.read_bytes() == whole


def test_a_nearly_full_disk_stops_the_writer(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=1000))
    with pytest.raises(EpicastError, match="disk is full"), bigwig_writer(tmp_path / "a", Genome({"1": 99})) as writer:
        writer.add_bins("1", 0, 25, np.ones(4))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("spacing", [200, 1000, 20_000, 400_000])
def test_the_room_claimed_is_never_less_than_the_file_takes(tmp_path, spacing):
    """A limit just below the final size must be noticed before pyBigWig closes the file."""
    rng, genome = np.random.default_rng(0), Genome({"1": 2_000_000_000})
    count = min(50_000, genome.sizes["1"] // spacing)
    starts, values = np.arange(count) * spacing, rng.random(count)

    def write():
        with bigwig_writer(tmp_path / "a", genome) as writer:
            writer.add_intervals("1", starts, starts + 200, values)

    write()
    limit = (tmp_path / "a").stat().st_size - 1
    with pytest.MonkeyPatch.context() as patch, pytest.raises(EpicastError, match="limit on file size"):
        patch.setattr("resource.getrlimit", lambda _: (limit, limit))
        write()
