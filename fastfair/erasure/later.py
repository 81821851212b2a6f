"""Rows that arrive after a release, one at a time or in batches.

Each class of a batch is matched, one to one, to released rows that are drawn independently from all
classes. So the results say nothing of the classes, nor of which rows came in one batch.

A few rows would have too few draws to choose from. Each is then matched in a pool of earlier rows
of its class. If it is like them, it is as likely to get any of the draws, whatever its class.
"""

from typing import NamedTuple

import numpy as np

from fastfair._base.parallel import ordered_map
from fastfair.erasure.classes import by_class, combined
from fastfair.erasure.deal import secret_random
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
    released: Listed,
    seed: int,
    threads: int,
    identities: np.ndarray | None = None,
    hidden: np.ndarray | None = None,
) -> np.ndarray:
    """For each new row, the three released rows from which `fresh_rows` makes its result.

    `earlier` must have been made as `new` was. In a small batch each row's draw follows from its
    row of `identities`, by default its own numbers. `hidden` holds any further codes that the proof
    must cover, such as whose class is a guess.
    """
    count = len(new.points)
    if count >= PROVED_BATCH:
        classes = combined([new.classes] if hidden is None else [new.classes, hidden], count)
        secrets = new.points, classes, earlier.points[:_MOST_POOLED]
        random = secret_random(seed, *secrets, threads=threads)
        return _matched(Classed(new.points, classes), released, random, threads)
    randoms = row_randoms(new.points if identities is None else identities, earlier.points, seed)

    def alone(row: int) -> np.ndarray:
        peers = np.flatnonzero(earlier.classes == new.classes[row])
        # Over all the peers, every new row would be steered by the same sampling noise.
        peers = randoms[row].choice(peers, min(len(peers) // 2, _MOST_POOLED), replace=False)
        pool = np.vstack([new.points[row], earlier.points[peers]])
        return _matched(Classed(pool, np.zeros(len(pool), int)), released, randoms[row], 1)[0]

    return np.array(list(ordered_map(alone, range(count), threads)), int).reshape(count, 3)


def _matched(
    rows: Classed, released: Listed, random: np.random.Generator, threads: int
) -> np.ndarray:
    """For each row, its match among its class's draws, and two different rows at random."""
    count, offered = len(rows.points), len(released.rows)
    # With replacement, or two results that are nearly equal would have to be of different classes.
    places = random.integers(offered, size=(count, 3))
    places[:, 2] = (places[:, 1] + 1 + places[:, 2] % max(offered - 1, 1)) % offered
    picks = released.rows[places]
    order, seats = pair(
        Listed(rows.points, by_class(rows.classes, random.permutation(count))),
        Listed(released.matrix, picks[:, 0]),
        np.bincount(rows.classes),
        cell_size(count),
        threads,
    )
    picks[order, 0] = seats
    return picks


def fresh_rows(released: np.ndarray, picks: np.ndarray) -> np.ndarray:
    """The first picked row, moved a little along the difference between the other two."""
    rows = released[picks[:, 0]] + _JITTER * (released[picks[:, 1]] - released[picks[:, 2]])
    return to_unit_length(rows) if have_unit_length(released[picks[:8].ravel()]) else rows
