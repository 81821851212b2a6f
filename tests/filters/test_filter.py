import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator, cg

import fastfair as ff
from fastfair.io.archive import load_archive, save_archive

FILES = Path(__file__).parents[1] / "files"
EDGES = [tuple(pair) for pair in ["ab", "bc", "ca", "cd", "de", "ef", "fd", "fg"]]
GROUPS = dict(zip("abcdefg", "xxxyyyx", strict=True))
X = np.arange(14.0).reshape(7, 2) ** 2


@pytest.fixture(params=["exact", "lp", "polynomial"])
def h(request):
    return ff.design_filter(EDGES, GROUPS, request.param)


def test_applies_to_vectors_blocks_and_sparse_features(h):
    expected = (h @ np.eye(7)) @ X
    before = X.copy()
    for signal in (X, X.astype(int), X.tolist(), np.asfortranarray(X), sparse.csr_matrix(X)):
        np.testing.assert_allclose(h @ signal, expected, atol=1e-10)
    np.testing.assert_allclose(h @ X[:, 1], expected[:, 1], atol=1e-10)
    single = h @ X.astype(np.float32)
    assert single.dtype == np.float32
    np.testing.assert_allclose(single, expected, atol=1e-3)
    assert np.array_equal(X, before) and not np.allclose(expected, X)


def test_is_a_symmetric_linear_operator(h):
    assert isinstance(h, LinearOperator) and h.shape == (7, 7)
    matrix, x = h @ np.eye(7), X[:, 0]
    for found in (h.matvec(x), h.rmatvec(x), h.T @ x, x @ h):
        np.testing.assert_allclose(found, matrix @ x, atol=1e-10)
    np.testing.assert_allclose((h @ h) @ X, matrix @ matrix @ X, atol=1e-10)
    solution, _ = cg(h + aslinearoperator(np.eye(7)), x, rtol=1e-12)
    np.testing.assert_allclose(matrix @ solution + solution, x, atol=1e-8)


def test_labelled_rows_are_matched_by_id(h):
    order = [3, 0, 6, 5, 1, 2, 4]
    frame = pd.DataFrame(X[order], h.ids[order], ["p", "q"])
    expected = pd.DataFrame((h @ X)[order], frame.index, frame.columns)
    pd.testing.assert_frame_equal(h @ frame, expected)
    pd.testing.assert_series_equal(h @ frame["q"], expected["q"])
    for wrong, message in [
        (frame.reset_index(drop=True), "are not in the graph"),
        (frame[1:], "'d' have no row"),
        (pd.concat([frame, frame[:1]]), "'d' have several rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            h @ wrong


@pytest.mark.parametrize(
    ("signal", "message"),
    [
        (X.T, "each of its 7 nodes"),
        (np.where(X == 25, np.nan, X), "row 2 holds NaN"),
        (X + 1j, "real numbers"),
        (list("abcdefg"), "numbers only"),
    ],
)
def test_bad_signals_are_explained(h, signal, message):
    with pytest.raises(ValueError, match=message):
        h @ signal


def test_the_file_is_private_and_restores_everything(h, tmp_path):
    path = tmp_path / "filter.npz"
    path.touch(0o644)
    h.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    for copy in (ff.Filter.load(path), ff.load(path), pickle.loads(pickle.dumps(h))):
        assert copy.summary() == h.summary() and copy.converged == h.converged
        assert copy.ids.tolist() == list("abcdefg")
        np.testing.assert_array_equal(copy @ X, h @ X)


def test_a_bipartite_filter_remembers_its_sides(tmp_path):
    graph = ff.Graph([(0, 0), (0, 1), (1, 1), (2, 1), (2, 2)], bipartite=True)
    ff.design_filter(graph, {"source": {0: "x", 1: "y", 2: "y"}}).save(tmp_path / "filter.npz")
    assert ff.load(tmp_path / "filter.npz").index.row(("target", 1)) == 4


def test_a_file_whose_parts_do_not_fit_is_refused(h, tmp_path):
    h.save(path := tmp_path / "filter.npz")
    arrays = load_archive(path)
    name = "basis" if "basis" in arrays else "starts"
    save_archive(path, "filter", arrays | {name: arrays[name][:-1]})
    with pytest.raises(ValueError, match="not a whole filter"):
        ff.Filter.load(path)


@pytest.mark.parametrize("method", ["lp", "polynomial"])
@pytest.mark.parametrize("version", [1, 2])
def test_every_format_version_loads(method, version):
    saved = ff.load(FILES / f"filter-{method}-format-{version}.npz")
    fresh = ff.design_filter(EDGES, GROUPS, method, remove=1.5, order=4 if method != "lp" else None)
    np.testing.assert_allclose(saved @ X, fresh @ X, atol=1e-2)
    assert saved.bias_after == pytest.approx(fresh.bias_after, rel=1e-4)
    assert saved.method in saved.summary() and saved.ids.tolist() == list("abcdefg")


def test_a_saved_polynomial_with_falling_offsets_is_refused(tmp_path):
    ff.design_filter(EDGES, GROUPS, "polynomial").save(path := tmp_path / "filter.npz")
    saved = load_archive(path)
    saved["starts"][[1, 2]] = saved["starts"][[2, 1]]
    save_archive(path, "filter", saved)
    with pytest.raises(ValueError, match="not a whole filter"):
        ff.Filter.load(path)
