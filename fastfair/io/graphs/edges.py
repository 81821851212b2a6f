"""Edge lists over numbered nodes: what every source becomes on its way to a matrix."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from fastfair import _core, _objects
from fastfair._base.checks import explained
from fastfair._base.ids import SIDES, IdIndex, as_integers, id_array, object_array, sample
from fastfair._base.parallel import threads_for
from fastfair._base.runtime import MAX_NODES, require_memory
from fastfair.io.joins import ColumnSet

_FLOAT32 = np.finfo(np.float32)
# Years, dates such as 20240131, and Unix times from 1973 on, in seconds down to nanoseconds.
_TIMES = [(1900, 2100), (19e6, 21e6), *((1e8 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9))]


@dataclass
class EdgeList:
    """Edges as listed, with repeats. Their ends are positions in `ids`."""

    ids: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None
    sides: np.ndarray | None = None
    side_names: tuple[str, ...] = SIDES
    columns: list[ColumnSet] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Rows are in the order of their ids, unless the source has an order of its own.
    by_id: bool = True
    # A node table cannot add to a matrix's row numbers.
    origin: Literal["given", "matrix"] = "given"
    # The source is undirected, whatever the caller asks for.
    mutual: bool = False
    # The source lists an undirected edge in both directions as a rule, so that is no repeat.
    two_way: bool = False

    def index(self) -> IdIndex:
        return IdIndex(self.ids, self.sides, self.side_names, self.origin)


class Assembled(NamedTuple):
    """An adjacency matrix, its number of self-loops, and how many repeated edges were merged."""

    adjacency: sparse.csr_array
    loops: int
    repeats: int = 0


def check_size(nodes: int, edges: int) -> None:
    """Refuse a graph that is too large to number or to build."""
    if not 0 < nodes <= MAX_NODES:
        raise ValueError(f"a graph has from 1 to {MAX_NODES:,} nodes, not {nodes:,}")
    require_memory(
        40 * nodes + 32 * edges,
        f"a graph of {nodes:,} nodes and {edges:,} edges",
        "use a part of the graph or a larger machine",
    )


def checked_weights(weights: np.ndarray, locate: Callable[[int], str]) -> np.ndarray:
    """The weights as float32. `locate` says where the weight at a position came from."""
    if weights.dtype.kind not in "biuf":
        raise ValueError(f"weights must be real numbers, not {weights.dtype}")
    usable = (weights == 0) | ((weights >= _FLOAT32.smallest_subnormal) & (weights <= _FLOAT32.max))
    if not usable.all():
        place = int(np.argmin(usable))
        weight = weights[place]
        rule = "be finite and not negative"
        if 0 < weight < np.inf:
            rule = "lie between 1e-45 and 3e38, so rescale them"
        shown = "missing or NaN" if np.isnan(weight) else f"{weight:g}"
        raise ValueError(f"{locate(place)}: the weight is {shown}, but weights must {rule}")
    return weights.astype(np.float32, copy=False)


def refuse_times(numbers: np.ndarray, start: str) -> None:
    """A third number without a name is a weight, unless most are times, or are 0 as keys are."""
    some = np.sort(numbers[:: len(numbers) // 1000 + 1].real)
    low, high = some[len(some) // 4], some[3 * len(some) // 4]
    are_times = any(first <= float(low) and float(high) <= last for first, last in _TIMES)
    if are_times or not some[len(some) // 2]:
        raise ValueError(
            f"{start}, and the third numbers look like times or keys: set weight=False to leave "
            "them out, or weight=2 if they are weights"
        )


def _sorted_order(ids: np.ndarray) -> np.ndarray:
    """The order of the ids, or the order that they are in if they cannot be compared."""
    if ids.dtype != object:
        return np.argsort(ids, kind="stable")
    # Numbers held as text sort as numbers, so that their type does not change the row order.
    keys = as_integers(ids).tolist()
    try:
        return np.array(sorted(range(len(ids)), key=keys.__getitem__), np.int64)
    except TypeError:
        return np.arange(len(ids))


def number_ends(sources: np.ndarray, targets: np.ndarray) -> EdgeList:
    """The edges between two id arrays."""
    count = len(sources)
    if not sources.dtype == targets.dtype == np.int64:
        with explained("node ids must be hashable", TypeError):
            distinct, codes = _objects.factorize(sources.tolist() + targets.tolist())
        return reordered(EdgeList(id_array(distinct), codes[:count], codes[count:]))
    low, high = int(min(sources.min(), targets.min())), int(max(sources.max(), targets.max()))
    if high - low > 4 * count + 1024:
        ids, rows = np.unique(np.concatenate([sources, targets]), return_inverse=True)
        return EdgeList(ids, rows[:count], rows[count:])
    if low:
        sources, targets = sources - low, targets - low
    used = np.zeros(high - low + 1, bool)
    used[sources] = used[targets] = True
    if not used.all():
        numbers = np.cumsum(used, dtype=np.int32) - 1
        sources, targets = numbers[sources], numbers[targets]
    return EdgeList(np.flatnonzero(used) + low, sources, targets)


def split_sides(edges: EdgeList) -> EdgeList:
    """Give sources and targets rows of their own, sources first."""
    used = np.zeros((2, len(edges.ids)), bool)
    used[0, edges.sources] = used[1, edges.targets] = True
    rows = (np.cumsum(used, dtype=np.int32) - 1).reshape(used.shape)
    sides, places = np.nonzero(used)
    return replace(
        edges,
        ids=edges.ids[places],
        sources=rows[0, edges.sources],
        targets=rows[1, edges.targets],
        sides=sides.astype(np.int8),
    )


def reordered(edges: EdgeList) -> EdgeList:
    """The same edges with the rows in the order of their sides and ids."""
    order = _sorted_order(edges.ids)
    if edges.sides is not None:
        order = order[np.argsort(edges.sides[order], kind="stable")]
    rows = np.empty(len(order), np.int32)
    rows[order] = np.arange(len(order), dtype=np.int32)
    return replace(
        edges,
        ids=edges.ids[order],
        sources=rows[edges.sources],
        targets=rows[edges.targets],
        sides=None if edges.sides is None else edges.sides[order],
        columns=[replace(columns, rows=rows[columns.rows]) for columns in edges.columns],
    )


def with_nodes(edges: EdgeList, extra: Sequence[tuple[Hashable, int]]) -> EdgeList:
    """Add nodes without edges, given as pairs (id, side)."""
    ids = [*edges.ids.tolist(), *(id_ for id_, _ in extra)]
    if edges.by_id and set(map(type, ids)) == {int, str}:
        as_text = object_array([str(id_) for id_ in ids])  # ids are integers only if all are
        if len(set(as_text)) == len(set(ids)):
            ids = as_text.tolist()
    sides = edges.sides
    if sides is not None:
        sides = np.append(sides, [side for _, side in extra]).astype(np.int8)
    edges = replace(edges, ids=id_array(ids), sides=sides)
    return reordered(edges) if edges.by_id else edges


def counting_repeats(edges: EdgeList, directed: bool) -> EdgeList:
    """Weights that add up to the number of times that each edge is listed, either way round."""
    ends = edges.sources, edges.targets
    if not directed and not edges.two_way:
        edges = replace(edges, sources=np.minimum(*ends), targets=np.maximum(*ends))
    edges.notes.append("Each edge weighs as much as the number of times that it is listed.")
    return replace(edges, weights=np.ones(len(edges.sources), np.float32))


def canonical_matrix(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray
) -> sparse.csr_array:
    """Wrap arrays that are known to be canonical. SciPy wants one type for both index arrays."""
    kind = np.int32 if len(columns) < 2**31 else np.int64
    parts = (values, columns.astype(kind, copy=False), starts.astype(kind, copy=False))
    matrix = sparse.csr_array(parts, shape=(len(starts) - 1,) * 2)
    matrix.has_canonical_format = True
    return matrix


def assemble(edges: EdgeList, directed: bool) -> Assembled:
    check_size(len(edges.ids), len(edges.sources))
    sources = np.ascontiguousarray(edges.sources, np.int32)
    targets = np.ascontiguousarray(edges.targets, np.int32)
    weights = edges.weights
    if weights is not None:
        weights = checked_weights(
            weights, lambda at: f"edge {sample(edges.ids[[sources[at], targets[at]]])}"
        )
        if not weights.all():
            kept = weights > 0
            if edges.origin != "matrix":  # a matrix may store zeros
                edges.notes.append(f"Edges left out for having weight 0: {np.sum(~kept):,}.")
            sources, targets, weights = sources[kept], targets[kept], weights[kept]
    undirected = edges.mutual or not directed
    starts, columns, values, repeats = _core.assemble_edges(
        sources, targets, weights, len(edges.ids), undirected, threads_for(len(sources))
    )
    if weights is not None and np.isinf(values).any():
        raise ValueError("the weights of repeated edges add up to more than 3e38: rescale them")
    loops = len(np.unique(sources[sources == targets]))
    if undirected and not edges.two_way:
        repeats = len(sources) - (len(columns) + loops) // 2
    return Assembled(canonical_matrix(starts, columns, values), loops, repeats)
