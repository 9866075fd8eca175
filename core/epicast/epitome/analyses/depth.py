"""Making samples comparable, so that one with more called peaks does not look more bound everywhere."""

from collections.abc import Iterable, Mapping

import numpy as np

from epicast.epitome.panel.peaks import BIN_SIZE, NO_PEAKS, Track, bin_count, marked_bins, merge_peaks

_MARGINAL_SHARE = 1 / 3


def union_of_peaks(tracks: Iterable[Track], chrom: str) -> np.ndarray:
    peaks = np.concatenate([track.peaks.get(chrom, NO_PEAKS) for track in tracks])
    return merge_peaks(peaks[np.argsort(peaks["start"])])


def match_peak_counts(tracks: Mapping[str, Track]) -> dict[str, Track]:
    """Each track's strongest peaks, as many per measured megabase as the sparsest track has.

    Among equally strong peaks, as in a file without scores, those that more samples have stay.
    """
    genome = next(iter(tracks.values())).genome
    support: dict[str, list[np.ndarray]] = {name: [] for name in tracks}
    for chrom, size in genome.sizes.items():
        here = {name: track.peaks[chrom] for name, track in tracks.items() if chrom in track.peaks}
        holders = np.zeros(bin_count(size), np.int32)
        for peaks in here.values():
            holders += marked_bins([peaks], len(holders))
        for name, peaks in here.items():
            support[name].append(holders[peaks["summit"] // BIN_SIZE])

    density, matched = min(track.peaks_per_megabase for track in tracks.values()), {}
    for name, track in tracks.items():
        parts = {chrom: track.peaks[chrom] for chrom in genome.names if chrom in track.peaks}
        strength = np.concatenate([peaks["strength"] for peaks in parts.values()])
        # The last ties fall evenly over the genome, and the same way in every run.
        weakest_first = np.lexsort(
            (np.random.default_rng(0).random(track.count), np.concatenate(support[name]), strength)
        )
        kept = np.zeros(track.count, bool)
        kept[weakest_first[-max(round(track.count * density / track.peaks_per_megabase), 1) :]] = True
        masks = np.split(kept, np.cumsum([len(peaks) for peaks in parts.values()])[:-1])
        matched[name] = Track({chrom: parts[chrom][mask] for chrom, mask in zip(parts, masks, strict=True)}, genome)
    return matched


def drop_marginal_sites(tracks: Mapping[str, Track]) -> dict[str, Track]:
    """Without the sites that only some samples have, and each of those among its weakest third of peaks.

    Such a site is near the cut-off, so chance decides which samples have it, and it would pass for a large change.
    """
    genome = next(iter(tracks.values())).genome
    least_strength = {
        name: np.quantile(np.concatenate(list(track.peaks.values()))["strength"], _MARGINAL_SHARE)
        for name, track in tracks.items()
    }
    kept: dict[str, dict[str, np.ndarray]] = {name: {} for name in tracks}
    for chrom in genome.names:
        here = {name: track.peaks[chrom] for name, track in tracks.items() if chrom in track.peaks}
        starts = union_of_peaks(tracks.values(), chrom)["start"]
        sites = {name: np.searchsorted(starts, peaks["start"], "right") - 1 for name, peaks in here.items()}
        holders, strong = np.zeros(len(starts), int), np.zeros(len(starts), bool)
        for name, peaks in here.items():
            holders[np.unique(sites[name])] += 1
            strong[sites[name][peaks["strength"] >= least_strength[name]]] = True
        for name, peaks in here.items():
            kept[name][chrom] = peaks[(strong | (holders == len(here)))[sites[name]]]
    return {name: Track(peaks, genome) for name, peaks in kept.items()}


def match_quantiles(scores: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Map each sample's probabilities by the rising curve that gives its `background` the samples' mean distribution.

    Both are (samples, regions), and their regions may differ. NaN stays NaN. Without a background region that all
    samples have a value for, nothing changes.
    """
    ordered = np.sort(background[:, np.isfinite(background).all(axis=0)], axis=1)
    common, matched = ordered.mean(axis=0), np.empty_like(scores)
    for sample, own in enumerate(ordered):
        values, tie, counts = np.unique(own, return_inverse=True, return_counts=True)
        matched[sample] = np.interp(scores[sample], np.r_[0, values, 1], np.r_[0, np.bincount(tie, common) / counts, 1])
    return matched
