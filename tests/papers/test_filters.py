import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import fastfair as ff
from bench.classification_data import generate

pytest.importorskip("torch")

from bench.papers import filter_baselines, filters

PROBLEM = generate(1000)


def share_between_groups(adjacency):
    rows, columns = adjacency.nonzero()
    return np.mean(PROBLEM.groups[rows] != PROBLEM.groups[columns])


def test_a_small_run_of_the_whole_experiment(tmp_path):
    results = filters.compare(PROBLEM, repeats=1, epochs=40)
    gaps = {method: runs[0]["parity"] for method, runs in results.items()}
    assert gaps["Plain GCN"] > 15
    assert gaps["Default"] < 8  # sampling noise, with a few hundred test nodes
    for method in ("Adversarial", "EDITS", "Poster's filter", "Exact filter"):
        assert gaps[method] < gaps["Plain GCN"] - 3
    assert all(runs[0]["AUC"] > 65 for runs in results.values())

    filters.write({"generated": results}, tmp_path)
    assert "| FairDrop |" in (tmp_path / "filters.md").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "filters.json").read_text()) == {"generated": results}
    assert (tmp_path / "filters.png").read_bytes().startswith(b"\x89PNG")


def test_fairdrop_keeps_edges_at_its_two_rates():
    adjacency = PROBLEM.graph.adjacency
    upper = sparse.triu(adjacency, 1, "coo")
    kept = filter_baselines.drop_edges(upper, PROBLEM.groups, 0.3, np.random.default_rng(0))
    before, after = share_between_groups(adjacency), share_between_groups(kept)
    assert after * kept.nnz / (before * adjacency.nnz) == pytest.approx(0.8, abs=0.05)
    assert (1 - after) * kept.nnz / ((1 - before) * adjacency.nnz) == pytest.approx(0.2, abs=0.02)
    assert (kept != kept.T).nnz == 0


def test_edits_mixes_the_groups_and_drops_the_features_that_show_them():
    (edited,) = filter_baselines.edits(PROBLEM, [0.25])
    before = share_between_groups(PROBLEM.graph.adjacency)
    assert share_between_groups(edited.graph.adjacency) > 2 * before
    np.testing.assert_array_equal(edited.features, PROBLEM.features[:, 0::2])
    with pytest.raises(ValueError, match="dense"):
        filter_baselines.edits(replace(PROBLEM, graph=ff.Graph(sparse.eye_array(10_000))), [0.25])
