"""What `embed` and `train` promise about their vectors."""

import inspect
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import fastfair as ff
from bench.quality import node_f1, recall_at_k
from fastfair.auditing.utility import hold_out_edges, link_auc
from fastfair.embedding.settings import Settings
from fastfair.synthetic import planted_graph


def correlation(vectors, columns):
    """The largest correlation between a column of each."""
    first, second = (np.asarray(x, np.float64).reshape(len(x), -1) for x in (vectors, columns))
    first, second = ((x - x.mean(axis=0)) / x.std(axis=0) for x in (first, second))
    return np.abs(first.T @ second).max() / len(first)


@pytest.mark.parametrize("loss", ["glove", "deepwalk"])
@pytest.mark.parametrize("objective", ["improved", "published"])
def test_no_correlation_after_any_epoch(planted, loss, objective, simd_level):
    def correlations(erase):
        found = []
        model = ff.embed(
            planted.adjacency,
            planted.groups,
            **{"dim": 16, "loss": loss, "objective": objective, "erase": erase},
            **{"epochs": 3, "sample": 0.05},
            callback=lambda state: found.append(correlation(state.vectors, planted.groups)),
        )
        return [*found, correlation(model.vectors, planted.groups)]

    removed = correlations("linear")
    assert len(removed) == 4
    assert max(removed) < 1e-5
    assert min(correlations("none")) > 0.02


@pytest.mark.parametrize(("erase", "most"), [("linear", 1e-5), ("distribution", 4 / 600**0.5)])
def test_several_attributes_of_any_scale(planted, erase, most):
    income = 1e12 * (5 + planted.communities + np.random.default_rng(0).normal(size=600))
    sensitive = {"group": planted.groups, "income": income}
    columns = np.c_[planted.groups, income]
    assert correlation(ff.embed(planted.adjacency, sensitive, erase=erase).vectors, columns) < most
    assert correlation(ff.embed(planted.adjacency).vectors, income) > 0.25


def test_a_thousand_groups():
    graph = planted_graph(6000, degree=8, groups=[1] * 1000)
    names = np.char.add("g", graph.groups.astype(str))
    indicators = graph.groups[:, None] == np.unique(graph.groups)
    model = ff.embed(graph.adjacency, names, dim=8, erase="linear")
    assert correlation(model.vectors, indicators) < 1e-5
    assert correlation(ff.embed(graph.adjacency, dim=8).vectors, indicators) > 0.02


def test_a_group_of_one_is_pointed_out_and_too_many_groups_are_refused(planted):
    for first, said in (2, True), (0, False):
        groups = np.append(first, planted.groups[1:])
        model = ff.embed(planted.adjacency, groups, dim=4, erase="linear")
        assert ("groups of one or two stand out" in model.summary()) == said
    with pytest.raises(ValueError, match="20,001 groups, and the limit is 20,000"):
        ff.embed(sparse.eye_array(20_001, k=1), covariates=np.arange(20_001), kinds="groups")


def test_covariates_are_modelled_but_kept(planted):
    model = ff.embed(
        planted.adjacency, planted.groups, covariates=planted.communities, dim=16, erase="linear"
    )
    assert model.importance.shape == (6, 6)
    assert correlation(model.vectors, planted.groups) < 1e-5
    assert node_f1(model.vectors, planted.communities) > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_importance_shows_homophily_its_opposite_and_its_absence(planted, seed):
    def affinity(adjacency, groups):
        sigma = ff.embed(adjacency, groups, dim=16, erase="linear", window=1, seed=seed).importance
        return sigma.trace() - np.fliplr(sigma).trace()

    apart = planted.groups[:, None] != planted.groups
    opposites = sparse.csr_array(apart & (np.random.default_rng(0).random((600, 600)) < 0.02))
    assert affinity(planted.adjacency, planted.groups) > 0.8
    assert affinity(opposites, planted.groups) < -2
    assert abs(affinity(planted.adjacency, np.arange(600) % 2)) < 0.2


def test_leakage_falls_steadily_with_strength(planted):
    def vectors(**settings):
        return ff.embed(planted.adjacency, planted.groups, dim=16, **settings).vectors

    signs = planted.groups - planted.groups.mean()
    models = [vectors(erase="linear", strength=s) for s in (0, 0.25, 0.5, 0.75, 1)]
    leakage = np.array([np.linalg.norm(signs @ model) for model in models])
    assert np.all(-np.diff(leakage) > 0.1 * leakage[0])
    assert np.array_equal(models[0], vectors(erase="none"))


def test_a_partial_strength_does_not_compound_over_the_epochs(planted):
    def leakage(strength):
        states = []
        ff.embed(
            planted.adjacency,
            planted.groups,
            **{"dim": 16, "erase": "linear", "strength": strength},
            **{"epochs": 4, "learning_rate": 1e-9},  # only the projections move the weights
            callback=lambda state: states.append(state.vectors),
        )
        return np.linalg.norm((planted.groups - planted.groups.mean()) @ states[-1])

    assert leakage(0.25) == pytest.approx(0.75 * leakage(0), rel=0.01)


def test_the_deal_follows_the_strength(planted):
    half, full = (ff.embed(planted.adjacency, planted.groups, dim=16, strength=s) for s in (0.5, 1))
    assert "Not proved: strength 0.5" in half.summary() and "Not proved" not in full.summary()


def test_no_node_is_dealt_a_row_of_the_other_side(planted):
    graph = ff.Graph(planted.adjacency[:250][:, 250:], bipartite=True)
    model = ff.embed(graph, planted.groups, dim=16)
    assert model.summary().count("Price:") == 2


@pytest.mark.parametrize(
    "change",
    [
        *({name: 2} for name in ("p", "q", "window", "shift", "zero_weight", "projections")),
        *({name: 0.3} for name in ("decay", "bias_rate", "alpha", "whitening", "sample")),
        {"x_max": 30},
        {"loss": "deepwalk"},
        {"optimizer": "adagrad"},
        {"walks_per_node": 3},
        {"length": 9},
        {"metadata_dim": 1},
    ],
    ids=str,
)
def test_every_setting_reaches_the_vectors(change):
    graph, groups, _ = planted_graph(1100, degree=4)
    usual = {"dim": 4, "erase": "linear", "x_max": 50, "zero_weight": 1, "learning_rate": 0.1}
    one, other = (ff.embed(graph, groups, **usual | each).vectors for each in ({}, change))
    assert not np.allclose(one, other, atol=1e-3)


def test_without_centring_only_the_inner_product_is_zero(planted):
    count = planted.groups + 1.5
    settings = {"erase": "linear", "center": False, "objective": "published", "sample": 0.05}
    vectors = ff.embed(planted.adjacency, count, dim=8, **settings).vectors
    assert np.abs(count @ vectors).max() < 1e-3
    assert np.abs(vectors.sum(axis=0)).max() > 0.1


def test_unknown_values_leave_the_guarantee_exact_for_the_known(planted):
    known = np.arange(600) % 3 > 0
    model = ff.embed(planted.adjacency, np.where(known, planted.groups, None), erase="linear")
    assert correlation(model.vectors[known], planted.groups[known]) < 1e-5
    plain = ff.embed(planted.adjacency).vectors
    exposure = [correlation(x[~known], planted.groups[~known]) for x in (model.vectors, plain)]
    assert exposure[0] < exposure[1] / 2
    assert "200" in model.summary()


@pytest.mark.parametrize("settings", [{}, {"loss": "deepwalk"}, {"optimizer": "adagrad"}])
def test_vectors_find_communities_and_links(planted, settings, simd_level):
    training, held_out = hold_out_edges(planted.adjacency)
    vectors = ff.embed(training, dim=32, **settings).vectors
    assert node_f1(vectors, planted.communities) > 0.9
    assert link_auc(vectors, held_out) > 0.75


def test_training_alone_learns_and_its_loss_falls(planted):
    losses = []
    counts = ff.cooccurrence(ff.random_walks(planted.adjacency), min_count=1)
    bare = {"warm_start": 0, "smoothing": 0, "whitening": 0, "dim": 16, "epochs": 4}
    model = ff.train(counts, callback=lambda state: losses.append(state.loss), **bare)
    assert np.all(np.diff(losses) < 0)
    assert node_f1(model.vectors, planted.communities) > 0.9
    assert node_f1(ff.train(counts, learning_rate=1e-9, **bare).vectors, planted.communities) < 0.4


def test_sgd_adds_to_averaging_alone_on_a_sparse_graph():
    training, held_out = hold_out_edges(planted_graph(3000, degree=5, communities=30).adjacency)
    without, full = (link_auc(ff.embed(training, epochs=n).vectors, held_out) for n in (0, 1))
    assert full > without + 0.01


def test_without_an_epoch_the_attribute_still_goes(planted, tmp_path):
    model = ff.embed(
        planted.adjacency, planted.groups, erase="linear", epochs=0, checkpoint=tmp_path
    )
    assert correlation(model.vectors, planted.groups) < 1e-5
    assert node_f1(model.vectors, planted.communities) > 0.9
    model.save(tmp_path / "model.npz")
    assert ff.load(tmp_path / "model.npz").importance is None


def test_settings_are_complete_when_made():
    assert None not in vars(Settings()).values()
    published = Settings(objective="published", epochs=7)
    assert (published.epochs, published.learning_rate, published.smoothing) == (7, 0.05, 0)


def test_train_removes_attributes_too(planted):
    counts = ff.cooccurrence(ff.random_walks(planted.adjacency, 2))
    assert correlation(ff.train(counts, planted.groups, dim=16).vectors, planted.groups) < 0.15
    assert correlation(ff.train(counts, dim=16).vectors, planted.groups) > 0.3


def test_a_directed_graph_embeds_its_sinks(planted):
    one_way = ff.Graph(sparse.triu(planted.adjacency, format="csr"), directed=True)
    sinks = np.diff(one_way.adjacency.indptr) == 0
    model = ff.embed(one_way, dim=32)
    assert sinks.sum() > 20
    assert model.vectors[sinks].any(axis=1).all()
    assert node_f1(model.vectors, planted.communities) > 0.9


def test_one_side_of_a_bipartite_graph(planted):
    graph = ff.Graph(planted.adjacency[:250][:, 250:], bipartite=True)
    groups = planted.groups[250:]
    model = ff.embed(graph, np.r_[[None] * 250, groups], side="target", dim=16, erase="linear")
    assert np.array_equal(model.ids, np.arange(350))
    assert correlation(model.vectors, groups) < 1e-5
    assert node_f1(model.vectors, planted.communities[250:]) > 0.6


def test_fairwalk_weakens_the_groups(planted):
    def scatter(**settings):
        vectors = ff.embed(planted.adjacency, dim=16, **settings).vectors
        return np.linalg.norm((planted.groups - 0.5) @ vectors)

    assert scatter(fairwalk=planted.groups) < 0.9 * scatter()


@pytest.mark.parametrize("dim", [1, 7, 100, 129])
def test_any_dim(planted, dim, simd_level):
    vectors = ff.embed(planted.adjacency, planted.groups, dim=dim, erase="linear").vectors
    assert (vectors.shape, vectors.dtype) == ((600, dim), np.float32)
    assert correlation(vectors, planted.groups) < 1e-5


def test_same_bytes_whatever_blas_is_told():
    program = (
        "import hashlib, fastfair as ff, fastfair.synthetic as s; g = s.planted_graph(3000);"
        "print(hashlib.sha256(ff.embed(g.adjacency, g.groups).vectors).hexdigest())"
    )
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", program],
            env=os.environ | {"OMP_NUM_THREADS": count, "OPENBLAS_NUM_THREADS": count},
        )
        for count in ("1", "4")
    }
    assert len(digests) == 1


def test_a_state_kept_past_its_epoch_gives_no_later_vectors(planted):
    states = []
    ff.embed(planted.adjacency, dim=8, epochs=2, callback=states.append)
    assert [state.epoch for state in states] == [1, 2]
    with pytest.raises(ValueError, match="inside the callback"):
        _ = states[0].vectors


def test_help_lists_the_settings():
    assert {"dim", "erase", "window"} <= set(inspect.signature(ff.embed).parameters)


@pytest.mark.parametrize(
    ("name", "label", "least"),
    [
        ("cora", "label", (0.79, 0.92, 0.4)),
        ("lastfm_asia", "country", (0.85, 0.945, 0.28)),
        ("rice", "junior", (0.9, 0.895, 0.22)),
    ],
)
def test_quality_on_real_graphs(shared, name, label, least):
    graph = ff.Graph(shared / "data" / name / "edges.csv", shared / "data" / name / "nodes.csv")
    training, held_out = hold_out_edges(graph.adjacency)
    vectors = ff.embed(training).vectors
    labels = np.nan_to_num(graph.column(label).astype(float), nan=-1)
    assert node_f1(vectors, labels) > least[0]
    assert link_auc(vectors, held_out) > least[1]
    assert recall_at_k(vectors, held_out, training) > least[2]
