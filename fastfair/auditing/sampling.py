"""Random samples and halves of rows. Those of grouped rows shortchange no small group."""

import numpy as np


def at_most(rows: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """`rows` themselves, or a random `limit` of them in the same order."""
    if len(rows) <= limit:
        return rows
    return rows[np.sort(rng.choice(len(rows), limit, replace=False))]


def places_in_group(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's place, from 0, in a random order of its own group."""
    shuffled = rng.permutation(len(codes))
    narrow = codes.astype(np.min_scalar_type(codes.max(initial=0)))  # short keys sort by radix
    order = shuffled[np.argsort(narrow[shuffled], kind="stable")]
    sizes = np.bincount(codes)
    places = np.empty(len(codes), np.int64)
    places[order] = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return places


def quota(sizes: np.ndarray, limit: int) -> int:
    """The most rows that each group may give, if all together give `limit` or fewer."""
    sizes = np.sort(sizes)
    left = limit - (np.cumsum(sizes) - sizes)
    even_shares = left // np.arange(len(sizes), 0, -1)
    too_large = np.flatnonzero(sizes > even_shares)
    return max(1, int(even_shares[too_large[0]])) if len(too_large) else limit


def even_sample(codes: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """About `limit` rows; the largest groups are thinned first."""
    return np.flatnonzero(places_in_group(codes, rng) < quota(np.bincount(codes), limit))


class Split:
    """Every group cut at random into a training half and a test half."""

    def __init__(self, codes: np.ndarray, rng: np.random.Generator) -> None:
        self._sizes = np.bincount(codes)
        self._places = places_in_group(codes, rng)
        self._halves = (self._sizes // 2)[codes]
        self.is_training = self._places < self._halves

    def training(self, limit: int) -> np.ndarray:
        """Up to `limit` rows of the training half; the largest groups are thinned first."""
        return np.flatnonzero(self.is_training & (self._places < quota(self._sizes // 2, limit)))

    def test(self, limit: int) -> np.ndarray:
        """The same for the test half."""
        most = quota(self._sizes - self._sizes // 2, limit)
        return np.flatnonzero(~self.is_training & (self._places - self._halves < most))
