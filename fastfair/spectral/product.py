"""The normalised adjacency matrix, and threaded products with any sparse matrix."""

from typing import Any

import numpy as np
from scipy import sparse

from fastfair import _core
from fastfair._base import native
from fastfair._base.runtime import thread_count


def normalized_adjacency(
    adjacency: Any, self_loops: bool = False, *, dtype: type = np.float64
) -> sparse.csr_array:
    """D^-1/2 A D^-1/2 for a symmetric A with no negative weight; its spectrum is in [-1, 1].

    `self_loops` first adds the identity to A, as a GCN does. Without it, an isolated node has
    an empty row. The result may share its index arrays with `adjacency`.
    """
    matrix = sparse.csr_array(adjacency)
    if self_loops:
        matrix = matrix + sparse.eye_array(matrix.shape[0], dtype=matrix.dtype, format="csr")
    lengths = np.diff(matrix.indptr)
    filled = lengths > 0
    degrees = np.zeros(len(lengths))
    degrees[filled] = np.add.reduceat(matrix.data, matrix.indptr[:-1][filled], dtype=np.float64)
    np.power(degrees, -0.5, out=degrees, where=degrees > 0)
    scale: np.ndarray = degrees.astype(dtype, copy=False)
    values = np.repeat(scale, lengths)
    values *= scale[matrix.indices]  # before the weights, so that (i, j) and (j, i) round alike
    values *= matrix.data
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


class SparseProduct:
    """A sparse matrix whose `@` with a vector or an (n, width) block runs on several threads.

    A float32 signal gives float32, and any other real type float64. The bytes of the result do
    not depend on `threads`.
    """

    def __init__(self, matrix: Any, threads: int | None = None) -> None:
        self.matrix = sparse.csr_array(matrix)
        self.shape: tuple[int, int] = self.matrix.shape
        self.threads = thread_count(threads)
        self._checked: dict[type, Any] = {}

    def __reduce__(self) -> tuple[type, tuple[sparse.csr_array, int]]:
        return type(self), (self.matrix, self.threads)

    def checked(self, dtype: type) -> Any:
        """The matrix as the kernels take it, with np.float32 or np.float64 values."""
        if dtype not in self._checked:
            convert = native.csr32 if dtype is np.float32 else native.csr64
            self._checked[dtype] = convert(self.matrix)
        return self._checked[dtype]

    def multiply(
        self, signal: Any, out: np.ndarray | None = None, *, scale: float = 1.0, carry: float = 0.0
    ) -> np.ndarray:
        """Return scale * (matrix @ signal) + carry * out, written into `out` if it is given."""
        signal = np.asarray(signal)
        if signal.ndim not in (1, 2) or len(signal) != self.shape[1] or np.iscomplexobj(signal):
            raise ValueError(
                f"expected a real vector or block with {self.shape[1]} rows, "
                f"not {signal.dtype} of shape {signal.shape}"
            )
        dtype = np.float32 if signal.dtype == np.float32 else np.float64
        signal = np.ascontiguousarray(signal, dtype)
        shape = (self.shape[0], *signal.shape[1:])
        if out is None:
            out, carry = np.empty(shape, dtype), 0.0
        elif out.shape != shape or out.dtype != dtype or not out.flags.c_contiguous:
            raise ValueError(f"out must be a C-contiguous {signal.dtype} array of shape {shape}")
        elif np.may_share_memory(out, signal):
            raise ValueError("out must not overlap the signal")
        blocks = (signal, out) if signal.ndim == 2 else (signal[:, None], out[:, None])
        _core.sparse_product(self.checked(dtype), *blocks, scale, carry, self.threads)
        return out

    def __matmul__(self, signal: Any) -> np.ndarray:
        return self.multiply(signal)
