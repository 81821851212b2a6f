"""The embedding's kernels against NumPy, at every SIMD level."""

import numpy as np
import pytest
from scipy import sparse, special

import fastfair as ff
from fastfair import _core
from fastfair._base import native
from fastfair.embedding.smoothing import widened

SIZE, BITS, BLOCKS = 46, 2, 4
STEP_ENTRIES = 4


def reference_step(center, contexts, columns, targets, weights, entries, objective, rates):
    """One step, in place. A row is (2, width): the weights and AdaGrad's sums."""
    logistic, adagrad, clip = objective

    def descend(row, gradient, rate):
        if adagrad:
            row[1] += gradient**2
        row[0] -= rate * gradient / np.sqrt(row[1])

    own = center[0].copy()
    scores = contexts[columns, 0] @ own
    is_entry = np.arange(len(columns)) < entries
    if logistic:
        slopes = weights * (special.expit(scores) - is_entry)
        loss = weights @ np.logaddexp(0, np.where(is_entry, -scores, scores))
    else:
        slopes = weights * np.clip(scores - targets, -clip, clip)
        loss = weights @ (scores - targets) ** 2
    keep, gradient = 1 - rates[2] * len(columns), 0
    for place, (column, slope) in enumerate(zip(columns, slopes, strict=True)):
        gradient = gradient + slope * contexts[column, 0]
        contexts[column, 0] *= keep if place == 0 else 1
        descend(contexts[column], slope * own, rates[1])
    center[0] *= keep
    descend(center, gradient, rates[0])
    return loss


def reference_epoch(counts, centers, contexts, nodes, objective, zero_weight, rates, scales):
    """The tiles in the order of the schedule. Every zero is the first node of its block."""
    loss = 0
    for round_, scale in enumerate(scales):
        for block in range(BLOCKS):
            other = nodes[(block + round_) % BLOCKS]
            for row in nodes[block][nodes[block] >= 0]:
                linked = np.intersect1d(np.flatnonzero(counts[row]), other)
                for first in range(0, len(linked), STEP_ENTRIES):
                    columns = linked[first : first + STEP_ENTRIES]
                    values, entries = counts[row, columns], len(columns)
                    zeros = -(-entries // 3) if zero_weight else 0
                    loss += reference_step(
                        *(centers[row], contexts, np.r_[columns, np.repeat(other[0], zeros)]),
                        np.r_[np.log(0.5 + values), np.zeros(zeros)],
                        np.r_[
                            np.minimum(1, values / 3) ** 0.75,
                            np.full(zeros, zero_weight * entries / max(zeros, 1)),
                        ],
                        *(entries, objective, scale * rates),
                    )
    return loss


@pytest.mark.parametrize("width", [16, 48])
@pytest.mark.parametrize("zero_weight", [0, 0.5])
@pytest.mark.parametrize("adagrad", [False, True])
@pytest.mark.parametrize("logistic", [False, True])
def test_an_epoch(logistic, adagrad, zero_weight, width, simd_level):
    rng = np.random.default_rng(0)
    counts = rng.exponential(3, (SIZE, SIZE)) * (rng.random((SIZE, SIZE)) < 0.4)
    nodes = _core.block_nodes(SIZE, BITS)
    popularity = np.isin(np.arange(SIZE), nodes[:, 0]).astype(np.float32)
    source = _core.StoredRows(native.csr32(sparse.csr_array(counts)))
    table = _core.Table(source, BITS, 0, BLOCKS, 0.5, 3, 0.75, popularity, seed=0, threads=2)
    assert table.entry_count() == np.count_nonzero(counts)

    weights = np.ones((2, SIZE, 2, width))
    weights[:, :, 0] = rng.normal(0, 0.3, (2, SIZE, width))
    rates = rng.uniform(0, [[0.05], [0.05], [0.002]], (3, width)).astype(np.float32)
    rates[:, 0] = 0
    scales = np.array([1, 0.8, 0.6, 0.4], np.float32)
    blocks = np.ascontiguousarray(weights[:, nodes, : 1 + adagrad], np.float32)
    fixed = blocks[..., 0, 0].copy()

    objective = _core.Objective(logistic, adagrad, zero_weight, clip=1.5)
    contexts = dict(enumerate(blocks[1]))
    losses = table.train(list(blocks[0]), contexts, objective, rates, 0, scales, seed=0, threads=3)
    loss = reference_epoch(
        counts, *weights, nodes, (logistic, adagrad, 1.5), zero_weight, rates, scales
    )
    np.testing.assert_allclose(
        blocks[:, nodes >= 0, 0], weights[:, nodes[nodes >= 0], 0], atol=5e-4
    )
    assert sum(losses) == pytest.approx(loss, rel=1e-3)
    assert np.array_equal(blocks[..., 0, 0], fixed)


@pytest.mark.parametrize("size", [1, 5, 64, 10_001])
def test_every_node_is_in_one_block(size):
    nodes = _core.block_nodes(size, 3)
    assert np.array_equal(np.sort(nodes[nodes >= 0]), np.arange(size))


@pytest.mark.parametrize("period", [2, 8, 100, 256])
def test_blocks_are_even_samples_of_a_periodic_numbering(period):
    in_class = _core.block_nodes(2**16, 3) % period < period // 2
    np.testing.assert_allclose(in_class.mean(axis=1), 0.5, atol=0.03)


@pytest.mark.parametrize("width", [1, 13, 130])
def test_overlaps_and_subtraction(width, simd_level):
    rng = np.random.default_rng(0)
    dense = np.c_[np.eye(3)[rng.integers(3, size=SIZE)], rng.normal(size=SIZE)]
    dense[::2, 3] = dense[5] = 0
    design, nodes = native.csr64(sparse.csr_array(dense)), _core.block_nodes(SIZE, BITS)
    blocks = rng.normal(size=(*nodes.shape, width + 3)).astype(np.float32)
    rows = dense[nodes] * (nodes >= 0)[..., None]

    overlaps = _core.block_overlaps(design, list(blocks), list(nodes), width, 2)
    np.testing.assert_allclose(overlaps, rows.transpose(0, 2, 1) @ blocks[..., :width], atol=1e-5)

    keep, amounts = rng.integers(2, size=width).astype(np.float32), rng.normal(size=(4, width))
    expected = blocks.copy()
    expected[nodes >= 0, :width] = (blocks[..., :width] * keep - rows @ amounts)[nodes >= 0]
    _core.block_subtract(design, list(blocks), list(nodes), keep, amounts, 2)
    np.testing.assert_allclose(blocks, expected, atol=1e-5)


def test_spreading_and_adding_up(simd_level):
    start, nodes = np.empty((SIZE, 9), np.uint16), _core.block_nodes(SIZE, BITS)
    _core.fill_random(start, 0, seed=1, threads=2)
    tail = np.array([0, 1], np.float32)
    blocks = np.empty((*nodes.shape, 11), np.float32)
    _core.spread(start, 2.0, tail, list(blocks), list(nodes), 2)
    assert np.all(blocks[..., 9:] == tail)

    total = np.empty(start.shape, np.float32)
    largest = _core.add_up(list(blocks), list(blocks), list(nodes), total, 2)
    expected = 4 * widened(start) / np.linalg.norm(widened(start), axis=1, keepdims=True)
    np.testing.assert_allclose(total, expected, atol=1e-5)
    assert largest == np.abs(total).max()
    _core.add_up(list(blocks), list(blocks), list(nodes), start, 2)
    np.testing.assert_allclose(widened(start), total, rtol=2**-8)
    blocks[1, 2, 3] = np.nan
    assert np.isnan(_core.add_up(list(blocks), list(blocks), list(nodes), total, 2))


def test_random_columns_are_uniform_and_can_be_made_apart():
    whole, part = np.empty((3000, 20), np.uint16), np.empty((3000, 7), np.uint16)
    _core.fill_random(whole, 0, seed=1, threads=1)
    _core.fill_random(part, 6, seed=1, threads=3)
    assert np.array_equal(part, whole[:, 6:13])
    np.testing.assert_allclose(widened(whole).T @ widened(whole) / 3000, np.eye(20) / 3, atol=0.03)


def test_balancing_keeps_an_edge_whose_share_is_too_small_for_a_float():
    edges = ([0, 0, 1, 3], [1, 2, 3, 0])
    graph = ff.Graph(sparse.csr_array(([1e30, 1e-30, 1, 1], edges), (4, 4)), directed=True)
    assert np.isfinite(ff.embed(graph, fairwalk=np.array([0, 0, 0, 1])).vectors).all()


@pytest.mark.parametrize(("p", "q"), [(1, 100), (3e3, 1e3), (30, 1e3), (1e-3, 1), (1e-3, 0.5)])
@pytest.mark.parametrize("weighted", [False, True])
def test_steps_out_of_a_hub_are_exact_when_most_darts_miss(p, q, weighted):
    rng, size = np.random.default_rng(0), 150
    dense = np.triu(rng.random((size, size)) < 0.005, 1).astype(np.float32)
    dense[0, 1:] = 1
    if weighted:
        dense *= rng.uniform(0.5, 4, dense.shape)
        dense[0, 1] = 500
    dense += dense.T
    walks = ff.random_walks(sparse.csr_array(dense), 4000, 3, p, q)
    seen = np.zeros((size, size))
    np.add.at(seen, tuple(walks[walks[:, 1] == 0][:, [0, 2]].T), 1)
    kinds = np.where(np.eye(size, dtype=bool), 0, np.where(dense > 0, 1, 2))  # back, near, far
    weights = np.array([1 / p, 1, 1 / q])[kinds] * dense[0]
    expected = seen.sum(axis=1, keepdims=True) * weights / weights.sum(axis=1, keepdims=True)
    assert np.all(np.abs(seen - expected) <= 5 * np.sqrt(expected) + 3)
    found, wanted = (np.bincount(kinds.ravel(), table.ravel()) for table in (seen, expected))
    assert np.all(np.abs(found - wanted) <= 5 * np.sqrt(wanted) + 3)


def test_a_large_q_does_not_scan_a_hub_at_every_step():
    """That would be 300,000 scans of 300,000 edges."""
    leaves = np.arange(1, 300_001)
    star = sparse.csr_array((np.ones(len(leaves)), (0 * leaves, leaves)), (len(leaves) + 1,) * 2)
    walks = ff.random_walks(star + star.T, 1, 3, q=1e9)[1:]
    assert np.sum(walks[:, 2] != leaves) == pytest.approx(len(leaves) ** 2 / 1e9, abs=40)


def test_a_worker_without_rows_or_columns_has_nothing_to_do():
    no_rows, turn = np.empty((0, 9), np.uint16), np.eye(9, dtype=np.float32)
    _core.fill_random(np.empty((9, 0), np.uint16), 9, seed=0, threads=2)
    _core.turn_rows(no_rows, turn[0], turn, None, no_rows, 2)
    _core.spread(no_rows, 1, turn[0], [], [], 2)
    assert _core.add_up([], [], [], no_rows, 2) == 0
