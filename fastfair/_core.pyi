from __future__ import annotations

import typing

import numpy
import numpy.typing

__all__: list[str] = [
    "Csr32",
    "Csr64",
    "assemble_edges",
    "best_simd_level",
    "lanczos_steps",
    "set_simd_level",
    "simd_level",
    "sparse_product",
    "survey_matrix",
]

class Csr32:
    def __init__(
        self,
        starts: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        columns: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        values: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        column_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...

class Csr64:
    def __init__(
        self,
        starts: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        columns: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        values: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        column_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...

def assemble_edges(
    sources: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    targets: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float32] | None,
    node_count: typing.SupportsInt | typing.SupportsIndex,
    undirected: bool,
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[
    numpy.typing.NDArray[numpy.int64],
    numpy.typing.NDArray[numpy.int32],
    numpy.typing.NDArray[numpy.float32],
    int,
]:
    """
    Row offsets, columns and values of the edges' matrix, and the number of repeats merged.
    """

def best_simd_level() -> int: ...
def lanczos_steps(
    matrix: Csr64,
    previous: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    current: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    beta: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    vectors: numpy.typing.NDArray[numpy.float64],
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[numpy.typing.NDArray[numpy.float64], numpy.typing.NDArray[numpy.float64]]: ...
def set_simd_level(level: typing.SupportsInt | typing.SupportsIndex) -> None: ...
def simd_level() -> int: ...
@typing.overload
def sparse_product(
    matrix: Csr32,
    signal: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    out: numpy.typing.NDArray[numpy.float32],
    scale: typing.SupportsFloat | typing.SupportsIndex,
    carry: typing.SupportsFloat | typing.SupportsIndex,
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> None: ...
@typing.overload
def sparse_product(
    matrix: Csr64,
    signal: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    out: numpy.typing.NDArray[numpy.float64],
    scale: typing.SupportsFloat | typing.SupportsIndex,
    carry: typing.SupportsFloat | typing.SupportsIndex,
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> None: ...
def survey_matrix(
    matrix: Csr32, threads: typing.SupportsInt | typing.SupportsIndex
) -> tuple[bool, bool, int]:
    """
    Whether the matrix is canonical, whether it is symmetric, and its diagonal entries' count.
    """
