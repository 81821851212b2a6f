import numpy as np
import pytest
from scipy import sparse

from fastfair.synthetic import planted_graph


@pytest.fixture(scope="session")
def planted():
    """600 nodes whose links follow two groups and, apart from them, four communities."""
    return planted_graph(600, degree=12, communities=4, seed=1)


@pytest.fixture
def weighted():
    """A dense 7 x 7 symmetric matrix of uneven weights, with triangles and missing edges."""
    rng = np.random.default_rng(3)
    upper = np.triu(rng.integers(1, 9, (7, 7)) * (rng.random((7, 7)) < 0.5), 1) + np.eye(7, k=1)
    return sparse.csr_array((upper + upper.T).astype(np.float32))
