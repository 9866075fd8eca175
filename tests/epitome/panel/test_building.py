import shutil
import subprocess

import h5py
import numpy as np
import pandas as pd
import pytest

from epicast import EpicastError, epitome
from epicast.epitome.panel.building import read_track
from epicast.epitome.panel.peaks import bin_count, consensus, marked_bins, replicates_needed
from epicast.genome.chromosomes import Genome
from epicast.io.sheets import Experiment, read_sheet

GENOME = Genome({"chr1": 10_010, "chr2": 10_000})


def track(*spans, missing=()):
    return read_track(pd.DataFrame([("chr1", *span) for span in spans]), GENOME, missing)


@pytest.mark.skipif(not shutil.which("bedtools"), reason="the bedtools program is not installed")
@pytest.mark.parametrize("seed", range(3))
def test_binning_equals_bedtools(tmp_path, seed):
    rng = np.random.default_rng(seed)
    starts = np.r_[rng.integers(9500, size=8), 200 * rng.integers(45, size=4), 10_005]
    ends = starts + np.r_[rng.integers(1, 500, size=8), 200, 400, 1, 201, 5]
    pd.DataFrame({"chrom": "chr1", "start": starts, "end": ends}).to_csv(
        tmp_path / "p", sep="\t", header=False, index=False
    )
    (tmp_path / "g").write_text("chr1\t10010\n")
    command = "bedtools makewindows -g g -w 200 | bedtools intersect -c -a - -b p"
    lines = subprocess.run(command, shell=True, cwd=tmp_path, check=True, capture_output=True).stdout.splitlines()
    marked = marked_bins([read_track(tmp_path / "p", GENOME).peaks["chr1"]], bin_count(10_010))
    assert marked.tolist() == [int(line.split()[-1]) > 0 for line in lines]


def test_replicate_consensus():
    assert [replicates_needed(count) for count in (1, 2, 3, 4, 8, 9)] == [1, 1, 2, 1, 2, 3]
    first, second, third = track((0, 100), (500, 600), (610, 700)), track((50, 300)), track((900, 950))
    assert consensus([first, second]).peaks["chr1"][["start", "end"]].tolist() == [(0, 300), (500, 600), (610, 700)]
    assert consensus([first, second, third]).peaks["chr1"][["start", "end"]].tolist() == [(0, 300)]


def test_a_chromosome_is_unmeasured_if_declared_or_implausibly_empty():
    assert set(track((0, 9)).peaks) == {"chr1", "chr2"}
    assert set(track((0, 9), missing=["2"]).peaks) == {"chr1"}
    assert set(track(*((start, start + 9) for start in range(0, 10_000, 100))).peaks) == {"chr1"}


def test_adding_cells_equals_building_at_once(simulated, peak_panel, tmp_path):
    sheet = read_sheet(simulated / "sheet.tsv")
    part = epitome.build_panel(sheet[:10], peak_panel.genome, tmp_path / "a", blacklist=simulated / "blacklist.bed")
    whole = epitome.build_panel(sheet[10:], None, tmp_path / "a", base=part)
    assert whole.checksum == peak_panel.checksum and whole.blacklist().count == 2
    with pytest.raises(EpicastError, match="already has DNase of blood1"):
        epitome.build_panel(sheet[:1], None, tmp_path / "b", base=whole)


def test_a_reference_of_another_assembly_is_refused_and_leaves_no_panel(simulated, shifted_query, tmp_path):
    sheet = [*read_sheet(simulated / "sheet.tsv"), Experiment("other", "ATAC", shifted_query)]
    with pytest.raises(EpicastError, match="shifted.bed does not fit.*another assembly"):
        epitome.build_panel(sheet, simulated / "genome.sizes", tmp_path / "out" / "panel")
    assert not (tmp_path / "out").exists()


def test_peaks_out_of_bounds_never_reach_the_kernels(peak_panel, tmp_path):
    with h5py.File(shutil.copy(peak_panel.path, tmp_path / "p"), "a") as file:
        file["peaks/0"][0, "end"] = 2**30
    with pytest.raises(EpicastError, match="damaged"):
        epitome.open_panel(tmp_path / "p").read("chr1")


def test_info(cli, peak_panel):
    text = cli("info", peak_panel.path)
    assert "kind: Epitome panel" in text and "bin size: 200" in text and "blood1, blood2, liver1" in text
