"""The exact guarantee: no column keeps any correlation with any attribute."""

from collections import deque

import numpy as np
from scipy import sparse

from fastfair.attributes import Attributes
from fastfair.parallel import ordered_map
from fastfair.runtime import require_memory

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


def remove_linear(
    vectors: np.ndarray, attributes: Attributes, threads: int, fitted: int | None = None
) -> None:
    """Subtract, in place, the part of `vectors` that the attributes predict linearly.

    The prediction is fitted on the first `fitted` rows. Their mean stays as it was.
    """
    widths = [len(a.groups) if a.kind == "groups" else 1 for a in attributes]
    if not sum(widths):
        return
    owners = np.repeat(np.arange(len(widths)), widths)
    marks = sparse.csr_array(np.column_stack([a.present for a in attributes]), dtype=np.float64)
    design = sparse.hstack([attributes.design()[0][:, : len(owners)], marks], format="csr")
    seen = design if fitted is None else design[:fitted]
    chunk = max(_CHUNK, design.shape[1])

    def overlap(start: int) -> np.ndarray:
        part = seen[start : start + chunk]
        return part.T @ vectors[start : start + part.shape[0]]

    overlaps = sum(ordered_map(overlap, range(0, seen.shape[0], chunk), threads))
    coefficients = _coefficients(sparse.csr_array(seen.T @ seen), np.asarray(overlaps), owners)

    def subtract(start: int) -> None:
        vectors[start : start + chunk] -= design[start : start + chunk] @ coefficients

    deque(ordered_map(subtract, range(0, len(vectors), chunk), threads), maxlen=0)
