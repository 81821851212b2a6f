"""Tables with a node's attributes in each row, and how their rows find their nodes."""

from collections.abc import Mapping, Sequence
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


def _candidates(table: InputTable, places: list[int], index: IdIndex) -> dict[int, np.ndarray]:
    """The columns that could hold ids, since they name nodes and few of them twice."""
    found = {}
    for place in places:
        try:
            keys = table.id_array(place)
            if 2 * len(set(keys.tolist())) > len(keys) and index.holds(keys).any():
                found[place] = keys
        except (ValueError, TypeError):
            continue
    return found


def _is_convincing(table: InputTable, place: int, keys: np.ndarray, index: IdIndex) -> bool:
    """Where the nodes are numbered without gaps, any ranks or counts name nodes too."""
    steps = np.diff(keys) if keys.dtype == np.int64 else None
    covers = index.holds(keys).sum() / (len(index) if index.sides is None else len(keys))
    if steps is None or is_id_name(table.names[place]):
        return True
    if place == table.index_place:
        return table.is_named(place) or covers >= 1 or not np.all(steps == 1)
    has_gaps = index.ids.dtype != np.int64 or np.ptp(index.ids.astype(float)) > 2 * len(index)
    in_order = bool(covers > 0.5 and np.all(steps > 0))
    return has_gaps or (place == table.data_places[0] and (in_order or not table.is_named(place)))


def _id_place(table: InputTable, index: IdIndex, in_memory: bool) -> int | None:
    """The column of ids, or None if the rows go by position."""
    places = list(range(len(table.names)))
    if index.origin == "positions" and (place := table.index_place) is not None and in_memory:
        index_holds_ids(table.id_array(place), table.names[place] or None, index, table.where)
        places.remove(place)
    named = [p for p in places if plain(table.names[p]) in IDS or index.is_side(table.names[p])]
    if len(named) == 1:
        return named[0]
    found = _candidates(table, named or places, index)
    scores = {place: int(index.holds(keys).sum()) for place, keys in found.items()}
    sure = [place for place, keys in found.items() if _is_convincing(table, place, keys, index)]
    if sure:
        best = max(sure, key=lambda p: (scores[p], p != table.index_place))
        tied = [p for p in found if scores[p] == scores[best] and np.any(found[p] != found[best])]
        leads = not named and best == table.data_places[0]
        if best != table.index_place or table.is_named(best):
            tied = [place for place in tied if place in sure and place != table.index_place]
        if tied and not leads:
            raise ValueError(
                f"{table.where} could have its ids in {table.shown(best)} or in "
                f"{table.shown(tied[0])}: choose with id_column=..., or go by row with "
                "id_column=False"
            )
        if best == table.index_place:
            index_holds_ids(found[best], table.names[best] or None, index, table.where)
        return best
    if index.origin != "positions" or not in_memory:
        raise ValueError(
            f"{table.where} starts with {table.first_row()}, and no column is clearly the ids of "
            f"nodes such as {sample(index.ids)}: name it with id_column=..., or set "
            "id_column=False if the rows are in the order of the nodes"
        )
    return None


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


def _read_column(
    table: InputTable, places: list[int], rows: Any, place: int, unknown: Sequence[str]
) -> np.ndarray:
    return table.values(places[place], unknown)[rows]


def _read_one(given: NodeTable, index: IdIndex, side: int | None) -> list[ColumnSet]:
    table = open_table(given.source, given, Expected([given.id_column], index), pad=True)
    if not len(table):
        raise ValueError(f"{table.where} has no nodes")
    if given.id_column is None:
        id_place = _id_place(table, index, not is_path(given.source))
    else:
        id_place = None if given.id_column is False else table.find(given.id_column)
    places = [place for place in table.data_places if place != id_place]
    whole = ColumnSet(
        table.where if is_path(given.source) else "the node table",
        [table.label(place) for place in places],
        partial(_read_column, table, places, slice(None)),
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
        replace(
            whole, read=partial(_read_column, table, places, rows), keys=whole.keys[rows], side=n
        )
        for n, rows in parts.items()
    ]


def read_node_tables(nodes: Any, index: IdIndex, usual: NodeTable | None = None) -> list[ColumnSet]:
    """One table, a list of them, or a dict of them by side. Each is joined to `index` at once.

    `usual` says how to read those that are no `NodeTable`.
    """
    sources: list[tuple[Any, int | None]]
    if isinstance(nodes, Mapping) and nodes and all(map(index.is_side, nodes)):
        sources = [(source, index.side(name)) for name, source in nodes.items()]
    else:
        sources = [(one, None) for one in (nodes if isinstance(nodes, list | tuple) else [nodes])]
    sets = []
    for source, side in sources:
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
    extra: dict[tuple[Any, int], None] = {}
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
