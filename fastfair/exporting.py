"""Writes vectors and tables for other tools. An id comes out as it went in, or is refused."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv, parquet

from fastfair.ids import id_array, sample
from fastfair.parallel import ordered_map
from fastfair.storage import PathLike, check_writable, replacing

FORMATS = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".csv": "csv",
    ".tsv": "tsv",
    ".npy": "npy",
    ".npz": "npz",
    ".txt": "word2vec",
    ".vec": "word2vec",
    ".w2v": "word2vec",
    ".emb": "word2vec",
}
_SEPARATORS = {"csv": ",", "tsv": "\t"}
_TEXT_BATCH = 2**19  # values that one task turns into text
_ROW_GROUP = 2**24  # values in a parquet row group

# Quoting does not stop a spreadsheet from running a cell, and one that expects another separator
# starts a new cell inside the id. A signed number is harmless.
_FORMULA = r"(^|[,;\t\r\n])[\s\p{Z}\"]*[=+\-@]"
_SIGNED_NUMBER = r"^[+-][0-9]*\.?[0-9]+$"


def _refuse(ids: Any, why: str, remedy: str) -> None:
    if len(ids):
        raise ValueError(f"cannot export the id {sample(ids)}: {why}; {remedy}")


def id_column(ids: Any, kind: str) -> pa.Array:
    """The ids as integers, floats or text, once it is certain that the format `kind` holds them."""
    ids = id_array(ids)
    if ids.dtype == np.int64:
        return pa.array(ids)
    items = ids.tolist()
    types = set(map(type, items))
    remedy = "relabel the nodes, or use save(), which keeps any id"
    if all(issubclass(type_, float | np.floating) for type_ in types):
        return pa.array(items, pa.float64())
    if types != {str}:
        _refuse([i for i in items if not isinstance(i, str | Real)], "it is not text", remedy)
        spelt: dict[str, Any] = {}
        twins = [i for i in items if spelt.setdefault(str(i), i) != i]
        _refuse(twins, "another id is the same when written as text", remedy)
        items = list(map(str, items))
    try:
        text = pa.array(items, pa.large_string())
    except UnicodeEncodeError as error:
        raise ValueError(f"cannot export the id {error.object!r}: it is not Unicode") from None

    def matching(pattern: str) -> np.ndarray:
        return compute.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)

    remedy = "export to .parquet instead"
    if kind == "word2vec":
        _refuse(ids[matching(r"^$|[\s\v\p{Z}]")], "word2vec text splits ids at spaces", remedy)
    if kind in _SEPARATORS:
        risky = matching(_FORMULA)
        if risky.any():
            formulas = ids[risky & ~matching(_SIGNED_NUMBER)]
            _refuse(formulas, "a spreadsheet would run it as a formula", remedy)
    if kind == "npz":
        _refuse(ids[matching(r"\x00$")], "NumPy text drops a final NUL", remedy)
    return text


def format_of(path: PathLike, format: str | None = None, allowed: Iterable[str] = ()) -> str:
    """The format that was asked for, or else the one that the file name ends with."""
    kinds = list(allowed or dict.fromkeys(FORMATS.values()))
    kind = format or FORMATS.get(Path(path).suffix.lower())
    if kind in kinds:
        return str(kind)
    if format:
        raise ValueError(f"format must be one of {', '.join(kinds)}, not {format!r}")
    endings = ", ".join(ending for ending, kind in FORMATS.items() if kind in kinds)
    raise ValueError(f"cannot tell which format to write {path} in: end its name with {endings}")


def check_export(path: PathLike, ids: Any = None, format: str | None = None) -> None:
    """Raise now the error that `write_vectors` would raise after the work is done."""
    kind = format_of(path, format)
    check_writable(path)
    if ids is not None and kind != "npy":
        id_column(ids, kind)


def _transposed(rows: np.ndarray) -> np.ndarray:
    """A contiguous array for each column. Going strip by strip keeps the copy in the cache."""
    columns = np.empty((rows.shape[1], len(rows) + 16), rows.dtype)[:, : len(rows)]
    for start in range(0, len(rows), 256):
        columns[:, start : start + 256] = rows[start : start + 256].T
    return columns


def _with_vectors(labels: Mapping[str, pa.Array], vectors: np.ndarray, rows: slice) -> pa.Table:
    values = {f"v{place}": column for place, column in enumerate(_transposed(vectors[rows]))}
    return pa.table({name: column[rows] for name, column in labels.items()} | values)


def _slices(count: int, width: int, values: int) -> list[slice]:
    step = max(64, values // max(width, 1))
    return [slice(start, start + step) for start in range(0, max(count, 1), step)]


def _write_table(
    file: BinaryIO, kind: str, part: Callable[[slice], pa.Table], count: int, threads: int | None
) -> None:
    """Write the `count` rows that `part` makes, a slice at a time."""
    schema = part(slice(0)).schema
    if kind == "parquet":
        # Dictionaries, compression and statistics cost time and save nothing on vectors.
        keys = [field.name for field in schema if not pa.types.is_floating(field.type)]
        packing = dict.fromkeys(schema.names, "none") | dict.fromkeys(keys, "snappy")
        with parquet.ParquetWriter(
            file, schema, use_dictionary=False, compression=packing, write_statistics=keys
        ) as writer:
            for table in ordered_map(part, _slices(count, len(schema), _ROW_GROUP // 4), threads):
                writer.write_table(table)
        return

    def as_text(rows: slice) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        options = csv.WriteOptions(include_header=False, delimiter=_SEPARATORS[kind])
        csv.write_csv(part(rows), sink, options)
        return sink.getvalue()

    file.write(f"{_SEPARATORS[kind].join(schema.names)}\n".encode())
    file.writelines(ordered_map(as_text, _slices(count, len(schema), _TEXT_BATCH), threads))


def _write_word2vec(
    file: BinaryIO, ids: pa.Array, vectors: np.ndarray, threads: int | None
) -> None:
    # Arrow's csv writer cannot leave a quotation mark in an id as it is, so lines are joined here.
    text = pa.large_string()
    space, newline, nothing = (pa.scalar(piece, text) for piece in (" ", "\n", ""))

    def as_text(rows: slice) -> pa.Buffer:
        values = vectors[rows]
        starts = np.arange(len(values) + 1) * values.shape[1]
        numbers = pa.LargeListArray.from_arrays(starts, pa.array(values.ravel()).cast(text))
        lines = compute.binary_join_element_wise(
            ids[rows].cast(text), space, compute.binary_join(numbers, space), newline, nothing
        )
        return lines.buffers()[2][: compute.binary_length(lines).to_numpy().sum()]

    file.write(b"%d %d\n" % vectors.shape)
    file.writelines(
        ordered_map(as_text, _slices(len(vectors), vectors.shape[1], _TEXT_BATCH), threads)
    )


def write_vectors(
    path: PathLike,
    ids: Any,
    vectors: np.ndarray,
    *,
    sides: np.ndarray | None = None,
    format: str | None = None,
    threads: int | None = None,
) -> None:
    """Write vectors in the format that the name ends with. `ids` may be None.

    `sides` names each row's side of a bipartite graph, and becomes a column of its own.
    """
    kind = format_of(path, format)
    vectors = np.asarray(vectors)
    if vectors.ndim == 1:
        vectors = vectors[:, None]
    if vectors.ndim != 2 or (ids is not None and len(ids) != len(vectors)):
        raise ValueError(f"vectors need one row for each id, not the shape {vectors.shape}")
    labels = {}
    if kind == "word2vec" and ids is None:
        ids = np.arange(len(vectors))
    if ids is not None and kind != "npy":
        labels["id"] = id_column(ids, kind)
        if sides is not None:
            labels["side"] = id_column(sides, kind)
    if kind == "word2vec" and sides is not None:
        twice = compute.value_counts(labels["id"])
        _refuse(
            twice.field(0).filter(compute.greater(twice.field(1), 1)).to_pylist(),
            "it is on both sides, and word2vec text has no column for the side",
            "export one side, or to .parquet",
        )
    with replacing(path) as file:
        if kind == "npy":
            np.save(file, vectors, allow_pickle=False)
        elif kind == "npz":
            named: Any = {f"{name}s": np.array(ids.to_pylist()) for name, ids in labels.items()}
            np.savez(file, **named, vectors=vectors)
        elif kind == "word2vec":
            _write_word2vec(file, labels["id"], vectors, threads)
        else:
            _write_table(file, kind, partial(_with_vectors, labels, vectors), len(vectors), threads)


TABLE_FORMATS = ("parquet", "csv", "tsv")


def write_columns(
    path: PathLike, columns: Mapping[str, np.ndarray], threads: int | None = None
) -> None:
    """Write named columns as parquet, csv or tsv. Text is held to the same rules as ids."""
    kind = format_of(path, allowed=TABLE_FORMATS)
    table = pa.table(
        {
            name: id_column(column, kind) if column.dtype.kind in "OU" else column
            for name, column in columns.items()
        }
    )
    with replacing(path) as file:
        _write_table(file, kind, table.__getitem__, len(table), threads)
