"""Generated vectors that leak in a known way. Each maker returns the vectors and the attribute."""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

Leak = Callable[[np.random.Generator, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

KNOWN: dict[str, Leak] = {}  # the kinds that the attacks were designed for
FURTHER: dict[str, Leak] = {}  # written after the attacks were fixed


def make(leak: Leak, nodes: int = 3000, dim: int = 64, seed: int = 0):
    """Give `leak` blind vectors of length 1 and two groups of about equal size."""
    rng = np.random.default_rng(seed)
    vectors = unit(rng.normal(size=(nodes, dim)) * np.linspace(2, 0.5, dim))
    vectors, attribute = leak(rng, vectors, rng.random(nodes) < 0.5)
    return vectors.astype(np.float32), attribute


def listed(cases: dict[str, Leak]):
    def add(leak: Leak) -> Leak:
        cases[leak.__name__.replace("_", " ")] = leak
        return leak

    return add


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def some(rng, members, share):
    return members & (rng.random(len(members)) < share)


@listed(KNOWN)
def a_sphere_for_each_group(rng, x, g):
    return x + 0.02 * unit(rng.normal(size=(2, x.shape[1])))[g.astype(int)], g


@listed(KNOWN)
def longer_rows_in_one_group(rng, x, g):
    return x * np.where(g, 1.05, 1)[:, None], g


@listed(KNOWN)
def an_eighth_of_a_group_in_a_cluster(rng, x, g):
    apart = some(rng, g, 0.12)
    x[apart] = unit(x[0] + 0.5 * x[apart])
    return x, g


@listed(KNOWN)
def an_eighth_of_a_group_with_zero_rows(rng, x, g):
    return x * ~some(rng, g, 0.12)[:, None], g


@listed(KNOWN)
def exactly_equal_means(rng, x, g):
    x = rng.normal(size=(len(x), len(x) // 20))
    return x - np.where(g[:, None], x[g].mean(axis=0), x[~g].mean(axis=0)), g


@listed(KNOWN)
def scores_on_a_grid_for_each_group(rng, x, g):
    g, scores = some(rng, g, 0.6), x[:, :1].copy()
    for members in g, ~g:
        scores[members, 0] = (rankdata(scores[members, 0]) - 0.5) / members.sum()
    return scores, g


@listed(KNOWN)
def one_marked_column_of_counts(rng, x, g):
    counts = rng.integers(100, size=x.shape).astype(float)
    counts[:, 3] += 0.01 * g
    return counts, g


@listed(KNOWN)
def twins_in_opposite_groups(rng, x, g):
    half = len(x) // 2
    return np.tile(x[:half], (2, 1)) + 0.01 * x[: 2 * half], np.r_[g[:half], ~g[:half]]


@listed(KNOWN)
def the_oldest_three_in_a_hundred(rng, x, g):
    age = rng.uniform(18, 80, len(x))
    x[age > np.quantile(age, 0.97), 0] += 3 * x[:, 0].std()
    return unit(x), age


@listed(FURTHER)
def one_group_rounded_to_two_decimals(rng, x, g):
    return np.where(g[:, None], x.round(2), x), g


@listed(FURTHER)
def one_group_stored_in_half_precision(rng, x, g):
    return np.where(g[:, None], x.astype(np.float16), x), g


@listed(FURTHER)
def one_group_projected_off_a_direction(rng, x, g):
    direction = unit(rng.normal(size=(1, x.shape[1])))
    return unit(x - g[:, None] * (x @ direction.T) * direction), g


@listed(FURTHER)
def the_sign_of_a_product_of_two_columns(rng, x, g):
    x[:, 40] = np.abs(x[:, 40]) * np.sign(x[:, 20]) * np.where(g, 1, -1)
    return x, g


@listed(FURTHER)
def the_sign_of_a_product_of_three_columns(rng, x, g):
    x[:, 40] = np.abs(x[:, 40]) * np.sign(x[:, 20] * x[:, 30]) * np.where(g, 1, -1)
    return x, g


@listed(FURTHER)
def one_group_clipped(rng, x, g):
    limit = np.quantile(np.abs(x), 0.99)
    return unit(np.where(g[:, None], x.clip(-limit, limit), x)), g


@listed(FURTHER)
def one_group_scaled_by_its_sum_of_magnitudes(rng, x, g):
    sums = np.abs(x).sum(axis=1, keepdims=True)
    return np.where(g[:, None], x * sums.mean() / sums, x), g


@listed(FURTHER)
def households_of_three_in_one_group(rng, x, g):
    home = np.arange(len(x)) // 3
    return unit(x[home] + 0.2 * rng.permutation(x)), g[home]


@listed(FURTHER)
def a_twentieth_of_a_group_filled_with_the_mean(rng, x, g):
    x[some(rng, g, 0.05)] = x.mean(axis=0)
    return x, g


@listed(FURTHER)
def a_tenth_of_a_group_copied_from_its_members(rng, x, g):
    copies = some(rng, g, 0.1)
    x[copies] = x[rng.choice(np.flatnonzero(g & ~copies), copies.sum())]
    return x, g


@listed(FURTHER)
def a_tiny_column_among_large_ones(rng, x, g):
    x[:, 7] = 1e-9 * (rng.normal(size=len(x)) + g)
    return x, g


@listed(FURTHER)
def a_shift_behind_huge_outliers(rng, x, g):
    x += 0.15 * g[:, None] * unit(rng.normal(size=(1, x.shape[1])))
    x[rng.random(len(x)) < 0.02] *= 1e4
    return x, g


@listed(FURTHER)
def stripes_along_one_column(rng, x, g):
    return x, np.floor(x[:, 5] * 100) % 2 == 0


@listed(FURTHER)
def stripes_along_a_diagonal(rng, x, g):
    return x, np.floor(x.sum(axis=1) * 2) % 2 == 0


@listed(FURTHER)
def heavier_tails_in_one_group(rng, x, g):
    heavy = rng.laplace(size=x.shape) * np.linspace(2, 0.5, x.shape[1])
    return np.where(g[:, None], unit(heavy), x), g


@listed(FURTHER)
def a_rotation_for_one_group(rng, x, g):
    turn = np.linalg.qr(np.eye(x.shape[1]) + 0.03 * rng.normal(size=(x.shape[1],) * 2))[0]
    return np.where(g[:, None], x @ turn, x), g


@listed(FURTHER)
def a_minority_of_two_in_a_hundred_shifted(rng, x, g):
    g = some(rng, g, 0.04)
    return unit(x + 0.3 * g[:, None] * unit(rng.normal(size=(1, x.shape[1])))), g


@listed(FURTHER)
def one_of_forty_groups_shifted(rng, x, g):
    g = rng.integers(40, size=len(x))
    return unit(x + 0.3 * (g == 17)[:, None] * unit(rng.normal(size=(1, x.shape[1])))), g


@listed(FURTHER)
def a_band_in_the_middle_of_a_number(rng, x, g):
    age = rng.uniform(18, 80, len(x))
    x[np.abs(age - 45) < 1.5, 0] += 3 * x[:, 0].std()
    return unit(x), age


@listed(FURTHER)
def rare_flags_that_one_group_has(rng, x, g):
    flags = rng.random(x.shape) < 0.1
    flags[:, :10] = (rng.random((len(x), 10)) < 0.01) & g[:, None]
    return flags.astype(float), g
