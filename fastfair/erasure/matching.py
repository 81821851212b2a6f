"""Moves classes of rows onto one distribution, and stops when attackers are left guessing.

A linear map first brings the covariances together. Then each row heads for a point between itself
and partners from the other classes. At the end of that way the classes cannot be told apart, but
every step along it costs some of a row's own detail, so a gauge finds where it is safe to stop.

The classes' means must end up exactly equal. Shifting each class does that at least cost, but in a
cluster that is tighter than the shift it would set the classes apart. Where the gauge sees that,
the directions in which the means differ are flattened instead, alike for every row.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from fastfair import _core
from fastfair.erasure.covariances import covariance_maps
from fastfair.erasure.gauge import Gauge, inverts_easily
from fastfair.erasure.linear import can_flatten, flatten

# From this width up, rows are matched as directions, so that their lengths tell nothing.
ANGULAR_WIDTH = 32

# More rows than this go the whole way: an attacker can learn from far more of them than the gauge.
MOST_GAUGED = 50_000

_BLUR = 0.05
_MOST_ROUNDS = 4
_MOST_TRIALS = 5
_SLACK = 0.012  # of AUC, about the noise of a reading
_SLOPE = 0.5  # of AUC against the step, until two readings tell better
_FIRST_STEP = 0.88
_SPLIT = 0.62  # after a full match, a reading this high is more than noise


def cell_size(count: int) -> int:
    """Rows in one transport problem. The time for each row grows with it, and so does quality."""
    return int(np.clip(32_000_000 // count, 512, 4096))


class Matching:
    """Rows on their way to one distribution. It takes over `points`, and needs room for a copy."""

    def __init__(
        self,
        points: np.ndarray,
        views: list[np.ndarray],
        known: np.ndarray,
        seed: int,
        threads: int,
    ) -> None:
        """`views` holds each row's class, and then any other labellings for the gauge.

        `known` is false where the class is a guess.
        """
        codes = views[0]
        self.points, self.codes, self.threads = points, codes, threads
        self.moves = np.empty_like(points)
        self.angular = points.shape[1] >= ANGULAR_WIDTH
        self.sizes = np.bincount(codes)
        self.order = np.argsort(codes.astype(np.int16), kind="stable").astype(np.int32)
        self.starts = np.concatenate([[0], self.sizes.cumsum()])
        self.flattening, self.known = False, known
        self.random = np.random.default_rng([seed, 2])
        self.gauge = Gauge(views, self.angular, seed, threads)

    @property
    def aim(self) -> float:
        """The reading to stop at.

        A few rows give noisy readings, here and in an audit, so they get a wider margin. Not so
        when flattening rows that are few for their width: going further would invert the probes.
        """
        if self.flattening and inverts_easily(self.points):
            return 0.555
        return min(0.55, 0.58 - 1.8 / float(np.sqrt(max(len(self.points), 1000))))

    def run(self) -> tuple[np.ndarray, float | None]:
        """The matched rows, at the scale and about the mean that they came with, and their leak.

        The leak is the last reading's, or None if there were too many rows to gauge.
        """
        means = self._advance(self.points, self.points, unit=False)
        centre = self.sizes @ means / len(self.points)
        some = slice(None, None, 1 + len(self.points) // 4096)
        spread = np.linalg.norm(self.points[some] - means[self.codes[some]])

        self._settle(self.moves, 0, means)
        before = self._read(self.moves)
        self.moved = before > self.aim + _SLACK
        if self.moved and (flat := self._try_flattening(self.moves, 0, self.aim + 2 * _SLACK)):
            self.moved, before = False, flat
        leak: float | None = before
        if self.moved:
            self._settle(self.points, 0, means)
            leak = self._move(before)
        else:
            self.points = self.moves
        self.points *= np.float32(spread / (np.linalg.norm(self.points[some]) or 1))
        self.points += centre.astype(np.float32)
        return self.points, leak

    def _read(self, points: np.ndarray) -> float:
        return self.gauge.leak(points, self.aim + _SLACK)

    def _try_flattening(
        self,
        out: np.ndarray,
        step: float,
        leak: float,
        read: Callable[[np.ndarray], float] | None = None,
    ) -> float | None:
        """Switch to flattening if that leaks clearly less than `leak`, and return its reading."""
        if self.flattening or not can_flatten(len(self.sizes) - 1, self.points.shape[1]):
            return None
        self.flattening = True
        self._settle(out, step)
        found = (read or self._read)(out)
        self.flattening = found < leak - _SLACK
        return found if self.flattening else None

    def _move(self, leak: float) -> float | None:
        self._equalise_covariances()
        if len(self.points) > MOST_GAUGED:
            self._find_partners(1)
            self._advance(self.points, self.points, unit=False, step=1)
            self._settle(self.moves, 0)
            vote = partial(self.gauge.neighbors, stride=2)
            leak = vote(self.moves)
            if leak > _SPLIT and not self._try_flattening(self.moves, 0, leak, vote):
                self._settle(self.moves, 0)
            self.points = self.moves
            return None
        trial = np.empty_like(self.points)
        for done in range(_MOST_ROUNDS):
            self._find_partners(self._draws() if done == 0 else 1)
            reached = self._approach(trial, leak)
            if done > 0 and reached > leak - _SLACK:
                break
            self.points, trial, leak = trial, self.points, reached
            if leak <= self.aim + _SLACK:
                break
        return leak

    def _equalise_covariances(self) -> None:
        maps = covariance_maps(self.points, np.split(self.order, self.starts[1:-1]), self.threads)
        stacked = np.concatenate(maps, dtype=np.float32)
        _core.map_rows(self.points, self.order, self.starts, stacked, self.points, self.threads)
        self._advance(self.points, self.points, unit=self.angular)

    def _draws(self) -> int:
        """A mean of several partners is less noisy, but it shows unless classes are even."""
        return 4 if len(self.sizes) == 2 and self.sizes.min() > 0.8 * self.sizes.max() else 1

    def _find_partners(self, draws: int) -> None:
        count = len(self.points)
        cells = (self.points, self.order, self.starts, -(-count // cell_size(count)))
        keys = self.random.integers(2**63, size=2).tolist()
        _core.partition_rows(*cells, keys[0], self.threads)
        _core.transport_rows(*cells, _BLUR, draws, keys[1], self.moves, self.threads)

    def _approach(self, trial: np.ndarray, leak: float) -> float:
        """Leave in `trial` the shortest step that meets the aim, or else the whole step."""
        short, long, unmoved = (0.0, leak), None, leak
        step = min(_FIRST_STEP, 4 * (leak - self.aim))
        for trials_left in reversed(range(_MOST_TRIALS)):
            self._settle(trial, step)
            leak = self._read(trial)
            if step == 1 and leak > self.aim + _SLACK:
                if self._try_flattening(trial, 1, leak):
                    return self._approach(trial, unmoved)
                self._settle(trial, 1)
            excess = leak - self.aim
            if abs(excess) <= _SLACK or (excess > 0 and step == 1) or not trials_left:
                break
            if excess > 0:
                short = step, leak
            else:
                long = step, leak
            if long is None:
                step = 1 if trials_left == 1 else min(1, step + excess / _SLOPE)
            elif trials_left == 1 and excess > 0:
                step = long[0]  # end on the safe side
            elif short[0] == 0:
                step = max(step / 2, step + excess / _SLOPE)
            else:
                step = float(np.interp(self.aim, [long[1], short[1]], [long[0], short[0]]))
        return leak

    def _settle(self, out: np.ndarray, step: float, less: Any = 0) -> None:
        """Write the rows after a step to `out`, centred by class and, if angular, at length 1."""
        means = self._advance(self.points, out, unit=self.angular, step=step, less=less)
        if self.flattening:
            self._advance(out, out, unit=False, less=self.sizes @ means / len(out))
            flatten(out, self._spread_of_known(out, means), self.threads)
            return
        # Centring spoils the lengths and scaling the means, each time by less.
        for _ in range(4 * self.angular):
            if np.linalg.norm(means, axis=1).max() < 0.02:
                break
            means = self._advance(out, out, unit=True, less=means)
        self._advance(out, out, unit=False, less=means)

    def _spread_of_known(self, rows: np.ndarray, means: np.ndarray) -> np.ndarray:
        """The class means less their mean, over the rows whose class is no guess."""
        sizes = self.sizes
        if self.known.any() and not self.known.all():
            members = (self.codes[self.known], np.flatnonzero(self.known))
            choice = sparse.csr_array(
                (np.ones(len(members[0]), np.float32), members), (len(sizes), len(rows))
            )
            sizes = choice.sum(axis=1)
            means = (choice @ rows)[sizes > 0] / sizes[sizes > 0, None]
        return means - np.average(means, axis=0, weights=sizes[sizes > 0])

    def _advance(
        self, source: np.ndarray, out: np.ndarray, *, unit: bool, step: float = 0, less: Any = 0
    ) -> np.ndarray:
        """out = source + step * moves - less[class], at length 1 if `unit`; its class means."""
        sums = np.zeros((len(self.sizes), source.shape[1]))
        steps, shifts = np.full(len(sums), step, np.float32), (sums + less).astype(np.float32)
        _core.advance_rows(
            source, self.moves, self.codes, steps, shifts, unit, out, sums, self.threads
        )
        return sums / self.sizes[:, None]
