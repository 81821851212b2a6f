"""Reads delimited text into columns of strings, keeping the line number of every row."""

import csv
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from fastfair._base.names import SHEET_ERROR
from fastfair.io import arrow
from fastfair.io.options import ReadOptions, option
from fastfair.io.text.layout import (
    SPACES,
    Layout,
    Recognizer,
    filled_width,
    find_layout,
    is_comment,
    most_common,
    split,
)
from fastfair.io.text.numbers import looks_numeric
from fastfair.io.text.raw_text import read_text, splittable_body


@dataclass
class Rows:
    """The rows below `layout.first`, without blank rows, comments or padding."""

    where: str
    layout: Layout
    columns: list[Any]
    lines: np.ndarray

    def keep(self, wanted: np.ndarray) -> None:
        if not wanted.all():
            places = arrow.from_numpy(np.flatnonzero(wanted))
            self.columns = [column.take(places) for column in self.columns]
            self.lines = self.lines[wanted]

    def insert(self, rows: dict[int, list[str]]) -> None:
        """Add rows, given by line number, in their places."""
        in_front = not len(self.lines) or max(rows) < self.lines[0]
        for place, column in enumerate(self.columns):
            added = arrow.from_text(
                [row[place] if place < len(row) else "" for row in rows.values()]
            )
            self.columns[place] = pa.chunked_array([added, *column.chunks])
        self.lines = np.concatenate([list(rows), self.lines])
        if not in_front:
            order = np.argsort(self.lines, kind="stable")
            self.columns = [column.take(arrow.from_numpy(order)) for column in self.columns]
            self.lines = self.lines[order]

    def matching(self, fields: list[str]) -> np.ndarray:
        """True for the rows that start with `fields`."""
        same = np.ones(len(self.lines), bool)
        for column, field in zip(self.columns, fields, strict=False):
            if same.any():
                same &= arrow.equal(column, field)
        return same


def _parse(
    body: pa.Buffer, separator: str, width: int, quoted: bool
) -> tuple[list[Any], dict[int, str]]:
    """The rows of `width` fields, and the text of the others by position."""
    names = [str(place) for place in range(width)]
    irregular: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        irregular[row.number - 1] = row.text
        return "skip"

    def attempt(careful: bool) -> list[Any]:
        return arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(
                column_names=names,
                use_threads=not careful and body.size > 1 << 20,  # threads lose the row numbers
                block_size=1 << (26 if careful else 22),
            ),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside if careful else None,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        ).columns

    try:
        return attempt(careful=False), irregular
    except pa.ArrowInvalid:
        return attempt(careful=True), irregular


def _mend(rows: Rows, irregular: dict[int, str], markers: str | None, pad: bool) -> None:
    """Take in the rows that differ only by blank fields at their end, and refuse the rest."""
    layout, width = rows.layout, len(rows.columns)
    usual = max(most_common(map(filled_width, layout.sample)), filled_width(layout.first))
    mended = {}
    for line, text in irregular.items():
        fields = split(re.sub(r"\s#\s.*", "", text), layout.separator)
        count = filled_width(fields)
        # Between spaces there is no telling which field is the missing one.
        may_be_short = pad and (layout.separator != SPACES or count == 1)
        fits = count <= width and (count >= usual or may_be_short)
        marked = markers is None and text.lstrip().startswith(("#", "%"))
        if not count or is_comment(text, markers) or (marked and not (fits and count > 1)):
            continue
        if not fits:
            raise ValueError(
                f"{rows.where}, line {line}: expected {usual} fields separated by "
                f"{layout.separator!r} but found {count}, in {text!r:.80}"
            )
        mended[line] = fields
    if mended:
        rows.insert(mended)


def _drop_comments(rows: Rows, markers: str | None) -> None:
    """Comments that happen to have the right number of fields."""
    first = rows.columns[0]
    if markers is None and not arrow.may_hold(first, up_to="%"):
        return
    marked = np.zeros(len(first), bool)
    for marker in "#%" if markers is None else markers:
        marked |= arrow.to_numpy(pc.starts_with(first, marker))
    if marked.any():
        marked &= ~arrow.to_numpy(pc.match_substring_regex(first, SHEET_ERROR))
    places = np.flatnonzero(marked)
    texts = first.take(arrow.from_numpy(places)).to_pylist()
    doubtful = [not is_comment(text, markers) for text in texts]
    if any(doubtful) and _marked_ids(rows, places[doubtful], marked):
        marked[places[doubtful]] = False
    rows.keep(~marked)


def _marked_ids(rows: Rows, places: np.ndarray, marked: np.ndarray) -> bool:
    """Whether fields such as "#love" are ids, and not rows that were commented out."""
    if any(pc.any(pc.starts_with(column, "#")).as_py() for column in rows.columns[1:2]):
        return True
    others = rows.columns[0].take(arrow.from_numpy(np.flatnonzero(~marked)[:50])).to_pylist()
    if others and all(map(looks_numeric, others)):
        return False
    bare = pc.utf8_slice_codeunits(rows.columns[0].take(arrow.from_numpy(places)), 1)
    ids = pa.chunked_array([chunk for column in rows.columns[:2] for chunk in column.chunks])
    known = arrow.to_numpy(pc.is_in(bare, ids))
    if 2 * len(places) < len(marked) and (known.any() or rows.layout.separator == SPACES):
        place = places[np.argmax(known)]
        raise ValueError(
            f"{rows.where}, line {rows.lines[place]}: {rows.columns[0][place].as_py()!r} may be "
            f"an id or start a comment; set {option('comment', '#%')}, or comment='' for ids"
        )
    return True


def read_rows(path: Any, options: ReadOptions, recognizes: Recognizer, pad: bool) -> Rows:
    """Read a file. With `pad`, or under a recognised header, short rows end in blanks."""
    where, data = str(path), read_text(path, options.encoding)
    try:
        layout = find_layout(data, options.separator, options.comment, recognizes)
        if layout is None:
            raise ValueError(f"{where} is empty")
        width = max(most_common(map(len, layout.sample)), filled_width(layout.first), 1)
        quoted = data.find(b'"', layout.line.end) >= 0
        body, separator = splittable_body(data, layout, quoted)
        del data
        columns, irregular = _parse(body, separator, width, quoted)
        del body
        top = layout.line.number + 1
        lines = np.arange(top, top + len(columns[0]) + len(irregular))
        lines = np.delete(lines, list(irregular)) if irregular else lines
        rows = Rows(where, layout, [arrow.trimmed(column) for column in columns], lines)
        _refuse_open_quote(columns[-1], lines, where)
        irregular = {
            top + at: text.replace(separator, layout.separator) for at, text in irregular.items()
        }
        _mend(rows, irregular, options.comment, pad or recognizes(layout.first))
    except (pa.ArrowInvalid, csv.Error) as error:
        raise ValueError(f"{where} cannot be read as delimited text: {error}") from None
    rows.keep(~rows.matching([""] * width))
    return rows


def _refuse_open_quote(last_column: Any, lines: np.ndarray, where: str) -> None:
    """A quote that is never closed takes in the rest of the file, down to its last line break."""
    if len(lines) and last_column[-1].as_py().endswith("\n"):
        raise ValueError(f"{where}, line {lines[-1]}: a quotation mark is never closed")


def finish(rows: Rows, header: bool, markers: str | None) -> list[str] | None:
    """Settle the first row as the header or as data, and return the column names, if any."""
    layout = rows.layout
    names = layout.first if header else layout.commented_names
    if header:
        rows.keep(~rows.matching(layout.first[: filled_width(layout.first)]))  # joined files
    else:
        rows.insert({layout.line.number: layout.first})
    if len(rows.lines):
        _drop_comments(rows, markers)
    width = len(rows.columns)
    padded = [*(names or []), *[""] * width][:width]
    used = [
        bool(name) or not arrow.is_blank(column).all()
        for name, column in zip(padded, rows.columns, strict=True)
    ]
    rows.columns = [column for column, wanted in zip(rows.columns, used, strict=True) if wanted]
    if names is None:
        return None
    names = [name for name, wanted in zip(padded, used, strict=True) if wanted]
    if len(names) > 1 and not names[-1]:
        # R's write.table quotes the names, and gives none to its column of row numbers.
        numbering = arrow.plain_integers(rows.columns[0])
        if (
            layout.line.text.startswith('"')
            and numbering is not None
            and names[0]
            and np.all(np.diff(numbering) > 0)
        ):
            return ["", *names[:-1]]
        line = rows.lines[np.argmin(arrow.is_blank(rows.columns[-1]))]
        raise ValueError(
            f"{rows.where}, line {line}: there are more fields than names in the header"
        )
    return names
