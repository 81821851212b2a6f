"""Rows that arrive after a release, one at a time or in batches.

A new row is pooled with earlier rows of its class, and the pool is matched to released rows drawn
at random from all classes. If the new row is like the earlier ones, it is as likely to get any of
the drawn rows, so its result has the same distribution whatever its class. A large batch is then
dealt among itself, which gives it the proof with no such condition.
"""

from typing import NamedTuple

import numpy as np

from fastfair._base.parallel import ordered_map
from fastfair.erasure.classes import by_class, combined
from fastfair.erasure.deal import deal, secret_random
from fastfair.erasure.matching import Listed, cell_size, pair
from fastfair.linalg.lengths import have_unit_length, to_unit_length

PROVED_BATCH = 100  # rows; a smaller batch has too few seats to keep much of each row
_MOST_POOLED = 255  # earlier rows beside a single new one: a millisecond of matching
_JITTER = 0.1  # of the difference between two released rows, so that no row is a copy


class Classed(NamedTuple):
    """Float32 rows before erasure, and the class of each, from 0 up."""

    points: np.ndarray
    classes: np.ndarray


def row_randoms(new: np.ndarray, earlier: np.ndarray, seed: int) -> list[np.random.Generator]:
    """A secret stream for each new row, which does not depend on the other rows of its batch."""
    key = secret_random(seed, earlier[:_MOST_POOLED]).integers(2**63, size=2)
    return [secret_random(seed, key, row) for row in new]


def later_picks(
    new: Classed,
    earlier: Classed,
    released: np.ndarray,
    seed: int,
    threads: int,
    identities: np.ndarray | None = None,
    hidden: np.ndarray | None = None,
) -> np.ndarray:
    """For each new row, the three rows of `released` from which `fresh_rows` makes its result.

    `earlier` must have been made as `new` was, and `released` has the same float32 columns. In a
    small batch each row's draw follows from its row of `identities`, by default its own numbers.
    `hidden` holds any further codes that the proof must cover, such as whose class is a guess.
    """
    count = len(new.points)
    if count >= PROVED_BATCH:
        classes = new.classes if hidden is None else combined([new.classes, hidden], count)
        random = secret_random(
            seed, new.points, classes, earlier.points[:_MOST_POOLED], threads=threads
        )
        # The deal does not hide a batch's make-up. With more peers than new rows, a batch of one
        # class would be steered to where that class's earlier rows happen to be sparse.
        peers = random.permutation(len(earlier.points))[:count]
        pool = Classed(earlier.points[peers], earlier.classes[peers])
        picks = pooled_picks(new, pool, released, random, threads)
        return picks[deal(new.points, released[picks[:, 0]], classes, random, threads)]
    randoms = row_randoms(new.points if identities is None else identities, earlier.points, seed)

    def alone(row: int) -> np.ndarray:
        peers = np.flatnonzero(earlier.classes == new.classes[row])
        # Over all the peers, every new row would be steered by the same sampling noise.
        peers = randoms[row].choice(peers, min(len(peers) // 2, _MOST_POOLED), replace=False)
        one = Classed(new.points[[row]], np.zeros(1, int))
        pool = Classed(earlier.points[peers], np.zeros(len(peers), int))
        return pooled_picks(one, pool, released, randoms[row], 1)[0]

    return np.array(list(ordered_map(alone, range(count), threads)), int).reshape(count, 3)


def pooled_picks(
    new: Classed, earlier: Classed, released: np.ndarray, random: np.random.Generator, threads: int
) -> np.ndarray:
    """The picks that the pooling alone gives, for all the new rows at once."""
    count, peers = len(new.points), np.isin(earlier.classes, new.classes)
    points = np.concatenate([new.points, earlier.points[peers]])
    classes = np.concatenate([new.classes, earlier.classes[peers]])
    sizes = np.bincount(classes)
    drawn = [random.choice(len(released), size, replace=size > len(released)) for size in sizes]
    rows, seats = pair(
        Listed(points, by_class(classes, random.permutation(len(points)))),
        Listed(released, np.concatenate(drawn)),
        sizes,
        cell_size(len(points)),
        threads,
    )
    picks = random.integers(len(released), size=(count, 3))
    picks[:, 2] = (picks[:, 1] + 1 + picks[:, 2] % max(len(released) - 1, 1)) % len(released)
    picks[rows[rows < count], 0] = seats[rows < count]
    return picks


def fresh_rows(released: np.ndarray, picks: np.ndarray) -> np.ndarray:
    """The first picked row, moved a little along the difference between the other two."""
    rows = released[picks[:, 0]] + _JITTER * (released[picks[:, 1]] - released[picks[:, 2]])
    return to_unit_length(rows) if have_unit_length(released) else rows
