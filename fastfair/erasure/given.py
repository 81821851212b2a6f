"""A caller's vectors as a matrix, and the erased ones back in the form that came in."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from fastfair._base.ids import IdIndex
from fastfair._base.names import plain
from fastfair.attributes import Attributes, Kinds, read_attributes
from fastfair.erasure.columns import discrete_columns
from fastfair.io.vectors import read_vectors

_BLANK_WIDTH = 8  # in fewer columns, a row may be all zeros by chance


class Given(NamedTuple):
    """What the caller passed, its numbers as a float matrix, and what the reader found with it."""

    source: Any
    ids: IdIndex | None
    rows: np.ndarray
    names: Sequence[str] | None
    linkless: np.ndarray | None

    @classmethod
    def read(cls, source: Any) -> Self:
        if isinstance(source, cls):
            return source
        ids, rows, names, linkless = read_vectors(source)
        return cls(source, ids, np.ascontiguousarray(rows), names, linkless)

    def attributes(
        self, sensitive: Any, kinds: Kinds, nodes: Any, required: bool = True
    ) -> Attributes:
        rows = len(self.rows) if self.ids is None or self._in_step_with(sensitive) else self.ids
        attributes = read_attributes(sensitive, rows, kinds=kinds, nodes=nodes, required=required)
        if not attributes:
            raise ValueError("there is nothing to erase: give the sensitive attribute")
        return attributes

    def _in_step_with(self, sensitive: Any) -> bool:
        """Whether both come from one pandas frame, so that their rows pair by position."""
        if not (hasattr(self.source, "iloc") and hasattr(sensitive, "iloc") and self.ids):
            return False
        labels = self.source.index
        if labels.nlevels > 1 or not labels.equals(sensitive.index):
            return False
        if self.ids.holds(np.asarray(labels)).all() and labels.tolist() != self.ids.ids.tolist():
            raise ValueError(
                "the attribute has the frame's index, whose values are also in its id column, in "
                "another order: pass .to_numpy() to go by position, or .to_dict() to go by id"
            )
        return True

    def _names_rows(self, label: Hashable, values: np.ndarray) -> bool:
        """Whether a column holds the ids, their sides, or other text that differs in every row."""
        if values.dtype.kind not in "biuf" and len(set(map(str, values))) == len(values):
            return True
        return bool(self.ids and (plain(label) == "side" or self.ids.holds(values).all()))

    def as_array(self, erased: np.ndarray) -> np.ndarray:
        """In the caller's shape."""
        listed = isinstance(self.source, list | tuple) and erased.shape[1] == 1
        flat = len(np.shape(self.source) if listed else getattr(self.source, "shape", "..")) == 1
        return erased[:, 0] if flat and erased.shape[1] == 1 else erased

    def as_given(self, erased: np.ndarray) -> Any:
        """A series or a frame like the caller's, with its ids and names; else an array."""
        source = self.source.collect() if hasattr(self.source, "collect") else self.source
        if hasattr(source, "to_frame"):
            frame = source.to_frame()
            return _with_columns(frame, {frame.columns[0]: _cells(erased)})[frame.columns[0]]
        if not (hasattr(source, "columns") and self.names):
            return self.as_array(erased)
        labels = list(getattr(source, "column_names", source.columns))
        label_of = {str(label).strip(): label for label in labels}
        if len(label_of) < len(labels):
            raise ValueError("two of the frame's columns have the same name: rename one")
        chosen = [label_of[name] for name in self.names] if all(self.names) else labels
        for label in set(labels) - set(chosen):
            if not self._names_rows(label, np.asarray(source[label])):
                raise ValueError(
                    f"the column {label!r} is not part of the vectors, and would not be erased: "
                    "remove it, or encode it as numbers"
                )
        parts = np.split(erased, len(chosen), axis=1)
        return _with_columns(source, dict(zip(chosen, map(_cells, parts), strict=True)))


def blank_rows(rows: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
    """True in the rows of zeros that stand for no vector, as an isolated node's does.

    Among counts or flags, a row of zeros is a row like any other. The columns' kind is judged from
    the rows in `like`, by default the other rows.
    """
    zero = ~rows.any(axis=1) & (rows.shape[1] >= _BLANK_WIDTH)
    if not zero.any():
        return zero
    like = rows[~zero] if like is None else like
    return zero & (not len(like) or not discrete_columns(like).all())


def _cells(columns: np.ndarray) -> Any:
    """A number in each cell, or a whole vector."""
    return columns[:, 0] if columns.shape[1] == 1 else list(columns)


def _with_columns(frame: Any, columns: dict[Any, Any]) -> Any:
    """A copy of a pandas, polars or Arrow frame with new values, in the types of the old ones."""
    if hasattr(frame, "iloc"):
        new = frame.__class__(columns, frame.index)
        new = new.astype({name: frame[name].dtype for name in columns})
        return frame.__class__({name: new.get(name, frame[name]) for name in frame.columns})
    if hasattr(frame, "with_columns"):
        return frame.with_columns(
            frame.__class__(columns).cast({n: frame.schema[n] for n in columns})
        )
    values = {name: columns.get(name, frame[name]) for name in frame.column_names}
    return frame.from_pydict(values).cast(frame.schema)
