"""Tables with a node's attributes in each row, and how their rows find their nodes."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastfair._base.ids import IdIndex, other_spelling, sample
from fastfair._base.names import IDS, find_any, is_id_name, plain
from fastfair.io.columns import InputTable
from fastfair.io.files import is_path
from fastfair.io.graphs.edges import EdgeList, with_nodes
from fastfair.io.joins import ColumnSet, index_holds_ids
from fastfair.io.options import NodeTable
from fastfair.io.tables import open_table
from fastfair.io.text.header import Expected


def _possible_ids(table: InputTable, place: int, index: IdIndex) -> np.ndarray | None:
    """A column, if it names nodes and few of them twice."""
    try:
        keys = table.id_array(place)
        names_nodes = index.holds(keys[:: len(keys) // 500 + 1]).any()
        return keys if names_nodes and 2 * len(set(keys.tolist())) > len(keys) else None
    except (ValueError, TypeError):
        return None


def _is_convincing(table: InputTable, place: int, keys: np.ndarray, index: IdIndex) -> bool:
    """Where the nodes are numbered without gaps, any ranks or counts name nodes too."""
    steps = np.diff(keys) if keys.dtype == np.int64 else None
    if steps is None or is_id_name(table.names[place]):
        return True
    covers = index.holds(keys).sum() / (len(index) if index.sides is None else len(keys))
    if place == table.index_place:
        return table.is_named(place) or covers >= 1 or not np.all(steps == 1)
    has_gaps = index.ids.dtype != np.int64 or np.ptp(index.ids.astype(float)) > 2 * len(index)
    in_order = bool(covers > 0.5 and np.all(steps > 0))
    return has_gaps or (place == table.data_places[0] and (in_order or not table.is_named(place)))


def _id_place(table: InputTable, index: IdIndex, in_memory: bool) -> int | None:
    """The column of ids: by its name, or else the one that names the most nodes, if it convinces.

    None if a data frame goes by position.
    """
    places, at = list(range(len(table.names))), table.index_place
    by_position = index.origin == "positions" and in_memory
    if by_position and at is not None:
        index_holds_ids(table.id_array(at), table.names[at] or None, index, table.where)
        places.remove(at)
    named = [p for p in places if plain(table.names[p]) in IDS or index.is_side(table.names[p])]
    if len(named) == 1:
        return named[0]
    found, merits = {}, {}
    rivalled = named or any(is_id_name(table.names[place]) for place in table.data_places[1:])
    for place in named or places:
        if (keys := _possible_ids(table, place, index)) is not None:
            held, sure = int(index.holds(keys).sum()), _is_convincing(table, place, keys, index)
            if sure and held == len(keys) and not rivalled and [place] == table.data_places[:1]:
                return place
            found[place], merits[place] = keys, (held, sure, place != at)
    best = max(merits, key=merits.__getitem__, default=None)
    if best is not None and merits[best][1]:
        # A pandas index yields to any column that names as many nodes.
        tied = [
            p
            for p in found
            if merits[p][0] == merits[best][0] and (best == at or merits[p] == merits[best])
        ]
        if all(np.array_equal(found[place], found[best]) for place in tied):
            if best == at:
                index_holds_ids(found[best], table.names[best] or None, index, table.where)
            return best
    elif by_position:
        return None
    raise ValueError(
        f"{table.where} starts with {table.first_row()}, and no one column is clearly the ids of "
        f"nodes such as {sample(index.ids)}: name it with id_column=..., or set id_column=False "
        "if the rows are in the order of the nodes"
    )


def _by_row(columns: ColumnSet, count: int, index: IdIndex) -> ColumnSet:
    """Give a table's rows to the nodes in order. Row numbers that are in no edge become nodes."""
    rows = index.rows_in_order(count, columns.side)
    if len(rows) == count:
        sides = set() if index.sides is None else set(index.sides[rows].tolist())
        side = sides.pop() if len(sides) == 1 else None
        return replace(columns, keys=index.ids[rows], rows=rows, side=side)
    ids = index.ids[rows]
    if index.origin == "given" and ids.dtype == np.int64 and 0 == ids.min() <= ids.max() < count:
        return replace(columns, keys=np.arange(count))
    raise ValueError(f"{columns.where} has {count:,} rows, and needs one for each of {len(ids):,}")


def listed_nodes(source: Any) -> IdIndex:
    """The nodes of a table that stands alone: its column named id, its index, or its first."""
    given = source if isinstance(source, NodeTable) else NodeTable(source)
    table = open_table(given.source, given, Expected([given.id_column]))
    if given.id_column is False or not len(table):
        return IdIndex.by_position(len(table))
    place = find_any(table.names, IDS) if given.id_column is None else table.find(given.id_column)
    if place is None and (at := table.index_place) is not None:
        place = None if np.array_equal(table.id_array(at), range(len(table))) else at
    return IdIndex(table.id_array(table.data_places[0] if place is None else place))


def _read_column(
    table: InputTable, places: list[int], rows: Any, place: int, unknown: Sequence[str]
) -> np.ndarray:
    return table.values(places[place], unknown)[rows]


def _read_one(given: NodeTable, index: IdIndex, side: int | None) -> list[ColumnSet]:
    table = open_table(given.source, given, Expected([given.id_column], index))
    if not len(table):
        raise ValueError(f"{table.where} has no nodes")
    if given.id_column is None:
        id_place = _id_place(table, index, not is_path(given.source))
    else:
        id_place = None if given.id_column is False else table.find(given.id_column)
    places = [place for place in table.data_places if place != id_place]
    read = partial(_read_column, table, places)
    whole = ColumnSet(
        table.where if is_path(given.source) else "the node table",
        [table.label(place) for place in places],
        partial(read, slice(None)),
        np.empty(0) if id_place is None else table.id_array(id_place),
        side,
        unknown=given.unknown,
        note=f"Node table joined by {'row' if id_place is None else table.shown(id_place)}.",
    )
    if id_place is None:
        return [_by_row(whole, len(table), index)]
    if side is None and index.is_side(table.names[id_place]):
        whole.side = index.side(table.names[id_place])
    side_place = find_any(table.names, ["side"])
    if index.sides is None or whole.side is not None or side_place is None:
        return [whole]
    marks = np.array([index.side(mark) for mark in table.values(side_place).tolist()])
    parts = {number: marks == number for number in np.unique(marks).tolist()}
    return [
        replace(whole, read=partial(read, at), keys=whole.keys[at], side=n)
        for n, at in parts.items()
    ]


def read_node_tables(nodes: Any, index: IdIndex, usual: NodeTable | None = None) -> list[ColumnSet]:
    """One table, a list of them, or a dict of them by side. Each is joined to `index` at once.

    `usual` says how to read those that are no `NodeTable`.
    """
    sources, sets = nodes if isinstance(nodes, list | tuple) else [nodes], []
    sides: list[int | None] = [None] * len(sources)
    if isinstance(nodes, Mapping) and nodes and all(map(index.is_side, nodes)):
        sources, sides = list(nodes.values()), list(map(index.side, nodes))
    for source, side in zip(sources, sides, strict=True):
        if not isinstance(source, NodeTable):
            source = replace(usual or NodeTable(None), source=source)
        elif usual and source.unknown is None:
            source = replace(source, unknown=usual.unknown)
        sets += _read_one(source, index, side)
    for columns in sets:
        columns.joined(index)
    return sets


def with_strays(edges: EdgeList, index: IdIndex) -> EdgeList:
    """The node tables' ids that are in no edge become isolated nodes."""
    extra: dict[tuple[Hashable, int], None] = {}
    for columns in edges.columns:
        rows = columns.joined(index)
        strays = columns.keys[rows < 0].tolist()
        if strays and index.sides is not None:
            sides = np.unique(index.sides[rows[rows >= 0]]).tolist()
            if len(sides) != 1:
                raise ValueError(
                    f"{columns.where} has ids that are in no edge ({sample(strays)}), so their "
                    f"side is unknown: add a column 'side' that holds one of {index.side_names}"
                )
            columns.side = sides[0]
        if index.ids.dtype == np.int64:
            strays = [other_spelling(id_) if isinstance(id_, str) else id_ for id_ in strays]
        extra.update(dict.fromkeys((id_, columns.side or 0) for id_ in strays))
    if not extra:
        return edges
    for columns in edges.columns:
        columns.rows = None
    return with_nodes(edges, list(extra))
