"""Odd graphs, bad settings and interruptions."""

import _thread
import multiprocessing
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import fastfair as ff
from fastfair import _core
from fastfair.synthetic import planted_graph


@pytest.mark.parametrize("erase", ["linear", "distribution"])
def test_isolated_nodes_share_one_flagged_vector(planted, erase):
    padded = sparse.block_diag([sparse.csr_array((10, 10)), planted.adjacency])
    model = ff.embed(padded, np.r_[np.arange(10) % 2, planted.groups], dim=8, erase=erase)
    assert np.array_equal(model.isolated, np.arange(610) < 10)
    assert np.array_equal(model.vectors.any(axis=1), ~model.isolated)


@pytest.mark.parametrize("matrix", [[[0]], [[1]], [[0, 0], [0, 0]]])
def test_a_graph_without_links_is_refused(matrix):
    with pytest.raises(ValueError, match="no edge"):
        ff.embed(sparse.csr_array(matrix))


def test_two_nodes_and_a_larger_dim():
    vectors = ff.embed(np.array([[0, 1]]), dim=128).vectors
    assert vectors.shape == (2, 128)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)


@given(
    st.lists(
        st.tuples(st.integers(0, 20), st.integers(0, 20), st.floats(1e-30, 1e30)), max_size=40
    ),
    st.booleans(),
    st.sampled_from(["none", "linear", "distribution"]),
    st.sampled_from(["glove", "deepwalk"]),
)
def test_small_graphs_of_any_shape_give_finite_vectors(edges, directed, erase, loss):
    sources, targets, weights = zip((0, 1, 1.0), *edges, strict=True)
    graph = ff.Graph(sparse.coo_array((weights, (sources, targets)), (21, 21)), directed=directed)
    vectors = ff.embed(graph, np.arange(21) % 2, dim=5, erase=erase, loss=loss).vectors
    assert np.isfinite(vectors).all()


def test_a_star_embeds_in_linear_memory():
    leaves = np.arange(1, 100_001)
    star = ff.Graph(np.c_[np.zeros_like(leaves), leaves])
    process, resident = psutil.Process(), []
    before = process.memory_info().rss
    tracemalloc.start()
    model = ff.embed(
        star, dim=8, q=2, callback=lambda _: resident.append(process.memory_info().rss)
    )
    arrays = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(model.vectors).all()
    assert max(arrays, max(resident) - before) < 10_000 * len(leaves)


def test_huge_counts_train(planted):
    counts = ff.cooccurrence(ff.random_walks(planted.adjacency, 1, 10)) * 2.0**40
    assert np.isfinite(ff.train(counts, dim=8).vectors).all()


@pytest.mark.parametrize("loss", ["glove", "deepwalk"])
@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
def test_divergence_names_the_setting(planted, loss, optimizer):
    with pytest.raises(ValueError, match="diverged: lower learning_rate"):
        ff.embed(planted.adjacency, dim=8, loss=loss, optimizer=optimizer, learning_rate=1e6)


@pytest.mark.parametrize(
    "setting",
    [
        *({"dim": 0}, {"dim": 2.5}, {"dim": None}, {"epochs": True}, {"strength": 1.5}),
        *({"erase": "all"}, {"loss": None}, {"center": "no"}, {"length": 1}, {"p": np.inf}),
        *(
            {"window": 0},
            {"kinds": {"age": "groups"}},
            {"seed": -1},
            {"threads": 0},
            {"callback": 3},
            {"side": "target"},
        ),
    ],
)
def test_bad_settings_are_named(planted, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        ff.embed(planted.adjacency, **setting)


@pytest.mark.parametrize(
    "counts", [np.ones((2, 3)), [[0, -1], [-1, 0]], [[0, np.nan], [1, 0]], "text", None]
)
def test_bad_counts_are_refused(counts):
    with pytest.raises(ValueError, match=r"square|weight"):
        ff.train(counts)


@pytest.mark.parametrize(
    ("part", "value"), [("indices", 10**6), ("indices", -1), ("indptr", 10**6)]
)
@pytest.mark.parametrize("call", [ff.embed, ff.train, ff.random_walks])
def test_a_malformed_matrix_is_refused(weighted, call, part, value):
    getattr(weighted, part)[2] = value
    with pytest.raises(ValueError, match=r"(?i)malformed"):
        call(weighted)


def test_kernels_take_offsets_past_two_to_the_31(tmp_path):
    """A sparse file stands in for 8 GB of weights, of which only a few rows are touched."""
    rows = np.memmap(tmp_path / "rows", np.float32, "w+", shape=(5, 2**29 + 16))[:, :8]
    blocks, nodes = [np.ones((5, 8), np.float32)], [np.arange(5, dtype=np.int32)]
    _core.add_up(blocks, blocks, nodes, rows, 1)
    assert np.all(rows == 2)


def test_a_job_too_large_for_memory_is_refused():
    ring = sparse.eye_array(2_000_000, k=1, format="csr")
    with pytest.raises(ValueError, match=r"needs about [\d,.]+ GB.*lower dim"):
        ff.embed(ring + ring.T, dim=16_384)


@pytest.fixture(scope="module")
def long_jobs():
    """Calls that spend far longer than any test may in one stage each."""
    graph = ff.Graph(planted_graph(20_000, degree=10).adjacency)
    walks = ff.random_walks(graph, 1, 1000)
    return {
        "walks": lambda: ff.random_walks(graph, 50, 100, p=1e9, q=1e9),
        "cooccurrence": lambda: ff.cooccurrence(walks % 4000, window=1000),
        "counting": lambda: ff.embed(graph, dim=4, walks_per_node=500, sample=1, min_count=1e4),
        "warm start": lambda: ff.embed(graph, dim=1024, warm_start=1000),
        "epochs": lambda: ff.embed(graph, dim=4, epochs=100_000),
        "smoothing": lambda: ff.embed(graph, dim=1024, warm_start=0, smoothing=1000),
    }


@pytest.mark.parametrize(
    "stage", ["walks", "cooccurrence", "counting", "warm start", "epochs", "smoothing"]
)
def test_ctrl_c_stops_each_stage(long_jobs, stage):
    threads_before, at_signal = threading.active_count(), []

    def interrupt():
        at_signal.append(time.process_time())
        _thread.interrupt_main()

    timer = threading.Timer(0.4, interrupt)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        long_jobs[stage]()
    timer.join()
    # Work done since the signal, not time passed, so that a busy machine cannot fail the test.
    assert time.process_time() - at_signal[0] < psutil.cpu_count()
    assert threading.active_count() == threads_before


def embed_bytes(graph):
    return ff.embed(graph.adjacency, graph.groups, dim=8, threads=2).vectors.tobytes()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_embeds_after_its_parent(planted):
    expected = embed_bytes(planted)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(embed_bytes, [planted]).get(60) == expected


def test_calls_from_several_python_threads(planted):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(embed_bytes, [planted] * 8)) == {embed_bytes(planted)}


def test_nothing_is_printed_away_from_a_terminal(planted, capfd):
    ff.embed(planted.adjacency, planted.groups, dim=8)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", ["continuous", "partly unknown"])
def test_the_guarantee_covers_isolated_nodes(planted, kind):
    padded = sparse.block_diag([sparse.csr_array((100, 100)), planted.adjacency])
    values = np.r_[np.zeros(100), planted.groups]
    if kind == "continuous":
        values += np.random.default_rng(0).normal(size=700)
    else:
        values[::3] = np.nan
    known = ~np.isnan(values)
    vectors = ff.embed(padded, values, dim=32, erase="linear").vectors
    assert np.abs(np.corrcoef(values[known], vectors[known].T)[0, 1:]).max() < 1e-5


def test_a_model_holds_no_single_value(planted, tmp_path):
    names = np.where(np.arange(600) == 5, "rarest", planted.groups.astype(str))
    income = np.linspace(12345.5, 98765.5, 600)
    ff.embed(planted.adjacency, {"team": names, "income": income}, dim=8).save(tmp_path / "m.npz")
    saved = (tmp_path / "m.npz").read_bytes()
    assert b"income" in saved
    assert not any(secret in saved for secret in (b"rarest", b"12345", b"98765"))


def test_a_column_of_ids_is_no_attribute(planted):
    with pytest.raises(ValueError, match="nearly ids"):
        ff.embed(planted.adjacency, [f"user {node}" for node in range(600)])


def test_one_dimension_is_more_than_a_sign(planted):
    assert len(np.unique(ff.embed(planted.adjacency, dim=1).vectors)) > 200


def test_a_misspelt_setting_gets_a_suggestion(planted):
    with pytest.raises(TypeError, match="try 'epochs'"):
        ff.embed(planted.adjacency, epoch=3)


def test_isolated_nodes_beside_attributes_unknown_on_different_nodes(planted):
    padded = sparse.block_diag([sparse.csr_array((100, 100)), planted.adjacency])
    group = np.r_[np.zeros(100), planted.groups]
    income = group + np.random.default_rng(0).normal(size=700)
    group[::3] = income[::4] = np.nan
    vectors = ff.embed(padded, {"group": group, "income": income}, dim=32, erase="linear").vectors
    for values in group, income:
        known = ~np.isnan(values)
        assert np.abs(np.corrcoef(values[known], vectors[known].T)[0, 1:]).max() < 1e-5
