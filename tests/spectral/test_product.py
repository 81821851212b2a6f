import pickle

import numpy as np
import pytest
from scipy import sparse

from fastfair.spectral import SparseProduct, normalized_adjacency


def random_matrix(rows, columns, entries):
    rng = np.random.default_rng(0)
    places = (rows * rng.random(entries) ** 3).astype(int), rng.integers(columns, size=entries)
    return sparse.csr_array((rng.normal(size=entries), places), shape=(rows, columns))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_width_matches_scipy(simd_level, dtype):
    rng = np.random.default_rng(1)
    matrix = random_matrix(50, 40, 150)
    product = SparseProduct(matrix)
    close = {"rtol": 0, "atol": 200 * np.finfo(dtype).eps}
    for shape in [(), *((width,) for width in [*range(150), 256, 273])]:
        signal = rng.normal(size=(40, *shape)).astype(dtype)
        expected = matrix @ signal
        out = product @ signal
        assert out.dtype == dtype
        np.testing.assert_allclose(out, expected, **close)
        assert product.multiply(signal, out, scale=2, carry=-3) is out
        np.testing.assert_allclose(out, -expected, **close)
        out.fill(np.nan)
        np.testing.assert_allclose(product.multiply(signal, out), expected, **close)


@pytest.mark.parametrize("width", [1, 7, 100])
def test_large_products_do_not_depend_on_threads(simd_level, width):
    matrix = random_matrix(9000, 20000, 150000)
    signal = np.random.default_rng(2).random((20000, width))
    alone = SparseProduct(matrix, 1) @ signal
    np.testing.assert_allclose(alone, matrix @ signal, atol=1e-10)
    assert np.array_equal(alone, SparseProduct(matrix, 3) @ signal)


def test_takes_any_layout_and_survives_pickling():
    matrix = random_matrix(6, 5, 12)
    signal = np.arange(30).reshape(6, 5).T[:, ::2]
    product = SparseProduct(matrix.tocoo())
    np.testing.assert_allclose(product @ signal, matrix @ signal)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(product)) @ signal, matrix @ signal)


def test_bad_shapes_and_overlap_are_refused():
    product, signal = SparseProduct(random_matrix(5, 5, 9)), np.ones((5, 2))
    with pytest.raises(ValueError, match="5 rows"):
        product @ np.ones(4)
    with pytest.raises(ValueError, match="overlap"):
        product.multiply(signal, signal)
    with pytest.raises(ValueError, match="C-contiguous float64"):
        product.multiply(signal, np.ones((5, 2), np.float32))


@pytest.mark.parametrize("self_loops", [False, True])
def test_normalization_matches_the_definition(self_loops):
    weights = np.zeros((6, 6), np.float32)  # nodes 0, 3 and 5 are isolated
    weights[[1, 1, 2], [2, 4, 4]] = [1, 2.5, 7]
    weights += weights.T
    full = weights + self_loops * np.eye(6)
    roots = np.sqrt(np.maximum(full.sum(1), 1))
    found = normalized_adjacency(sparse.csr_array(weights), self_loops).toarray()
    np.testing.assert_allclose(found, full / np.outer(roots, roots), atol=1e-15)
    assert np.array_equal(found, found.T)
    assert normalized_adjacency(sparse.csr_array((3, 3))).nnz == 0
