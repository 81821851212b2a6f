"""Files and data frames behind one interface: named columns that can say where a row came from."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastfair._base.ids import id_array
from fastfair._base.names import IDS, find_any, find_column, matching
from fastfair.io import arrow
from fastfair.io.files import format_suffix, is_path
from fastfair.io.graphs.edges import checked_ids
from fastfair.io.options import ReadOptions
from fastfair.io.specs import is_pandas
from fastfair.io.text import delimited
from fastfair.io.text.layout import Recognizer, text_above_numbers
from fastfair.io.text.numbers import NotANumberError, looks_numeric, parse_numbers

_PARQUET = (".parquet", ".pq", ".parq")
_FEATHER = (".feather", ".arrow")


@dataclass
class Table:
    """Columns are Arrow arrays, or NumPy arrays of objects that Arrow cannot hold.

    `lines` is set for delimited text, all of whose columns are strings. A column's name is "" if
    it has none.
    """

    where: str
    names: list[str]
    columns: list[Any]
    lines: np.ndarray | None = None
    separator: str = ","
    decimal: str | None = None
    comments: list[str] = field(default_factory=list)
    # The place of a pandas index that is there as a column.
    index_place: int | None = None

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def locate(self, row: int) -> str:
        place = f"row {row}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.where}, {place}"

    def is_named(self, place: int) -> bool:
        """pandas calls a saved index "Unnamed: 0" when it reads the file back."""
        return bool(self.names[place]) and not self.names[place].startswith("Unnamed: ")

    def label(self, place: int) -> str:
        return self.names[place] or f"column {place}"

    def find(self, column: str | int) -> int:
        """The place of a column given by name or by position; a command line gives text."""
        if not isinstance(column, Integral) and not (
            str(column).isdecimal() and not matching(self.names, str(column))
        ):
            return find_column(
                list(map(self.label, range(len(self.names)))), str(column), self.where
            )
        if not 0 <= int(column) < len(self.names):
            raise ValueError(f"{self.where} has columns 0 to {len(self.names) - 1}, not {column}")
        return int(column)

    def ids(self, place: int) -> Any:
        """A column of ids: an id array, or Arrow text without blanks."""
        column = self.columns[place]
        if not arrow.is_text(column):
            return checked_ids(arrow.to_numpy(column), self.locate)
        if self.lines is None:
            column = arrow.trimmed(column.fill_null("") if column.null_count else column)
        elif (integers := arrow.plain_integers(column)) is not None:
            return integers
        if (blank := arrow.is_blank(column)).any():
            where = self.locate(int(np.argmax(blank)))
            raise ValueError(f"{where}: a node id is missing, in {self.label(place)!r}")
        return column

    def id_array(self, place: int) -> np.ndarray:
        return id_array(arrow.to_numpy(self.ids(place)))

    def numbers(self, place: int, what: str) -> np.ndarray:
        """A column as numbers, with NaN for blanks."""
        column = self.columns[place]
        if arrow.is_text(column):
            column = column if self.lines is not None else arrow.trimmed(column.fill_null(""))
            return parse_numbers(
                column, self.decimal, self.separator, lambda row: f"{self.locate(row)}: {what}"
            )
        values = arrow.to_numpy(column)
        try:
            return values.astype(float) if values.dtype == object else values
        except (TypeError, ValueError, OverflowError) as error:
            raise NotANumberError(f"{self.where}: {what} is not a number ({error})") from None

    def values(self, place: int) -> np.ndarray:
        """A column of attribute values. Text from a file is numbers if all of it can be."""
        column = self.columns[place]
        if self.lines is None or not len(self):
            return arrow.to_numpy(column)
        if (integers := arrow.plain_integers(column)) is not None:
            return integers
        if not pc.any(pc.match_substring_regex(column, r"^0\d+$")).as_py():  # codes such as 007
            with suppress(NotANumberError):
                return self.numbers(place, repr(self.label(place)))
        distinct, codes = arrow.encode(column)
        texts = arrow.to_numpy(distinct)
        return np.where(texts == "", np.array(None), texts)[codes]


def _decoded(column: Any) -> Any:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def _pandas_column(series: Any) -> Any:
    with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
        column = pa.array(series, from_pandas=True)
        column = _decoded(
            column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
        )
        if not pa.types.is_nested(column.type):
            return column
    return series.to_numpy(object, na_value=None)


def _from_pandas(frame: Any) -> Table:
    numbered = list(frame.columns) == list(range(frame.shape[1]))
    names = ["" if numbered else str(name) for name in frame.columns]
    columns = [_pandas_column(series) for _, series in frame.items()]
    levels = [level for level, name in enumerate(frame.index.names) if name is not None]
    levels = [level for level in levels if str(frame.index.names[level]) not in names]
    indexes = [_pandas_column(frame.index.get_level_values(level)) for level in levels]
    names = [*(str(frame.index.names[level]) for level in levels), *names]
    table = Table("the data frame", names, [*indexes, *columns])
    if frame.index.names == [None]:
        table.index_place = len(names)
        table.names.append("")
        table.columns.append(_pandas_column(frame.index))
    return table


def _with_range_index(table: pa.Table) -> pa.Table:
    """pandas stores an evenly spaced index in a table's metadata, not in a column."""
    match (table.schema.pandas_metadata or {}).get("index_columns"):
        case [{"name": name, "start": start, "stop": stop, "step": step}]:
            index = np.arange(start, stop, step)
            says_something = name is not None or (start, step) != (0, 1)
            if says_something and len(index) == len(table) and name not in table.column_names:
                place, name = (
                    (table.num_columns, "__index_level_0__") if name is None else (0, name)
                )
                return table.add_column(place, str(name), arrow.from_numpy(index))
    return table


def _from_arrow(table: pa.Table, where: str) -> Table:
    table = _with_range_index(table)
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    found = Table(where, names, [_decoded(column) for column in table.columns])
    if table.column_names[-1:] == ["__index_level_0__"]:
        found.index_place = len(names) - 1
    return found


def _read_binary(path: Any) -> pa.Table:
    from pyarrow import feather, parquet

    file = Path(path).expanduser()
    file.stat()
    try:
        if format_suffix(path) in _FEATHER:
            return feather.read_table(file)
        return parquet.read_table(file) if file.is_dir() else parquet.ParquetFile(file).read()
    except pa.ArrowException as error:
        raise ValueError(f"{path} cannot be read: {error}") from None


def open_table(
    source: Any,
    options: ReadOptions,
    recognizes: Recognizer,
    has_header: Callable[[delimited.Rows], bool],
    pad: bool = True,
) -> Table:
    """Read any table. In text, `recognizes` knows a header by its names, and `has_header` decides
    about the first row."""
    if is_path(source) and format_suffix(source) in _PARQUET + _FEATHER:
        return _from_arrow(_read_binary(source), str(source))
    if is_path(source):
        rows = delimited.read_rows(source, options, recognizes, pad)
        header = has_header(rows) if options.header is None else options.header
        names = delimited.finish(rows, header, options.comment)
        return Table(
            str(source),
            names or [""] * len(rows.columns),
            rows.columns,
            rows.lines,
            rows.layout.separator,
            options.decimal,
            rows.layout.comments,
        )
    if is_pandas(source):
        return _from_pandas(source.to_frame() if source.ndim == 1 else source)
    if hasattr(source, "collect"):  # a lazy polars frame
        source = source.collect()
    try:
        return _from_arrow(pa.table(source), "the table")
    except (pa.ArrowException, TypeError, ValueError):
        raise ValueError(
            "a table is a path, a pandas, polars or Arrow table, or a dict of equally long "
            f"columns, not this {type(source).__name__}"
        ) from None


def names_an_id(fields: Any) -> bool:
    return find_any(fields, IDS) is not None


def _starts_with_names(rows: delimited.Rows) -> bool:
    first, sample = rows.layout.first, rows.layout.sample
    if names_an_id(first) or text_above_numbers(first, sample) or not first[0]:
        return True
    if len(first) > 2 and first == [str(place) for place in range(len(first))]:
        return True  # pandas numbers the columns of a bare array
    return not any(map(looks_numeric, first))


def typed_table(source: Any) -> pa.Table:
    """See `fastfair.io.read_table`."""
    table = open_table(source, ReadOptions(), names_an_id, _starts_with_names)
    id_place = find_any(table.names, IDS)
    places = [place for place in range(len(table.names)) if place != table.index_place]
    if table.index_place is not None and id_place is None:
        index = arrow.to_numpy(table.columns[table.index_place])
        if not np.array_equal(index, np.arange(len(table))):
            places.insert(0, table.index_place)
            table.names[table.index_place] = "id"
    columns = []
    for place in places:
        column = table.columns[place]
        if isinstance(column, np.ndarray):
            column = pa.array(
                [None if value is None else str(value) for value in column], pa.string()
            )
        elif table.lines is not None and len(table):
            values = table.ids(place) if place == id_place else table.values(place)
            if arrow.is_text(values) or values.dtype == object:
                present = ~arrow.is_blank(column)
                column = column.take(arrow.from_numpy(np.arange(len(table)), present))
            else:
                column = arrow.from_numpy(values, values == values)
        columns.append(column)
    return pa.Table.from_arrays(columns, [table.label(place) for place in places])
