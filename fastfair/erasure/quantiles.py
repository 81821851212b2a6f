"""One column of scores: every group gets the same distribution and keeps its own order."""

import numpy as np


def members_of(classes: np.ndarray) -> dict[int, np.ndarray]:
    """The rows of each class that occurs, in row order."""
    order = np.argsort(classes, kind="stable")
    codes, starts = np.unique(classes[order], return_index=True)
    return dict(zip(codes.tolist(), np.split(order, starts[1:]), strict=False))


def match_quantiles(scores: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
    """Move each class to the average of the classes' quantile functions, weighted by size.

    That is the common distribution that moves scores least. The row of rank r in a class of m
    gets the function's mean over [r / m, (r + 1) / m], so the class means agree exactly. Ties
    are ranked at random: no function of the score alone can split a tie.
    """
    lots = np.random.default_rng(seed).random(len(scores))
    ranked = [rows[np.lexsort((lots[rows], scores[rows]))] for rows in members_of(classes).values()]
    places = np.concatenate([np.arange(1, len(rows)) / len(rows) for rows in ranked])
    jumps = np.concatenate([np.diff(scores[rows]) * (len(rows) / len(scores)) for rows in ranked])
    knots, step = np.unique(places[jumps > 0], return_inverse=True)
    lowest = sum(scores[rows[0]] * (len(rows) / len(scores)) for rows in ranked)
    rises = np.concatenate([[0], np.bincount(step, jumps[jumps > 0]).cumsum()])
    edges = np.concatenate([[0], knots, [1]])
    areas = np.concatenate([[0], (rises * np.diff(edges)).cumsum()])

    matched = np.empty(len(scores))
    for rows in ranked:
        bounds = np.arange(len(rows) + 1) / len(rows)
        first = rises[np.searchsorted(knots, bounds[:-1], "right")]
        last = rises[np.searchsorted(knots, bounds[1:], "left")]
        # The clip gives a tie the very same value in every class, whatever the sums rounded to.
        matched[rows] = np.clip(np.diff(np.interp(bounds, edges, areas)) * len(rows), first, last)
    return np.clip(lowest + matched, scores.min(), scores.max())


def follow_quantiles(
    scores: np.ndarray, before: np.ndarray, after: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Send new scores of one class where its fitted scores went, interpolating between them."""
    order = np.lexsort((after, before))
    before, after = before[order], after[order]
    moved = np.interp(scores, before, after)
    first, last = np.searchsorted(before, scores, "left"), np.searchsorted(before, scores, "right")
    tied = last > first
    moved[tied] = after[random.integers(first[tied], last[tied])]
    return moved
