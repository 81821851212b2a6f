"""Tables with an edge in each row: which row is the header, and which columns are the edge."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastfair._base.ids import PLAIN_INTEGER, SIDES, id_array, sample
from fastfair._base.names import (
    SHEET_ERROR,
    TOTALS,
    WEIGHTS,
    find_any,
    find_ends,
    matching,
    side_name,
    surely_ends,
)
from fastfair.io import arrow
from fastfair.io.graphs.edges import EdgeList, checked_weights, number_ends, reordered, split_sides
from fastfair.io.options import ReadOptions, option
from fastfair.io.tables import Table, open_table
from fastfair.io.text.delimited import Rows
from fastfair.io.text.layout import text_above_numbers
from fastfair.io.text.numbers import NotANumberError, looks_numeric

# In a graph with more ids than this, all numbers but one, that one is no name.
_FEW_IDS = 10


def _recognizes(options: ReadOptions, fields: Sequence[str]) -> bool:
    asked = [
        name for name in options.columns or () if isinstance(name, str) and not name.isdecimal()
    ]
    return surely_ends(fields) or (bool(asked) and all(matching(fields, name) for name in asked))


def _has_header(options: ReadOptions, rows: Rows) -> bool:
    first, below = rows.layout.first, rows.layout.sample
    if rows.layout.commented_names:
        return False
    if _recognizes(options, first):
        return True
    is_indexed = len(first) > 2 and not first[0] and any(row[0] for row in below)
    if is_indexed and (first[1:3] == ["0", "1"] or not any(map(looks_numeric, first[1:3]))):
        return True  # pandas and R give the index no name
    start = next(place for place, field in enumerate([*first, "end"]) if field)
    ends = first[start : start + 2]
    numeric = [looks_numeric(field) for field in ends]
    worded = text_above_numbers(first, below)
    if not any(numeric) and (len(worded) > 1 or max(worded, default=0) >= start + 2):
        return True
    numbered = first == ["0", "1", "2"][: len(first)] and below  # pandas, for unnamed columns
    if all(numeric) and not (numbered and not any(looks_numeric(row[0]) for row in below)):
        return False
    values = arrow.from_text(ends)
    if any(pc.any(pc.is_in(column, values)).as_py() for column in rows.columns[start : start + 2]):
        return False
    pair = find_ends(first)
    named = pair is not None and not _like_the_ids([first[place] for place in pair], below)
    if not any(numeric) and (worded or named or find_any(first, WEIGHTS) is not None):
        return True
    if not all(numeric) and not worded and any(map(looks_numeric, first)):
        return False
    raise ValueError(
        f"{rows.where}, line {rows.layout.line.number}: {rows.layout.line.text!r:.80} may be "
        f"a header or an edge; set {option('header', True)} or {option('header', False)}"
    )


def _like_the_ids(ends: list[str], below: list[list[str]]) -> bool:
    """Whether names such as a, b or node1, node2 follow the pattern of the ids under them."""

    def shape(field: str) -> str:
        return re.sub(r"\d+", "0", field) if len(field) > 1 else "a"

    return set(map(shape, ends)) <= {shape(field) for row in below for field in row}


def _counts_rows(table: Table, place: int) -> bool:
    """Whether a column runs 0, 1, 2, ... or 1, 2, 3, ..."""
    column = table.columns[place][:1000]
    numbers = arrow.plain_integers(column) if arrow.is_text(column) else arrow.to_numpy(column)
    if numbers is None or numbers.dtype.kind not in "iu":
        return False
    return numbers[0] in (0, 1) and bool(np.all(np.diff(numbers) == 1))


def _choose_ends(table: Table, places: list[int], options: ReadOptions) -> tuple[int, int, bool]:
    """The source and target columns, and whether their place alone chose them among several."""
    if options.columns is not None:
        source, target = map(table.find, options.columns)
        if source == target:
            raise ValueError(f"the source and the target are both {table.label(source)!r}")
        return source, target, False
    if not surely_ends(table.names):
        _refuse_matrix(table)
    if named := find_ends(table.names):
        return *named, False
    if len(places) < 2:
        raise ValueError(
            f"{table.where} needs a source and a target column, and has {len(places)}; if its "
            f"fields were not told apart, set {option('separator', ...)}"
        )
    guessed = len(places) > 2 and any(table.names)
    if guessed and _counts_rows(table, places[0]):
        raise _unclear_ends(table)
    return places[0], places[1], guessed


def _unclear_ends(table: Table) -> ValueError:
    names = ", ".join(repr(name) for name in table.names[:20] if name)
    return ValueError(
        f"{table.where} has the columns {names}: say which are the source and the target with "
        f"{option('columns', ...)}"
    )


def _number_text(table: Table, ends: list[Any]) -> EdgeList:
    """The edges between two columns of text, or of text and integers."""
    ends = [
        end if arrow.is_text(end) else pa.chunked_array([arrow.from_numpy(end)]) for end in ends
    ]
    chunks = [chunk.cast(pa.string()) for end in ends for chunk in end.chunks]
    distinct, codes = arrow.encode(pa.chunked_array(chunks))
    if table.lines is not None:
        _refuse_damaged_ids(table, distinct, codes)
    edges = EdgeList(arrow.to_numpy(distinct), codes[: len(table)], codes[len(table) :])
    if arrow.may_hold(distinct, up_to="\0"):  # some are not ASCII
        _, looks = arrow.encode(pc.utf8_normalize(distinct, "NFKC"))
        twins = np.flatnonzero(looks == np.argmax(np.bincount(looks)))
        if len(twins) > 1:
            edges.notes.append(
                f"Ids that look alike but differ: {edges.ids[twins].tolist()!a:.100}."
            )
    if not all(map(PLAIN_INTEGER.fullmatch, edges.ids)):
        return edges
    if table.lines is not None:  # integers beyond int64; a frame's text stays text
        edges.ids = id_array(map(int, edges.ids))
    return reordered(edges)


def _refuse_damaged_ids(table: Table, distinct: Any, codes: np.ndarray) -> None:
    """Ids that cannot be what was meant, although each is fine as text."""

    def matches(pattern: str) -> np.ndarray:
        return arrow.to_numpy(pc.match_substring_regex(distinct, pattern))

    def refuse(wrong: np.ndarray, cause: str) -> None:
        if wrong.any():
            at = int(np.argmax(wrong[codes]))
            shown = distinct[codes[at]].as_py()
            raise ValueError(f"{table.locate(at % len(table))}: the id {shown!r:.60} {cause}")

    if arrow.may_hold(distinct, up_to="#"):
        refuse(matches(r"[\r\n]"), "runs over several lines; is a quotation mark missing?")
        refuse(matches(SHEET_ERROR), "is a spreadsheet's error, not a node")
    integer = arrow.to_numpy(pc.ascii_is_decimal(distinct))
    if not integer.any():
        return
    causes = {
        r"^\d([.,]\d+)?E\+\d\d$": "was rounded by a spreadsheet; export the ids as text",
        r"^\d+\s+#": "has a comment after it; give the comment a line of its own",
        TOTALS: "is not a node; remove the row of totals",
    }
    if np.sum(~integer) == 1 and len(integer) > _FEW_IDS:
        causes[r"(?i)^(n/?a|nan|null|none|\\n)$"] = "marks a missing value among numbers"
    for pattern, cause in causes.items():
        if np.all((odd := matches(pattern)) | integer):
            refuse(odd, cause)
    last_row = np.isin(np.arange(len(integer)), codes.reshape(2, -1)[:, -1])
    if np.all(integer ^ last_row) and len(table) > 1:
        refuse(matches(" "), "is not a node; remove the note under the table")
    floats = matches(r"^\d+[.,]0+$")
    if floats.any():
        for one, other in (codes.reshape(2, -1), codes.reshape(2, -1)[::-1]):
            if floats[one].all() and integer[other].all():
                refuse(floats, "is written as a float, unlike those in the other column")


def _refuse_matrix(table: Table) -> None:
    """An adjacency matrix saved as a table would pass for edges with many unused columns."""
    width = len(table.columns) - (table.index_place is not None)
    if width < 4 or width not in (len(table), len(table) + 1):
        return
    cells = [{str(value) for value in arrow.to_numpy(column)} for column in table.columns[:width]]
    if set(table.names[1:width]) <= cells[0] or all(cell & {"0", "0.0"} for cell in cells[1:]):
        raise ValueError(
            f"{table.where} looks like an adjacency matrix, not a list of edges: pass it as a "
            f"SciPy matrix, or name its source and target with {option('columns', ...)}"
        )


def _weight_place(table: Table, places: list[int], options: ReadOptions) -> int | None:
    if options.weight is False:
        return None
    if options.weight is not None and options.weight is not True:
        return table.find(options.weight)
    if [table.names[place] for place in places] in (["", "", ""], ["0", "1", "2"]):
        ends = places[:2] if options.columns is None else list(map(table.find, options.columns))
        return next(place for place in places if place not in ends)
    place = find_any(table.names, WEIGHTS)
    if place is None and options.weight:
        raise ValueError(
            f"{table.where} has no weight column: name it with {option('weight', ...)}"
        )
    return place


def _weights(table: Table, place: int) -> np.ndarray | None:
    column = table.columns[place]
    if table.lines is not None and arrow.is_blank(column).all():
        return None
    try:
        weights = table.numbers(place, "the weight")
    except NotANumberError as error:
        raise ValueError(f"{error}; to read no weights, set {option('weight', False)}") from None
    return checked_weights(weights, table.locate)


def _data_places(table: Table) -> list[int]:
    """All columns but a pandas index, whether it is still one or was saved without a name."""
    if any(table.names):
        return [place for place in range(len(table.names)) if table.is_named(place)]
    return [place for place in range(len(table.names)) if place != table.index_place]


def _number(table: Table, ends: list[int]) -> EdgeList:
    columns = [table.ids(place) for place in ends]
    objects = any(not arrow.is_text(column) and column.dtype == object for column in columns)
    if any(map(arrow.is_text, columns)) and not objects:
        return _number_text(table, columns)
    return number_ends(*(id_array(arrow.to_numpy(column)) for column in columns))


def table_edges(source: Any, options: ReadOptions) -> EdgeList:
    """The edges in a delimited or parquet file, or in a data frame."""
    recognizes, has_header = partial(_recognizes, options), partial(_has_header, options)
    table = open_table(source, options, recognizes, has_header, pad=False)
    if not len(table):
        raise ValueError(f"{table.where} has no edges")
    if not options.bipartite and any(re.fullmatch(r"% bip \w+", text) for text in table.comments):
        raise ValueError(
            f"{table.where} says that it is bipartite: set {option('bipartite', True)}"
        )
    places = _data_places(table)
    weight = _weight_place(table, places, options)
    *ends, guessed = _choose_ends(table, [place for place in places if place != weight], options)
    edges = _number(table, ends)
    if guessed and not options.bipartite and not np.isin(edges.sources, edges.targets).any():
        raise _unclear_ends(table)
    if weight is not None:
        edges.weights = _weights(table, weight)
    elif options.weight is None and (unused := [table.label(p) for p in places if p not in ends]):
        edges.notes.append(
            f"Columns not read: {sample(unused)}. {option('weight', ...)} names a weight."
        )
    names = tuple(side_name(table.names[place]) for place in ends)
    if not options.bipartite:
        if names[1] in ("item", "movie", "product") and np.isin(edges.sources, edges.targets).any():
            edges.notes.append(
                f"Equal ids in {names[0]!r} and {names[1]!r} were read as one node; "
                f"{option('bipartite', True)} keeps them apart."
            )
        return edges
    edges.side_names = names if all(names) and names[0] != names[1] else SIDES
    return split_sides(edges)
