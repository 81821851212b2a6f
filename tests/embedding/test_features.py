import threading
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import fastfair as ff
from bench.features import crossing_graph
from bench.quality import node_f1
from fastfair.cli import main
from fastfair.embedding import removal
from fastfair.erasure.protection import protect
from fastfair.synthetic import planted_graph

NODES = 2000
ADJACENCY, GROUPS, COMMUNITIES = planted_graph(NODES, degree=8, cohesion=0.4, communities=5)
RNG = np.random.default_rng(5)
NOISE = RNG.normal(size=(NODES, 40))
TELLING = NOISE + 0.35 * RNG.normal(size=(5, 40))[COMMUNITIES]


def f1(vectors, labels=COMMUNITIES):
    return node_f1(np.asarray(vectors), labels)


@pytest.fixture(scope="module")
def links_alone():
    return f1(ff.embed(ADJACENCY))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_links_and_features_together_beat_either(form, links_alone):
    model = ff.embed(ADJACENCY, features=form(TELLING))
    assert model.vectors.shape == (NODES, 128)
    assert f1(model) > max(links_alone, f1(TELLING)) + 0.05


def test_useless_features_cost_little(links_alone):
    for useless in (NOISE, sparse.random_array((NODES, 5000), density=0.003, rng=0), NOISE * 0):
        model = ff.embed(ADJACENCY, features=useless)
        assert f1(model) > links_alone - 0.015
        assert "smoothed features 0%" in model.summary()


def test_where_links_cross_classes_the_features_decide():
    adjacency, labels, x = crossing_graph(3000)
    assert f1(ff.embed(adjacency, features=x), labels) > f1(x, labels) - 0.01
    assert f1(ff.embed(adjacency), labels) < 0.4


def test_features_keep_what_they_hold_apart_from_the_links():
    adjacency, _, communities = planted_graph(3000)
    _, labels, x = crossing_graph(3000)
    x += 0.3 * np.random.default_rng(1).normal(size=(10, 50))[communities]
    assert f1(ff.embed(adjacency, features=x), labels) > f1(x, labels) - 0.025


def test_a_node_with_features_and_no_links_lands_among_its_kind():
    keep = sparse.diags_array((np.arange(NODES) >= 200).astype(float))
    x = TELLING.copy()
    x[:10] = np.nan
    model = ff.embed(keep @ ADJACENCY @ keep, features=x)
    assert np.flatnonzero(model.isolated).tolist() == list(range(10))
    assert not model.vectors[:10].any()
    centres = np.array([model.vectors[200:][COMMUNITIES[200:] == c].mean(0) for c in range(5)])
    assert np.mean((model.vectors[10:200] @ centres.T).argmax(1) == COMMUNITIES[10:200]) > 0.6


@pytest.mark.parametrize("erase", ["distribution", "linear"])
def test_an_attribute_among_the_features_is_erased_with_and_without_links(erase):
    keep = sparse.diags_array((np.arange(NODES) >= 800).astype(float))
    graph, x = keep @ ADJACENCY @ keep, np.column_stack([TELLING[:, :10], GROUPS])
    plain, fair = ff.embed(graph, features=x), ff.embed(graph, GROUPS, features=x, erase=erase)
    assert f1(plain.vectors[:800], GROUPS[:800]) > 0.95
    if erase == "linear":
        assert np.abs((GROUPS - GROUPS.mean()) @ fair.vectors).max() < 1e-3
    else:
        assert max(f1(fair.vectors, GROUPS), f1(fair.vectors[:800], GROUPS[:800])) < 0.57


def test_rows_without_links_are_hidden_from_someone_who_can_list_them(monkeypatch):
    adjacency, _, communities = planted_graph(3000)
    rng, lone, groups = np.random.default_rng(0), slice(450), communities < 3
    x = rng.normal(size=(3000, 30)) + 2 * rng.normal(size=(10, 30))[communities]
    keep = sparse.diags_array((np.arange(3000) >= lone.stop).astype(float))

    def read():
        runs = (ff.embed(keep @ adjacency @ keep, groups, features=x, seed=s) for s in range(4))
        attack = partial(cross_val_score, SVC(), y=groups[lone], scoring="roc_auc")
        return np.mean([attack(model.vectors[lone]) for model in runs])

    assert read() == pytest.approx(0.5, abs=0.06)
    monkeypatch.setattr(removal, "protect", lambda *given: protect(*given[:-1]))
    assert read() > 0.58  # without classes of their own


def test_a_plain_model_tells_erase_which_rows_lack_links(tmp_path):
    adjacency, groups, _ = planted_graph(3000)
    x = np.random.default_rng(0).normal(size=(3000, 20)) + groups[:, None]
    keep = sparse.diags_array((np.arange(3000) >= 450).astype(float))
    graph = keep @ adjacency @ keep
    (model := ff.embed(graph, features=x).update(graph)).save(tmp_path / "model.npz")

    def read(vectors):
        rows = np.asarray(ff.erase(vectors, groups))[:450]
        return cross_val_score(SVC(), rows, groups[:450], scoring="roc_auc").mean()

    assert read(model) == read(tmp_path / "model.npz") == pytest.approx(0.5, abs=0.09)
    assert read(model.vectors) > 0.62
    assert ff.load(tmp_path / "model.npz").linkless[:450].all()
    assert ff.erase(model, groups).linkless is ff.embed(graph, groups, features=x).linkless is None


def test_features_do_not_expose_those_who_withheld_the_attribute():
    graph = planted_graph(NODES, degree=8, homophily=0).adjacency  # the links are no help
    x = np.column_stack([TELLING[:, :10], GROUPS + 0.1 * NOISE[:, -1]])
    stated = np.where(np.arange(NODES) < 800, np.nan, GROUPS)
    assert f1(ff.embed(graph, features=x).vectors[:800], GROUPS[:800]) > 0.95
    assert f1(ff.embed(graph, stated, features=x).vectors[:800], GROUPS[:800]) < 0.57


def test_a_sparse_matrix_is_never_made_dense():
    x = sparse.random_array((NODES, 40_000), density=2e-4, rng=0)  # 640 MB if it were
    tracemalloc.start()
    ff.embed(ADJACENCY, features=x, dim=16)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.parametrize("dim", [1, 7, 128])
def test_the_same_bytes_on_any_number_of_threads(dim):
    one, other = (ff.embed(ADJACENCY, features=TELLING, dim=dim, threads=t) for t in (1, 3))
    assert one.vectors.shape == (NODES, dim) and np.isfinite(one.vectors).all()
    np.testing.assert_array_equal(one.vectors, other.vectors)


def test_one_thread_starts_no_other(monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("a thread was started"))
    assert ff.embed(ADJACENCY, features=TELLING, dim=16, threads=1).vectors.any()


def test_one_side_of_a_bipartite_graph():
    graph = ff.Graph(ADJACENCY[:1200, 1200:], bipartite=True)
    plain, joined = (ff.embed(graph, side=0, features=x) for x in (None, TELLING))
    assert f1(joined, COMMUNITIES[:1200]) > f1(plain, COMMUNITIES[:1200]) + 0.1


def test_the_command_takes_the_flags_of_classify(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, target = sparse.triu(ADJACENCY).nonzero()
    pd.DataFrame({"source": source, "target": target}).to_csv("edges.csv", index=False)
    table = pd.DataFrame(TELLING[:, :3], columns=list("abc")).assign(group=GROUPS)
    table.to_csv("nodes.csv", index_label="id")
    flags = "--nodes nodes.csv --sensitive group --all-features --ignore c --dim 8 -o model.npz"
    with pytest.raises(SystemExit):
        main(["embed", "edges.csv", *flags.split()])
    expected = ff.embed(ff.Graph("edges.csv", "nodes.csv"), "group", features=["a", "b"], dim=8)
    np.testing.assert_array_equal(ff.load("model.npz").vectors, expected.vectors)
