"""One motif, and how rare each of its scores is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# Weights are whole numbers of this many bits, so that sums and their distribution are exact.
BITS_PER_UNIT = 0.02
# Each base keeps this share, so that one mismatch costs at most about 9 bits.
_PSEUDO_SHARE = 0.002


@dataclass(frozen=True, eq=False)
class Motif:
    """`frequencies` is (positions, ACGT), and each row sums to 1. `family` is JASPAR's name for it, if any."""

    id: str
    name: str
    frequencies: np.ndarray
    family: str = ""

    def __len__(self) -> int:
        return len(self.frequencies)

    @cached_property
    def weights(self) -> np.ndarray:
        """(positions, ACGT): log odds against bases of equal frequency, in units of `BITS_PER_UNIT`."""
        smoothed = (self.frequencies + _PSEUDO_SHARE) / (1 + 4 * _PSEUDO_SHARE)
        return np.round(np.log2(4 * smoothed) / BITS_PER_UNIT).astype(np.int32)

    @cached_property
    def information(self) -> np.ndarray:
        """Bits at each position."""
        return (self.frequencies * np.log2(np.maximum(4 * self.frequencies, 1e-9))).sum(axis=1)

    @cached_property
    def losses(self) -> np.ndarray:
        """(positions, ACGT): what each base costs against the best one there. A match's loss is their sum."""
        return self.weights.max(axis=1, keepdims=True) - self.weights

    @cached_property
    def score_by_loss(self) -> np.ndarray:
        """The score of each loss: -log10 of the chance that random DNA matches as well at one place and strand."""
        chances = np.ones(1)
        for losses in self.losses:
            before, chances = chances / 4, np.zeros(len(chances) + losses.max())
            for loss in losses:
                chances[loss : loss + len(before)] += before
        return np.maximum(-np.log10(np.cumsum(chances)), 0).astype(np.float32)

    @property
    def highest_score(self) -> float:
        return float(self.score_by_loss[0])
