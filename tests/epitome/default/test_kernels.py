import numpy as np
import pytest

from epicast.epitome.default import kernels
from epicast.epitome.panel.peaks import PEAK
from epicast.epitome.paper.casv import RADII, casv, pack
from epicast.epitome.segments import region_scores


def slow_casv(query, reference, position, radii):
    shared, agreeing = [], []
    for inner, outer in zip([-1, *radii], radii, strict=False):
        ring = [other for other in range(len(query)) if inner < abs(other - position) <= outer]
        shared.append(sum(query[other] and reference[other] for other in ring) / max(len(ring), 1))
        agreeing.append(sum(query[other] == reference[other] for other in ring) / max(len(ring), 1))
    return shared + agreeing


@pytest.mark.parametrize("radii", [RADII, (0, 70)])
@pytest.mark.parametrize("length", [1, 2, 7, 59, 63, 64, 65, 128, 201])
def test_casv_equals_the_slow_version_up_to_the_chromosome_ends(length, radii):
    rng = np.random.default_rng(length)
    query, reference = rng.random((2, length)) < rng.uniform(0.1, 0.9)
    expected = [slow_casv(query, reference, position, radii) for position in range(length)]
    np.testing.assert_allclose(casv(pack(query), pack(reference), length, np.arange(length), radii).T, expected, 1e-6)


def test_the_rings_hold_1_4_14_and_40_bins():
    shares = [casv(pack(np.arange(99) == 40 + away), pack(np.ones(99, bool)), 99, np.array([40])) for away in RADII]
    assert [round(1 / share[ring, 0]) for ring, share in enumerate(shares)] == [1, 4, 14, 40]


@pytest.mark.parametrize("seed", range(5))
def test_profiles_equal_a_slow_per_base_version(seed):
    rng, length = np.random.default_rng(seed), 400
    edges = np.sort(rng.choice(length * 200 + 1, 60, replace=False))
    peaks = np.zeros(30, PEAK)
    peaks["start"], peaks["end"], peaks["strength"] = edges[::2], edges[1::2], rng.integers(256, size=30)
    peaks["summit"] = rng.integers(peaks["start"], peaks["end"])
    scale, rows = kernels.strength_scale(40.0), kernels.Rows(np.flatnonzero(rng.random(length) < 0.5), length)
    per_base = np.zeros(length * 200)
    for start, end, _, strength in peaks:
        per_base[start:end] = scale[strength]
    per_bin = per_base.reshape(-1, 200)[rows.bins]
    distance, weight = np.abs(rows.bins[:, None] * 200 + 100 - peaks["summit"]), scale[peaks["strength"]]

    local = kernels.local_profile(peaks, scale, rows)
    np.testing.assert_array_equal(local[kernels.MARKED], per_bin.any(axis=1))
    np.testing.assert_allclose(local[kernels.COVERED], (per_bin > 0).mean(axis=1), atol=1e-6)
    np.testing.assert_allclose(local[kernels.STRENGTH], per_bin.max(axis=1), atol=1e-6)
    np.testing.assert_allclose(local[kernels.AROUND], np.maximum(1 - distance / 2400, 0) @ weight, atol=1e-5)
    summits = kernels.strength_profile([(peaks, scale)], rows, summits=True)
    np.testing.assert_allclose(summits, np.maximum(1 - distance / 400, 0) @ weight, atol=1e-5)
    np.testing.assert_allclose(kernels.nearest_peaks(peaks, scale, rows)[0], np.log1p(distance.min(axis=1) / 50), 1e-5)
    wide = kernels.wide_profile(kernels.grid_totals([(peaks, scale)], length), rows)
    for window, radius in enumerate(kernels.WIDE_RADII):
        covered = [
            (per_base[max(cell - radius, 0) * 1600 : (cell + radius + 1) * 1600] > 0).mean() for cell in rows.bins // 8
        ]
        np.testing.assert_allclose(wide[window] ** 2, covered, atol=1e-5)


def test_a_region_gets_its_highest_value():
    rng = np.random.default_rng(0)
    values, (first, stop) = rng.random(30).astype("f4"), np.sort(rng.integers(31, size=(2, 300)), axis=0)
    expected = [max(values[begin:end], default=np.nan) for begin, end in zip(first, stop, strict=True)]
    np.testing.assert_array_equal(region_scores(values, first, stop), expected)
