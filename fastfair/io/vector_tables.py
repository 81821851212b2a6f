"""Decides which columns of a table are ids and which are coordinates."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from fastfair._base.names import IDS, find_any, find_ends
from fastfair.io import arrow
from fastfair.io.options import ReadOptions
from fastfair.io.tables import Table, names_an_id, open_table
from fastfair.io.text.delimited import Rows
from fastfair.io.text.layout import text_above_numbers
from fastfair.io.text.numbers import NotANumberError, looks_numeric
from fastfair.io.values import MISSING


def _has_header(rows: Rows) -> bool:
    first, below = rows.layout.first, rows.layout.sample
    names = [field for field in first[1:] if field] or first[:1]
    words = [name for name in names if not (looks_numeric(name) or name.casefold() in MISSING)]
    # One word in a row of numbers is a damaged vector, which must not vanish as a header.
    if 2 * len(words) >= len(names) or (words and names_an_id(first)):
        return True
    # pandas numbers the columns of a bare array, and whole numbers stand out above fractions.
    names = [name for name in names if name not in words]
    if not any(names == [str(start + i) for i in range(len(names))] for start in (0, 1)):
        return False
    if not first[0] or names_an_id(first[:1]) or text_above_numbers(first[:1], below):
        return True
    fractions = not all(field.isdigit() for row in below for field in row[1:] if field)
    return fractions and (len(names) > 1 or first == ["0", "1"])


def _is_whole(table: Table, place: int) -> bool:
    column = table.columns[place]
    if isinstance(column, np.ndarray):
        return False
    if table.lines is None:
        return bool(pa.types.is_integer(column.type))
    return not _is_words(table, place) and not np.any(table.numbers(place, "") % 1)


def _ids(table: Table, place: int) -> np.ndarray:
    """numpy.savetxt and spreadsheets write whole ids with a decimal point."""
    ids = table.id_array(place)
    pointed = table.lines is not None and "." in str(ids[0]) and not table.names[place]
    if pointed and _is_whole(table, place) and np.abs(table.numbers(place, "")).max() < 2**53:
        return table.numbers(place, "").astype(np.int64)
    return ids


def _is_words(table: Table, place: int) -> bool:
    if table.lines is None:
        column = table.columns[place]
        return not _is_lists(column) and (isinstance(column, np.ndarray) or arrow.is_text(column))
    try:
        table.numbers(place, "")
    except NotANumberError:
        return True
    return False


def _is_lists(column: Any) -> bool:
    """Whether each cell holds a whole vector."""
    if isinstance(column, np.ndarray):
        return isinstance(column[0], list | np.ndarray)
    return bool(pa.types.is_nested(column.type))


def _family(name: str) -> str | None:
    """ "v" for v12: columns that differ only in their number are coordinates."""
    match = re.fullmatch(r"(\D*)\d+", name)
    return match and match[1]


def _strays(table: Table, places: list[int]) -> list[int]:
    """The few columns that stand apart, where the others are numbered."""
    [(family, size)] = Counter(_family(table.names[place]) for place in places).most_common(1)
    strays = [place for place in places if _family(table.names[place]) != family]
    return strays if family is not None and size > len(strays) else []


def _is_index(table: Table, place: int) -> bool:
    """Whether a column is the index that pandas or R added to a frame."""
    unnamed = place == 0 and any(table.names) and not table.is_named(place)
    return unnamed or place == table.index_place


def _id_place(table: Table, places: list[int], indexes: list[int]) -> int | None:
    if (named := find_any(table.names, IDS)) is not None:
        return named
    first, others = places[0], places[1:]
    family = _family(table.names[first])
    if others and (family is None or family != _family(table.names[others[0]])):
        if _is_words(table, first):
            return first
        if _is_whole(table, first) and 2 * len(np.unique(table.numbers(first, ""))) >= len(table):
            if _family(table.names[others[0]]) is None and all(_is_whole(table, p) for p in others):
                raise ValueError(
                    f"{table.where} has only whole numbers, so its first column may or may not "
                    "hold ids: name the columns id, v0, v1, ..."
                )
            return first
    # An index that only counts the rows says nothing about which node each one is.
    for place in indexes:
        if not np.array_equal(table.id_array(place), np.arange(len(table))):
            return place
    strays = _strays(table, places)
    if len(strays) == 1 and (_is_words(table, strays[0]) or _is_whole(table, strays[0])):
        return strays[0] if 2 * len(set(table.id_array(strays[0]))) > len(table) else None
    return None


def _matrix(table: Table, places: list[int]) -> Any:
    nested = [place for place in places if _is_lists(table.columns[place])]
    if len(nested) == 1:
        column = table.columns[nested[0]]
        return list(column if isinstance(column, np.ndarray) else column.to_numpy())
    strays = _strays(table, places)
    # A text column is plainly no coordinate. A numeric one might be, or might be a label.
    if doubtful := [table.label(place) for place in strays if not _is_words(table, place)]:
        raise ValueError(
            f"{table.where} has the column {doubtful[0]!r} among its numbered coordinates: remove "
            "it, or name it 'id' if it holds the ids"
        )
    places = [place for place in places if place not in strays]
    families = {_family(table.names[place]) for place in places}
    if len(families) == 1 and None not in families:  # v2 comes before v10, however they were sorted
        places.sort(key=lambda place: (len(table.names[place]), table.names[place]))
    columns = [table.numbers(place, repr(table.label(place))) for place in places]
    return np.ascontiguousarray(np.array(columns).T)


def read_vector_table(source: Any) -> tuple[Any, Any, Any]:
    """The ids, the name of each row's side (either may be None) and the vectors."""
    table = open_table(source, ReadOptions(), names_an_id, _has_header, pad=False)
    if not len(table):
        raise ValueError(f"{table.where} has no vectors")
    ends = find_ends(table.names)
    if ends and all(_family(table.names[end]) is None and _is_whole(table, end) for end in ends):
        raise ValueError(f"{table.where} looks like a list of edges, not of vectors")
    indexes = [place for place in range(len(table.names)) if _is_index(table, place)]
    side_place = find_any(table.names, ["side"])
    places = [place for place in range(len(table.names)) if place not in (*indexes, side_place)]
    id_place = _id_place(table, places, indexes) if places else None
    places = [place for place in places if place != id_place]
    if not places:
        raise ValueError(f"{table.where} has no columns of numbers")
    return (
        None if id_place is None else _ids(table, id_place),
        None if side_place is None else table.values(side_place),
        _matrix(table, places),
    )
