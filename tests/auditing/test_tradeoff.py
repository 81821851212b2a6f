import json

import numpy as np
import pytest

import fastfair as ff
from fastfair.synthetic import planted_graph


def test_protection_rises_and_links_fall_with_the_strength():
    adjacency, groups, communities = planted_graph(1500, communities=4)
    curve = ff.tradeoff(adjacency, groups, communities, strengths=[1, 0.5, 0], dim=16)
    plain, half, full = curve.points
    assert plain.attack > half.attack > 0.6 > full.attack and curve.lowest_passing == 1
    assert plain.overall["link_auc"] > full.overall["link_auc"] > 0.7
    assert 0.9 < full.worst["f1"] <= full.overall["f1"] + 0.01
    assert plain.worst["recall"] == min(g.recall for g in plain.report.attributes[0].groups)
    assert str(curve).startswith("The lowest strength that passes the audit is 1")
    assert json.loads(curve.to_json(), parse_constant=pytest.fail)["lowest_passing"] == 1
    assert curve.to_html().count("<svg") == 4


def test_a_point_is_what_erase_gives_at_that_strength():
    groups = np.arange(200) % 2
    vectors = np.random.default_rng(0).normal(size=(200, 4)) + groups[:, None]
    curve = ff.tradeoff(vectors, groups, strengths=[0.2])
    alone = ff.audit(ff.erase(vectors, groups, strength=0.2), groups)
    assert curve.points[0].report.attributes[0].probes == alone.attributes[0].probes
    assert curve.lowest_passing is None and "No strength passes" in curve.conclusion


def test_a_pass_below_a_failing_strength_is_called_luck(monkeypatch):
    def erase(vectors, *_, strength, **__):
        return vectors + 9 * (strength == 0.5) * groups[:, None]

    monkeypatch.setattr("fastfair.auditing.sweep.erase", erase)
    groups, vectors = np.arange(300) % 2, np.random.default_rng(0).normal(size=(300, 1))
    curve = ff.tradeoff(vectors=vectors, sensitive=groups, strengths=[0, 0.5], tolerance=0.35)
    assert "is 0. But 0.5 fails, so that pass may be luck" in curve.conclusion


def test_if_even_the_full_strength_does_not_pass_the_advice_is_the_audits():
    curve = ff.tradeoff(np.random.default_rng(0).normal(size=(60, 4)), [0, 1] * 30, strengths=[1])
    assert any("more people" in line for line in curve.advice)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"strengths": [2]}, "strength must be a number from 0 to 1"),
        ({"strengths": 1}, "strengths must be a list"),
        ({"dim": 8}, "dim would be for embedding"),
        ({"vectors": None}, "give a graph"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        ff.tradeoff(**{"vectors": np.eye(4), "sensitive": [0, 0, 1, 1], **arguments})
