"""The widest difference in a rate between two groups, and how sure it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from fastfair.auditing.grouping import Grouping

_ONE_END = 0.05  # each end of a 90% interval is a 95% bound


@dataclass(frozen=True)
class Gap:
    """The widest difference in a rate between two groups, or the lowest ratio.

    Attributes:
        value: The difference or ratio; NaN if fewer than two groups have the rate.
        shuffled: Its mean for the same predictions with the groups shuffled: what noise gives.
        low: Lower end of a 90% interval that allows for the number of rates compared.
        high: Its upper end.
        complete: False if some group has nobody to measure a rate on.
        outcome: What the rate is of.
        rates: The highest and the lowest rate, by the name of the group.
    """

    value: float
    shuffled: float
    low: float
    high: float
    complete: bool
    outcome: str
    rates: dict[str, float]


class Tally(NamedTuple):
    """Rates as hits / sizes: (1 + shuffles, outcomes, classes), with the real groups first."""

    hits: np.ndarray
    sizes: np.ndarray

    def merged(self, bounds: np.ndarray, which: int | slice = 0) -> "Tally":
        return Tally(*(np.add.reduceat(each[which], bounds[:-1], axis=-1) for each in self))

    def rates(self) -> np.ndarray:
        return self.hits / np.where(self.sizes > 0, self.sizes, np.nan)


def widest_gap(
    tally: Tally, grouping: Grouping, outcomes: Sequence[str], main: np.ndarray, ratio: bool = False
) -> Gap:
    """The gap between the main groups over the `main` outcomes, unless a wider one is proved.

    The other outcomes and a number's finer bins hold few people, so that noise alone would give
    them the widest gap. One of them is reported only if its lower bound is the highest too.
    """
    views = [grouping.bounds, *grouping.finer]
    pairs = len(outcomes) * sum((len(bounds) - 1) * (len(bounds) - 2) / 2 for bounds in views)
    tallies = [tally.merged(bounds) for bounds in views]
    main = main & (np.count_nonzero(tallies[0].sizes, axis=1) > 1)
    if not main.any():
        return Gap(np.nan, np.nan, 0.0, 1.0, False, "", {})
    expected = np.add.reduceat(grouping.sizes, grouping.bounds[:-1]) > 0
    complete = bool(tallies[0].sizes[main][:, expected].all())
    values = np.array([_spread(each.rates(), ratio) for each in tallies])
    lows = np.array([_bound(each, _ONE_END / pairs, -1, ratio) for each in tallies])
    view, row = 0, np.flatnonzero(main)[values[0, main].argmax()]
    low, high = lows[0, main].max(), _bound(tallies[0], _ONE_END, 1, ratio)[main].max()
    wider = np.where(values > values[view, row], lows, 0)
    if wider.max() > low:
        view, row = map(int, np.unravel_index(wider.argmax(), wider.shape))
        low, high = wider.max(), max(high, _bound(tallies[view], _ONE_END, 1, ratio)[row])
        main = np.arange(len(main)) == row
    bounds, rates = views[view], tallies[view].rates()[row]
    shuffled = _spread(tally.merged(bounds, slice(1, None)).rates()[:, main], ratio).max(axis=1)
    figures = [values[view, row], shuffled.mean(), low, high]
    if ratio:
        figures = [1 - figures[place] for place in (0, 1, 3, 2)]
    value, noise, low, high = map(float, figures)
    ends = np.nanargmax(rates), len(rates) - 1 - np.nanargmin(rates[::-1])  # two, even if tied
    named = {grouping.name(bounds[end], bounds[end + 1]): float(rates[end]) for end in ends}
    return Gap(value, noise, low, high, complete, outcomes[row], named)


def _spread(rates: np.ndarray, ratio: bool) -> np.ndarray:
    """The highest rate less the lowest; for a ratio, as a share of the highest."""
    top, bottom = np.fmax.reduce(rates, axis=-1), np.fmin.reduce(rates, axis=-1)
    return np.nan_to_num((top - bottom) / (np.where(top > 0, top, 1) if ratio else 1))


def _bound(tally: Tally, error: float, side: int, ratio: bool) -> np.ndarray:
    """For each outcome a lower (`side` -1) or upper (1) bound on `_spread`.

    Each rate has Clopper and Pearson's exact bounds. A difference joins the margins of its two
    rates in quadrature, as Newcombe does, and a ratio is a difference of logarithms.
    """
    hits, misses = tally.hits, tally.sizes - tally.hits
    centre = (hits + 0.5) / (tally.sizes + 1) if ratio else tally.rates()
    lower = np.where(hits > 0, betaincinv(hits, misses + 1, error), 1e-12)
    upper = np.where(misses > 0, betaincinv(hits + 1, misses, 1 - error), 1)
    ends = np.where(tally.sizes > 0, [centre, *(lower, upper)[::-side]], np.nan)
    ends = np.log(ends) if ratio else ends
    # The extreme pair is among the two groups that reach highest and the two that reach lowest.
    above, below = np.argsort(-ends[1])[:, :2, None], np.argsort(ends[2])[:, None, :2]
    rows = np.arange(len(hits))[:, None, None]
    (one, one_end, _), (other, _, other_end) = ends[:, rows, above], ends[:, rows, below]
    reach = one - other + side * np.hypot(one_end - one, other_end - other)
    reach = np.nan_to_num(np.where(above != below, reach, 0)).max(axis=(1, 2)).clip(0)
    return (1 - np.exp(-reach)) * hits.any(axis=1) if ratio else reach.clip(max=1)
