"""`explain` on simulated marks with a planted dependence."""

import numpy as np
import pandas as pd
import pytest
from signal_files import write_bins

from epicast import EpicastError, ocelot
from epicast.execution import running
from epicast.io.sheets import Experiment
from epicast.ocelot.analyses.explanation import Study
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
    options = ["--training-bins", 1500, "--explained-bins", 300, "--threads", 1]
    cli("ocelot", "explain", "--panel", planted.path, *options, "-o", tmp_path)
    ppi, asymmetry, matrix = (
        pd.read_csv(tmp_path / f"{name}.tsv", sep="\t") for name in ("ppi", "asymmetry", "matrix")
    )
    assert list(ppi.columns) == ["mark", "ppi"]
    ppi, matrix = ppi.set_index("mark")["ppi"], matrix.set_index(["predictor", "target"])
    assert ppi["LEADER"] > 1 > ppi["FOLLOWER"]
    assert asymmetry.set_index(["stronger", "weaker"]).loc[("LEADER", "FOLLOWER"), "offset"] == -75
    assert matrix.loc[("USELESS", "FOLLOWER"), "shap"] < 0.25 * matrix.loc[("LEADER", "FOLLOWER"), "shap"]
    assert matrix.loc[("LEADER", "FOLLOWER"), "correlation"] == pytest.approx(0, abs=0.05)
    assert {"report.html", "shap_by_offset.png", "matrices.png"} < {path.name for path in tmp_path.iterdir()}


def test_shap_values_add_up_to_the_prediction(signal, signal_panel):
    dna = open_dna(signal / "genome.fa.gz", signal_panel, signal_panel.bins.spans)
    with running(threads=1):
        values = Study(signal_panel, ("kidney",), 500, 50, dna, 0).attribute("H3K36me3", "H3K4me3")
    parts = [part.reshape(50, -1).sum(axis=1) for part in (values.predictor, values.cells, values.dna)]
    assert all(part.any() for part in parts)
    np.testing.assert_allclose(values.base + sum(parts), values.prediction, atol=1e-6)


def test_too_few_cells_are_explained(planted):
    with pytest.raises(EpicastError, match="two marks that three cells have"):
        ocelot.explain(planted.only(["a", "b"]))
