"""Tables with a node's attributes in each row, and how their rows find their nodes."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastfair._base.ids import IdIndex, other_spelling, sample
from fastfair._base.names import IDS, find_any, is_id_name, plain
from fastfair.io.columns import InputTable
from fastfair.io.files import is_path
from fastfair.io.graphs.edges import EdgeList, with_nodes
from fastfair.io.joins import ColumnSet, index_holds_ids, match, refuse_other_numbering
from fastfair.io.options import NodeTable
from fastfair.io.specs import is_table
from fastfair.io.tables import open_table
from fastfair.io.text.header import Expected


class _Merit(NamedTuple):
    """How likely a column is to be the ids. Earlier fields count first."""

    held: int  # the nodes that it names
    convincing: bool
    is_column: bool  # and not a pandas index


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


def _likeliest(table: InputTable, places: list[int], index: IdIndex, rivalled: bool) -> list[int]:
    """The column that names the most nodes, if it convinces, and any other that is as likely."""
    found, merits, at = {}, {}, table.index_place
    for place in places:
        if (keys := _possible_ids(table, place, index)) is not None:
            held, sure = int(index.holds(keys).sum()), _is_convincing(table, place, keys, index)
            if sure and held == len(keys) and not rivalled and [place] == table.data_places[:1]:
                return [place]
            found[place], merits[place] = keys, _Merit(held, sure, is_column=place != at)
    best = max(merits, key=merits.__getitem__, default=None)
    if best is None or not merits[best].convincing:
        return []
    if best == at:  # a pandas index yields to any column that names as many nodes
        tied = [place for place in found if merits[place].held == merits[best].held]
    else:
        tied = [place for place in found if merits[place] == merits[best]]
    return [best, *(place for place in tied if not np.array_equal(found[place], found[best]))]


def _id_place(table: InputTable, index: IdIndex, in_memory: bool) -> int | None:
    """The column of ids: by its name, or else by its values. None if a frame goes by position."""
    by_position, at = index.origin == "positions" and in_memory, table.index_place
    places = [place for place in range(len(table.names)) if not (by_position and place == at)]
    chosen = [p for p in places if plain(table.names[p]) in IDS or index.is_side(table.names[p])]
    if len(chosen) != 1:
        later_names = (table.names[place] for place in table.data_places[1:])
        rivalled = bool(chosen) or any(map(is_id_name, later_names))
        chosen = _likeliest(table, chosen or places, index, rivalled)
    if at is not None and (by_position or chosen == [at]):  # refuses an index that misleads
        index_holds_ids(table.id_array(at), table.names[at] or None, index, table.where)
    if len(chosen) == 1:
        return chosen[0]
    if by_position and not chosen:
        return None
    raise ValueError(
        f"{table.where} starts with {table.first_row()}, and no one column is clearly the ids of "
        f"nodes such as {sample(index.ids)}: name it with id_column=..., or set id_column=False "
        "if the rows are in the order of the nodes"
    )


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


def _rows_by_id(keys: np.ndarray, index: IdIndex, where: str, side: int | None) -> np.ndarray:
    rows = match(index, keys, where, side)
    if index.origin == "matrix" and np.any(rows < 0):  # it has all its nodes already
        refuse_other_numbering(keys, index.ids, index.origin, where)
    return rows


def _rows_in_order(count: int, index: IdIndex, where: str, side: int | None) -> np.ndarray:
    """Give a table's rows to the nodes in order. Row numbers that are in no edge are strays."""
    rows = index.rows_in_order(count, side)
    if len(rows) == count:
        return rows
    ids = index.ids[rows]
    if index.origin == "given" and ids.dtype == np.int64 and 0 == ids.min() <= ids.max() < count:
        return match(index, np.arange(count), where, side)
    raise ValueError(f"{where} has {count:,} rows, and needs one for each of {len(ids):,}")


def _parts_by_side(table: InputTable, id_place: int, index: IdIndex) -> dict[int | None, Any]:
    """Which of a table's rows are on which side, or under None if the table does not say."""
    if index.is_side(table.names[id_place]):
        return {index.side(table.names[id_place]): slice(None)}
    side_place = find_any(table.names, ["side"])
    if index.sides is None or side_place is None:
        return {None: slice(None)}
    marks = np.array([index.side(mark) for mark in table.values(side_place).tolist()])
    return {side: marks == side for side in np.unique(marks).tolist()}


def _read_one(given: NodeTable, index: IdIndex, side: int | None) -> Iterator[ColumnSet]:
    table = open_table(given.source, given, Expected([given.id_column], index))
    if not len(table):
        raise ValueError(f"{table.where} has no nodes")
    if given.id_column is None:
        id_place = _id_place(table, index, not is_path(given.source))
    else:
        id_place = None if given.id_column is False else table.find(given.id_column)
    where = table.where if is_path(given.source) else "the node table"
    note = f"Node table joined by {'row' if id_place is None else table.shown(id_place)}."
    places = [place for place in table.data_places if place != id_place]
    names = [table.label(place) for place in places]
    keys = np.arange(len(table)) if id_place is None else table.id_array(id_place)
    parts = {side: slice(None)}
    if side is None and id_place is not None:
        parts = _parts_by_side(table, id_place, index)
    for its_side, part in parts.items():
        if id_place is None:
            rows = _rows_in_order(len(table), index, where, its_side)
        else:
            rows = _rows_by_id(keys[part], index, where, its_side)
        read, strays = partial(_read_column, table, places, part), keys[part][rows < 0].tolist()
        yield ColumnSet(where, names, read, rows, strays, given.unknown, note)


def _is_whole_table(source: Any) -> bool:
    """And not one column of a table that is given as a dict."""
    return is_path(source) or is_table(source) or isinstance(source, NodeTable)


def read_node_tables(nodes: Any, index: IdIndex, usual: NodeTable | None = None) -> list[ColumnSet]:
    """One table, a list of them, or a dict of them by side, joined to `index`.

    `usual` says how to read those that are no `NodeTable`.
    """
    sources = nodes if isinstance(nodes, list | tuple) else [nodes]
    sides: list[int | None] = [None] * len(sources)
    if (
        isinstance(nodes, Mapping)
        and nodes
        and (all(map(index.is_side, nodes)) or all(map(_is_whole_table, nodes.values())))
    ):
        sources, sides = list(nodes.values()), list(map(index.side, nodes))
    sets: list[ColumnSet] = []
    for source, side in zip(sources, sides, strict=True):
        if not isinstance(source, NodeTable):
            source = replace(usual or NodeTable(None), source=source)
        elif usual and source.unknown is None:
            source = replace(source, unknown=usual.unknown)
        sets += _read_one(source, index, side)
    return sets


def _new_nodes(columns: ColumnSet, index: IdIndex) -> list[tuple[Hashable, int]]:
    """The id and side of each of a table's strays. They are on the side of its other rows."""
    strays, sides = columns.strays, [0]
    if strays and index.sides is not None:
        sides = np.unique(index.sides[columns.rows[columns.rows >= 0]]).tolist()
    if len(sides) != 1:
        raise ValueError(
            f"{columns.where} has ids that are in no edge ({sample(strays)}), so their "
            f"side is unknown: add a column 'side' that holds one of {index.side_names}"
        )
    if index.ids.dtype == np.int64:
        strays = [other_spelling(id_) if isinstance(id_, str) else id_ for id_ in strays]
    return [(id_, sides[0]) for id_ in strays]


def with_node_tables(edges: EdgeList, tables: NodeTable) -> EdgeList:
    """Add the tables' columns. Their ids that are in no edge become isolated nodes."""
    index = edges.index()
    added: dict[tuple[Hashable, int], int] = {}  # the row of each new node
    for columns in read_node_tables(tables.source, index, tables):
        nodes = _new_nodes(columns, index)
        rows = [added.setdefault(node, len(index) + len(added)) for node in nodes]
        columns.rows[columns.rows < 0] = rows
        edges.columns.append(replace(columns, strays=()))
    return with_nodes(edges, list(added)) if added else edges
