"""Node ids: arrays of them, lookup by id, and their pickle-free form in archives.

An id array is int64 when every id is an integer that fits, and holds Python objects otherwise.
"""

import json
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import repeat, takewhile
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np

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


class _Lookup:
    """Finds the positions of ids that are all different."""

    def __init__(self, ids: np.ndarray) -> None:
        self.ids = ids

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return dict(zip(self.ids.tolist(), range(len(self.ids)), strict=True))

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self.ids, kind="stable")

    def find(self, ids: np.ndarray) -> np.ndarray:
        if len(self.ids) and self.ids.dtype == ids.dtype == np.int64:
            places = np.searchsorted(self.ids, ids, sorter=self._order)
            found = self._order[np.minimum(places, len(self.ids) - 1)]
            return np.where(self.ids[found] == ids, found, -1)
        try:
            found = np.fromiter(map(self._positions.get, ids.tolist(), repeat(-1)), np.int64)
        except TypeError as error:
            raise ValueError(f"node ids must be hashable ({error})") from None
        missed = np.flatnonzero(found < 0)
        found[missed] = [self._positions.get(other_spelling(id_), -1) for id_ in ids[missed]]
        return found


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
        self.sides = sides
        self.side_names = tuple(side_names)
        self.origin = origin

    @classmethod
    def by_position(cls, count: int) -> Self:
        """The index of rows that have no ids, such as those of a bare array."""
        return cls(np.arange(count), origin="positions")

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def _whole(self) -> _Lookup:
        return _Lookup(self.ids)

    @cached_property
    def _halves(self) -> list[tuple[np.ndarray, _Lookup]]:
        """Each side's rows, closed by a -1 that a failed search lands on."""
        members = [np.flatnonzero(self.sides == side) for side in (0, 1)]
        return [(np.append(rows, -1), _Lookup(self.ids[rows])) for rows in members]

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
            number = self.side(side)
            rows, lookup = self._halves[number]
            return rows[lookup.find(wanted)]
        if self.sides is None:
            return self._whole.find(wanted)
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

    def _names(self, key: Any, side: int) -> bool:
        """Whether `key` is a pair (side, id) for the given side."""
        if not isinstance(key, tuple) or len(key) != 2:
            return False
        return (self.is_side(key[0]) or key[0] in (0, 1)) and self.side(key[0]) == side


def _to_json(id_: Any) -> Any:
    if isinstance(id_, np.generic):
        id_ = id_.item()
    if isinstance(id_, tuple):
        return [_to_json(part) for part in id_]
    if isinstance(id_, frozenset):
        return {"frozenset": [_to_json(part) for part in sorted(id_, key=repr)]}
    if isinstance(id_, bytes):
        return {"bytes": id_.hex()}
    if id_ is None or isinstance(id_, str | int | float):
        return id_
    raise ValueError(
        f"the id {id_!r} cannot be saved: a file holds text, numbers, bytes, and tuples or "
        "frozensets of them, so relabel the nodes first"
    )


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_from_json, value))
    if isinstance(value, dict):
        if "bytes" in value:
            return bytes.fromhex(value["bytes"])
        return frozenset(map(_from_json, value["frozenset"]))
    return value


def pack_ids(ids: Iterable[Any]) -> dict[str, np.ndarray]:
    """Arrays that hold the ids exactly and need no pickle."""
    array = id_array(ids)
    if array.dtype == np.int64:
        return {"ids": array}
    text = json.dumps([id_ if type(id_) is str else _to_json(id_) for id_ in array.tolist()])
    return {"ids_json": np.frombuffer(text.encode(), np.uint8)}


def unpack_ids(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """The ids that `pack_ids` stored among `arrays`."""
    if "ids" in arrays:
        return id_array(arrays["ids"])
    try:
        values = json.loads(arrays["ids_json"].tobytes())
        return object_array([id_ if type(id_) is str else _from_json(id_) for id_ in values])
    except (KeyError, TypeError, RecursionError, ValueError) as error:
        raise ValueError(f"the saved node ids are missing or damaged ({error})") from None
