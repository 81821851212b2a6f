import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastfair as ff


def on_a_circle(degrees):
    return np.float32([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]).T


@pytest.fixture
def model():
    return ff.Embedding(list("dcbaz"), np.vstack([on_a_circle([0, 10, 30, 90]), [0, 0]]))


@pytest.fixture
def ratings():
    vectors = on_a_circle([0, 5, 10, 20, 30])
    return ff.Embedding(
        [1, 2, 1, 2, 3], vectors, sides=[0, 0, 1, 1, 1], side_names=("user", "item")
    )


def names(neighbors):
    return [id_ for id_, _ in neighbors]


def test_construction_copies_nothing():
    ids, vectors = np.arange(4), np.ones((4, 2), np.float32)
    model = ff.Embedding(ids, vectors)
    assert model.ids is ids
    assert model.vectors is vectors is np.asarray(model)


def test_lookup_by_id(model):
    np.testing.assert_array_equal(model["b"], model.vectors[2])
    np.testing.assert_array_equal(model[["a", "d"]], model.vectors[[3, 0]])
    assert "a" in model
    assert 0 not in model
    assert list(pickle.loads(pickle.dumps(model))) == list("dcbaz")
    with pytest.raises(KeyError, match="no node has the id 0; ids look like 'd'"):
        model[0]


def test_a_tuple_is_one_id():
    model = ff.Embedding([(0, 0), (0, 1)], np.eye(2))
    assert model[0, 1].tolist() == [0, 1]
    assert model.neighbors((0, 1)) == [((0, 0), 0.0)]
    assert model.to_frame().index.tolist() == [(0, 0), (0, 1)]


def test_neighbors_of_one_node(model):
    found = model.neighbors("c")
    assert names(found) == ["d", "b", "a"]
    assert [cosine for _, cosine in found] == pytest.approx(np.cos(np.radians([10, 20, 80])))


def test_an_isolated_node_has_no_neighbors(model):
    assert model.isolated.tolist() == [False] * 4 + [True]
    assert model.neighbors("z") == []


def test_neighbors_of_every_node(model):
    table = pd.DataFrame(model.neighbors(k=2))
    assert table.columns.tolist() == ["node", "rank", "neighbor", "cosine"]
    assert "".join(table["node"]) == "ddccbbaa"
    assert "".join(table["neighbor"]) == "cbdbcdbc"
    assert table["rank"].tolist() == [1, 2] * 4
    assert model.neighbors(["a", "d"], 1)["neighbor"].tolist() == ["b", "c"]


def test_links_are_excluded_by_id_and_a_matrix_by_row(model):
    edges = [("d", "c"), ("a", "b"), ("c", "stranger")]
    assert names(model.neighbors("c", exclude=edges)) == ["b", "a"]
    assert names(model.neighbors("c", 1, exclude=ff.Graph(edges, directed=True))) == ["d"]
    matrix = sparse.csr_array(([1.0], ([1], [2])), (5, 5))
    assert names(model.neighbors("c", exclude=matrix)) == ["d", "a"]
    with pytest.raises(ValueError, match="shares no node"):
        model.neighbors("c", exclude=[(0, 1)])


def test_items_for_a_user(ratings):
    rated = pd.DataFrame({"user": [1, 2], "item": [1, 3]})
    assert names(ratings.neighbors(("user", 1), side="item")) == [1, 2, 3]
    assert names(ratings.neighbors(("user", 1), side="item", exclude=rated)) == [2, 3]
    assert names(ratings.neighbors(("user", 1), 2)) == [("user", 2), ("item", 1)]
    assert ratings.neighbors([3], 1)["neighbor_side"].tolist() == ["item"]
    assert 1 in ratings
    with pytest.raises(ValueError, match="both sides"):
        ratings.neighbors(1)


def test_a_frame_is_a_copy(model):
    frame = model.to_frame()
    frame.loc["d", "v0"] = 7
    assert model["d"][0] == 1


def test_mismatched_rows_are_refused():
    with pytest.raises(ValueError, match="3 ids"):
        ff.Embedding([1, 2, 3], np.ones((2, 2)))


@pytest.fixture(scope="module")
def trained():
    rng = np.random.default_rng(0)
    party = np.arange(120) % 2
    chances = np.where(party[:, None] == party, 0.15, 0.02)
    ids = np.array([f"n{row}" for row in range(120)], object)
    edges = ids[np.argwhere(np.triu(rng.random(chances.shape) < chances, 1))]
    nodes = pd.DataFrame({"id": ids, "party": np.where(party, "left", "right")})
    nodes["age"] = rng.uniform(20, 80, 120)
    nodes.loc[120] = ["loner", "left", 33.0]
    graph = ff.Graph(edges, nodes)
    return ff.embed(graph, "party", covariates="age", dim=8, erase="linear"), graph, nodes


def test_metadata_vectors_follow_the_paper(trained):
    model, graph, nodes = trained
    assert model.attribute_columns == ("party=left", "party=right", "age")
    party, age = graph.column("party"), graph.column("age")
    design = np.column_stack([party == "left", party == "right", age / np.sqrt(np.mean(age**2))])
    first, second = model.transforms
    expected = design @ (first + second) * ~model.isolated[:, None]
    np.testing.assert_allclose(model.importance, first @ second.T)
    for source in {"graph": graph}, {"nodes": nodes[::-1]}:
        found = model.metadata_vectors("party", "age", **source)
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-7)
    with pytest.raises(ValueError, match="the model was trained with 'party=left'"):
        model.metadata_vectors("party", graph=graph)


def test_no_saved_array_of_the_nodes_encodes_the_attribute(trained, tmp_path):
    model, graph, _ = trained
    model.save(tmp_path / "model.npz")
    left = graph.column("party")[~model.isolated] == "left"

    def gap(array):
        linked = array[~model.isolated].astype(float)
        return np.abs(linked[left].mean(axis=0) - linked[~left].mean(axis=0)).max()

    with np.load(tmp_path / "model.npz") as archive:
        assert {name for name in archive if len(model) in archive[name].shape} == {
            "vectors",
            "isolated",
        }
        assert gap(archive["vectors"]) < 1e-6
        assert len(archive["fastfair"]) < 1500
    assert gap(model.metadata_vectors("party", "age", graph=graph)) > 0.01


def test_new_ids_reach_lookups_and_files(tmp_path):
    model = ff.Embedding([1, 2], np.eye(2))
    model.ids = ["ann", "bo"]
    model.save(tmp_path / "model.npz")
    assert ff.load(tmp_path / "model.npz")["bo"].tolist() == model["bo"].tolist() == [0, 1]


def test_erasing_at_strength_zero_records_no_removal():
    model = ff.Embedding(range(20), np.random.default_rng(0).random((20, 4)))
    assert ff.erase(model, np.arange(20) % 2, strength=0).removed == ()
    assert ff.erase(model, np.arange(20) % 2).removed == ("attribute",)
