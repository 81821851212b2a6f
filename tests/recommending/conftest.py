import numpy as np
import pytest
from scipy import sparse

from fastfair.synthetic import planted_graph


@pytest.fixture(scope="session")
def friends():
    """Small circles of friends, nearly all from one of two unequal groups."""
    return planted_graph(900, degree=14, groups=(0.73, 0.27), homophily=0.9, communities=25)


@pytest.fixture(scope="session")
def likes():
    """A (users, items) matrix, and the users' groups. Taste counts for much, and so does group."""
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=600)
    same_taste = rng.integers(6, size=(600, 1)) == np.arange(240) % 6
    own_kind = group[:, None] == np.arange(240) // 6 % 4
    rates = np.where(same_taste, 0.35, 0.01) * np.where(own_kind, 2, 0.7)
    return sparse.csr_array(rng.random(rates.shape) < rates, dtype=np.float32), group
