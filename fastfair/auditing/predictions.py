"""Accuracy and group fairness of predictions. `audit` and `classify` both measure them here."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastfair._base.ids import sample
from fastfair.attributes import Attribute
from fastfair.auditing.gaps import Gap, Tally, widest_gap
from fastfair.auditing.grouping import Grouping
from fastfair.auditing.scores import auc

_AS_NUMBER = {"false": "0", "true": "1"}
# Scores are cut at every percentile, and further out where a rare outcome would be.
_SHARES = np.r_[0.1, 0.2, 0.5, 1:100, 99.5, 99.8, 99.9] / 100
_SHUFFLED_COUNTS = 20_000  # drawn to estimate the noise: a millisecond's worth


class Outcomes(NamedTuple):
    """What was predicted for some rows, and what was true.

    Attributes:
        rows: The n rows that have a prediction.
        predictions: (n,) integer classes; (n, classes) scores, of which the highest decides; or
            (n,) floats, which score class 1 or estimate a number, and are cut at every threshold.
        truth: Their classes from 0 up, negative where unknown; or their true numbers.
        classes: The classes' names.
        positive: The favourable class. If None, which one score does not allow, each is judged.
        threshold: The score above which class 1 is predicted, or for several scores `positive`.
    """

    rows: np.ndarray
    predictions: np.ndarray
    truth: np.ndarray
    classes: list[str]
    positive: int | None
    threshold: float | None = None

    @property
    def judged(self) -> list[int]:
        return list(range(len(self.classes))) if self.positive is None else [self.positive]

    @property
    def scores(self) -> dict[int, np.ndarray]:
        """The scores of each class that has any."""
        if self.predictions.ndim == 2:
            return dict(enumerate(self.predictions.T))
        return {1: self.predictions} if self.predictions.dtype.kind == "f" else {}

    @property
    def decisions(self) -> np.ndarray:
        """Each row's predicted class."""
        if len(self.scores) == 1:
            return self.predictions > (0.5 if self.threshold is None else self.threshold)
        return self.predictions.argmax(axis=1) if self.scores else self.predictions


@dataclass(frozen=True)
class Rates:
    """How often a group gets the outcome: in all, if it is due, and if it is not."""

    name: str
    size: int
    selected: float
    true_positive: float
    false_positive: float


@dataclass(frozen=True, kw_only=True)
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

    accuracy: float = np.nan
    majority: float = np.nan
    auc: float = np.nan
    positive: str | None = None
    parity: Gap
    ratio: Gap
    opportunity: Gap | None
    odds: Gap | None
    rates: list[Rates]
    any_threshold: "PredictionMetrics | None" = None


class _Cells(NamedTuple):
    """One way to read the predictions as outcomes that a row gets or does not.

    Rows that are predicted and labelled alike form a cell. Masks are (outcomes, cells).
    """

    names: list[str]
    cells: np.ndarray
    given: np.ndarray
    due: np.ndarray
    labelled: np.ndarray
    regression: bool = False


def class_keys(names: Sequence[Any]) -> list[str]:
    """One spelling for each class, so that True, "1" and 1.0 are the same."""
    keys = (str(name).casefold() for name in names)
    return [_AS_NUMBER.get(key) or re.sub(r"^(-?\d+)\.0$", r"\1", key) for key in keys]


def favoured_class(classes: Sequence[Any], positive: Any = None) -> int | None:
    """The place of the class that a user calls `positive`.

    By default that is 1 or True among 0 and 1, -1 and 1, or False and True; else there is none.
    """
    keys = class_keys(classes)
    if positive is None:
        return keys.index("1") if sorted(keys) in (["0", "1"], ["-1", "1"]) else None
    (key,) = class_keys([str(positive).strip()])
    if key not in keys:
        raise ValueError(
            f"there is no class {positive!r}: `positive` must be one of {sample(classes, 8)}"
        )
    return keys.index(key)


def measure_predictions(
    outcomes: Outcomes, attributes: Iterable[Attribute], seed: int, any_threshold: bool = False
) -> PredictionMetrics:
    """Accuracy, each group's rates, and the widest gaps between them over the `attributes`.

    With `any_threshold`, the scores of several classes are also cut at every threshold.
    """
    groupings = [Grouping(attribute) for attribute in attributes]
    quality = _quality(outcomes)
    positive = None if outcomes.positive is None else outcomes.classes[outcomes.positive]

    def measured(ways: Iterable[_Cells]) -> PredictionMetrics:
        found = [_compared(way, each, outcomes.rows, seed) for way in ways for each in groupings]
        gaps: dict[str, Any] = {
            name: _gravest([getattr(each, name) for each in found], name == "ratio")
            for name in ("parity", "ratio", "opportunity", "odds")
        }
        widest = max(found, key=lambda each: np.nan_to_num(each.parity.value))
        return replace(widest, positive=positive, **quality, **gaps)

    if len(outcomes.scores) == 1 or outcomes.threshold is not None:
        return measured(_cells_by_score(outcomes))
    found = measured([_cells_by_class(outcomes)])
    if outcomes.scores and any_threshold:
        return replace(found, any_threshold=measured(_cells_by_score(outcomes)))
    return found


def _quality(outcomes: Outcomes) -> dict[str, Any]:
    """The accuracy, that of the commonest class, and the mean AUC of the classes' scores."""
    labelled, decided = outcomes.truth >= 0, outcomes.decisions
    if outcomes.truth.dtype.kind == "f" or not labelled.any():
        return {}
    truth, predictions = outcomes.truth[labelled], outcomes.predictions
    areas = [auc(score[labelled], truth == c) for c, score in outcomes.scores.items()]
    # One score that is no probability decides nothing without a threshold.
    uncut = len(areas) == 1 and outcomes.threshold is None
    undecided = uncut and not 0 <= predictions.min() <= predictions.max() <= 1
    return {
        "accuracy": np.nan if undecided else float(np.mean(decided[labelled] == truth)),
        "majority": float(np.bincount(truth).max() / len(truth)),
        "auc": float(np.mean([area for area in areas if not np.isnan(area)] or [np.nan])),
    }


def _cells(levels: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's cell, and each cell's level and label."""
    truth = truth.clip(-1) + 1
    pairs, cells = np.unique(levels * (truth.max() + 1) + truth, return_inverse=True)
    return cells, pairs // (truth.max() + 1), pairs % (truth.max() + 1) - 1


def _cells_by_class(outcomes: Outcomes) -> _Cells:
    """Being given each judged class."""
    cells, level, label = _cells(outcomes.decisions, outcomes.truth)
    judged = np.array(outcomes.judged)[:, None]
    names = [f"class {outcomes.classes[c]!r}" for c in outcomes.judged]
    return _Cells(names, cells, level == judged, label == judged, label >= 0)


def _cells_by_score(outcomes: Outcomes) -> Iterator[_Cells]:
    """For each judged class, being above each cut of its score."""
    is_one_score, regression = len(outcomes.scores) == 1, outcomes.truth.dtype.kind == "f"
    for judged in outcomes.judged:
        scored = 1 if is_one_score else judged
        score, truth = outcomes.scores[scored], outcomes.truth
        if outcomes.threshold is None:
            cuts = np.unique(np.quantile(score, _SHARES, method="lower"))
        else:
            cuts = np.array([outcomes.threshold])
        if regression:  # the outcome is due to those whose true value is above the cut too
            truth = np.where(np.isnan(truth), -1, np.searchsorted(cuts, truth))
        cells, level, label = _cells(np.searchsorted(cuts, score), truth)
        places = np.arange(len(cuts))[:, None]
        given, side = level > places, "above"
        due = label > places if regression else np.broadcast_to(label == scored, given.shape)
        if judged != scored:  # low scores are the favourable ones
            given, due, side = ~given, ~due, "up to"
        title = "a score" if is_one_score else f"a score for {outcomes.classes[judged]!r}"
        names = [f"{title} {side} {cut:.6g}" for cut in cuts]
        yield _Cells(names, cells, given, due & (label >= 0), label >= 0, regression)


def _compared(way: _Cells, grouping: Grouping, rows: np.ndarray, seed: int) -> PredictionMetrics:
    codes, cells = grouping.codes[rows], way.cells
    codes, cells = codes[codes >= 0], cells[codes >= 0]
    shape, rng = (len(way.labelled), len(grouping.sizes)), np.random.default_rng(seed)
    real = np.bincount(cells * shape[1] + codes, minlength=shape[0] * shape[1]).reshape(shape)
    # Groups drawn at random give the noise of a shuffle, at a cost that the rows do not set.
    draws = int(np.clip(_SHUFFLED_COUNTS // real.size, 3, 200))
    shares = (real.sum(axis=0) + 1e-9) / (real.sum(axis=0) + 1e-9).sum()
    tables = np.r_[real[None], rng.multinomial(real.sum(axis=1), shares, (draws, shape[0]))]

    def among(mask: np.ndarray) -> Tally:
        masks = np.broadcast_arrays(way.given & mask, mask)
        return Tally(
            *(np.tensordot(each, tables.astype(float), (1, 1)).swapaxes(0, 1) for each in masks)
        )

    everyone, due = among(np.ones(shape[0], bool)), among(way.due)
    undue = among(way.labelled & ~way.due)
    # Rare outcomes leave a ratio, or a regression's errors, to noise: the evenest one stands in.
    every = np.ones(len(way.names), bool)
    unevenness = np.abs(everyone.hits[0].sum(axis=1) - len(codes) / 2)
    central = (unevenness == unevenness.min()) | (len(every) <= 2)
    parity = widest_gap(everyone, grouping, way.names, every)
    opportunity = odds = None
    if way.labelled.any():
        main = central if way.regression else every
        opportunity, false_alarms = (
            widest_gap(tally, grouping, [f"{name} {when}" for name in way.names], main)
            for tally, when in ((due, "when it is due"), (undue, "when it is not due"))
        )
        odds = _gravest([opportunity, false_alarms])
    row = way.names.index(parity.outcome) if parity.outcome else 0
    merged = [tally.merged(grouping.bounds) for tally in (everyone, due, undue)]
    figures = zip(
        grouping.names, merged[0].sizes[row], *(t.rates()[row] for t in merged), strict=True
    )
    ratio = widest_gap(everyone, grouping, way.names, central, ratio=True)
    rates = [Rates(name, int(size), *map(float, own)) for name, size, *own in figures if size]
    return PredictionMetrics(
        parity=parity, ratio=ratio, opportunity=opportunity, odds=odds, rates=rates
    )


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
