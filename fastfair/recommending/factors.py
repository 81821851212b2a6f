"""Scores an item for a user by a smooth low-pass filter of the ratings.

N is the ratings, damped by both sides' degrees, and (w, V) are the leading eigenpairs of N'N. The
scores are N V diag(f) V' times a power of each item's popularity, with f = w^3 / (w^3 + cut^3).
The cut and the power are those that best find held-out ratings.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastfair._base import native
from fastfair._base.runtime import require_memory, serial_blas
from fastfair.attributes import Attributes
from fastfair.erasure.protection import Dealing, protect
from fastfair.linalg.lengths import norms, to_unit_length
from fastfair.linalg.products import Candidates, Ranked
from fastfair.recommending.holdout import TRIAL_LENGTH, Split
from fastfair.spectral import SparseProduct

# Powers of the degrees. At 0 the hits fill every direction, and at 0.5 the rarest items do.
_USER_DAMPING, _ITEM_DAMPING = 0.35, 0.25
_CUTS = (0.03, 0.08, 0.17, 0.3, 0.55, 1.0)  # shares of the eigenvalues that lie above the cut
_POWERS = (-0.2, -0.05, 0.08, 0.2, 0.32, 0.45)  # of an item's popularity
_USUAL = 3  # the place in both lists from which the search starts
_CLEAR_GAIN = 1.015  # a smaller gain on held-out ratings is noise
_TRUST = 0.8  # the slope of a user's vector on its erased one, so the best guess at it
# Where no two users are alike, a list from another's vector is poor. It suffers less if the vectors
# are matched by their strong directions, and first drawn towards like users of the other groups.
_EMPHASIS, _BLEND = 0.5, 0.25
_ROUNDS = 3  # of subspace iteration, without the held-out ratings and again with them


class _Spectrum(NamedTuple):
    values: np.ndarray
    item_directions: np.ndarray
    user_coordinates: np.ndarray
    popularity: np.ndarray

    def factors(
        self, cut: int, power: int, users: np.ndarray | slice
    ) -> tuple[np.ndarray, np.ndarray]:
        """Vectors for the users, of length 1, and for the items."""
        at_cut = self.values[int(_CUTS[cut] * (len(self.values) - 1))]
        root = (1 + (at_cut / self.values) ** 3) ** -0.5
        vectors = self.user_coordinates[users] * root
        if not (rated := vectors.any(axis=1)).all():  # the others are taken for the average user
            vectors[~rated] = self.user_coordinates.mean(axis=0) * root
        popularity = self.popularity[:, None] ** _POWERS[power]
        return to_unit_length(vectors), self.item_directions * root * popularity


class FactorScorer:
    """Fitted to find a split's held-out ratings. `refresh` makes the vectors for the scores."""

    def __init__(self, split: Split, *, seed: int, threads: int) -> None:
        self._split, self._threads = split, threads
        ratings, self._seen = split.kept, native.csr32(split.kept)
        # More ratings bear more directions: 64 for 80,000 and 144 for a million.
        rank = 16 * int(np.clip(round(ratings.nnz ** (1 / 3) / 11), 2, 16))
        require_memory(16.0 * rank * sum(ratings.shape), "factoring the graph", "use fewer nodes")
        start = np.random.default_rng(seed).random((ratings.shape[1], rank), np.float32) - 0.5
        self._spectrum = _spectrum(ratings, start, threads)
        asker_count = min(4 * rank + ratings.nnz // 1000, 3000)
        self._setting = _climb(cache(lambda *setting: self._gain(setting, asker_count)))

    def gain(self, asker_count: int) -> float:
        return self._gain(self._setting, asker_count)

    def refresh(self, links: sparse.csr_array) -> None:
        self._seen = native.csr32(links)
        self._spectrum = _spectrum(links, self._spectrum.item_directions, self._threads)
        self._user_vectors, self._item_vectors = self._spectrum.factors(*self._setting, slice(None))

    def erase(self, attributes: Attributes, seed: int) -> None:
        """Erase the users' attributes from their vectors."""
        # A user may get another's vector, so distances should be those between their scores.
        spreads = norms(self._item_vectors.T).clip(1e-30)
        how = Dealing(1.0, seed, self._threads, _EMPHASIS, _BLEND)
        users, _ = protect(to_unit_length(self._user_vectors * spreads), attributes, how)
        self._user_vectors = _TRUST * users + (1 - _TRUST) * users.mean(axis=0)
        self._item_vectors /= spreads

    def lister(self, groups: np.ndarray, lengths: np.ndarray) -> Callable[[np.ndarray], Ranked]:
        searches = _longest_first(self._item_vectors, groups, len(lengths))

        def best(sources: np.ndarray) -> Ranked:
            users = self._user_vectors[sources]
            lists = [
                self._best(searches[g], users, sources, lengths[g]) for g in np.flatnonzero(lengths)
            ]
            return Ranked(*map(np.hstack, zip(*lists, strict=True)))

        return best

    def scores(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", self._user_vectors[sources], self._item_vectors[targets])

    def _best(self, items: Candidates, users: np.ndarray, rows: np.ndarray, k: int) -> Ranked:
        return items.best(users, k, self._threads, query_rows=rows, excluded=self._seen)

    def _gain(self, setting: tuple[int, int], asker_count: int) -> float:
        askers = self._split.askers[:asker_count]
        users, items = self._spectrum.factors(*setting, askers)
        (search,) = _longest_first(items, np.zeros(len(items), int), 1)
        return self._split.gain(self._best(search, users, askers, TRIAL_LENGTH).rows)


def _longest_first(vectors: np.ndarray, groups: np.ndarray, count: int) -> list[Candidates]:
    """Each group's items, in an order that lets a search stop before the rare ones."""
    lengths, ones = norms(vectors), np.ones(len(vectors), np.float32)
    order = np.lexsort([-lengths, groups])
    parts = np.split(order, np.searchsorted(groups[order], np.arange(count)))[1:]
    return [Candidates(vectors, ones, rows, lengths=lengths[rows]) for rows in parts]


def _spectrum(ratings: sparse.csr_array, basis: np.ndarray, threads: int) -> _Spectrum:
    activity = np.diff(ratings.indptr)
    popularity = np.bincount(ratings.indices, minlength=len(basis)).clip(1).astype(np.float32)
    # A low rating still says what the user looks at, so the weights are damped once more.
    damped = np.sqrt(ratings.data) * (popularity**-_ITEM_DAMPING).take(ratings.indices)
    damped *= np.repeat(activity.clip(1).astype(np.float32) ** -_USER_DAMPING, activity)
    matrix = sparse.csr_array((damped, ratings.indices, ratings.indptr), ratings.shape)
    forward, back = SparseProduct(matrix, threads), SparseProduct(matrix.T, threads)
    with serial_blas():
        for _ in range(_ROUNDS):
            image = back @ (forward @ basis)
            squares, turn = np.linalg.eigh(image.T @ image)
            # Directions under float32's rounding are not scaled up: they fade away.
            values = np.sqrt(np.maximum(squares[::-1], max(1e-6 * squares[-1], 1e-30)))
            basis = image @ (turn[:, ::-1] / values)
    return _Spectrum(values, basis, forward @ basis, popularity)


def _climb(
    gain: Callable[[int, int], float], cut: int = _USUAL, power: int = _USUAL
) -> tuple[int, int]:
    """Move to the best neighbouring setting for as long as it is clearly better."""
    around = [(cut - 1, power), (cut + 1, power), (cut, power - 1), (cut, power + 1)]
    allowed = [(c, p) for c, p in around if 0 <= c < len(_CUTS) and 0 <= p < len(_POWERS)]
    best = max(allowed, key=lambda setting: gain(*setting))
    return _climb(gain, *best) if gain(*best) > _CLEAR_GAIN * gain(cut, power) else (cut, power)
