"""The one rule that tells a header from a row of data, for edges, nodes, vectors and scores."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fastfair._base.ids import PLAIN_INTEGER, IdIndex
from fastfair._base.names import IDS, find_any, find_ends, is_usual_name, matching, surely_ends
from fastfair.io.numbers import looks_numeric
from fastfair.io.values import MISSING

Row = Sequence[str]


class Expected(NamedTuple):
    """What a reader knows beforehand: the columns that were asked for, and the nodes, if any."""

    columns: Sequence[object] = ()
    nodes: IdIndex | None = None

    def is_node(self, field: str) -> bool:
        return self.nodes is not None and bool(self.nodes.holds([field])[0])

    def named_in(self, row: Row) -> bool:
        """Whether a row has names that nobody would use as values."""
        asked = [name for name in self.columns if isinstance(name, str) and not name.isdecimal()]
        if surely_ends(row) or (asked and all(matching(row, name) for name in asked)):
            return True
        sides = self.nodes is not None and any(map(self.nodes.is_side, row))
        return (sides or find_any(row, IDS) is not None) and not self.is_node(row[0])


def _shape(field: str) -> str:
    return re.sub(r"\d+", "0", field) if len(field) > 1 else "a"


def is_header(
    row: Row, below: Sequence[Row], expected: Expected, recurs: Callable[[int], bool] | None = None
) -> bool | None:
    """Whether `row` names the columns of the rows `below` it; None if the evidence is weak.

    Unless its names are unmistakable, each field counts as a name, a value or neither. A value is a
    number, or text that occurs again, here or where `recurs` looks. A name is a usual one, or a
    word above numbers. More names than values make a header, and values alone make data.
    """
    if expected.named_in(row):
        return True
    has_fraction = any(re.match(r"-?\d*[.,]\d+($|e|[ ,;|]+-?\d)|\[ *-?\d", field) for field in row)
    if has_fraction or (not looks_numeric(row[0]) and expected.is_node(row[0])):
        return False
    below = [other for other in below if other != row]  # files that were joined repeat it
    seen = {field for other in below for field in other}
    paired = find_ends(row) or ()  # node1 and node2 are ids if node3 stands below them
    if paired and not {_shape(row[place]) for place in paired}.isdisjoint(map(_shape, seen)):
        paired = ()
    numbers = [field for field in row if looks_numeric(field)]
    # pandas numbers the columns that have no name, and leaves the index's name blank.
    counting = any(numbers == [str(start + i) for i in range(len(numbers))] for start in (0, 1))
    if counting and not row[0] and any(other[0] for other in below):
        return True
    counting &= len(numbers) > 2 or list(row) == ["0", "1"] or is_usual_name(row[0])
    names = values = 0
    for place, field in enumerate(row):
        under = [other[place] for other in below if place < len(other)]
        under = [cell for cell in under if cell.casefold() not in MISSING]
        if looks_numeric(field):
            is_label = counting and bool(under) and not any(map(PLAIN_INTEGER.fullmatch, under))
            names, values = names + is_label, values + (not is_label)
        elif field and (field in seen or (recurs and (names or not values) and recurs(place))):
            values += 1
        elif field.casefold() not in MISSING:
            above_numbers = bool(under) and all(map(looks_numeric, under))
            names += above_numbers or place in paired or is_usual_name(field)
    # Numbers are values, but 0,1 is in doubt if neither node, nor node 2, is in another row.
    alone = counting and len(below) > 2 and all({*"012"}.isdisjoint(other[:2]) for other in below)
    if alone and not names and row[0] == "0" and recurs and not (recurs(0) or recurs(1)):
        return None
    return True if names > values else False if values and not names else None
