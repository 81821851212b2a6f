"""Reads anyone's vectors: files, data frames, arrays and our own models."""

import os
from typing import Any

import numpy as np

from fastfair.exporting import write_vectors as write_vectors
from fastfair.ids import id_array
from fastfair.inputs import read_table
from fastfair.loading import load
from fastfair.model import Embedding


def read_vectors(source: Any) -> tuple[np.ndarray | None, np.ndarray]:
    """The ids (None if the source has none) and a float array with a row for each."""
    is_path = isinstance(source, str | os.PathLike)
    if is_path and str(source).endswith(".npz"):
        source = load(source)
    if isinstance(source, Embedding):
        return source.ids, source.vectors
    if is_path and str(source).endswith(".npy"):
        return None, np.load(source)
    if is_path or hasattr(source, "columns"):
        table = read_table(source)
        return id_array(table[0]), np.column_stack(table.columns[1:])
    return None, np.asarray(source)
