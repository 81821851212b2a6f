"""What a user can say about a source when it cannot speak for itself."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass


def option(name: str, value: object) -> str:
    """An option as it is written in Python and on the command line, for a message."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"{name}={value} (--{'' if value else 'no-'}{flag})"
    return f"{name}={value!r} (--{flag})" if value is not ... else f"{name}=... (--{flag})"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """None always means "work it out from the data". `Graph` documents each field."""

    bipartite: bool = False
    columns: Sequence[str | int] | None = None
    weight: str | int | bool | None = None
    id_column: str | int | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    comment: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.columns is not None and (
            not isinstance(self.columns, list | tuple) or len(self.columns) != 2
        ):
            raise ValueError(f"columns must be a pair (source, target), not {self.columns!r}")
        if self.header not in (None, True, False) or type(self.header) is int:
            raise ValueError(f"header must be True, False or None, not {self.header!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.separator is not None and (
            not self.separator or set(self.separator) & set('"\r\n')
        ):
            raise ValueError(f"{self.separator!r} cannot be a separator")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{self.encoding!r} is not the name of an encoding") from None
