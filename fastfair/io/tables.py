"""Opens any table: delimited text, parquet, feather, JSON records or a data frame."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from fastfair._base.checks import explained
from fastfair._base.runtime import require_memory
from fastfair.io import arrow
from fastfair.io.archive import check_unpacked_size
from fastfair.io.columns import InputTable
from fastfair.io.files import LONGEST_LINE, as_utf8, check_lines, file_format, is_path, read_bytes
from fastfair.io.options import TextOptions
from fastfair.io.specs import is_pandas
from fastfair.io.text.delimited import read_delimited
from fastfair.io.text.header import Expected

Column: TypeAlias = pa.ChunkedArray | np.ndarray


def _plain(column: Column) -> Column:
    """A column without a dictionary or string views, which few of Arrow's functions take."""
    if isinstance(column, np.ndarray):
        return column
    if pa.types.is_dictionary(column.type) and column.num_chunks:
        return pa.chunked_array([_plain(c.dictionary).take(c.indices) for c in column.chunks])
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def _assembled(where: str, named: list[tuple[str, Column]], index_place: int | None) -> InputTable:
    names, columns = [name for name, _ in named], [column for _, column in named]
    table = InputTable(where, names, list(map(_plain, columns)), index_place=index_place)
    kinds = [getattr(column, "type", None) for column in columns]
    table.categorical = {p for p, kind in enumerate(kinds) if isinstance(kind, pa.DictionaryType)}
    if index_place is None and names and names[0].startswith("Unnamed: "):
        table.index_place = 0
    return table


def _pandas_column(series: Any) -> Column:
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


def _read_feather(file: Path) -> pa.Table:
    """In Arrow's format, a packed buffer is its size and then an LZ4 or Zstandard frame."""
    from pyarrow import feather

    words = np.memmap(file, "<i8", "r", shape=file.stat().st_size // 8)
    frames = np.flatnonzero(np.isin(words.view("<u4")[2::2], (0x184D2204, 0xFD2FB528)))
    if np.any(frames < 2**17):  # a packed file has one near its start; other data only by chance
        sizes = words[frames]
        check_unpacked_size("it", sizes[(sizes > 0) & (sizes < 2**40)].sum(), words.nbytes)
    return feather.read_table(file)


def _read_json(data: bytes) -> pa.Table:
    """A list of records or of rows, or one record to a line."""
    from pyarrow import json as arrow_json

    if data[:4096].lstrip().startswith(b"["):
        if isinstance((rows := json.loads(data))[0], dict):
            return pa.Table.from_struct_array(pa.array(rows))
        return pa.table(list(map(list, zip(*rows, strict=True))), [""] * len(rows[0]))
    options = arrow_json.ReadOptions(use_threads=False, block_size=LONGEST_LINE)
    table = arrow_json.read_json(pa.BufferReader(check_lines(data, "it")), options)
    # Arrow takes text that could be a date for one, and an id would come back in another form.
    fields = [f.with_type(pa.string()) if pa.types.is_temporal(f.type) else f for f in table.schema]
    if (schema := pa.schema(fields)) == table.schema:
        return table
    return arrow_json.read_json(pa.BufferReader(data), options, arrow_json.ParseOptions(schema))


def _read_file(path: Any, kind: str, encoding: str | None) -> InputTable:
    (file := Path(path).expanduser()).stat()
    with explained(f"{path} cannot be read as {kind.upper()} records"):
        if kind.startswith("json"):
            table = _read_json(as_utf8(read_bytes(path), path, encoding))
        else:
            table = _read_feather(file) if kind == "feather" else _read_parquet(file)
    return _from_arrow(table, str(path), as_written=file.is_file())


def open_table(
    source: Any, options: TextOptions, expected: Expected, kind: str | None = None
) -> InputTable:
    """Read any table. `kind` is a file's format, if its name does not tell."""
    if is_path(source):
        if (kind := kind or file_format(source)) in ("parquet", "feather", "json", "jsonl"):
            return _read_file(source, kind, options.encoding)
        return read_delimited(read_bytes(source), str(source), options, expected)
    if is_pandas(source):
        return _from_pandas(source.to_frame() if source.ndim == 1 else source)
    with explained("a table is a path, a pandas, polars or Arrow table, or a dict of columns"):
        table = pa.table(source.collect() if hasattr(source, "collect") else source)
    return _from_arrow(table, "the table")
