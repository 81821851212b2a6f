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
