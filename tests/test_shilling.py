import numpy as np
import pytest
from scipy import sparse

import fastfair as ff
from bench.papers.attacks import Attack, generate_likes, keenest_fans
from fastfair import shilling

LIKES = generate_likes(600, 400)
USERS = len(LIKES)
ATTACKED = Attack(size=0.06).inject(LIKES, seed=0)


def graph_of(likes, **options):
    return ff.Graph(sparse.csr_array(likes, dtype=np.float32), bipartite=True, **options)


def likes_of(graph):
    users = np.sum(graph.sides == 0)
    return graph.adjacency[:users, users:].toarray() > 0


def promoted_in_top(graph, items, **options):
    model = ff.embed(graph, side=1, dim=32, **options)
    return sum(item in items for item, _ in model.neighbors(int(items[0]), k=20))


def named_edges(likes):
    return [(f"user{user}", f"item{item}") for user, item in np.argwhere(likes)]


def test_finds_the_items_and_the_unlisted_accounts_and_removes_only_their_ratings():
    graph = graph_of(ATTACKED.likes)
    found = ff.find_shilling(graph, ATTACKED.suspects)
    attackers = np.flatnonzero((ATTACKED.likes & ~LIKES).any(axis=1))
    (campaign,) = found.campaigns
    assert set(campaign.items) == set(ATTACKED.items[0])
    assert set(campaign.accounts) == set(attackers)
    expected = ATTACKED.likes.copy()
    expected[np.ix_(attackers, ATTACKED.items[0])] = False
    np.testing.assert_array_equal(likes_of(found.cleaned), expected)
    assert (found.cleaned.adjacency != found.cleaned.adjacency.T).nnz == 0
    np.testing.assert_array_equal(likes_of(graph), ATTACKED.likes)
    assert "660 ratings by 60 accounts (30 not listed) of 11 items" in found.summary()


def test_weights_do_not_count():
    weighted = ATTACKED.likes * np.random.default_rng(0).integers(1, 6, LIKES.shape)
    one, other = (
        ff.find_shilling(graph_of(x), ATTACKED.suspects) for x in (ATTACKED.likes, weighted)
    )
    assert one.summary() == other.summary()


def test_both_defences_stop_an_attack_that_survives_deleting_the_suspects():
    graph, (items,) = graph_of(ATTACKED.likes), ATTACKED.items
    found = ff.find_shilling(graph, ATTACKED.suspects)
    assert promoted_in_top(graph_of(np.delete(ATTACKED.likes, ATTACKED.suspects, 0)), items) >= 8
    assert promoted_in_top(found.cleaned, items) <= 2
    assert promoted_in_top(graph, items, sensitive=found.attributes, erase="linear") <= 2


@pytest.mark.parametrize(
    "attack",
    [
        Attack(campaigns=3),
        Attack(rate=0.5, size=0.08),
        Attack(innocents=2),
        Attack(new_accounts=True, random_filler=15),
        Attack(new_accounts=True, popular_filler=10),
        Attack(promoted=1),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_other_attacks_are_removed_and_real_ratings_stay(attack, seed):
    attacked = attack.inject(LIKES, seed)
    found = ff.find_shilling(graph_of(attacked.likes), attacked.suspects)
    real = np.pad(LIKES, [(0, len(attacked.likes) - USERS), (0, 0)])
    left, items = likes_of(found.cleaned), attacked.items.ravel()
    assert len(found.campaigns) == attack.campaigns
    assert len(found.attributes) == 2 * attack.campaigns
    assert (left & ~real)[:, items].sum() < 0.1 * (attacked.likes & ~real)[:, items].sum()
    assert (real & ~left).sum() < 0.02 * real.sum()


def test_a_single_pushed_item_implicates_no_unlisted_account():
    attacked = Attack(promoted=0).inject(LIKES, 0)
    (campaign,) = ff.find_shilling(graph_of(attacked.likes), attacked.suspects).campaigns
    assert set(campaign.accounts) == set(attacked.suspects)


@pytest.mark.parametrize("size", [0, 1, 10, 100, USERS])
def test_honest_suspects_change_nothing(size):
    graph = graph_of(LIKES)
    for seed in range(3):
        found = ff.find_shilling(graph, np.random.default_rng(seed).permutation(USERS)[:size])
        assert found.campaigns == ()
        assert found.attributes is None
        assert (found.cleaned.adjacency != graph.adjacency).nnz == 0
        assert "no campaign" in found.summary()


def likes_with_genres():
    """Everyone leans towards or away from each of ten genres, by degrees."""
    rng = np.random.default_rng(0)
    genres = np.arange(500) % 10
    rates = 0.02 * rng.lognormal(0, 0.9, (900, 10))[:, genres] * rng.lognormal(0, 1, 500)
    return rng.exponential(size=rates.shape) < rates, genres


def test_fans_of_a_genre_are_no_campaign(monkeypatch):
    likes, genres = likes_with_genres()
    graph, lists = graph_of(likes), [keenest_fans(likes, genres == g, 20) for g in range(10)]
    assert not any(ff.find_shilling(graph, fans).campaigns for fans in lists)
    monkeypatch.setattr(shilling, "_KEENNESS", 0)  # against all accounts alone
    assert all(ff.find_shilling(graph, fans).campaigns for fans in lists)


@pytest.mark.parametrize(
    "attack",
    [
        Attack(new_accounts=True, random_filler=30, rate=0.5, size=0.1),
        Attack(rate=0.5, size=0.1, known=0.25),
    ],
)
def test_unlisted_accomplices_do_not_pass_for_accounts_of_like_taste(attack):
    attacked = attack.inject(LIKES, 0)
    (campaign,) = ff.find_shilling(graph_of(attacked.likes), attacked.suspects).campaigns
    assert set(campaign.items) <= set(attacked.items[0])
    assert len(campaign.accounts) > 80  # of 100


def test_fans_who_push_other_items_are_one():
    likes, genres = likes_with_genres()
    fans, pushed = keenest_fans(likes, genres == 0, 40), [1, 12, 23, 34, 45]
    likes[np.ix_(fans, pushed)] = True
    found = ff.find_shilling(graph_of(likes), fans[::2])
    (campaign,) = found.campaigns
    assert set(pushed) <= set(campaign.items)
    assert set(fans) <= set(campaign.accounts)
    assert likes.sum() - found.cleaned.edge_count < 1.3 * 40 * 5


def test_a_file_with_items_first_and_suspects_who_never_rated(tmp_path):
    path = tmp_path / "likes.csv"
    lines = [f"{item},{user}" for user, item in named_edges(ATTACKED.likes)]
    path.write_text("\n".join(["item,user", *lines]))
    suspects = {f"user{user}" for user in ATTACKED.suspects} | {"nobody"}
    found = ff.find_shilling(path, suspects, accounts="user")
    assert set(found.campaigns[0].items) == {f"item{item}" for item in ATTACKED.items[0]}
    assert "not in the graph: 1 more" in found.summary()


def test_direction_and_weights_are_kept():
    weights = sparse.csr_array(ATTACKED.likes * 4.5)
    found = ff.find_shilling(ff.Graph(weights, bipartite=True, directed=True), ATTACKED.suspects)
    assert found.cleaned.directed
    assert found.cleaned.edge_count == weights.nnz - 660
    assert set(found.cleaned.adjacency.data) == {4.5}


def test_an_item_with_only_fake_ratings_becomes_isolated():
    likes = np.column_stack([ATTACKED.likes, ATTACKED.likes[:, ATTACKED.items[0]].all(axis=1)])
    graph = graph_of(likes)
    assert not graph.isolated[-1]
    assert ff.find_shilling(graph, ATTACKED.suspects).cleaned.isolated[-1]


@pytest.mark.parametrize(
    ("suspects", "message"),
    [
        ("suspects.txt", "list of account ids"),
        (7, "list of account ids"),
        (np.ones(USERS, bool), "not a mask"),
        (np.ones((3, 2), int), "or a table"),
        (["ann", "bo"], "no suspect is among"),
    ],
)
def test_bad_suspects_are_refused(suspects, message):
    with pytest.raises(ValueError, match=message):
        ff.find_shilling(graph_of(LIKES), suspects)


def test_a_graph_without_sides_is_refused():
    with pytest.raises(ValueError, match="bipartite=True"):
        ff.find_shilling(ff.Graph(named_edges(LIKES)), ["user1"])
