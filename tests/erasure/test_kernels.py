"""Each C++ kernel against a few lines of NumPy."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from fastfair import _core


def classed(sizes, width, seed=0):
    random = np.random.default_rng(seed)
    codes = random.permutation(np.repeat(np.arange(len(sizes)), sizes)).astype(np.int32)
    points = random.normal(size=(len(codes), width)).astype(np.float32)
    order = np.argsort(codes, kind="stable").astype(np.int32)
    return points, codes, order, np.concatenate([[0], np.cumsum(sizes)])


def transported(points, order, starts, cells=1, blur=0.05, draws=1, key=0, threads=1):
    moves = np.full_like(points, np.nan)
    _core.transport_rows(points, order, starts, cells, blur, draws, key, moves, threads)
    return points + moves


@pytest.mark.parametrize("unit", [False, True])
@pytest.mark.parametrize("width", [1, 37])
def test_advance(simd_level, unit, width):
    points, codes, _, _ = classed([3000, 2000, 7], width)
    moves, shifts = points[::-1].copy(), points[:3] + 5
    steps = np.float32([0, 0.5, 1])
    expected = points + steps[codes, None] * moves - shifts[codes]
    if unit:
        expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    sums = np.empty((3, width))
    _core.advance_rows(points, moves, codes, steps, shifts, unit, points, sums, 2)
    np.testing.assert_allclose(points, expected, atol=1e-5)
    np.testing.assert_allclose(sums, np.eye(3)[codes].T @ expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("width", [1, 37, 128, 150])
def test_map_rows(simd_level, width):
    points, codes, order, starts = classed([401, 0, 5], width)
    maps = np.random.default_rng(1).normal(size=(3, width, width)).astype(np.float32)
    expected = np.einsum("ij,ijk->ik", points, maps[codes])
    _core.map_rows(points, order, starts, maps.reshape(-1, width), points, 2)
    np.testing.assert_allclose(points, expected, atol=1e-4)


def test_partition_sorts_each_class_along_the_main_axis(simd_level):
    points, codes, order, starts = classed([400, 200], 20)
    points[:, 3] *= 1000
    points[:, 5] += 1e4 * codes  # a far larger gap between the classes must not count
    _core.partition_rows(points, order, starts, 4, 0, 2)
    for code, members in enumerate(np.split(order, starts[1:-1])):
        assert (codes[members] == code).all()
        heights = points[members, 3].reshape(4, -1)
        spans = sorted(zip(heights.min(axis=1), heights.max(axis=1), strict=True))
        assert all(spans[at][1] < spans[at + 1][0] + 5 for at in range(3))


def test_partners_come_from_the_entropic_plan(simd_level):
    """Averaged over many draws and marginals, against Sinkhorn's iteration run to the end."""
    points, codes, order, starts = classed([45, 35], 5)
    first, second = (points[codes == c] - points[codes == c].mean(axis=0) for c in (0, 1))
    variance = (np.sum(first**2) + np.sum(second**2)) / 80
    kernel = np.exp(-cdist(first, second, "sqeuclidean") / (0.2 * variance))
    random, expected, runs = np.random.default_rng(0), np.zeros((80, 5)), 150
    for _ in range(runs):
        rows, columns = random.dirichlet(np.ones(45)), random.dirichlet(np.ones(35))
        scale = np.ones(35)
        for _ in range(50):
            across = rows / (kernel @ scale)
            scale = columns / (across @ kernel)
        plan = across[:, None] * kernel * scale
        expected[codes == 0] += 45 / 80 * first + 35 / 80 * (plan / rows[:, None]) @ second
        expected[codes == 1] += 35 / 80 * second + 45 / 80 * (plan / columns).T @ first
    found = [transported(points, order, starts, blur=0.2, draws=10, key=k) for k in range(runs)]
    error = np.mean(found, axis=0) - points.mean(axis=0) - expected / runs
    assert np.sqrt(np.mean(error**2)) < 0.04


def test_partners_are_nearly_as_close_as_the_best_assignment(simd_level):
    points, codes, order, starts = classed([150, 150], 40)
    costs = cdist(points[codes == 0], points[codes == 1], "sqeuclidean")
    best = costs[linear_sum_assignment(costs)].mean()
    found = 4 * np.sum((transported(points, order, starts) - points) ** 2, axis=1).mean()
    assert found < best + 0.3 * (costs.mean() - best)


def test_unequal_classes_arrive_at_one_distribution(simd_level):
    points, codes, order, starts = classed([4000, 2000, 1000], 6)
    points *= np.float32([1, 3, 0.3])[codes, None]
    _core.partition_rows(points, order, starts, 10, 0, 1)
    moved = transported(points, order, starts, cells=10)
    lengths = [np.linalg.norm(moved[codes == code], axis=1).mean() for code in range(3)]
    assert np.ptp(lengths) < 0.05 * np.mean(lengths)
    assert np.array_equal(moved, transported(points, order, starts, cells=10, threads=3))


def test_degenerate_cells_stay_finite(simd_level):
    points, _, order, starts = classed([30, 1, 0, 2], 3)
    for rows in (points, 0 * points, points * np.float32(1e6) ** np.arange(3, dtype=np.float32)):
        assert np.isfinite(transported(rows, order, starts, cells=8)).all()


def test_malformed_calls_are_refused():
    points, codes, order, starts = classed([5, 5], 3)
    with pytest.raises(ValueError, match="every row once"):
        transported(points, 0 * order, starts)
    with pytest.raises(ValueError, match="do not fit"):
        transported(points, order, starts + 1)
    with pytest.raises(ValueError, match="no such class"):
        _core.advance_rows(
            points, points, codes + 1, [0, 0], points[:2], False, points, np.zeros((2, 3)), 1
        )
