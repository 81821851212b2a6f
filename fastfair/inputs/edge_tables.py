"""Tables with an edge in each row: which row is the header, and which columns are the edge."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastfair.ids import SIDES, id_array, sample
from fastfair.inputs import arrow
from fastfair.inputs.delimited import Rows
from fastfair.inputs.edges import EdgeList, checked_weights, number_ends, ranks, split_sides
from fastfair.inputs.layout import text_above_numbers
from fastfair.inputs.names import WEIGHTS, find_any, find_ends, matching, side_name, surely_ends
from fastfair.inputs.numbers import NotANumberError, looks_numeric
from fastfair.inputs.options import ReadOptions, option
from fastfair.inputs.tables import Table, open_table


def _recognizes(options: ReadOptions, fields: Sequence[str]) -> bool:
    asked = [
        name for name in options.columns or () if isinstance(name, str) and not name.isdecimal()
    ]
    return surely_ends(fields) or (bool(asked) and all(matching(fields, name) for name in asked))


def _has_header(where: str, options: ReadOptions, rows: Rows) -> bool:
    first, below = rows.layout.first, rows.layout.sample
    if rows.layout.commented_names:
        return False
    if _recognizes(options, first):
        return True
    if not first[0] and all(first[1:3]) and any(row[0] for row in below):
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
    named = find_ends(first) is not None and not _like_the_ids(ends, below)
    if not any(numeric) and (worded or named or find_any(first, WEIGHTS) is not None):
        return True
    if not all(numeric) and not worded and any(map(looks_numeric, first)):
        return False
    raise ValueError(
        f"{where}, line {rows.layout.line.number}: {rows.layout.line.text!r:.80} may be a header "
        f"or an edge; set {option('header', True)} or {option('header', False)}"
    )


def _like_the_ids(ends: list[str], below: list[list[str]]) -> bool:
    """Whether names such as a, b or node1, node2 follow the pattern of the ids under them."""
    shapes = {
        re.sub(r"\d+", "0", field) if len(field) > 1 else "a" for row in below for field in row[:2]
    }
    return all((re.sub(r"\d+", "0", end) if len(end) > 1 else "a") in shapes for end in ends)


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
        return source, target, False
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
    """The edges between two columns, at least one of which is text."""
    kind = next(end.type for end in ends if arrow.is_text(end))
    ends = [
        end if arrow.is_text(end) else pa.chunked_array([arrow.from_numpy(end)]) for end in ends
    ]
    distinct, codes = arrow.encode(
        pa.chunked_array([chunk for end in ends for chunk in end.cast(kind).chunks])
    )
    if table.lines is not None:
        _refuse_damaged_ids(table, distinct, codes)
    integers = arrow.plain_integers(distinct)
    order = arrow.to_numpy(pc.sort_indices(distinct)) if integers is None else np.argsort(integers)
    rows = ranks(order)[codes]
    ids = arrow.to_numpy(distinct.take(arrow.from_numpy(order)))
    return EdgeList(ids, rows[: len(table)], rows[len(table) :])


def _refuse_damaged_ids(table: Table, distinct: Any, codes: np.ndarray) -> None:
    """Ids that cannot be what was meant, although each is fine as text."""

    def matches(pattern: str) -> np.ndarray:
        return arrow.to_numpy(pc.match_substring_regex(distinct, pattern))

    def refuse(wrong: np.ndarray, cause: str) -> None:
        if wrong.any():
            at = int(np.argmax(wrong[codes]))
            shown = distinct[codes[at]].as_py()
            raise ValueError(f"{table.locate(at % len(table))}: the id {shown!r:.60} {cause}")

    refuse(matches(r"[\r\n]"), "runs over several lines; is a quotation mark missing?")
    integer = arrow.to_numpy(pc.ascii_is_decimal(distinct))
    if not integer.any():
        return
    for pattern, cause in {
        r"^\d(\.\d+|,\d+)?E\+\d\d$": "was rounded by a spreadsheet; export the ids as text",
        r"^\d+\s+#": "has a comment after it; give the comment a line of its own",
        r"(?i)^(grand )?(total|sum)s?:?$": "is not a node; remove the row of totals",
    }.items():
        if np.all((odd := matches(pattern)) | integer):
            refuse(odd, cause)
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


def _weights(table: Table, place: int) -> np.ndarray:
    try:
        weights = table.numbers(place, "the weight")
    except NotANumberError as error:
        raise ValueError(f"{error}; to read no weights, set {option('weight', False)}") from None
    return checked_weights(weights, table.locate)


def table_edges(source: Any, options: ReadOptions) -> EdgeList:
    """The edges in a delimited or parquet file, or in a data frame."""
    has_header = partial(
        _has_header, str(source) if not hasattr(source, "columns") else "", options
    )
    table = open_table(source, options, partial(_recognizes, options), has_header, pad=False)
    if not len(table):
        raise ValueError(f"{table.where} has no edges")
    if not options.bipartite and any(
        re.match(r"% bip \w+weighted|% bip pos", text) for text in table.comments
    ):
        raise ValueError(
            f"{table.where} says that it is bipartite: set {option('bipartite', True)}"
        )

    places = [place for place in range(len(table.names)) if place != table.index_place]
    if any(table.names):
        places = [
            p for p in places if table.names[p] and not table.names[p].startswith("Unnamed: ")
        ]
    unnamed = [table.names[place] for place in places] in (["", "", ""], ["0", "1", "2"])
    if options.weight is None or options.weight is True:
        weight = (
            places[2] if unnamed and options.columns is None else find_any(table.names, WEIGHTS)
        )
        if weight is None and options.weight:
            raise ValueError(
                f"{table.where} has no weight column: name it with {option('weight', ...)}"
            )
    else:
        weight = None if options.weight is False else table.find(options.weight)
    if options.columns is None and find_ends(table.names) is None:
        _refuse_matrix(table)
    *ends, guessed = _choose_ends(table, [place for place in places if place != weight], options)

    columns = [table.ids(place) for place in ends]
    if any(map(arrow.is_text, columns)) and all(
        arrow.is_text(c) or c.dtype != object for c in columns
    ):
        edges = _number_text(table, columns)
    else:
        edges = number_ends(*(id_array(arrow.to_numpy(column)) for column in columns))
    if guessed and not options.bipartite and not np.isin(edges.sources, edges.targets).any():
        raise _unclear_ends(table)
    if weight is not None:
        edges.weights = _weights(table, weight)
    unused = [table.label(place) for place in places if place not in (*ends, weight)]
    if unused and weight is None and options.weight is None:
        edges.notes.append(
            f"Not read as weights: {sample(unused)}; set {option('weight', ...)} to use one."
        )
    if not options.bipartite:
        return edges
    names = tuple(side_name(table.names[place]) for place in ends)
    edges.side_names = names if all(names) and names[0] != names[1] else SIDES
    return split_sides(edges)
