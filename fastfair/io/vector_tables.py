"""Decides which columns of a table are ids and which are coordinates."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastfair._base.checks import explained
from fastfair._base.ids import listed_index
from fastfair._base.names import IDS, find_any, is_id_name, surely_ends
from fastfair.io import arrow
from fastfair.io.columns import InputTable
from fastfair.io.numbers import NotANumberError
from fastfair.io.options import TextOptions
from fastfair.io.tables import open_table
from fastfair.io.text.header import Expected
from fastfair.io.values import NamedVectors

# A list as Python, NumPy, Spark or a database prints it, or bare numbers with gaps between them.
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_LIST = re.compile(
    rf"\w*\(?[\[{{]\s*(np\.\w+\()?{_NUMBER}|(?=.*\d\.\d)({_NUMBER}[ ,;|]+)+{_NUMBER}$"
)
_PUNCTUATION = r"dtype=[\w.]+|np\.\w+|^[a-zA-Z]+\(|[][(){},;|\s]"


def _is_lists(table: InputTable, place: int) -> bool:
    """Whether each cell holds a whole vector."""
    first = arrow.to_numpy(table.columns[place][:1])[0]
    if isinstance(first, str):
        return bool(_LIST.match(first)) and _is_words(table, place)
    return isinstance(first, list | tuple | dict) or np.ndim(first) > 0


def _is_words(table: InputTable, place: int) -> bool:
    if table.lines is None:
        return isinstance(table.columns[place], np.ndarray) or arrow.is_text(table.columns[place])
    try:
        table.numbers(place, "")
    except NotANumberError:
        return True
    return False


def _is_whole(table: InputTable, place: int) -> bool:
    if table.lines is None:
        return pa.types.is_integer(getattr(table.columns[place], "type", pa.null()))
    return not _is_words(table, place) and not np.any(table.numbers(place, "") % 1)


def _family(table: InputTable, place: int) -> str | None:
    """ "v" for v12: columns that differ only in their number are coordinates."""
    match = re.fullmatch(r"(\D*)\d+", table.names[place])
    return match and match[1]


def _strays(table: InputTable, places: list[int]) -> list[int]:
    """The few columns that stand apart, where the others are numbered."""
    [(family, size)] = Counter(_family(table, place) for place in places).most_common(1)
    strays = [place for place in places if _family(table, place) != family]
    return strays if family is not None and size > len(strays) else []


def _id_place(table: InputTable, places: list[int]) -> int | None:
    """By its name; else a first column of text or whole numbers; else the index."""
    if (named := find_any(table.names, IDS)) is not None:
        return named
    first, others = places[0], places[1:]
    if first == table.index_place:
        return first
    family = _family(table, first)
    if others and (family is None or family != _family(table, others[0])):
        if _is_words(table, first) and not _is_lists(table, first):
            return first
        distinct = len(np.unique(table.numbers(first, ""))) if _is_whole(table, first) else 0
        if 2 * distinct >= len(table):
            plain = _family(table, others[0]) is None and not _is_lists(table, others[0])
            if not plain or is_id_name(table.names[first]):
                return first
            counts = all(_is_whole(table, place) for place in others)
            if not counts and not table.is_named(first):
                return first
            if not counts or distinct == len(table):
                raise ValueError(
                    f"{table.where} starts with {table.first_row()}. Its first column may or may "
                    "not hold ids: name the columns id, v0, v1, ..., or v0, v1, ..."
                )
    # An index that only counts the rows, in one run or in several, does not say which node each is.
    labels = np.empty(0) if table.index_place is None else table.id_array(table.index_place)
    if labels.dtype == object or (
        np.any(labels != np.arange(len(labels))) and len(np.unique(labels)) == len(labels)
    ):
        return table.index_place
    apart = _strays(table, places) or (others if _is_lists(table, first) else [])
    if len(apart) == 1 and (_is_words(table, apart[0]) or _is_whole(table, apart[0])):
        return apart[0] if 2 * len(set(table.id_array(apart[0]))) > len(table) else None
    return None


def _unpacked(table: InputTable, place: int) -> Any:
    """The vectors in a column that has one in each cell."""
    column = table.columns[place]
    if isinstance(column, np.ndarray):
        return list(column)
    if pa.types.is_struct(column.type) and "values" in [part.name for part in column.type]:
        if pc.struct_field(column, "indices").null_count < len(column):  # Spark's vectors
            raise ValueError(f"{table.where} holds sparse vectors: convert them to arrays")
        column = pc.struct_field(column, "values")
    with explained(f"{table.where}: {table.shown(place)} has no whole vectors", pa.ArrowException):
        if arrow.is_text(column):
            bare = arrow.trimmed(pc.replace_substring_regex(column, _PUNCTUATION, " "))
            column = pc.utf8_split_whitespace(bare).cast(pa.list_(pa.float64()))
        lengths = arrow.to_numpy(pc.list_value_length(column))
    if (uneven := lengths != lengths[0]).any():
        raise ValueError(f"{table.locate(int(np.argmax(uneven)))}: the vectors differ in length")
    return arrow.to_numpy(pc.list_flatten(column)).reshape(len(table), -1)


def _coordinates(table: InputTable, places: list[int]) -> tuple[np.ndarray, list[str]]:
    """The vectors, with the names of the columns that they came from."""
    if len(nested := [place for place in places if _is_lists(table, place)]) == 1:
        return _unpacked(table, nested[0]), [table.names[nested[0]]]
    strays = _strays(table, places)
    # A text column is plainly no coordinate. A numeric one might be, or might be a label.
    if doubtful := [table.shown(place) for place in strays if not _is_words(table, place)]:
        raise ValueError(
            f"{table.where} has the column {doubtful[0]} among its numbered coordinates: remove "
            "it, or name it 'id' if it holds the ids"
        )
    places = [place for place in places if place not in strays]
    families = {_family(table, place) for place in places}
    if len(families) == 1 and None not in families:  # v2 comes before v10, however they were sorted
        places.sort(key=lambda place: (len(table.names[place]), table.names[place]))
    columns = [table.numbers(place, table.shown(place)) for place in places]
    return np.ascontiguousarray(np.array(columns).T), [table.names[place] for place in places]


def read_vector_table(source: Any, options: TextOptions) -> NamedVectors:
    """The vectors in a table's file, or in a data frame."""
    table = open_table(source, options, Expected())
    if not len(table):
        raise ValueError(f"{table.where} has no vectors")
    if surely_ends(table.names) and _is_whole(table, table.data_places[1]):
        raise ValueError(f"{table.where} looks like a list of edges, not of vectors")
    side_place = find_any(table.names, ["side"])
    places = [place for place in table.data_places if place != side_place]
    id_place = _id_place(table, places) if places else None
    if not (places := [place for place in places if place not in (id_place, table.index_place)]):
        raise ValueError(f"{table.where} has no columns of numbers")
    if table.lost_index and find_any(table.names, IDS) is None:
        raise ValueError(
            f"{table.where} has its index {table.lost_index!r} only as a range in the metadata, "
            "and its rows may have moved: make it a column with reset_index()"
        )
    vectors, names = _coordinates(table, places)
    sides = None if side_place is None else table.values(side_place)
    index = None if id_place is None else listed_index(table.id_array(id_place), sides, table.where)
    return NamedVectors(index, vectors, names)
