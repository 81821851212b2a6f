"""Exact centring must not write an attribute into clusters that are tighter than its shift."""

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import fastfair as ff
from fastfair.erasure import matching

GROUPS = np.random.default_rng(0).integers(2, size=1200)


def vote_auc(vectors, labels):
    half = np.random.default_rng(1).random(len(labels)) < 0.5
    voter = KNeighborsClassifier(10).fit(vectors[half], labels[half])
    return roc_auc_score(labels[~half], voter.predict_proba(vectors[~half])[:, 1])


@pytest.fixture(scope="module")
def cliques():
    return ff.Graph(nx.connected_caveman_graph(40, 30))


def test_an_unrelated_attribute_stays_unreadable(cliques):
    assert vote_auc(ff.embed(cliques, GROUPS, erase="linear").vectors, GROUPS) > 0.8
    assert abs(vote_auc(ff.embed(cliques, GROUPS).vectors, GROUPS) - 0.5) < 0.1


def test_also_when_some_values_are_unknown(cliques):
    known = np.arange(1200) % 3 > 0
    vectors = ff.embed(cliques, np.where(known, GROUPS, None)).vectors
    assert abs(vote_auc(vectors[known], GROUPS[known]) - 0.5) < 0.1


@pytest.mark.parametrize("most_gauged", [50_000, 100])
def test_clusters_that_the_attribute_splits(monkeypatch, most_gauged):
    monkeypatch.setattr(matching, "MOST_GAUGED", most_gauged)
    rng = np.random.default_rng(0)
    centres, clusters = rng.normal(size=(8, 2, 40)) * [[1], [0.1]], rng.integers(8, size=1200)
    rows = centres[clusters, 0] + GROUPS[:, None] * centres[clusters, 1]
    rows += 0.002 * rng.normal(size=rows.shape)
    assert vote_auc(rows, GROUPS) > 0.99
    erased = ff.erase(rows, GROUPS)
    assert abs(vote_auc(erased, GROUPS) - 0.5) < 0.1
    assert vote_auc(erased, clusters < 4) > 0.95
