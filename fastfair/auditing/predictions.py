"""Accuracy and group fairness of a classifier's predictions."""

from dataclasses import dataclass

import numpy as np

from fastfair.auditing.scores import auc

_SHUFFLES = 200


@dataclass(frozen=True)
class Gap:
    """The widest difference in a rate between two groups, over the classes.

    Attributes:
        value: The difference; NaN if fewer than two groups have the rate.
        shuffled: Its mean for the same predictions with the groups shuffled: what noise gives.
        low: Lower end of a 90% interval that allows for the number of rates compared.
        high: Its upper end.
        complete: False if some group has nobody to measure a rate on.
    """

    value: float
    shuffled: float
    low: float
    high: float
    complete: bool


@dataclass(frozen=True)
class PredictionMetrics:
    """What `measure_predictions` found. Figures that need labels are NaN or None without them.

    Attributes:
        accuracy: The share of labelled rows predicted correctly.
        majority: The accuracy of always answering the commonest class, which is perfectly fair.
        auc: Of the scores (the mean of one against the rest for many classes); NaN for classes.
        parity: Statistical parity gap, in P(predicted c | group).
        opportunity: Equal opportunity gap, in P(predicted c | truly c, group).
    """

    accuracy: float
    majority: float
    auc: float
    parity: Gap
    opportunity: Gap | None


def measure_predictions(
    predictions: np.ndarray, labels: np.ndarray | None, groups: np.ndarray, *, seed: int = 0
) -> PredictionMetrics:
    """Accuracy, AUC, and the parity and opportunity gaps between any number of groups.

    Args:
        predictions: (n, classes) scores; or (n,) floats, the probability of class 1, cut at 0.5;
            or (n,) integer classes. With two classes, class 1 is the favourable one.
        labels: True classes from 0 up, negative where unknown; or None.
        groups: Group codes from 0 up, negative where unknown.
        seed: For the shuffled baseline.
    """
    predictions, groups = np.asarray(predictions), np.asarray(groups, np.int64)
    truth = np.full(len(groups), -1) if labels is None else np.asarray(labels, np.int64)
    if not len(predictions) == len(truth) == len(groups):
        raise ValueError(
            f"got {len(predictions):,} predictions, {len(truth):,} labels "
            f"and {len(groups):,} groups: they must be of the same rows"
        )
    scores, decided = _decisions(predictions)
    labelled, grouped = truth >= 0, groups >= 0
    classes = max(2, decided.max(initial=0) + 1, truth.max(initial=0) + 1)
    judged = [1] if classes == 2 else np.union1d(decided, truth[labelled]).tolist()
    names, member = np.unique(groups[grouped], return_inverse=True)
    rng = np.random.default_rng(seed)

    def tally(*masks: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(member[m[grouped]], minlength=len(names)) for m in masks])

    chosen = tally(*(decided == c for c in judged))
    parity = _gap(chosen, np.broadcast_to(tally(grouped), chosen.shape), rng)
    nan = float("nan")
    if not labelled.any():
        return PredictionMetrics(nan, nan, nan, parity, None)
    deserving = tally(*(truth == c for c in judged))
    found = tally(*((truth == c) & (decided == c) for c in judged))
    truth = truth[labelled]
    areas = []
    if scores is not None:
        present = np.intersect1d(judged, truth[truth < scores.shape[1]])
        areas = [auc(scores[labelled, c], truth == c) for c in present]
    return PredictionMetrics(
        accuracy=float(np.mean(decided[labelled] == truth)),
        majority=float(np.bincount(truth).max() / len(truth)),
        auc=float(np.mean(areas)) if areas else nan,
        parity=parity,
        opportunity=_gap(found, deserving, rng),
    )


def _decisions(predictions: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """Scores with a column per class, if there are any, and the predicted classes."""
    if predictions.ndim == 2 and predictions.shape[1] == 1:
        predictions = predictions[:, 0]
    if predictions.ndim > 2 or predictions.dtype.kind not in "biuf":
        raise ValueError("predictions must be numbers: one per row, or one per row and class")
    if not np.isfinite(predictions).all():
        raise ValueError("predictions hold NaN or infinite values")
    if predictions.ndim == 2:
        return predictions, predictions.argmax(axis=1)
    if predictions.dtype.kind != "f":
        if predictions.min(initial=0) < 0:
            raise ValueError("predicted classes must be numbered from 0 up")
        return None, predictions.astype(np.int64)
    if predictions.min(initial=0) < 0 or predictions.max(initial=0) > 1:
        raise ValueError("one column of scores must hold probabilities, from 0 to 1")
    return np.column_stack([1 - predictions, predictions]), (predictions > 0.5).astype(np.int64)


def _gap(hits: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> Gap:
    """The gap in hits / sizes, two tables with a row per class and a column per group."""
    from scipy.special import ndtri

    occurs = sizes.any(axis=1)
    complete = bool(occurs.any() and sizes[occurs].all() and sizes.shape[1] > 1)
    rows = [(h[n > 0], n[n > 0]) for h, n in zip(hits, sizes, strict=True) if (n > 0).sum() > 1]
    if not rows:
        return Gap(float("nan"), float("nan"), 0.0, 1.0, False)
    z = -ndtri(0.05 / sum(len(n) * (len(n) - 1) / 2 for _, n in rows))
    value = low = high = 0.0
    shuffled = np.zeros(_SHUFFLES)
    for hit, size in rows:
        rate = hit / size
        value = max(value, np.ptp(rate))
        # Newcombe's interval for each difference, from Wilson's interval for each rate.
        centre = (hit + z**2 / 2) / (size + z**2)
        half = z * np.sqrt(hit * (1 - rate) + z**2 / 4) / (size + z**2)
        down, up = rate - (centre - half), centre + half - rate
        for group in range(len(rate)):
            others = np.arange(len(rate)) != group
            lead = rate[group] - rate[others]
            low = max(low, (lead - np.hypot(down[group], up[others])).max())
            high = max(high, (lead + np.hypot(up[group], down[others])).max())
        # Shuffling the groups deals the same hits among groups of the same sizes.
        dealt = rng.multivariate_hypergeometric(size, hit.sum(), _SHUFFLES)
        shuffled = np.maximum(shuffled, np.ptp(dealt / size, axis=1))
    return Gap(float(value), float(shuffled.mean()), float(low), float(high), complete)
