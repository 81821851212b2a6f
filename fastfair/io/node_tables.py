"""Tables with a node id and attributes in each row."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastfair._base.ids import IdIndex, other_spelling, sample
from fastfair._base.names import IDS, TOTALS, find_any, matching, plain
from fastfair.io.files import is_path
from fastfair.io.graphs.edges import EdgeList, with_nodes
from fastfair.io.joins import ColumnSet
from fastfair.io.options import NodeTable, ReadOptions, option
from fastfair.io.tables import Table, names_an_id, open_table
from fastfair.io.text.delimited import Rows
from fastfair.io.text.layout import text_above_numbers
from fastfair.io.text.numbers import looks_numeric


def _found(index: IdIndex, keys: Any) -> np.ndarray:
    """True for the keys that are the id of some node, on either side."""
    sides = [None] if index.sides is None else [0, 1]
    return np.any([index.rows(keys, side) >= 0 for side in sides], axis=0)


def _recognizes(index: IdIndex, options: ReadOptions, fields: Sequence[str]) -> bool:
    asked = isinstance(options.id_column, str) and matching(fields, options.id_column)
    usual = names_an_id(fields) or any(map(index.is_side, fields))
    return bool(asked) or (usual and not _found(index, fields).any())


def _has_header(index: IdIndex, rows: Rows) -> bool:
    """The first row is data if it starts with a node's id, or with a number like those below."""
    first, below = rows.layout.first, rows.layout.sample
    if rows.layout.commented_names:
        return False
    if names_an_id(first[:1]) or text_above_numbers(first, below) or not first[0]:
        return True
    return not (looks_numeric(first[0]) or _found(index, first[:1])[0])


def _coverage(table: Table, place: int, index: IdIndex) -> tuple[int, np.ndarray]:
    """How many different nodes a column names, and the column."""
    try:
        keys = table.id_array(place)
        return len(set(keys[_found(index, keys)].tolist())), keys
    except ValueError:
        return 0, np.empty(0)


def _numbers_rows(table: Table, place: int, keys: np.ndarray) -> bool:
    """Whether a column is the count of rows that pandas or R adds without a name."""
    added = place == table.index_place or (any(table.names) and not table.is_named(place))
    return added and keys.dtype == np.int64 and bool(np.all(np.diff(keys) == 1))


def _id_place(table: Table, index: IdIndex, options: ReadOptions) -> int:
    """The column of ids: by its name, or else the one that names the most nodes."""
    if options.id_column is not None:
        return table.find(options.id_column)
    everything = list(range(len(table.names)))
    named = [p for p in everything if plain(table.names[p]) in IDS or index.is_side(table.names[p])]
    if len(named) == 1:
        return named[0]
    scores: dict[int, tuple[int, bool]] = {}
    columns = {}
    for place in named or everything:
        score, keys = _coverage(table, place, index)
        numbering = _numbers_rows(table, place, keys)
        # Row numbers are ids only if they leave no node out, or no row of one side's table.
        if numbering and score < (len(index) if index.sides is None else len(keys)):
            continue
        if not scores and not numbering and not named and score == len(table):
            return place
        scores[place], columns[place] = (score, not numbering), keys
    if not scores:
        raise ValueError(f"{table.where} has no id column: name it with {option('id_column', ...)}")
    best = max(scores, key=scores.__getitem__)
    rivals = [
        p
        for p in scores
        if scores[p][0] == scores[best][0] > 0 and not np.array_equal(columns[p], columns[best])
    ]
    leading = next((place for place in scores if scores[place][1]), best)
    if rivals and (named or best != leading):
        raise ValueError(
            f"{table.where} could have its ids in {table.label(best)!r} or in "
            f"{table.label(rivals[0])!r}: choose with {option('id_column', ...)}"
        )
    return best if scores[best][0] else leading


def _refuse_margins(table: Table, keys: np.ndarray, index: IdIndex) -> None:
    """A row of units under the header, or of totals or notes at the end, is not a node."""
    for row in (0, len(keys) - 1):
        key = keys[row]
        is_note = re.search(TOTALS, key) or re.fullmatch(r"\W+|[(\[].*[)\]]", key)
        is_prose = index.ids.dtype == np.int64 and " " in key
        if (is_note or is_prose) and not _found(index, [key])[0]:
            raise ValueError(f"{table.locate(row)}: {key!r:.60} is not a node; remove the row")


def _read_column(table: Table, places: list[int], rows: Any, place: int) -> np.ndarray:
    return table.values(places[place])[rows]


def _read_one(
    source: Any, index: IdIndex, side: int | None, options: ReadOptions
) -> list[ColumnSet]:
    if isinstance(source, NodeTable):
        source, options = source.source, replace(options, id_column=source.id_column)
    table = open_table(
        source, options, partial(_recognizes, index, options), partial(_has_header, index)
    )
    if not len(table):
        raise ValueError(f"{table.where} has no nodes")
    id_place = _id_place(table, index, options)
    keys = table.id_array(id_place)
    if table.lines is not None and keys.dtype == object:
        _refuse_margins(table, keys, index)
    places = [p for p in range(len(table.names)) if p not in (id_place, table.index_place)]
    if side is None and index.is_side(table.names[id_place]):
        side = index.side(table.names[id_place])
    parts: dict[int | None, Any] = {side: slice(None)}
    side_place = find_any(table.names, ["side"])
    if index.sides is not None and side is None and side_place is not None:
        marks = np.array([index.side(mark) for mark in table.values(side_place).tolist()])
        parts = {number: marks == number for number in np.unique(marks).tolist()}
    where = table.where if is_path(source) else "the node table"
    names = [table.label(place) for place in places]
    return [
        ColumnSet(where, names, partial(_read_column, table, places, rows), keys[rows], number)
        for number, rows in parts.items()
    ]


def read_node_tables(
    nodes: Any, index: IdIndex, options: ReadOptions | None = None
) -> list[ColumnSet]:
    """One table, a list of them, or a dict of them by side. Each is joined to `index` at once."""
    options = replace(options or ReadOptions(), header=None, separator=None)
    sources: list[tuple[Any, int | None]]
    if isinstance(nodes, Mapping) and nodes and all(map(index.is_side, nodes)):
        sources = [(source, index.side(name)) for name, source in nodes.items()]
    else:
        sources = [
            (source, None) for source in (nodes if isinstance(nodes, list | tuple) else [nodes])
        ]
    sets = [
        columns for source, side in sources for columns in _read_one(source, index, side, options)
    ]
    for columns in sets:
        columns.join(index)
    return sets


def _strays(columns: ColumnSet) -> np.ndarray:
    assert columns.rows is not None
    return columns.keys[columns.rows < 0]


def matrix_columns(nodes: Any, index: IdIndex, options: ReadOptions) -> list[ColumnSet]:
    """A matrix has all its nodes already, so any other id means that the numbering is off."""
    sets = read_node_tables(nodes, index, options)
    for columns in sets:
        if len(strays := _strays(columns)):
            raise ValueError(
                f"{columns.where} has the ids {sample(strays)}, but the graph's nodes are its "
                f"rows, numbered from 0: {sample(index.ids)}"
            )
    return sets


def _side_of_strays(columns: ColumnSet, index: IdIndex) -> int:
    if index.sides is None:
        return 0
    assert columns.rows is not None
    sides = np.unique(index.sides[columns.rows[columns.rows >= 0]])
    if len(sides) != 1:
        raise ValueError(
            f"{columns.where} has ids that are in no edge ({sample(_strays(columns))}), so their "
            f"side is unknown: add a column 'side' that holds one of {index.side_names}"
        )
    return int(sides[0])


def with_node_tables(edges: EdgeList, nodes: Any, options: ReadOptions) -> EdgeList:
    """Attach node tables. Their ids that are in no edge become isolated nodes."""
    index = edges.index()
    sets = (matrix_columns if edges.numbered else read_node_tables)(nodes, index, options)
    extra: dict[tuple[Any, int], None] = {}
    for columns in sets:
        if len(strays := _strays(columns)):
            side, ids = _side_of_strays(columns, index), strays.tolist()
            if index.ids.dtype == np.int64:
                ids = [other_spelling(id_) if isinstance(id_, str) else id_ for id_ in ids]
            extra.update(dict.fromkeys((id_, side) for id_ in ids))
            columns.side = None if index.sides is None else side
    edges = replace(edges, columns=[*edges.columns, *sets])
    if not extra:
        return edges
    for columns in edges.columns:
        columns.rows = None
    return with_nodes(edges, list(extra))
