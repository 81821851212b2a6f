import numpy as np
import pytest
from scipy import sparse

import fastfair as ff


def assert_follows(seen, weights):
    """Each row of `seen` is a sample from the same row of `weights`, within five deviations."""
    totals = seen.sum(axis=-1, keepdims=True)
    shares = weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)
    assert not seen[shares == 0].any()
    assert np.all(np.abs(seen - totals * shares) <= 5 * np.sqrt(totals * shares * (1 - shares)) + 2)


def runs(walks, size, length):
    """How often each sequence of `length` nodes occurs."""
    windows = np.lib.stride_tricks.sliding_window_view(walks, length, axis=1).reshape(-1, length)
    seen = np.zeros((size,) * length)
    np.add.at(seen, tuple(windows[windows.min(axis=1) >= 0].T), 1)
    return seen


def test_shape_type_and_starts(planted):
    walks = ff.random_walks(planted.adjacency, walks_per_node=3, length=7)
    assert walks.shape == (1800, 7)
    assert walks.dtype == np.int32
    assert np.array_equal(walks[:, 0], np.tile(np.arange(600), 3))


@pytest.mark.parametrize("uniform", [True, False])
def test_steps_follow_the_weights(weighted, uniform, simd_level):
    graph = weighted.sign() if uniform else weighted
    assert_follows(runs(ff.random_walks(graph, 500), 7, 2), graph.toarray())


@pytest.mark.parametrize(("p", "q"), [(0.25, 4), (4, 0.25), (0.01, 1), (1e6, 1e6), (1, 1e-6)])
@pytest.mark.parametrize("kind", ["uniform", "weighted", "directed"])
def test_node2vec_is_exact(weighted, p, q, kind):
    dense = (weighted.sign() if kind == "uniform" else weighted).toarray().astype(np.float64)
    if kind == "directed":
        dense *= np.random.default_rng(0).random((7, 7)) < 0.7
    graph = ff.Graph(sparse.csr_array(dense), directed=kind == "directed")
    bias = np.where(np.eye(7, dtype=bool), 1 / p, np.where(dense > 0, 1, 1 / q))  # previous, next
    assert_follows(runs(ff.random_walks(graph, 400, p=p, q=q), 7, 3), bias[:, None] * dense)


def test_fairwalk_gives_each_group_the_same_chance(weighted):
    groups = np.array([0, 0, 0, 0, 1, 1, 2])
    dense = weighted.toarray()
    group_totals = (dense @ np.eye(3)[groups])[:, groups]
    seen = runs(ff.random_walks(weighted, 500, fairwalk=groups), 7, 2)
    assert_follows(seen, dense / np.maximum(group_totals, 1))
    with pytest.raises(AssertionError):
        assert_follows(seen, dense)


def test_a_dead_end_stops_the_walk():
    chain = sparse.csr_array(([1.0, 1.0], ([0, 1], [1, 2])), (4, 4))
    for p in (1, 0.5):
        walks = ff.random_walks(ff.Graph(chain, directed=True), 1, 4, p=p)
        assert walks.tolist() == [[0, 1, 2, -1], [1, 2, -1, -1], [2, -1, -1, -1], [3, -1, -1, -1]]


def test_walks_depend_on_the_seed_and_not_the_threads(planted):
    one, many = (ff.random_walks(planted.adjacency, q=2, seed=5, threads=t) for t in (1, 5))
    assert np.array_equal(one, many)
    assert not np.array_equal(one, ff.random_walks(planted.adjacency, q=2, seed=6))


@pytest.mark.parametrize(
    "setting",
    [{"length": 0}, {"walks_per_node": -1}, {"p": 0}, {"q": np.nan}, {"seed": -1}, {"threads": 0}],
)
def test_bad_settings_are_named(weighted, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        ff.random_walks(weighted, **setting)


def test_a_corpus_too_large_for_memory_is_refused(planted):
    with pytest.raises(ValueError, match=r"GB.*walks_per_node"):
        ff.random_walks(planted.adjacency, 1_000_000, 1_000_000)
