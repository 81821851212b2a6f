import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse

import fastfair as ff
from fastfair.linalg import neighbors, products
from fastfair.linalg.neighbors import nearest


def all_cosines(vectors, exclude=None):
    """The reference: every pair, with -inf where a pair may not be listed."""
    vectors = vectors.astype(np.float64)
    lengths = np.linalg.norm(vectors, axis=1)
    units = vectors / np.where(lengths > 0, lengths, 1)[:, None]
    cosines = units @ units.T
    cosines[lengths == 0] = cosines[:, lengths == 0] = -np.inf
    np.fill_diagonal(cosines, -np.inf)
    if exclude is not None:
        cosines[exclude.nonzero()] = -np.inf
    return cosines


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 999),
    n=st.integers(1, 90),
    k=st.sampled_from([1, 2, 5, 200]),
    subsets=st.booleans(),
)
def test_matches_the_reference_across_tile_borders(simd_level, seed, n, k, subsets):
    rng = np.random.default_rng(seed)
    vectors = rng.standard_normal((n, 6), np.float32) * (rng.random((n, 1)) > 0.1)
    exclude = sparse.csr_array(rng.random((n, n)) < 0.2)
    queries = rng.integers(n, size=rng.integers(1, 40)) if subsets else np.arange(n)
    candidates = rng.permutation(n)[: n // 2 + 1] if subsets else np.arange(n)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(products, "_CELL", 16)
        rows, cosines = nearest(vectors, k, queries=queries, candidates=candidates, exclude=exclude)
    reference = all_cosines(vectors, exclude)[queries]
    expected = -np.sort(-reference[:, candidates])[:, :k]
    found = np.isfinite(expected)
    np.testing.assert_array_equal(rows >= 0, found)
    np.testing.assert_allclose(cosines, np.where(found, expected, np.nan), atol=1e-5)
    listed = np.take_along_axis(reference, rows, axis=1)
    np.testing.assert_allclose(listed[found], expected[found], atol=1e-5)
    assert np.isin(rows[found], candidates).all()


def test_ties_go_to_the_lower_row_on_any_thread_count():
    axes = np.random.default_rng(0).integers(40, size=2500)
    vectors = np.eye(40, dtype=np.float32)[axes]
    expected = np.argsort(-all_cosines(vectors), axis=1, kind="stable")[:, :30]
    for threads in (1, 3):
        np.testing.assert_array_equal(nearest(vectors, 30, threads=threads)[0], expected)


@pytest.mark.parametrize("scale", [np.float32(1e30), np.float32(1e-30), np.float64(1e200)])
def test_the_units_of_the_vectors_do_not_matter(scale):
    vectors = np.random.default_rng(0).standard_normal((50, 4), np.float32)
    np.testing.assert_array_equal(nearest(vectors * scale, 3)[0], nearest(vectors, 3)[0])


def test_memory_is_far_below_the_number_of_pairs():
    vectors = np.random.default_rng(0).standard_normal((10_000, 4), np.float32)
    nearest(vectors[:9], 1)
    tracemalloc.start()
    nearest(vectors, 5, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(vectors) ** 2 / 10


def test_bad_input_is_explained():
    vectors = np.ones((4, 2), np.float32)
    with pytest.raises(ValueError, match="k must be"):
        nearest(vectors, 0)
    with pytest.raises(ValueError, match="NaN"):
        nearest(vectors * np.float32([[1], [np.nan], [1], [1]]), 1)
    with pytest.raises(ValueError, match="lower k"):
        nearest(np.ones((10**6, 1), np.float32), 10**6)


def clustered(count, noise):
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((60, 16), np.float32)
    return centres[rng.integers(60, size=count)] + noise * rng.standard_normal((count, 16), "f")


@pytest.mark.parametrize("noise", [0.3, 1.0])
def test_the_approximate_search_finds_nearly_all(simd_level, noise):
    model = ff.Embedding(range(9000), clustered(9000, noise))
    exact, rough = (model.neighbors(exact=e)["neighbor"].reshape(-1, 10) for e in (True, False))
    recall = (exact[:, :, None] == rough[:, None]).any(axis=2).mean()
    assert 0.95 < recall < 0.999  # and so it did skip cells


def test_approximate_lists_are_full_true_to_their_limits_and_repeatable(monkeypatch):
    monkeypatch.setattr(neighbors, "_FEWEST_FOR_CELLS", 100)
    vectors = clustered(1500, 0.3)
    vectors[::50] = 0
    exclude = sparse.csr_array(
        all_cosines(vectors) > np.where(np.arange(1500) < 9, 0, 0.95)[:, None]
    )
    options = {"candidates": np.arange(1, 1500, 2), "exclude": exclude, "exact": False}
    rows, cosines = nearest(vectors, 5, threads=1, **options)
    linked = vectors.any(axis=1)
    assert (rows[~linked] == -1).all()
    assert (rows[linked] % 2 == 1).all()
    reference = np.take_along_axis(all_cosines(vectors, exclude), rows, axis=1)
    np.testing.assert_allclose(cosines[linked], reference[linked], atol=1e-5)
    np.testing.assert_array_equal(nearest(vectors, 5, threads=3, **options)[0], rows)


def test_identical_vectors_survive_the_approximate_search(monkeypatch):
    monkeypatch.setattr(neighbors, "_FEWEST_FOR_CELLS", 100)
    rows, _ = nearest(np.ones((300, 3), np.float32), 2, exact=False)
    assert rows[:3].tolist() == [[1, 2], [0, 2], [0, 1]]


def test_only_a_terminal_sees_progress(monkeypatch, capsys):
    monkeypatch.setattr(neighbors, "_BLOCK", 10)
    monkeypatch.setattr("fastfair._base.progress._PATIENCE", 0)
    model = ff.Embedding(range(100), clustered(100, 1))
    model.neighbors(threads=1)
    assert not capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    model.neighbors(threads=1)
    assert "neighbours" in capsys.readouterr().err
