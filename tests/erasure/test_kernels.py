import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from fastfair import _core
from fastfair._base import native
from fastfair.erasure.matching import Listed, pair


def paired(left, right, sizes, cell, threads=2):
    lists = [Listed(matrix, np.arange(len(matrix))) for matrix in (left, right)]
    ours, theirs = pair(*lists, np.array(sizes), cell, threads)
    assert sorted(ours) == sorted(theirs) == list(range(len(left)))
    return theirs[np.argsort(ours)]


def clouds(count, width):
    return np.random.default_rng(count).normal(size=(2, count, width)).astype(np.float32)


@pytest.mark.parametrize(("count", "width"), [(1, 3), (2, 1), (17, 5), (100, 33), (257, 130)])
def test_one_cell_is_as_good_as_the_exact_assignment(simd_level, count, width):
    left, right = clouds(count, width)
    costs = cdist(left - left.mean(axis=0), right - right.mean(axis=0))
    best, ours = costs[linear_sum_assignment(costs)].mean(), paired(left, right, [count], 512)
    assert costs[np.arange(count), ours].mean() - best <= 0.01 * (costs.mean() - best) + 1e-4


def test_cells_find_shuffled_copies_despite_a_shift(simd_level):
    left, order = clouds(3001, 19)[0], np.random.default_rng(0).permutation(3001)
    found = paired(left, left[order] + 5, [3001], 64)
    assert np.mean(order[found] == np.arange(3001)) > 0.98


def test_partners_share_a_stretch_on_any_number_of_threads(simd_level):
    left, right = clouds(2000, 8)
    one, five = (paired(left, right, [700, 0, 1, 1299], 50, threads) for threads in (1, 5))
    assert np.array_equal(one, five)
    assert np.array_equal(np.digitize(one, [700, 701]), np.digitize(np.arange(2000), [700, 701]))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("value", [0, 1, 1e30, np.nan, np.inf])
def test_equal_and_unusable_rows_are_still_paired_one_to_one(simd_level, value):
    left, right = clouds(300, 4)
    left[::2], right[::3] = value, value
    assert len(set(paired(left, right, [300], 100))) == 300
    assert len(set(paired(np.full_like(left, value), right, [300], 100))) == 300


@pytest.mark.parametrize(
    ("rows", "starts", "message"),
    [([0, 3], [0, 2], "out of range"), ([0, 1], [0, 3], "starts"), ([0], [0, 1], "length")],
)
def test_lists_are_checked(rows, starts, message):
    points = np.zeros((3, 2), np.float32)
    with pytest.raises(ValueError, match=message):
        _core.match_rows(
            points, np.int32(rows), points, np.int32([0, 1]), np.array(starts), 8, 2, 1
        )


def test_a_large_problem_is_split_by_its_leading_columns_first(simd_level):
    left = clouds(20_000, 40)[0] * np.float32(0.9) ** np.arange(40, dtype=np.float32)
    order = np.random.default_rng(0).permutation(20_000)
    found = paired(left, left[order], [20_000], 64)
    assert np.mean(order[found] == np.arange(20_000)) > 0.98


@pytest.mark.parametrize("width", [1, 37])
def test_blending_equals_its_formula(simd_level, width):
    random = np.random.default_rng(0)
    points, team_of = clouds(3000, width)[0], np.arange(3000, dtype=np.int32) % 1100
    guests = random.integers(3000, size=1100)  # members that take their seat from another team
    teams = sparse.csr_array((random.random(4100), (np.r_[team_of, :1100], np.r_[:3000, guests])))
    teams = sparse.csr_array(teams / teams.sum(axis=1)[:, None])
    centre, seats = np.full(width, 5, np.float32), np.empty_like(points)
    _core.blend_rows(points, native.csr32(teams), team_of, centre, 0.7, seats, 3)

    def blend(values):
        return 0.7 * (teams @ values)[team_of] + 0.3 * values

    def length(rows):
        return np.linalg.norm(rows, axis=1, keepdims=True)

    mixed = blend(points - centre)
    expected = centre + mixed / length(mixed) * blend(length(points - centre))
    np.testing.assert_allclose(seats, expected, atol=1e-4)
