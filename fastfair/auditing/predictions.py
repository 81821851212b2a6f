"""Accuracy and group fairness of predictions. `audit` and `classify` both measure them here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastfair.attributes import Attribute, Attributes, read_attributes
from fastfair.auditing.gaps import Gap, Tally, widest_gap
from fastfair.auditing.grouping import Grouping, with_intersection
from fastfair.auditing.scores import auc

_AS_NUMBER = {"false": "0", "true": "1"}
# Scores are cut at every percentile, and further out where a rare outcome would be.
_SHARES = np.r_[0.1, 0.2, 0.5, 1:100, 99.5, 99.8, 99.9] / 100
_SHUFFLED_COUNTS = 20_000  # drawn to estimate the noise: a millisecond's worth


@dataclass(frozen=True)
class Rates:
    """How often a group gets the outcome: in all, if it is due, and if it is not."""

    name: str
    size: int
    selected: float
    true_positive: float
    false_positive: float


@dataclass(frozen=True)
class PredictionMetrics:
    """What `measure_predictions` found. Figures that need labels are NaN or None without them.

    Attributes:
        accuracy: The share of labelled rows predicted correctly.
        majority: The accuracy of always answering the commonest class, which is perfectly fair.
        auc: Of the scores (the mean of one against the rest for many classes); NaN for classes.
        positive: The favourable class; None if every class was judged as if it were.
        parity: Statistical parity gap, in P(predicted c | group).
        ratio: The lowest of those rates over the highest, which the four-fifths rule is about.
        opportunity: Equal opportunity gap, in P(predicted c | truly c, group).
        odds: Equalised odds gap: the wider of that and the gap in P(predicted c | not c, group).
        rates: Each group's rates of the outcome in `parity`.
        any_threshold: In an audit of a score for each class, the same figures over every threshold
            on the favourable class's score; if none is named, on each class's.
    """

    accuracy: float
    majority: float
    auc: float
    positive: str | None
    parity: Gap
    ratio: Gap
    opportunity: Gap | None
    odds: Gap | None
    rates: list[Rates]
    any_threshold: "PredictionMetrics | None"


class _Comparison(NamedTuple):
    """The fields of `PredictionMetrics` that depend on the attribute."""

    parity: Gap
    ratio: Gap
    opportunity: Gap | None
    odds: Gap | None
    rates: list[Rates]


class _Cells(NamedTuple):
    """Rows that are predicted and labelled alike form a cell. Masks are (outcomes, cells)."""

    names: list[str]
    cells: np.ndarray
    given: np.ndarray
    due: np.ndarray
    labelled: np.ndarray
    regression: bool = False


def class_keys(names: Sequence[Any]) -> list[str]:
    """One spelling for each class, so that True, "1" and 1.0 are the same."""
    return [_AS_NUMBER.get(key := str(name).casefold(), key.removesuffix(".0")) for name in names]


def default_positive(classes: Sequence[Any]) -> int | None:
    """The place of 1 or True among the classes 0 and 1, -1 and 1, or False and True; else None."""
    keys = class_keys(classes)
    return keys.index("1") if sorted(keys) in (["0", "1"], ["-1", "1"]) else None


def measure_predictions(
    predictions: Any,
    labels: Any,
    groups: Any,
    *,
    rows: np.ndarray | None = None,
    classes: Sequence[Any] | None = None,
    positive: int | None = None,
    threshold: float | None = None,
    any_threshold: bool = False,
    seed: int = 0,
) -> PredictionMetrics:
    """Accuracy, each group's rates, and the gaps between them.

    Args:
        predictions: (n,) integer classes; (n, classes) scores, of which the highest decides; or
            (n,) floats, which score class 1 or estimate a number, and are cut at every threshold.
        labels: True classes from 0 up, negative where unknown; the true numbers; or None.
        groups: An `Attribute`, codes that are negative where unknown, or `Attributes`: then each
            gap is the widest over them and their intersection.
        rows: The rows of `groups` that the n predictions are for; by default, all.
        classes: The classes' names; by default 0, 1, ...
        positive: The favourable class, by number. By default `default_positive`, and where that
            is None every class is judged.
        threshold: The score above which class 1 is predicted, or for several scores `positive`.
        any_threshold: Whether to cut the scores of several classes at every threshold as well.
        seed: For the shuffled baseline.
    """
    if not isinstance(groups, Attribute | Attributes):
        known = np.where(np.asarray(groups) >= 0, groups, np.nan)
        groups = read_attributes(known, len(known), kinds="groups")
    attributes = Attributes([groups]) if isinstance(groups, Attribute) else groups
    rows = np.arange(attributes.row_count)[slice(None) if rows is None else rows]
    predictions, truth = (
        each if each.dtype.kind == "f" else each.astype(np.int64)
        for each in map(
            np.asarray, (predictions, np.full(len(rows), -1) if labels is None else labels)
        )
    )
    if classes is None:
        seen = [each.max(initial=0) + 1 for each in (predictions, truth) if each.dtype.kind != "f"]
        classes = range(max([2, *seen, *predictions.shape[1:]]))
    names = list(map(str, classes))
    positive = default_positive(names) if positive is None else positive
    judged = list(range(len(names))) if positive is None else [positive]
    groupings = [Grouping(attribute) for attribute in with_intersection(attributes)]

    def measured(*ways: _Cells) -> PredictionMetrics:
        found = [_compared(way, grouping, rows, seed) for way in ways for grouping in groupings]
        gaps: dict[str, Any] = {
            name: _gravest([getattr(each, name) for each in found], name == "ratio")
            for name in ("parity", "ratio", "opportunity", "odds")
        }
        return PredictionMetrics(
            *quality,
            positive=None if positive is None else names[positive],
            rates=max(found, key=lambda each: np.nan_to_num(each.parity.value)).rates,
            any_threshold=None,
            **gaps,
        )

    if predictions.ndim == 1 and predictions.dtype.kind == "f":
        probable = threshold is not None or 0 <= predictions.min() <= predictions.max() <= 1
        decided = predictions > (0.5 if threshold is None else threshold) if probable else None
        quality = _quality(decided, {1: predictions}, truth)
        return measured(_score_outcomes(predictions, truth, judged, 1, threshold, "a score"))
    decided = predictions if predictions.ndim == 1 else predictions.argmax(axis=1)
    scores = dict(enumerate(predictions.T)) if predictions.ndim == 2 else {}
    quality = _quality(decided, scores, truth)
    if threshold is not None and (not scores or positive is None):
        raise ValueError("threshold must go with one score, or with a class as `positive`")
    by_score = (
        _score_outcomes(scores[c], truth, [c], c, threshold, f"a score for {names[c]!r}")
        for c in judged
    )
    if threshold is not None:
        return measured(*by_score)
    found = measured(_class_outcomes(decided, truth, judged, names))
    return replace(found, any_threshold=measured(*by_score)) if scores and any_threshold else found


def _quality(
    decided: np.ndarray | None, scores: dict[int, np.ndarray], truth: np.ndarray
) -> tuple[float, float, float]:
    """The accuracy, that of the commonest class, and the mean AUC of the classes' scores."""
    labelled = truth >= 0
    if truth.dtype.kind == "f" or not labelled.any():
        return np.nan, np.nan, np.nan
    truth = truth[labelled]
    areas = [auc(score[labelled], truth == c) for c, score in scores.items()]
    return (
        np.nan if decided is None else float(np.mean(decided[labelled] == truth)),
        float(np.bincount(truth).max() / len(truth)),
        float(np.mean([area for area in areas if not np.isnan(area)] or [np.nan])),
    )


def _cells(levels: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's cell, and each cell's level and label."""
    truth = truth.clip(-1) + 1
    pairs, cells = np.unique(levels * (truth.max() + 1) + truth, return_inverse=True)
    return cells, pairs // (truth.max() + 1), pairs % (truth.max() + 1) - 1


def _class_outcomes(
    decided: np.ndarray, truth: np.ndarray, judged: list[int], names: list[str]
) -> _Cells:
    cells, level, label = _cells(decided, truth)
    each, titles = np.array(judged)[:, None], [f"class {names[c]!r}" for c in judged]
    return _Cells(titles, cells, level == each, label == each, label >= 0)


def _score_outcomes(
    score: np.ndarray,
    truth: np.ndarray,
    judged: list[int],
    scoring: int,
    threshold: float | None,
    title: str,
) -> _Cells:
    """Being above each cut, for the class `scoring`, and not being above it for the other."""
    cuts = np.unique(
        np.quantile(score, _SHARES, method="lower") if threshold is None else threshold
    )
    if regression := truth.dtype.kind == "f":  # due to those whose true value is above the cut too
        truth = np.where(np.isnan(truth), -1, np.searchsorted(cuts, truth))
    cells, level, label = _cells(np.searchsorted(cuts, score), truth)
    places = np.arange(len(cuts))[:, None]
    above = level > places
    due = label > places if regression else np.broadcast_to(label == scoring, above.shape)
    lows = [c != scoring for c in judged]
    names = [f"{title} {'up to' if low else 'above'} {cut:.6g}" for low in lows for cut in cuts]
    given, due = (np.concatenate([mask ^ low for low in lows]) for mask in (above, due))
    return _Cells(names, cells, given, due & (label >= 0), label >= 0, regression)


def _compared(outcomes: _Cells, grouping: Grouping, rows: np.ndarray, seed: int) -> _Comparison:
    codes, cells = grouping.codes[rows], outcomes.cells
    codes, cells = codes[codes >= 0], cells[codes >= 0]
    shape, rng = (len(outcomes.labelled), len(grouping.sizes)), np.random.default_rng(seed)
    real = np.bincount(cells * shape[1] + codes, minlength=shape[0] * shape[1]).reshape(shape)
    # Groups drawn at random give the noise of a shuffle, at a cost that the rows do not set.
    draws = int(np.clip(_SHUFFLED_COUNTS // real.size, 3, 200))
    shares = (real.sum(axis=0) + 1e-9) / (real.sum(axis=0) + 1e-9).sum()
    tables = np.r_[real[None], rng.multinomial(real.sum(axis=1), shares, (draws, shape[0]))]

    def among(mask: np.ndarray) -> Tally:
        masks = np.broadcast_arrays(outcomes.given & mask, mask)
        return Tally(
            *(np.tensordot(each, tables.astype(float), (1, 1)).swapaxes(0, 1) for each in masks)
        )

    everyone, due = among(np.ones(shape[0], bool)), among(outcomes.due)
    undue = among(outcomes.labelled & ~outcomes.due)
    # Rare outcomes leave a ratio, or a regression's errors, to noise: the evenest one stands in.
    every = np.ones(len(outcomes.names), bool)
    unevenness = np.abs(everyone.hits[0].sum(axis=1) - len(codes) / 2)
    central = (unevenness == unevenness.min()) | (len(every) <= 2)
    parity = widest_gap(everyone, grouping, outcomes.names, every)
    opportunity = odds = None
    if outcomes.labelled.any():
        main = central if outcomes.regression else every
        opportunity, false_alarms = (
            widest_gap(tally, grouping, [f"{name} {when}" for name in outcomes.names], main)
            for tally, when in ((due, "when it is due"), (undue, "when it is not due"))
        )
        odds = _gravest([opportunity, false_alarms])
    row = outcomes.names.index(parity.outcome) if parity.outcome else 0
    merged = [tally.merged(grouping.bounds) for tally in (everyone, due, undue)]
    figures = zip(
        grouping.names, merged[0].sizes[row], *(t.rates()[row] for t in merged), strict=True
    )
    ratio = widest_gap(everyone, grouping, outcomes.names, central, ratio=True)
    rates = [Rates(name, int(size), *map(float, own)) for name, size, *own in figures if size]
    return _Comparison(parity, ratio, opportunity, odds, rates)


def _gravest(gaps: Sequence[Gap | None], ratio: bool = False) -> Gap | None:
    """The widest of several gaps, with an interval that covers them all."""
    known = [gap for gap in gaps if gap is not None and not np.isnan(gap.value)]
    if len(gaps) == 1 or not known:
        return gaps[0]
    pick = min if ratio else max
    return replace(
        pick(known, key=lambda gap: gap.value),
        low=pick(gap.low for gap in known),
        high=pick(gap.high for gap in known),
        complete=all(gap is not None and gap.complete for gap in gaps),
    )
