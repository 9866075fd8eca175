"""Each block of features against a slow version that looks at one bin and one peak at a time."""

import numpy as np
import pytest

from epicast.epitome.default.blocks import SHARED_BLOCKS, TARGET_BLOCKS
from epicast.epitome.default.evidence import EXTRA_ASSAYS, Evidence, Sites, TargetSites
from epicast.epitome.default.kernels import Rows, strength_scale
from epicast.epitome.panel.view import ACCESSIBILITY

CHROM, TARGET, CONTEXT, RADII = "chr22", "MAX", ("CTCF", "H3K27ac", "MAX"), (0, 2, 9, 29)
CHANNELS = MARKED, COVERED, STRENGTH, SUMMIT, STRONG_SUMMIT, NEAR, AROUND, DEPTH = range(8)


def rows_of(track):
    peaks, scale = track
    return [(int(start), int(end), int(summit), float(scale[strength])) for start, end, summit, strength in peaks]


def local(track, position):
    middle, values = 200 * position + 100, np.zeros(8)
    for start, end, summit, weight in rows_of(track):
        if (overlap := min(end, middle + 100) - max(start, middle - 100)) > 0:
            values[MARKED], values[STRENGTH] = 1, max(values[STRENGTH], weight)
            values[COVERED] += overlap / 200
        closeness = 1 - abs(middle - summit) / 400
        values[SUMMIT] = max(values[SUMMIT], closeness)
        values[STRONG_SUMMIT] = max(values[STRONG_SUMMIT], closeness * weight)
        values[NEAR] += weight * max(0, 1 - abs(middle - summit) / 1000)
        values[AROUND] += weight * max(0, 1 - abs(middle - summit) / 2400)
        values[DEPTH] = max(values[DEPTH], min(1, 0.5 + min(middle - start, end - middle) / 4800))
    return values


def wide(tracks, position, summits=False):
    values = []
    for radius in (1, 3, 10, 31, 125):
        left, right = max(position // 8 - radius, 0) * 1600, min(position // 8 + radius + 1, 625) * 1600
        peaks = [peak for track in tracks for peak in rows_of(track)]
        in_window = sum(weight for _, _, summit, weight in peaks if left <= summit < right)
        covered = sum(max(0, min(end, right) - max(start, left)) for start, end, _, _ in peaks) / 1600
        values.append(np.sqrt((in_window if summits else covered) / len(tracks) / ((right - left) / 1600)))
    return values


def first_strength(track, position):
    on_bin = [
        weight for start, end, _, weight in rows_of(track) if start < 200 * position + 200 and end > 200 * position
    ]
    return on_bin[0] if on_bin else 0


def summit_sum(track, position):
    return sum(weight * max(0, 1 - abs(200 * position + 100 - summit) / 400) for _, _, summit, weight in rows_of(track))


def density(tracks, position):
    return np.sqrt([np.mean([each(track, position) for track in tracks]) for each in (first_strength, summit_sum)])


def near_peak(track, position):
    return any(start // 200 - 1 <= position <= (end - 1) // 200 + 1 for start, end, _, _ in rows_of(track))


def similarity(query, reference, position):
    both = alone = 0
    for inner, outer in zip([-1, *RADII], RADII, strict=False):
        ring = [other for other in range(position - outer, position + outer + 1) if abs(other - position) > inner]
        pairs = [(near_peak(query, other), near_peak(reference, other)) for other in ring]
        both += np.mean([first and second for first, second in pairs])
        alone += np.mean([first != second for first, second in pairs])
    return ((both + 0.1) / (both + alone + 0.2)) ** 2


def slow_blocks(evidence, position):
    query, opening, bound = evidence.query[ACCESSIBILITY], evidence.tracks(ACCESSIBILITY), evidence.tracks(TARGET)
    middle, cells = 200 * position + 100, list(opening)
    opened, profiles = (np.array([local(tracks[cell], position) for cell in cells]) for tracks in (opening, bound))
    alike = np.array([similarity(query, opening[cell], position) for cell in cells])
    is_open = np.minimum(3 * opened[:, NEAR], 1)
    sides = [[peak for peak in rows_of(query) if (peak[2] >= middle) == right] for right in (False, True)]
    neighbours = sorted([sides[0][-1], sides[1][0]], key=lambda peak: abs(peak[2] - middle))
    factors = {cell: [evidence.tracks(factor)[cell] for factor in ("CTCF", "MAX")] for cell in cells}
    hot = np.array([density(factors[cell], position) for cell in cells])
    trust, extra, four = np.sqrt(2 / 9), evidence.extras["H3K4me3"], [COVERED, STRENGTH, STRONG_SUMMIT, AROUND]
    peaks = [peak for track in bound.values() for peak in rows_of(track)]
    return {
        "query_peaks": [local(query, position), wide([query], position, summits=True)],
        "query_summits": [
            [np.log1p(abs(summit - middle) / 50), weight, np.log(np.clip(end - start, 100, 5000) / 100)]
            for start, end, summit, weight in neighbours
        ],
        "query_depth": [query[1][0], wide([query], position)[:3]],
        "query_extras": [
            [1, *local(extra, position)[[STRENGTH, STRONG_SUMMIT, AROUND, DEPTH]], *wide([extra], position)[0:3:2]]
            if assay == "H3K4me3"
            else np.zeros(7)
            for assay in EXTRA_ASSAYS
        ],
        "panel_accessibility": [opened.mean(axis=0), wide(opening.values(), position, summits=True)],
        "panel_nearest": [opened[:, four].max(axis=0), alike @ opened[:, four] / (alike.sum() + 0.01)],
        "panel_assays": [
            np.mean([first_strength(track, position) for track in evidence.tracks(assay).values()]) for assay in CONTEXT
        ],
        "panel_factors": [density([track for own in factors.values() for track in own], position)],
        "panel_hotspots": [
            *(trust * weights @ hot / (trust * weights.sum() + 0.1) for weights in (is_open, 1 - is_open, alike)),
            hot[:, 1].max() * trust**2,
        ],
        "target_peaks": [profiles.mean(axis=0), profiles.max(axis=0)[[*four, DEPTH]]],
        "target_by_similarity": [
            alike.mean(),
            alike @ profiles[:, [MARKED, STRENGTH, STRONG_SUMMIT, DEPTH]] / alike.sum(),
        ],
        "target_by_openness": [
            is_open.mean(),
            opened[:, NEAR].mean(),
            *(each @ profiles[:, [MARKED, STRENGTH, DEPTH]] / (each.sum() + 0.3) for each in (is_open, 1 - is_open)),
        ],
        "target_domains": [wide(bound.values(), position)],
        "target_kind": [
            1 / len(cells),
            np.log(np.mean([evidence.panel.tracks[cell, TARGET].peaks_per_megabase for cell in cells]) + 1e-3),
            np.log(sum(end - start for start, end, _, _ in peaks) / len(cells) / 1600 / 626 + 1e-5),
            0,
        ],
    }


def slow_habits(evidence):
    peaks = [peak for track in evidence.tracks(TARGET).values() for peak in rows_of(track)]

    def share(tracks):
        return np.array([np.mean([near_peak(track, peak[2] // 200) for track in tracks]) for peak in peaks])

    breadth, h3k4me3, ctcf = (share(evidence.tracks(assay).values()) for assay in (ACCESSIBILITY, "H3K4me3", "CTCF"))
    in_query, specific = share([evidence.query[ACCESSIBILITY]]), (breadth > 0) & (breadth < 0.45)
    widths = np.log([end - start for start, end, _, _ in peaks])
    habits = [breadth, breadth == 0, specific, in_query, in_query[specific], h3k4me3, ctcf, widths]
    usual = [0.5, 0.2, 0.2, 0.5, 0.2, 0.3, 0.2, 6]
    return [np.mean([*values, *[value] * 5]) for values, value in zip(habits, usual, strict=True)]


@pytest.fixture(scope="module")
def compared(peak_panel):
    chromosome, others = peak_panel.read(CHROM), peak_panel.without(["blood1"])
    own = {assay: (chromosome.of(assay)["blood1"], strength_scale(40.0)) for assay in (ACCESSIBILITY, "H3K4me3")}
    extras = {"H3K4me3": own.pop("H3K4me3")}
    evidence = Evidence(others, others.read(CHROM), own, extras, CONTEXT, RADII)
    summits = chromosome.of(TARGET)["blood2"]["summit"][10:50:8] // 200
    bins = np.unique([*summits, *(summits + 2), 2000, 3333])
    sites = Sites(evidence, Rows(bins, chromosome.bins))
    fast = {name: block(sites) for name, block in SHARED_BLOCKS.items()}
    fast |= {name: block(TargetSites(sites, TARGET, bins)) for name, block in TARGET_BLOCKS.items()}
    habits = {"target_habits": slow_habits(evidence)}
    return fast, [slow_blocks(evidence, int(position)) | habits for position in bins]


@pytest.mark.parametrize("name", [*SHARED_BLOCKS, *TARGET_BLOCKS])
def test_a_block_equals_its_slow_version(compared, name):
    fast, slow = compared
    expected = np.array([np.hstack(blocks[name]) for blocks in slow])
    assert expected.any()
    np.testing.assert_allclose(np.vstack(fast[name]).T, expected, atol=2e-5)
