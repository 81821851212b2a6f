"""What an `Eraser` keeps of a release, and how later rows of any scale and kind follow it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fastfair.attributes import Attributes
from fastfair.erasure.classes import classes_of, combined
from fastfair.erasure.columns import Units, discrete_columns
from fastfair.erasure.deal import secret_random
from fastfair.erasure.directions import Directions
from fastfair.erasure.guesses import vector_evidence, with_guesses
from fastfair.erasure.later import PROVED_BATCH, Classed, fresh_rows, later_picks, row_randoms
from fastfair.erasure.matching import Listed
from fastfair.erasure.protection import Dealing
from fastfair.erasure.scores import deal_scores, follow_scores, nearest_scores
from fastfair.linalg.lengths import have_unit_length, to_unit_length

_MOST_KEPT = 32_768  # rows to pool later ones with, which bounds the time for each batch
_RARELY = 0.05  # above this, too many strangers would get a released row of their own class


def _fingerprints(rows: np.ndarray) -> np.ndarray:
    """64 bits that tell rows apart, the same for float32 rows and their float64 copies."""
    bits = np.ascontiguousarray(rows, np.float64).view(np.uint64)
    factors = np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64)
    return (bits ^ (bits >> np.uint64(29))) @ (factors | np.uint64(1))


class _Batch(NamedTuple):
    """Rows that fitting did not see."""

    rows: np.ndarray
    prints: np.ndarray
    both: Attributes  # of the fitted rows and then these, binned; a new group counts as unknown
    stated: np.ndarray  # each row's class as it was given
    draws: np.ndarray  # uniform; a row is dealt if its draw is below the strength
    noise: np.ndarray  # uniform, to split ties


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

    def follow(self, rows: np.ndarray, attributes: Attributes, how: Dealing) -> np.ndarray:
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
        new = ~own & attributes.applies
        if new.sum() < PROVED_BATCH:
            # If equal rows of a class always got one result, that result would name the class.
            prints[seen] = np.random.default_rng().integers(2**63, size=seen.sum())
        if new.any():
            batch = self._batch(rows[new], prints[new], attributes.take(new), how.seed)
            follow = self._follow_scores if rows.shape[1] == 1 else self._follow_vectors
            moved[new] = follow(batch, how)
        return moved

    def _batch(self, rows: np.ndarray, prints: np.ndarray, later: Attributes, seed: int) -> _Batch:
        joined, stated = [], []
        for old, new in zip(self.attributes, later, strict=True):
            edges = None if old.kind == "groups" else old.bin_edges()
            old, codes = old.binned(edges), new.binned(edges).values
            values = np.append(old.values, np.where(np.isin(codes, old.values), codes, -1))
            joined.append(replace(old, values=values, applies=np.ones(len(values), bool)))
            stated.append(codes)
        classes = combined(stated, len(rows))
        if len(rows) >= PROVED_BATCH:
            draws = secret_random(seed, prints, classes).random((2, len(rows)))
        else:
            draws = np.transpose([each.random(2) for each in row_randoms(prints, self.after, seed)])
        return _Batch(rows, prints, Attributes(joined), classes, *draws)

    def _follow_vectors(self, batch: _Batch, how: Dealing) -> np.ndarray:
        count, threads, units = len(self.before), how.threads, Units.of(self.before)
        points = units.inward(np.concatenate([self.before, batch.rows]))
        given = classes_of(batch.both)
        unknown, left_out = ~np.isin(given[count:], given[:count]), batch.draws >= how.strength
        classes = classes_of(with_guesses(batch.both, vector_evidence(points, threads), count))
        old = Classed(points[:count], classes[:count])
        new = Classed(points[count:], classes[count:])
        untouched = new.points[:0]
        if unknown.any() or left_out.any():
            directions = Directions.telling(*old, secret_random(how.seed, self.before[:1]))
            untouched = directions.left_out(new.points, batch.draws, how.strength, threads)
            # Inside a guessed class, these directions still show who was guessed wrongly.
            for code in np.intersect1d(new.classes[unknown], old.classes):
                own = directions._replace(centre=old.points[old.classes == code].mean(0))
                own.remove(new.points, np.flatnonzero(unknown & (new.classes == code)), threads)
        released = Listed(units.inward(self.after), np.arange(count))
        picks = later_picks(new, old, released, how.seed, threads, batch.prints, batch.stated)
        moved = np.where(self._fixed, self.after[picks[:, 0]], fresh_rows(self.after, picks))
        moved[left_out] = np.where(self._fixed, batch.rows[left_out], units.outward(untouched))
        if not self._fixed.any() and have_unit_length(self.after):
            return to_unit_length(moved, threads)
        return moved.clip(
            np.minimum(units.low, self.after.min(0)), np.maximum(units.high, self.after.max(0))
        )

    def _follow_scores(self, batch: _Batch, how: Dealing) -> np.ndarray:
        before, scores, noise = self.before[:, 0], batch.rows[:, 0], batch.noise
        old, new = np.split(classes_of(batch.both), [len(before)])
        unknown, moved = ~np.isin(new, old), scores.copy()
        new[unknown] = old[nearest_scores(scores[unknown], before, noise[unknown] * 2**20 % 1)]
        for code in np.unique(new):
            rows, peers = new == code, before[old == code]
            moved[rows] = follow_scores(scores[rows], peers, self.after[:, 0], noise[rows])
        if len(scores) >= PROVED_BATCH and how.strength == 1:
            moved = deal_scores(moved, combined([new, batch.stated], len(scores)), how.seed)
        return np.where(batch.draws < how.strength, moved, scores)[:, None]
