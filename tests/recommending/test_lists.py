import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

import fastfair as ff
from bench import recommending as bench
from bench.graphs import real_graph
from fastfair.synthetic import planted_graph


def graphs(friends, likes):
    rng = np.random.default_rng(0)
    one_way = friends.adjacency.multiply(rng.random(friends.adjacency.shape) < 0.6)
    weighted = friends.adjacency.multiply(rng.lognormal(0, 9, friends.adjacency.shape))
    return {
        "plain": ff.Graph(friends.adjacency + sparse.eye_array(900)),
        "directed": ff.Graph(one_way, directed=True),
        "weighted": ff.Graph(weighted),
        "ratings": ff.Graph(likes[0], bipartite=True, directed=True),
        "sparse ratings": ff.Graph(one_way[:600], bipartite=True),
    }


@pytest.mark.parametrize("kind", ["plain", "directed", "weighted", "ratings", "sparse ratings"])
def test_lists_are_full_new_ordered_repeatable_and_agree_with_score_links(friends, likes, kind):
    graph = graphs(friends, likes)[kind]
    lists = ff.recommend(graph, 7, threads=1)
    assert list(lists) == ["node", "rank", "neighbor", "score"]
    node, rank, neighbor, score = (column.reshape(-1, 7) for column in lists.values())
    first_target = 600 * graph.bipartite
    np.testing.assert_array_equal(node[:, 0], np.arange(first_target or 900))
    assert (rank == np.arange(1, 8)).all()
    assert (np.diff(score) <= 0).all()
    assert (np.diff(np.sort(neighbor)) > 0).all()
    assert not graph.adjacency[node, neighbor + first_target].nnz
    assert (node != neighbor + first_target).all()

    some = ff.recommend(graph, 7, [5, 2, 5], threads=3)
    np.testing.assert_array_equal(some["neighbor"], neighbor[[5, 2, 5]].ravel())
    np.testing.assert_array_equal(some["score"], score[[5, 2, 5]].ravel())
    pairs = pd.DataFrame(lists).sample(500, replace=True, random_state=0)
    np.testing.assert_allclose(ff.score_links(graph, pairs), pairs["score"], atol=1e-6)


@pytest.mark.parametrize(("name", "least"), [("polblogs", 1.2), ("cora", 1.05)])
def test_it_beats_resource_allocation(shared, name, least):
    job = bench.task(real_graph(shared / "data", name).adjacency, 0)
    counted = job.recalls(bench.by_common_neighbours(job, np.reciprocal)).mean()
    assert job.recalls(bench.ours(job, 10)).mean() > least * counted


def test_it_learns_that_a_graph_has_no_triangles():
    """Read without sides, as a dating graph would be. Common neighbours point the wrong way."""
    ties = planted_graph(800, degree=24, communities=20).adjacency[:400][:, 400:]
    job = bench.task(sparse.block_array([[None, ties], [ties.T, None]], format="csr"), 0)
    assert job.recalls(bench.by_common_neighbours(job, np.reciprocal)).mean() < 0.05
    assert job.recalls(bench.ours(job, 10)).mean() > 0.3


@pytest.mark.parametrize(("returned", "least", "most"), [(0.9, 0.9, 1), (0, 0, 0.15)])
def test_it_learns_whether_links_are_returned(friends, returned, least, most):
    rng = np.random.default_rng(0)
    upper = sparse.triu(friends.adjacency).toarray()
    flipped = upper * (rng.random(upper.shape) < 0.5)
    links = upper - flipped + flipped.T
    links += links.T * (rng.random(links.shape) < returned)
    best = ff.recommend(ff.Graph(sparse.csr_array(links), directed=True), 1)["neighbor"]
    has_follower = (links < links.T).any(axis=1)
    assert least <= links[best, np.arange(900)][has_follower].mean() <= most


@pytest.mark.parametrize("bipartite", [False, True])
def test_heavy_edges_count_for_more(bipartite):
    """Each node has two circles, and only heavy edges lead to the one that has its other links."""
    rng = np.random.default_rng(0)
    close, loose = (np.equal.outer(c, c) for c in rng.integers(20, size=(2, 500)))
    job = bench.task(sparse.csr_array(np.triu(close, 1) * (rng.random(close.shape) < 0.5)), 0)
    noise = np.triu(loose & ~close, 1) * (rng.random(close.shape) < 0.5)
    seen = sparse.triu(job.seen).toarray() * 1.0

    def in_circle(weight):
        links = sparse.csr_array(weight * (seen + seen.T) + noise + noise.T)
        lists = ff.recommend(ff.Graph(links, bipartite=bipartite), 5)
        return close[lists["node"], lists["neighbor"]].mean()

    assert in_circle(20) > in_circle(1) + 0.1


@pytest.mark.parametrize("dense", [False, True])
def test_held_out_ratings_choose_the_better_scorer(monkeypatch, dense):
    circles = planted_graph(2400, degree=16, communities=150).adjacency[:1200][:, 1200:]
    ratings = bench.generated_ratings(500, 2000)[0] if dense else circles
    job, recalls = bench.task(ratings, 0, ratings=True), []
    for limits in (0, 0), (1, 1), (1, 0):  # factors, paths, and the choice
        monkeypatch.setattr("fastfair.recommending.lists._DENSE", limits[0])
        monkeypatch.setattr("fastfair.recommending.lists._SPARSE", limits[1])
        recalls.append(job.recalls(bench.ours(job, 10, True)).mean())
    assert recalls[2] == recalls[0 if dense else 1] == max(recalls) > min(recalls)


def test_scores_tell_missing_links_from_random_pairs(friends):
    job = bench.task(friends.adjacency, 0)
    real = np.transpose(job.hidden.nonzero())
    pairs = np.vstack([real, np.random.default_rng(0).integers(900, size=real.shape)])
    scores = ff.score_links(job.seen, pairs)
    assert roc_auc_score(np.arange(len(pairs)) < len(real), scores) > 0.82


def test_ratings_beat_popularity_and_hiding_keeps_their_taste(likes):
    ratings, group = likes
    job = bench.task(ratings, 0, ratings=True)
    popular = bench.top(job, 10, lambda rows: np.tile(job.seen.sum(axis=0), (len(rows), 1)))
    plain = bench.ours(job, 10, True)
    hidden = bench.ours(job, 10, True, hide={"source": dict(enumerate(group.tolist()))})
    assert job.recalls(plain).mean() > 4 * job.recalls(popular).mean()
    assert job.recalls(hidden).mean() > 0.6 * job.recalls(plain).mean()


def test_hidden_scores_of_all_items_say_nothing_of_the_group(likes):
    ratings, group = likes
    graph, pairs = ff.Graph(ratings, bipartite=True), np.argwhere(np.ones((600, 48)))
    for hide, least, most in (
        (None, 0.95, 1),
        ({"source": dict(enumerate(group.tolist()))}, 0.4, 0.6),
    ):
        scores = ff.score_links(graph, pairs, hide).reshape(600, 48)
        auc = cross_val_score(
            LogisticRegression(C=100, max_iter=999), scores, group, scoring="roc_auc"
        )
        assert least <= auc.mean() <= most


def test_hidden_lists_hold_no_rated_item(likes):
    ratings, group = likes
    hide = {"source": dict(enumerate(group.tolist()))}
    lists = ff.recommend(ff.Graph(ratings, bipartite=True), hide=hide)
    assert not ratings[lists["node"], lists["neighbor"]].any()


def test_a_user_without_ratings_gets_what_the_average_user_likes(likes):
    ratings = sparse.vstack([likes[0], sparse.csr_array((1, 240))], format="csr")
    listed = ff.recommend(ff.Graph(ratings, bipartite=True), 10, [600])
    popularity = ratings.sum(axis=0)
    assert popularity[listed["neighbor"]].mean() > np.quantile(popularity, 0.8)


def test_a_small_group_has_its_share_of_the_first_places(friends):
    first = ff.recommend(friends.adjacency, 1, balance=friends.groups)["neighbor"]
    assert friends.groups[first].mean() == pytest.approx(friends.groups.mean(), abs=0.02)


@pytest.mark.parametrize(
    ("k", "groups", "cause"), [(1, 1001, "1,000 groups"), (1001, 2, "k must be at most")]
)
def test_the_limits_of_balancing(k, groups, cause):
    with pytest.raises(ValueError, match=cause):
        ff.recommend(nx.path_graph(2002), k, balance=np.arange(2002) % groups, kinds="groups")


def test_hiding_is_refused_where_the_users_are_listed_too(friends):
    with pytest.raises(ValueError, match="for users and items"):
        ff.recommend(friends.adjacency, hide=friends.groups)


def test_shares_name_the_codes_of_a_column_with_gaps_as_floats():
    codes = np.where(np.arange(34) < 3, np.nan, np.arange(34) % 2)
    listed = ff.recommend(nx.karate_club_graph(), 2, balance=codes, shares={0.0: 0, 1.0: 1})
    assert set(codes[listed["neighbor"]][listed["neighbor"] >= 3]) == {1}


@pytest.mark.parametrize("bipartite", [False, True])
@pytest.mark.parametrize(
    "edges", [[("a", "b")], [("a", "a")], [("a", "b"), ("b", "c"), ("d", "c")]]
)
def test_tiny_graphs_list_all_that_is_left(edges, bipartite):
    lists = ff.recommend(ff.Graph(edges, bipartite=bipartite), 99)
    sources, targets = map(set, zip(*edges, strict=True))
    left = {(a, b) for a in sources for b in targets} - set(edges)
    if not bipartite:
        left = set(nx.complement(nx.Graph(edges)).to_directed().edges)
    assert set(zip(lists["node"], lists["neighbor"], strict=True)) == left


@pytest.mark.parametrize("bipartite", [False, True])
def test_a_graph_without_edges_and_a_call_without_nodes(bipartite):
    graph = ff.Graph(sparse.csr_array((5, 5)), bipartite=bipartite)
    assert len(ff.recommend(graph, 2)["node"]) == 10
    assert len(ff.recommend(graph, 2, [])["node"]) == 0
    assert len(ff.score_links(graph, [])) == 0


def test_a_newcomer_gets_the_popular_nodes():
    club = nx.karate_club_graph()
    club.add_node("new")
    assert set(ff.recommend(club, 2, ["new"])["neighbor"]) == {0, 33}


def test_a_star_is_not_squared():
    leaves = np.arange(1, 100_001)
    lists = ff.recommend(np.column_stack([0 * leaves, leaves]), 3, [0, 7])
    assert lists["node"].tolist() == [7, 7, 7]


def test_pairs_may_name_their_columns_in_the_other_order(likes):
    rated = pd.DataFrame(np.transpose(likes[0].nonzero()), columns=["viewer", "film"])
    graph, pairs = ff.Graph(rated, bipartite=True), rated[:9]
    swapped = ff.score_links(graph, pairs[["film", "viewer"]])
    np.testing.assert_array_equal(swapped, ff.score_links(graph, pairs))


def test_users_and_items_are_not_taken_for_one_kind():
    with pytest.raises(ValueError, match="from user to item: read the graph with bipartite=True"):
        ff.recommend(pd.DataFrame({"user_id": [1, 2], "item_id": [1, 1]}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be"),
        ({"nodes": "ann"}, "list of ids"),
        ({"nodes": np.ones(2, bool)}, "list of ids"),
        ({"nodes": ["film"]}, "no source has the id 'film'"),
        ({"hide": {"film": "x", "book": "y"}}, "try `balance`"),
        ({"balance": {"ann": "x", "bo": "y"}}, "try `hide`"),
        ({"shares": {"x": 1}}, "needs `balance`"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(ValueError, match=message):
        ff.recommend(ff.Graph([("ann", "film"), ("bo", "book")], bipartite=True), **options)
