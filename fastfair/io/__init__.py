"""Readers that turn files and other libraries' objects into arrays.

pyarrow is loaded only by the modules that read tables, so a SciPy matrix never pays for it.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa


def read_table(source: Any) -> "pa.Table":
    """Read a table's file, a pandas, polars or Arrow table, or a `NodeTable`.

    Text columns of a file that hold only numbers become numbers, and blanks become nulls. Ids
    stay as written, unless all are plain integers.
    """
    from fastfair.io.tables import typed_table

    return typed_table(source)
