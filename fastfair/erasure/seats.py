"""The rows that are released. They decide what erasure costs, and have no part in the proof.

A seat may draw any class, so it should suit a node of each. The classes are first laid over each
other. Where they still lie apart, a seat is a blend of a team with a row from each.
"""

import numpy as np
from scipy import sparse

from fastfair import _core
from fastfair._base import native
from fastfair._base.parallel import for_chunks
from fastfair.attributes import Attributes
from fastfair.erasure.teams import make_teams
from fastfair.linalg.lengths import lengths
from fastfair.linalg.lowrank import LowRank
from fastfair.spectral import SparseProduct

_MOST_AVERAGED = 16_384  # rows of a class; their mean is then right to under 1% of the spread


def level(points: np.ndarray, classes: np.ndarray, emphasis: float, threads: int) -> np.ndarray:
    """Take out, in place, each class's offset from the centre, and weight the columns.

    Returns the weights: each column's spread, against the mean, to the power `emphasis`.
    """
    count, sizes = len(points), np.bincount(classes)
    # Some thousands of a class's rows give its mean well enough.
    used = np.flatnonzero(np.random.default_rng(0).random(count) * sizes[classes] < _MOST_AVERAGED)
    counted = np.bincount(classes[used], minlength=len(sizes)).clip(1)[:, None]
    summing = sparse.csr_array(
        (np.ones(len(used), np.float32), (classes[used], used)), (len(sizes), count)
    )
    offsets = SparseProduct(summing, threads) @ points / counted
    offsets -= sizes @ offsets / count
    # James and Stein's shrinking: an offset that chance explains stays, or a class of one would
    # lose its whole row.
    sample = slice(None, None, 1 + count // 1024)
    offsets *= (1 - points[sample].var(axis=0).sum() / counted / lengths(offsets) ** 2).clip(0)
    shifts = offsets.astype(np.float32)
    spreads = (points[sample] - shifts[classes[sample]]).std(axis=0)
    weights = (spreads / max(spreads.mean(), 1e-18)).clip(0.25, 4) ** np.float32(emphasis)

    def apply(at: slice) -> None:
        points[at] -= shifts[classes[at]]
        points[at] *= weights

    for_chunks(apply, count, threads)
    return weights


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
    if not (blend and classes.any()):
        return points.copy()
    centre = points[:: 1 + len(points) // 4096].mean(axis=0)
    seats = native.aligned_floats(*points.shape)
    averaging, team_of = make_teams(points, classes, seats, random, threads)
    _core.blend_rows(points, native.csr32(averaging), team_of, centre, blend, seats, threads)
    return seats
