"""Gives each group its share of a list's places, from the top down.

A pattern says which group has each place. In every pattern, a group with share p has floor(r p) or
ceil(r p) of the first r places. Lists take turns among patterns that round in different ways, so
that over all lists a group has its share of each rank, however small it is.
"""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import scipy

from fastfair._base.ids import sample
from fastfair.attributes import Attributes
from fastfair.erasure.guesses import graph_evidence, with_guesses

_MOST_GROUPS = 1000  # each has a search of its own
_MOST_PLACES = 1000  # a pattern takes time in the cube of its length
_FEWEST_PATTERNS = 100  # shares are met to about 1 in this many at each rank


class Quotas(NamedTuple):
    """The group of each target, or -1 if it is never listed, and the share of each group."""

    groups: np.ndarray
    shares: np.ndarray


def quotas(
    attributes: Attributes,
    shares: Mapping[Any, float] | None,
    adjacency: Any,
    targets: np.ndarray,
    threads: int,
) -> Quotas:
    """The quotas for the rows `targets`.

    Those of unknown group keep their own share of the places, which is divided among the groups
    that their links suggest. Taken as one group, they would bring the graph's sorting back in.
    """
    binned = attributes.binned()
    filled = with_guesses(binned, graph_evidence(adjacency, threads))
    codes, names = filled.take(targets).intersections()
    if len(names) > _MOST_GROUPS:
        raise ValueError(
            f"balance takes at most {_MOST_GROUPS:,} groups, not {len(names):,}: merge some"
        )
    unknown = binned.unknown[targets]
    sizes = np.stack(
        [np.bincount(codes[part], minlength=len(names)) for part in (~unknown, unknown)]
    )
    wanted = sizes if shares is None else (sizes > 0) * _given(shares, names)
    wanted = (
        wanted / wanted.sum(axis=1, keepdims=True).clip(1e-300) * sizes.sum(axis=1, keepdims=True)
    )
    groups, listed = codes + len(names) * unknown, wanted.ravel() > 0
    numbers = np.where(listed, np.cumsum(listed) - 1, -1)
    return Quotas(numbers[groups], wanted.ravel()[listed] / wanted.sum())


def _given(shares: Mapping[Any, float], names: tuple[str, ...]) -> np.ndarray:
    given = dict(shares) if hasattr(shares, "items") else {}
    # A column of codes with gaps holds floats, and its group 1.0 is called "1".
    by_name = {str(n) if str(n) in names else str(n).removesuffix(".0"): given[n] for n in given}
    if set(by_name) != set(names):
        raise ValueError(
            f"shares must name each of the groups {sample(names, 12)}, not {shares!r:.200}"
        )
    values = [by_name[name] for name in names]
    if not (
        all(isinstance(value, Real) and 0 <= float(value) < np.inf for value in values)
        and any(values)
    ):
        raise ValueError(f"shares must be numbers from 0 up, and not all 0: {shares!r:.200}")
    return np.array(values, float)


def patterns(shares: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The most places that each group can have, and a row of k seats for each pattern.

    Seats are numbered group by group, and a group's j-th seat holds its j-th best target.
    """
    if k > _MOST_PLACES:
        raise ValueError(f"k must be at most {_MOST_PLACES:,} for balanced lists, not {k:,}")
    lengths = np.ceil(k * shares - 1e-9).astype(int).clip(1)
    share, turn = np.repeat(shares, lengths), np.concatenate([np.arange(n) for n in lengths])
    # Place r and a group's seat j are due this much of each other. Any matching of the pairs that
    # are due something, if it fills the seats that are due in full, keeps to floor and ceiling.
    due = np.diff(np.clip(np.arange(k + 1)[:, None] * share - turn, 0, 1), axis=0)
    count = max(_FEWEST_PATTERNS * 30 // max(k, 30), 8 * len(shares) // k, 10)
    owed = np.where(due > 1e-9, (due.sum(axis=0) > 1 - 1e-9) * 4.0 * count * k, -np.inf)
    seats = np.empty((count, k), int)
    for pattern in seats:
        owed += due
        places, pattern[:] = scipy.optimize.linear_sum_assignment(owed, maximize=True)
        owed[places, pattern] -= 1
    return lengths, seats
