"""Teams: a row of the largest class, the leader, with a partner from each of the other classes.

Classes with few links between them fill different directions, so that their nearest rows are
strangers. Good partners are then those that keep neighbourhoods together: if two rows are close, so
are their partners. That is the Gromov-Wasserstein problem, and two cheap steps approach it.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastfair._base.parallel import for_chunks
from fastfair.erasure.classes import by_class
from fastfair.erasure.matching import Listed, cell_size, leading_columns, pair
from fastfair.linalg.lengths import lengths
from fastfair.linalg.neighbors import nearest
from fastfair.spectral import SparseProduct

# A class's weight in a team is its share to this power. At 1 the smaller classes pay most of the
# price; at 1/8 large and small lose about alike.
_WEIGHT_POWER = 0.125
_MOST_TEAMS_JOINED = 4  # by one row, which keeps the work linear however many classes there are
_ROUGH_CELL = 256  # for pairings that only prepare a later one
_MOST_TURNED = 8  # classes; each costs two dense factorisations
_TURNING_ROWS = 1536  # twelve for each of the default 128 columns
_TURNING_ROUNDS = 2  # more gained nothing
_STEADINESS = 0.3  # pull towards no turn at all, which keeps sampling noise from turning a class
_NEIGHBOURS = 10  # the lists that erasure should keep are about this long
_MOST_COMPARED = 2**26  # pairs of rows; more would take longer than embedding them


class Teams(NamedTuple):
    """A matrix that gives each team's weighted mean, and one team of each row."""

    averaging: sparse.csr_array
    of_row: np.ndarray


def make_teams(
    points: np.ndarray,
    classes: np.ndarray,
    scratch: np.ndarray,
    random: np.random.Generator,
    threads: int,
) -> Teams:
    """`scratch` has the shape of `points`, and is overwritten."""
    count, sizes = len(points), np.bincount(classes)
    rows = np.split(by_class(classes, random.permutation(count)), np.cumsum(sizes[:-1]))
    rows.sort(key=len, reverse=True)
    weights = (sizes**_WEIGHT_POWER).astype(np.float32)[classes]
    for place, others in enumerate(rows[1:], 1):
        if place < _MOST_TURNED and len(others) >= 2 * points.shape[1]:  # or the turn is noise
            _turn(points, rows[0], others, scratch, threads)
        else:
            scratch[others] = points[others]
    if sizes @ sizes <= _MOST_COMPARED:
        rough = _paired(scratch, points, rows, weights, _ROUGH_CELL, random, threads)
        points = scratch = _with_neighbours_partners(
            points - points.mean(axis=0), rows, rough, threads
        )
    return _paired(scratch, points, rows, weights, cell_size(count) // 2, random, threads)


def _turn(
    points: np.ndarray, leaders: np.ndarray, others: np.ndarray, turned: np.ndarray, threads: int
) -> None:
    """Rotate the other rows, into `turned`, to lie close to the leaders (Procrustes)."""
    width, size = points.shape[1], min(len(leaders), _TURNING_ROWS)
    fixed, moved = points[leaders[:size]], points[np.resize(others, size)]
    fixed -= fixed.mean(axis=0)
    moved -= moved.mean(axis=0)
    turn, every = np.eye(width, dtype=np.float32), np.arange(size)
    for _ in range(_TURNING_ROUNDS):
        both = Listed(moved @ turn, every), Listed(fixed, every)
        ours, theirs = pair(*both, np.array([size]), _ROUGH_CELL, threads)
        cross = moved[ours].T @ fixed[theirs]
        cross[np.diag_indices(width)] += _STEADINESS * np.linalg.norm(cross) / np.sqrt(width)
        left, _, right = np.linalg.svd(cross)
        turn = left @ right
    ordered = np.sort(others)

    def apply(at: slice) -> None:
        turned[ordered[at]] = points[ordered[at]] @ turn

    for_chunks(apply, len(others), threads)


def _with_neighbours_partners(
    points: np.ndarray, rows: list[np.ndarray], teams: Teams, threads: int
) -> np.ndarray:
    """Each row plus the mean partner of its nearest neighbours, which is the partner it wants."""
    count = len(points)
    lists = np.tile(np.arange(count)[:, None], _NEIGHBOURS)
    leading = leading_columns(points[:: 1 + count // 256])
    for members in rows[:_MOST_TURNED]:
        near = nearest(points[members, :leading], _NEIGHBOURS, threads=threads)[0]
        lists[members, : near.shape[1]] = np.where(near < 0, members[:, None], members[near])
    starts = np.arange(count + 1) * _NEIGHBOURS
    summing = sparse.csr_array(
        (np.ones(lists.size, np.float32), lists.ravel(), starts), (count,) * 2
    )
    partners = (SparseProduct(teams.averaging, threads) @ points)[teams.of_row]
    partners -= teams.averaging[teams.of_row, np.arange(count)][:, None] * points
    wanted = SparseProduct(summing, threads) @ partners
    own = lengths(points)
    wanted *= own / lengths(wanted)
    wanted += points
    wanted *= own / lengths(wanted)
    return wanted


def _paired(
    joiners: np.ndarray,
    points: np.ndarray,
    rows: list[np.ndarray],
    weights: np.ndarray,
    cell: int,
    random: np.random.Generator,
    threads: int,
) -> Teams:
    """`rows` holds each class's rows in random order, the largest class first.

    The leaders are looked up in `points`, and the others in `joiners`.
    """
    leaders, others = rows[0], rows[1:]
    sizes = np.minimum(len(leaders), [_MOST_TEAMS_JOINED * len(each) for each in others])
    offered = [random.choice(leaders, size, replace=False) for size in sizes]
    joining, led = pair(
        Listed(joiners, np.concatenate(list(map(np.resize, others, sizes)))),
        Listed(points, np.concatenate(offered)),
        sizes,
        cell,
        threads,
    )
    of_row = np.empty(len(points), np.int32)
    of_row[leaders] = np.arange(len(leaders))
    of_row[joining] = of_row[led]
    members, numbers = np.append(leaders, joining), of_row[np.append(leaders, led)]
    shares = (weights[members] / np.bincount(numbers, weights[members])[numbers]).astype(np.float32)
    return Teams(
        sparse.csr_array((shares, (numbers, members)), (len(leaders), len(points))), of_row
    )
