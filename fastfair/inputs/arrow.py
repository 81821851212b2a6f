"""Conversions between Arrow and NumPy.

pyarrow's own (`to_numpy`, `array`, Python scalars as arguments) import pandas when it is installed,
which takes longer than reading and embedding a small graph.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastfair.ids import object_array


def is_text(column: Any) -> bool:
    return not isinstance(column, np.ndarray) and column.type in (pa.string(), pa.large_string())


def to_numpy(column: Any) -> np.ndarray:
    """Numbers as numbers, with NaN for nulls; anything else as objects, with None."""
    if isinstance(column, np.ndarray):
        return column
    kind = column.type
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    if not len(column) or column.null_count:
        return (
            column.to_numpy(False)
            if pa.types.is_floating(kind)
            else object_array(column.to_pylist())
        )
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


def is_blank(text: Any) -> np.ndarray:
    """True for the empty strings of a column without nulls."""
    return to_numpy(pc.binary_length(text)) == 0


def encode(text: Any) -> tuple[pa.Array, np.ndarray]:
    """The different strings of a column without nulls, and which of them each entry is."""
    chunks = text.dictionary_encode().chunks
    return chunks[-1].dictionary, to_numpy(pa.chunked_array([chunk.indices for chunk in chunks]))


def trimmed(text: Any) -> Any:
    """Without padding, be it spaces, no-break spaces or invisible marks."""
    return pc.utf8_trim(text, " \t\r\n\xa0\u2009\u200b\u202f\u3000\ufeff")


def plain_integers(text: Any) -> np.ndarray | None:
    """The column as int64, if every string would be written back exactly as it is."""
    try:
        text[:16].cast(pa.int64())  # a failing cast runs to the end of the column first
        numbers = to_numpy(text.cast(pa.int64()))
    except pa.ArrowInvalid:
        return None
    padded = text.filter(pc.starts_with(text, "0"))
    if len(padded) and pc.max(pc.binary_length(padded)).as_py() > 1:
        return None
    if len(numbers) and numbers.min() <= 0 and pc.any(pc.starts_with(text, "-0")).as_py():
        return None
    return numbers
