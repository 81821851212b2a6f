"""How signals are spread over the eigenvalues of a normalised adjacency matrix."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfair.spectral.lanczos import Lanczos, run_starts
from fastfair.spectral.product import SparseProduct

TINY_GRAPH = 500  # up to this many nodes a dense solver is about as quick as Lanczos


@dataclass(frozen=True)
class Spectrum:
    """Eigenvalues mu, and the norm |s~| of the signals' Fourier coefficients at each.

    Unless `complete`, they are Ritz values, and one of them may stand for many eigenvalues.
    """

    values: np.ndarray
    amplitudes: np.ndarray
    complete: bool

    @property
    def weights(self) -> np.ndarray:
        """The poster's m = |s~| |mu|: the squares add up to rho squared."""
        return self.amplitudes * np.abs(self.values)


def _interruptible_eigh(matrix: np.ndarray) -> Any:
    """Run LAPACK on another thread, so that this one still hears Ctrl-C."""
    result: Future[Any] = Future()

    def solve() -> None:
        try:
            result.set_result(np.linalg.eigh(matrix))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=solve, daemon=True).start()
    return result.result()


def align(values: np.ndarray, vectors: np.ndarray, overlaps: np.ndarray) -> np.ndarray:
    """Turn `vectors` in place to each eigenspace's canonical basis; return the amplitudes.

    A solver's basis of a repeated eigenvalue depends on node order. The singular vectors of the
    signals' `overlaps` with it do not. The rest of the space holds no signal, and is zeroed.
    """
    amplitudes = np.linalg.norm(overlaps, axis=1)
    edges = np.append(run_starts(values), len(values))
    for run in np.flatnonzero(np.diff(edges) > 1):
        space = slice(edges[run], edges[run + 1])
        turn, singular, _ = np.linalg.svd(overlaps[space], full_matrices=False)
        turned = vectors[:, space] @ turn
        values[space], vectors[:, space], amplitudes[space] = values[space].mean(), 0.0, 0.0
        used = slice(space.start, space.start + len(singular))
        vectors[:, used], amplitudes[used] = turned, singular
    return amplitudes


def dense_spectrum(product: SparseProduct, signals: np.ndarray) -> tuple[Spectrum, np.ndarray]:
    """Every eigenvalue, and the eigenvectors as columns, in cubic time."""
    values, vectors = _interruptible_eigh(product.matrix.toarray())
    amplitudes = align(values, vectors, vectors.T @ signals)
    return Spectrum(values, amplitudes, complete=True), vectors


def signal_spectrum(product: SparseProduct, signals: np.ndarray, steps: int) -> Spectrum:
    """A spectrum that gives s' p(A) s exactly for polynomials p of degree below 2 * steps."""
    lanczos = Lanczos(product, signals)
    lanczos.advance_to(steps)
    pairs = lanczos.ritz_pairs()
    values = np.concatenate([ritz.values for ritz in pairs])
    order = np.argsort(values)
    starts = run_starts(values[order])
    masses = np.add.reduceat(np.concatenate([ritz.masses for ritz in pairs])[order], starts)
    return Spectrum(values[order][starts], np.sqrt(masses), complete=False)


def orthonormalizer(gram: np.ndarray, tolerance: float) -> np.ndarray:
    """C such that Z C is orthonormal, given Z' Z, without the directions of relative energy
    below `tolerance`."""
    energies, directions = np.linalg.eigh(gram)
    kept = energies > tolerance * energies.max(initial=0.0)
    return directions[:, kept] / np.sqrt(energies[kept])
