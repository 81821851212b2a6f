"""The rows that are released. They decide what erasure costs, and have no part in the proof.

A seat may draw any class, so it should suit a node of each. The classes are first laid over each
other. Where they still lie apart, a seat is a blend of a team with a row from each.
"""

import numpy as np
from scipy import sparse

from fastfair._base.native import aligned_floats
from fastfair._base.parallel import for_chunks
from fastfair.attributes import Attributes
from fastfair.erasure.matching import lengths
from fastfair.erasure.teams import make_teams
from fastfair.linalg.lowrank import LowRank
from fastfair.spectral import SparseProduct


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
    count = len(points)
    if not (blend and classes.any()):
        return points.copy()
    centre = points[:: 1 + count // 4096].mean(axis=0)
    seats, own = aligned_floats(*points.shape), np.empty((count, 1), np.float32)

    def centred(at: slice) -> None:
        own[at] = lengths(np.subtract(points[at], centre, seats[at]))

    for_chunks(centred, count, threads)
    averaging, team_of = make_teams(classes, seats, random, threads)
    averaging *= np.float32(blend)
    means = SparseProduct(averaging, threads) @ points
    reach = (1 - blend) * own + (averaging @ own)[team_of]

    def mix(at: slice) -> None:
        mixed = means[team_of[at]]
        mixed += (1 - blend) * points[at]
        mixed -= centre
        # A mean is shorter than its parts, and models downstream expect the usual spread.
        mixed *= reach[at] / lengths(mixed)
        np.add(mixed, centre, seats[at])

    for_chunks(mix, count, threads)
    return seats
