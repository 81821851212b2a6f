"""Reads delimited text into columns of strings, keeping the line number of every row."""

import csv
import re
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from fastfair._base.checks import explained
from fastfair._base.names import SHEET_ERROR, TOTALS
from fastfair.io import arrow
from fastfair.io.columns import InputTable
from fastfair.io.numbers import looks_numeric
from fastfair.io.options import TextOptions
from fastfair.io.text.header import Expected
from fastfair.io.text.layout import (
    MARKERS,
    SPACES,
    Layout,
    filled_width,
    find_layout,
    is_comment,
    most_common,
    split,
)
from fastfair.io.text.raw_text import splittable_body, table_text

_CLOSE_QUOTE = "a quotation mark is never closed in its row; close it, or set quotes=False"
_SPACES_HINT = "; ids with spaces need another separator, and adjacency lists format='adjlist'"


def _columns(
    body: pa.Buffer, mark: str, quoted: bool, layout: Layout, markers: str | None, pad: bool
) -> list[Any]:
    """An entry for every line, which is blank for a comment. `mark` stands between the fields.

    Arrow splits the rows of the usual width. Others may differ only by blanks at their end.
    """
    separator, named = layout.separator, filled_width(layout.names or ())
    usual = max(most_common(map(filled_width, layout.sample)), named)
    width = max(most_common(map(len, layout.sample)), named, 1)
    names = [str(place) for place in range(width)]
    uneven: dict[int, list[str]] = {}
    faults: list[str] = []

    def set_aside(row: Any) -> str:
        text = row.text.replace(mark, separator)
        fields = split(re.sub(r"\s#\s.*", "", text), separator, quoted)
        count = filled_width(fields)
        # Between spaces there is no telling which field is the missing one.
        fits = count <= width and (count >= usual or (pad and (separator != SPACES or count == 1)))
        marked = markers is None and text.lstrip().startswith(MARKERS)
        if not count or is_comment(text, markers) or (marked and not (fits and count > 1)):
            fields = []
        elif not fits:
            fault = f"expected {usual} fields separated by {separator!r} but found {count}"
            fault += f", in {text!r:.80}{_SPACES_HINT * (separator == SPACES and not pad)}"
            fault = _CLOSE_QUOTE if "\n" in text else fault
            faults.append(f"{layout.where}, line {layout.number + row.number - 1}: {fault}")
            return "error"
        uneven[row.number - 1] = [*fields, *[""] * width][:width]
        return "skip"

    for careful in False, True:  # threads lose the row numbers
        threads, block = not careful and body.size > 1 << 20, 1 << (26 if careful else 22)
        try:
            columns = arrow_csv.read_csv(
                pa.BufferReader(body),
                arrow_csv.ReadOptions(column_names=names, use_threads=threads, block_size=block),
                arrow_csv.ParseOptions(
                    delimiter=mark,
                    quote_char='"' if quoted else False,
                    newlines_in_values=quoted,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside if careful else None,
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), check_utf8=False
                ),
            ).columns
            break
        except pa.ArrowInvalid as error:
            if careful:
                raise ValueError([*faults, f"{layout.where} cannot be split: {error}"][0]) from None
    if not uneven:
        return columns
    even, late = len(columns[0]), np.arange(len(uneven))
    order = arrow.from_numpy(np.insert(np.arange(even), list(uneven) - late, even + late))
    return [
        pa.chunked_array([*column.chunks, arrow.from_text(added)]).take(order)
        for column, added in zip(columns, zip(*uneven.values(), strict=True), strict=True)
    ]


def _refuse_stray_quotes(table: InputTable) -> None:
    """A stray quote takes in whole rows, so its field has as many separators as they had."""
    for column in (column for column in table.columns if arrow.may_hold(column, up_to="\n")):
        for row in np.flatnonzero(arrow.matches(column, r"\n")).tolist():
            text = column[row].as_py()
            # In a sentence, a space follows a comma.
            fields = len(re.findall(re.escape(table.separator) + "(?! )", text))
            to_the_end = row == len(column) - 1 and text.endswith("\n")
            if to_the_end or fields == len(re.findall(r"\n+\s*", text)) * (len(table.columns) - 1):
                raise ValueError(f"{table.locate(row)}: {_CLOSE_QUOTE}")


def _starts_with(table: InputTable, fields: list[str]) -> np.ndarray:
    same = np.ones(len(table), bool)
    for column, field in zip(table.columns, fields, strict=False):
        if same.any():
            same &= arrow.is_among(column, [field]) if field else arrow.is_blank(column)
    return same


def _comments(table: InputTable, markers: str | None) -> np.ndarray:
    """The comments that happen to have the right number of fields. "#love" may be an id."""
    first, *others = table.columns[:2]
    if markers == "" or (markers is None and not arrow.may_hold(first, up_to="%")):
        return np.zeros(len(first), bool)
    marked = arrow.matches(first, f"^[{re.escape(markers or '#%')}]")
    places = np.flatnonzero(marked)
    texts = dict(zip(places, first.take(arrow.from_numpy(places)).to_pylist(), strict=True))
    marked[[place for place, text in texts.items() if re.match(SHEET_ERROR, text)]] = False
    doubtful = [place for place in np.flatnonzero(marked) if not is_comment(texts[place], markers)]
    if doubtful and not any(arrow.matches(column, "^#").any() for column in others):
        unmarked = first.take(arrow.from_numpy(np.flatnonzero(~marked)[:50])).to_pylist()
        if unmarked and all(map(looks_numeric, unmarked)):
            return marked
        bare = [texts[place][1:] for place in doubtful]
        known = any(arrow.is_among(column, bare).any() for column in (first, *others))
        if 2 * len(doubtful) < len(first) and (known or table.separator == SPACES):
            raise ValueError(
                f"{table.locate(int(doubtful[0]))}: {texts[doubtful[0]]!r} may be an id or start a "
                "comment; set comment='#%', or comment='' for ids"
            )
    marked[doubtful] = False
    return marked


def _name_columns(table: InputTable, names: list[str] | None, quoted_names: bool) -> None:
    """Give the columns their names, and drop those that have neither a name nor a value."""
    padded = [*(names or []), *[""] * len(table.columns)]
    used = [
        p for p, column in enumerate(table.columns) if padded[p] or not arrow.is_blank(column).all()
    ]
    table.names, table.columns = [padded[p] for p in used], [table.columns[p] for p in used]
    if names and len(used) > 1 and not table.names[-1]:
        # R's write.table quotes the names, and gives none to its column of row names.
        if not (quoted_names and table.names[0]):
            where = table.locate(int(np.argmin(arrow.is_blank(table.columns[-1]))))
            raise ValueError(f"{where}: there are more fields than names in the header")
        table.names = ["", *table.names[:-1]]
    if any(table.names) and not table.is_named(0):
        table.index_place = 0


def _refuse_margins(table: InputTable, expected: Expected) -> None:
    """A row of units under the header, or of totals or notes at the end, is not data."""
    for row, beside in (0, 1), (len(table) - 1, len(table) - 2):
        fields = [column[row].as_py() for column in table.columns[:4]]
        key, other = fields[0], table.columns[0][beside].as_py()
        odd = other.isdecimal() and not looks_numeric(key)
        is_total = row and re.search(TOTALS, key) and (odd or not key.islower())
        is_prose = odd and " " in key and not any(map(looks_numeric, fields))
        is_note = row and (is_prose or re.fullmatch(r"\(\d+ rows?\b.*\)", key))  # as psql ends
        is_unit = not row and all(re.fullmatch(r"\W*|[(\[]\D*[)\]]", field) for field in fields)
        if (is_total or is_note or is_unit) and not expected.is_node(key):
            uses = sum(arrow.is_among(column, [key]).sum() for column in table.columns[:2])
            if is_unit or uses == 1:
                what = "row of totals" if is_total else "note" if is_note else "row of units"
                raise ValueError(f"{table.locate(row)}: {key!r:.60} is no id; remove the {what}")


def read_delimited(data: bytes, where: str, options: TextOptions, expected: Expected) -> InputTable:
    """The table in a file's bytes. In a node table, or under a header, short rows end in blanks."""
    data = table_text(data, where, options.encoding)
    with explained(f"{where} cannot be split", csv.Error):
        layout = find_layout(data, where, options, expected)
    pad = layout.names is not None or expected.nodes is not None
    quoted = options.quotes and data.find(b'"', layout.start) >= 0
    quoted_names = data[: layout.start].lstrip().startswith(b'"')
    body, separator = splittable_body(data, layout, quoted)
    del data
    columns = _columns(body, separator, quoted, layout, options.comment, pad)
    del body
    lines = layout.number + np.arange(len(columns[0]))
    table = InputTable(where, [], columns, lines, layout.separator, options.decimal)
    table.above = layout.above
    if quoted:
        _refuse_stray_quotes(table)
    table.columns = columns = [arrow.trimmed(column) for column in columns]
    table.drop(_starts_with(table, [""] * len(columns)))
    if layout.names:  # files that were joined repeat their header
        table.drop(_starts_with(table, layout.names[: filled_width(layout.names)]))
    if len(table):
        table.drop(_comments(table, options.comment))
    _name_columns(table, layout.names, quoted_names)
    if len(table) > 1:
        _refuse_margins(table, expected)
    return table
