"""Lanczos started from a signal s: its Ritz pairs are the frequencies that s contains.

With T the tridiagonal matrix and Q the Lanczos vectors, f(A) s ~ |s| Q f(T) e1, and this stays
true in floating point after Q has lost orthogonality. The loss only makes T repeat a converged
eigenvalue, and the copies share its weight. So the recurrence is never reorthogonalised: copies
are merged, and the caller orthogonalises the few vectors that it asks for. A step then costs one
sparse product, and needs two earlier vectors.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, eigh_tridiagonal

from fastfair import _core
from fastfair.spectral.product import SparseProduct

SAME_EIGENVALUE = 1e-9  # far above the rounding of a float64 recurrence on a spectrum in [-1, 1]
KEPT_BYTES = 2**28  # Lanczos vectors past this much are made again when they are needed
BATCH_BYTES = 2**27  # of Lanczos vectors from one call of the kernel

_NO_MASS = 1e-26  # as a share of the signal's energy: what rounding alone puts on a frequency


def run_starts(ascending: np.ndarray, tolerance: float = SAME_EIGENVALUE) -> np.ndarray:
    """Where each run of values that are equal to within `tolerance` begins."""
    return np.flatnonzero(np.diff(ascending, prepend=-np.inf) > tolerance)


@dataclass(frozen=True)
class RitzPairs:
    """The distinct Ritz values of one signal, ascending.

    `masses` is the signal's energy at each: together they are a Gauss rule for its spectrum.
    `residuals` is |A z - value z| for the unit Ritz vector z = Q `coordinates[:, j]`.
    """

    values: np.ndarray
    masses: np.ndarray
    residuals: np.ndarray
    coordinates: np.ndarray


def _ritz_pairs(alphas: np.ndarray, betas: np.ndarray, norm: float) -> RitzPairs:
    steps = min(int(np.count_nonzero(betas)) + 1, len(betas))
    values, vectors = eigh_tridiagonal(alphas[:steps], betas[: steps - 1])
    vectors *= vectors[0]  # each column is now the part of e1 that lies along it
    starts = run_starts(values)
    parts = np.add.reduceat(vectors, starts, axis=1)
    real = parts[0] > _NO_MASS
    shares = parts[0, real]
    means = np.add.reduceat(values * vectors[0], starts)[real] / shares
    coordinates = parts[:, real] / np.sqrt(shares)
    residuals = betas[steps - 1] * np.abs(coordinates[-1])
    return RitzPairs(means, norm**2 * shares, residuals, coordinates)


class _Steps(NamedTuple):
    """Some Lanczos vectors with their entries of T, and the two from which to go on."""

    vectors: np.ndarray
    alphas: np.ndarray
    betas: np.ndarray
    last_two: Sequence[np.ndarray]


class Lanczos:
    """One recurrence for each column of `signals`, on a symmetric matrix of norm at most 1."""

    def __init__(self, product: SparseProduct, signals: np.ndarray) -> None:
        self._product = product
        self._norms = np.linalg.norm(signals, axis=0)
        self._alphas = self._betas = np.empty((0, signals.shape[1]))
        # One allocation, because it gets huge pages; only the part in use takes up memory.
        self._kept = np.empty((max(2, KEPT_BYTES // signals.nbytes), *signals.shape))
        self._kept[0] = signals / np.where(self._norms > 0, self._norms, 1.0)
        self._last_two: Sequence[np.ndarray] = np.zeros(signals.shape), self._kept[0]

    @property
    def steps(self) -> int:
        return len(self._alphas)

    def _batches(self, last_two: Sequence[np.ndarray], done: int, stop: int) -> Iterator[_Steps]:
        """Make vectors done + 1 to stop."""
        previous, current = last_two
        beta = self._betas[done - 1] if done else np.zeros(len(self._norms))
        matrix, threads = self._product.checked(np.float64), self._product.threads
        spare = np.empty((max(1, BATCH_BYTES // current.nbytes), *current.shape))
        while done < stop:
            room = self._kept[done + 1 :] if done + 1 < len(self._kept) else spare
            vectors = room[: stop - done]
            alphas, betas = _core.lanczos_steps(matrix, previous, current, beta, vectors, threads)
            previous = vectors[-2].copy() if len(vectors) > 1 else current
            current, beta, done = vectors[-1].copy(), betas[-1], done + len(vectors)
            yield _Steps(vectors, alphas, betas, (previous, current))

    def advance_to(self, steps: int) -> None:
        """Continue until `steps` steps have been taken in all."""
        for _, alphas, betas, last_two in self._batches(self._last_two, self.steps, steps):
            self._last_two = last_two
            self._alphas = np.vstack([self._alphas, alphas])
            self._betas = np.vstack([self._betas, betas])

    def ritz_pairs(self) -> list[RitzPairs]:
        """The Ritz pairs of each signal after the steps so far."""
        return list(map(_ritz_pairs, self._alphas.T, self._betas.T, self._norms))

    def _vectors(self) -> Iterator[np.ndarray]:
        kept = self._kept[: self.steps]
        yield kept
        for vectors, *_ in self._batches(tuple(self._kept[-2:]), len(kept) - 1, self.steps - 1):
            yield vectors

    def combine(self, coordinates: Sequence[np.ndarray]) -> np.ndarray:
        """Q @ c for each column c of each signal's `coordinates`, as the rows of one array."""
        ends = np.cumsum([block.shape[1] for block in coordinates])
        result = np.zeros((ends[-1], self._product.shape[0]))
        outputs, done = np.split(result, ends[:-1]), 0
        for vectors in self._vectors():
            for column, (block, out) in enumerate(zip(coordinates, outputs, strict=True)):
                factors = block[done : done + len(vectors)]
                if factors.size:  # out += factors' Q' in place: `@` would allocate a second `out`
                    own = vectors[: len(factors), :, column]
                    blas.dgemm(1.0, own.T, factors, 1.0, out.T, overwrite_c=True)
            done += len(vectors)
        return result
