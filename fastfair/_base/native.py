"""Hands arrays to the C++ kernels, which check a sparse matrix's structure once."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastfair import _core


def aligned_floats(*shape: int, dtype: DTypeLike = np.float32) -> np.ndarray:
    """An uninitialised array that starts on a cache line, so that its rows span fewer."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def _parts(matrix: Any, dtype: type) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    return (
        np.ascontiguousarray(matrix.indptr, np.int64),
        np.ascontiguousarray(matrix.indices, np.int32),
        np.ascontiguousarray(matrix.data, dtype),
        matrix.shape[1],
    )


def csr32(matrix: Any) -> _core.Csr32:
    """A CSR matrix with float32 values, sharing whichever arrays already have the right type."""
    return _core.Csr32(*_parts(matrix, np.float32))


def csr64(matrix: Any) -> _core.Csr64:
    """The same with float64 values."""
    return _core.Csr64(*_parts(matrix, np.float64))
