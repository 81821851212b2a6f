import json

import numpy as np
import pytest

from bench.papers import shilling
from bench.papers.attacks import Attack, generate_likes, load_likes


def test_a_small_run_of_the_whole_experiment(tmp_path):
    pytest.importorskip("gensim")
    attacks = {"Two campaigns": Attack(campaigns=2)}
    results = shilling.run(generate_likes(500, 300), tmp_path, 1, 1, dim=16, attacks=attacks)
    for found in results.values():
        promoted = {method: runs[0]["Promoted in top 20"] for method, runs in found.items()}
        assert promoted["Default, no defence"] >= 7
        assert promoted["Default, suspects deleted"] >= 6
        assert promoted["Default, cleaned"] <= 2
        assert promoted["MONET, campaign columns"] <= 2
    lifts = {method: runs[0]["MRR, dot"] for method, runs in results["The paper's"].items()}
    assert lifts["Random"] < 1.5
    assert lifts["MONET, campaign columns"] > 2.5

    assert "| Two campaigns |" in (tmp_path / "shilling.md").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "shilling.json").read_text()) == results
    assert (tmp_path / "shilling.png").read_bytes().startswith(b"\x89PNG")


def test_random_vectors_have_a_lift_of_one():
    rng = np.random.default_rng(0)
    answers = (np.arange(200) + 1) % 200
    lifts = [shilling.mrr_lift(rng.standard_normal((200, 64)), answers) for _ in range(40)]
    assert np.mean(lifts) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("header", ["", "user\titem\trating\ttime\n"])
def test_only_ratings_of_four_and_five_are_likes(tmp_path, header):
    path = tmp_path / "u.data"
    path.write_text(header + "1\t10\t5\t99\n1\t20\t3\t99\n2\t30\t4\t99\n3\t10\t1\t99\n")
    np.testing.assert_array_equal(load_likes(path), np.eye(2, dtype=bool))
