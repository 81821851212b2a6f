"""Gives every group the same distribution of scores, after training.

What is matched is the logistic function of a class's lead over its best rival, which for two
classes is its probability. Both functions return new logits and a mask of the rows matched.
"""

import numpy as np
from scipy.special import expit, logit

from fastfair.erasure.quantiles import follow_quantiles, match_quantiles
from fastfair.gnn.groups import LEAST_GROUP, count_groups, pooled
from fastfair.gnn.targets import Targets

_LEAST_PART = 100
_ROUNDS = 12
_SURE = 30.0  # beyond this lead a probability rounds to 0 or 1


def _parts(groups: np.ndarray, targets: Targets) -> list[np.ndarray]:
    """The rows that training saw and the rest, or all as one if either part is small.

    The seen rows are scored more confidently and may be a biased sample, so a gap that is closed
    over all nodes would not be closed among those still to be decided.
    """
    seen = np.zeros(len(groups), bool)
    seen[targets.seen] = True
    parts = [np.flatnonzero(part & (groups >= 0)) for part in (seen, ~seen)]
    return parts if min(map(len, parts)) >= _LEAST_PART else [np.flatnonzero(groups >= 0)]


def match_parity(
    logits: np.ndarray, groups: np.ndarray, targets: Targets, judged: list[int], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Predict each `judged` class equally often in all groups."""
    logits, matched = logits.copy(), np.zeros(len(groups), bool)
    for rows in _parts(groups, targets):
        codes = pooled(groups, rows)
        rows = rows[codes[rows] >= 0]
        if count_groups(codes[rows]) > 1:
            logits[rows], matched[rows] = _level(logits[rows], codes[rows], judged, seed), True
    return logits, matched


def _level(logits: np.ndarray, groups: np.ndarray, judged: list[int], seed: int) -> np.ndarray:
    """Matching one class disturbs the other classes, less in each round."""
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    for _ in range(_ROUNDS):
        for code in judged:
            rivals, leads = _leads(logits, code)
            logits[:, code] = rivals + logit(match_quantiles(expit(leads), groups, seed))
        decided = logits.argmax(axis=1)
        rates = np.array([np.bincount(groups, decided == code) / sizes for code in judged])
        if np.ptp(rates, axis=1).max() <= max(0.002, 2 / sizes.min()):
            break
    return logits


def match_opportunity(
    logits: np.ndarray, groups: np.ndarray, targets: Targets, positive: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Find the `positive` class equally often in all groups.

    The distributions to match are those of the true positives, who are unknown where it matters.
    So each node counts by its chance of being one, given its score and group. That is steadier
    than fitting on the labelled positives alone, whose scores are a different sample.
    """
    deserving = np.full(len(groups), np.nan)
    deserving[targets.seen] = targets.codes[targets.seen] == positive
    codes = pooled(groups, np.flatnonzero(deserving == 1))
    if count_groups(codes) < 2:
        return logits, np.zeros(len(groups), bool)
    rivals, leads = _leads(logits, positive)
    order = np.lexsort((leads, codes))[np.count_nonzero(codes < 0) :]
    members = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    chances = np.zeros(len(groups))
    for rows in members:
        chances[rows] = _calibrated(leads[rows], deserving[rows])

    logits, rng = logits.copy(), np.random.default_rng(seed)
    for part in _parts(codes, targets):
        in_part = np.bincount(part, minlength=len(groups)) > 0
        moving = [rows[in_part[rows]] for rows in members]
        samples = []
        for rows, everyone in zip(moving, members, strict=True):
            fitted = rows if chances[rows].sum() >= LEAST_GROUP else everyone
            samples.append(_weighted_quantiles(leads[fitted], chances[fitted]))
        owners = np.repeat(np.arange(len(samples)), list(map(len, samples)))
        matched = logit(match_quantiles(expit(np.concatenate(samples)), owners, seed))
        for owner, (rows, sample) in enumerate(zip(moving, samples, strict=True)):
            # A score beyond its group's sample moves as far as the end of the sample does.
            inside = leads[rows].clip(sample[0], sample[-1])
            moved = follow_quantiles(inside, sample, matched[owners == owner], rng) - inside
            logits[rows, positive] = rivals[rows] + leads[rows] + moved
    return logits, codes >= 0


def _calibrated(leads: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The chance of outcome 1 at each of the sorted leads, from the outcomes that are not NaN."""
    from scipy.optimize import isotonic_regression

    known = ~np.isnan(outcomes)
    knots, places, counts = np.unique(leads[known], return_inverse=True, return_counts=True)
    shares = np.bincount(places, outcomes[known]) / counts
    return np.interp(leads, knots, isotonic_regression(shares, weights=counts).x)


def _weighted_quantiles(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of sorted values: one for each unit of weight, evenly spaced."""
    total = weights.sum()
    count = max(LEAST_GROUP, round(total))
    return values[np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) * total / count)]


def _leads(logits: np.ndarray, code: int) -> tuple[np.ndarray, np.ndarray]:
    """The logit of a class's best rival, and its lead over that: it is predicted if that is > 0."""
    rivals = np.delete(logits, code, axis=1).max(axis=1)
    return rivals, (logits[:, code] - rivals).clip(-_SURE, _SURE)
