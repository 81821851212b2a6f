"""The first two principal components of a sample of the vectors."""

from dataclasses import dataclass

import numpy as np

from fastfair.auditing.sampling import even_sample

_POINTS = 1500


@dataclass(frozen=True, eq=False)
class Picture:
    """Points in the unit square, in random order, with the group of each and no ids."""

    points: np.ndarray
    groups: list[str]
    variance_shares: tuple[float, float]


def principal_picture(
    vectors: np.ndarray, codes: np.ndarray, names: tuple[str, ...], seed: int
) -> Picture:
    """Project rows whose code is 0 or more. A single column is spread along a random axis."""
    rng = np.random.default_rng(seed)
    rows = np.flatnonzero(codes >= 0)
    rows = rng.permutation(rows[even_sample(codes[rows], _POINTS, rng)])[:_POINTS]
    centred = vectors[rows] - vectors[rows].mean(axis=0, dtype=np.float64)
    left, strengths, _ = np.linalg.svd(centred, full_matrices=False)
    shares = np.append(strengths**2 / (np.square(strengths).sum() or 1), 0)
    points = np.column_stack([left[:, :2] * strengths[:2], rng.random(len(rows))])[:, :2]
    # A few far points would squeeze all the others into a corner, so they are drawn at the edge.
    low, high = np.quantile(points, [0.002, 0.998], axis=0)
    points = ((points - low) / np.where(high > low, high - low, 1)).clip(0, 1)
    return Picture(points, [names[code] for code in codes[rows]], (shares[0], shares[1]))
