"""What a signal track is: a copy of another, a ratio to a control, only peaks, or an imputation."""

from collections.abc import Mapping

import numpy as np

from epicast.errors import EpicastError
from epicast.genome.bins import SAMPLE_WINDOW, BinSet
from epicast.genome.signal import SignalFile
from epicast.ocelot.metrics import ranks

OVERRIDE = "or, if you are sure, use --no-assembly-check"
# Rank correlations. The 25 Roadmap tracks of the benchmarks reach at most 0.6 with each other.
SAME_EXPERIMENT, SAME_FILE = 0.9, 0.99
_FEWEST_BINS, _MOST_BINS = 1000, 1 << 15
_MOSTLY_NEGATIVE, _MOSTLY_DISTINCT = 0.25, 0.9
_INSPECTED_BINS, _INSPECTED_SPAN = 1 << 16, 1 << 10
_MOSTLY_EMPTY, _JUST_ABOVE_LOWEST, _SHARE_AT_CUTOFF, _MOST_READ_WEIGHTS = 0.5, 1.5, 0.03, 3
_FEWEST_BINS_FOR_TEXTURE, _CLEARLY_SMOOTHER, _IMPUTED_FLOOR = 1 << 16, 0.8, 0.25


def rank_profile(sample: np.ndarray) -> np.ndarray:
    """A vector whose product with another's is their rank correlation, which no change of units alters."""
    values = sample[:: max(1, len(sample) // _MOST_BINS)]
    known, profile = ~np.isnan(values), np.zeros(len(values), np.float32)
    if known.sum() >= _FEWEST_BINS:
        profile[known] = ranks(values[known])
    return profile / (np.linalg.norm(profile) or 1)


def check_all_differ(profiles: Mapping[str, np.ndarray], earlier: int = 0) -> None:
    """Refuse two named `rank_profile`s of one track, unless both are among the `earlier` first ones."""
    names, table = list(profiles), np.array(list(profiles.values()))
    for index in range(max(1, earlier), len(names)):
        likeness = table[:index] @ table[index]
        if likeness.max() > SAME_FILE:
            raise EpicastError(
                f"{names[likeness.argmax()]} and {names[index]} hold the same signal, so one file is probably "
                f"given twice. Give each cell and mark its own file, {OVERRIDE}."
            )


def is_relative_to_control(values: np.ndarray) -> bool:
    """Whether a track is a log ratio or a difference, which is below 0 over much of the genome."""
    return bool(np.count_nonzero(values < 0) > _MOSTLY_NEGATIVE * np.count_nonzero(np.abs(values) > 0))


def check_has_background(file: SignalFile, bins: BinSet) -> None:
    """Refuse a track that was cut off below some height, as its holes would pass for no signal.

    A shallow library has holes too. But its values are whole reads, so none lies just above the lowest.
    """
    spans = bins.spread(_INSPECTED_BINS, _INSPECTED_SPAN)
    bases = np.concatenate([np.empty(0), *(file.bases(span.chrom, span.start, span.end) for span in spans)])
    file.close()
    values = bases[bases != 0]
    if not 0 < len(values) < _MOSTLY_EMPTY * len(bases) or (lowest := values.min()) < 0:
        return
    near = values[(values > lowest) & (values < _JUST_ABOVE_LOWEST * lowest)]
    if len(near) > _SHARE_AT_CUTOFF * len(values) and len(np.unique(near)) > _MOST_READ_WEIGHTS:
        raise EpicastError(
            f"{file.name} holds only peaks: it has values on {len(values) / len(bases):.1%} of the bases, and none "
            f"below {lowest:.3g}. Ocelot also reads the background. Give the whole signal track, {OVERRIDE}."
        )


def is_model_output(sample: np.ndarray) -> bool:
    """Whether hardly any value repeats. Counts of reads do, and leave out their zeros; a model leaves out no value."""
    values = sample[sample != 0]
    return len(np.unique(values)) > _MOSTLY_DISTINCT * len(values)


def look_swapped(observed: np.ndarray, predicted: np.ndarray) -> bool:
    """Whether, of two samples, the `observed` one looks like an imputation of the other.

    An imputation lacks the noise of reads: it varies less within 400 bp, and it never comes near 0.
    """

    def roughness(sample: np.ndarray) -> float:
        windows = ranks(sample[: len(sample) // SAMPLE_WINDOW * SAMPLE_WINDOW]).reshape(-1, SAMPLE_WINDOW)
        return float(windows.var(axis=1).mean() / (windows.var() or 1))

    def floor(sample: np.ndarray) -> float:
        low, median = np.quantile(sample, [0.05, 0.5])
        return float(low / median) if median > 0 else 0

    if len(observed) < _FEWEST_BINS_FOR_TEXTURE or floor(observed) <= max(_IMPUTED_FLOOR, floor(predicted)):
        return False
    return roughness(observed) < _CLEARLY_SMOOTHER * roughness(predicted)
