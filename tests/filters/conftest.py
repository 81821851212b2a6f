from functools import cache

import numpy as np
import pytest
from scipy import sparse

from fastfair.synthetic import planted_graph


class Dense:
    """The poster's design written out with dense matrices, as the reference."""

    def __init__(self, adjacency, self_loops=False):
        weights = adjacency.toarray().astype(float) + self_loops * np.eye(adjacency.shape[0])
        roots = np.sqrt(np.where(weights.any(1), weights.sum(1), 1))
        self.ahat = weights / np.outer(roots, roots)
        self.mu, self.vectors = np.linalg.eigh(self.ahat)

    def directions(self, signals):
        """(m, mu, vector), heaviest first, in each eigenspace's basis of singular vectors."""
        signals = signals.reshape(len(signals), -1)
        found = []
        for run in np.split(range(len(self.mu)), np.flatnonzero(np.diff(self.mu) > 1e-9) + 1):
            space, mu = self.vectors[:, run], self.mu[run[0]]
            turn, amplitudes, _ = np.linalg.svd(space.T @ signals, full_matrices=False)
            found += [(a * abs(mu), mu, space @ t) for a, t in zip(amplitudes, turn.T, strict=True)]
        return sorted(found, key=lambda item: (-round(item[0], 8), -item[1]))

    def lp(self, signals, remove):
        vectors = np.array([vector for *_, vector in self.directions(signals)])
        removed = np.clip(remove - np.arange(len(vectors)), 0, 1)
        vectors, removed = vectors[removed > 0], removed[removed > 0]
        return np.eye(len(signals)) - vectors.T * removed @ vectors

    def bias(self, signals, matrix):
        return np.linalg.norm(signals.T @ self.ahat @ matrix)


@pytest.fixture(scope="session")
def dense():
    return Dense


@cache
def _example(name):
    adjacency, groups, _ = planted_graph(240, degree=8, communities=3, groups=(0.6, 0.4))
    rng = np.random.default_rng(0)
    if name == "weighted":
        upper = sparse.triu(adjacency).tocsr()
        upper.data = rng.lognormal(size=upper.nnz).astype(np.float32)
        adjacency = upper + upper.T
    elif name == "copies":  # every eigenvalue comes three times, and 0 once more a lone node
        part, groups, _ = planted_graph(70, degree=6, communities=2)
        adjacency = sparse.block_diag([part, part, part, sparse.csr_array((5, 5))], "csr")
        groups = np.concatenate([groups, rng.permutation(groups), 1 - groups, [0, 1, 1, 0, 1]])
    elif name == "bipartite":
        half = adjacency[:120, 120:]
        adjacency = sparse.block_array([[None, half], [half.T, None]], format="csr")
    elif name == "ring":
        one_way = sparse.csr_array(np.roll(np.eye(200), 1, axis=1))
        adjacency, groups = one_way + one_way.T, rng.integers(2, size=200)
    return adjacency, groups


@pytest.fixture(params=["plain", "weighted", "copies", "bipartite", "ring"])
def example(request):
    """A small graph of each awkward kind, and two groups."""
    return _example(request.param)


@pytest.fixture
def plain():
    return _example("plain")


@pytest.fixture(scope="session")
def large():
    """Past the size at which any method may use a dense solver."""
    return planted_graph(4500, degree=8, communities=3)
