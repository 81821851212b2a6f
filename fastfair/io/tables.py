"""Opens any table: delimited text, parquet, feather, JSON records or a data frame."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastfair._base.names import IDS, find_any
from fastfair._base.runtime import require_memory
from fastfair.io import arrow
from fastfair.io.archive import check_unpacked_size
from fastfair.io.columns import InputTable
from fastfair.io.files import LONGEST_LINE, as_utf8, check_lines, file_format, is_path, read_bytes
from fastfair.io.options import NodeTable, TextOptions
from fastfair.io.specs import is_pandas
from fastfair.io.text.delimited import read_delimited
from fastfair.io.text.header import Expected


def _plain(column: Any) -> Any:
    """A column without a dictionary or string views, which few of Arrow's functions take."""
    if isinstance(column, np.ndarray):
        return column
    if pa.types.is_dictionary(column.type) and column.num_chunks:
        return pa.chunked_array([_plain(c.dictionary).take(c.indices) for c in column.chunks])
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def _assembled(where: str, named: list[tuple[str, Any]], index_place: int | None) -> InputTable:
    names, columns = [name for name, _ in named], [column for _, column in named]
    table = InputTable(where, names, list(map(_plain, columns)), index_place=index_place)
    kinds = [getattr(column, "type", None) for column in columns]
    table.categorical = {p for p, kind in enumerate(kinds) if isinstance(kind, pa.DictionaryType)}
    if index_place is None and names and names[0].startswith("Unnamed: "):
        table.index_place = 0
    return table


def _pandas_column(series: Any) -> Any:
    with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
        column = pa.array(series, from_pandas=True)
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if not pa.types.is_nested(getattr(kind, "storage_type", kind)):
            return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    return series.to_numpy(object, na_value=None)


def _from_pandas(frame: Any) -> InputTable:
    """An index with a name comes first, as after `reset_index`, and one without comes last."""
    numbered = list(frame.columns) == list(range(frame.shape[1]))
    named = [("" if numbered else str(name), _pandas_column(c)) for name, c in frame.items()]
    if frame.index.names == [None]:
        return _assembled("the data frame", [*named, ("", _pandas_column(frame.index))], len(named))
    levels = [
        (str(name), _pandas_column(frame.index.get_level_values(level)))
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    return _assembled("the data frame", [*levels, *named], 0 if len(levels) == 1 else None)


def _from_arrow(table: pa.Table, where: str, as_written: bool = False) -> InputTable:
    """pandas keeps an evenly spaced index in the metadata, where it survives any sorting or
    partitioning of the rows. So it counts only in a single file, which is `as_written`."""
    named = list(zip(table.column_names, table.columns, strict=True))
    match (table.schema.pandas_metadata or {}).get("index_columns"):
        case [{"name": name, "start": start, "stop": stop, "step": step}] if as_written:
            index = range(start, stop, step)
            says_something = name is not None or (start, step) != (0, 1)
            if says_something and len(index) == len(table) and name not in table.column_names:
                column = pa.chunked_array([arrow.from_numpy(np.arange(start, stop, step))])
                if name is None:
                    return _assembled(where, [*named, ("", column)], len(named))
                return _assembled(where, [(str(name), column), *named], 0)
        case [{"name": str(name)}] if name not in table.column_names:
            return replace(_assembled(where, named, None), lost_index=name)
        case ["__index_level_0__"] if table.column_names[-1:] == ["__index_level_0__"]:
            return _assembled(where, [*named[:-1], ("", named[-1][1])], len(named) - 1)
    return _assembled(where, named, None)


def _read_parquet(file: Path) -> pa.Table:
    from pyarrow import parquet

    parts = parquet.ParquetDataset(file) if file.is_dir() else None
    needed = 0
    for part in [file] if parts is None else map(Path, parts.files):
        claim = parquet.read_metadata(part)
        size = sum(claim.row_group(group).total_byte_size for group in range(claim.num_row_groups))
        size = max(size, 4 * claim.num_rows * claim.num_columns)
        check_unpacked_size(part, size, part.stat().st_size)
        require_memory(needed := needed + 2 * size, f"reading {file}", "use a part of it")
    return parquet.ParquetFile(file).read() if parts is None else parts.read()


def _read_json(data: bytes, path: Any) -> pa.Table:
    """A list of records, or one record to a line."""
    from pyarrow import json as arrow_json

    if data[:4096].lstrip().startswith(b"["):
        return pa.Table.from_struct_array(pa.array(json.loads(data)))
    options = arrow_json.ReadOptions(use_threads=False, block_size=LONGEST_LINE)
    return arrow_json.read_json(pa.BufferReader(check_lines(data, path)), options)


def _read_file(path: Any, kind: str, encoding: str | None) -> InputTable:
    from pyarrow import feather

    file = Path(path).expanduser()
    file.stat()
    text = as_utf8(read_bytes(path), path, encoding) if kind.startswith("json") else None
    try:
        if text is not None:
            table = _read_json(text, path)
        else:
            table = feather.read_table(file) if kind == "feather" else _read_parquet(file)
    except (pa.ArrowException, json.JSONDecodeError, TypeError, OverflowError, RecursionError) as e:
        raise ValueError(f"{path} cannot be read as {kind.upper()} records: {e}") from None
    return _from_arrow(table, str(path), as_written=file.is_file())


def open_table(
    source: Any, options: TextOptions, expected: Expected, *, pad: bool, kind: str | None = None
) -> InputTable:
    """Read any table. With `pad`, a text file's short rows end in blanks."""
    if is_path(source):
        if (kind := kind or file_format(source)) in ("parquet", "feather", "json", "jsonl"):
            return _read_file(source, kind, options.encoding)
        return read_delimited(read_bytes(source), str(source), options, expected, pad)
    if is_pandas(source):
        return _from_pandas(source.to_frame() if source.ndim == 1 else source)
    try:
        table = pa.table(source.collect() if hasattr(source, "collect") else source)
    except (pa.ArrowException, TypeError, ValueError):
        raise ValueError(
            "a table is a path, a pandas, polars or Arrow table, or a dict of equally long "
            f"columns, not this {type(source).__name__}"
        ) from None
    return _from_arrow(table, "the table")


def typed_table(source: Any) -> pa.Table:
    """See `fastfair.io.read_table`."""
    given = source if isinstance(source, NodeTable) else NodeTable(source)
    table = open_table(given.source, given, Expected([given.id_column]), pad=True)
    places, id_place = table.data_places, find_any(table.names, IDS)
    if not isinstance(given.id_column, bool | None):
        id_place = table.find(given.id_column)
    elif id_place is None and (index := table.index_place) is not None and len(table):
        id_place = None if np.array_equal(table.id_array(index), range(len(table))) else index
    if id_place is not None and id_place not in places:  # an index without a name
        table.names[id_place], places = "id", [id_place, *places]
    columns = []
    for place in places:
        column = table.columns[place]
        if isinstance(column, np.ndarray):
            column = pa.array([None if value is None else str(value) for value in column])
        elif table.lines is not None and len(table):
            values = table.ids(place) if place == id_place else table.values(place)
            if arrow.is_text(values) or values.dtype == object:
                column = arrow.blanked(column, arrow.is_blank(column))
            else:
                column = arrow.from_numpy(values, values == values)
        columns.append(column)
    return pa.Table.from_arrays(columns, [table.label(place) for place in places])
