import numpy as np
import pandas as pd
import pytest

from epicast.epitome.differences.depth import comparable_peaks, strongest_peaks
from epicast.epitome.panel.building import read_track


@pytest.fixture
def kilobases(peak_panel):
    """What a step keeps of tracks whose peaks are given by their kilobase, strongest first."""

    def apply(step, **samples):
        tracks = {}
        for name, places in samples.items():
            starts = 1000 * np.array(places)
            rows = {"chrom": "chr1", "start": starts, "end": starts + 100, "strength": range(len(starts), 0, -1)}
            tracks[name] = read_track(pd.DataFrame(rows), peak_panel.genome)
        return {name: list(track.peaks["chr1"]["start"] // 1000) for name, track in step(tracks).items()}

    return apply


def test_the_strongest_peaks_stay(kilobases):
    assert kilobases(strongest_peaks, deep=[3, 1, 2], shallow=[1, 2]) == {"deep": [1, 3], "shallow": [1, 2]}


def test_a_site_stays_or_goes_in_all_samples(kilobases):
    kept = kilobases(comparable_peaks, deep=[1, 2, 3, 4, 5, 6, 7, 8, 9], shallow=[9, 10, 1, 2, 11, 5])
    # 9 is weak in the deep sample and stays for the other's sake; 5 is weak in both; 6 and 11 are weak and in one.
    assert kept == {"deep": [1, 2, 3, 4, 5, 9], "shallow": [1, 2, 5, 9, 10]}
