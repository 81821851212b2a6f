import pickle
import subprocess
import sys

import numpy as np
import psutil
import pyarrow as pa
import pytest
from scipy import sparse

from fastfair.graph import Graph, as_graph


def test_the_summary_counts_what_was_read():
    edges = [(1, 2), (2, 1), (1, 2), (2, 3), (4, 4)]
    nodes = {"id": [1, 2, 3, 9], "x": [0, 1, 0, 1]}
    assert Graph(edges, nodes).summary() == (
        "5 nodes, 3 undirected edges, 2 merged repeats, 1 self-loop, 2 isolated nodes\n"
        "Node table joined by 'id'."
    )
    assert "4 directed edges, 1 merged repeat," in Graph(edges, directed=True).summary()


def test_the_summary_tells_of_unread_columns_and_look_alike_ids():
    summary = Graph(pa.table({"src": ["Zo\xeb"], "dst": ["Zoe\u0308"], "rating": [5]})).summary()
    assert "Edges from 'src' to 'dst', with no weights" in summary
    assert "Columns not read: 'rating'" in summary
    assert "look alike, and differ only in Unicode form, are one: 1" in summary
    assert "['BO', 'Bo']" in Graph(pa.table({"src": ["Bo"], "dst": ["BO"]})).summary()


@pytest.mark.parametrize("directed", [False, True])
def test_isolated_means_no_edge_with_another_node(directed):
    graph = Graph([(0, 1, 1), (1, 1, 1), (2, 2, 1), (3, 0, 0)], directed=directed)
    assert graph.isolated.tolist() == [False, False, True, True]
    assert graph.adjacency.data.all()


def test_the_order_of_the_edges_changes_nothing():
    rng = np.random.default_rng(0)
    edges = rng.integers(0, 50, (200, 2)) * 10**12
    one, other = Graph(edges), Graph(rng.permutation(edges).T[::-1])
    np.testing.assert_array_equal(one.ids, other.ids)
    assert (one.adjacency != other.adjacency).nnz == 0


def test_a_star_of_many_leaves():
    leaves = np.arange(1, 100_001)
    graph = Graph(np.column_stack([np.zeros_like(leaves), leaves]))
    assert np.diff(graph.adjacency.indptr).tolist() == [100_000] + [1] * 100_000


def test_a_graph_is_a_source_and_survives_pickling():
    graph = Graph([("a", "b", 2)], {"id": ["b", "a"], "x": [1, 2]})
    assert as_graph(graph) is graph
    more = pickle.loads(pickle.dumps(Graph(graph, {"id": ["a", "b", "c"], "y": [3, 4, 5]})))
    assert more.adjacency[0, 1] == 2
    np.testing.assert_array_equal(more.column("x"), [2, 1, np.nan])
    assert (graph.column_names, more.column_names) == (["x"], ["x", "y"])


def test_a_graph_too_large_for_memory_is_refused(monkeypatch):
    small = psutil.virtual_memory()._replace(available=10**9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: small)
    with pytest.raises(ValueError, match="GB"):
        Graph(sparse.coo_array((10**9, 10**9)))


def test_libraries_load_only_when_a_source_needs_them(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target,weight\na,b,1.5\nb,c,2\n")
    (tmp_path / "nodes.csv").write_text("id,x,y\na,f,1\nb,m,\nc,,2.5\n")
    program = """
import sys, scipy.sparse
from fastfair.attributes import Graph, read_attributes
read_attributes([0, 1], Graph(scipy.sparse.eye_array(2, format="csr")))
assert "pyarrow" not in sys.modules
read_attributes(["x", "y"], Graph(sys.argv[1] + "/edges.csv", sys.argv[1] + "/nodes.csv"))
assert not {"pandas", "networkx", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)
