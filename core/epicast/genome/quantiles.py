"""Quantile mapping: giving a track the distribution of its mark's reference."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

_LARGEST_CODE = float(np.finfo(np.float16).max)


def reference_quantiles(samples: Iterable[np.ndarray], geometric_offset: float | None = None) -> np.ndarray:
    """The rank-by-rank mean of sorted samples of one length. NaNs, where a track was not measured, are skipped.

    With an offset it is the geometric mean of signal plus offset, which one very enriched cell does not dominate.
    """
    ranked = [_stretched(np.sort(sample[~np.isnan(sample)]), len(sample)) for sample in samples]
    table = np.array([values for values in ranked if len(values)] or [np.zeros(1)])
    if geometric_offset is None:
        return table.mean(axis=0, dtype=np.float64)
    return geometric_offset * np.expm1(np.log1p(np.maximum(table, 0) / geometric_offset).mean(axis=0, dtype=np.float64))


def _stretched(ranked: np.ndarray, length: int) -> np.ndarray:
    if len(ranked) in (0, length):
        return ranked
    return np.interp(np.linspace(0, len(ranked) - 1, length), np.arange(len(ranked)), ranked)


@dataclass(frozen=True)
class QuantileMap:
    """A rising function, tabulated at every 16-bit float multiple of the track's own scale.

    So it costs one look-up a value, is exact to 1 part in 2,000, and ignores the track's units.
    """

    scale: float
    table: np.ndarray

    @classmethod
    def fit(cls, sample: np.ndarray, reference: np.ndarray) -> "QuantileMap":
        """Send each sampled value to the mean of the sorted `reference` over that value's ranks.

        Between these knots the map is linear. Above the top one it grows in proportion.
        """
        sample = sample[~np.isnan(sample)] if not np.isnan(sample).all() else np.zeros(1, np.float32)
        scale = float(np.abs(sample).mean(dtype=np.float64)) or 1.0
        knots, counts = np.unique(_rounded(sample, scale).astype(np.float32), return_counts=True)
        totals = np.r_[0, np.cumsum(_stretched(reference, len(sample)))]
        targets = np.diff(totals[np.r_[0, np.cumsum(counts)]]) / counts
        grid = np.nan_to_num(np.arange(1 << 16, dtype=np.uint16).view(np.float16), posinf=0, neginf=0).astype(float)
        table = np.interp(grid, knots, targets)
        if knots[-1] > 0 and targets[-1] > 0:
            table *= np.maximum(grid / knots[-1], 1)
        return cls(scale, table.astype(np.float32))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.table.take(_rounded(values, self.scale).view(np.uint16))


def _rounded(values: np.ndarray, scale: float) -> np.ndarray:
    scaled = values * np.float32(1 / scale)
    return np.clip(scaled, -_LARGEST_CODE, _LARGEST_CODE, out=scaled).astype(np.float16)
