"""A caller's vectors as a matrix, and the erased ones back in the form that came in."""

from typing import Any, NamedTuple, Self

import numpy as np

from fastfair._base.ids import IdIndex
from fastfair.attributes import Attributes, Kinds, read_attributes
from fastfair.erasure.columns import discrete_columns
from fastfair.io.vectors import read_indexed_vectors

_BLANK_WIDTH = 8  # in fewer columns, a row may be all zeros by chance


class Given(NamedTuple):
    """What the caller passed, with its ids, if it has any, and its numbers as a float matrix."""

    source: Any
    ids: IdIndex | None
    rows: np.ndarray

    @classmethod
    def read(cls, source: Any) -> Self:
        if isinstance(source, cls):
            return source
        index, rows = read_indexed_vectors(source)
        return cls(source, index, np.ascontiguousarray(rows))

    def attributes(self, sensitive: Any, kinds: Kinds, nodes: Any) -> Attributes:
        rows = len(self.rows) if self.ids is None else self.ids
        attributes = read_attributes(sensitive, rows, kinds=kinds, nodes=nodes)
        if not attributes:
            raise ValueError("there is nothing to erase: give the sensitive attribute")
        return attributes

    def as_array(self, erased: np.ndarray) -> np.ndarray:
        """In the caller's shape."""
        listed = isinstance(self.source, list | tuple) and erased.shape[1] == 1
        flat = (np.ndim(self.source) if listed else getattr(self.source, "ndim", 2)) == 1
        return erased[:, 0] if flat and erased.shape[1] == 1 else erased

    def as_given(self, erased: np.ndarray) -> Any:
        """A series or a frame like the caller's, with its ids and other columns; else an array."""
        source = self.source
        if hasattr(source, "iloc") and source.ndim == 1 and source.dtype.kind in "biuf":
            return source.__class__(erased[:, 0], source.index, source.dtype, source.name)
        if hasattr(source, "collect"):
            source = source.collect()
        if not hasattr(source, "columns"):
            return self.as_array(erased)
        # The reader chose and ordered the columns, so each is found again by its values.
        place_of = {column.tobytes(): at for at, column in enumerate(self.rows.T)}
        names = getattr(source, "column_names", source.columns)
        replaced: dict[Any, Any] = {}
        for name, column in ((name, np.asarray(source[name])) for name in names):
            if isinstance(column[0], list | np.ndarray):  # a whole vector in each cell
                replaced[name] = list(erased)
            elif not isinstance(column[0], str | bytes | tuple) and column.dtype.kind in "biufO":
                at = place_of.get(column.astype(self.rows.dtype).tobytes())
                if at is not None:
                    replaced[name] = erased[:, at].astype(column.dtype)
        return _with_columns(source, replaced)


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


def _with_columns(frame: Any, columns: dict[Any, Any]) -> Any:
    if hasattr(frame, "iloc"):
        frame = frame.copy()
        for name, values in columns.items():
            frame[name] = values
        return frame.copy()  # in one block again
    if hasattr(frame, "with_columns"):  # polars
        return frame.with_columns(frame.__class__(columns))
    return frame.from_pydict({name: columns.get(name, frame[name]) for name in frame.column_names})
