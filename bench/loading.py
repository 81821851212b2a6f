"""Times `Graph` against the usual ways to load a graph: python -m bench.loading --data FOLDER."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from scipy import sparse

from bench.tables import print_header, print_row
from bench.timing import best_seconds
from fastfair.graph import Graph


def random_edges(count: int, text: bool) -> pa.Table:
    """Edges in no order among a tenth as many nodes, with ids such as user_123 if `text`."""
    ends = [pa.array(end) for end in np.random.default_rng(0).integers(0, count // 10, (2, count))]
    if text:
        ends = [pc.binary_join_element_wise("user", end.cast(pa.string()), "_") for end in ends]
    return pa.table(ends, ["source", "target"])


def with_pandas(source: Path | pd.DataFrame) -> Any:
    """read_csv, factorize and SciPy, to a symmetric matrix."""
    frame = pd.read_csv(source) if isinstance(source, Path) else source
    codes, ids = pd.factorize(pd.concat([frame["source"], frame["target"]], ignore_index=True))
    ends = tuple(codes.reshape(2, -1))
    matrix = sparse.csr_array((np.ones(len(frame), np.float32), ends), (len(ids), len(ids)))
    return matrix.maximum(matrix.T)


def with_scipy(matrix: Any) -> bool:
    """The usual test that a matrix is symmetric."""
    return (matrix != matrix.T).nnz == 0


def race(name: str, source: Any, peer: Callable[[Any], Any], repeats: int) -> None:
    ours = best_seconds(partial(Graph, source), repeats)
    theirs = best_seconds(partial(peer, source), repeats)
    print_row(name, f"{ours * 1e3:,.2f} ms", f"{theirs * 1e3:,.2f} ms", f"{theirs / ours:.1f}x")


def race_tables(edges: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "edges.csv")
        for kind in ("text", "integer"):
            table = random_edges(edges, kind == "text")
            csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))
            race(f"csv, {edges:,} edges, {kind} ids", path, with_pandas, repeats)
        race(f"data frame, {edges:,} edges, integer ids", table.to_pandas(), with_pandas, repeats)
    adjacency = Graph(table).adjacency
    race(f"matrix, {adjacency.nnz:,} entries", adjacency, with_scipy, repeats)


def race_networkx(edges: int, repeats: int) -> None:
    for kind in ("text", "integer"):
        table = random_edges(edges, kind == "text")
        graph = nx.Graph(zip(*table.to_pydict().values(), strict=True))
        race(f"networkx, {edges:,} edges, {kind} ids", graph, nx.to_scipy_sparse_array, repeats)
    nx.set_edge_attributes(graph, 1.5, "weight")
    race(f"networkx, {edges:,} edges, weighted", graph, nx.to_scipy_sparse_array, repeats)


def race_small(path: Path) -> None:
    frame = pd.read_csv(path)
    race("cora, csv", path, with_pandas, 50)
    race("cora, data frame", frame, with_pandas, 50)
    race("cora, networkx", nx.from_pandas_edgelist(frame), nx.to_scipy_sparse_array, 50)
    race("cora, matrix", Graph(frame).adjacency, with_scipy, 50)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="folder that holds cora/edges.csv")
    parser.add_argument("--edges", type=int, default=10_000_000, help="networkx gets a twentieth")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    print_header("Source", "`Graph`", "Peer", "Ratio")
    if arguments.data:
        race_small(arguments.data / "cora" / "edges.csv")
    race_networkx(arguments.edges // 20, arguments.repeats)
    race_tables(arguments.edges, arguments.repeats)


if __name__ == "__main__":
    main()
