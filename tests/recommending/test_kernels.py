import numpy as np
import pytest
from scipy import sparse

from fastfair import _core
from fastfair._base import native
from fastfair.linalg import products
from fastfair.linalg.products import Candidates, listed_rows

N = 60


def random_paths(budget=10**6, isolated=0):
    """A weighted, directed graph as the kernel takes it, and as dense matrices."""
    rng = np.random.default_rng(0)
    weights = (rng.random((N, N)) < 0.05) * rng.uniform(0.5, 2, (N, N)) * ~np.eye(N, dtype=bool)
    either = (weights + weights.T > 0).astype(float)
    links = sparse.csr_array(either)
    links.data = weights[links.nonzero()]
    vectors, popularity = rng.standard_normal((N, 19), np.float32), (weights > 0).sum(axis=0)
    links.resize(N + isolated, N + isolated)
    padded = np.pad(popularity.astype("f"), (0, isolated)), np.pad(vectors, [(0, isolated), (0, 0)])
    paths = _core.Paths(native.csr32(links), *padded, budget, N)
    return paths, weights, either, vectors


def every_pair(paths, weights=None, isolated=0):
    pairs = listed_rows(np.arange(N + 1) * N, np.tile(np.arange(N), N), N + isolated)
    return paths.describe(np.arange(N, dtype=np.int32), weights, pairs, 2).reshape(N, N, -1)


def test_features_match_matrix_products():
    paths, weights, either, vectors = random_paths()
    degree, popularity = either.sum(axis=1), (weights > 0).sum(axis=0)
    share, others = 1 / degree.clip(1), ~np.eye(N, dtype=bool)
    common, allocated = either @ either, either * share @ either
    peers = allocated * others / np.sqrt((popularity + 1) * (degree + 1))
    best = (allocated * others * (weights == 0)).max(axis=1)
    expected = [
        np.log(allocated + 0.003),
        vectors @ vectors.T,
        np.log(popularity + 0.5),
        np.log(peers * (1 - either) @ weights + 0.0003),
        np.log(peers * either @ weights + 0.0003),
        np.log(common + 0.3),
        np.log(either * np.sqrt(share) @ either + 0.03),
        np.log(weights * share @ weights + 0.003),
        either * (weights == 0),
        common == 0,
        np.log(degree + 0.5)[:, None],
        np.log(best + 0.003)[:, None],
    ]
    expected = np.stack(np.broadcast_arrays(*expected), axis=2)
    np.testing.assert_allclose(every_pair(paths), expected, atol=1e-4)


def test_a_budget_keeps_the_paths_through_the_smallest_neighbours():
    paths, _, either, _ = random_paths(budget=9)
    common = np.exp(every_pair(paths)[:, :, 5]) - 0.3
    degree = either.sum(axis=1)
    np.testing.assert_allclose(common.sum(axis=1), np.minimum(either @ degree, 9), atol=1e-3)
    smallest = np.where(either > 0, degree, np.inf).argmin(axis=1)
    whole = (degree > 0) & (degree[smallest] <= 9)
    assert (common > either[smallest] - 0.01)[whole].all()


@pytest.mark.parametrize("budget", [2, 30])
def test_the_hash_table_of_a_large_graph_changes_nothing(budget):
    small, large = (every_pair(random_paths(budget, n)[0], isolated=n) for n in (0, 5000))
    np.testing.assert_array_equal(large, small)


def test_scores_are_the_network_and_lists_are_their_top():
    paths, weights, _, _ = random_paths()
    ranker = np.random.default_rng(1).standard_normal(12 * 16 + 45, np.float32)
    hidden, bias, output, direct, constant = np.split(ranker, [192, 208, 224, 236])
    x, scores = every_pair(paths), every_pair(paths, ranker)[:, :, 0]
    expected = np.maximum(x @ hidden.reshape(12, 16) + bias, 0) @ output + x @ direct + constant
    np.testing.assert_allclose(scores, expected, atol=1e-3)

    groups, rows = np.int32(np.arange(N) // 20 - 1), np.arange(N, dtype=np.int32)
    popular = listed_rows(np.array([0, 20, 40]), np.arange(20, 60), N)
    lists, _ = paths.best(rows, ranker, groups, popular, np.int32([3, 5]), np.int32([32, 32]), 2)
    scores[(weights > 0) | np.eye(N, dtype=bool)] = -np.inf
    first, second = (np.argsort(-scores[:, at : at + 20]) + at for at in (20, 40))
    np.testing.assert_array_equal(lists, np.hstack([first[:, :3], second[:, :5]]))


@pytest.mark.parametrize("count", [1, 17, 40, 70])
def test_skipping_short_vectors_changes_no_list(simd_level, monkeypatch, count):
    monkeypatch.setattr(products, "_CELL", 7)
    rng = np.random.default_rng(0)
    vectors = np.float32(rng.standard_normal((300, 5)) * rng.lognormal(0, 1, (300, 1)))
    queries, seen = rng.standard_normal((count, 5), np.float32), rng.random((count, 300)) < 0.3
    lengths = np.linalg.norm(vectors, axis=1)
    rows = np.argsort(-lengths)
    search = Candidates(vectors, np.ones(300, "f"), rows, lengths=lengths[rows])
    found = search.best(queries, 4, 2, excluded=native.csr32(sparse.csr_array(seen)))
    scores = np.where(seen, -np.inf, queries @ vectors.T)
    np.testing.assert_array_equal(found.rows, np.argsort(-scores)[:, :4])
    np.testing.assert_allclose(found.scores, -np.sort(-scores)[:, :4], rtol=1e-4)


def test_rows_out_of_range_are_refused():
    paths = random_paths()[0]
    with pytest.raises(ValueError, match="out of range"):
        paths.describe(np.int32([N]), None, listed_rows(np.arange(2), np.arange(1), N), 1)
    search = Candidates(np.ones((3, 2), "f"), np.ones(3, "f"), np.arange(3))
    with pytest.raises(ValueError, match="out of range"):
        search.best(np.ones((1, 2), "f"), 1, 1, probes=np.int32([[1]]))
