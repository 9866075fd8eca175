"""The figures of docs/benchmarks-differences.md.

Usage: python benchmarks/differences.py FOLDER [TABLE ...]. FOLDER has CELL.h5, a model trained without that cell, for
GM12878, K562, IMR90, MCF-7 and HepG2. EPICAST_DATA names the folder of the real data.
"""

import logging
import os
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from epicast import epitome
from epicast.epitome.differences.effects import SIGNIFICANT, between_groups, measure_activities
from epicast.epitome.differences.factors import choose_factors
from epicast.epitome.differences.sites import find_sites
from epicast.epitome.panel.building import read_track
from epicast.epitome.panel.peaks import bin_span, marked_bins, meets
from epicast.genome.intervals import read_intervals
from epicast.io.sheets import read_sheet
from epicast.names import is_histone

DATA = Path(os.environ.get("EPICAST_DATA", Path(__file__).parents[2] / "shared" / "data"))
HIDDEN = ("GM12878", "K562", "IMR90", "MCF-7", "HepG2")


def dnase_files(cell):
    """The panel's own file first."""
    rows = [*read_sheet(DATA / "more-peaks.tsv"), *read_sheet(DATA / "peaks.tsv")]
    return [row.file for row in rows if (row.cell, row.assay) == (cell, "DNase")]


def thinned(file, share, noise, seed=0):
    """The strongest peaks after log-normal noise, as a shallower library would give them."""
    peaks = read_intervals(file)[["chrom", "start", "end", "summit", "strength"]]
    peaks["strength"] *= np.random.default_rng(seed).lognormal(0, noise, len(peaks))
    return peaks.nlargest(round(share * len(peaks)), "strength")


def differences(first, second, hidden):
    """The test of `compare`, without its predictions."""
    factors = choose_factors(PANEL, epitome.load_model(None), hidden)
    tracks = {"first": read_track(first, PANEL.genome), "second": read_track(second, PANEL.genome)}
    activities = measure_activities(find_sites(tracks, factors, PANEL.genome.names))
    return between_groups(activities, {name: [name] for name in tracks}).dropna(subset="q_value")


def summary(table):
    found = table[table["q_value"] < SIGNIFICANT]
    return {"tested": len(table), "differ": len(found), "which": ", ".join(found["target"].head(8))}


def one_cell_twice():
    rows = {}
    for cell in ("A549", "H1-hESC", "HepG2"):
        rows[f"{cell}, two calls"] = differences(*dnase_files(cell), [cell])
        rows[f"{cell} not hidden, two calls"] = differences(*dnase_files(cell), [])
    dnase = dnase_files("GM12878")[0]
    others = {file.name: file for file in [*DATA.glob("other-queries/*"), *DATA.glob("atac/GM12878*")]}
    others |= {"the strongest fifth": thinned(dnase, 0.2, 0.5), "a random half": thinned(dnase, 0.5, 20)}
    rows |= {f"GM12878, {name}": differences(dnase, other, ["GM12878"]) for name, other in others.items()}
    rows |= {f"GM12878 not hidden, {name}": differences(dnase, other, []) for name, other in others.items()}
    return pd.DataFrame({name: summary(table) for name, table in rows.items()}).T


def planted_losses():
    """Two thinned copies of A549's peaks, the second without a share of those on a factor's sites."""
    first, peaks = (thinned(dnase_files("A549")[0], 0.5, 0.4, seed) for seed in (1, 2))
    rows = {}
    for target, cell in {"CTCF": "K562", "FOXA1": "HepG2", "JUN": "HUVEC"}.items():
        sites, is_bound = PANEL.track(cell, target).peaks, pd.Series(False, peaks.index)
        for chrom, own in peaks[peaks["chrom"].isin(sites)].groupby("chrom"):
            is_bound[own.index] = meets(sites[chrom], own["summit"].to_numpy())
        for share in (0.25, 0.5):
            lost = is_bound & (np.random.default_rng(0).random(len(peaks)) < share)
            table = differences(first, peaks[~lost], ["A549"]).set_index("target")
            rows[target, share] = {"rank": table.index.get_loc(target) + 1, **table.loc[target, ["effect", "q_value"]]}
    return pd.DataFrame(rows).T


def directions():
    """Of the top regions with a measured peak in just one of two hidden cells, the share in the cell that is named."""
    rows = {}
    for pair in combinations(HIDDEN, 2):
        shared = [target for target in PANEL.targets if set(pair) < set(PANEL.cells_with(target))]
        samples = {cell: dnase_files(cell)[0] for cell in pair}
        factors = [target for target in shared if not is_histone(target)]
        result = epitome.compare_samples(samples, PANEL, FOLDER / f"{pair[0]}.h5", factors, exclude_cells=pair)
        for target, top in result.regions.groupby("target"):
            has = pd.DataFrame({cell: has_peak(top, PANEL.track(cell, target)) for cell in pair}).dropna()
            named = top["higher_in"][has.index[has.sum(axis=1) == 1]]
            right = named == has.loc[named.index].idxmax(axis=1)
            first = (top["higher_in"] == pair[0]).mean()
            rows[" / ".join(pair), target] = {"in one": len(named), "right": right.sum(), "share named first": first}
    table = pd.DataFrame(rows).T
    return table.assign(share=table["right"] / table["in one"])


def has_peak(regions, track):
    found = pd.Series(np.nan, regions.index)
    for chrom, own in regions[regions["chrom"].isin(track.peaks)].groupby("chrom"):
        marked = marked_bins([track.peaks[chrom]], len(track.measured_bins(chrom)))
        found[own.index] = [float(marked[a:b].any()) for a, b in zip(*bin_span(own["start"], own["end"]), strict=True)]
    return found


def shuffled_clusters():
    """Markers of the bone-marrow cells under their own labels, and under labels that mean nothing."""
    folder = DATA / "bone-marrow-scatac"
    labels = pd.read_csv(folder / "labels.tsv", sep="\t", header=None, index_col=0)[1]
    cases = {"own labels": labels}
    for seed in range(3):
        cases[f"shuffled, seed {seed}"] = labels.sample(frac=1, random_state=seed).set_axis(labels.index)
    stem_cells = labels.index[labels == "HSC"]
    cases["HSC, a quarter against the rest"] = pd.Series(np.arange(len(stem_cells)) % 4 == 0, stem_cells)
    tables = {name: epitome.predict_clusters(folder, own, PANEL).markers.uns["markers"] for name, own in cases.items()}
    return pd.DataFrame({name: summary(table.dropna()) for name, table in tables.items()}).T


if __name__ == "__main__":
    logging.basicConfig(level=logging.ERROR)
    FOLDER, PANEL = Path(sys.argv[1]), epitome.open_panel("encode-hg19")
    for table in (one_cell_twice, planted_losses, directions, shuffled_clusters):
        if table.__name__ in (sys.argv[2:] or [table.__name__]):
            print(table.__name__, table().to_string(float_format="{:.3g}".format), sep="\n", flush=True)
