"""The few formulas that every part of the audit shares."""

import numpy as np


class Ranking:
    """How many positives (`hits`) and negatives (`misses`) have each score, from the lowest up.

    `auc` is the chance that a positive outscores a negative, ties counting half, and `variance`
    is DeLong's estimate for it. Both are NaN unless there are rows of both kinds.
    """

    def __init__(self, scores: np.ndarray, positive: np.ndarray) -> None:
        _, level = np.unique(scores, return_inverse=True)
        hits, misses = np.bincount(level, positive), np.bincount(level, ~positive)
        self.hits, self.misses = hits, misses
        positives, negatives = hits.sum() or np.nan, misses.sum() or np.nan
        # Each row's share of correctly ordered pairs; either kind's mean of it is the AUC.
        beats = (np.cumsum(misses) - misses / 2) / negatives
        beaten = 1 - (np.cumsum(hits) - hits / 2) / positives
        self.auc = area = float(hits @ beats / positives)
        self.influence = np.where(
            positive, ((beats - area) / positives)[level], ((beaten - area) / negatives)[level]
        )
        self.variance = float(self.influence @ self.influence)


def auc(scores: np.ndarray, positive: np.ndarray) -> float:
    """The chance that a positive outscores a negative, ties counting half; NaN without both."""
    return Ranking(scores, positive).auc


def in_range(vectors: np.ndarray) -> np.ndarray:
    """`vectors`, scaled by a power of two if their fourth powers could overflow or vanish."""
    exponent = np.frexp(max(vectors.max(), -vectors.min()))[1]
    return vectors if abs(exponent) < 20 else np.ldexp(vectors, -exponent)
