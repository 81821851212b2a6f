"""A linear removal that never looks at the class of the row that it moves.

A map that is the same for every row cannot write a class into one. It serves the rows that the deal
does not cover: those left out at a strength below 1, and those whose class is a guess.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fastfair._base.parallel import for_chunks

_MOST_FITTED = 32_768  # rows; the error of the class means is then too small to read
# Below full strength, the linear removal reaches rows this many times as fast as the deal does. It
# costs far less, and is all that a weakly tied attribute may need.
_LEAD = 3


class Directions(NamedTuple):
    """The map x -> x - (x - centre) @ reading @ writing, of low rank."""

    centre: np.ndarray
    reading: np.ndarray
    writing: np.ndarray

    @classmethod
    def telling(cls, points: np.ndarray, classes: np.ndarray, random: np.random.Generator) -> Self:
        """The directions in which the class means differ by more than chance explains.

        This is LEACE (Belrose et al., 2023), except that the means are left as far apart as
        shuffled classes would have them. Exactly equal means are equations in the classes, which
        an attacker with most of the labels can solve.
        """
        chosen = random.permutation(len(points))[:_MOST_FITTED]
        rows, codes = points[chosen], np.unique(classes[chosen], return_inverse=True)[1]
        centre, count, sizes = rows.mean(axis=0), len(rows), np.bincount(codes)
        rows -= centre
        variances, axes = np.linalg.eigh((rows.T @ rows).astype(np.float64))
        real = variances > 1e-6 * variances.max()
        spreads, axes = np.sqrt(variances[real]), axes[:, real]
        member = sparse.csr_array((sizes[codes] ** -0.5, (codes, np.arange(count))))
        _, correlations, telling = np.linalg.svd(member @ rows @ axes / spreads, False)
        # The largest canonical correlation that shuffled classes would show.
        chance = (np.sqrt(len(spreads)) + np.sqrt(len(sizes))) / np.sqrt(count)
        telling = telling[correlations > chance]
        noise = random.standard_normal(telling.shape) / np.sqrt(count)
        noise -= noise @ telling.T @ telling
        removed = telling - noise / correlations[: len(telling), None]
        reading, writing = axes / spreads @ telling.T, removed * spreads @ axes.T
        return cls(centre, reading.astype(np.float32), writing.astype(np.float32))

    def weighted(self, weights: np.ndarray) -> Self:
        """The same map, for rows whose columns have been multiplied by `weights`."""
        return type(self)(
            self.centre * weights, self.reading / weights[:, None], self.writing * weights
        )

    def left_out(
        self, points: np.ndarray, draws: np.ndarray, strength: float, threads: int
    ) -> np.ndarray:
        """The rows whose uniform `draws` keep them out of the deal. Some go through the map."""
        rows, draws = points[draws >= strength], draws[draws >= strength]
        self.remove(rows, np.flatnonzero(draws < _LEAD * strength), threads)
        return rows

    def remove(self, points: np.ndarray, rows: np.ndarray, threads: int) -> None:
        """Apply the map, in place, to the listed rows."""

        def apply(at: slice) -> None:
            points[rows[at]] -= (points[rows[at]] - self.centre) @ self.reading @ self.writing

        if len(self.writing):
            for_chunks(apply, len(rows), threads)
