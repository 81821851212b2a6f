import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph
from sklearn.metrics import roc_auc_score

import fastfair as ff
from bench.quality import node_f1, recall_at_k
from fastfair.auditing.scores import auc
from fastfair.auditing.service import shortfalls
from fastfair.auditing.utility import hold_out_edges, link_auc
from fastfair.synthetic import planted_graph


def test_auc_matches_scikit_learn_with_ties():
    rng = np.random.default_rng(0)
    scores, positive = rng.integers(5, size=200), rng.random(200) < 0.3
    assert auc(scores, positive) == pytest.approx(roc_auc_score(positive, scores))
    assert np.isnan(auc(scores, np.ones(200, bool)))


def test_held_out_edges_leave_the_components_whole():
    adjacency = planted_graph(500, degree=4).adjacency
    training, edges = hold_out_edges(adjacency)
    assert len(edges) == round(adjacency.nnz / 20)
    assert training.nnz == adjacency.nnz - 2 * len(edges)
    assert adjacency[*edges.T].all() and not training[*edges.T].any()
    assert (training != training.T).nnz == 0
    assert csgraph.connected_components(training)[0] == csgraph.connected_components(adjacency)[0]


def test_a_tree_has_no_edge_to_spare():
    path = sparse.diags_array([np.ones(9), np.ones(9)], offsets=[1, -1])
    training, edges = hold_out_edges(path, 0.5)
    assert edges.shape == (0, 2) and training.nnz == 18


def test_community_vectors_are_useful_and_noise_is_not():
    graph = planted_graph(2000, cohesion=1)
    _, edges = hold_out_edges(graph.adjacency)
    noise = np.random.default_rng(0).normal(size=(2000, 10))
    useful = np.eye(10)[graph.communities] + noise / 10
    assert link_auc(useful, edges) > 0.9
    assert link_auc(noise, edges) == pytest.approx(0.5, abs=0.04)
    assert node_f1(useful, graph.communities) > 0.99
    assert node_f1(noise, graph.communities) < 0.15


def test_f1_gives_each_node_as_many_labels_as_it_has():
    truth = np.random.default_rng(0).random((600, 6)) < 0.3
    assert node_f1(truth.astype(float), sparse.csr_array(truth)) > 0.99


@pytest.mark.parametrize(("measure", "warned"), [("link_auc", True), ("f1", False)])
def test_link_aucs_are_compared_by_their_gain_over_guessing(measure, warned):
    figures = {measure: np.array([[0.9, 0.78], [0.001, 0.001]])}
    assert len(list(shortfalls(figures, ["a", "b"]))) == warned


def test_recall_skips_known_links():
    angles = np.array([0.0, 0.1, 0.3, 2.0])
    vectors = np.column_stack([np.cos(angles), np.sin(angles)])
    edges = np.array([[0, 2]])
    known = sparse.csr_array(([1, 1], ([0, 1], [1, 0])), shape=(4, 4))
    assert recall_at_k(vectors, edges, k=1) == 0
    assert recall_at_k(vectors, edges, known, k=1) == 0.5


def test_edges_are_held_out_of_a_graph_as_of_its_matrix():
    adjacency = planted_graph(200).adjacency
    assert np.array_equal(hold_out_edges(ff.Graph(adjacency))[1], hold_out_edges(adjacency)[1])
