"""Finds shilling campaigns in a graph of ratings, from a partial list of suspect accounts.

An honest account with a ratings rates an item of appeal b at odds a * b. A campaign's member also
rates each of the campaign's items with some chance of its own. A campaign starts from an item that
the suspects rate far more than accounts of like taste do. Only the suspects decide its other items,
so it cannot grow, item by account by item, into a genre and its fans.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from fastfair._base.ids import sample
from fastfair.graph import Graph, undirected_adjacency

_FALSE_ALARM = 0.01  # the chance that suspects drawn at random give a campaign, at most
_LEAST_ODDS_RATIO = 2.0  # among thousands of suspects, any slight taste would be significant
_KEENNESS = 12.0  # the keenest fans of a genre have up to these odds over the next keenest
_FEWEST_PEERS = 50  # accounts, or their rate for an item is mostly chance
_NEWTON_STEPS = 25  # with the next, only bounds: both loops end at _TOLERANCE
_EM_STEPS = 20
_TOLERANCE = 1e-3  # in ratings, and in the chance that an account is a member


class Campaign(NamedTuple):
    """The ids of items that are rated together, and of all the accounts found doing so."""

    items: np.ndarray
    accounts: np.ndarray


@dataclass(frozen=True, eq=False)
class Shilling:
    """What `find_shilling` found, and two ways to undo it.

    Attributes:
        campaigns: Each campaign's items and accounts, listed as suspects or not.
        cleaned: The graph without the ratings that a campaign's accounts gave to its items. It has
            the same rows, and every other rating.
        attributes: For `embed(sensitive=...)` on the original graph, or None without a campaign.
            Each campaign has two columns: 1 on its items, and its share of their ratings.
            Accounts hold NaN.
    """

    campaigns: tuple[Campaign, ...]
    cleaned: Graph
    attributes: dict[str, np.ndarray] | None
    _notes: tuple[str, ...]

    def summary(self) -> str:
        """How the suspects were read, and what was found."""
        return "\n".join(self._notes)


class _Honest:
    """The model of honest accounts. Those with equally many ratings are handled together."""

    def __init__(self, activity: np.ndarray) -> None:
        self.activity = activity
        self._levels, self._level_of = np.unique(activity, return_inverse=True)
        self.everyone = self.census(np.arange(len(activity)))

    def census(self, accounts: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """How many of the accounts are at each level of activity."""
        return np.bincount(self._level_of[accounts], weights, len(self._levels))

    def expected(self, census: np.ndarray, appeal: np.ndarray) -> np.ndarray:
        odds = np.outer(self._levels, appeal)
        return census @ (odds / (1 + odds))

    def appeal(self, census: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The appeal at which these accounts would give each item its count of ratings."""
        appeal = np.zeros(len(counts))
        counts = np.minimum(counts, 0.999 * census[self._levels > 0].sum())
        for _ in range(_NEWTON_STEPS):  # the function is concave, so no step overshoots
            short = counts - self.expected(census, appeal)
            if np.all(short < _TOLERANCE):
                break
            slope = (census * self._levels) @ (1 / (1 + np.outer(self._levels, appeal)) ** 2)
            appeal += short / slope
        return appeal


def _favourites(
    rated: sparse.csr_array, group: np.ndarray, honest: _Honest, beyond_taste: bool = False
) -> np.ndarray:
    """The items that too many of `group` rate for chance to explain, the least likely first.

    With `beyond_taste`, they must also be too many beside accounts of like taste.
    """
    items, seen = np.unique(rated[group].indices, return_counts=True)
    totals, census = np.bincount(rated.indices)[items], honest.census(group)
    distinct, place = np.unique(totals, return_inverse=True)
    expected = honest.expected(census, honest.appeal(honest.everyone, distinct))[place]
    size, others = len(group), rated.shape[0] - len(group)

    def log_odds_ratio(counts: np.ndarray) -> np.ndarray:
        outside = (totals - counts + 0.5) / (others + 1)
        return special.logit((counts + 0.5) / (size + 1)) - special.logit(outside)

    def chances(counts: np.ndarray) -> np.ndarray:
        # Unequal chances only narrow a sum's spread, so the binomial tail errs on the safe side.
        return special.bdtrc(seen - 1, size, counts / size) * rated.shape[1]

    doubted = log_odds_ratio(seen) - log_odds_ratio(expected) >= np.log(_LEAST_ODDS_RATIO)
    doubted &= chances(expected) < _FALSE_ALARM * rated.shape[1]  # as if it were the only item
    found = doubted & (chances(expected) < _FALSE_ALARM)
    if beyond_taste and found.any():
        block = rated[:, items[found]]
        peers = _of_like_taste(rated, group, items[doubted], block.sum(axis=1))
        appeal = honest.appeal(honest.census(peers), block[peers].sum(axis=0) + 0.5)
        expected[found] = np.maximum(expected[found], honest.expected(census, _KEENNESS * appeal))
        found &= chances(expected) < _FALSE_ALARM
    return items[found][np.argsort(chances(expected)[found], kind="stable")]


def _of_like_taste(
    rated: sparse.csr_array, group: np.ndarray, doubted: np.ndarray, pushes: np.ndarray
) -> np.ndarray:
    """The accounts most like `group`. `pushes` counts each one's ratings that are in question."""
    # A campaign must not vouch for itself, so the `doubted` items show no taste. An item is set
    # beside those of like popularity, or else random fillers would be a taste for rare items.
    seen, counts = rated[group].sum(axis=0), ~np.isin(np.arange(rated.shape[1]), doubted)
    bands = (2 * np.log2(rated.sum(axis=0) - seen + 1)).astype(int)
    usual = (np.bincount(bands, seen * counts) / np.bincount(bands, counts).clip(1))[bands]
    taste = counts * (seen - usual) / np.sqrt(usual + 1)
    # Between a sum, which favours the most active accounts, and a mean, which favours the least.
    likeness = rated @ taste / (np.diff(rated.indptr) - pushes + 3) ** 0.75
    # One with as many pushes as a usual suspect may be an accomplice with the same fillers.
    others = np.setdiff1d(np.flatnonzero(pushes < max(3, np.median(pushes[group]))), group)
    return others[np.argsort(-likeness[others], kind="stable")[: max(_FEWEST_PEERS, len(group))]]


def _members(
    block: sparse.csr_array, group: np.ndarray, listed: np.ndarray, honest: _Honest
) -> np.ndarray:
    """The accounts more likely in a campaign than not, by EM from the suspects in `group`.

    `block` holds every account's ratings of the campaign's items.
    """
    # One rating ties no two items together, and says too little of an account that is not listed.
    accounts = np.flatnonzero(np.diff(block.indptr) >= np.where(listed, 1, 2))
    totals, block, is_listed = block.sum(axis=0), block[accounts], listed[accounts]
    rows, items = block.nonzero()
    belief = np.isin(accounts, group).astype(np.float64)
    prior = np.where(is_listed, 0.5, min(0.5, len(group) / len(listed)))
    for _ in range(_EM_STEPS):
        others = honest.everyone - honest.census(accounts, belief)
        appeal = honest.appeal(others, totals - belief @ block + 0.5)
        known = belief * is_listed
        expected = honest.expected(honest.census(accounts, known), appeal)
        push = np.clip((known @ block - expected) / (known.sum() - expected + 1), 0, 0.95)

        # A member skips an item 1 - push times as often as an honest account, and rates it
        # 1 + push / odds times as often.
        odds = honest.activity[accounts[rows]] * appeal[items]
        rating = np.log1p(push[items] / odds) - np.log1p(-push[items])
        evidence = np.log1p(-push).sum() + np.bincount(rows, rating, len(accounts))
        before, belief = belief, special.expit(evidence + special.logit(prior))
        if np.abs(belief - before).max() < _TOLERANCE:
            break
        prior[~is_listed] = (belief[~is_listed].sum() + 1) / (np.sum(~listed) + 2)
    return accounts[belief > 0.5]


def _without(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    """A copy that has no entries where the rows and the columns cross."""
    matrix = matrix.copy()
    in_rows = np.repeat(np.isin(np.arange(matrix.shape[0]), rows), np.diff(matrix.indptr))
    matrix.data[in_rows & np.isin(matrix.indices, columns)] = 0
    matrix.eliminate_zeros()
    return matrix


def _campaigns(rated: sparse.csr_array, listed: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Peel off one campaign at a time, as (accounts, items), while the suspects have favourites."""
    honest, suspects = _Honest(np.diff(rated.indptr)), np.flatnonzero(listed)
    found, tried = [], set()
    while seeds := [item for item in _favourites(rated, suspects, honest) if item not in tried]:
        tried.add(seeds[0])
        members = rated[:, seeds[:1]].nonzero()[0]
        group = members[listed[members]]
        odd = partial(_favourites, rated, honest=honest, beyond_taste=True)
        # Where a campaign is a small part of the list, it stands out only among the seed's raters.
        among_few = 2 * len(group) <= len(suspects) and (odd(group) != seeds[0]).any()
        if not among_few and seeds[0] not in odd(suspects):
            continue
        for _ in range(2):  # members who skipped the seed may show more of the items
            group = members[listed[members]]
            items = np.union1d(_favourites(rated, group, honest), seeds[:1])
            members = _members(rated[:, items], group, listed, honest)
            if not listed[members].any():
                break
        else:
            found.append((members, items))
            rated = _without(rated, members, items)
    return found


def _suspect_rows(graph: Graph, suspects: Any, side: int) -> np.ndarray:
    """The row of each different suspect, or -1."""
    if isinstance(suspects, str | bytes) or not isinstance(suspects, Iterable):
        raise ValueError(f"suspects must be a list of account ids, not {suspects!r:.60}")
    listed = np.asarray(suspects).tolist() if hasattr(suspects, "__array__") else list(suspects)
    if any(isinstance(id_, bool | np.bool_ | list) for id_ in listed):
        raise ValueError("suspects must be a list of account ids, not a mask or a table")
    rows = graph.index.rows(listed, side)
    if listed and rows.max() < 0:
        raise ValueError(
            f"no suspect is among the graph's {graph.side_names[side]} ids: the suspects look like "
            f"{sample(listed)} and those ids like {sample(graph.ids[graph.sides == side])}"
        )
    return rows


def find_shilling(ratings: Any, suspects: Iterable[Any], *, accounts: str | int = 0) -> Shilling:
    """Find the items that suspect accounts push together, and the other accounts that help them.

    The list may miss most of a campaign's accounts and may name honest ones. Every edge counts as
    one rating, whatever its weight, so keep only the favourable ones.

    Args:
        ratings: A bipartite Graph of accounts and items, or anything that `Graph` takes.
        suspects: The ids of the accounts under suspicion.
        accounts: The side of the graph that holds the accounts; by default, the first column.

    Example:
        >>> found = ff.find_shilling(ratings, suspects)
        >>> model = ff.embed(found.cleaned, side="item")
    """
    graph = ratings if isinstance(ratings, Graph) else Graph(ratings, bipartite=True)
    if not graph.bipartite:
        raise ValueError("ratings join accounts to items: read the graph with bipartite=True")
    side = graph.index.side(accounts)
    named = _suspect_rows(graph, suspects, side)
    account_rows, item_rows = (np.flatnonzero(graph.sides == s) for s in (side, 1 - side))
    rated = undirected_adjacency(graph)[account_rows][:, item_rows].sign().astype(np.float64)
    listed = np.isin(account_rows, named)
    found = _campaigns(rated, listed) if rated[listed].nnz else []

    notes = [f"{listed.sum():,} suspects among {len(listed):,} accounts ({graph.side_names[side]})"]
    if (named < 0).any():
        notes[0] += f"; not in the graph: {np.sum(named < 0):,} more"
    cleaned, campaigns, attributes = Graph(graph), [], {}
    for number, (members, items) in enumerate(found, 1):
        ends = account_rows[members], item_rows[items]
        campaigns.append(Campaign(graph.ids[ends[1]], graph.ids[ends[0]]))
        cleaned.adjacency = _without(_without(cleaned.adjacency, *ends), *ends[::-1])
        block = rated[:, items]
        pushed = block[members].sum(axis=0)
        for name, values in ("", 1), (" share", pushed / block.sum(axis=0)):
            column = np.where(graph.sides == side, np.nan, 0.0)
            column[ends[1]] = values
            attributes[f"campaign {number}{name}"] = column
        notes.append(
            f"campaign {number}: {pushed.sum():,.0f} ratings by {len(members):,} accounts "
            f"({np.sum(~listed[members]):,} not listed) of {len(items):,} items: "
            f"{sample(graph.ids[ends[1]], 12)}"
        )
    if not found:
        notes.append("no campaign: the suspects share no item more than chance and taste explain")
    return Shilling(tuple(campaigns), cleaned, attributes or None, tuple(notes))
