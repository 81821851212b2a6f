"""What an attacker's scores achieve, with its uncertainty, pooled over repeated splits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, betaincinv, ndtr, ndtri

from fastfair.auditing.scores import Ranking

BOUND = 1.6449  # each end of a 90% interval is a 95% bound, and a verdict rests on one at a time
_FALSE_ALARM_RATES = np.array([0.001, 0.01])  # usual in tests of membership inference


@dataclass(frozen=True)
class Estimate:
    """An AUC and its 90% interval. `noise` is its standard error if the vectors are blind."""

    auc: float
    low: float
    high: float
    noise: float

    @property
    def gain(self) -> float:
        """The distance from 0.5. An attacker who is always wrong need only invert the answers."""
        return abs(self.auc - 0.5)

    @property
    def least_gain(self) -> float:
        return max(self.low - 0.5, 0.5 - self.high)

    @property
    def most_gain(self) -> float:
        return max(self.high - 0.5, 0.5 - self.low)

    @property
    def luck(self) -> float:
        """The chance that blind vectors give as large a gain."""
        return float(2 * ndtr(-self.gain / self.noise))


@dataclass(frozen=True)
class Exposure:
    """The members of a group whom an attacker picks out while accusing hardly anyone else.

    Attributes:
        found: Their share of the group.
        false_alarms: The share of everyone else that is picked with them, at most.
        gain: The AUC, less 0.5, of a leak that finds as many and is spread evenly over the group.
        least_gain: Its lower 95% bound.
        luck: The chance that blind vectors give away as many.
    """

    found: float
    false_alarms: float
    gain: float
    least_gain: float
    luck: float


class Trial(NamedTuple):
    """One test set's figures. The last axis is for each set of people against everyone else."""

    auc: np.ndarray  # with one more entry: the mean of the main groups
    variance: np.ndarray
    blind_variance: np.ndarray
    found: np.ndarray  # (end of the ranking, false-alarm rate, set)
    positives: np.ndarray
    negatives: np.ndarray


def score_trial(scores: np.ndarray, members: np.ndarray, main: int) -> Trial:
    """Judge each column of `scores`, of which the first `main` are of the main groups."""
    aucs, variances, found = [], [], []
    mean_influence = np.zeros(len(scores))
    columns = zip(np.ascontiguousarray(scores.T), np.ascontiguousarray(members.T), strict=True)
    for place, (score, inside) in enumerate(columns):
        ranking = Ranking(score, inside)
        aucs.append(ranking.auc)
        variances.append(ranking.variance)
        mean_influence += ranking.influence * (place < main) / main
        allowed = np.floor(_FALSE_ALARM_RATES * ranking.misses.sum())[:, None]
        ends = [(ranking.hits[::step], ranking.misses[::step]) for step in (-1, 1)]
        found.append([(np.cumsum(misses) <= allowed) @ hits for hits, misses in ends])
    positives, negatives = members.sum(axis=0), (~members).sum(axis=0)
    blind = (len(scores) + 1) / (12 * positives * negatives)
    # One group's AUC follows from the others', so their mean has one degree of freedom less.
    blind = np.append(blind, blind[:main].mean() / max(1, main - 1))
    auc = np.append(aucs, np.mean(aucs[:main]))
    # DeLong's estimate can be zero by luck on a few rows, so the exact blind variance is a floor.
    variance = np.maximum(
        np.append(variances, mean_influence @ mean_influence), 4 * auc * (1 - auc) * blind
    )
    return Trial(auc, variance, blind, np.moveaxis(np.array(found), 0, -1), positives, negatives)


def mean_trial(trials: list[Trial]) -> Trial:
    return Trial(*(np.mean(each, axis=0) for each in zip(*trials, strict=True)))


def estimates(trial: Trial, spread: float) -> list[Estimate]:
    """The AUCs, whose variance is `spread` times that of a single test set."""
    margins = BOUND * np.sqrt(spread * trial.variance)
    ends = np.clip([trial.auc - margins, trial.auc + margins], 0, 1)
    table = np.transpose([trial.auc, *ends, np.sqrt(spread * trial.blind_variance)])
    return [Estimate(*row) for row in table.tolist()]


def exposures(trial: Trial) -> list[Exposure]:
    """For each set, the most telling of the ends of its ranking. Repeats count as one test."""
    hits, positives, negatives = trial.found, trial.positives, trial.negatives
    allowed = np.floor(_FALSE_ALARM_RATES[:, None] * negatives)
    alarms = np.broadcast_to((allowed + 1) / (negatives + 1), hits.shape)
    found = hits / positives
    low = np.where(hits > 0, betaincinv(hits, positives - hits + 1, ndtr(-BOUND)), 0)
    # Two normal distributions that far apart have this AUC.
    gains = [ndtr((ndtri(rate) - ndtri(alarms)) / np.sqrt(2)) - 0.5 for rate in (found, low)]
    luck = np.where(hits > 0, betainc(hits, allowed + 1, positives / (positives + negatives)), 1)
    luck = np.minimum(1, luck * hits[..., 0].size)
    table = np.reshape([found, alarms, *gains, luck], (5, -1, len(positives)))
    best = table[:, table[3].argmax(axis=0), np.arange(len(positives))]
    return [Exposure(*row) for row in best.T.tolist()]
