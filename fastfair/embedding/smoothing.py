"""The linear steps around training: averaging over neighbours, and evening out the variance."""

import numpy as np
from scipy import sparse

from fastfair import _core
from fastfair._base import native
from fastfair._base.parallel import ordered_map
from fastfair._base.runtime import serial_blas
from fastfair.spectral import SparseProduct

_STAY = 0.15  # a node's own share of its average, which damps the swing of a bipartite graph
_WHITENING_ROWS = 8192  # enough for the covariance, which only has to be roughly right
_NOISE_SHARE = 0.003  # of the mean variance: weaker directions are noise, and are raised no further
_CHUNK = 2048


class Smoother:
    """Replaces each row by the weighted mean of its neighbours' rows. Columns stay separate."""

    def __init__(self, links: sparse.csr_array, side: np.ndarray | None, threads: int) -> None:
        """With `side`, the signal has rows for those nodes of a bipartite graph only."""
        self._links, self._side, self._threads = links, side, threads

    def __call__(self, signal: np.ndarray, rounds: int) -> np.ndarray:
        """The signal after `rounds` steps along the links. It may be overwritten."""
        if rounds == 0 or signal.size == 0:
            return signal
        if self._side is None:
            return self._repeat(signal, rounds, _STAY)
        both_sides = np.zeros((self._links.shape[0], signal.shape[1]), np.float32)
        both_sides[self._side] = signal
        return self._repeat(both_sides, max(2, rounds - rounds % 2), 0.0)[self._side]

    def _repeat(self, signal: np.ndarray, rounds: int, stay: float) -> np.ndarray:
        # The matrix is as large as the graph and quick to make, so it is not kept during training.
        links = self._links
        values, columns = _core.lazy_transitions(native.csr32(links), stay, self._threads)
        starts = np.arange(len(links.indptr), dtype=np.int32 if len(values) < 2**31 else np.int64)
        matrix = sparse.csr_array((values, columns, starts + links.indptr), links.shape)
        step, spare = SparseProduct(matrix, self._threads), native.aligned_floats(*signal.shape)
        for _ in range(rounds):
            signal, spare = step.multiply(signal, spare), signal
        return signal


def whiten(vectors: np.ndarray, amount: float, center: bool, threads: int) -> None:
    """Scale each principal direction by its deviation ** -amount, then each row to length 1.

    Averaging leaves most of the variance in a few directions, which would drown out the others in
    a cosine. The columns come out in order of falling variance.
    """
    rows = np.arange(len(vectors))
    if len(rows) > _WHITENING_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, _WHITENING_ROWS, replace=False))

    def moments(first: int) -> tuple[np.ndarray, np.ndarray]:
        chunk = vectors[rows[first : first + _CHUNK]]
        chunk -= origin
        return chunk.sum(axis=0), chunk.T @ chunk

    def transform(first: int) -> None:
        chunk = vectors[first : first + _CHUNK]
        chunk -= mean
        turned = chunk @ turn
        if vectors.shape[1] > 1:  # a single column would be left with nothing but its sign
            turned /= np.maximum(np.sqrt(np.einsum("ij,ij->i", turned, turned)), 1e-30)[:, None]
        chunk[:] = turned

    # Moments about a point near the mean lose nothing to cancellation.
    origin = vectors[rows[:: 1 + len(rows) // 64]].mean(axis=0) * center
    with serial_blas():
        sums, squares = zip(
            *ordered_map(moments, range(0, len(rows), _CHUNK), threads), strict=True
        )
        offset = np.sum(sums, axis=0, dtype=np.float64) / len(rows) * center
        covariance = np.sum(squares, axis=0, dtype=np.float64) / len(rows) - np.outer(
            offset, offset
        )
        variances, directions = np.linalg.eigh(covariance)
        shares = np.abs(variances) / max(variances.mean(), 1e-300) + _NOISE_SHARE
        turn = (directions * shares ** (-amount / 2))[:, ::-1].astype(np.float32)
        mean = (origin + offset).astype(np.float32)
        for _ in ordered_map(transform, range(0, len(vectors), _CHUNK), threads):
            pass
