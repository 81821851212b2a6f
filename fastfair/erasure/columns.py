"""Columns of any scale and kind, as the float32 points that the matching works on."""

from typing import NamedTuple, Self

import numpy as np

_MOST_LEVELS = 32  # distinct values of a flag or a code, once it has been scaled
_SAMPLED = 4096  # rows


def discrete_columns(rows: np.ndarray) -> np.ndarray:
    """True for each column whose exact values matter.

    That is one of whole numbers, of a few repeated values, or with one value in a tenth of its
    rows, as an amount that is often zero has.
    """
    sample = np.sort(rows[:: 1 + len(rows) // _SAMPLED], axis=0)
    levels = 1 + np.count_nonzero(np.diff(sample, axis=0), axis=0)
    # Above this size, every floating-point number is a whole one.
    exact = np.abs(sample).max(axis=0) < 2.0 ** np.finfo(rows.dtype).nmant
    whole = exact & (sample == np.round(sample)).all(axis=0)
    tenth = max(len(sample) // 10, 3)
    heavy = (sample[tenth:] == sample[:-tenth]).any(axis=0)
    return whole | heavy | (levels <= min(_MOST_LEVELS, len(sample) // 2))


class Units(NamedTuple):
    """Brings columns near 0 and 1, where float32 holds them and none drowns out the others."""

    centre: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        low, high = rows.min(axis=0), rows.max(axis=0)
        middle, reach = low / 2 + high / 2, high.astype(np.float64) / 2 - low / 2
        sample = (rows[:: 1 + len(rows) // _SAMPLED] - middle) / np.where(reach > 0, reach, 1)
        spread = reach * np.maximum(sample.std(axis=0), len(rows) ** -0.5)
        # Columns within a factor of four keep their proportions, which carry the geometry.
        scale = np.where(reach > 0, np.minimum(spread, spread.max() / 4), 1)
        centre = middle + reach * sample.mean(axis=0)
        return cls(centre.astype(rows.dtype), scale.astype(rows.dtype), low, high)

    def inward(self, rows: np.ndarray) -> np.ndarray:
        points = rows - self.centre
        points /= self.scale
        return np.ascontiguousarray(points, np.float32)

    def outward(self, points: np.ndarray) -> np.ndarray:
        """Back in the columns' own units, and within their range."""
        rows = points * self.scale
        rows += self.centre
        return rows.clip(self.low, self.high, out=rows)
