"""Polynomials of a matrix in the Chebyshev basis, and their mean over its eigenvalues."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfair.spectral.product import SparseProduct

_SAMPLES = 2**20  # nodes times probes


@dataclass(frozen=True, eq=False)
class Chebyshev:
    """The map x -> sum of coefficients[k] T_k(matrix) x, for one product a degree.

    Only `matrix @ x` and arithmetic are used, so torch tensors serve as well as arrays.
    """

    matrix: Any
    coefficients: Sequence[float]

    def __matmul__(self, signal: Any) -> Any:
        previous, current = signal, self.matrix @ signal
        total = self.coefficients[0] * previous + self.coefficients[1] * current
        for coefficient in self.coefficients[2:]:
            following = self.matrix @ current
            following *= 2
            following -= previous
            previous, current = current, following
            total += coefficient * current
        return total


def mean_chebyshev(product: SparseProduct, order: int, seed: int) -> tuple[np.ndarray, float]:
    """The mean of T_0, ..., T_order over the eigenvalues, and the number of samples behind it.

    Large matrices get Hutchinson's estimate from random signs: the mean of a polynomial then has
    a variance of at most twice the polynomial's own, divided by the samples (inf when exact).
    """
    nodes = product.shape[0]
    probes = -(-_SAMPLES // nodes)
    exact = probes >= nodes  # then the unit vectors cost no more than random probes
    if exact:
        previous = np.sqrt(nodes) * np.eye(nodes)
    else:
        previous = np.random.default_rng(seed).choice([-1.0, 1.0], (nodes, probes))
    current = product @ previous
    means = [1.0, np.vdot(previous, current) / current.size]
    while len(means) <= order:  # T_2k = 2 T_k^2 - T_0 and T_2k+1 = 2 T_k T_k+1 - T_1
        previous, current = current, product.multiply(current, previous, scale=2, carry=-1)
        means.append(2 * np.vdot(previous, previous) / current.size - means[0])
        means.append(2 * np.vdot(previous, current) / current.size - means[1])
    return np.array(means[: order + 1]), np.inf if exact else current.size
