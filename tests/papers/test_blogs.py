import numpy as np
import pytest

import fastfair as ff
from fastfair.synthetic import planted_graph

pytest.importorskip("torch")

from bench.papers import blog_baselines, blog_probes, blogs


def test_a_small_run_of_the_whole_experiment(tmp_path, monkeypatch):
    monkeypatch.setattr(blog_baselines, "_STEPS_IN_EPOCH", 20)
    adjacency, groups, _ = planted_graph(300, degree=12, homophily=0.9, communities=3)
    results = blogs.run(ff.Graph(adjacency), groups, tmp_path, repeats=1, shares=[50], sizes=[100])
    found = {method: runs[0] for method, runs in results.items()}
    for method in ("GloVe", "DeepWalk", "GloVe_meta"):
        assert found[method]["linear SVM"] > 80
    assert found["MONET"]["linear SVM"] < 60
    assert found["MONET"]["Leakage"] < 0.01
    assert found["GloVe_meta"]["Leakage"] > 2 * found["Random"]["Leakage"]
    assert found["Adversary"]["Edge AUC"] > 0.6
    assert found["Default"]["Edge AUC"] > 0.7

    assert "| FairWalk, GloVe |" in (tmp_path / "blogs.md").read_text(encoding="utf-8")
    for name in ("accuracy", "pca"):
        assert (tmp_path / f"blogs-{name}.png").read_bytes().startswith(b"\x89PNG")


def test_leakage_grows_with_the_graph_unless_it_is_projected_out():
    found = blogs.leakage_by_size([250, 2000])
    assert found["GloVe_meta"][1] > 3 * found["GloVe_meta"][0]
    assert max(found["MONET"]) < 0.01


@pytest.mark.parametrize("full_grid", [False, True])
def test_only_the_rbf_probe_reads_a_ring(full_grid):
    points = np.random.default_rng(0).standard_normal((300, 2))
    outer = (np.linalg.norm(points, axis=1) > 1.18).astype(int)
    found = blog_probes.accuracies(points, outer, [50], 0, full_grid)
    assert found["RBF 50"] > 90
    assert found["linear 50"] < 70
