"""AUCs with their uncertainty, pooled over repeated splits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# Each end of a 90% interval is a 95% bound, and a verdict rests on one end at a time.
_Z = 1.6449


@dataclass(frozen=True)
class Estimate:
    """An AUC and its 90% interval. `noise` is its standard error if the vectors are blind."""

    auc: float
    low: float
    high: float
    noise: float


class Trial(NamedTuple):
    """One test set's figures: an entry for each group against the rest, then one for their mean."""

    auc: np.ndarray
    variance: np.ndarray
    blind_variance: np.ndarray


def score_trial(scores: np.ndarray, members: np.ndarray) -> Trial:
    """AUCs of the columns of `scores`, with DeLong's variances. Each column needs both classes."""
    groups = members.shape[1]
    aucs, variances, blind = np.zeros((3, groups))
    mean_influence = np.zeros(len(scores))
    columns = zip(np.ascontiguousarray(scores.T), np.ascontiguousarray(members.T), strict=True)
    for group, (score, inside) in enumerate(columns):
        _, level = np.unique(score, return_inverse=True)
        hits, misses = np.bincount(level, inside), np.bincount(level, ~inside)
        positives, negatives = hits.sum(), misses.sum()
        # Each row's share of correctly ordered pairs; either class's mean of it is the AUC.
        beats = ((np.cumsum(misses) - misses / 2) / negatives)[level]
        beaten = (1 - (np.cumsum(hits) - hits / 2) / positives)[level]
        area = beats[inside].mean()
        influence = np.where(inside, (beats - area) / positives, (beaten - area) / negatives)
        mean_influence += influence / groups
        aucs[group], variances[group] = area, np.square(influence).sum()
        blind[group] = (len(score) + 1) / (12 * positives * negatives)
    aucs = np.append(aucs, aucs.mean())
    variances = np.append(variances, np.square(mean_influence).sum())
    blind = np.append(blind, blind.mean() / groups)
    # DeLong's estimate can be zero by luck on a few rows, so the exact blind variance is a floor.
    return Trial(aucs, np.maximum(variances, 4 * aucs * (1 - aucs) * blind), blind)


def pool(trials: list[Trial]) -> list[Estimate]:
    """The mean of trials on random halves of the same rows.

    Two halves share half their rows, so their AUCs correlate by 1/2: repeats can remove only
    half the variance, the part that comes from the choice of split.
    """
    aucs, variances, blind = np.mean(trials, axis=0)
    remaining = (1 + 1 / len(trials)) / 2
    margins = _Z * np.sqrt(remaining * variances)
    table = [
        aucs,
        (aucs - margins).clip(0),
        (aucs + margins).clip(0, 1),
        np.sqrt(remaining * blind),
    ]
    return [Estimate(*row) for row in np.transpose(table).tolist()]
