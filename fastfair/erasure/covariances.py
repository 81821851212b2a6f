"""Linear maps that bring the classes' covariances together while moving rows least."""

from functools import partial

import numpy as np

from fastfair._base.parallel import ordered_map

_DOUBT = 8  # rows for each column, at which a class's own covariance is half believed
_ROWS_PER_COLUMN = 128  # enough for a covariance; the transport that follows mends the rest


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    values, axes = np.linalg.eigh(matrix)
    return (axes * np.maximum(values, 1e-12 * values[-1] + 1e-100) ** exponent) @ axes.T


def _rotations(covariances: np.ndarray, shares: np.ndarray, threads: int) -> np.ndarray:
    """Turn the classes so that their strongest directions coincide (generalised Procrustes).

    A rotation keeps every distance within a class, and spares the transport from blending
    directions that have nothing in common. It does upset the directions that classes already
    share, so a class is held in place by as much as it resembles the others.
    """
    pooled = np.tensordot(shares, covariances, 1)
    factors = []
    for own, share in zip(covariances, shares, strict=True):
        others = pooled - share * own
        likeness = np.vdot(own, others) / (np.linalg.norm(own) * np.linalg.norm(others) + 1e-100)
        held = (1 - likeness) * own + likeness * pooled
        factors.append(held @ held)

    def towards(target: np.ndarray, factor: np.ndarray) -> np.ndarray:
        product = factor @ target
        left, _, right = np.linalg.svd(product + 1e-12 * np.trace(product) * np.eye(len(product)))
        return left @ right

    target = np.tensordot(shares, factors, 1)
    for _ in range(3):
        rotations = np.array(list(ordered_map(partial(towards, target), factors, threads)))
        mean = np.tensordot(shares, np.array(factors) @ rotations, 1)
        target = _power(mean.T @ mean, 0.5)
    return rotations


def covariance_maps(points: np.ndarray, members: list[np.ndarray], threads: int) -> np.ndarray:
    """For each class of centred rows, a rotation and then the Gaussian map to one covariance.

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
    turns = _rotations(own, shares, threads)
    own = turns.transpose(0, 2, 1) @ own @ turns
    doubt = np.maximum(1 / (1 + (sizes / (_DOUBT * width)) ** 2), 0.01)[:, None, None]
    blended = (1 - doubt) * own + doubt * np.tensordot(shares, own, 1)
    # The root of the barycentre when the covariances commute, and close to it when they do not.
    root = np.tensordot(shares, list(ordered_map(lambda c: _power(c, 0.5), blended, threads)), 1)
    maps = ordered_map(lambda c: root @ _power(root @ c @ root, -0.5) @ root, blended, threads)
    return turns @ np.array(list(maps))
