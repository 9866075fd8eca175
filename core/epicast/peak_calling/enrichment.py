"""A signal track of unknown units, as standard deviations above its own background."""

from collections.abc import Iterator

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.bins import BIN_SIZE, BinSet, Span
from epicast.genome.chromosomes import chrom_key
from epicast.genome.signal import SignalFile
from epicast.peak_calling.macs import WINDOW

CUTOFF = 5
# MACS3's own width for the local background.
_SURROUNDINGS = 10_000
_BINS_PER_READ, _BINS_PER_SAMPLE, _BINS_SAMPLED = 1 << 18, 1 << 12, 1 << 21
_SHARE_OUTSIDE_PEAKS = 0.97
# A track that is zero outside its peaks has no noise, and gets this share of its mean in place of it.
_LEAST_NOISE = 0.3


def enrichment_bedgraph(signal: SignalFile) -> Iterator[str]:
    """Text without gaps, in which all that falls short of `CUTOFF` is 0. Rescaling the track changes nothing."""
    from scipy.ndimage import uniform_filter1d

    chroms = [chrom for chrom in signal.genome.names if chrom_key(chrom) != "m" and signal.has_data(chrom)]
    if not chroms:
        raise EpicastError(f"{signal.name} has no values.")
    whole = BinSet.whole(signal.genome, chroms)
    level, noise = _background(signal, whole)
    for span in whole.spans:
        values = _smoothed(signal, span)
        surroundings = uniform_filter1d(values, _SURROUNDINGS // BIN_SIZE)
        scores = np.round((values - np.maximum(level, surroundings)) / noise, 2)
        scores[scores < CUTOFF] = 0
        firsts = np.flatnonzero(np.diff(scores, prepend=-1))
        edges = np.r_[firsts * BIN_SIZE, signal.genome.sizes[span.chrom]].tolist()
        rows = zip(edges, edges[1:], scores[firsts].tolist(), strict=False)
        yield "".join(f"{span.chrom}\t{start}\t{end}\t{score:.2f}\n" for start, end, score in rows)


def _smoothed(signal: SignalFile, span: Span) -> np.ndarray:
    """Each bin's mean over the window in which cut sites are counted."""
    from scipy.ndimage import uniform_filter1d

    bases = (signal.bases(span.chrom, part.start, part.end) for part in span.split(_BINS_PER_READ))
    bins = np.concatenate([values.reshape(-1, BIN_SIZE).mean(axis=1) for values in bases])
    return np.asarray(uniform_filter1d(np.nan_to_num(bins, posinf=0, neginf=0), WINDOW // BIN_SIZE))


def _background(signal: SignalFile, whole: BinSet) -> tuple[float, float]:
    """The mean and the standard deviation outside peaks. Flat stretches, such as centromeres, do not count."""
    samples = (_smoothed(signal, span) for span in whole.spread(_BINS_SAMPLED, _BINS_PER_SAMPLE))
    if not (varied := [values for values in samples if not np.allclose(values, values[0], atol=0)]):
        raise EpicastError(f"{signal.name} is flat or empty nearly everywhere, so no peaks can be called on it.")
    values = np.concatenate(varied)
    outside = values[values <= np.quantile(values, _SHARE_OUTSIDE_PEAKS)]
    return float(outside.mean()), float(max(outside.std(), _LEAST_NOISE * np.abs(values - outside.mean()).mean()))
