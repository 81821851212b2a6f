"""Guesses at unknown values, so that their rows can be moved with the rows they resemble.

Leaving such a row alone would leave it exposed. The guesses live for one call and are never
returned to the user or stored.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from fastfair.attributes import Attribute, Attributes
from fastfair.erasure.classes import levels
from fastfair.linalg.neighbors import nearest
from fastfair.spectral import SparseProduct

# Given rows and their centred targets, clues to the targets of the rows that are asked about.
Evidence = Callable[[np.ndarray, np.ndarray, np.ndarray], list[np.ndarray]]

_MOST_GUESSED = 32  # groups; the dense work grows with their number
_MOST_CONSULTED = 16_384
_HOPS = 8


def graph_evidence(adjacency: Any, threads: int | None) -> Evidence:
    """Known values spread along the edges: one hop away, two, and as far as they reach."""

    def clues(told: np.ndarray, targets: np.ndarray, asked: np.ndarray) -> list[np.ndarray]:
        links = sparse.csr_array(adjacency)
        probe = np.random.default_rng(0).random(links.shape[0], np.float32)
        if not np.allclose(links @ probe, probe @ links, rtol=1e-3):  # directed
            links = links + links.T
        product = SparseProduct(links, threads)
        degrees = np.maximum(product @ np.ones_like(probe), 1e-30)[:, None]
        spread = np.zeros((len(probe), targets.shape[1]), np.float32)
        found = []
        for hop in range(_HOPS):
            if hop != 1:  # the second hop alone shows groups that link across, as in dating
                spread[told] = targets
            spread = product @ spread / degrees
            if hop in (0, 1, _HOPS - 1):
                found.append(spread[asked])
        return found

    return clues


def vector_evidence(vectors: np.ndarray, threads: int | None) -> Evidence:
    """A ridge regression on the vectors, and the values of the nearest ones."""

    def clues(told: np.ndarray, targets: np.ndarray, asked: np.ndarray) -> list[np.ndarray]:
        stride = 1 + len(told) // _MOST_CONSULTED
        told, targets = told[::stride], targets[::stride]
        points = vectors[np.concatenate([told, asked])].astype(np.float32, copy=False)
        points -= points[: len(told)].mean(axis=0)
        known = points[: len(told)].astype(np.float64)
        gram = known.T @ known
        gram += np.diag(gram.diagonal() * (len(gram) / len(told)) + 1e-30)
        weights = np.linalg.solve(gram, known.T @ targets).astype(np.float32)
        lists = nearest_known(points, len(told), 12, threads)
        votes = [sum(targets[near] for near in lists.T[:reach]) for reach in (3, 12)]
        return [points[len(told) :] @ weights, *map(np.asarray, votes)]

    return clues


def nearest_known(points: np.ndarray, known: int, k: int, threads: int | None) -> np.ndarray:
    """For each row after the first `known`, the k nearest of those, by distance."""
    rows = np.arange(len(points))
    lifted = lift(points, known)
    return nearest(lifted, k, queries=rows[known:], candidates=rows[:known], threads=threads)[0]


def lift(points: np.ndarray, fitted: int | None = None) -> np.ndarray:
    """Centred rows as seen from afar, where cosines rank nearly as distances do."""
    seen = points[:fitted]
    distance = 3 * np.sqrt(np.vdot(seen, seen) / len(seen)) or 1
    return np.column_stack([points, np.full(len(points), distance, points.dtype)])


def _filled(attribute: Attribute, evidence: Evidence, fitted: int | None) -> Attribute:
    """Weigh the clues by how well they predict known values that they were not told."""
    asked = np.flatnonzero(attribute.unknown)
    told = np.flatnonzero(attribute.present[:fitted])
    if not (len(asked) and len(told)):
        return attribute
    if attribute.kind == "groups":
        ranks = levels(attribute, _MOST_GUESSED + 1, fitted)[told]
        _, first = np.unique(ranks, return_index=True)
        choices = np.append(attribute.values[told[first[:_MOST_GUESSED]]], np.int32(-1))
        targets = (ranks[:, None] == np.arange(len(first))).astype(np.float32)
    else:
        choices = np.sort(attribute.values[told])
        places = [np.searchsorted(choices, attribute.values[told], s) for s in ("left", "right")]
        targets = ((places[0] + places[1]) / (2 * len(told))).astype(np.float32)[:, None]
    prior = targets.mean(axis=0, dtype=np.float64).astype(np.float32)
    targets -= prior

    scores = np.tile(prior, (len(asked), 1))
    order = np.random.default_rng(0).permutation(len(told))
    hidden, shown = np.split(order, [min(len(told) // 4, 4000)])
    if len(hidden):
        clues = np.hstack(evidence(told[shown], targets[shown], told[hidden]), dtype=np.float64)
        gram = clues.T @ clues
        gram += np.diag(gram.diagonal() * (len(gram) / len(hidden)) + 1e-30)
        weights = np.linalg.solve(gram, clues.T @ targets[hidden]).astype(np.float32)
        scores += np.hstack(evidence(told, targets, asked)) @ weights

    values = attribute.values.copy()
    if attribute.kind == "groups":
        values[asked] = choices[scores.argmax(axis=1)]
    else:
        values[asked] = choices[(scores[:, 0] * len(told)).clip(0, len(told) - 1).astype(int)]
    return replace(attribute, values=values)


def with_guesses(
    attributes: Attributes, evidence: Evidence, fitted: int | None = None
) -> Attributes:
    """Fill in unknown values, learning from the first `fitted` rows.

    Where there are very many groups, a row that seems to be in a small one stays unknown.
    """
    return Attributes((_filled(a, evidence, fitted) for a in attributes), attributes.row_count)
