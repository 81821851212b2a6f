"""A fitted map that removes an attribute from vectors or scores."""

from typing import Any, Self

import numpy as np

from fastfair.attributes import Attributes, read_attributes
from fastfair.erasure.quantiles import follow_quantiles, match_quantiles, members_of
from fastfair.lowrank import LowRank


def training_attributes(attributes: Attributes, adjacency: Any) -> Attributes:
    """The attributes that training projects out."""
    return attributes


def protect(
    vectors: np.ndarray,
    attributes: Attributes,
    *,
    adjacency: Any,
    strength: float,
    seed: int,
    threads: int | None,
) -> tuple[np.ndarray, list[str]]:
    """Remove the attributes from trained vectors."""
    projection = LowRank.projection(attributes.design()[0], strength)
    return (projection @ vectors).astype(vectors.dtype), ["Group means are equal."]


class Eraser:
    """Fits a quantile match to one column of scores, and applies it to others by group."""

    def __init__(self, strength: float = 1.0, seed: int = 0) -> None:
        self.strength, self.seed = strength, seed

    def fit(self, vectors: Any, sensitive: Any) -> Self:
        self._before = np.asarray(vectors, np.float64).reshape(len(vectors))
        self._classes, self._names = read_attributes(sensitive, len(vectors)).intersections()
        matched = match_quantiles(self._before, self._classes, self.seed)
        self._after = self._before + self.strength * (matched - self._before)
        return self

    def transform(self, vectors: Any, sensitive: Any) -> np.ndarray:
        scores = np.array(vectors, np.float64).reshape(len(vectors))
        classes, names = read_attributes(sensitive, len(vectors)).intersections()
        random = np.random.default_rng(self.seed)
        for code, rows in members_of(classes).items():
            fitted = self._classes == (self._names.index(names[code]) if code >= 0 else -1)
            fitted |= not fitted.any()
            scores[rows] = follow_quantiles(
                scores[rows], self._before[fitted], self._after[fitted], random
            )
        return scores.reshape(np.shape(vectors))


def erase(vectors: Any, sensitive: Any, *, strength: float = 1.0, seed: int = 0) -> np.ndarray:
    """Remove `sensitive` from vectors or scores."""
    if np.size(vectors) == len(vectors):
        return Eraser(strength, seed).fit(vectors, sensitive)._after.reshape(np.shape(vectors))
    attributes = read_attributes(sensitive, len(vectors))
    return protect(vectors, attributes, adjacency=None, strength=strength, seed=seed, threads=1)[0]
