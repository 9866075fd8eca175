from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from epicast import EpicastError, epitome
from epicast.io.sheets import read_sheet


@pytest.fixture(scope="module")
def peaks(query_file):
    return pd.read_csv(query_file, sep="\t", header=None)


def scores(peaks, panel, regions):
    return epitome.predict(peaks, panel, None, ["CTCF"], regions=regions).scores["CTCF"]


def test_a_file_that_stops_halfway_gives_no_value_beyond(peaks, peak_panel):
    regions = pd.DataFrame([("chr1", start, start + 5000) for start in range(100_000, 3_000_000, 100_000)])
    cut = scores(peaks[(peaks[0] != "chr1") | (peaks[2] < 1_050_000)], peak_panel, regions)
    assert cut.notna().tolist() == (regions[1] < 1_050_000).tolist()
    np.testing.assert_allclose(cut[:9], scores(peaks, peak_panel, regions)[:9], atol=0.05)


def test_what_is_no_whole_profile_is_refused(peaks, peak_panel, simulated):
    common = pd.read_csv(simulated / "skin1.DNase.narrowPeak.gz", sep="\t", header=None)
    is_shared = [
        ((common[0] == chrom) & (common[1] < end + 200) & (common[2] > start - 200)).any()
        for chrom, start, end in peaks[[0, 1, 2]].to_numpy()
    ]
    selections = {
        "differential": peaks[~np.array(is_shared)],
        "top": peaks.nlargest(60, 6),
        "one peak": pd.DataFrame([("chr9", 1000, 1300)]),
        "one row for a chromosome": pd.DataFrame([("chr9", 0, 1_500_000)]),
    }
    for selection in selections.values():
        with pytest.raises(EpicastError, match="not a whole accessibility profile"):
            epitome.predict(selection, peak_panel, None, ["CTCF"])


@pytest.mark.parametrize("assay", ["DNase", "CTCF"])
def test_a_reference_that_stops_halfway_is_refused(simulated, peak_panel, tmp_path, assay):
    own = pd.read_csv(simulated / f"skin1.{assay}.narrowPeak.gz", sep="\t", header=None)
    own[(own[0] != "chr1") | (own[2] < 500_000)].to_csv(tmp_path / "cut", sep="\t", header=False, index=False)
    sheet = [
        replace(row, file=tmp_path / "cut") if (row.cell, row.assay) == ("skin1", assay) else row
        for row in read_sheet(simulated / "sheet.tsv")
    ]
    with pytest.raises(EpicastError, match="no peak along much of chr1"):
        epitome.build_panel(sheet, peak_panel.genome, tmp_path / "panel")


def test_a_blacklist_makes_another_panel_with_figures_of_its_own(simulated, peak_panel, query_file, tmp_path):
    blacklist = pd.DataFrame([("chr7", 0, 1_000_000)])
    masked = epitome.build_panel(simulated / "sheet.tsv", peak_panel.genome, tmp_path / "panel", blacklist)
    first, second = (
        epitome.predict(query_file, panel, None, ["MAX"], chroms=["chr9"]) for panel in (peak_panel, masked)
    )
    assert first.summary["validation_precision"][0] != second.summary["validation_precision"][0]
