"""The one rule by which variants are ranked."""

import numpy as np

# A variant at a bound site matters even where the sequence score misses its effect. This was chosen on half
# of the chromosomes of the CTCF variants in docs/benchmarks-dna.md.
_LEAST_EFFECT = 0.02


def priority(binding: np.ndarray, effect: np.ndarray) -> np.ndarray:
    """From the probability of binding in this cell, and the signed change of a sequence score that lies in 0 to 1."""
    return binding * (np.abs(effect) + _LEAST_EFFECT)
