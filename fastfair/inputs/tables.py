"""Files and data frames as Arrow tables."""

import os
from typing import Any

import pyarrow as pa
from pyarrow import csv, parquet


def typed_table(source: Any) -> pa.Table:
    if not isinstance(source, str | os.PathLike):
        return pa.table(source)
    return parquet.read_table(source) if str(source).endswith(".parquet") else csv.read_csv(source)
