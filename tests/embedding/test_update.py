from itertools import islice, pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import fastfair as ff
from bench.nights import replay
from fastfair.auditing.utility import link_auc
from fastfair.embedding import later_removal
from fastfair.synthetic import planted_graph

PLANTED = planted_graph(2500, degree=16)


@pytest.fixture(scope="module")
def nights():
    return list(islice(replay(PLANTED.adjacency, PLANTED.groups, "moves"), 6))


def embed(night, **settings):
    return ff.embed(night.graph, night.groups, dim=32, **settings)


@pytest.fixture(scope="module")
def plain(nights):
    return ff.embed(nights[0].graph, dim=32)


@pytest.fixture(scope="module")
def fair(nights):
    return embed(nights[0])


def releases(model, nights, with_previous=True):
    models = [model]
    for before, night in pairwise(nights):
        groups, previous = night.groups if model.attribute_columns else None, before.graph
        models.append(
            models[-1].update(night.graph, groups, previous=previous if with_previous else None)
        )
    return models


def side_by_side(models):
    """The ids in every release, and their rows by id and release."""
    ids = [id_ for id_ in models[0] if all(id_ in model for model in models)]
    return np.array(ids), np.stack([model[ids] for model in models], axis=1)


def test_a_row_follows_its_links_and_the_others_keep_their_bytes():
    model = ff.Embedding(list("ewnsx"), [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 0]])
    ring = [("e", "n"), ("n", "w"), ("w", "s"), ("s", "e")]
    new = model.update([*ring, ("x", "w")], previous=[*ring, ("x", "e")])
    np.testing.assert_allclose(new["x"], [-1, 0], atol=1e-6)
    np.testing.assert_array_equal(new[["n", "s"]], model[["n", "s"]])
    assert model["x"].tolist() == [1, 0]
    assert "0 added, 0 deleted, 3 moved and 2 unchanged" in new.summary()


def test_nodes_come_go_fall_silent_and_return():
    model = ff.Embedding(list("ewnsz"), [[1, 0], [-1, 0], [0, 1], [0, -1], [0, 0]])
    today = ff.Graph([("e", "n"), ("z", "n"), ("a", "e")], pd.DataFrame({"id": list("aenwz")}))
    new = model.update(today, previous=[("e", "n"), ("w", "s")])
    assert list(new) == list("aenwz") and "s" not in new
    assert new[["a", "z", "w"]].tolist() == [[1, 0], [0, 1], [0, 0]]
    assert new.ids[new.isolated].tolist() == ["w"]
    assert "1 added, 1 deleted" in new.summary() and "a fresh run is better" in new.summary()


def test_new_nodes_that_cannot_be_reached_call_for_a_fresh_run(plain, nights):
    edges = nights[0].graph.ids[np.transpose(nights[0].graph.adjacency.nonzero())]
    island = 10_000 + np.column_stack([np.arange(50), np.arange(1, 51)])
    assert "51 nodes have no path" in plain.update(np.vstack([edges, island])).summary()


def test_the_same_graph_changes_nothing(plain, fair, nights):
    for model in plain, fair:
        same = releases(model, [nights[0], nights[0]])[1]
        assert same.vectors.tobytes() == model.vectors.tobytes() and same.turnover == 0


def test_no_dealt_row_moves_without_the_previous_graph(fair, nights):
    models = releases(fair, nights, with_previous=False)
    rows = side_by_side(models)[1]
    linked = rows.any(axis=2).all(axis=1)
    assert (rows[linked] == rows[linked, :1]).all() and "no old row" in models[-1].summary()


@pytest.mark.parametrize(
    ("kind", "with_previous"), [("plain", True), ("plain", False), ("fair", True)]
)
def test_rows_keep_up_with_the_graph_where_frozen_ones_do_not(request, nights, kind, with_previous):
    """Judged on the links of the nodes that traded places, where a lag shows most."""
    first, last = request.getfixturevalue(kind), nights[-1]
    frozen, updated = releases(first, [last, last])[1], releases(first, nights, with_previous)
    cosines = (last.graph.adjacency @ frozen.vectors * frozen.vectors).sum(axis=1)
    edges = np.transpose(last.graph.adjacency.nonzero())
    worst = np.argsort(cosines / np.diff(last.graph.adjacency.indptr).clip(1))[:100]
    edges = edges[np.isin(edges[:, 0], worst)]
    assert link_auc(frozen.vectors, edges) < 0.6
    assert link_auc(updated[-1].vectors, edges) > 0.66
    assert list(updated[-1]) == last.graph.ids.tolist()


def leakage(features, groups):
    return cross_val_score(SVC(), features, groups, cv=2, scoring="roc_auc").mean()


def test_six_fair_releases_say_little_where_small_steps_give_the_groups_away(fair, nights):
    def read(model):
        ids, rows = side_by_side(releases(model, nights))
        whole = rows[:, -1] - rows[:, 0]
        turn = whole / np.linalg.norm(whole, axis=1, keepdims=True).clip(1e-9)
        return leakage(np.hstack([rows[:, 0], turn]), PLANTED.groups[ids]), whole.any(axis=1).mean()

    auc, moved = read(fair)
    assert auc < 0.56 and 0.03 < moved < 0.08
    assert read(ff.Embedding(fair.ids, fair.vectors))[0] > 0.6


def moved_rows(model, scenario):
    """The first and last rows of the nodes that move in five nights, and their groups."""
    nights = list(islice(replay(PLANTED.adjacency, PLANTED.groups, scenario), 6))
    ids, rows = side_by_side(releases(model, nights))
    moved = np.diff(rows, axis=1).any(axis=(1, 2)) & rows.any(axis=2).all(axis=1)
    return rows[moved, 0], rows[moved, -1], PLANTED.groups[ids[moved]]


def test_rows_are_held_back_where_moving_would_mark_the_one_group_that_changed(fair, monkeypatch):
    assert len(moved_rows(fair, "one group moves")[2]) < 5
    monkeypatch.setattr(later_removal, "_in_proportion", lambda due, *_: due)
    groups = moved_rows(fair, "one group moves")[2]
    assert len(groups) > 90 and np.bincount(groups).max() > 0.95 * len(groups)


def test_rows_are_held_back_where_each_group_moves_from_its_own_circle(fair, monkeypatch):
    assert len(moved_rows(fair, "circles move")[2]) < 30
    monkeypatch.setattr(later_removal.LaterRemoval, "_clustered", lambda *_: False)
    first, _, groups = moved_rows(fair, "circles move")
    assert len(groups) > 70 and leakage(first, groups) > 0.75


def test_rows_are_held_back_where_each_group_moves_to_a_place_of_its_own(fair, nights, monkeypatch):
    """The movers are a random sample, and too few for their new rows to be dealt."""
    graph, groups, edges = nights[0].graph, nights[0].groups, edges_of(nights[0].graph)
    movers = np.random.default_rng(0).choice(np.flatnonzero(~graph.isolated), 80, replace=False)
    hubs = [np.argmax(np.diff(graph.adjacency.indptr) * (groups == group)) for group in (0, 1)]
    friends = [(row, to) for row in movers for to in graph.adjacency[[hubs[groups[row]]]].indices]
    others = edges[~np.isin(edges, graph.ids[movers]).any(axis=1)]
    today = ff.Graph(np.vstack([others, graph.ids[friends]]), pd.DataFrame({"id": graph.ids}))

    def rows():
        return fair.update(today, groups, previous=graph).vectors[movers]

    assert (rows() == fair.vectors[movers]).all()
    monkeypatch.setattr(later_removal.LaterRemoval, "_clustered", lambda *_: False)
    assert leakage(rows(), groups[movers]) > 0.75


def test_the_rows_of_a_random_sample_move_and_say_nothing(fair):
    first, last, groups = moved_rows(fair, "mixed moves")
    assert len(groups) > 100
    for features in first, last, np.hstack([first, last]), last - first:
        assert abs(leakage(features, groups) - 0.5) < 0.15  # three standard errors


def edges_of(graph):
    return graph.ids[np.transpose(sparse.triu(graph.adjacency).nonzero())]


def test_nodes_with_few_links_move_no_more_often_than_the_others(fair, nights):
    """The deal does not hide the classes among the nodes of one degree, which moving would mark."""
    graph, groups = nights[0].graph, nights[0].groups
    degrees = np.diff(graph.adjacency.indptr)

    def moved(among):
        traders = graph.ids[np.random.default_rng(0).choice(np.flatnonzero(among), 80, False)]
        holder = np.arange(graph.ids.max() + 1)
        holder[traders] = np.roll(traders, 1)
        new = fair.update(graph, groups, previous=holder[edges_of(graph)])
        return (new.vectors != fair.vectors).any(axis=1).sum(), new.summary()

    count, summary = moved((degrees > 0) & (degrees < np.median(degrees)))
    assert count < 5 and f"moved {count} and held back" in summary
    assert moved(degrees > 0)[0] > 70


def test_rows_that_fitted_badly_all_along_stay_where_they_are(fair, nights):
    """The deal leaves such rows in different places for each class, so moving would mark them."""
    graph, groups, edges = nights[0].graph, nights[0].groups, edges_of(nights[0].graph)
    model, lost = fair.update(graph, groups, previous=graph), np.arange(40)
    model.vectors[lost] = model.vectors[lost + 40]

    def moved(previous):
        new = model.update(graph, groups, previous=previous)
        return (new.vectors != model.vectors).any(axis=1)[lost].mean()

    holder = np.arange(graph.ids.max() + 1)
    holder[graph.ids[lost]] = np.roll(graph.ids[lost], 1)
    a_tenth_is_new = edges[np.random.default_rng(0).random(len(edges)) > 0.1]
    assert moved(a_tenth_is_new) == 0 and moved(holder[edges]) > 0.8


def test_a_leaf_does_not_follow_the_stale_row_of_a_hub_that_has_just_come_to_it(fair, nights):
    edges = edges_of(nights[0].graph)
    hub = edges[0, 0]
    far = fair.ids[np.argsort(fair.vectors @ fair[hub])[:9]]
    leaf, rest = far[0], edges[~np.isin(edges, [hub, far[0]]).any(axis=1)]
    groups = dict(enumerate(PLANTED.groups))
    new = fair.update(np.vstack([rest, [(hub, node) for node in far]]), groups, previous=edges)
    assert (new[leaf] == fair[leaf]).all() and (new[hub] != fair[hub]).any()


def test_a_linear_model_stays_exact_and_rows_with_the_same_links_stay(nights):
    def gap(model):
        centred = nights[1].groups - nights[1].groups.mean()
        return np.abs(centred @ model.vectors).max()

    linear = embed(nights[0], erase="linear")
    models = releases(linear, nights[:2])
    assert gap(models[1]) < 1e-3 and "still exact" in models[1].summary()
    assert gap(releases(ff.Embedding(linear.ids, linear.vectors), nights[:2])[1]) > 0.1
    assert np.mean(~np.diff(side_by_side(models)[1], axis=1).any(axis=2)) > 0.4


def test_a_linear_model_says_when_too_few_rows_moved_to_stay_exact(nights):
    graph, groups = nights[0].graph, nights[0].groups
    edges = graph.ids[np.transpose(graph.adjacency.nonzero())]
    values = dict(zip(graph.ids.tolist(), groups.tolist(), strict=True)) | {9999: 0}
    grown = embed(nights[0], erase="linear").extend(np.vstack([edges, [9999, edges[0, 0]]]), values)
    assert "not exact" in grown.summary() and np.linalg.norm(grown[9999]) > 0.5


def test_a_linear_model_says_that_deletions_alone_end_its_exactness(nights):
    graph, groups = nights[0].graph, nights[0].groups
    model = ff.embed(graph.adjacency, groups, dim=32, erase="linear")
    assert (
        "still exact" in model.update(graph.adjacency, groups, previous=graph.adjacency).summary()
    )
    fewer = graph.adjacency[:-20, :-20]
    assert "not exact" in model.update(fewer, groups[:-20], previous=fewer).summary()


def test_the_bytes_do_not_depend_on_threads_or_on_a_save(fair, nights, tmp_path):
    first = releases(fair, nights[:2])[1]
    first.save(tmp_path / "model.npz")
    one, other = (
        model.update(nights[2].graph, nights[2].groups, previous=nights[1].graph, threads=threads)
        for model, threads in [(first, 1), (ff.load(tmp_path / "model.npz"), 3)]
    )
    assert one.vectors.tobytes() == other.vectors.tobytes() and one.summary() == other.summary()
    assert one.turnover > first.turnover and one.summary().count("updated to") == 1
    fair.save(tmp_path / "trained.npz")
    assert np.load(tmp_path / "model.npz").files == np.load(tmp_path / "trained.npz").files


def test_every_removed_attribute_must_be_given_again(nights):
    graph, groups = nights[0].graph, nights[0].groups
    model = ff.embed(graph, {"a": groups, "b": np.arange(len(graph)) % 2}, dim=4)
    for wrong in None, groups, {"a": groups, "c": groups}:
        with pytest.raises(ValueError, match=r"2 attributes removed \(a, b\)"):
            model.update(graph, wrong)
    assert len(model.update(graph, np.column_stack([groups, groups]))) == len(graph)
    with pytest.raises(ValueError, match=r"\(c, a, b\)"):
        ff.erase(model, {"c": groups}).update(graph, {"c": groups})


def test_a_directed_edge_counts_both_ways(plain, nights):
    def one_way(graph):
        return ff.Graph(edges_of(graph), pd.DataFrame({"id": graph.ids}), directed=True)

    directed = plain.update(one_way(nights[1].graph), previous=one_way(nights[0].graph))
    np.testing.assert_array_equal(directed.vectors, releases(plain, nights[:2])[1].vectors)


@pytest.mark.parametrize("side", [None, "user", "item"])
@pytest.mark.parametrize("hidden", [False, True])
def test_a_user_of_a_bipartite_graph_follows_a_new_taste(side, hidden):
    rng = np.random.default_rng(0)
    users, items = np.repeat(np.arange(600), 8), 4 * rng.integers(50, size=4800)
    changed = (users < 40) if side != "item" else (items < 20)

    def ratings(taste):
        edges = pd.DataFrame({"user": users, "item": items + users % 4})
        edges.loc[changed, "user" if side == "item" else "item"] ^= taste
        return ff.Graph(edges, bipartite=True)

    name, before, today = side or "user", ratings(0), ratings(1)
    groups = {name: {id_: id_ // 4 % 2 for id_ in range(200 if side == "item" else 600)}}
    model = ff.embed(before, groups if hidden else None, side=side, dim=16)
    new = model.update(today, groups if hidden else None, previous=before)
    assert len(new) == len(model)
    for each, shift in (model, 0), (new, 1):
        rows = each[[(name, id_) for id_ in range(200)]]
        tastes = rows[40:].reshape(-1, 4, 16).mean(axis=0)
        assert np.mean((rows[:20] @ tastes.T).argmax(axis=1) == (np.arange(20) % 4) ^ shift) >= 0.7


def test_a_model_with_features_keeps_what_links_do_not_explain(nights):
    ids = nights[0].graph.ids
    rows = np.random.default_rng(0).standard_normal((len(ids), 32))  # links had no say in these
    model = ff.Embedding(ids, rows, settings={"features": True})
    assert np.abs(np.diff(side_by_side(releases(model, nights[:2]))[1], axis=1)).max() < 0.1
    lonely = model.update(ff.Graph([ids[:2]], pd.DataFrame({"id": ids})))
    assert lonely.vectors.tobytes() == model.vectors.tobytes() and not lonely.isolated.any()


def test_the_command_gives_what_python_gives(fair, nights, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    for name, night in zip(("monday", "tuesday"), nights, strict=False):
        edges = night.graph.ids[np.transpose(night.graph.adjacency.nonzero())]
        pd.DataFrame(edges, columns=["source", "target"]).to_csv(f"{name}.csv", index=False)
    pd.DataFrame({"id": night.graph.ids, "group": night.groups}).to_csv("nodes.csv", index=False)
    fair.save("monday.npz")

    def run(flags):
        return cli(f"update monday.npz tuesday.csv --previous monday.csv {flags}")

    status, printed = run("--nodes nodes.csv --sensitive group -o tuesday.npz")
    assert status == 0 and " moved and " in printed
    expected = releases(fair, nights[:2])[1]
    np.testing.assert_array_equal(ff.load("tuesday.npz").vectors, expected.vectors)
    for flags, cause in (
        ("-o x.npz", "--sensitive"),
        ("-o monday.npz", "input"),
        ("-o x.csv", "npz"),
    ):
        status, printed = run(flags)
        assert status == 2 and cause in printed
