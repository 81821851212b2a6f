"""The rows that are released. They decide what erasure costs, and have no part in the proof.

A seat may draw any class, so it should suit a node of each. Where the classes lie apart, it is a
blend of a team: one row of the largest class, and the partner of that row in each of the others.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastfair._base.native import aligned_floats
from fastfair._base.parallel import for_chunks
from fastfair.attributes import Attributes
from fastfair.erasure.classes import by_class
from fastfair.erasure.matching import Listed, cell_size, pair
from fastfair.linalg.lowrank import LowRank
from fastfair.spectral import SparseProduct

# A class's weight in a team is its share to this power. At 1 the smaller classes pay most of the
# price; at 1/4 large and small lose about alike.
_WEIGHT_POWER = 0.25
_MOST_TEAMS_JOINED = 4  # by one row, which keeps the work linear however many classes there are
_MOST_TURNED = 8  # classes; each costs two dense factorisations
_TURNING_ROWS = 2048
_TURNING_ROUNDS = 2  # more gained nothing
_STEADINESS = 0.3  # pull towards no turn at all, which keeps sampling noise from turning a class


class Teams(NamedTuple):
    """Row `members[i]` is in the team `numbers[i]`, and `of_row` is one team of each row."""

    members: np.ndarray
    numbers: np.ndarray
    of_row: np.ndarray


def lengths(rows: np.ndarray) -> np.ndarray:
    """The rows' lengths as a column, kept above zero so that one can divide by them."""
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None].clip(1e-18)


def level(points: np.ndarray, classes: np.ndarray, threads: int) -> None:
    """Take out, in place, each class's offset from the centre."""
    count, sizes = len(points), np.bincount(classes)
    offsets = SparseProduct(_membership(classes).T.tocsr(), threads) @ points / sizes[:, None]
    offsets -= sizes @ offsets / count
    # James and Stein's shrinking: an offset that chance explains stays, or a class of one would
    # lose its whole row.
    chance = points[:: 1 + count // 1024].var(axis=0).sum() / sizes[:, None]
    offsets *= (1 - chance / lengths(offsets) ** 2).clip(0)
    shifts = offsets.astype(np.float32)
    if shifts.any():
        for_chunks(
            lambda at: np.subtract(points[at], shifts[classes[at]], points[at]), count, threads
        )


def detrended(rows: np.ndarray, classes: np.ndarray, attributes: Attributes) -> np.ndarray:
    """The rows less their trend along each number inside its bins, where the deal hides nothing."""
    numbers = [attribute for attribute in attributes if attribute.kind != "groups"]
    if not numbers:
        return rows
    values = Attributes(numbers).design()[0][:, : len(numbers)].toarray()
    ranks = [np.searchsorted(np.sort(column), column) / len(rows) for column in values.T]
    present = np.column_stack([number.present for number in numbers] * 2)
    trends = LowRank.projection(_membership(classes)) @ (
        np.column_stack([values, *ranks]) * present
    )
    # What is left of a number that is constant in each bin is rounding.
    trends = trends[:, np.abs(trends).max(axis=0) > 1e-5]
    within = LowRank.projection(trends)
    return rows - trends.astype(rows.dtype) @ within.coefficients(trends.T @ rows).astype(
        rows.dtype
    )


def _membership(classes: np.ndarray) -> sparse.csr_array:
    count = len(classes)
    return sparse.csr_array((np.ones(count, np.float32), classes, np.arange(count + 1)))


def blended(
    points: np.ndarray, classes: np.ndarray, blend: float, random: np.random.Generator, threads: int
) -> np.ndarray:
    """A seat for each row, the share `blend` of the way from that row to the mean of its team."""
    count, sizes = len(points), np.bincount(classes)
    if not blend or len(sizes) < 2:
        return points.copy()
    rows = np.split(by_class(classes, random.permutation(count)), np.cumsum(sizes[:-1]))
    rows.sort(key=len, reverse=True)
    centre = points[rows[0][:_TURNING_ROWS]].mean(axis=0)
    seats, own = aligned_floats(*points.shape), np.empty((count, 1), np.float32)

    def centred(at: slice) -> None:
        own[at] = lengths(np.subtract(points[at], centre, seats[at]))

    for_chunks(centred, count, threads)
    for others in rows[1:_MOST_TURNED]:
        _turn(seats, rows[0], others, threads)
    teams = _teams(seats, rows, random, threads)

    weights = (sizes[classes[teams.members]] ** _WEIGHT_POWER).astype(np.float32)
    weights *= blend / np.bincount(teams.numbers, weights)[teams.numbers]
    averaging = sparse.csr_array((weights, (teams.numbers, teams.members)), (len(rows[0]), count))
    means = SparseProduct(averaging, threads) @ points
    reach = (1 - blend) * own + (averaging @ own)[teams.of_row]

    def mix(at: slice) -> None:
        mixed = means[teams.of_row[at]]
        mixed += (1 - blend) * points[at]
        mixed -= centre
        # A mean is shorter than its parts, and models downstream expect the usual spread.
        mixed *= reach[at] / lengths(mixed)
        np.add(mixed, centre, seats[at])

    for_chunks(mix, count, threads)
    return seats


def _turn(points: np.ndarray, leaders: np.ndarray, others: np.ndarray, threads: int) -> None:
    """Rotate the other rows, in place, to lie on the leaders as well as they can (Procrustes).

    Classes with few links between them fill different directions, so that their nearest rows are
    strangers. Once turned, rows that are close get partners that are close. The turn only serves
    to find partners.
    """
    width, size = points.shape[1], min(len(leaders), _TURNING_ROWS)
    if len(others) < 2 * width:  # too few to tell a rotation from noise
        return
    fixed, moved = points[leaders[:size]], points[np.resize(others, size)]
    turn, every = np.eye(width, dtype=np.float32), np.arange(size)
    for _ in range(_TURNING_ROUNDS):
        pairs = pair(
            Listed(moved @ turn, every), Listed(fixed, every), np.array([size]), 256, threads
        )
        cross = moved[pairs[0]].T @ fixed[pairs[1]]
        cross[np.diag_indices(width)] += _STEADINESS * np.linalg.norm(cross) / np.sqrt(width)
        left, _, right = np.linalg.svd(cross)
        turn = left @ right
    ordered = np.sort(others)

    def apply(at: slice) -> None:
        points[ordered[at]] = points[ordered[at]] @ turn

    for_chunks(apply, len(others), threads)


def _teams(
    points: np.ndarray, rows: list[np.ndarray], random: np.random.Generator, threads: int
) -> Teams:
    """`rows` holds each class's rows in random order, the largest class first."""
    leaders, others = rows[0], rows[1:]
    sizes = np.minimum(len(leaders), [_MOST_TEAMS_JOINED * len(each) for each in others])
    offered = [random.choice(leaders, size, replace=False) for size in sizes]
    joining, led = pair(
        Listed(points, np.concatenate(list(map(np.resize, others, sizes)))),
        Listed(points, np.concatenate(offered)),
        sizes,
        cell_size(len(points)) // 2,
        threads,
    )
    of_row = np.empty(len(points), np.int32)
    of_row[leaders] = np.arange(len(leaders))
    of_row[joining] = of_row[led]
    return Teams(np.append(leaders, joining), of_row[np.append(leaders, led)], of_row)
