"""Joins values that are keyed by node id to the rows of a graph."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfair._base.ids import IdIndex, id_array, other_spelling, sample
from fastfair._base.names import IDS, find_column, plain
from fastfair.io.values import without

# Fewer matches than both of these point to a mistake, not to a labelled sample.
_LEAST_MATCHES = 20
_LEAST_SHARE = 0.05
_MOST_COMPARED = 100_000  # ids, in a Python loop; near misses would show among so many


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


def refuse_other_numbering(keys: np.ndarray, ids: np.ndarray, origin: str, what: str) -> None:
    """Some keys and some nodes are left over. If one set counts from 1 and the other from 0,
    all the rest match, each at the wrong node."""
    if keys.dtype == object:  # numbers held as text or as floats
        keys = id_array([other_spelling(str(key)) for key in keys.tolist()])
    shifted = keys.dtype == ids.dtype == np.int64 and {keys.min(), ids.min()} == {0, 1}
    if (shifted and np.ptp(keys) < len(keys)) or origin != "given":
        nodes = f"run from {ids.min()} to {ids.max()}"
        raise ValueError(
            f"{what} has the id {sample(keys[IdIndex(ids).rows(keys) < 0])}, but the nodes "
            f"{nodes if origin == 'given' else 'are rows, numbered from 0'}: number both alike"
        )


def index_holds_ids(
    keys: np.ndarray, name: Any, index: IdIndex, what: str, side: int | None = None
) -> bool:
    """Whether values with this pandas index are joined by it. If not, they go by position.

    pandas numbers rows by itself, and the numbers stay with the rows through a shuffle or a split.
    So an index is never taken for the numbers of a bare array's rows.
    """
    ids = index.ids[index.rows_in_order(len(keys), side)]
    numbers = np.arange(len(keys))
    in_order = np.array_equal(keys, numbers)
    shuffled = keys.dtype == np.int64 and len(keys) == len(ids) and not in_order
    shuffled = shuffled and np.array_equal(np.sort(keys), numbers)
    if index.origin == "positions":
        rising = keys.dtype == np.int64 and np.all(np.diff(keys) > 0)
        if name is None or not (shuffled or (plain(name) in IDS and not rising)):
            return False
        cause = f"holds {name!r}, but the rows have no ids: give the rows with their ids"
    elif name is None and shuffled and index.origin == "matrix":
        cause = "is not in the order of the matrix's rows: if it holds ids, rename_axis('id')"
    elif name is None and in_order and np.any(np.diff(IdIndex(keys).rows(ids), prepend=-1) <= 0):
        cause = f"is the default, but the nodes have ids like {sample(ids)}: use set_index()"
    else:
        return True
    raise ValueError(
        f"the index of {what} ({sample(keys)}) {cause}; or go by position, with .to_numpy() for a "
        "Series and id_column=False for a node table"
    )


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
    fewest = max(min(len(keys), len(nodes)) / 2, min(_LEAST_MATCHES, _LEAST_SHARE * len(nodes)))
    if matches < fewest:
        strays = keys[rows < 0] if matches < len(keys) else keys
        by_row = "; to go by position, set id_column=False" if index.origin == "positions" else ""
        raise ValueError(
            f"the {len(keys):,} ids of {what} match {f'only {matches:,}' if matches else 'none'} "
            f"of the {len(nodes):,} nodes: it has ids like {sample(strays) or 'none'} and the "
            f"nodes have ids like {sample(nodes)}{by_row}"
        )
    eligible[found] = False
    if matches < len(keys) and eligible.any():
        refuse_other_numbering(keys, nodes, index.origin, what)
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


@dataclass(frozen=True)
class ColumnSet:
    """Named columns, whose values belong to the nodes in `rows`.

    `read` converts one column, given its place and the words for `unknown`. A row is -1 where a
    node table lists an id that no node has, and `strays` has those ids.
    """

    where: str
    names: list[str]
    read: Callable[[int, Sequence[str]], np.ndarray]
    rows: np.ndarray
    strays: Sequence[Any] = ()
    unknown: Any = None
    note: str | None = None

    def column(self, name: str, everywhere: Sequence[str]) -> np.ndarray:
        """One column's values, given the names of all the columns that the nodes have."""
        words: list[str] = []
        by_name = self.unknown if isinstance(self.unknown, Mapping) else {None: self.unknown}
        for column, given in by_name.items():
            if column is None or everywhere[find_column(everywhere, column, self.where)] == name:
                values = given if isinstance(given, list | tuple | set) else [given]
                words += [str(value).lower() for value in values if value is not None]
        return without(self.read(find_column(self.names, name, self.where), words), words)


def column_names(sets: list[ColumnSet]) -> list[str]:
    return list(dict.fromkeys(name for columns in sets for name in columns.names))


def joined_column(sets: list[ColumnSet], name: str, index: IdIndex) -> np.ndarray:
    """The column `name` in row order, from all the sets that have it."""
    if not (names := column_names(sets)):
        raise ValueError(
            f"there is no column {name!r}, and no node table: read one with nodes=..., where the "
            "graph or the vectors are read, or pass the values"
        )
    name = names[find_column(names, name, " and ".join(columns.where for columns in sets))]
    having = [columns for columns in sets if name in columns.names]
    parts = [columns.column(name, names) for columns in having]
    if len(parts) == 1 and parts[0].ndim > 1:
        return parts[0]
    rows = np.concatenate([columns.rows for columns in having])
    return spread(np.concatenate(parts), rows, index, f"column {name!r}")
