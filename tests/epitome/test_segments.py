from dataclasses import replace

import numpy as np
import pytest

from epicast.epitome.default.features import Spacing
from epicast.epitome.metrics import auprc
from epicast.epitome.panel.peaks import marked_bins
from epicast.epitome.predictor import create_predictor
from epicast.epitome.query import panel_query
from epicast.epitome.segments import _cut


@pytest.mark.parametrize("seed", range(5))
def test_cutting_equals_the_slow_version(seed):
    rng = np.random.default_rng(seed)
    starts, wanted = np.r_[True, rng.random(199) < 0.2], np.repeat(rng.random(40) < 0.6, 5)
    segments = _cut(starts, wanted, np.flatnonzero(np.diff(wanted, prepend=False, append=False)))
    edges = [*np.flatnonzero(starts), 200]
    middles = np.repeat([(first + stop) // 2 for first, stop in zip(edges, edges[1:], strict=False)], np.diff(edges))
    np.testing.assert_array_equal(segments.per_bin(200), np.where(wanted, middles, np.nan))


@pytest.mark.parametrize("target", ["CTCF", "MAX", "H3K27ac", "H3K27me3"])
def test_scoring_one_bin_for_many_agrees_with_scoring_each(real_data, encode_panel, target):
    coarse = create_predictor(encode_panel, None, [target], ["K562"]).with_query(panel_query(encode_panel, "K562"))
    method = coarse.model.method
    recipe = method.recipe._replace(factor_spacing=Spacing(1, 0), histone_spacing=Spacing(1, 0))
    fine = replace(coarse, model=replace(coarse.model, method=replace(method, recipe=recipe)))
    chromosome = encode_panel.read("chr22")
    few, each = (predictor.probabilities("chr22")[target] for predictor in (coarse, fine))
    assert len(each.values) == chromosome.bins > 3 * len(few.values)
    few, each = few.per_bin(chromosome.bins), each.values
    observed = marked_bins([chromosome.of(target)["K562"]], chromosome.bins)
    assert np.corrcoef(few, each)[0, 1] > 0.99 and auprc(observed, few) == pytest.approx(
        auprc(observed, each), abs=0.005
    )
