"""Carries a finished removal over to rows that it has not seen.

Each function takes `rows` and `attributes` that start with the fitted rows, whose results are
`after`, and go on with the new ones. It returns the results of the new rows.
"""

import numpy as np

from fastfair.attributes import Attributes
from fastfair.erasure.classes import FEWEST_CENTRED, matching_classes
from fastfair.erasure.guesses import lift, nearest_known, vector_evidence, with_guesses
from fastfair.erasure.linear import remove_linear
from fastfair.erasure.matching import ANGULAR_WIDTH
from fastfair.erasure.quantiles import follow_quantiles, members_of
from fastfair.linalg.neighbors import nearest

_AROUND = 8
_STIRRED = 0.15  # of their length: rows that moved less were only centred


def score_classes(attributes: Attributes, fitted: int | None = None) -> np.ndarray:
    """Ranks need few rows and no cells, so scores are matched in finer classes than vectors."""
    most = attributes.row_count + 1
    return matching_classes(attributes, fitted, fewest=FEWEST_CENTRED, most=most).codes


def extend_scores(
    rows: np.ndarray, attributes: Attributes, after: np.ndarray, seed: int
) -> np.ndarray:
    """A score follows its class's quantiles; without a class, those of the nearest score's."""
    fitted, random = len(after), np.random.default_rng(seed)
    before, scores = rows[:fitted], rows[fitted:]
    classes = score_classes(attributes, fitted)
    unknown = attributes.unknown[fitted:]
    order = np.argsort(before)
    places = follow_quantiles(
        scores[unknown], before[order], np.arange(fitted, dtype=float), random
    )
    classes[fitted:][unknown] = classes[order[places.round().astype(int)]]
    moved, known = np.empty(len(scores)), members_of(classes[:fitted])
    for code, new in members_of(classes[fitted:]).items():
        moved[new] = follow_quantiles(scores[new], before[known[code]], after[known[code]], random)
    return moved


def extend_vectors(
    rows: np.ndarray, attributes: Attributes, after: np.ndarray, threads: int
) -> np.ndarray:
    """A row starts from the result of its class's nearest fitted row, and adds their difference.

    The difference goes through the linear map that best explains how the class was moved. New rows
    would huddle around results of their own class, so where classes were interleaved, a row starts
    from one of that result's neighbours, of any class. A fitted row gets its own result back.
    """
    fitted, width = after.shape
    # A row's own bits are its lot, so that its result does not depend on the others in its batch.
    lots = rows.view(np.uint64) @ np.arange(1, 2 * width, 2, dtype=np.uint64)
    lots *= np.uint64(0x9E3779B97F4A7C15)
    attributes = with_guesses(attributes, vector_evidence(rows, threads), fitted)
    classes = matching_classes(attributes, fitted).codes
    remove_linear(rows, attributes, threads, fitted)
    angular = width >= ANGULAR_WIDTH and classes.any()
    centre = after.mean(axis=0)
    after = after - centre
    moved, known = np.empty((len(rows) - fitted, width)), members_of(classes[:fitted])
    for code, new in members_of(classes[fitted:]).items():
        count, targets = len(known[code]), after[known[code]]
        points = rows[np.concatenate([known[code], fitted + new])]
        points -= points[:count].mean(axis=0)
        if angular:
            points = _at_length(points, _lengths(targets).mean())
        gram = points[:count].T @ points[:count]
        towards_identity = np.eye(width) * (np.trace(gram) / count + 1e-30)
        mapping = np.linalg.solve(
            gram + towards_identity, points[:count].T @ targets + towards_identity
        )
        near = nearest_known(points, count, 1, threads)[:, 0]
        starts = known[code][near]
        if np.linalg.norm(targets - points[:count]) > _STIRRED * np.linalg.norm(targets):
            asked, place = np.unique(starts, return_inverse=True)
            around, _ = nearest(
                lift(after), min(_AROUND, fitted - 1), queries=asked, threads=threads
            )
            choice = (lots[fitted + new] >> np.uint64(40)).astype(int) % around.shape[1]
            starts = np.where(lots[fitted + new] == lots[starts], starts, around[place, choice])
        moved[new] = after[starts] + (points[count:] - points[near]) @ mapping
        if angular:
            moved[new] = _at_length(moved[new], _lengths(after[starts]))
    return moved + centre


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.linalg.norm(rows, axis=1, keepdims=True)


def _at_length(rows: np.ndarray, length: np.ndarray) -> np.ndarray:
    return rows * (length / np.maximum(_lengths(rows), 1e-30))
