"""Making samples comparable, so that one with more called peaks does not look more bound everywhere."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from epicast.epitome.panel.peaks import BIN_SIZE, NO_PEAKS, Track, bin_count, marked_bins, merge_peaks

# Near the cut-off, chance decides which samples have a peak, and that would pass for a large change.
_CLEAR_OF_THE_CUT_OFF = 2 / 3
_QUANTILES = np.linspace(0.05, 1, 20)


def union_of_peaks(tracks: Iterable[Track], chrom: str) -> np.ndarray:
    peaks = np.concatenate([track.peaks.get(chrom, NO_PEAKS) for track in tracks])
    return merge_peaks(peaks[np.argsort(peaks["start"])])


def comparable_peaks(tracks: Mapping[str, Track]) -> dict[str, Track]:
    """Each track's peaks at the sites whose best `peak_ranks` is 1 or less, without the weak ones that some lack.

    A site stays or goes in all tracks at once, so a sample that has a peak never looks closed beside an open one.
    """
    ranks = peak_ranks(tracks)
    kept: dict[str, dict[str, np.ndarray]] = {name: {} for name in tracks}
    is_shared: dict[str, list[np.ndarray]] = {name: [] for name in tracks}
    for chrom in next(iter(tracks.values())).genome.names:
        here = {name: track for name, track in tracks.items() if chrom in track.peaks}
        union = union_of_peaks(tracks.values(), chrom)
        sites = {name: np.searchsorted(union["start"], here[name].peaks[chrom]["start"], "right") - 1 for name in here}
        best_rank, is_lacked = np.full(len(union), np.inf), np.zeros(len(union), bool)
        for name, track in here.items():
            np.minimum.at(best_rank, sites[name], ranks[name][chrom])
            is_closed = np.bincount(sites[name], minlength=len(union)) == 0
            is_lacked |= is_closed & track.measured_bins(chrom)[union["summit"] // BIN_SIZE]
        stays = best_rank <= np.where(is_lacked, _CLEAR_OF_THE_CUT_OFF, 1)
        for name, track in here.items():
            kept[name][chrom] = track.peaks[chrom][stays[sites[name]]]
            is_shared[name].append(~is_lacked[sites[name]][stays[sites[name]]])
    return _on_one_scale(
        {name: replace(tracks[name], peaks=peaks) for name, peaks in kept.items()},
        {name: np.concatenate(parts) for name, parts in is_shared.items()},
        {name: track.peaks_per_megabase for name, track in tracks.items()},
    )


def peak_ranks(tracks: Mapping[str, Track]) -> dict[str, dict[str, np.ndarray]]:
    """Each peak's place from the strongest, on a scale that ends at 1 for the sparsest track.

    Among equally strong peaks, as in a file without scores, those that more samples have come first.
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

    density, ranks = min(track.peaks_per_megabase for track in tracks.values()), {}
    for name, track in tracks.items():
        parts = {chrom: track.peaks[chrom] for chrom in genome.names if chrom in track.peaks}
        strength = np.concatenate([peaks["strength"] for peaks in parts.values()])
        # The last ties fall evenly over the genome, and the same way in every run.
        chance = np.random.default_rng(0).random(track.count)
        strongest_first = np.lexsort((chance, np.concatenate(support[name]), strength))[::-1]
        matching_count = max(round(track.count * density / track.peaks_per_megabase), 1)
        ranks[name] = _by_chrom((np.argsort(strongest_first) + 1) / matching_count, parts)
    return ranks


def _on_one_scale(
    kept: Mapping[str, Track], is_shared: Mapping[str, np.ndarray], densities: Mapping[str, float]
) -> dict[str, Track]:
    """Strengths by which the sites that all samples have are equally strong in each, as MAnorm assumes.

    The model reads a strength as the number of stronger peaks per megabase. Left as it is, that would make the
    remaining sites of a sample that lost many look as if they had gained.
    """
    peaks = {name: np.concatenate(list(track.peaks.values())) for name, track in kept.items()}
    stronger = {name: (255.5 - peaks[name]["strength"]) / 256 * densities[name] for name in kept}
    if all(own.any() for own in is_shared.values()):
        quantiles = {name: np.r_[0, np.quantile(stronger[name][is_shared[name]], _QUANTILES)] for name in kept}
        common = np.min(list(quantiles.values()), axis=0)
        stronger = {name: np.interp(stronger[name], quantiles[name], common) for name in kept}
    weakest, scaled = min(track.peaks_per_megabase for track in kept.values()), {}
    for name, track in kept.items():
        share_stronger = np.minimum(stronger[name], weakest) / track.peaks_per_megabase
        peaks[name]["strength"] = np.clip(256 * (1 - share_stronger), 0, 255)
        scaled[name] = replace(track, peaks=_by_chrom(peaks[name], track.peaks))
    return scaled


def _by_chrom(values: np.ndarray, parts: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    edges = np.cumsum([len(peaks) for peaks in parts.values()])[:-1]
    return dict(zip(parts, np.split(values, edges), strict=True))
