"""Any table that was read: named columns that can say where a row came from."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow.compute as pc

from fastfair._base.ids import checked_ids, id_array
from fastfair._base.names import find_column, matching
from fastfair.io import arrow
from fastfair.io.numbers import NotANumberError, parse_numbers
from fastfair.io.values import as_categories

# A whole number as pandas writes it in a column of floats, or as NumPy and MATLAB do.
_WHOLE_FLOAT = r"^-?((0|[1-9]\d*)[.,]0*|\d\.(\d{15,}e\+\d\d|\d{6,}e\+0[0-6]))$"


@dataclass
class InputTable:
    """Columns are Arrow arrays, or NumPy arrays of objects that Arrow cannot hold.

    `lines` is set for delimited text, all of whose columns are strings. A column's name is "" if
    it has none. `index_place` is the column that is, or was saved from, a pandas index, and
    `lost_index` names one that can no longer be matched to the rows. `above` has a file's
    opening comments and titles.
    """

    where: str
    names: list[str]
    columns: list[Any]
    lines: np.ndarray | None = None
    separator: str = ","
    decimal: str | None = None
    index_place: int | None = None
    lost_index: str | None = None
    categorical: set[int] = field(default_factory=set)
    above: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def drop(self, rows: np.ndarray) -> None:
        """Remove the rows of a text file that are True."""
        if self.lines is not None and rows.any():
            kept = arrow.from_numpy(np.flatnonzero(~rows))
            self.columns, self.lines = [c.take(kept) for c in self.columns], self.lines[~rows]

    def locate(self, row: int) -> str:
        place = f"row {row}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.where}, {place}"

    def is_named(self, place: int) -> bool:
        """pandas calls a saved index "Unnamed: 0" when it reads the file back."""
        return bool(self.names[place]) and not self.names[place].startswith("Unnamed: ")

    @property
    def data_places(self) -> list[int]:
        """All the columns but an index without a name."""
        places = [p for p in range(len(self.names)) if p != self.index_place or self.is_named(p)]
        return [place for place in places if not self.names[place].startswith("Unnamed: ")]

    def label(self, place: int) -> str:
        return self.names[place] or f"column {place}"

    def shown(self, place: int) -> str:
        """A column, for a message."""
        unnamed = "the index" if place == self.index_place else f"column {place}"
        return f"{self.names[place]!r:.60}" if self.names[place] else unnamed

    def first_row(self) -> str:
        """The first row as it was understood, for a message."""
        cells = {p: arrow.to_numpy(self.columns[p][:1]).tolist()[0] for p in self.data_places[:8]}
        return ", ".join(f"{self.shown(place)}: {cell!r:.30}" for place, cell in cells.items())

    def find(self, column: str | int) -> int:
        """The place of a column given by name or by position; a command line gives text."""
        name = str(column)
        if not isinstance(column, Integral) and (
            not name.isdecimal() or matching(self.names, name)
        ):
            return find_column(list(map(self.label, range(len(self.names)))), name, self.where)
        if not 0 <= int(column) < len(self.names):
            raise ValueError(f"{self.where} has columns 0 to {len(self.names) - 1}, not {column}")
        return int(column)

    def ids(self, place: int) -> Any:
        """A column of ids: an id array, or Arrow text without blanks."""
        column = self.columns[place]
        if not arrow.is_text(column):
            return checked_ids(arrow.to_numpy(column), self.locate)
        if self.lines is None:
            column = arrow.trimmed(column)
        elif (integers := arrow.plain_integers(column)) is not None:
            return integers
        elif (
            re.match(_WHOLE_FLOAT, column[0].as_py()) and arrow.matches(column, _WHOLE_FLOAT).all()
        ):
            floats = parse_numbers(pc.replace_substring(column, ",", "."), ".", ",", self.locate)
            if not np.any(floats % 1):
                return checked_ids(floats, self.locate)
        if (blank := arrow.is_blank(column)).any():
            where = self.locate(int(np.argmax(blank)))
            raise ValueError(f"{where}: a node id is missing, in {self.shown(place)}")
        return column

    def id_array(self, place: int) -> np.ndarray:
        return id_array(arrow.to_numpy(self.ids(place)))

    def numbers(self, place: int, what: str) -> np.ndarray:
        """A column as numbers, with NaN for blanks."""
        column = self.columns[place]
        if arrow.is_text(column):
            return self._parsed(arrow.trimmed(column) if self.lines is None else column, what)
        values = arrow.to_numpy(column)
        try:
            return values.astype(float) if values.dtype == object else values
        except (TypeError, ValueError, OverflowError) as error:
            raise NotANumberError(f"{self.where}: {what} is not a number ({error})") from None

    def _parsed(self, text: Any, what: str) -> np.ndarray:
        return parse_numbers(
            text, self.decimal, self.separator, lambda row: f"{self.locate(row)}: {what}"
        )

    def values(self, place: int, unknown: Sequence[str] = ()) -> np.ndarray:
        """A column of attribute values. A file's text is numbers if all but `unknown` can be."""
        column = self.columns[place]
        if self.lines is None or not len(self):
            values = arrow.to_numpy(column)
            return as_categories(values) if place in self.categorical else values
        if unknown:
            column = arrow.trimmed(
                arrow.blanked(column, arrow.is_among(pc.utf8_lower(column), unknown))
            )
        if (integers := arrow.plain_integers(column)) is not None:
            return integers
        if not arrow.matches(column, r"^0\d+$").any():  # codes such as 007
            with suppress(NotANumberError):
                return self._parsed(column, self.shown(place))
        distinct, codes = arrow.encode(column)
        texts = arrow.to_numpy(distinct)
        return np.where(texts == "", np.array(None), texts)[codes]
