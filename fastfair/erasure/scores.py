"""One column of scores. Sorting is the exact matching there, and keeps the order in each class."""

import numpy as np
from scipy.special import ndtr, ndtri

from fastfair.erasure.classes import by_class
from fastfair.erasure.columns import discrete_columns
from fastfair.erasure.deal import secret_random, shuffled

_FAR = 4  # standard deviations, beyond which no rank is left


def deal_scores(
    scores: np.ndarray, classes: np.ndarray, seed: int, strength: float = 1.0
) -> np.ndarray:
    """The proved deal for scores, given classes from 0 up. Ties are split at random."""
    random = secret_random(seed, scores, classes)
    order = random.permutation(len(scores))
    ranked = by_class(classes, order[np.argsort(scores[order], kind="stable")])
    dealt = np.flatnonzero(random.random(len(scores)) < strength)
    seats = scores.copy()
    if not discrete_columns(scores[:, None])[0]:
        seats[dealt] = _barycentre(scores, classes, ranked, random)[dealt]
    drawn = shuffled(classes, dealt, random)
    erased = np.empty_like(scores)
    erased[ranked] = seats[by_class(drawn, np.argsort(seats))]
    return erased


def _barycentre(
    scores: np.ndarray, classes: np.ndarray, ranked: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """For each row, the mean of all the classes' quantile functions at that row's rank.

    That is the common distribution that moves scores least. The classes count by their sizes.
    """
    sizes, codes, values = np.bincount(classes), classes[ranked], scores[ranked]
    ranks = np.arange(len(ranked)) - (np.cumsum(sizes) - sizes)[codes]
    # Each function is a staircase, so their mean is the running sum of all the steps.
    steps = np.where(ranks > 0, np.diff(values, prepend=0), values) * (sizes[codes] / len(ranked))
    order = np.argsort(ranks / sizes[codes], kind="stable")
    places = (ranks + random.random(len(ranks))) / sizes[codes]
    seats = np.empty_like(scores)
    heights = np.cumsum(steps[order], dtype=np.float64)
    seats[ranked] = np.interp(places, (ranks / sizes[codes])[order], heights)
    return seats.clip(scores.min(), scores.max())


def follow_scores(
    scores: np.ndarray, before: np.ndarray, after: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """Later scores of one class: the quantile of `after` at which each stands among `before`.

    `before` holds that class's fitted scores, and `after` the results of all the classes. A new
    score's rank among its class is uniform, so its result has the same distribution in any class.
    `noise`, from 0 to 1 for each score, splits ties.
    """
    before, after = np.sort(before), np.sort(after)
    count, reach = len(before), np.ptp(before) or 1.0
    # A curve through every fitted score would stamp their chance gaps on the class's results. So
    # it has a few knots, evenly spaced on the normal scale, on which it runs straight between them.
    edge = ndtri(count / (count + 1))
    knots = before[
        (ndtr(np.linspace(-edge, edge, 4 + round(count ** (1 / 3)))) * count).astype(int)
    ]
    knots = np.unique(knots)
    ends = [np.searchsorted(before, knots, "left") + 1, np.searchsorted(before, knots, "right")]
    heights = ndtri(np.column_stack(ends).ravel() / (count + 1))
    ranks = ndtr(
        np.interp(
            scores,
            [before[0] - reach, *np.repeat(knots, 2), before[-1] + reach],
            [-edge - _FAR, *heights, edge + _FAR],
        )
    )
    first, last = np.searchsorted(before, scores, "left"), np.searchsorted(before, scores, "right")
    tied = last - first > 1
    ranks[tied] = (first + noise * (last - first))[tied] / count
    if discrete_columns(after[:, None])[0]:
        return after[np.minimum(ranks * len(after), len(after) - 1).astype(int)]
    return np.interp(ranks * (len(after) - 1), np.arange(len(after)), after)


def nearest_scores(scores: np.ndarray, known: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """For each score, the place of a nearest one in `known`; `noise` chooses among equal ones.

    Borrowing that row's class guesses by the odds. The likeliest class would cut the scores at a
    threshold, and scramble their order even where they say nothing of the class.
    """
    order = np.argsort(known, kind="stable")
    first, last = (np.searchsorted(known[order], scores, side) for side in ("left", "right"))
    between = np.interp(scores, known[order], np.arange(len(known))).round()
    return order[np.where(last > first, first + noise * (last - first), between).astype(int)]
