"""Conversions between Arrow and NumPy.

pyarrow's own (`to_numpy`, `array`, Python scalars as arguments) import pandas when it is installed,
which takes longer than reading and embedding a small graph.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastfair import _core
from fastfair._base.ids import object_array
from fastfair._base.runtime import thread_count


def is_text(column: Any) -> bool:
    return not isinstance(column, np.ndarray) and column.type in (pa.string(), pa.large_string())


def to_numpy(column: Any) -> np.ndarray:
    """Numbers as numbers, with NaN for nulls; anything else as objects, with None."""
    if isinstance(column, np.ndarray):
        return column
    kind = column.type
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    if not len(column):
        return np.empty(0, bool if pa.types.is_boolean(kind) else object)
    if column.null_count and pa.types.is_floating(kind):
        present = to_numpy(column.is_valid())
        numbers = np.full(len(column), np.nan)
        numbers[present] = to_numpy(column.drop_null())
        return numbers
    if column.null_count and not pa.types.is_temporal(kind):
        return object_array(column.to_pylist())
    if pa.types.is_boolean(kind):
        return to_numpy(column.cast(pa.uint8())).view(bool)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return np.concatenate([np.from_dlpack(chunk) for chunk in chunks if len(chunk)])
    return (
        column.to_numpy(False) if pa.types.is_temporal(kind) else object_array(column.to_pylist())
    )


def from_numpy(values: np.ndarray, present: np.ndarray | None = None) -> pa.Array:
    """An array of numbers, null wherever `present` is False."""
    validity = None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_text(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def _chunks(text: Any) -> list[tuple[np.ndarray, np.ndarray]]:
    """The offsets and bytes of each chunk of a text column without nulls."""
    text = text if text.type == pa.string() else text.cast(pa.string())
    return [
        (
            np.frombuffer(chunk.buffers()[1], np.int32, len(chunk) + 1, 4 * chunk.offset),
            np.frombuffer(chunk.buffers()[2] or b"", np.uint8),
        )
        for chunk in (text.chunks if isinstance(text, pa.ChunkedArray) else [text])
        if len(chunk)
    ]


def is_blank(text: Any) -> np.ndarray:
    """True for the empty strings."""
    parts = [offsets[1:] == offsets[:-1] for offsets, _ in _chunks(text)]
    return np.concatenate([np.empty(0, bool), *parts])


def equal(text: Any, value: str) -> np.ndarray:
    """True for the strings that are `value`."""
    return to_numpy(pc.equal(text, from_text([value])[0])) if value else is_blank(text)


def may_hold(text: Any, up_to: str) -> bool:
    """A quick test that is False only if every character is ASCII and comes after `up_to`."""
    return any(
        data[offsets[0] : offsets[-1]].view(np.int8).min(initial=127) <= ord(up_to)
        for offsets, data in _chunks(text)
    )


def encode(text: Any) -> tuple[pa.Array, np.ndarray]:
    """The different strings in order, and which of them each entry is."""
    offsets, data, codes = _core.number_strings(_chunks(text), thread_count(None))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers), codes


def trimmed(text: Any) -> Any:
    """Without padding, be it spaces, no-break spaces or invisible marks."""
    if not may_hold(text, up_to=" "):
        return text
    return pc.utf8_trim(text, " \t\r\n\xa0\u2009\u200b\u202f\u3000\ufeff")


def plain_integers(text: Any) -> np.ndarray | None:
    """The column as int64, if every string would be written back exactly as it is."""
    return _core.plain_integers(_chunks(text), thread_count(None))
