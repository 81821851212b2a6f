"""Text columns in Arrow, and the ways between Arrow and NumPy.

pyarrow's `to_numpy` and `array` import pandas when it is installed, which takes 0.3 s, longer than
reading and embedding a small graph. So plain numbers and text cross by DLPack and buffers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastfair import _core
from fastfair._base.ids import object_array
from fastfair._base.parallel import threads_for


def is_text(column: Any) -> bool:
    return not isinstance(column, np.ndarray) and column.type in (pa.string(), pa.large_string())


def to_numpy(column: Any) -> np.ndarray:
    """Numbers as numbers, with NaN for nulls; anything else as objects, with None."""
    if isinstance(column, np.ndarray):
        return column
    kind = column.type
    if pa.types.is_temporal(kind) or not len(column):
        return column.to_numpy(zero_copy_only=False)
    if column.null_count and pa.types.is_floating(kind):
        column = column.fill_null(from_numpy(np.array([np.nan])).cast(kind)[0])
    if column.null_count or not pa.types.is_primitive(kind):
        return object_array(column.to_pylist())
    if pa.types.is_boolean(kind):
        return to_numpy(column.cast(pa.uint8())).view(bool)
    chunks = getattr(column, "chunks", [column])
    return np.concatenate([np.from_dlpack(chunk) for chunk in chunks if len(chunk)])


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
        for chunk in getattr(text, "chunks", [text])
        if len(chunk)
    ]


def is_blank(text: Any) -> np.ndarray:
    parts = [offsets[1:] == offsets[:-1] for offsets, _ in _chunks(text)]
    return np.concatenate([np.empty(0, bool), *parts])


def is_among(text: Any, values: Sequence[str]) -> np.ndarray:
    if len(values) == 1:
        return to_numpy(pc.equal(text, from_text(values)[0]))
    return to_numpy(pc.is_in(text, from_text(values)))


def matches(text: Any, pattern: str) -> np.ndarray:
    return to_numpy(pc.match_substring_regex(text, pattern))


def blanked(text: Any, rows: np.ndarray) -> Any:
    """The column with nulls in the rows that are True."""
    return text.take(from_numpy(np.arange(len(text)), ~rows))


def may_hold(text: Any, up_to: str) -> bool:
    """A quick test that is False only if every character is ASCII and comes after `up_to`."""
    return any(
        data[offsets[0] : offsets[-1]].view(np.int8).min(initial=127) <= ord(up_to)
        for offsets, data in _chunks(text)
    )


def encode(text: Any) -> tuple[pa.Array, np.ndarray]:
    """The different strings in order, and which of them each entry is."""
    offsets, data, codes = _core.number_strings(_chunks(text), threads_for(len(text)))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers), codes


def trimmed(text: Any) -> Any:
    """Without nulls or padding, be it spaces, no-break spaces or invisible marks."""
    text = text.fill_null(from_text([""])[0]) if text.null_count else text
    if not may_hold(text, up_to=" "):
        return text
    return pc.utf8_trim(text, " \t\r\n\xa0\u2009\u200b\u202f\u3000\ufeff")


def plain_integers(text: Any) -> np.ndarray | None:
    """The column as int64, if every string would be written back exactly as it is."""
    return _core.plain_integers(_chunks(text), threads_for(len(text)))
