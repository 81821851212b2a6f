"""The formats that Arrow writes, a slice of rows at a time, and the ids that each can hold."""

from functools import partial
from numbers import Real
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fastfair._base.ids import id_array, sample
from fastfair._base.parallel import ordered_map
from fastfair.io import arrow

_SEPARATORS = {"csv": ",", "tsv": "\t"}
_TEXT_BATCH = 2**19  # values that one task turns into text
_ROW_GROUP = 2**22  # values in a parquet row group

# Quoting does not stop a spreadsheet from running a cell, and one that expects another separator
# starts a new cell inside the id. A signed number is harmless.
_FORMULA = r"(^|[,;\t\r\n])[\s\p{Z}\"]*[=+\-@]"
_SIGNED_NUMBER = r"^[+-][0-9]*\.?[0-9]+$"
_USE_PARQUET = "write a .parquet file instead"
_USE_SAVE = "relabel the nodes, or save the model as it is"


def _refuse(ids: Any, why: str, remedy: str) -> None:
    if len(ids):
        raise ValueError(f"cannot export the id {sample(ids)}: {why}; {remedy}")


def id_column(ids: Any, kind: str, verbatim: bool) -> pa.Array:
    """The ids as integers, floats or text, once it is certain that the format holds them."""
    ids = id_array(ids)
    if ids.dtype == np.int64:
        return arrow.from_numpy(ids)
    items = ids.tolist()
    types = set(map(type, items))
    if all(issubclass(type_, float | np.floating) for type_ in types):
        return arrow.from_numpy(ids.astype(float))
    if types != {str}:
        others = [id_ for id_ in items if not isinstance(id_, str | Real)]
        _refuse(others, "it is neither text nor a number", _USE_SAVE)
        spelt: dict[str, Any] = {}
        twins = [id_ for id_ in items if spelt.setdefault(str(id_), id_) != id_]
        _refuse(twins, "another id is the same when written as text", _USE_SAVE)
        items = list(map(str, items))
    try:
        text = arrow.from_text(items)
    except UnicodeEncodeError as error:
        _refuse([error.object], "it is not valid Unicode", _USE_SAVE)
    matching = partial(arrow.matches, text)
    if kind == "word2vec":
        _refuse(ids[matching(r"^$|[\s\v]")], "word2vec text splits ids at spaces", _USE_PARQUET)
    if kind in _SEPARATORS and not verbatim and (risky := matching(_FORMULA)).any():
        formulas = ids[risky & ~matching(_SIGNED_NUMBER)]
        remedy = f"{_USE_PARQUET}, or set verbatim=True to write it as it is"
        _refuse(formulas, "a spreadsheet would run it as a formula", remedy)
    if kind != "parquet":
        _refuse(ids[matching(r"\x00")], "it holds a NUL character", _USE_PARQUET)
    return text


def labels(ids: Any, sides: np.ndarray | None, kind: str, verbatim: bool) -> dict[str, pa.Array]:
    """The columns that say which node a row is."""
    columns = {"id": id_column(ids, kind, verbatim)}
    if kind == "word2vec":
        names, counts = pc.value_counts(columns["id"]).flatten()
        twice = arrow.from_numpy(np.flatnonzero(arrow.to_numpy(counts) > 1))
        why = "it is on both sides, and word2vec text has no column for the side"
        _refuse(names.take(twice).to_pylist(), why, _USE_PARQUET)
    elif sides is not None:
        columns["side"] = id_column(sides, kind, verbatim)
    return columns


def _slices(count: int, width: int, values: int) -> list[slice]:
    step = max(64, values // max(width, 1))
    return [slice(start, start + step) for start in range(0, count, step)]


def _transposed(rows: np.ndarray) -> np.ndarray:
    """A contiguous array for each column. Strips and an odd stride keep the copy in the cache."""
    columns = np.empty((rows.shape[1], len(rows) + 16), rows.dtype)[:, : len(rows)]
    for start in range(0, len(rows), 256):
        columns[:, start : start + 256] = rows[start : start + 256].T
    return columns


def write_table(
    file: BinaryIO, kind: str, names: Any, left: Any, vectors: np.ndarray, threads: int | None
) -> None:
    """Write the Arrow arrays in `left`, and beside them the columns of `vectors`."""

    def part(rows: slice) -> pa.Table:
        values = map(arrow.from_numpy, _transposed(vectors[rows]))
        return pa.Table.from_arrays([*(column[rows] for column in left), *values], names)

    schema, count = part(slice(0)).schema, len(vectors)
    if kind == "parquet":
        from pyarrow import parquet

        # Dictionaries, compression and statistics cost time and save nothing on vectors.
        keys = [field.name for field in schema if not pa.types.is_floating(field.type)]
        packing = dict.fromkeys(schema.names, "none") | dict.fromkeys(keys, "snappy")
        with parquet.ParquetWriter(
            file, schema, use_dictionary=False, compression=packing, write_statistics=keys
        ) as writer:
            for table in ordered_map(part, _slices(count, len(schema), _ROW_GROUP), threads):
                writer.write_table(table)
        return

    def as_text(rows: slice) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        options = csv.WriteOptions(include_header=False, delimiter=_SEPARATORS[kind])
        csv.write_csv(part(rows), sink, options)
        return sink.getvalue()

    quoted = [n if n.isidentifier() else '"' + n.replace('"', '""') + '"' for n in schema.names]
    file.write(f"{_SEPARATORS[kind].join(quoted)}\n".encode())
    file.writelines(ordered_map(as_text, _slices(count, len(schema), _TEXT_BATCH), threads))


def write_word2vec(file: BinaryIO, ids: pa.Array, vectors: Any, threads: int | None) -> None:
    # Arrow's csv writer cannot leave a quotation mark in an id as it is, so lines are joined here.
    space, newline, nothing = arrow.from_text([" ", "\n", ""])

    def as_text(rows: slice) -> pa.Buffer:
        values = vectors[rows]
        starts = arrow.from_numpy(np.arange(len(values) + 1, dtype=np.int32) * values.shape[1])
        numbers = arrow.from_numpy(values.ravel()).cast(pa.string())
        joined = pc.binary_join(pa.ListArray.from_arrays(starts, numbers), space)
        names = ids[rows].cast(pa.string())
        lines = pc.binary_join_element_wise(names, space, joined, newline, nothing)
        return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]

    count, dim = vectors.shape
    file.write(f"{count} {dim}\n".encode())
    file.writelines(ordered_map(as_text, _slices(count, dim, _TEXT_BATCH), threads))
