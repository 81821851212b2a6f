"""What a user can say about a source when it cannot speak for itself."""

import codecs
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from fastfair._base.checks import check_choice, explained

_FORMATS = "csv parquet feather json jsonl adjlist mtx npz npy mat graphml gml gexf pajek"


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    """How a table is written. None always means "work it out from the data"."""

    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    comment: str | None = None
    encoding: str | None = None
    quotes: bool = True

    def __post_init__(self) -> None:
        if self.header not in (None, True, False) or type(self.header) is int:
            raise ValueError(f"header must be True, False or None, not {self.header!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.separator is not None and (
            not self.separator or set(self.separator) & set('"\r\n')
        ):
            raise ValueError(f"{self.separator!r} cannot be a separator")
        with explained("encoding must be the name of one", LookupError):
            codecs.lookup(self.encoding or "utf-8")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(TextOptions):
    """How to read the edges. `Graph` documents each field."""

    bipartite: bool = False
    columns: Sequence[str | int] | None = None
    weight: str | int | bool | None = None
    format: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.columns is not None and (
            not isinstance(self.columns, list | tuple) or len(self.columns) != 2
        ):
            raise ValueError(f"columns must be a pair (source, target), not {self.columns!r}")
        if self.format is not None:
            check_choice("format", self.format, _FORMATS.split())


@dataclass(frozen=True)
class NodeTable(TextOptions):
    """A node table together with how to read it. Every `nodes=` takes one.

    Args:
        source: A path, a data frame or a dict of columns.
        id_column: The id column, by name or by position from 0. False says that there is none,
            and that the rows are in the order of the nodes.
        unknown: The value that stands for "unknown", such as -1; a list of such values; or a dict
            of either by column.
        header: Whether the file's first row holds column names.
        separator: What separates the file's fields; " " is any run of spaces and tabs.
        decimal: The decimal mark, "." or ",".
        comment: The characters that start a comment line, or "" for none.
        encoding: The file's encoding, if not Unicode.
        quotes: False if a quotation mark is an ordinary character.
    """

    source: Any
    _: KW_ONLY
    id_column: str | int | bool | None = None
    unknown: Any = None
