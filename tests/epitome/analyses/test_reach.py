from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from epicast import epitome
from epicast.errors import EpicastError

CELLS = ["blood1", "blood2", "liver1", "liver2", "skin1"]


def test_shares_equal_the_mean_over_every_set_of_references(panel_of, peaks_of, bins_of):
    tables = {(cell, assay): peaks_of(cell, assay) for cell in CELLS for assay in ("DNase", "MAX")}
    bins = {cell: bins_of(tables[cell, "MAX"]) for cell in CELLS}
    reach = epitome.panel_reach(panel_of(tables), ["max"]).reach
    assert len(reach) == 5 * 4
    for row in reach.itertuples():
        subsets = combinations([bins[cell] for cell in CELLS if cell != row.cell], row.references)
        unseen = [len(bins[row.cell].difference(*subset)) for subset in subsets]
        assert row.unseen == pytest.approx(np.mean(unseen) / len(bins[row.cell]))


@pytest.fixture(scope="module")
def small_panel(panel_of):
    tables = {
        ("a", "DNase"): [("chr1", 0, 200)],
        ("a", "CTCF"): [("chr1", 0, 800), ("chr2", 0, 4000)],
        ("b", "CTCF"): [("chr1", 600, 1000)],
        ("b", "MAX"): [("chr1", 600, 1000)],
    }
    return panel_of(tables, {"chr1": 10_000, "chr2": 10_000}, {("b", "CTCF"): ("chr2",)})


def test_peaks_where_a_reference_was_not_measured_are_not_unseen(small_panel, caplog):
    result = epitome.panel_reach(small_panel)
    assert result.reach.to_numpy().tolist() == [["CTCF", "a", 1, 0.75], ["CTCF", "b", 1, 0.5]]
    assert result.summary["chromosomes"].tolist() == [1]
    assert "Left out MAX, accessibility" in caplog.text


def test_a_target_of_one_cell_is_refused_and_nothing_is_written(small_panel, tmp_path):
    with pytest.raises(EpicastError, match="MAX must be in two or more cells"):
        epitome.panel_reach(small_panel, ["CTCF", "MAX"], output=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_command(cli, peak_panel, tmp_path):
    cli("epitome", "reach", "--panel", peak_panel.path, "--chrom", "7", "-o", tmp_path)
    assert {file.name for file in tmp_path.glob("[!.]*")} == {"reach.tsv", "summary.tsv", "reach.png", "report.html"}
    summary = pd.read_csv(tmp_path / "summary.tsv", sep="\t")
    assert list(summary["target"]) == ["accessibility", *peak_panel.targets]
    assert (summary["unseen_with_all"] < summary["unseen_with_one"]).all()
    best = summary.loc[summary["unseen_with_all"].idxmin()]
    assert f"between {best['unseen_with_all']:.0%} for {best['target']} and" in (tmp_path / "report.html").read_text()
