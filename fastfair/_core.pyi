from __future__ import annotations

import collections.abc
import typing

import numpy
import numpy.typing

__all__: list[str] = [
    "COLUMN_MULTIPLE",
    "UNIT_MULTIPLE",
    "Corpus",
    "Csr32",
    "Csr64",
    "Objective",
    "Paths",
    "RowSource",
    "SampledRows",
    "StoredRows",
    "Table",
    "Walker",
    "add_up",
    "assemble_edges",
    "average",
    "balance_groups",
    "best_products",
    "best_simd_level",
    "blend_rows",
    "block_nodes",
    "block_overlaps",
    "block_subtract",
    "dense_backward",
    "dense_forward",
    "fill_random",
    "lanczos_steps",
    "match_rows",
    "number_strings",
    "plain_integers",
    "row_multiple",
    "set_simd_level",
    "simd_level",
    "sparse_product",
    "spread",
    "survey_matrix",
    "turn_rows",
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

class Paths:
    def __init__(
        self,
        links: Csr32,
        popularity: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        vectors: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        path_budget: typing.SupportsInt | typing.SupportsIndex,
        peer_count: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def best(
        self,
        queries: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float32] | None,
        groups: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        popular: Csr32,
        lengths: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        shortlist_lengths: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        threads: typing.SupportsInt | typing.SupportsIndex,
    ) -> tuple[numpy.typing.NDArray[numpy.int32], numpy.typing.NDArray[numpy.float32]]: ...
    def describe(
        self,
        queries: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float32] | None,
        pairs: Csr32,
        threads: typing.SupportsInt | typing.SupportsIndex,
    ) -> numpy.typing.NDArray[numpy.float32]: ...

class Walker:
    def __init__(
        self,
        graph: Csr32,
        p: typing.SupportsFloat | typing.SupportsIndex,
        q: typing.SupportsFloat | typing.SupportsIndex,
        threads: typing.SupportsInt | typing.SupportsIndex,
        undirected: bool = False,
    ) -> None: ...
    def fill(
        self,
        walks: numpy.typing.NDArray[numpy.int32],
        seed: typing.SupportsInt | typing.SupportsIndex,
        threads: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...

class RowSource:
    def row(self, row: typing.SupportsInt | typing.SupportsIndex) -> dict: ...

class StoredRows(RowSource):
    def __init__(self, counts: Csr32) -> None: ...

class SampledRows(RowSource):
    def __init__(
        self,
        forward: Walker,
        backward: Walker,
        nodes: numpy.typing.NDArray[numpy.int32],
        walk_counts: numpy.typing.NDArray[numpy.int32],
        scale: typing.SupportsFloat | typing.SupportsIndex,
        window: typing.SupportsInt | typing.SupportsIndex,
        hop: typing.SupportsInt | typing.SupportsIndex,
        min_count: typing.SupportsFloat | typing.SupportsIndex,
        seed: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...

class Corpus:
    def __init__(
        self,
        walks: numpy.typing.NDArray[numpy.int32],
        node_count: typing.SupportsInt | typing.SupportsIndex,
        threads: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def count(
        self,
        rows: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        window: typing.SupportsInt | typing.SupportsIndex,
        min_count: typing.SupportsFloat | typing.SupportsIndex,
        columns: numpy.typing.NDArray[numpy.int32],
        counts: numpy.typing.NDArray[numpy.float64],
        threads: typing.SupportsInt | typing.SupportsIndex,
    ) -> numpy.typing.NDArray[numpy.int64]: ...

class Objective:
    def __init__(
        self,
        logistic: bool,
        adagrad: bool,
        zero_weight: typing.SupportsFloat | typing.SupportsIndex,
        clip: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class Table:
    def __init__(
        self,
        source: RowSource,
        block_bits: typing.SupportsInt | typing.SupportsIndex,
        first_block: typing.SupportsInt | typing.SupportsIndex,
        last_block: typing.SupportsInt | typing.SupportsIndex,
        shift: typing.SupportsFloat | typing.SupportsIndex,
        x_max: typing.SupportsFloat | typing.SupportsIndex,
        alpha: typing.SupportsFloat | typing.SupportsIndex,
        popularity: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        seed: typing.SupportsInt | typing.SupportsIndex,
        threads: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def entry_count(self) -> int: ...
    def train(
        self,
        centers: list[numpy.typing.NDArray[numpy.float32]],
        contexts: dict[int, numpy.typing.NDArray[numpy.float32]],
        objective: Objective,
        rates: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        first_round: typing.SupportsInt | typing.SupportsIndex,
        rate_scales: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
        seed: typing.SupportsInt | typing.SupportsIndex,
        threads: typing.SupportsInt | typing.SupportsIndex,
    ) -> list[float]: ...

@typing.overload
def add_up(
    centers: list[numpy.typing.NDArray[numpy.float32]],
    contexts: list[numpy.typing.NDArray[numpy.float32]],
    nodes: collections.abc.Sequence[typing.Annotated[numpy.typing.ArrayLike, numpy.int32]],
    out: numpy.typing.NDArray[numpy.float32],
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> float: ...
@typing.overload
def add_up(
    centers: list[numpy.typing.NDArray[numpy.float32]],
    contexts: list[numpy.typing.NDArray[numpy.float32]],
    nodes: collections.abc.Sequence[typing.Annotated[numpy.typing.ArrayLike, numpy.int32]],
    out: numpy.typing.NDArray[numpy.uint16],
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> float: ...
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

def average(
    links: Csr32,
    signal: numpy.typing.NDArray[numpy.uint16],
    spare: numpy.typing.NDArray[numpy.uint16],
    stays: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
    slack: typing.SupportsFloat | typing.SupportsIndex,
    coarse: bool,
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> None: ...
def balance_groups(
    graph: Csr32,
    groups: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.float32]: ...
def best_products(
    queries: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    query_rows: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    excluded: Csr32 | None,
    exclude_self: bool,
    vectors: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    scales: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    cells: Csr32,
    reaches: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    probes: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    k: typing.SupportsInt | typing.SupportsIndex,
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[numpy.typing.NDArray[numpy.int32], numpy.typing.NDArray[numpy.float32]]: ...
def best_simd_level() -> int: ...
def blend_rows(
    points: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    teams: Csr32,
    team_of: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    centre: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    blend: typing.SupportsFloat | typing.SupportsIndex,
    seats: numpy.typing.NDArray[numpy.float32],
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> None: ...
def block_nodes(
    node_count: typing.SupportsInt | typing.SupportsIndex,
    block_bits: typing.SupportsInt | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.int32]: ...
def block_overlaps(
    design: Csr64,
    weights: list[numpy.typing.NDArray[numpy.float32]],
    nodes: collections.abc.Sequence[typing.Annotated[numpy.typing.ArrayLike, numpy.int32]],
    width: typing.SupportsInt | typing.SupportsIndex,
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.float64]: ...
def block_subtract(
    design: Csr64,
    weights: list[numpy.typing.NDArray[numpy.float32]],
    nodes: collections.abc.Sequence[typing.Annotated[numpy.typing.ArrayLike, numpy.int32]],
    keep: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    amounts: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> None: ...
def dense_backward(
    inputs: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    gradient: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    second: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    hidden: numpy.typing.NDArray[numpy.float32],
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.float32]: ...
def dense_forward(
    inputs: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    first: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    second: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    hidden: numpy.typing.NDArray[numpy.float32],
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.float32]: ...
def fill_random(
    out: numpy.typing.NDArray[numpy.uint16],
    first_column: typing.SupportsInt | typing.SupportsIndex,
    seed: typing.SupportsInt | typing.SupportsIndex,
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> None: ...
def lanczos_steps(
    matrix: Csr64,
    previous: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    current: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    beta: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    vectors: numpy.typing.NDArray[numpy.float64],
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[numpy.typing.NDArray[numpy.float64], numpy.typing.NDArray[numpy.float64]]: ...
def match_rows(
    left: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    left_list: numpy.typing.NDArray[numpy.int32],
    right: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    right_list: numpy.typing.NDArray[numpy.int32],
    starts: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
    cell_size: typing.SupportsInt | typing.SupportsIndex,
    leading: typing.SupportsInt | typing.SupportsIndex,
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> None: ...
def number_strings(
    chunks: collections.abc.Sequence[
        tuple[
            typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
            typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
        ]
    ],
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[numpy.typing.NDArray[numpy.int64], bytes, numpy.typing.NDArray[numpy.int32]]:
    """
    Offsets and bytes of the different strings in order, and which of them each string is.
    """

def plain_integers(
    chunks: collections.abc.Sequence[
        tuple[
            typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
            typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
        ]
    ],
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.int64] | None:
    """
    The strings as integers, or None unless all would be written back as they are.
    """

def row_multiple() -> int: ...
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
def spread(
    start: numpy.typing.NDArray[numpy.uint16],
    norm: typing.SupportsFloat | typing.SupportsIndex,
    tail: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    weights: list[numpy.typing.NDArray[numpy.float32]],
    nodes: collections.abc.Sequence[typing.Annotated[numpy.typing.ArrayLike, numpy.int32]],
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> None: ...
def survey_matrix(
    matrix: Csr32, threads: typing.SupportsInt | typing.SupportsIndex
) -> tuple[bool, bool, int]:
    """
    Whether the matrix is canonical, whether it is symmetric, and its diagonal entries' count.
    """

@typing.overload
def turn_rows(
    rows: numpy.typing.NDArray[numpy.uint16],
    mean: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    turn: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    last: typing.Annotated[numpy.typing.ArrayLike, numpy.float32] | None,
    out: numpy.typing.NDArray[numpy.uint16],
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> None: ...
@typing.overload
def turn_rows(
    rows: numpy.typing.NDArray[numpy.uint16],
    mean: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    turn: typing.Annotated[numpy.typing.ArrayLike, numpy.float32],
    last: typing.Annotated[numpy.typing.ArrayLike, numpy.float32] | None,
    out: numpy.typing.NDArray[numpy.float32],
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> None: ...

COLUMN_MULTIPLE: int = 64
UNIT_MULTIPLE: int = 32
