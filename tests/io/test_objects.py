import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

from fastfair import Graph

ROWS = [(10, 2, 1.5), (2, 7, 2.0), (7, 10, 3.0), (7, 30, 0.5)]
FRAME = pd.DataFrame(ROWS, columns=["source", "target", "weight"])
EXPECTED = {(2, 7): 2, (2, 10): 1.5, (7, 10): 3, (7, 30): 0.5}


@pytest.mark.parametrize(
    "source",
    [
        ROWS,
        np.array(ROWS),
        FRAME,
        FRAME.iloc[::-1, ::-1],
        FRAME.set_index(["source", "target"]),
        FRAME.astype({"source": "Int32", "target": "category"}),
        FRAME.astype(float),
        FRAME.astype(object),
        pd.DataFrame(ROWS),
        pl.DataFrame(FRAME.to_dict("list")),
        pl.LazyFrame(FRAME.to_dict("list")),
        pa.table(FRAME),
        pa.concat_tables([pa.table(FRAME)[:1], pa.table(FRAME)[1:]]),
    ],
)
def test_one_graph_through_every_interface(source, edges_of):
    graph = Graph(source)
    assert graph.ids.dtype == np.int64
    assert graph.ids.tolist() == [2, 7, 10, 30]
    assert edges_of(graph) == EXPECTED


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.DataFrame, lambda ends: list(zip(*ends.values(), strict=True))]
)
def test_text_ids_keep_their_type_and_sort_as_in_a_file(convert):
    assert Graph(convert({"u": ["10", "9"], "v": ["9", "1"]})).ids.tolist() == ["1", "9", "10"]
    assert Graph(convert({"u": ["é", "b"], "v": ["b", "B"]})).ids.tolist() == ["B", "b", "é"]


def test_table_files(tmp_path, edges_of):
    parquet.write_table(pa.table(FRAME.iloc[[2, 0, 1, 3]]), tmp_path / "a.parquet")
    feather.write_feather(FRAME, tmp_path / "a.feather")
    for name in ("a.parquet", "a.feather"):
        assert edges_of(Graph(tmp_path / name)) == EXPECTED


def test_odd_columns_of_ids(edges_of):
    assert edges_of(Graph(pd.DataFrame({"u": [1], "v": ["x"]}))) == {("1", "x"): 1}
    assert edges_of(Graph(pd.DataFrame({"u": [(0, 1)], "v": [(0, 2)]}))) == {((0, 1), (0, 2)): 1}
    assert Graph(np.array([[2**64 - 1, 1]], np.uint64)).ids.tolist() == [1, 2**64 - 1]
    for gap in (["a", None], [1, np.nan], pd.array([1, None]), ["a", " "], [(1,), None]):
        with pytest.raises(ValueError, match="row 1: a node id is missing"):
            Graph(pd.DataFrame({"u": [1, 2], "v": gap}))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_networkx_agrees_with_its_own_conversion(kind):
    nodes = [3, "3", (0, 1), frozenset("ab"), 0, -1, 2**70, 2.5, "alone"]
    rng = np.random.default_rng(0)
    network = kind()
    network.add_nodes_from(nodes)
    for one, other, weight in rng.integers(0, 8, (30, 3)):
        network.add_edge(nodes[one], nodes[other], **({"weight": weight} if weight else {}))
    for view in (network, network.subgraph(nodes[1:])):
        graph = Graph(view, directed=True)
        assert graph.ids.tolist() == list(view)
        np.testing.assert_array_equal(graph.adjacency.toarray(), nx.to_numpy_array(view))


def test_networkx_attributes_and_weights():
    club = nx.karate_club_graph()
    graph = Graph(club, {"id": range(33, -1, -1), "rank": range(34)})
    assert graph.column("club").tolist() == [name for _, name in club.nodes(data="club")]
    assert graph.column("rank")[0] == 33
    assert graph.adjacency.max() == 7
    assert Graph(club, weight=False).adjacency.max() == 1
    with pytest.raises(ValueError, match="'cost'"):
        Graph(club, weight="cost")
    for weight in (-1, float("nan"), "heavy"):
        with pytest.raises(ValueError, match="edge 'a', 'b'"):
            Graph(nx.Graph([("a", "b", {"weight": weight})]))


def test_networkx_sides():
    assert Graph(nx.complete_bipartite_graph(1, 2), bipartite=True).sides.tolist() == [0, 1, 1]
    assert Graph(nx.DiGraph([("u", "i"), ("v", "i")]), bipartite=True).sides.tolist() == [0, 1, 0]
    for network in (nx.path_graph(3), nx.DiGraph([(0, 1), (1, 2)])):
        with pytest.raises(ValueError, match="bipartite"):
            Graph(network, bipartite=True)


@pytest.mark.parametrize("suffix", ["graphml", "gml", "gexf"])
def test_network_files(suffix, tmp_path, edges_of):
    network = nx.Graph()
    network.add_weighted_edges_from(ROWS)
    nx.set_node_attributes(network, {10: "a", 2: "b", 7: "c"}, "team")
    getattr(nx, f"write_{suffix}")(network, tmp_path / f"a.{suffix}.gz")
    graph = Graph(tmp_path / f"a.{suffix}.gz")
    assert edges_of(graph) == EXPECTED
    assert graph.column("team").tolist() == ["b", "c", "a", None]


def test_gml_with_undeclared_repeats_and_no_labels(write, edges_of):
    edge = "edge [ source 1 target 2 ] "
    content = f'Creator "x"\ngraph [ node [ id 1 ] node [ id 2 ] {edge * 2}]'
    assert edges_of(Graph(write(content, "a.gml"))) == {(1, 2): 1}


def test_pytorch_geometric(edges_of):
    torch = pytest.importorskip("torch")
    geometric = pytest.importorskip("torch_geometric.data")
    ends = torch.tensor([[0, 1, 1], [1, 0, 2]])
    weights = torch.tensor([2.0, 2.0, 3.0], requires_grad=True)
    data = geometric.Data(torch.eye(4), ends, edge_weight=weights, sens=torch.tensor([0, 1, 1, 0]))
    graph = Graph(data)
    assert edges_of(graph) == {(0, 1): 2, (1, 2): 3}
    assert "4 nodes, 2 undirected weighted edges, 0 merged repeats" in graph.summary()
    assert graph.column("sens").tolist() == [0, 1, 1, 0]
    assert graph.column("x").shape == (4, 4)
    assert edges_of(Graph(ends)) == {(0, 1): 1, (1, 2): 1}
    for bad in (geometric.Data(edge_index=ends, num_nodes=2), geometric.HeteroData()):
        with pytest.raises(ValueError, match="edge_index"):
            Graph(bad)
