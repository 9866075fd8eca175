import numpy as np
import pandas as pd
import pytest

from epicast.epitome.differences.depth import comparable_peaks, peak_ranks
from epicast.epitome.panel.building import read_track


@pytest.fixture
def kilobases(peak_panel):
    """What is kept of tracks whose peaks are given by their kilobase, strongest first."""

    def apply(**samples):
        tracks = {}
        for name, places in samples.items():
            starts = 1000 * np.array(places)
            rows = {"chrom": "chr1", "start": starts, "end": starts + 100, "strength": range(len(starts), 0, -1)}
            tracks[name] = read_track(pd.DataFrame(rows), peak_panel.genome)
        return {name: list(track.peaks["chr1"]["start"] // 1000) for name, track in comparable_peaks(tracks).items()}

    return apply


def test_ranks_end_at_1_for_the_sparsest_track(peak_panel):
    rows = pd.DataFrame({"chrom": "chr1", "start": [0, 1000, 2000], "end": [100, 1100, 2100], "strength": [5, 1, 9]})
    ranks = peak_ranks({"three": read_track(rows, peak_panel.genome), "two": read_track(rows[:2], peak_panel.genome)})
    assert {name: list(own["chr1"]) for name, own in ranks.items()} == {"three": [1, 1.5, 0.5], "two": [0.5, 1]}


def test_a_site_stays_or_goes_in_all_samples(kilobases):
    kept = kilobases(deep=[1, 2, 3, 4, 5, 6, 7, 8, 9], shallow=[9, 10, 1, 2, 11, 5])
    # 9 is weak in the deep sample and stays for the other's sake; 5 is weak in both; 6 and 11 are weak and in one.
    assert kept == {"deep": [1, 2, 3, 4, 5, 9], "shallow": [1, 2, 5, 9, 10]}
