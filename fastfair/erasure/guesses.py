"""Guesses at unknown values, so that their rows can be dealt with the rows they resemble.

Leaving such a row alone would leave it exposed. The guesses live for one call and are never
returned to the user or stored.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from fastfair._base.runtime import serial_blas
from fastfair.attributes import Attribute, Attributes
from fastfair.linalg.neighbors import nearest
from fastfair.linalg.propagation import propagate
from fastfair.spectral import SparseProduct

# Takes some rows, their centred targets, and other rows. Gives predictors of the others' targets.
Evidence = Callable[[np.ndarray, np.ndarray, np.ndarray], list[np.ndarray]]

_MOST_GUESSED = 32  # groups, the largest; the dense work grows with their number
_MOST_CONSULTED = 4096  # known vectors, each of which is compared with every unknown one
_MOST_HELD_OUT = 4000  # enough to weigh a few predictors


def graph_evidence(adjacency: Any, threads: int | None) -> Evidence:
    """Known values spread along the edges: one hop away, two, and as far as they reach."""

    @cache
    def averaging() -> SparseProduct:
        links = sparse.csr_array(adjacency.maximum(adjacency.T), dtype=np.float32)
        return SparseProduct(sparse.diags_array(1 / links.sum(axis=1).clip(1e-30)) @ links, threads)

    def predictors(known: np.ndarray, targets: np.ndarray, asked: np.ndarray) -> list[np.ndarray]:
        step = averaging().__matmul__
        values = np.zeros((adjacency.shape[0], targets.shape[1]), np.float32)
        held = np.zeros((len(values), 1), bool)
        values[known], held[known] = targets, True
        near = step(values)
        # The second hop alone shows groups that link across, as in dating.
        return [near[asked], step(near)[asked], propagate(step, values, held)[asked]]

    return predictors


def vector_evidence(vectors: np.ndarray, threads: int | None) -> Evidence:
    """A ridge regression on the vectors, and the values of the nearest ones."""

    def predictors(known: np.ndarray, targets: np.ndarray, asked: np.ndarray) -> list[np.ndarray]:
        stride = 1 + len(known) // _MOST_CONSULTED
        known, targets = known[::stride], targets[::stride]
        points = vectors[np.concatenate([known, asked])] - vectors[known].mean(axis=0)
        seen, rows = points[: len(known)], np.arange(len(points))
        # Seen from afar, along one more axis, cosines rank nearly as distances do.
        afar = np.full(len(points), 3 * np.sqrt(np.vdot(seen, seen) / len(seen)) or 1, np.float32)
        lists, _ = nearest(
            np.column_stack([points, afar]),
            12,
            queries=rows[len(known) :],
            candidates=rows[: len(known)],
            threads=threads,
        )
        votes = [sum(targets[near] for near in lists.T[:reach]) for reach in (3, 12)]
        return [points[len(known) :] @ _ridge(seen, targets), *map(np.asarray, votes)]

    return predictors


def _ridge(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Weights under a penalty that fades as the rows come to outnumber the columns."""
    inputs = inputs.astype(np.float64)
    gram = inputs.T @ inputs
    gram += np.diag(gram.diagonal() * (len(gram) / len(inputs)) + 1e-30)
    return np.linalg.solve(gram, inputs.T @ targets).astype(np.float32)


def _filled(attribute: Attribute, evidence: Evidence, fitted: int | None) -> Attribute:
    """Weigh the predictors by how well they do on known values that were held out."""
    asked = np.flatnonzero(attribute.unknown)
    known = np.flatnonzero(attribute.present[:fitted])
    if not (len(asked) and len(known)):
        return attribute
    seen = attribute.values[known]
    if attribute.kind == "groups":
        sizes = np.bincount(seen)
        choices = np.argsort(-sizes, kind="stable")[: min(_MOST_GUESSED, np.count_nonzero(sizes))]
        targets = (seen[:, None] == choices).astype(np.float32)
    else:
        choices = np.sort(seen)
        places = [np.searchsorted(choices, seen, side) for side in ("left", "right")]
        targets = ((places[0] + places[1]) / (2 * len(known))).astype(np.float32)[:, None]
    prior = targets.mean(axis=0, dtype=np.float64).astype(np.float32)
    targets -= prior

    scores = np.tile(prior, (len(asked), 1))
    order = np.random.default_rng(0).permutation(len(known))
    held_out, shown = np.split(order, [min(len(known) // 4, _MOST_HELD_OUT)])
    if len(held_out):
        trial = np.hstack(evidence(known[shown], targets[shown], known[held_out]))
        scores += np.hstack(evidence(known, targets, asked)) @ _ridge(trial, targets[held_out])

    values = attribute.values.copy()
    if attribute.kind == "groups":
        values[asked] = choices[scores.argmax(axis=1)]
    else:
        values[asked] = choices[(scores[:, 0] * len(known)).clip(0, len(known) - 1).astype(int)]
    return replace(attribute, values=values)


def with_guesses(
    attributes: Attributes, evidence: Evidence, fitted: int | None = None
) -> Attributes:
    """Fill in unknown values, learning from the first `fitted` rows. Never store or show this."""
    with serial_blas():
        return Attributes([_filled(a, evidence, fitted) for a in attributes], attributes.row_count)
