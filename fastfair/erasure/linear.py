"""The exact guarantee: no column keeps any correlation with any attribute."""

from collections import deque
from collections.abc import Callable

import numpy as np
from scipy import sparse

from fastfair._base.parallel import ordered_map
from fastfair._base.runtime import require_memory
from fastfair.attributes import Attributes

_CHUNK = 4096


def _coefficients(gram: sparse.csr_array, overlaps: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Least squares on the design's columns, each centred over the rows that have its attribute.

    The last columns mark those rows, one for each attribute, and `owners` says which belongs to
    each of the others. Fitting the marks too would zero a row that alone lacks some attribute.
    """
    size, marks = len(owners), len(owners) + owners
    present = np.maximum(gram.diagonal()[marks], 1)
    means = gram[np.arange(size), marks] / present
    places = (np.concatenate([np.arange(size), marks]), np.tile(np.arange(size), 2))
    centring = sparse.csr_array(
        (np.concatenate([np.ones(size), -means]), places), shape=(gram.shape[0], size)
    )
    overlaps = centring.T @ overlaps
    if size > 1 and gram.shape[0] == size + 1:  # the groups of one attribute: differences of means
        return centring @ (overlaps / np.maximum(gram.diagonal()[:size], 1)[:, None])
    require_memory(40.0 * size**2, f"removing {size:,} groups at once", "merge some of them")
    centred = (centring.T @ gram @ centring).toarray()
    scale = 1 / np.sqrt(np.where(gram.diagonal()[:size] > 0, gram.diagonal()[:size], np.inf))
    inverse = np.linalg.pinv(centred * np.outer(scale, scale), 1e-12, hermitian=True)
    return centring @ (scale[:, None] * (inverse @ (scale[:, None] * overlaps)))


def _prediction(
    vectors: np.ndarray, attributes: Attributes, threads: int, fitted: int | None = None
) -> tuple[sparse.csr_array, np.ndarray]:
    """Two factors of the part of `vectors` that the attributes predict linearly."""
    widths = [len(a.groups) if a.kind == "groups" else 1 for a in attributes]
    if not sum(widths):
        return sparse.csr_array((len(vectors), 0)), np.zeros((0, vectors.shape[1]))
    owners = np.repeat(np.arange(len(widths)), widths)
    marks = sparse.csr_array(np.column_stack([a.present for a in attributes]), dtype=np.float64)
    design = sparse.hstack([attributes.design()[0][:, : len(owners)], marks], format="csr")
    seen = design if fitted is None else design[:fitted]
    chunk = max(_CHUNK, design.shape[1])

    def overlap(start: int) -> np.ndarray:
        part = seen[start : start + chunk]
        return part.T @ vectors[start : start + part.shape[0]]

    overlaps = sum(ordered_map(overlap, range(0, seen.shape[0], chunk), threads))
    return design, _coefficients(sparse.csr_array(seen.T @ seen), np.asarray(overlaps), owners)


def _subtract(vectors: np.ndarray, part: Callable[[slice], np.ndarray], threads: int) -> None:
    def subtract(start: int) -> None:
        rows = slice(start, start + _CHUNK)
        vectors[rows] -= part(rows)

    deque(ordered_map(subtract, range(0, len(vectors), _CHUNK), threads), maxlen=0)


def remove_linear(
    vectors: np.ndarray, attributes: Attributes, threads: int, fitted: int | None = None
) -> None:
    """Subtract, in place, the part of `vectors` that the attributes predict linearly.

    The prediction is fitted on the first `fitted` rows. Their mean stays as it was.
    """
    design, coefficients = _prediction(vectors, attributes, threads, fitted)
    _subtract(vectors, lambda rows: design[rows] @ coefficients, threads)


def can_flatten(directions: int, width: int) -> bool:
    """Whether rows of this width can spare so many directions."""
    return 2 * directions <= width


def flatten(vectors: np.ndarray, shifts: np.ndarray, threads: int) -> None:
    """Remove, in place, every row's part along the directions that the rows of `shifts` span.

    Unlike subtracting each row's own shift, this treats all rows alike.
    """
    _, lengths, axes = np.linalg.svd(shifts, full_matrices=False)
    rounding = 1e-6 * np.sqrt(len(shifts)) * np.linalg.norm(vectors[:_CHUNK], axis=1).max()
    basis = axes[lengths > rounding].astype(vectors.dtype)
    if can_flatten(len(basis), vectors.shape[1]):
        _subtract(vectors, lambda rows: vectors[rows] @ basis.T @ basis, threads)


def flatten_linear(vectors: np.ndarray, attributes: Attributes, threads: int) -> None:
    """Flatten the directions in which `remove_linear` would shift rows, keeping their mean."""
    design, coefficients = _prediction(vectors, attributes, threads)
    sample = np.random.default_rng(0).integers(len(vectors), size=_CHUNK // 4)
    mean = vectors.mean(axis=0, dtype=np.float64).astype(vectors.dtype)
    vectors -= mean
    flatten(vectors, design[sample] @ coefficients, threads)
    vectors += mean
