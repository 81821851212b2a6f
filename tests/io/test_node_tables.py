import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastfair import Graph, NodeTable
from fastfair.attributes import read_attributes
from fastfair.io.node_tables import listed_nodes

PATH = [(1, 2), (2, 3), (3, 1000)]


def groups(graph, spec):
    (attribute,) = read_attributes(spec, graph)
    return [attribute.groups[code].lower() if code >= 0 else None for code in attribute.values]


def test_order_strays_case_padding_and_blanks(write):
    nodes = write("Id,Team\nzed,RED\ncy,\nbo, red\nann,Blue \n", "nodes.csv")
    graph = Graph([("ann", "bo"), ("bo", "cy")], nodes)
    assert graph.ids.tolist() == ["ann", "bo", "cy", "zed"]
    assert groups(graph, "team") == ["blue", "red", None, "red"]
    assert graph.ids[graph.isolated].tolist() == ["zed"]


@pytest.mark.parametrize(
    "content",
    [
        "node,team\n1000,\n3,a\n2,b\n1,a\n",
        "team;ID\na;3\nb;2\nA.;1\n;1000\n",
        "team,member\na,3\nb,2\na,1\nN/A,1000\n",
        ",member,team\n0,3,a\n1,2,b\n2,1,a\n3,1000,NA\n",
        "Members, May\n\nnode,team\n1,a\n2,b\n3,a\n1000\n",
        "# node team\n1 a\n2 b\n3 a\n",
        "node,team\n1.0,a\n2.0,b\n3.0,a\n",
        "node,team\n1,a\n2,b\n3,a\n1,A\n",
        'node,note,team\n1,"two\n# lines",a\n2,5" disk,b\n3,,a\n',
    ],
)
def test_spellings_of_one_node_table(content, write):
    graph = Graph(PATH, write(content, "nodes.csv"))
    assert graph.ids.tolist() == [1, 2, 3, 1000]
    assert groups(graph, "team") == ["a", "b", "a", None]


def test_a_value_that_is_a_usual_name_does_not_make_a_header(write):
    nodes = write("who,job title\na,chief of staff\nb,node\n", "nodes.csv")
    assert groups(Graph([("a", "b")], nodes), "job title") == ["chief of staff", "node"]


def test_a_table_without_a_header_keeps_its_first_row(write):
    graph = Graph(PATH, write("1 a\n2 b\n3 a\n", "labels.txt"))
    assert groups(graph, "column 1") == ["a", "b", "a", None]


@pytest.mark.parametrize(
    "table",
    [
        {"node": [3, 2, 1], "team": ["a", "b", "a"]},
        pl.DataFrame({"team": ["a", "b", "a"], "who": [3, 2, 1]}),
        pd.DataFrame({"who": [3, 2, 1], "team": pd.Categorical(["a", "b", "a"])}),
        pd.DataFrame({"team": ["a", "b", "a", None]}, index=[3, 2, 1, 1000]),
        pd.DataFrame({"who": ["3", "2", "1"], "team": ["a", "b", "a"]}).set_index("who"),
    ],
)
def test_frames(table):
    assert groups(Graph(PATH, table), "team") == ["a", "b", "a", None]


def test_row_numbers_are_ids_only_if_they_cover_the_nodes():
    frame = pd.DataFrame({"team": list("abab")})
    assert groups(Graph([(0, 1), (2, 3)], frame), "team") == list("abab")
    with pytest.raises(ValueError, match="no one column is clearly the ids"):
        Graph([(1, 2), (3, 4)], frame)


def test_two_columns_that_could_be_the_ids():
    frame = pd.DataFrame({"team": list("aab"), "rank": [2, 0, 1]})
    with pytest.raises(ValueError, match="id_column"):
        Graph([(0, 1), (1, 2)], frame)
    assert groups(Graph([(0, 1), (1, 2)], frame, id_column="rank"), "team") == list("aba")


def test_strays_take_their_place_in_the_order(write, edges_of):
    graph = Graph(PATH, write("id,x\n1,a\n2,a\n3,b\n7,b\n", "nodes.csv"))
    assert graph.ids.tolist() == [1, 2, 3, 7, 1000]
    assert edges_of(graph) == dict.fromkeys(PATH, 1)
    graph = Graph(PATH, write("id,x\n1,a\n2,a\n3,b\nz,c\n", "nodes.csv"))
    assert graph.ids.tolist() == ["1", "1000", "2", "3", "z"]
    assert groups(graph, "x") == ["a", None, "a", "b", "c"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,team\nu1,a\nu2,b\n", r"match none.*'u1', 'u2'.*1, 2, 3"),
        ("id,team\n1,a\n7,b\n8,a\n9,b\n", r"only 1 .*7, 8, 9.*1, 2, 3"),
        ('id,team\n1,a\n2,b\n3,a\n"1,000",b\n', "'1,000' where the graph has 1000"),
        ("id,team\n1,a\n2,b\n3,a\n1,b\n", "node 1 two values"),
        ("id,team\n1,a\n2,b\n3,a\nTotal,3\n", "line 5"),
        ("id,team\n-,(name)\n1,a\n2,b\n3,a\n", "line 2"),
        ("id,team\n1,a\n,b\n3,a\n", "line 3"),
        ('id,team\n1,a\n2,"b\n3,a\n', "quotation"),
        ("id,team,Team \n1,a,b\n2,b,a\n", "2 columns"),
        ("id,party\n1,a\n2,b\n", "no column 'TEAM'; it has 'party'"),
        ("id,team\n", "no nodes"),
    ],
)
def test_refusals(content, message, write):
    with pytest.raises(ValueError, match=message):
        groups(Graph(PATH, write(content, "nodes.csv")), "TEAM")


def test_columns_of_numbers_and_codes(write):
    content = "id;pay;zip;land\n1;1.200,5;01067;NA\n2;$3;10115;EU\n3;#N/A;01067;EU\n"
    graph = Graph(PATH, write(content, "nodes.csv"))
    np.testing.assert_array_equal(graph.column("pay"), [1200.5, 3, np.nan, np.nan])
    assert groups(graph, "zip") == ["01067", "10115", "01067", None]
    assert groups(graph, "land") == ["na", "eu", "eu", None]


def test_a_matrix_takes_no_ids_beyond_its_rows():
    matrix = Graph([(0, 1), (1, 2)]).adjacency
    assert groups(Graph(matrix, {"id": [2, 0, 1], "x": list("abc")}), "x") == list("bca")
    with pytest.raises(ValueError, match="numbered from 0"):
        Graph(matrix, {"id": [1, 2, 3], "x": list("abc")})


@pytest.fixture
def ratings(write):
    return write("user_id,movie_id,rating\n1,1,5\n1,2,3\n2,2,4\n2,3,1\n")


def test_sides_have_separate_ids(ratings):
    graph = Graph(ratings, bipartite=True, weight="rating")
    assert graph.ids.tolist() == [1, 2, 1, 2, 3]
    assert graph.sides.tolist() == [0, 0, 1, 1, 1]
    assert graph.adjacency[graph.index.row(("user", 2)), graph.index.row(3)] == 1
    assert graph.adjacency[graph.index.row(1, "movie"), graph.index.row(1, "source")] == 5
    assert "5 nodes (2 user, 3 movie)" in graph.summary()
    assert "bipartite=True" in Graph(ratings).summary()


@pytest.mark.parametrize(
    "nodes",
    [
        {"userId": [2, 1], "sex": ["m", "f"]},
        {"id": [2, 1], "sex": ["m", "f"]},
        {"user": {"id": [2, 1], "sex": ["m", "f"]}, "target": {"id": [1], "year": [1990]}},
        {"id": [1, 2, 1], "side": ["user", "user", "movie"], "sex": ["f", "m", None]},
    ],
)
def test_an_attribute_of_one_side_is_not_unknown_on_the_other(nodes, ratings):
    graph = Graph(ratings, nodes, bipartite=True)
    assert groups(graph, "sex") == ["f", "m", None, None, None]
    attributes = read_attributes("sex", graph)
    assert attributes[0].applies.tolist() == [True, True, False, False, False]
    assert not attributes.unknown.any()


@pytest.mark.parametrize(
    "spec",
    [
        {"movie": {1: "x", 3: "y"}},
        {("target", 1): "x", ("movie", 3): "y"},
        {"target": ["x", None, "y"]},
        ["x", None, "y"],
        pd.Series(["x", "y"], pd.Index([1, 3], name="movie_id")),
    ],
)
def test_mappings_name_their_side(spec, ratings):
    graph = Graph(ratings, bipartite=True)
    assert groups(graph, spec) == [None, None, "x", None, "y"]
    assert read_attributes(spec, graph).unknown.tolist() == [False, False, False, True, False]


def test_ids_that_fit_either_side_are_refused(ratings):
    with pytest.raises(ValueError, match="both sides"):
        read_attributes({1: "x", 3: "y"}, Graph(ratings, bipartite=True))


def test_a_stray_joins_the_side_of_its_table(ratings):
    graph = Graph(ratings, {"user": [1, 2, 3], "sex": list("fmf")}, bipartite=True)
    assert graph.ids.tolist() == [1, 2, 3, 1, 2, 3]
    assert graph.isolated.tolist() == [False, False, True, False, False, False]
    assert groups(graph, "sex") == ["f", "m", "f", None, None, None]


def test_a_stray_takes_no_values_from_its_namesake_on_the_other_side():
    network = nx.DiGraph([("ann", "x"), ("bo", "y")])
    nx.set_node_attributes(network, {"ann": 30, "bo": 40, "x": 1, "y": 2}, "age")
    users = {"source": ["ann", "bo", "x", "y"], "sex": list("fmfm")}
    graph = Graph(network, users, bipartite=True)
    assert graph.ids.tolist() == ["ann", "x", "bo", "y", "x", "y"]
    assert graph.column("age").tolist() == [30, 1, 40, 2, None, None]


def test_the_nodes_of_a_table_that_stands_alone(write):
    assert listed_nodes(write("Scores\n\nn;id\n3;1.10\n4;1.1\n")).ids.tolist() == ["1.10", "1.1"]
    assert listed_nodes(write(",who,x\n0,a,0.5\n1,b,1\n")).ids.tolist() == ["a", "b"]
    assert listed_nodes(pd.DataFrame({"x": [1.0]}, index=["a"])).ids.tolist() == ["a"]


@pytest.mark.parametrize("name", [None, "id"])
def test_evenly_spaced_ids_in_the_metadata_of_a_parquet_file(tmp_path, name):
    pd.DataFrame({"team": list("xyz")}, pd.RangeIndex(10, 40, 10, name=name)).to_parquet(
        tmp_path / "nodes.parquet"
    )
    graph = Graph([(30, 20), (20, 10)], nodes=tmp_path / "nodes.parquet")
    assert graph.column("team").tolist() == list("xyz")


RING = [(node, (node + 1) % 6) for node in range(6)]
RANKED = {"sex": list("fffmmm"), "rank": [5, 3, 4, 0, 2, 1]}


@pytest.mark.parametrize("order", [["sex", "rank"], ["rank", "sex"], ["sex"]])
def test_a_table_without_ids_joins_by_row_only_on_request(order, tmp_path):
    pd.DataFrame(RANKED)[order].to_csv(path := tmp_path / "nodes.csv", index=False)
    with pytest.raises(ValueError, match="id_column=False"):
        Graph(RING, path)
    graph = Graph(RING, path, id_column=False)
    assert groups(graph, "sex") == RANKED["sex"]
    assert "joined by row" in graph.summary()
    by_row = read_attributes("sex", 6, nodes=NodeTable(path, id_column=False))
    assert by_row[0].values.tolist() == [0, 0, 0, 1, 1, 1]


def test_rows_beyond_the_edges_are_isolated_nodes_only_if_ids_count_from_0():
    graph = Graph([(0, 2), (2, 3)], RANKED, id_column=False)
    assert graph.isolated.tolist() == [False, True, False, False, True, True]
    assert groups(graph, "sex") == RANKED["sex"]
    with pytest.raises(ValueError, match="6 rows"):
        Graph([(1, 2), (2, 3)], RANKED, id_column=False)


def test_a_table_that_counts_from_1_does_not_fit_edges_that_count_from_0():
    with pytest.raises(ValueError, match="id 6, but the nodes run from 0 to 5"):
        Graph(RING, {"id": range(1, 7), "sex": RANKED["sex"]})


def test_the_frame_of_a_bare_array_goes_by_position():
    shuffled = pd.DataFrame({"sex": RANKED["sex"]}, RANKED["rank"])
    assert read_attributes("sex", 6, nodes=shuffled)[0].values.tolist() == [0, 0, 0, 1, 1, 1]


def test_an_index_in_the_metadata_is_not_trusted_once_rows_may_have_moved(tmp_path):
    frame = pd.DataFrame({"sex": list("fmmffm"), "x": 1.5}).rename_axis("id")
    frame.to_parquet(tmp_path / "nodes", partition_cols=["sex"])
    for moved in tmp_path / "nodes", pa.table(frame).sort_by("sex"):
        with pytest.raises(ValueError, match="id_column"):
            Graph(RING, moved)


@pytest.mark.parametrize(
    "nodes",
    [
        "id,age,sex\n1,31.5,-1\n2,refused,0\n3,0,1\n",
        {"id": [1, 2, 3], "age": [31.5, 0, 0], "sex": [-1.0, 0, 1]},
    ],
)
def test_values_that_mean_unknown(nodes, write):
    nodes = write(nodes) if isinstance(nodes, str) else nodes
    unknown = {"Age": [0, "Refused"], "sex": -1}
    graph = Graph(PATH, nodes, unknown=unknown)
    np.testing.assert_array_equal(graph.column("age"), [31.5, np.nan, np.nan, np.nan])
    assert groups(graph, "sex") == [None, "0", "1", None]
    assert groups(Graph(PATH, nodes, unknown=-1), "sex") == [None, "0", "1", None]
    assert groups(Graph(PATH, nodes), "sex") == ["-1", "0", "1", None]
    (sex,) = read_attributes("sex", [1, 2, 3], nodes=NodeTable(nodes, unknown=unknown))
    assert sex.unknown.tolist() == [True, False, False]
    with pytest.raises(ValueError, match="no column 'gender'"):
        Graph(PATH, nodes, unknown={"gender": -1}).column("sex")


def test_categorical_columns_of_every_library():
    teams = ["x", "y", None, "x"]
    ids = [1, 2, 3, 1000]
    for nodes in (
        pl.DataFrame({"id": ids, "team": pl.Series(teams, dtype=pl.Categorical)}),
        pl.DataFrame({"id": ids, "team": pl.Series(teams, dtype=pl.Enum(["y", "x"]))}),
        pa.table({"id": ids, "team": pa.array(teams).dictionary_encode()}),
    ):
        assert groups(Graph(PATH, nodes), "team") == teams
        assert groups(Graph(PATH), nodes) == groups(Graph(PATH), nodes["team"]) == teams


def test_a_table_of_words_without_a_header_keeps_its_first_row(write):
    assert len(listed_nodes(write("ann,yes\nbo,no\ncy,yes\n"))) == 3
    assert len(listed_nodes(write("user,decision\nbo,no\ncy,yes\n"))) == 2
    with pytest.raises(ValueError, match="header="):
        listed_nodes(write("ann,maybe\nbo,no\n"))


def test_the_old_row_numbers_that_reset_index_leaves_are_not_taken_for_ids():
    frame = pd.DataFrame({"uid": RANKED["rank"], "sex": RANKED["sex"]}).reset_index()
    with pytest.raises(ValueError, match="id_column"):
        Graph(RING, frame)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_of_attributes_is_joined_by_its_ids_wherever_they_stand(library):
    frame = library.DataFrame({"sex": list("fmm"), "user_id": [2, 1, 0]})
    assert groups(Graph([(0, 1), (1, 2)]), frame) == list("mmf")
    frame = library.DataFrame({"login": list("cba"), "sex": list("fmm")})
    assert groups(Graph([("a", "b"), ("b", "c")]), frame) == list("mmf")


def test_a_count_of_rows_at_the_end_is_no_node(tmp_path):
    (path := tmp_path / "nodes.csv").write_text("id,team\nann,red\nbo,blue\n(2 rows)\n")
    with pytest.raises(ValueError, match=r"line 4.*remove the note"):
        Graph([("ann", "bo")], path)


def test_tables_by_side_need_the_sides_names(tmp_path):
    (tmp_path / "plays.csv").write_text("listener,song\nann,x\nbo,y\n")
    (tmp_path / "users.csv").write_text("id,age\nann,30\nbo,40\n")
    with pytest.raises(ValueError, match="side must be one of 'listener', 'song'"):
        Graph(tmp_path / "plays.csv", {"user": tmp_path / "users.csv"}, bipartite=True, header=True)
