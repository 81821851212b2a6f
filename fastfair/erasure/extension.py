"""Carries a finished removal over to rows that it has not seen.

Each function takes `rows` and `attributes` that start with the fitted rows, whose results are
`after`, and go on with the new ones. It returns the results of the new rows.
"""

import numpy as np

from fastfair.attributes import Attributes
from fastfair.erasure.classes import FEWEST_CENTRED, matching_classes
from fastfair.erasure.guesses import nearest_known, vector_evidence, with_guesses
from fastfair.erasure.linear import remove_linear
from fastfair.erasure.matching import ANGULAR_WIDTH
from fastfair.erasure.quantiles import follow_quantiles, members_of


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

    The difference goes through the linear map that best explains how the class was moved. So a
    fitted row gets its own result back, and new rows inherit the matched covariance.
    """
    fitted, width = after.shape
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
        ridge = np.eye(width) * (RIDGE * np.trace(gram) / count + 1e-30)
        mapping = np.linalg.solve(gram + ridge, points[:count].T @ targets + ridge * PRIOR)
        near = nearest_known(points, count, 1, threads)[:, 0]
        moved[new] = targets[near] + (points[count:] - points[near]) @ mapping
        if angular:
            moved[new] = _at_length(moved[new], _lengths(targets[near]))
    return moved + centre


RIDGE, PRIOR = 0.01, 1


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.linalg.norm(rows, axis=1, keepdims=True)


def _at_length(rows: np.ndarray, length: np.ndarray) -> np.ndarray:
    return rows * (length / np.maximum(_lengths(rows), 1e-30))
