"""What training reads: the rows of a co-occurrence table, and the links to average along."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fastfair import _core
from fastfair._base import native
from fastfair.embedding.settings import Settings
from fastfair.embedding.smoothing import Smoother
from fastfair.graph import Graph, undirected_adjacency

_FEWEST_WALKS = 12  # from the average node, if the corpus has so many; with fewer, quality falls
_SURVEYED_STEPS = 200_000  # a few milliseconds
_SHORT_ROW = 100  # entries, which then take less memory than the weights do
_SMALL_TABLE = 2**24  # entries; counting some rows would take longer than it is worth


@dataclass(frozen=True)
class Source:
    """A table whose rows are the nodes that get a vector. Isolated nodes are not among them."""

    rows: _core.RowSource
    degrees: np.ndarray  # zeros are drawn by degree
    mean_degree: float
    entries: float  # about how many the table has
    smoother: Smoother
    links: sparse.csr_array  # symmetric, between the table's rows
    matrix: sparse.csr_array  # what the table is made from
    reading: tuple[bool | np.ndarray, ...] = ()  # whatever else decides it, beside the settings


def submatrix(matrix: sparse.csr_array, kept: np.ndarray) -> sparse.csr_array:
    """The rows and columns where `kept` is true."""
    return matrix if kept.all() else matrix[kept][:, kept]


def sampled_source(
    weights: sparse.csr_array,
    directed: bool,
    embedded: np.ndarray,
    settings: Settings,
    threads: int,
) -> Source:
    """Counts drawn from short walks around each node.

    `embedded` is true for every node, or for one side of a bipartite graph. Walks then leave the
    other side's nodes out, and distances are counted without them.
    """
    one_side = not embedded.all()
    links = undirected_adjacency(Graph(weights, directed=True)) if directed else weights
    nodes = np.flatnonzero(embedded).astype(np.int32)
    smoother = Smoother(links, nodes if one_side else None, threads)
    undirected = one_side or not directed
    walked = [smoother.links] if undirected else map(native.csr32, (weights, weights.T.tocsr()))
    walkers = [_core.Walker(way, settings.p, settings.q, threads, undirected) for way in walked]

    # Each of the corpus's visits to a node has a window on either side. Walks start evenly and
    # then drift towards hubs, so half of the visits go by degree.
    windows = 2 * settings.walks_per_node * settings.length
    mean_walks = min(windows, max(_FEWEST_WALKS, settings.sample * windows))
    degrees = np.diff(links.indptr)[nodes].astype(np.float32)
    shares = (1 + degrees / degrees.mean(dtype=np.float64)) / 2
    walks = np.clip(np.rint(mean_walks * shares), 1, 2**23).astype(np.int32)
    window = min(settings.window, settings.length - 1)
    rows = _core.SampledRows(
        *(walkers[0], walkers[-1], nodes, walks, windows / mean_walks),
        *(window, 2 if one_side else 1, settings.min_count, settings.seed),
    )
    entries = _entries(rows, walks * float(window))
    between_rows = sparse.csr_array((len(nodes), len(nodes)), dtype=np.float32)
    return Source(
        rows,
        degrees,
        links.nnz / links.shape[0],
        entries,
        smoother,
        between_rows if one_side else links,
        weights,
        (directed, embedded),
    )


def _entries(rows: _core.RowSource, steps: np.ndarray) -> float:
    """About how many entries the table has, given how many steps are walked for each row.

    Walks revisit nodes and min_count drops others, so a bound alone would refuse jobs that fit.
    """
    most = np.minimum(steps, len(steps))
    if most.sum() < _SMALL_TABLE or most.mean() < _SHORT_ROW:
        return float(most.sum())
    size = int(np.clip(_SURVEYED_STEPS / steps.mean(), 8, 256))
    surveyed = np.random.default_rng(0).integers(len(most), size=size)
    return float(most.sum() * sum(len(rows.row(row)) for row in surveyed) / most[surveyed].sum())


def stored_source(counts: sparse.csr_array, threads: int) -> Source:
    """A table that the caller has counted."""
    links = undirected_adjacency(Graph(counts, directed=True))
    if np.array_equal(links.data, counts.data):  # it was symmetric, so one copy will do
        links = counts
    degrees = np.diff(links.indptr).astype(np.float32)
    rows = _core.StoredRows(native.csr32(counts))
    smoother = Smoother(links, None, threads)
    return Source(rows, degrees, _effective_degree(links), counts.nnz, smoother, links, counts)


def _effective_degree(counts: sparse.csr_array) -> float:
    """How many equal entries would be as concentrated as the average row of a table."""
    rows = counts[:: 1 + counts.shape[0] // 1000].astype(np.float64)
    totals, squares = rows.sum(axis=1), rows.power(2).sum(axis=1)
    return float(np.mean(totals**2 / np.where(squares > 0, squares, 1)))
