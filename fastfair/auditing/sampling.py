"""Random samples and splits of rows. Those of grouped rows shortchange no small group."""

import numpy as np


def at_most(rows: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """`rows` themselves, or a random `limit` of them in the same order."""
    if len(rows) <= limit:
        return rows
    return rows[np.sort(rng.choice(len(rows), limit, replace=False))]


def quota(sizes: np.ndarray, limit: int) -> int:
    """The most rows that each group may give, if all together give `limit` or fewer."""
    sizes = np.sort(sizes)
    left = limit - (np.cumsum(sizes) - sizes)
    even_shares = left // np.arange(len(sizes), 0, -1)
    too_large = np.flatnonzero(sizes > even_shares)
    return max(1, int(even_shares[too_large[0]])) if len(too_large) else limit


def shuffled_groups(codes: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows of each group, in random order."""
    shuffled = rng.permutation(len(codes))
    narrow = codes.astype(np.min_scalar_type(codes.max(initial=0)))  # short keys sort by radix
    order = shuffled[np.argsort(narrow[shuffled], kind="stable")]
    return np.split(order, np.cumsum(np.bincount(codes))[:-1])


class Fold:
    """Every group cut into `parts`, of which number `part` is to be guessed from the others."""

    def __init__(self, groups: list[np.ndarray], part: int, parts: int) -> None:
        pieces = [
            np.split(rows, len(rows) * np.array([part, part + 1]) // parts) for rows in groups
        ]
        self._test = [middle for _, middle, _ in pieces]
        self._known = [np.concatenate([first, last]) for first, _, last in pieces]

    def known(self, limit: int) -> np.ndarray:
        """Up to `limit` rows whose group the attacker has. The largest groups are thinned first."""
        return _thinned(self._known, limit)

    def test(self, limit: int) -> np.ndarray:
        """The same for the rows to guess."""
        return _thinned(self._test, limit)


def _thinned(groups: list[np.ndarray], limit: int) -> np.ndarray:
    most = quota(np.array([len(rows) for rows in groups]), limit)
    return np.concatenate([rows[:most] for rows in groups])
