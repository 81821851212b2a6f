"""Graph filters: which method to pick, speed beside dense and sparse eigensolvers, and scale.

python -m bench.filters --data FOLDER [--parts methods unknown pokec million product]
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from operator import matmul
from pathlib import Path

import numpy as np
from numpy.polynomial.chebyshev import chebval
from scipy import sparse
from scipy.sparse.linalg import eigsh

import fastfair as ff
from bench.classification_data import load
from bench.graphs import real_graph
from bench.tables import print_header, print_row
from bench.timing import best_seconds
from fastfair.spectral import SparseProduct, normalized_adjacency
from fastfair.synthetic import planted_graph

METHODS = ("exact", "lp", "polynomial")
GRAPHS = ("pokec_z", "pokec_n", "bail", "credit", "german", "nba")
SPLITS = 5
AT_SCALE = {
    "exact": (2, {"method": "exact"}),
    "polynomial": (2, {"method": "polynomial"}),
    "lp, remove=3": (2, {"remove": 3}),
    "lp, remove=64": (2, {"remove": 64}),
    "lp, remove=3, four groups": (4, {"remove": 3}),
}


def methods(data: Path) -> None:
    """Logistic regression on the poster's Ahat H X: rho left / AUC / parity gap, in percent."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import scale

    print_header("Graph", "No filter", *METHODS)
    table = []
    for name in GRAPHS:
        problem = load(data, name)
        aggregate = normalized_adjacency(problem.graph.adjacency, self_loops=True)
        features = scale(problem.features.astype(np.float64))
        designs = [
            ff.design_filter(problem.graph, problem.groups, method, self_loops=True)
            for method in METHODS
        ]
        cells = []
        for h in [None, *designs]:
            x = scale(aggregate @ (features if h is None else h @ features))
            results = []
            for seed in range(SPLITS):
                train, *rest = problem.split(seed)
                test = np.concatenate(rest)
                model = LogisticRegression(solver="newton-cholesky", class_weight="balanced")
                scores = model.fit(x[train], problem.labels[train]).predict_proba(x)
                found = problem.audit(scores, test)
                results.append([1 if h is None else h.bias_left, found.auc, found.parity.value])
            cells.append(100 * np.mean(results, axis=0))
        table.append(cells)
        print_row(name, *("{:.0f} / {:.1f} / {:.1f}".format(*cell) for cell in cells))
    means = np.mean(table, axis=0)
    print_row("mean", *("{:.0f} / {:.1f} / {:.1f}".format(*cell) for cell in means))


def unknown(data: Path) -> None:
    """Among nodes whose attribute was withheld, the gap in aggregated means that "exact" leaves."""
    from sklearn.preprocessing import scale

    print_header("Graph", "20% known", "60% known")
    for name in GRAPHS:
        problem = load(data, name)
        aggregate = normalized_adjacency(problem.graph.adjacency, self_loops=True)
        features, groups, left = scale(problem.features.astype(np.float64)), problem.groups, []
        for share in (0.2, 0.6):
            known = np.random.default_rng(0).random(len(groups)) < share
            h = ff.design_filter(problem.graph, np.where(known, groups, np.nan), self_loops=True)
            contrast = aggregate @ np.where(known, 0, groups - groups[~known].mean())
            left.append(
                np.linalg.norm(h @ contrast @ features) / np.linalg.norm(contrast @ features)
            )
        print_row(name, *(f"{share:.0%}" for share in left))


def pokec(data: Path) -> None:
    """The whole design, from the adjacency matrix, against the solvers' calls alone."""
    print_header(
        "Graph", "lp", "eigh", "eigsh, given k", "Gap to the dense design", "Bound: Ritz, dense",
        "Polynomial on the true spectrum: least, most, mean",
    )  # fmt: skip
    for name in ("pokec_z", "pokec_n"):
        graph = real_graph(data, name)
        groups = graph.column("region").astype(np.int64)
        design = partial(ff.design_filter, graph.adjacency, groups, "lp", remove=3)
        ours, h = best_seconds(design, 9), design()
        aggregate = normalized_adjacency(graph.adjacency)
        matrix = aggregate.toarray()
        start = time.perf_counter()
        values, vectors = np.linalg.eigh(matrix)
        dense = time.perf_counter() - start

        weights = np.abs(vectors.T @ (2 * (groups - groups.mean())) * values)
        heaviest = np.argsort(-weights)[:3]
        basis = vectors[:, heaviest]
        gap = np.linalg.norm(h @ basis, 2)  # equals |H - dense H| for projections of one rank
        bound = np.sqrt(len(values)) * (weights.sum() - weights[heaviest].sum())
        # eigsh finds the top k eigenpairs, and gets for free the least k that includes the three.
        k = len(values) - heaviest.min()
        arpack = best_seconds(partial(eigsh, aggregate, k, which="LA", tol=1e-9), 5)
        polynomial = ff.design_filter(graph, groups, "polynomial", keep=0.9)
        response = chebval(values, polynomial.operator.coefficients)
        print_row(
            name,
            f"{1e3 * ours:.0f} ms" + ("" if h.converged else ", approximate"),
            f"{dense:.1f} s ({dense / ours:,.0f}x)",
            f"{1e3 * arpack:.0f} ms ({arpack / ours:.1f}x, k={k})",
            f"{gap:.0e}",
            f"{h.bias_bound:,.0f}, {bound:,.0f}",
            f"{response.min():.1e}, {response.max():.9f}, {response.mean():.4f}",
        )


def _generate(folder: Path, groups: int) -> None:
    graph = planted_graph(10**6, degree=20.25, groups=[1] * groups)
    sparse.save_npz(folder / f"{groups}.npz", graph.adjacency, compressed=False)
    np.save(folder / f"{groups}.npy", graph.groups)


def _design_at_scale(folder: Path, name: str) -> tuple[str, ...]:
    groups, settings = AT_SCALE[name]
    adjacency, values = sparse.load_npz(folder / f"{groups}.npz"), np.load(folder / f"{groups}.npy")
    signal = np.random.default_rng(0).random(len(values))
    unit = best_seconds(partial(matmul, normalized_adjacency(adjacency), signal), 5)
    start = time.perf_counter()
    h = ff.design_filter(adjacency, values, **settings)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    status = {None: "", True: ", converged", False: ", approximate"}[h.converged]
    return (
        name,
        f"{adjacency.nnz // 2:,}",
        f"{seconds:.1f}",
        f"{seconds / unit:.0f}",
        f"{peak / 1e9:.2f} GB",
        f"{h.bias_left:.1%}{status}",
    )


def million(_: Path) -> None:
    """Each design in a process of its own, whose peak memory includes the graph."""
    print_header("Design", "Edges", "Seconds", "SciPy products", "Peak memory", "rho left")
    context = multiprocessing.get_context("forkserver")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool,
    ):
        list(pool.map(partial(_generate, Path(folder)), {count for count, _ in AT_SCALE.values()}))
        for row in pool.map(partial(_design_at_scale, Path(folder)), AT_SCALE):
            print_row(*row)


def product(_: Path) -> None:
    """How many times as fast as SciPy's the float32 sparse product is."""
    widths = (1, 16, 128)
    print_header("Nodes", *(f"Width {width}" for width in widths))
    for nodes, repeats in ((10_000, 20), (300_000, 3)):
        matrix = normalized_adjacency(planted_graph(nodes).adjacency, dtype=np.float32)
        ratios = []
        for width in widths:
            block = np.random.default_rng(0).random((nodes, width), np.float32)
            theirs, ours = (
                best_seconds(partial(matmul, side, block), repeats)
                for side in (matrix, SparseProduct(matrix))
            )
            ratios.append(f"{theirs / ours:.1f}x")
        print_row(f"{nodes:,}", *ratios)


def main() -> None:
    parts = {part.__name__: part for part in (methods, unknown, pokec, million, product)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
