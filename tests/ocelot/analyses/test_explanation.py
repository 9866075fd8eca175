"""`explain` on simulated marks with a planted dependence."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from signal_files import write_bins

from epicast import EpicastError, ocelot
from epicast.execution import running
from epicast.io.sheets import Experiment
from epicast.ocelot.analyses.attribution import Fold, Study
from epicast.ocelot.analyses.explanation import power_index
from epicast.ocelot.inputs import open_dna

BINS = 4000


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """FOLLOWER is high where LEADER, 75 bp to the left, is above its median, so it says little of LEADER's tail."""
    folder, rng, sheet = tmp_path_factory.mktemp("planted"), np.random.default_rng(0), []
    for cell in "abcd":
        leader = rng.lognormal(0, 1, BINS)
        follower = np.roll(leader > 1, 3) + 0.1 * rng.random(BINS)
        marks = {"LEADER": leader / leader.std(), "FOLLOWER": follower / follower.std()}
        for mark, values in (marks | {"USELESS": rng.random(BINS) * 12**0.5}).items():
            path = write_bins(folder / f"{cell}.{mark}", {"chr1": 25 * BINS}, {"chr1": values})
            sheet.append(Experiment(cell, mark, path))
    return ocelot.build_panel(sheet, folder / "panel.h5")


def test_a_planted_direction_and_offset_are_found(cli, planted, tmp_path):
    options = ["--training-bins", 800, "--explained-bins", 300, "--threads", 1]
    cli("ocelot", "explain", "--panel", planted.path, *options, "-o", tmp_path)
    ppi, asymmetry, matrix = (
        pd.read_csv(tmp_path / f"{name}.tsv", sep="\t") for name in ("ppi", "asymmetry", "matrix")
    )
    assert list(ppi.columns[:2]) == ["mark", "ppi"]
    ppi, matrix = ppi.set_index("mark")["ppi"], matrix.set_index(["predictor", "target"])
    assert ppi["LEADER"] > 1 > ppi["FOLLOWER"]
    assert asymmetry.set_index(["stronger", "weaker"]).loc[("LEADER", "FOLLOWER"), "offset"] == -75
    assert matrix.loc[("USELESS", "FOLLOWER"), "shap"] < 0.25 * matrix.loc[("LEADER", "FOLLOWER"), "shap"]
    assert matrix.loc[("LEADER", "FOLLOWER"), "correlation"] == pytest.approx(0, abs=0.05)
    assert {"report.html", "shap_by_offset.png", "matrices.png"} < {path.name for path in tmp_path.iterdir()}


def test_shap_values_add_up_to_the_prediction(signal, signal_panel):
    dna = open_dna(signal / "genome.fa.gz", signal_panel, signal_panel.bins.spans)
    with running(threads=1):
        marks = ["H3K36me3", "H3K4me3"]
        values = Study(signal_panel, marks, Fold("kidney", signal_panel.bins, 0), 500, 50, dna).attribute(*marks)
    parts = [part.reshape(50, -1).sum(axis=1) for part in (values.predictor, values.cells, values.dna)]
    assert all(part.any() for part in parts)
    np.testing.assert_allclose(values.base + sum(parts), values.prediction, atol=1e-6)


def test_too_few_cells_are_explained(planted):
    with pytest.raises(EpicastError, match="two marks that three cells have"):
        ocelot.explain(planted.only(["a", "b"]))


def test_a_missing_track_takes_its_cell_out_of_every_pair(signal_panel, caplog):
    """Kidney lacks H3K4me1. It would be a further feature cell for one direction only."""
    settings = {"marks": ["H3K4me1", "H3K4me3"], "test_cells": ["lung"], "training_bins": 200, "explained_bins": 50}
    with running(threads=1):
        uneven, even = (ocelot.explain(panel, **settings) for panel in (signal_panel, signal_panel.without(["kidney"])))
    pd.testing.assert_frame_equal(uneven.ppi, even.ppi)
    assert "kidney, for lack of a mark" in caplog.text


def test_a_mark_that_too_few_cells_have_is_left_out_by_name(planted, caplog):
    tracks = {key: info for key, info in planted.tracks.items() if key != ("a", "USELESS")}
    with running(threads=1):
        found = ocelot.explain(replace(planted, tracks=tracks), training_bins=100, explained_bins=50)
    assert list(found.ppi["mark"]) == ["FOLLOWER", "LEADER"] and "Too few cells have USELESS" in caplog.text


def test_the_unit_free_index_ignores_a_marks_units(planted, tmp_path):
    sheet = [
        Experiment(cell, mark, write_bins(tmp_path / (cell + mark), {"chr1": 25 * BINS}, {"chr1": values}))
        for cell in planted.cells
        for mark, values in (
            ("LEADER", 4 * planted.track(cell, "LEADER")),
            ("FOLLOWER", planted.track(cell, "FOLLOWER")),
        )
    ]
    with running(threads=1):
        plain, scaled = (
            ocelot.explain(panel, marks=["LEADER", "FOLLOWER"], training_bins=300, explained_bins=100).ppi
            for panel in (planted, ocelot.build_panel(sheet, tmp_path / "panel"))
        )
    np.testing.assert_allclose(scaled["unit_free"], plain["unit_free"], rtol=0.05)
    np.testing.assert_allclose(scaled["ppi"], plain["ppi"] * [4, 1 / 4], rtol=0.05)


def test_the_interval_is_students_for_small_differences_between_folds():
    forth = 2 + np.random.default_rng(0).normal(0, 0.01, 5)
    strengths = np.array([[[0, value], [1, 0]] for value in forth])
    expected = stats.ttest_1samp(forth, 0).confidence_interval()
    np.testing.assert_allclose(np.array(power_index(strengths))[:, 0], [forth.mean(), *expected], rtol=1e-4)


def test_with_three_cells_the_report_judges_no_role(signal_panel, tmp_path):
    found = ocelot.explain(signal_panel, tmp_path, ["H3K4me1", "H3K4me3"], training_bins=300, explained_bins=100)
    assert (found.ppi["unit_free"] == 1).all()
    assert "roles cannot be judged" in (tmp_path / "report.html").read_text().split("<table>")[0]
