import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import fastfair as ff
from fastfair import _core
from fastfair._base import native


def reference(walks, window, size):
    counts = np.zeros((size, size))
    for distance in range(1, window + 1):
        first, second = walks[:, :-distance], walks[:, distance:]
        both = (first >= 0) & (second >= 0)
        np.add.at(counts, (first[both], second[both]), 1 / distance)
    return counts + counts.T


@given(
    arrays(
        np.int32, array_shapes(min_dims=2, max_dims=2, max_side=25), elements=st.integers(-1, 9)
    ),
    st.integers(1, 30),
)
def test_any_walks_are_counted_exactly(walks, window):
    counts = ff.cooccurrence(walks, window, nodes=10)
    np.testing.assert_allclose(counts.toarray(), reference(walks, window, 10), rtol=1e-6)
    assert (counts != counts.T).nnz == 0


def test_real_walks_on_any_threads(planted, simd_level):
    walks = ff.random_walks(planted.adjacency, 2, 20)
    one, many = (ff.cooccurrence(walks, threads=threads) for threads in (1, 3))
    np.testing.assert_allclose(one.toarray(), reference(walks, 5, 600), rtol=1e-12)
    assert one.has_canonical_format
    assert (one != many).nnz == 0


@pytest.mark.parametrize("min_count", [0.2, 1, 8, 1e9])
def test_pruning_keeps_large_counts_and_empties_no_row(planted, min_count):
    walks = ff.random_walks(planted.adjacency, 2, 20)
    full, pruned = (ff.cooccurrence(walks, 5, least).toarray() for least in (0, min_count))
    assert np.array_equal(pruned, pruned.T)
    assert pruned.any(axis=1).all()
    assert np.array_equal(pruned[full >= min_count], full[full >= min_count])
    rescued = np.triu((pruned > 0) & (pruned < min_count))
    assert rescued.sum() <= (full.max(axis=1) < min_count).sum()


def test_a_hub_that_the_size_survey_misses():
    leaves = np.arange(1, 900_001, dtype=np.int32)
    counts = ff.cooccurrence(np.c_[np.zeros_like(leaves), leaves])
    assert counts.nnz == counts.sum() == 2 * len(leaves)


def test_walks_of_different_lengths():
    padded = np.array([[0, 1, 2], [2, 3, -1], [-1, -1, -1]])
    assert np.array_equal(
        ff.cooccurrence([[0, 1, 2], [2, 3], []]).toarray(), reference(padded, 5, 4)
    )


def test_counts_past_two_to_the_24():
    walks = np.tile(np.array([0, 1], np.int32), (2**13 + 1, 2**10 + 1))
    assert ff.cooccurrence(walks, window=1)[0, 1] == (2**13 + 1) * (2**11 + 1) > 2**24


@pytest.mark.parametrize(
    "walks",
    [[[0, -2]], [[0, 2**31]], [[0.5, 1]], [0, 1], [["a", "b"]], np.zeros((0, 3), int), None],
)
def test_bad_walks_are_refused(walks):
    with pytest.raises(ValueError, match="walks must"):
        ff.cooccurrence(walks)


def test_a_node_past_the_given_size_is_refused():
    with pytest.raises(ValueError, match="below 3"):
        ff.cooccurrence([[0, 3]], nodes=3)


def sampled(forward, backward, nodes, walks, hop=1, min_count=0.0):
    walkers = [_core.Walker(native.csr32(graph), 1, 1, 1) for graph in (forward, backward)]
    nodes = np.array(nodes, np.int32)
    plan = (nodes, np.full_like(nodes, walks), 1 / walks, 3, hop, min_count, 0)
    rows = _core.SampledRows(*walkers, *plan)
    return np.array([[rows.row(i).get(j, 0) for j in range(len(nodes))] for i in range(len(nodes))])


def expected_window(step):
    total = sum(np.linalg.matrix_power(step, k) / k for k in (1, 2, 3))
    return total - np.diag(total.diagonal())


def transitions(graph):
    return graph.toarray() / graph.sum(axis=1)[:, None]


def test_sampled_rows_estimate_the_windows_on_both_sides(weighted, simd_level):
    graph = weighted.multiply(np.random.default_rng(0).integers(1, 5, (7, 7))).tocsr()
    expected = (expected_window(transitions(graph)) + expected_window(transitions(graph.T))) / 2
    np.testing.assert_allclose(
        sampled(graph, graph.T.tocsr(), range(7), 20_000), expected, atol=0.01
    )


def test_sampled_rows_of_one_side_skip_the_other(weighted):
    odd = np.arange(7) % 2
    graph = weighted.multiply(odd[:, None] != odd).tocsr()
    graph.eliminate_zeros()
    expected = expected_window(np.linalg.matrix_power(transitions(graph), 2)[::2, ::2])
    np.testing.assert_allclose(sampled(graph, graph, [0, 2, 4, 6], 20_000, 2), expected, atol=0.01)


def test_sampled_rows_are_pruned_but_never_emptied(weighted):
    full, pruned, all_small = (
        sampled(weighted, weighted, range(7), 100, min_count=least) for least in (0, 0.25, 99)
    )
    assert 0 < np.count_nonzero(pruned) < np.count_nonzero(full)
    assert np.array_equal(pruned, np.where(full >= 0.25, full, 0))
    assert np.array_equal(all_small, full)
