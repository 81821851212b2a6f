"""Pairs two lists of rows one to one, so that partners lie close."""

from typing import NamedTuple

import numpy as np

from fastfair import _core


class Listed(NamedTuple):
    """Some rows of a float32 matrix. A row may be listed more than once."""

    matrix: np.ndarray
    rows: np.ndarray


def cell_size(count: int) -> int:
    """Rows in one assignment problem. Time for each row grows with it, and so does closeness.

    From 2,048 down to 256 costs about 0.02 of F1, which only large inputs pay.
    """
    return int(np.clip(2**24 // max(count, 1), 256, 2048))


def leading_columns(sample: np.ndarray) -> int:
    """How many of the first columns hold half of the variance: few, in an embedding's order."""
    variances = np.cumsum(sample.var(axis=0)) if len(sample) else np.zeros(1)
    return min(int(np.searchsorted(variances, variances[-1] / 2) // 32 + 1) * 32, sample.shape[1])


def pair(
    left: Listed, right: Listed, sizes: np.ndarray, cell: int, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Both lists, reordered so that equal places hold partners.

    The lists are cut into stretches of the given sizes, and partners share a stretch. Shifting all
    the rows of one stretch changes nothing.
    """
    ours, theirs = left.rows.astype(np.int32), right.rows.astype(np.int32)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    leading = leading_columns(right.matrix[theirs[:: 1 + len(theirs) // 256]])
    _core.match_rows(left.matrix, ours, right.matrix, theirs, starts, cell, leading, threads)
    return ours, theirs
