"""Turns everything that `sensitive=` accepts into named columns of values in row order."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastfair._base.ids import IdIndex, id_array
from fastfair._base.names import IDS, find_any, is_id_name, matching
from fastfair.io.joins import index_holds_ids, match, spread
from fastfair.io.values import UNNAMED, value_array

Named = Iterator[tuple[str, np.ndarray]]


def is_table(source: Any) -> bool:
    """Whether this is a pandas, polars or Arrow table."""
    return hasattr(type(source), "columns")


def is_pandas(source: Any) -> bool:
    """Whether this is a pandas frame or Series, told without importing pandas."""
    return hasattr(source, "iloc")


def _holds_many(value: Any) -> bool:
    is_series = hasattr(value, "to_numpy") and hasattr(value, "__len__")
    return isinstance(value, Mapping | list) or getattr(value, "ndim", 0) > 0 or is_series


@dataclass
class Resolver:
    """The nodes that values are wanted for, and the columns known for them by name."""

    index: IdIndex
    column_names: Sequence[str]
    column: Callable[[str], np.ndarray]

    def resolve(self, spec: Any, name: str | None = None, side: int | None = None) -> Named:
        if isinstance(spec, str):
            values = self.column(spec)
            found = self.column_names[matching(self.column_names, spec)[0]]
            yield from self._in_row_order(values, name or found, None)
        elif isinstance(spec, Mapping):
            yield from self._mapping(spec, name, side)
        elif is_table(spec):
            yield from self._table(spec, side)
        elif is_pandas(spec):
            yield from self._series(spec, name, side)
        elif isinstance(spec, list | tuple):
            yield from self._sequence(spec, name, side)
        elif isinstance(spec, Iterable) and not isinstance(spec, set | frozenset | os.PathLike):
            own_name = getattr(spec, "name", None) or UNNAMED
            yield from self._in_row_order(value_array(spec), name or own_name, side)
        else:
            raise ValueError(
                "an attribute is a column name, a list of them, an array in row order, or a "
                f"mapping or Series keyed by id, not {spec!r:.60}"
            )

    def _sequence(self, spec: Sequence[Any], name: str | None, side: int | None) -> Named:
        one_a_node = len(spec) == len(self.index.rows_in_order(len(spec), side))
        if all(isinstance(item, str) for item in spec):
            # A long list of text is values, even of the wrong length; a short one is names.
            are_names = len(set(spec)) == len(spec) and not one_a_node and len(spec) <= 100
            several = are_names or all(matching(self.column_names, item) for item in spec)
        elif one_a_node and all(isinstance(item, list | np.ndarray) for item in spec):
            spec, several = np.array(spec, object), False  # type: ignore[assignment]
        else:
            several = all(isinstance(item, str) or _holds_many(item) for item in spec)
        if several:
            for item in spec:
                yield from self.resolve(item, None, side)
        else:
            yield from self._in_row_order(value_array(spec), name or UNNAMED, side)

    def _mapping(self, spec: Mapping[Any, Any], name: str | None, side: int | None) -> Named:
        if not spec or not all(map(_holds_many, spec.values())):
            yield self._by_id(id_array(spec), value_array(spec.values()), name or UNNAMED, side)
        elif all(map(self.index.is_side, spec)):
            for key, values in spec.items():
                yield from self.resolve(values, name, self.index.side(key))
        else:
            for key, values in spec.items():
                yield from self.resolve(values, str(key), side)

    def _table(self, table: Any, side: int | None) -> Named:
        labels = list(getattr(table, "column_names", None) or table.columns)
        names = [str(label) for label in labels]
        for name in (name for name, uses in Counter(names).items() if uses > 1):
            raise ValueError(f"the table has several columns called {name!r}: rename all but one")
        place = find_any(names, IDS)
        if place is None:
            place = next((i for i, name in enumerate(names) if self.index.is_side(name)), None)
            side = side if place is None else self.index.side(names[place])
        if place is None and len(names) > 1:
            place = next((i for i, label in enumerate(labels) if self._keys(table, label, i)), None)
        for column, (label, name) in enumerate(zip(labels, names, strict=True)):
            if place is None:
                yield from self.resolve(table[label], name, side)
            elif column != place:
                keys = id_array(table[labels[place]])
                yield self._by_id(keys, value_array(table[label]), name, side)

    def _keys(self, table: Any, label: Any, place: int) -> bool:
        """Whether a column holds ids: distinct values, as user_id has and region_id has not."""
        keys, named = np.asarray(table[label]), is_id_name(str(label))
        if not (named or isinstance(next(iter(keys), None), str)) or len(set(keys)) < len(keys):
            return False
        has_ids = self.index.origin != "positions"
        return (named and not place) or (has_ids and 2 * self.index.holds(keys).sum() > len(keys))

    def _series(self, series: Any, name: str | None, side: int | None) -> Named:
        name = name or (UNNAMED if series.name is None else str(series.name))
        keys = id_array(series.index)
        if side is None and self.index.is_side(series.index.name):
            side = self.index.side(series.index.name)
        if index_holds_ids(keys, series.index.name, self.index, f"the Series {name!r}", side):
            yield self._by_id(keys, value_array(series), name, side)
        else:
            yield from self._in_row_order(value_array(series), name, side)

    def _by_id(
        self, keys: np.ndarray, values: np.ndarray, name: str, side: int | None
    ) -> tuple[str, np.ndarray]:
        what = repr(name) if name != UNNAMED else "the attribute"
        return name, spread(values, match(self.index, keys, what, side), self.index, what)

    def _in_row_order(self, values: np.ndarray, name: str, side: int | None) -> Named:
        rows = self.index.rows_in_order(len(values) if values.ndim else 0, side)
        if values.ndim not in (1, 2) or len(values) != len(rows):
            raise ValueError(
                f"a column in row order needs one value for each of the {len(rows):,} nodes, "
                f"but {name!r} has shape {values.shape}"
            )
        columns = values.reshape(len(rows), -1).T
        for place, column in enumerate(columns):
            yield (
                name if len(columns) == 1 else f"{name}[{place}]",
                column if len(rows) == len(self.index) else spread(column, rows, self.index, name),
            )
