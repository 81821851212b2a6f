import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, sparse

from fastfair import Graph

DENSE = np.array([[0, 2, 0, 0], [1, 0, 3, 0], [0, 0, 4, 0], [0, 0, 0, 0]])


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("family", [sparse.csr_array, sparse.csr_matrix])
def test_every_format(kind, family):
    matrix = family(DENSE).asformat(kind)
    np.testing.assert_array_equal(Graph(matrix, directed=True).adjacency.toarray(), DENSE)
    graph = Graph(matrix)
    np.testing.assert_array_equal(graph.adjacency.toarray(), np.maximum(DENSE, DENSE.T))
    assert graph.ids.tolist() == [0, 1, 2, 3]
    assert type(graph.adjacency) is sparse.csr_array
    assert (graph.adjacency.dtype, graph.adjacency.indices.dtype) == (np.float32, np.int32)


def test_a_ready_matrix_is_shared():
    matrix = sparse.csr_array(DENSE + DENSE.T, dtype=np.float32)
    adjacency = Graph(matrix).adjacency
    assert np.shares_memory(adjacency.data, matrix.data)
    assert np.shares_memory(adjacency.indices, matrix.indices)


def test_an_untidy_matrix_is_tidied_in_a_copy():
    parts = np.float32([1, 0, 2, 5]), np.int32([2, 1, 2, 0]), np.int32([0, 3, 3, 4])
    matrix = sparse.csr_array(parts, (3, 3))
    matrix.has_canonical_format = True  # a flag that has gone stale
    for part in (matrix.data, matrix.indices, matrix.indptr):
        part.flags.writeable = False
    adjacency = Graph(matrix, directed=True).adjacency
    assert (adjacency.indices.tolist(), adjacency.data.tolist()) == ([2, 0], [3, 5])
    assert matrix.indices.tolist() == [2, 1, 2, 0]


@pytest.mark.parametrize("weight", [-1.0, np.nan, np.inf, 1e300, 1e-300, 1j])
def test_bad_weights(weight):
    with pytest.raises(ValueError, match="weight"):
        Graph(sparse.csr_array(np.array([[0, weight], [weight, 0]])))


def test_sums_are_exact_past_float32_counting_and_never_infinite():
    pairs = np.zeros(1001, int), np.ones(1001, int)
    counts = sparse.coo_array((np.append(2.0**24, np.ones(1000)), pairs), (2, 2))
    assert Graph(counts).adjacency[0, 1] == 2**24 + 1000
    with pytest.raises(ValueError, match="add up"):
        Graph(sparse.coo_array((np.full(1001, 1e38), pairs), (2, 2)))


@pytest.mark.parametrize("kind", ["csr", "csc", "bsr"])
@pytest.mark.parametrize("width", [np.int32, np.int64])
@pytest.mark.parametrize(
    ("part", "values"),
    [
        ("indices", [1, 0, 2**30, 1]),
        ("indices", [1, -1, 2, 1]),
        ("indices", [1, 0]),
        ("indptr", [0, 3, 1, 4]),
        ("indptr", [0, 1, 3, 2**30]),
        ("indptr", [0, -5, 3, 4]),
        ("indptr", [1, 1, 3, 4]),
        ("indptr", [0, 4]),
        ("data", [1]),
    ],
)
def test_malformed_matrices_are_refused(kind, width, part, values):
    matrix = sparse.csr_array([[0, 1, 0], [1, 0, 1], [0, 1, 0]]).asformat(kind)
    setattr(matrix, part, np.array(values, width))
    for options in ({}, {"directed": True}, {"bipartite": True}):
        with pytest.raises(ValueError, match="malformed"):
            Graph(matrix, **options)


def test_indices_are_checked_before_they_are_narrowed():
    matrix = sparse.csr_array([[0, 1], [1, 0]])
    listed = matrix.tocoo()
    matrix.indices = np.array([2**32 + 1, 0])
    listed.coords = (listed.row, matrix.indices)
    for source in (matrix, listed):
        with pytest.raises(ValueError, match="malformed"):
            Graph(source)


def test_shapes():
    assert Graph(sparse.csr_array((1, 1))).isolated.tolist() == [True]
    for shape, message in [((2, 3), "bipartite"), ((0, 0), "from 1 to"), ((2**32,) * 2, "nodes")]:
        with pytest.raises(ValueError, match=message):
            Graph(sparse.coo_array(shape))


def test_rows_and_columns_as_two_sides():
    graph = Graph(sparse.csr_array([[1, 0, 2], [0, 3, 0]]), bipartite=True)
    assert (graph.ids.tolist(), graph.sides.tolist()) == ([0, 1, 0, 1, 2], [0, 0, 1, 1, 1])
    assert graph.adjacency.toarray()[2:, :2].tolist() == [[1, 0], [0, 3], [2, 0]]


def test_matrix_files(tmp_path):
    matrix = sparse.csr_array(DENSE)
    sparse.save_npz(tmp_path / "a.npz", matrix)
    io.mmwrite(tmp_path / "a.mtx", matrix)
    np.save(tmp_path / "a.npy", DENSE)
    (tmp_path / "b.mtx").write_bytes((tmp_path / "a.mtx").read_bytes()[1:])
    for name in ("a.npz", "a.mtx", "a.npy", "b.mtx"):
        adjacency = Graph(tmp_path / name, directed=True).adjacency
        np.testing.assert_array_equal(adjacency.toarray(), DENSE)


@given(st.lists(st.integers(0, 2), min_size=16, max_size=16), st.booleans())
def test_any_small_matrix(cells, mirror):
    dense = np.reshape(cells, (4, 4))
    dense = dense + dense.T if mirror else dense
    adjacency = Graph(sparse.csr_array(dense)).adjacency
    np.testing.assert_array_equal(adjacency.toarray(), np.maximum(dense, dense.T))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[0, 1, 2], [1, 2, 0]]), "array.T for one in each column"),
        (np.ones((3, 3)) - np.eye(3), "adjacency matrix"),
        (np.arange(6), "shape"),
        (np.array([[0, np.nan]]), "missing"),
        (np.float32([[0, 2**24]]), "too large"),
        ([(0, 1), (1, 2, 3)], "pairs"),
        ([([0], 1)], "hashable"),
        ([(0, 1, "heavy")], "weight"),
        ([], "empty"),
        (None, "a graph is"),
    ],
)
def test_unclear_arrays(array, message):
    with pytest.raises(ValueError, match=message):
        Graph(array)


@pytest.mark.parametrize("use", ["erase", "audit", "filter"])
def test_a_malformed_matrix_of_vectors_crashes_nothing(use):
    import fastfair as ff

    good = sparse.random_array((60, 60), density=0.2, format="csr", rng=0)
    bad, groups = good.copy(), np.arange(60) % 2
    bad.indices[3] = 2 * 10**9
    with pytest.raises(ValueError, match="malformed"):
        ff.design_filter(good, groups) @ bad if use == "filter" else getattr(ff, use)(bad, groups)


@pytest.mark.parametrize("relations", [(0, 1, 2), ("likes", "knows", "likes")])
def test_columns_choose_the_ends_of_triples(relations, tmp_path, edges_of):
    triples = list(zip((1, 2, 3), relations, (2, 3, 4), strict=True))
    (path := tmp_path / "triples.txt").write_text("".join("{} {} {}\n".format(*t) for t in triples))
    for source in triples, path:
        assert edges_of(Graph(source, columns=(0, 2))) == {(1, 2): 1, (2, 3): 1, (3, 4): 1}
    with pytest.raises(ValueError, match="two of 0 to 2"):
        Graph(triples, columns=(0, 3))


def test_swapped_columns_keep_the_third_as_the_weight():
    graph = Graph(np.array([[0, 1, 2.5]]), directed=True, columns=(1, 0))
    assert graph.adjacency.toarray().tolist() == [[0, 0], [2.5, 0]]
