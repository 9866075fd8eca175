from dataclasses import replace

import numpy as np
import pytest

from epicast import epitome
from epicast.epitome.default import sampling
from epicast.epitome.default.blocks import SHARED_BLOCKS, TARGET_BLOCKS
from epicast.epitome.default.features import Recipe
from epicast.io.sheets import read_sheet

RECIPE = Recipe((*SHARED_BLOCKS, *TARGET_BLOCKS), ("CTCF", "H3K27ac", "MAX"), (), (0, 2))


@pytest.mark.parametrize("seed", range(4))
def test_a_training_row_never_sees_its_own_cells_labels(simulated, peak_panel, tmp_path, monkeypatch, seed):
    """With other peaks for the label cell, the same bins get other labels and the very same features."""
    monkeypatch.setattr(sampling, "_draw_rows", lambda observed, *_: (np.arange(len(observed)), observed * 0.0))
    other = simulated / "query.CTCF.narrowPeak.gz"
    sheet = read_sheet(simulated / "sheet.tsv")
    sheet = [replace(row, file=other) if (row.cell, row.assay) == ("blood1", "MAX") else row for row in sheet]
    panels = peak_panel, epitome.build_panel(sheet, peak_panel.genome, tmp_path / "panel")
    (first,), (second,) = (
        sampling.Sampler(each, RECIPE, seed).draw(("chr2", {("blood1", "MAX"): 1})) for each in panels
    )
    assert (first.label != second.label).any()
    np.testing.assert_array_equal(first.shared, second.shared)
    np.testing.assert_array_equal(first.own, second.own)


def test_the_offset_undoes_the_favouring_of_hard_negatives():
    rng = np.random.default_rng(0)
    is_hard = rng.random(200_000) < 0.1
    observed = rng.random(len(is_hard)) < np.where(is_hard, 0.2, 0.02)
    rows, offset = sampling._draw_rows(observed, is_hard, 100_000, rng)

    def log_odds(kind):
        chosen = is_hard[rows] == kind
        return np.log(observed[rows][chosen].sum() / (~observed[rows][chosen]).sum()) - offset[chosen][0]

    assert log_odds(True) - log_odds(False) == pytest.approx(np.log(0.2 / 0.8 / (0.02 / 0.98)), abs=0.1)
