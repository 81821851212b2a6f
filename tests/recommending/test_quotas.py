import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastfair as ff
from fastfair.recommending.quotas import patterns


@given(sizes=st.lists(st.integers(1, 200), min_size=1, max_size=12), k=st.integers(1, 25))
def test_every_top_is_within_one_place_and_the_mean_is_the_share(sizes, k):
    shares = np.array(sizes) / sum(sizes)
    lengths, seats = patterns(shares, k)
    groups = np.repeat(np.arange(len(sizes)), lengths)[seats]
    counts = np.cumsum(groups[:, :, None] == np.arange(len(sizes)), axis=1)
    due = np.arange(1, k + 1)[:, None] * shares
    assert np.abs(counts - due).max() < 1
    assert np.abs(np.diff(counts.mean(axis=0), axis=0, prepend=0) - shares).max() < 0.025
    turns = np.take_along_axis(counts, groups[:, :, None], axis=2)[:, :, 0] - 1
    np.testing.assert_array_equal(seats, (np.cumsum(lengths) - lengths)[groups] + turns)


def listed(friends, k=10, **options):
    lists = ff.recommend(friends.adjacency, k, **options)
    return lists["neighbor"].reshape(-1, k), lists["score"].reshape(-1, k)


def test_balance_ends_the_sorting_and_keeps_the_order_inside_a_group(friends):
    groups, shares = friends.groups, np.bincount(friends.groups) / 900
    plain, (fair, scores) = listed(friends)[0], listed(friends, balance=groups)
    assert np.mean(groups[plain] == groups[:, None]) > 0.85
    assert np.mean(groups[fair] == groups[:, None]) == pytest.approx(shares @ shares, abs=0.01)
    assert np.abs(groups[fair].cumsum(axis=1) - np.arange(1, 11) * shares[1]).max() < 1
    for row, row_scores in zip(fair, scores, strict=True):
        assert all((np.diff(row_scores[groups[row] == group]) <= 0).all() for group in (0, 1))
    assert (fair == plain[:, :1]).any(axis=1).mean() > 0.98


def test_unknown_nodes_are_listed_and_do_not_bring_the_sorting_back(friends):
    groups, blank = friends.groups, np.arange(900) % 2 == 0
    fair, _ = listed(friends, balance=np.where(blank, None, groups))
    assert blank[fair].mean() == pytest.approx(0.5, abs=0.01)
    assert np.mean(groups[fair] == groups[:, None]) < 0.67  # chance is 0.61


def test_shares_of_the_users_choice(friends):
    names = np.array(["a", "b", "c"])[np.arange(900) % 3]
    fair, _ = listed(friends, 8, balance=names, shares={"a": 3, "b": 1, "c": 0})
    assert ((names[fair] == "a").sum(axis=1) == 6).all()
    assert ((names[fair] == "b").sum(axis=1) == 2).all()


def test_a_group_that_runs_out_leaves_its_places_to_the_others(friends):
    rare = np.arange(900) < 2
    fair, _ = listed(friends, balance=rare, shares={True: 0.5, False: 0.5})
    assert (np.diff(np.sort(fair)) > 0).all()
    unlinked = 2 - friends.adjacency[:, :2].sum(axis=1) - rare
    np.testing.assert_array_equal(rare[fair].sum(axis=1), unlinked)


def test_a_number_is_balanced_by_its_bins(friends):
    age = friends.communities + np.random.default_rng(0).random(900)
    for options, least, most in ({}, 0, 6), ({"balance": age}, 7.5, 9):  # chance is 8.3
        assert least < np.abs(age[listed(friends, **options)[0]] - age[:, None]).mean() < most


def test_items_are_balanced_while_users_are_hidden(likes):
    graph, new = ff.Graph(likes[0], bipartite=True), np.arange(240) < 48
    sides = (
        {"target": dict(enumerate(new.tolist()))},
        {"source": dict(enumerate(likes[1].tolist()))},
    )
    lists = ff.recommend(graph, 10, None, *sides)
    assert (new[lists["neighbor"]].reshape(-1, 5).sum(axis=1) == 1).all()


@pytest.mark.parametrize(
    ("shares", "message"),
    [({0: 1}, "each of the groups"), ([1, 1], "each of the"), ({0: -1, 1: 2}, "from 0 up")],
)
def test_bad_shares_are_explained(friends, shares, message):
    with pytest.raises(ValueError, match=message):
        listed(friends, balance=friends.groups, shares=shares)
