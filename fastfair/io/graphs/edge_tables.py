"""Tables with an edge in each row: which columns are its ends and its weight."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastfair._base.checks import counted
from fastfair._base.ids import SIDES, as_integers, id_array
from fastfair._base.names import SHEET_ERROR, WEIGHTS, find_any, find_ends, side_name, surely_ends
from fastfair.io import arrow
from fastfair.io.columns import InputTable
from fastfair.io.graphs.edges import (
    EdgeList,
    checked_weights,
    number_ends,
    refuse_times,
    reordered,
    split_sides,
)
from fastfair.io.numbers import NotANumberError, looks_numeric
from fastfair.io.options import ReadOptions
from fastfair.io.tables import open_table
from fastfair.io.text.header import Expected
from fastfair.io.text.layout import MARKERS
from fastfair.io.values import MISSING

# Rows, spread over the table, by which its layout is judged.
_SAMPLE = 1000
# So many rows in a run, or ids in common, do not come about by chance.
_FEW_IDS = 10
# What ids can turn into, where all the other ids are integers.
_DAMAGED_NUMBERS = {
    r"^\d([.,]\d+)?[eE]\+\d\d$": "was rounded; save the ids as integers or text",
    r"^[1-9]\d?\d?([,.'\p{Zs}]\d{3})+$|^\p{Nd}+$": "is formatted; save the ids as plain integers",
    r"^\d+:$|^\[[\d, ]*\]$|^\d+([ ,;]+\d+)+$": "is part of a list; write one edge to a row, or "
    "set separator=' ', or format='adjlist'",
    r"^\d+[.,]0*$": "is written as a float, unlike other ids",
    r"^\d+\s+#": "has a comment after it; give the comment a line of its own",
    r"(?i)^(n/?a|nan|null|none|\\n)$": "marks a missing value among numbers",
}


def _sample(table: InputTable, place: int, count: int = _SAMPLE) -> list[str]:
    rows = np.arange(0, len(table), len(table) // count + 1)
    column = table.columns[place]
    column = column.take(rows if isinstance(column, np.ndarray) else arrow.from_numpy(rows))
    return [str(value).removesuffix(".0") for value in arrow.to_numpy(column).tolist()]


def _is_matrix(table: InputTable) -> bool:
    """Whether the table has the zeros, labels or width of a matrix, or an edge in each column."""
    columns = [_sample(table, place, 100) for place in table.data_places[1:50]]
    cells = [cell for column in columns for cell in column]
    is_sparse = len(columns) > 3 and "0" in columns[0] and 2 * cells.count("0") > len(cells)
    is_wide = len(columns) >= (3 if len(table) == 2 else max(len(table) - 1, 8))
    if is_sparse or (is_wide and not any(table.names) and all(map(looks_numeric, cells))):
        return True
    has_diagonal = len(table) <= len(columns) + 1 and all("0" in column for column in columns)
    has_labels = set(table.names[1:]) <= set(_sample(table, 0))
    is_binary = {"0", "1", "True", "False", ""} >= set(cells) and set(cells) != {"1"}
    return len(columns) > 1 and len(table) > 2 and (has_diagonal or has_labels or is_binary)


def _doubt(table: InputTable, places: list[int], options: ReadOptions) -> str | None:
    """Why the first two of several columns may not be the ends, if anything speaks against it."""
    columns = [_sample(table, place) for place in places[:3]]
    first, second, third = map(set, columns)
    named = any(map(table.is_named, places))
    words = [not looks_numeric(cell) and cell.lower() not in MISSING for cell in columns[2][:32]]
    if not named and options.weight is None and np.mean(words) > 0.5:
        spaces = " or ids with spaces, which need another separator" * (table.separator == " ")
        return f"the third is not a number, so these may be triples{spaces}"
    head = arrow.to_numpy(table.columns[places[0]][:_FEW_IDS]).astype(str).tolist()
    counting = any(head == [str(start + i) for i in range(len(head))] for start in (0, 1))
    holds_ids = len(table) > _FEW_IDS and 2 * len(third) > len(second) and "." not in "".join(third)
    if counting and len(first) == len(columns[0]) and (named or holds_ids):
        return "the first only counts the rows"
    if options.bipartite:
        return None
    if named and not first & second and second.isdisjoint(_sample(table, places[0], 100 * _SAMPLE)):
        return "the first two share no id"
    # Ends are drawn from one set of nodes. Two values in common are no evidence of that.
    ours = len(first & second) / len(first | second)
    others = [len(a & third) / len(a | third) * (len(a & third) > 2) for a in (first, second)]
    if max(others) > max(0.3, 2 * ours) and len(first & second) < len(third):
        return "another pair has more ids in common"
    if 4 * len(second) < min(len(first), len(third)) and holds_ids:
        return "the second has few values, as the relation in a triple does"
    if len(places) > 3 and min(others) > 0.5 and len(third) > 3 * _FEW_IDS:
        return "the third holds ids too; for an adjacency list, set format='adjlist'"
    return None


def _choose_ends(table: InputTable, places: list[int], options: ReadOptions) -> tuple[int, int]:
    if options.columns is not None:
        source, target = map(table.find, options.columns)
        if source == target:
            raise ValueError(f"the source and the target are both {table.shown(source)}")
        return source, target
    if not surely_ends(table.names) and _is_matrix(table):
        raise ValueError(
            f"{table.where} looks like an incidence or adjacency matrix, not a list of edges: pass "
            "it as a SciPy matrix, or name its source and target with columns=..."
        )
    if named := find_ends(table.names):
        return named
    if len(places) < 2:
        raise ValueError(
            f"{table.where} needs a source and a target column, and starts with "
            f"{table.first_row()}; if its fields were not told apart, set separator=..."
        )
    if len(places) > 2 and (doubt := _doubt(table, places, options)):
        raise ValueError(
            f"{table.where} starts with {table.first_row()}. Of these columns {doubt}: say which "
            "are the source and the target with columns=..., and set weight=False for no weights"
        )
    return places[0], places[1]


def _refuse_damaged_ids(table: InputTable, distinct: Any, codes: np.ndarray) -> None:
    """Ids that cannot be what was meant, although each is fine as text."""

    def refuse(wrong: np.ndarray, cause: str) -> None:
        if wrong.any():
            at = int(np.argmax(wrong[codes]))
            shown = distinct[codes[at]].as_py()
            raise ValueError(f"{table.locate(at % len(table))}: the id {shown!r:.60} {cause}")

    if arrow.may_hold(distinct, up_to="#"):
        refuse(arrow.matches(distinct, r"[\r\n]"), "has several lines; is a quote missing?")
        refuse(arrow.matches(distinct, SHEET_ERROR), "is a spreadsheet's error, not a node")
        # Tabs mixed with spaces leave the weight in the target's place, alone or after an id.
        numbered = arrow.matches(distinct, r"(^| )\d+(\.\d+)?$")
        if table.separator == "\t" and numbered[codes[len(table) :]].all():
            stems = pc.replace_substring_regex(distinct, r"( +[\d.]+)+$", "")
            is_two = arrow.to_numpy(pc.is_in(stems, distinct)) & arrow.matches(distinct, r"[ .]")
            refuse(numbered & is_two, "ends in a weight; for tabs and spaces, set separator=' '")
    integer = arrow.to_numpy(pc.ascii_is_decimal(distinct))
    for pattern, cause in _DAMAGED_NUMBERS.items():
        for some in distinct[:8], distinct:  # the first few settle it for nearly every file
            if not np.all((odd := arrow.matches(some, pattern)) | integer[: len(some)]):
                break
        else:
            refuse(odd & ~integer, cause)


def _number(table: InputTable, ends: tuple[int, int]) -> EdgeList:
    """The edges between two columns. If one holds text, so does the other."""
    columns = [table.ids(place) for place in ends]
    objects = any(not arrow.is_text(column) and column.dtype == object for column in columns)
    if objects or not any(map(arrow.is_text, columns)):
        return number_ends(*(id_array(arrow.to_numpy(column)) for column in columns))
    if table.lines is not None:
        columns = [table.columns[place] for place in ends]
    parts = [end.chunks if arrow.is_text(end) else [arrow.from_numpy(end)] for end in columns]
    chunks = [chunk.cast(pa.string()) for part in parts for chunk in part]
    distinct, codes = arrow.encode(pa.chunked_array(chunks))
    if table.lines is not None:
        _refuse_damaged_ids(table, distinct, codes)
    notes = []
    if arrow.may_hold(distinct, up_to="\0"):  # Unicode can spell one text in several ways
        same = pc.replace_substring(pc.utf8_normalize(distinct, "NFC"), "\xa0", " ")
        _, kept, merged = np.unique(arrow.encode(same)[1], return_index=True, return_inverse=True)
        if twins := len(distinct) - len(kept):
            notes = [f"Ids that look alike, and differ only in Unicode form, are one: {twins:,}."]
            distinct, codes = same.take(arrow.from_numpy(kept)), merged[codes]
    ids = arrow.to_numpy(distinct)
    if len(ids) < 20 * _SAMPLE:  # small enough to have been typed
        folded = pc.utf8_lower(pc.utf8_normalize(distinct, "NFKC"))
        _, looks = arrow.encode(pc.utf8_rtrim(folded, "."))
        if len(alike := ids[looks == np.argmax(np.bincount(looks))]) > 1:
            notes.append(f"Ids that look alike, and are different nodes: {alike.tolist()!a:.100}.")
    edges = EdgeList(ids, codes[: len(table)], codes[len(table) :], notes=notes)
    if (numbers := as_integers(ids)) is ids:
        return edges
    edges.ids = ids if table.lines is None else numbers  # a frame's text stays text
    return reordered(edges)


def _weights(table: InputTable, place: int, assumed: bool) -> np.ndarray | None:
    if table.lines is not None and arrow.is_blank(table.columns[place]).all():
        return None
    try:
        weights = table.numbers(place, "the weight")
    except NotANumberError as error:
        raise ValueError(f"{error}; to read no weights, set weight=False") from None
    if assumed:
        refuse_times(weights, f"{table.where} starts with {table.first_row()}")
    return checked_weights(weights, table.locate)


def table_edges(source: Any, options: ReadOptions, kind: str | None) -> EdgeList:
    """The edges in a table's file, or in a data frame."""
    expected = Expected([*(options.columns or ()), options.weight])
    table = open_table(source, options, expected, kind)
    if not len(table):
        raise ValueError(f"{table.where} has no edges")
    # KONECT's files open with their kind of graph and of weights.
    konect = re.fullmatch(r"% (a?sym|bip) (\w+)", "".join(table.above[:1]))
    if konect and konect[1] == "bip" and not options.bipartite:
        raise ValueError(f"{table.where} says that it is bipartite: set bipartite=True")
    places, weight = table.data_places, None
    if not isinstance(options.weight, bool | None):
        weight = table.find(options.weight)
    elif options.weight is not False:
        weighted = konect and re.search("(?<!un)weighted", konect[2]) and len(places) > 2
        weight = 2 if weighted else find_any(table.names, WEIGHTS)
    ends = _choose_ends(table, [place for place in places if place != weight], options)
    unused = [place for place in places if place not in (*ends, weight)]
    unnamed = [table.names[place] for place in places] in (["", "", ""], ["0", "1", "2"])
    is_triple = unused == places[1:2]  # the relation stands between the ends
    if assumed := unnamed and weight is None and not is_triple and options.weight is not False:
        weight = unused.pop()
    elif weight is None and options.weight:
        raise ValueError(f"{table.where} has no weight column: name it with weight=...")
    edges = _number(table, ends)
    if table.lines is not None and options.header is None and not any(table.names):
        nodes, *_, count = (column[0].as_py() for column in table.columns)
        if len(table) > 4 and count == str(len(table) - 1) and nodes in map(str, edges.ids[-2:]):
            raise ValueError(
                f"{table.locate(0)} may count the nodes and edges: remove it, or set "
                "header=False if it is an edge"
            )
    if weight is not None:
        edges.weights = _weights(table, weight, assumed and options.weight is None)
    weights = "no weights" if weight is None else f"weights in {table.shown(weight)}"
    read = f"Edges from {table.shown(ends[0])} to {table.shown(ends[1])}, with {weights}."
    if unused:
        read += f" Columns not read: {', '.join(map(table.shown, unused[:6]))}"
        read += ", ..." if len(unused) > 6 else "."
    edges.notes.insert(0, read)
    if titles := sum(not text.startswith(MARKERS) for text in table.above):
        edges.notes.append(f"Skipped {counted(titles, 'line')} above the table.")
    names = tuple(side_name(table.names[place]) for place in ends)
    if options.bipartite:
        edges.side_names = names if all(names) and names[0] != names[1] else SIDES
        return split_sides(edges)
    # Users and items are often both numbered from 1.
    kinds = names[0] in ("user", "customer"), names[1] in ("item", "movie", "product")
    if all(kinds):
        edges.side_names = names  # `recommend` refuses to mix the two
    if edges.ids.dtype != object and (any(kinds) or (len(places) > 2 and not any(names))):
        edges.notes.append(
            "An id in both columns is one node, unless you set bipartite=True (--bipartite)."
        )
    return edges
