import tracemalloc

import numpy as np
import pytest

from fastfair import _core
from fastfair.spectral import SparseProduct, lanczos, normalized_adjacency
from fastfair.spectral.lanczos import Lanczos
from fastfair.synthetic import planted_graph


def product_for(nodes, threads=None, degree=6):
    return SparseProduct(
        normalized_adjacency(planted_graph(nodes, degree=degree).adjacency), threads
    )


def kernel_steps(product, start, steps):
    vectors = np.empty((steps, *start.shape))
    state = np.zeros_like(start), start, np.zeros(start.shape[1])
    return vectors, *_core.lanczos_steps(
        product.checked(np.float64), *state, vectors, product.threads
    )


@pytest.mark.parametrize("width", [1, 3, 70])
def test_kernel_matches_numpy_on_any_thread_count(simd_level, width):
    product = product_for(4001, 1)
    current = np.random.default_rng(0).normal(size=(4001, width))
    current /= np.linalg.norm(current, axis=0)
    found = kernel_steps(product, current, 4)
    threaded = kernel_steps(SparseProduct(product.matrix, 3), current, 4)
    assert all(map(np.array_equal, found, threaded))
    previous, beta = 0.0, 0.0
    for step in zip(*found, strict=True):
        following = product.matrix @ current - beta * previous
        alpha = np.sum(following * current, axis=0)
        following -= alpha * current
        beta = np.linalg.norm(following, axis=0)
        previous, current = current, following / beta
        for value, expected in zip(step, (current, alpha, beta), strict=True):
            np.testing.assert_allclose(value, expected, atol=1e-12)


def test_copies_of_an_eigenvalue_merge_into_its_true_projection():
    product = product_for(80, degree=14)
    signal = np.random.default_rng(1).normal(size=(80, 1))
    values, vectors = np.linalg.eigh(product.matrix.toarray())
    run = Lanczos(product, signal)
    run.advance_to(400)  # five times the dimension, so every eigenvalue has copies
    (ritz,) = run.ritz_pairs()
    real = ritz.masses > 1e-12
    overlaps = vectors.T @ signal[:, 0]
    np.testing.assert_allclose(ritz.values[real], values, atol=1e-10)
    np.testing.assert_allclose(ritz.masses[real], overlaps**2, atol=1e-9)
    found = run.combine([ritz.coordinates[:, real]])
    np.testing.assert_allclose(found.T, vectors * np.sign(overlaps), atol=1e-7)


def test_a_column_that_ends_early_leaves_the_others_running():
    product = product_for(80)
    eigenvector = np.linalg.eigh(product.matrix.toarray())[1][:, -1]
    run = Lanczos(product, np.column_stack([2 * eigenvector, np.arange(80)]))
    run.advance_to(10)
    ended, running = run.ritz_pairs()
    assert [*ended.values, *ended.masses, *ended.residuals] == pytest.approx([1, 4, 0])
    assert len(running.values) == 10


def test_memory_does_not_grow_with_the_steps(monkeypatch):
    vector_bytes = 8 * 20_000
    monkeypatch.setattr(lanczos, "KEPT_BYTES", 8 * vector_bytes)
    monkeypatch.setattr(lanczos, "BATCH_BYTES", 4 * vector_bytes)
    run = Lanczos(product_for(20_000), np.arange(20_000.0)[:, None])
    tracemalloc.start()
    run.advance_to(150)
    run.combine([run.ritz_pairs()[0].coordinates[:, -2:]])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * vector_bytes
