"""What an `Eraser` keeps of a release, and how later rows of any scale and kind follow it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fastfair.attributes import Attributes
from fastfair.erasure.classes import classes_of, combined
from fastfair.erasure.columns import Units, discrete_columns
from fastfair.erasure.deal import secret_random
from fastfair.erasure.directions import Directions
from fastfair.erasure.guesses import vector_evidence, with_guesses
from fastfair.erasure.later import PROVED_BATCH, Classed, fresh_rows, later_picks, row_randoms
from fastfair.erasure.protection import LINEAR_LEAD
from fastfair.erasure.scores import deal_scores, follow_scores, nearest_scores

_MOST_KEPT = 32_768  # rows to pool later ones with, which bounds the time for each batch
_RARELY = 0.05  # above this, too many strangers would get a released row of their own class


def _fingerprints(rows: np.ndarray) -> np.ndarray:
    """64 bits that tell rows apart, the same for float32 rows and their float64 copies."""
    bits = np.ascontiguousarray(rows, np.float64).view(np.uint64)
    factors = np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64)
    return (bits ^ (bits >> np.uint64(29))) @ (factors | np.uint64(1))


@dataclass(frozen=True, eq=False)
class Fitted:
    """A release: each row's fingerprint and result, and the `kept` rows with their attributes."""

    prints: np.ndarray
    results: np.ndarray
    kept: np.ndarray
    before: np.ndarray
    attributes: Attributes

    @classmethod
    def of(cls, rows: np.ndarray, results: np.ndarray, attributes: Attributes, seed: int) -> Self:
        kept = np.flatnonzero(attributes.known)
        if len(kept) > _MOST_KEPT and rows.shape[1] > 1:
            kept = np.sort(np.random.default_rng(seed).choice(kept, _MOST_KEPT, replace=False))
        return cls(_fingerprints(rows), results, kept, rows[kept], attributes.take(kept))

    @cached_property
    def after(self) -> np.ndarray:
        return self.results[self.kept]

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return np.unique(self.prints, return_index=True, return_counts=True)

    @cached_property
    def _fixed(self) -> np.ndarray:
        return discrete_columns(self.before)

    def follow(
        self, rows: np.ndarray, attributes: Attributes, strength: float, seed: int, threads: int
    ) -> np.ndarray:
        """The results for later rows. A second, independent result for a fitted row would leak."""
        prints, moved = _fingerprints(rows), rows.copy()
        if np.array_equal(prints, self.prints):
            return self.results
        known, places, counts = self._distinct
        found = np.searchsorted(known, prints).clip(max=len(known) - 1)
        seen = known[found] == prints
        # Good and Turing's estimate of the chance that a stranger equals a row that occurs once.
        by_chance = 2 * np.count_nonzero(counts == 2) / len(self.prints)
        own = seen & (counts[found] == 1) & (by_chance < _RARELY)
        moved[own] = self.results[places[found[own]]]
        new = ~own & np.any([attribute.applies for attribute in attributes], axis=0)
        if new.sum() < PROVED_BATCH:
            # If equal rows of a class always got one result, that result would name the class.
            prints[seen] = np.random.default_rng().integers(2**63, size=seen.sum())
        if new.any():
            later = attributes.take(new)
            moved[new] = self._follow_new(rows[new], prints[new], later, strength, seed, threads)
        return moved

    def _follow_new(
        self,
        rows: np.ndarray,
        prints: np.ndarray,
        later: Attributes,
        strength: float,
        seed: int,
        threads: int,
    ) -> np.ndarray:
        fitted = len(self.before)
        both, stated = self._joined(later)
        if len(rows) >= PROVED_BATCH:
            draws, noise = secret_random(seed, prints, stated).random((2, len(rows)))
        else:
            randoms = row_randoms(prints, self.after, seed)
            draws, noise = np.transpose([random.random(2) for random in randoms])
        classes = classes_of(both)
        unknown = ~np.isin(classes[fitted:], classes[:fitted])
        if rows.shape[1] == 1:
            moved = self._follow_scores(rows[:, 0], classes, unknown, noise)
            if len(rows) >= PROVED_BATCH and strength == 1:
                moved = deal_scores(moved, combined([classes[fitted:], stated], len(rows)), seed)
            return np.where(draws < strength, moved, rows[:, 0])[:, None]

        units = Units.of(self.before)
        points = units.inward(np.concatenate([self.before, rows]))
        classes = classes_of(with_guesses(both, vector_evidence(points, threads), fitted))
        new, left_out = points[fitted:], np.flatnonzero(draws >= strength)
        untouched = new[left_out]
        if unknown.any() or len(left_out):
            random = secret_random(seed, self.before[:1])
            directions = Directions.telling(points[:fitted], classes[:fitted], random)
            reached = np.flatnonzero(draws[left_out] < LINEAR_LEAD * strength)
            directions.remove(untouched, reached, threads)
            # Inside a guessed class, these directions still show who was guessed wrongly.
            for code in np.intersect1d(classes[fitted:][unknown], classes[:fitted]):
                own = directions._replace(centre=points[:fitted][classes[:fitted] == code].mean(0))
                own.remove(new, np.flatnonzero(unknown & (classes[fitted:] == code)), threads)
        picks = later_picks(
            Classed(new, classes[fitted:]),
            Classed(points[:fitted], classes[:fitted]),
            units.inward(self.after),
            seed,
            threads,
            identities=prints,
            hidden=stated,
        )
        moved = np.where(self._fixed, self.after[picks[:, 0]], fresh_rows(self.after, picks))
        moved[left_out] = np.where(self._fixed, rows[left_out], units.outward(untouched))
        return moved.clip(
            np.minimum(units.low, self.after.min(0)), np.maximum(units.high, self.after.max(0))
        )

    def _joined(self, later: Attributes) -> tuple[Attributes, np.ndarray]:
        """The fitted rows' bins and groups, followed by the later rows'; and those rows' classes.

        In the first, a group that fitting did not see is unknown.
        """
        joined, stated = [], []
        for old, new in zip(self.attributes, later, strict=True):
            edges = None if old.kind == "groups" else old.bin_edges()
            old, codes = old.binned(edges), new.binned(edges).values
            values = np.append(old.values, np.where(np.isin(codes, old.values), codes, -1))
            joined.append(replace(old, values=values, applies=np.ones(len(values), bool)))
            stated.append(codes)
        return Attributes(joined), combined(stated, later.row_count)

    def _follow_scores(
        self, scores: np.ndarray, classes: np.ndarray, unknown: np.ndarray, noise: np.ndarray
    ) -> np.ndarray:
        """Fills in, in `classes`, a guess for each unknown row."""
        before, moved = self.before[:, 0], scores.copy()
        old, new = classes[: len(before)], classes[len(before) :]
        new[unknown] = old[nearest_scores(scores[unknown], before, noise[unknown] * 2**20 % 1)]
        for code in np.unique(new):
            rows = new == code
            moved[rows] = follow_scores(
                scores[rows], before[old == code], self.after[:, 0], noise[rows]
            )
        return moved
