"""Joins values that are keyed by node id to the rows of a graph."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastfair._base.ids import IdIndex, id_array, other_spelling, sample
from fastfair._base.names import IDS, find_column, plain

# Fewer matches than both of these point to a mistake, not to a labelled sample.
_LEAST_MATCHES = 20
_LEAST_SHARE = 0.05
_MOST_COMPARED = 100_000


def _implied_side(index: IdIndex, keys: np.ndarray, what: str) -> int | None:
    """The side that `keys` belong to, or None where each key speaks for itself."""
    found = [index.rows(keys, side) >= 0 for side in (0, 1)]
    if not np.any(found[0] & found[1]):
        return None
    exact = [
        side for side in (0, 1) if found[side].all() and len(keys) == np.sum(index.sides == side)
    ]
    if len(exact) == 1:
        return exact[0]
    first, second = index.side_names
    raise ValueError(
        f"the ids of {what} ({sample(keys[found[0] & found[1]])}) are on both sides of the "
        f"bipartite graph: say which, as in {{{first!r}: ...}} or {{{second!r}: ...}}, or name "
        f"the table's id column {first!r} or {second!r}"
    )


def _outline(id_: Any) -> str:
    """What is left of an id after a spreadsheet or a typist has been at it."""
    text = unicodedata.normalize("NFKC", str(id_)).casefold()
    if re.fullmatch(r"\d{1,3}([,. ']\d{3})+", text):
        return re.sub(r"\D", "", text)
    return text.lstrip("0") if text.isdecimal() else text


def _refuse_near_misses(strays: np.ndarray, unmatched: np.ndarray, what: str) -> None:
    """A key without a node and a node without a key are probably one, if they are nearly alike."""
    outlines = {_outline(id_): id_ for id_ in unmatched[:_MOST_COMPARED].tolist()}
    for key in strays[:_MOST_COMPARED].tolist() if outlines else ():
        if (id_ := outlines.get(_outline(key))) is not None:
            raise ValueError(
                f"{what} has the id {key!a} where the graph has {id_!a}: ids match only if they "
                "are written alike, so make them the same"
            )


def _refuse_other_numbering(
    keys: np.ndarray, strays: np.ndarray, nodes: IdIndex, what: str
) -> None:
    """Ids that count from 1 match all but one of those that count from 0, each at another node."""
    ids, shifted = nodes.ids, False
    if ids.dtype == np.int64 and (keys := id_array(map(_as_number, keys))).dtype == np.int64:
        shift = int(keys.min()) - int(ids.min())
        shifted = {keys.min(), ids.min()} == {0, 1} and keys.max() == int(ids.max()) + shift
    if shifted or nodes.origin != "given":
        numbering = f"run from {ids.min()} to {ids.max()}"
        raise ValueError(
            f"{what} has the id {sample(strays)}, but the nodes "
            f"{numbering if nodes.origin == 'given' else 'are rows, numbered from 0'}: "
            "number both alike, and leave out ids that are not nodes"
        )


def _as_number(id_: Any) -> Any:
    return other_spelling(id_) if isinstance(id_, str) else id_


def index_holds_ids(labels: Any, index: IdIndex, what: str, side: int | None = None) -> bool:
    """Whether values with this pandas index are joined by it. If not, they go by position.

    pandas numbers rows by itself, and the numbers stay with the rows through a shuffle or a split.
    So an index is never taken for the numbers of a bare array's rows.
    """
    keys = id_array(labels)
    ids = index.ids if side is None else index.ids[index.sides == side]
    in_order = keys.dtype == np.int64 and np.array_equal(keys, np.arange(len(keys)))
    shuffled = not in_order and len(keys) == len(ids) and set(keys.tolist()) == set(range(len(ids)))
    if index.origin == "positions":
        named_as_id = plain(labels.name) in IDS and not labels.is_monotonic_increasing
        if named_as_id or (shuffled and labels.name is not None):
            raise ValueError(
                f"{what} is keyed by {labels.name!r}, but the rows have no ids: give them with "
                "their ids, or pass its .to_numpy() if it is in their order"
            )
        return False
    if labels.name is None and shuffled and index.origin == "matrix":
        raise ValueError(
            f"the index of {what} ({sample(keys)}) is not in the order of the matrix's rows: pass "
            "its .to_numpy() to go by position, or its .rename_axis('id') to go by the index"
        )
    if labels.name is None and in_order and np.any(IdIndex(keys).rows(ids) < 0):
        if np.any(IdIndex(np.arange(len(ids))).rows(ids) < 0):
            raise ValueError(
                f"the index of {what} is the default {sample(keys)} but the nodes have ids like "
                f"{sample(ids)}: key it by id with set_index(), or pass its .to_numpy() if it is "
                "in the order of the graph's ids"
            )
    return True


def match(index: IdIndex, keys: np.ndarray, what: str, side: int | None = None) -> np.ndarray:
    """The row of each key, or -1. Keys that fit the graph badly are an error."""
    if index.sides is not None and side is None:
        side = _implied_side(index, keys, what)
    rows = index.rows(keys, side)
    found = rows[rows >= 0]
    eligible = np.ones(len(index), bool)
    if index.sides is not None and (len(found) or side is not None):
        eligible = np.isin(index.sides, index.sides[found] if side is None else side)
    nodes = index.ids[eligible]
    matches = len(found)
    if matches < min(len(keys), len(nodes)) / 2 or matches < min(
        _LEAST_MATCHES, _LEAST_SHARE * len(nodes)
    ):
        strays = keys[rows < 0] if matches < len(keys) else keys
        raise ValueError(
            f"the {len(keys):,} ids of {what} match {f'only {matches:,}' if matches else 'none'} "
            f"of the {len(nodes):,} nodes: it has ids like {sample(strays) or 'none'} and the "
            f"nodes have ids like {sample(nodes)}"
        )
    if matches < len(keys):
        _refuse_other_numbering(keys, keys[rows < 0], IdIndex(nodes, origin=index.origin), what)
        eligible[found] = False
        _refuse_near_misses(keys[rows < 0], index.ids[eligible], what)
    return rows


def spread(values: np.ndarray, rows: np.ndarray, index: IdIndex, what: str) -> np.ndarray:
    """`values` in row order, with NaN or None for the rows that have none."""
    if np.any(rows < 0):
        values, rows = values[rows >= 0], rows[rows >= 0]
    uses = np.bincount(rows, minlength=len(index))
    if uses.all():
        result = np.empty(len(index), values.dtype)
    elif values.dtype.kind == "f" or (values.dtype.kind in "iu" and np.all(abs(values) < 2**53)):
        result = np.full(len(index), np.nan)
    else:
        result = np.full(len(index), None)
    result[rows] = values
    for place in np.flatnonzero(uses[rows] > 1):
        one, other = values[place], result[rows[place]]
        if str(one).casefold() != str(other).casefold() and one != other:
            raise ValueError(
                f"{what} gives node {sample(index.ids[[rows[place]]])} two values, "
                f"{one} and {other}: keep one"
            )
    return result


@dataclass
class ColumnSet:
    """Named columns over some nodes. Each is converted only when it is asked for."""

    where: str
    names: list[str]
    read: Callable[[int], np.ndarray]
    keys: np.ndarray
    side: int | None = None
    rows: np.ndarray | None = field(default=None, repr=False)

    def join(self, index: IdIndex) -> np.ndarray:
        """Find, and remember, the row of each key."""
        self.rows = match(index, self.keys, self.where, self.side)
        return self.rows


def joined_column(sets: list[ColumnSet], name: str, index: IdIndex) -> np.ndarray:
    """The column `name` in row order, from all the sets that have it."""
    if not sets:
        raise ValueError(
            f"there is no column {name!r} because there is no node table: give one with nodes=..."
        )
    names = list(dict.fromkeys(name for columns in sets for name in columns.names))
    name = names[find_column(names, name, " and ".join(columns.where for columns in sets))]
    having = [columns for columns in sets if name in columns.names]
    parts = [columns.read(find_column(columns.names, name, columns.where)) for columns in having]
    rows = [columns.join(index) if columns.rows is None else columns.rows for columns in having]
    if len(parts) == 1 and parts[0].ndim > 1:
        return parts[0]
    return spread(np.concatenate(parts), np.concatenate(rows), index, f"column {name!r}")
