"""Linear maps that bring the classes' covariances together while moving rows least."""

import numpy as np

from fastfair.parallel import ordered_map

_DOUBT = 16.0
_ROWS_PER_COLUMN = 128  # enough for a covariance; the transport that follows mends the rest


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    values, axes = np.linalg.eigh(matrix)
    return (axes * np.maximum(values, 1e-12 * values[-1] + 1e-100) ** exponent) @ axes.T


def covariance_maps(points: np.ndarray, members: list[np.ndarray], threads: int) -> np.ndarray:
    """For each class of centred rows, the Gaussian transport map to a common covariance.

    A class with few rows for its width has a covariance that is mostly noise, and inverting that
    noise would scramble it. So each is first blended with the pooled one, the more the smaller.
    """
    width = points.shape[1]

    def covariance(rows: np.ndarray) -> np.ndarray:
        sample = points[rows[:: 1 + len(rows) // (_ROWS_PER_COLUMN * width)]]
        return (sample.T @ sample).astype(np.float64) / len(sample)

    sizes = np.array([len(rows) for rows in members])
    shares = sizes / sizes.sum()
    own = np.array(list(ordered_map(covariance, members, threads)))
    doubt = np.maximum(_DOUBT * width / (sizes + _DOUBT * width), 0.01)[:, None, None]
    blended = (1 - doubt) * own + doubt * np.tensordot(shares, own, 1)
    # The root of the barycentre when the covariances commute, and close to it when they do not.
    root = np.tensordot(shares, list(ordered_map(lambda c: _power(c, 0.5), blended, threads)), 1)
    maps = ordered_map(lambda c: root @ _power(root @ c @ root, -0.5) @ root, blended, threads)
    return np.array(list(maps))
