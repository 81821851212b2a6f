"""Node ids: arrays of them, and lookup by id.

An id array is int64 when every id is an integer that fits, and holds Python objects otherwise.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import repeat, takewhile
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np

from fastfair._base.checks import explained
from fastfair._base.names import side_name

SIDES = ("source", "target")

# Text that reads back from an integer unchanged; "007" and "+7" do not.
PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")


def object_array(items: Sequence[Any]) -> np.ndarray:
    """One entry for each item, even where the items are tuples."""
    return np.fromiter(items, object, len(items))


def id_array(ids: Iterable[Any]) -> np.ndarray:
    """Any collection of ids as an id array."""
    if hasattr(ids, "__array__"):
        array = np.asarray(ids)
        if array.ndim != 1:
            raise ValueError(f"ids must be one-dimensional, not of shape {array.shape}")
        if np.can_cast(array.dtype, np.int64):
            return array.astype(np.int64, copy=False)
        items = array.tolist()
    else:
        items = list(ids)
    types = set(map(type, items))
    if bool not in types and all(issubclass(kind, Integral) for kind in types):
        try:
            return np.fromiter(map(int, items), np.int64, len(items))
        except OverflowError:
            pass
    return object_array(items)


def _is_missing(id_: Any) -> bool:
    return id_ is None or (isinstance(id_, float) and id_ != id_)


def checked_ids(values: np.ndarray, locate: Callable[[int], str]) -> np.ndarray:
    """A column of ids as an id array. Whole floats are the integers that they stand for."""
    if values.dtype.kind == "f":
        missing = np.isnan(values)
    elif values.dtype == object:
        missing = np.fromiter(map(_is_missing, values), bool, len(values))
    else:
        return id_array(values)
    if missing.any():
        raise ValueError(f"{locate(int(np.argmax(missing)))}: a node id is missing")
    if values.dtype == object or np.any(values != np.floor(values)):
        return id_array(values)
    inexact = np.abs(values) >= 2.0 ** (np.finfo(values.dtype).nmant + 1)
    if inexact.any():
        place = int(np.argmax(inexact))
        raise ValueError(
            f"{locate(place)}: the id {values[place]:g} is too large for {values.dtype} to tell "
            "it from the next one; hold ids as integers or text"
        )
    return values.astype(np.int64)


def sample(ids: Any, count: int = 4) -> str:
    """The first few ids, for a message."""
    shown = ", ".join(f"{id_!r:.60}" for id_ in id_array(ids[:count]).tolist())
    return shown + (", ..." if len(ids) > count else "")


def other_spelling(id_: Any) -> Any:
    """7 for "7" and "7" for 7: one odd id in a file, or a command line, makes numbers text."""
    if isinstance(id_, str):
        text = id_.strip()
        whole = text.removesuffix(".0")  # pandas writes a column of integers with a gap as floats
        return int(whole) if PLAIN_INTEGER.fullmatch(whole) else text
    if isinstance(id_, Integral) or (isinstance(id_, float) and id_.is_integer()):
        return str(int(id_))
    return id_


def as_integers(ids: np.ndarray) -> np.ndarray:
    """Ids such as "7" or "7.0" as integers, if all are and they stay distinct; else as they are."""
    numbers = list(takewhile(lambda id_: type(id_) is int, map(other_spelling, map(str, ids))))
    return id_array(numbers) if len(set(numbers)) == len(ids) else ids


class IdIndex:
    """Finds rows by node id. The text "7" finds the integer 7, and the reverse.

    In a bipartite graph one id can stand on both sides. Say which is meant with `side`, or with
    a pair such as `("target", 7)` in place of the id. A side is "source" or 0, "target" or 1, or
    one of `side_names`.

    `origin` says where the ids come from: they were "given", or number the rows of a "matrix", or
    only stand for the "positions" of rows that have no ids.
    """

    def __init__(
        self,
        ids: Iterable[Any],
        sides: np.ndarray | None = None,
        side_names: Sequence[str] = SIDES,
        origin: Literal["given", "matrix", "positions"] = "given",
    ) -> None:
        self.ids = id_array(ids)
        self.sides = None if sides is None else np.asarray(sides, np.int8)
        self.side_names = tuple(side_names)
        self.origin = origin
        if self.sides is not None and self.sides.shape != self.ids.shape:
            raise ValueError(f"sides has shape {self.sides.shape} for {len(self):,} nodes")

    @classmethod
    def by_position(cls, count: int) -> Self:
        """The index of rows that have no ids, such as those of a bare array."""
        return cls(np.arange(count), origin="positions")

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def _rows_by_id(self) -> dict[Any, int]:
        return dict(zip(self.ids.tolist(), range(len(self)), strict=True))

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self.ids, kind="stable")

    @cached_property
    def _halves(self) -> list[tuple[np.ndarray, "IdIndex"]]:
        """Each side's rows, closed by a -1 that a failed search lands on, and its own index."""
        members = [np.flatnonzero(self.sides == side) for side in (0, 1)]
        return [(np.append(rows, -1), IdIndex(self.ids[rows])) for rows in members]

    @cached_property
    def _side_numbers(self) -> dict[Any, int]:
        names = [*SIDES, *map(side_name, self.side_names), 0, 1]
        return {name: place % 2 for place, name in enumerate(names)}

    def is_side(self, name: Any) -> bool:
        """Whether `name` is the name of a side of this graph."""
        named = isinstance(name, str) and side_name(name) in self._side_numbers
        return named and self.sides is not None

    def side(self, name: str | int) -> int:
        """0 for the source side and 1 for the target side."""
        if self.sides is None:
            raise ValueError(f"side={name!r} needs a graph that was read with bipartite=True")
        if not self.is_side(name) and name not in (0, 1):
            names = ", ".join(map(repr, dict.fromkeys([*self.side_names, *SIDES])))
            raise ValueError(f"side must be one of {names}, not {name!r}")
        return self._side_numbers[side_name(name) if isinstance(name, str) else name]

    def row(self, id_: Hashable, side: str | int | None = None) -> int:
        """The row of one id; KeyError if there is none."""
        row = int(self.rows([id_], side)[0])
        if row < 0:
            raise KeyError(id_)
        return row

    def rows(self, ids: Iterable[Any], side: str | int | None = None) -> np.ndarray:
        """The row of each id, or -1 where there is none."""
        wanted = id_array(ids)
        if side is not None:
            rows, half = self._halves[self.side(side)]
            return rows[half._find(wanted)]
        if self.sides is None:
            return self._find(wanted)
        sources, targets = self.rows(wanted, 0), self.rows(wanted, 1)
        twice = np.flatnonzero((sources >= 0) & (targets >= 0))
        if len(twice):
            id_ = wanted[twice[:1]].item()
            first, second = self.side_names
            raise ValueError(
                f"id {id_!r} is on both sides of the bipartite graph: "
                f"say which, as in ({first!r}, {id_!r}) or ({second!r}, {id_!r})"
            )
        found = np.maximum(sources, targets)
        for number in (0, 1):
            places = [
                place for place in np.flatnonzero(found < 0) if self._names(wanted[place], number)
            ]
            found[places] = self.rows([wanted[place][1] for place in places], number)
        return found

    def sides_of(self, other: "IdIndex") -> np.ndarray:
        """Another bipartite graph's sides as numbered here: its columns may be swapped."""
        swapped = other.side_names == self.side_names[::-1] != self.side_names
        return np.not_equal(np.asarray(other.sides), swapped).astype(np.int8)

    def rows_of(self, other: "IdIndex") -> np.ndarray:
        """The row here of each of another index's nodes, or -1."""
        if other is self:
            return np.arange(len(self))
        if self.sides is None or other.sides is None:
            return self.rows(other.ids)
        return np.where(self.sides_of(other), self.rows(other.ids, 1), self.rows(other.ids, 0))

    def take(self, rows: np.ndarray | slice) -> "IdIndex":
        """The index of the given rows."""
        sides = None if self.sides is None else self.sides[rows]
        return IdIndex(self.ids[rows], sides, self.side_names, self.origin)

    def named_sides(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray | None:
        """The name of each row's side, or None unless there are nodes on two sides."""
        if self.sides is None or self.sides.all() or not self.sides.any():
            return None
        return np.array(self.side_names, object)[self.sides[rows]]

    def keys(self) -> np.ndarray:
        """What names each node: its id, or a pair (side, id) if any id is on both sides."""
        if (sides := self.named_sides()) is None or len(set(self.ids.tolist())) == len(self):
            return self.ids
        return object_array(list(zip(sides, self.ids.tolist(), strict=True)))

    def holds(self, ids: Iterable[Any]) -> np.ndarray:
        """True for each id that some node has, on either side."""
        sides = [None] if self.sides is None else [0, 1]
        return np.any([self.rows(ids, side) >= 0 for side in sides], axis=0)

    def rows_in_order(self, count: int, side: int | None = None) -> np.ndarray:
        """The rows that `count` values without ids belong to: all, or those of one side."""
        if self.sides is None:
            return np.arange(len(self))
        halves = [np.flatnonzero(self.sides == one) for one in (0, 1)]
        fitting = (
            [rows for rows in halves if len(rows) == count] if side is None else [halves[side]]
        )
        return fitting[0] if len(fitting) == 1 else np.arange(len(self))

    def _find(self, ids: np.ndarray) -> np.ndarray:
        """The rows of `ids` in an index without sides."""
        if len(self) and self.ids.dtype == ids.dtype == np.int64:
            places = np.searchsorted(self.ids, ids, sorter=self._order)
            found = self._order[np.minimum(places, len(self) - 1)]
            return np.where(self.ids[found] == ids, found, -1)
        with explained("node ids must be hashable", TypeError):
            found = np.fromiter(map(self._rows_by_id.get, ids.tolist(), repeat(-1)), np.int64)
        missed = np.flatnonzero(found < 0)
        found[missed] = [self._rows_by_id.get(other_spelling(id_), -1) for id_ in ids[missed]]
        return found

    def _names(self, key: Any, side: int) -> bool:
        """Whether `key` is a pair (side, id) for the given side."""
        if not isinstance(key, tuple) or len(key) != 2:
            return False
        return (self.is_side(key[0]) or key[0] in (0, 1)) and self.side(key[0]) == side


def listed_index(ids: np.ndarray, sides: np.ndarray | None, where: str) -> IdIndex:
    """The index of ids and names of sides as a file lists them, which must be once each."""
    names = [] if sides is None else list(dict.fromkeys(sides.tolist()))
    if len(names) > 2:
        raise ValueError(f"{where}: a graph has two sides at most, not {sample(names)}")
    if names[::-1] in (list(SIDES), [0, 1]):
        names.reverse()
    if len(names) < 2:
        index = IdIndex(ids)
    else:
        index = IdIndex(ids, sides == names[1], SIDES if names == [0, 1] else names)
    keys = index.keys().tolist()
    if len(set(keys)) < len(keys):
        twice = [key for key, uses in Counter(keys).items() if uses > 1]
        raise ValueError(f"{where}: the id {sample(twice)} has more than one row")
    return index
