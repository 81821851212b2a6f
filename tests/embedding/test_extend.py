import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import fastfair as ff

OLD, ALL = 700, 1000


def direction(vector):
    return np.asarray(vector) / np.linalg.norm(vector)


@pytest.fixture
def compass():
    return ff.Embedding(list("ewnsz"), [[1, 0], [-1, 0], [0, 1], [0, -1], [0, 0]])


def test_a_new_node_points_along_the_weighted_mean_of_its_neighbors(compass):
    edges = pd.DataFrame(
        {"source": ["x", "n", "x"], "target": ["e", "x", "z"], "weight": [3, 1, 9]}
    )
    for graph in edges, ff.Graph(edges, directed=True):
        grown = compass.extend(graph)
        assert list(grown) == list("ewnszx")
        np.testing.assert_allclose(grown["x"], direction([3, 1]), rtol=1e-6)
        np.testing.assert_array_equal(grown.vectors[:5], compass.vectors)
    assert len(compass) == 5


def test_vectors_pass_along_new_nodes_and_the_unreachable_are_isolated(compass):
    grown = compass.extend([("a", "n"), ("a", "b"), ("b", "c"), ("p", "q"), ("r", "z")])
    np.testing.assert_allclose(grown[["a", "b", "c"]], [[0, 1]] * 3)
    assert grown.ids[grown.isolated].tolist() == ["z", "p", "q", "r"]
    assert not grown.vectors[grown.isolated].any()
    assert "added 6 nodes from their links; 3 have no path" in grown.summary()


def test_no_new_node_changes_nothing(compass):
    np.testing.assert_array_equal(compass.extend([("n", "s")]).vectors, compass.vectors)


def test_a_model_of_one_side_gains_nodes_of_that_side_only():
    items = ff.Embedding([1, 2], [[1, 0], [-1, 0]], sides=[1, 1], side_names=("user", "item"))
    grown = items.extend(pd.DataFrame({"user": [1, 1, 3], "item": [2, 3, 1]}))
    assert grown.ids.tolist() == [1, 2, 3]
    assert grown.sides.tolist() == [1, 1, 1]
    assert grown[3].tolist() == [-1, 0]


@pytest.fixture(scope="module")
def camps():
    """Two camps that hardly link, one gathered around hubs and one in rings of acquaintances."""
    rng = np.random.default_rng(0)
    groups, places = np.arange(ALL) % 2, rng.random(ALL)
    fame = rng.pareto(1.5, ALL).clip(0, 20) + 0.3
    near = np.abs(places[:, None] - places) < 0.05
    chances = np.where(groups[:, None] == 0, 0.02 * np.outer(fame, fame), 0.4 * near)
    chances = np.where(groups[:, None] == groups, chances, 0.001)
    edges = np.argwhere(np.triu(rng.random(chances.shape) < chances, 1))
    adjacency = ff.Graph(edges, pd.DataFrame({"id": range(ALL)})).adjacency
    return adjacency, groups, ff.embed(adjacency[:OLD, :OLD], groups[:OLD], dim=32)


def leakage(grown, groups):
    """How far the better of two nonlinear probes gets from an AUC of 0.5, on the new nodes."""
    rows = OLD + np.flatnonzero(~grown.isolated[OLD:])
    aucs = [
        cross_val_score(probe, grown.vectors[rows], groups[rows], cv=2, scoring="roc_auc").mean()
        for probe in (SVC(), KNeighborsClassifier(10))
    ]
    return np.abs(np.subtract(aucs, 0.5)).max()


@pytest.mark.parametrize("known", [ALL, OLD])
def test_new_nodes_are_protected_where_a_plain_mean_is_not(camps, known):
    adjacency, groups, model = camps
    plain = ff.Embedding(model.ids, model.vectors).extend(adjacency)
    grown = model.extend(adjacency, dict(enumerate(groups[:known])))
    assert leakage(plain, groups) > 0.35
    assert leakage(grown, groups) < 0.17
    np.testing.assert_array_equal(grown.vectors[:OLD], model.vectors)
    pairs = grown.vectors[OLD:] * plain.vectors[OLD:]
    assert pairs.sum() > 0.5 * np.sum(plain.vectors[OLD:] ** 2)  # still near their neighbours


def test_a_large_batch_is_dealt_even_if_it_is_unlike_the_old_nodes(camps):
    """The newcomers of each group all link to one node, so no pool of old nodes can hide them."""
    adjacency, groups, model = camps
    edges = np.argwhere(adjacency[:OLD, :OLD].toarray())
    hubs = [np.flatnonzero(~model.isolated & (groups[:OLD] == group))[0] for group in (0, 1)]
    fans = np.column_stack([np.arange(OLD, ALL), np.take(hubs, groups[OLD:])])
    graph = ff.Graph(np.vstack([edges, fans]), pd.DataFrame({"id": range(ALL)}))
    grown = model.extend(graph, groups)
    assert leakage(grown, groups) < 0.1 and "proved among them" in grown.summary()
    assert leakage(ff.Embedding(model.ids, model.vectors).extend(graph), groups) > 0.45


def test_nodes_that_come_one_at_a_time_are_protected_and_copy_no_row(camps):
    """Each has one link, inside its group, so the mean of its neighbours is a row of that group."""
    adjacency, groups, model = camps
    edges, friends = (
        np.argwhere(adjacency[:OLD, :OLD].toarray()),
        np.flatnonzero(~model.isolated)[:200],
    )
    probe = KNeighborsClassifier(1).fit(model.vectors, groups[:OLD])

    def read(model, hidden):
        rows = []
        for friend in friends:
            graph = ff.Graph(np.vstack([edges, [friend, OLD]]))
            known = groups[np.append(graph.ids[:-1], friend)] if hidden else None
            rows.append(model.extend(graph, known)[OLD])
        return roc_auc_score(groups[friends], probe.predict(rows)), probe.kneighbors(rows)[0].min()

    auc, nearest = read(model, hidden=True)
    assert abs(auc - 0.5) < 0.11 and nearest > 0.01
    assert read(ff.Embedding(model.ids, model.vectors), hidden=False)[0] > 0.95


def test_a_linear_model_gets_a_linear_removal(camps):
    adjacency, groups, _ = camps
    model = ff.embed(adjacency[:OLD, :OLD], groups[:OLD], dim=32, erase="linear")

    def gap(grown):
        new, sign = grown.vectors[OLD:], 2 * groups[OLD:] - 1
        return np.linalg.norm(sign @ new)

    plain = ff.Embedding(model.ids, model.vectors).extend(adjacency)
    assert gap(model.extend(adjacency, groups)) < 0.7 * gap(plain)


def test_the_bytes_do_not_depend_on_threads_or_on_a_save(camps, tmp_path):
    adjacency, groups, model = camps
    model.save(tmp_path / "model.npz")
    first = model.extend(adjacency, groups, threads=1)
    second = ff.load(tmp_path / "model.npz").extend(adjacency, groups, threads=3)
    assert first.vectors.tobytes() == second.vectors.tobytes()


def test_new_nodes_are_never_left_unprotected_by_omission(camps):
    adjacency, groups, model = camps
    with pytest.raises(ValueError, match="give `sensitive`"):
        model.extend(adjacency)
    edges = np.argwhere(adjacency.toarray())
    with pytest.raises(ValueError, match="whole graph"):
        model.extend(ff.Graph(edges[edges[:, 0] >= OLD], pd.DataFrame({"id": range(ALL)})), groups)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sensitive": np.arange(ALL) % 2, "erase": "none"},
        {"sensitive": np.arange(ALL) % 2, "strength": 0},
        {"covariates": np.arange(ALL) % 2},
    ],
)
def test_a_model_with_nothing_removed_needs_no_attribute(camps, options):
    adjacency = camps[0]
    model = ff.embed(adjacency, dim=4, **options)
    assert len(model.extend([(0, ALL)])) == ALL + 1
