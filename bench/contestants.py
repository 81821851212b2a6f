"""One timed run of one library, in a process of its own.

The peers live in another environment, so this file is a script that needs only NumPy and SciPy.
Each contestant prepares its input, untimed, and returns the call to time.
"""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

DIM, WALKS, LENGTH, WINDOW = 128, 10, 40, 5
Call = Callable[[], Any]


def _is_directed(matrix: sparse.csr_matrix) -> bool:
    return (matrix != matrix.T).nnz > 0


def fastfair(matrix: sparse.csr_matrix, threads: int) -> Call:
    import fastfair as ff

    directed = _is_directed(matrix)
    return lambda: ff.embed(ff.Graph(matrix, directed=directed), dim=DIM, threads=threads).vectors


def fastfair_fair(matrix: sparse.csr_matrix, threads: int, groups: str) -> Call:
    """With the default erasure of the attribute in the file `groups`."""
    import fastfair as ff

    directed = _is_directed(matrix)
    sensitive = np.resize(np.load(groups), matrix.shape[0])  # the warm-up's graph is smaller
    options = {"dim": DIM, "threads": threads}
    return lambda: ff.embed(ff.Graph(matrix, directed=directed), sensitive, **options).vectors


def prone(matrix: sparse.csr_matrix, threads: int) -> Call:
    from nodevectors import ProNE

    matrix = matrix.maximum(matrix.T).astype(np.float64)
    return lambda: ProNE(n_components=DIM, verbose=False).fit_transform(matrix)


def pycleora(matrix: sparse.csr_matrix, threads: int) -> Call:
    import pycleora

    edges = sparse.triu(matrix + matrix.T, format="coo")
    lines = (f"{a} {b}" for a, b in zip(edges.row.tolist(), edges.col.tolist(), strict=True))
    graph = pycleora.SparseMatrix.from_iterator(lines, "complex::reflexive::node")
    order = np.argsort(np.array(graph.entity_ids, int))
    return lambda: pycleora.embed(graph, DIM, num_workers=threads)[order]


def fastrp(matrix: sparse.csr_matrix, threads: int) -> Call:
    from fastrp import fit_csr

    matrix = matrix.maximum(matrix.T)
    parts = (
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.int64),
        matrix.data.astype(float),
    )
    return lambda: fit_csr(*parts, matrix.shape[0], DIM, seed=0, undirected=False)


def sknetwork(matrix: sparse.csr_matrix, threads: int) -> Call:
    from sknetwork.embedding import RandomProjection

    matrix = matrix.maximum(matrix.T)
    return lambda: RandomProjection(DIM, random_state=0).fit_transform(matrix)


def _ensmallen_graph(matrix: sparse.csr_matrix) -> Any:
    from ensmallen import Graph

    edges, weighted = matrix.tocoo(), np.ptp(matrix.data) > 0
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        np.savetxt(file.name, np.c_[edges.row, edges.col, edges.data], "%d,%d,%g")
        return Graph.from_csv(
            directed=_is_directed(matrix),
            edge_path=file.name,
            edge_list_separator=",",
            edge_list_header=False,
            edge_list_numeric_node_ids=True,
            edge_list_is_complete=True,
            number_of_nodes=matrix.shape[0],
            sources_column_number=0,
            destinations_column_number=1,
            weights_column_number=2 if weighted else None,
            verbose=False,
        )


def gensim(matrix: sparse.csr_matrix, threads: int) -> Call:
    """DeepWalk: skip-gram with negative sampling. The walks, made here, are not timed."""
    from gensim.models import Word2Vec

    rng, size = np.random.default_rng(0), matrix.shape[0]
    matrix = matrix.maximum(matrix.T)
    ends = np.r_[0, np.cumsum(matrix.data, dtype=np.float64)]
    low, high = ends[matrix.indptr[:-1]], ends[matrix.indptr[1:]]
    steps = [rng.permutation(np.tile(np.arange(size), WALKS))]
    for _ in range(LENGTH - 1):
        darts = rng.uniform(low[steps[-1]], high[steps[-1]])
        steps.append(matrix.indices[np.searchsorted(ends, darts, "right") - 1])
    names = np.array([str(node) for node in range(size)], object)
    walks = names[np.column_stack(steps)].tolist()
    options = {"vector_size": DIM, "window": WINDOW, "min_count": 0, "sg": 1, "epochs": 1}
    return lambda: Word2Vec(walks, workers=threads, **options).wv[names.tolist()]


def pecanpy(matrix: sparse.csr_matrix, threads: int) -> Call:
    from pecanpy.pecanpy import FirstOrderUnweighted

    graph = FirstOrderUnweighted(workers=threads)
    graph.indptr, graph.indices = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32)
    graph.data = matrix.data
    graph.set_node_ids(None, implicit_ids=True, num_nodes=matrix.shape[0])
    return lambda: graph.embed(DIM, WALKS, LENGTH, WINDOW, epochs=1)


def fastnode2vec(matrix: sparse.csr_matrix, threads: int) -> Call:
    from fastnode2vec import Graph, Node2Vec

    edges = matrix.tocoo()
    pairs = list(zip(map(str, edges.row), map(str, edges.col), strict=True))
    graph = Graph(pairs, directed=True, weighted=False, verbose=False)

    def run() -> np.ndarray:
        model = Node2Vec(graph, DIM, LENGTH, WINDOW, workers=threads)
        model.train(epochs=WALKS, verbose=False)
        return model.wv[[str(node) for node in range(matrix.shape[0])]]

    return run


def ensmallen(matrix: sparse.csr_matrix, threads: int) -> Call:
    from ensmallen import models

    graph = _ensmallen_graph(matrix)
    options = {"walk_length": LENGTH, "iterations": WALKS, "window_size": WINDOW, "epochs": 1}
    model = models.SkipGram(embedding_size=DIM, verbose=False, **options)
    return lambda: sum(model.fit_transform(graph))


def fastfair_walks(
    matrix: sparse.csr_matrix, threads: int, p: float, q: float, rounds: int
) -> Call:
    import fastfair as ff

    graph = ff.Graph(matrix)
    return lambda: ff.random_walks(graph, rounds, LENGTH, p, q, threads=threads)


def ensmallen_walks(
    matrix: sparse.csr_matrix, threads: int, p: float, q: float, rounds: int
) -> Call:
    graph = _ensmallen_graph(matrix)
    graph.enable()  # its fastest mode
    exact = int(np.diff(matrix.indptr).max())
    options = {"return_weight": 1 / p, "explore_weight": 1 / q, "max_neighbours": exact}
    return lambda: graph.complete_walks(walk_length=LENGTH, iterations=rounds, **options)


def main(name: str, folder: str, threads: str, options: str) -> None:
    """Time the contestant on folder/graph.npz, and save its result beside it."""

    def prepare(matrix: sparse.csr_matrix) -> Call:
        return globals()[name](matrix, int(threads), **json.loads(options))

    ring = sum(sparse.eye(300, k=k, dtype=np.float32, format="csr") for k in (-2, -1, 1, 2))
    prepare(ring)()  # imports and just-in-time compilation are not timed
    call, times = prepare(sparse.csr_matrix(sparse.load_npz(Path(folder, "graph.npz")))), []
    # Very short runs go on longer: BLAS's threads spin for a while after they are started.
    while sum(times) < (1 if len(times) < 10 else 0.4):
        result = None
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    np.save(Path(folder, "result.npy"), result)
    status = Path("/proc/self/status")  # on Linux, ru_maxrss would count the parent's memory too
    if status.exists():
        peak = 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps({"seconds": min(times), "gigabytes": peak / 1e9}))


if __name__ == "__main__":
    main(*sys.argv[1:])
