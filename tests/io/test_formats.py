"""Formats and objects that other libraries read or make."""

import json
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from fastfair import Graph
from fastfair.attributes import read_attributes
from fastfair.io.vectors import read_vectors

TRIANGLE = {(1, 2): 1, (1, 3): 1, (2, 3): 1}
WEIGHTED = {("a", "b"): 5, ("b", "c"): 2}
LINKS = [{"source": "a", "target": "b", "value": 5}, {"source": "b", "target": "c", "value": 2}]
BACK = {"source": "b", "target": "a", "value": 5}
NODES = [{"id": name} for name in "abc"]

GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="t" for="node" attr.name="team" attr.type="string"><default>red</default></key>
<key id="w" for="edge" attr.name="weight" attr.type="double"><default>5</default></key>
<graph edgedefault="undirected"><node id="c"/><node id="b"/>
<node id="a"><data key="t">blue</data></node><edge source="a" target="b"/>
<edge source="b" target="c"><data key="w">2</data></edge></graph></graphml>"""
GEXF = """<gexf xmlns="http://www.gexf.net/1.3" version="1.3"><graph defaultedgetype="undirected">
<attributes class="node"><attribute id="0" title="team" type="string"><default>red</default>
</attribute></attributes><nodes><node id="c"/><node id="b"/>
<node id="a"><attvalues><attvalue for="0" value="blue"/></attvalues></node></nodes><edges>
<edge id="0" source="a" target="b" weight="5"/><edge id="1" source="b" target="c" weight="2"/>
</edges></graph></gexf>"""


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("g.adjlist", "# made by hand\n1 2 3\n\n2 3\n3\n", TRIANGLE),
        ("g.adjlist", "1: 2, 3\n2: [3]\n", TRIANGLE),
        ("g.adjlist", "a 1\nb {'weight': 5}\nb 1\nc {'weight': 2}\nc 0\n", WEIGHTED),
        ("g.json", '[["a", "b", 5], ["b", "c", 2]]', WEIGHTED),
        ("g.ndjson", '{"src": "2020-01-31", "dst": "a"}\n', {("2020-01-31", "a"): 1}),
        ("g.adjlist", "1.0 2.0 3.0\n2.0 3.0\n", TRIANGLE),
        ("g.net", "*Vertices 3 1\n*Edges\n1 2\n1 3\n", {(1, 2): 1, (1, 3): 1}),
        ("g.json", json.dumps({"nodes": NODES, "links": [*LINKS, BACK]}), WEIGHTED),
        ("g.jsonl", "".join(f'{{"src": {a}, "dst": {b}}}\n' for a, b in TRIANGLE), TRIANGLE),
        ("g.json", "".join(f'{{"src": {a}, "dst": {b}}}\n' for a, b in TRIANGLE), TRIANGLE),
        ("g.json", json.dumps([{"from": a, "to": b} for a, b in TRIANGLE]), TRIANGLE),
        ("g.json", json.dumps({"nodes": NODES, "links": LINKS}), WEIGHTED),
        ("g.json", json.dumps({"nodes": NODES, "edges": LINKS}, indent=1), WEIGHTED),
        ("g.net", "*Vertices 3\n*Edges\n1 2\n2 3\n3 1\n", TRIANGLE),
        ("g.net", '% x\n*vertices 3\n1 "a"\n2 "b"\n3 "c"\n*arcs\n1 2 5\n*edges\n2 3 2\n', WEIGHTED),
        (
            "g.gml",
            "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 value 7 ] ]",
            {(1, 2): 7},
        ),
    ],
)
def test_files(name, content, expected, write, edges_of):
    assert edges_of(Graph(write(content, name))) == expected


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("g.net", '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Arcslist\n1 2 3\n', "Pajek"),
        ("g.net", '*Vertices 3\n1 "a"\n2 "a"\n3 "c"\n*Edges\n1 3\n', "distinct"),
        ("g.json", json.dumps({"nodes": NODES, "links": [{"source": 0, "target": 1}]}), "other"),
        ("g.json", '{"a": ["b", "c"], "b": ["c"]}', "hashable"),
    ],
)
def test_what_the_library_would_misread_is_refused(name, content, cause, write):
    with pytest.raises(ValueError, match=cause):
        Graph(write(content, name))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.graphml", GRAPHML),
        ("g.graphml", re.sub('for="[a-z]+"', 'for="all"', GRAPHML)),
        ("g.graphml", re.sub(' for="[a-z]+"', "", GRAPHML)),
        ("g.gexf", GEXF),
    ],
)
def test_declared_defaults_count(name, content, write, edges_of):
    graph = Graph(write(content, name))
    assert edges_of(graph) == WEIGHTED
    assert graph.column("team").tolist() == ["blue", "red", "red"]


def test_an_adjacency_list_of_users_and_items(write):
    graph = Graph(write("0 0 1\n1 1\n", "train.txt"), bipartite=True, format="adjlist")
    assert (graph.ids.tolist(), graph.sides.tolist()) == ([0, 1, 0, 1], [0, 0, 1, 1])
    assert graph.edge_count == 3


@pytest.mark.parametrize("name", ["network", "adj", "Problem"])
def test_matlab_files(name, tmp_path):
    matrix = sparse.csc_array(nx.to_numpy_array(nx.path_graph(5)))
    content = {name: {"A": matrix} if name == "Problem" else matrix, "group": np.ones((5, 2))}
    io.savemat(tmp_path / "g.mat", content)
    assert (Graph(tmp_path / "g.mat").adjacency != matrix).nnz == 0


@pytest.mark.parametrize("options", [{"do_compression": True}, {"format": "4"}])
def test_packed_and_old_matlab_files(options, tmp_path):
    io.savemat(tmp_path / "g.mat", {"A": sparse.csc_array(1 - np.eye(5))}, **options)
    assert Graph(tmp_path / "g.mat").edge_count == 10


def test_a_small_adjacency_frame_is_no_list_of_edges():
    with pytest.raises(ValueError, match="adjacency matrix"):
        Graph(nx.to_pandas_adjacency(nx.Graph([("a", "b", {"weight": 2.5}), ("b", "c")])))


def test_a_weight_on_a_late_edge_of_a_file_is_found(tmp_path):
    network = nx.path_graph(60)
    network.edges[58, 59]["value"] = 9
    nx.write_gml(network, tmp_path / "g.gml")
    assert Graph(tmp_path / "g.gml").adjacency.max() == 9


def test_an_array_of_triples_is_no_weighted_graph():
    triples = np.random.default_rng(0).integers(1, [200, 5, 200], (600, 3))
    with pytest.raises(ValueError, match="triples"):
        Graph(triples)
    assert Graph(triples, weight=2).adjacency.max() > 100
    assert Graph(triples[:, [0, 2, 1]]).edge_count > 500


def test_a_folder_of_parquet_files(tmp_path, edges_of):
    frame = pd.DataFrame({"src": [1, 2, 3], "dst": [2, 3, 1], "day": [7, 8, 7]})
    frame.to_parquet(tmp_path / "edges", partition_cols=["day"])
    (tmp_path / "edges" / "_SUCCESS").touch()
    assert edges_of(Graph(tmp_path / "edges")) == TRIANGLE


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiDiGraph])
def test_networkx_views_of_edges(kind, edges_of):
    network = kind([("a", "b", {"weight": 5}), ("b", "c", {"weight": 2})])
    for view in network.edges, list(network.edges(data=True)), network.edges(data="weight"):
        assert edges_of(Graph(view)) == WEIGHTED


def test_tensors(edges_of):
    torch = pytest.importorskip("torch")
    dense = torch.tensor([[0, 2, 0], [0, 0, 0.5], [0, 0, 0]], dtype=torch.bfloat16)
    for tensor in dense.to_sparse(), dense.float().to_sparse().requires_grad_():
        assert edges_of(Graph(tensor)) == {(0, 1): 2, (1, 2): 0.5}
    for tensor in dense, dense.to_sparse():
        assert read_vectors(tensor)[1].tolist() == dense.tolist()
    assert read_attributes(dense[:, 1], 3)[0].values.tolist() == [1, 0, 0]


@pytest.fixture
def shop():
    """Three users, the last without edges, and two items."""
    torch = pytest.importorskip("torch")
    data = pytest.importorskip("torch_geometric.data").HeteroData()
    data["user"].x, data["item"].x = torch.ones(3, 2), torch.ones(2, 2)
    data["user"].sex = torch.tensor([0, 1, 0])
    data["user", "buys", "item"].edge_index = ends = torch.tensor([[0, 1, 1], [0, 0, 1]])
    data["item", "rev_buys", "user"].edge_index = ends.flip(0)
    return data


def test_geometric_data_with_two_kinds_of_node(shop):
    pair = type(shop.to_homogeneous())(
        x_s=shop["user"].x, x_t=shop["item"].x, edge_index=shop["buys"].edge_index
    )
    for data in shop, shop.to_homogeneous(), pair:
        graph = Graph(data, bipartite=True)
        assert graph.sides.tolist() == [0, 0, 0, 1, 1]
        assert graph.adjacency[:3, 3:].toarray().tolist() == [[1, 0], [1, 1], [0, 0]]
    for graph in Graph(shop, bipartite=True), Graph(shop.to_homogeneous()):
        assert read_attributes("sex", graph)[0].values.tolist() == [0, 1, 0, -1, -1]
    for data in shop, pair:
        with pytest.raises(ValueError, match="bipartite=True"):
            Graph(data)


@pytest.mark.parametrize("key", ["weight", "edge_attr"])
def test_geometric_weights(key, edges_of):
    torch = pytest.importorskip("torch")
    data = pytest.importorskip("torch_geometric.data").Data(num_nodes=3)
    data.edge_index, data[key] = torch.tensor([[0, 1], [1, 2]]), torch.tensor([[5.0], [2.0]])
    assert edges_of(Graph(data)) == {(0, 1): 5, (1, 2): 2}
    data = type(data)(edge_index=data.edge_index, edge_attr=torch.ones(2, 4), num_nodes=3)
    assert "not read: 'edge_attr'" in Graph(data).summary()
