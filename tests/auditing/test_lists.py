import numpy as np
import pandas as pd
import pytest

import fastfair as ff

USERS, K = 1500, 5
GROUPS = np.arange(USERS) % 2


def lists_of(table):
    users = np.arange(len(table))
    ranks = np.tile(np.arange(1, K + 1), len(users))
    return {"node": users.repeat(K), "rank": ranks, "neighbor": table.ravel(), "score": 1 / ranks}


def others(step=1):
    """K different nodes for each; with a step of 2, all of its own group."""
    rng = np.random.default_rng(0)
    offsets = np.cumsum(rng.integers(1, USERS // (2 * K), (USERS, K)), axis=1)
    return (np.arange(USERS)[:, None] + step * offsets) % USERS


@pytest.fixture(scope="module")
def shop():
    """Users and items that share their ids."""
    return ff.Graph(np.c_[np.arange(USERS), np.arange(USERS) % 100], bipartite=True)


def test_lists_that_stay_in_the_group_give_it_away():
    report = ff.audit(lists_of(others()), GROUPS, baseline=lists_of(others(2)))
    before, after = report.baseline.attributes[0], report.attributes[0]
    assert (report.baseline.verdict, report.verdict) == ("fail", "pass")
    assert before.own_share == 1 and after.own_share == pytest.approx(after.chance_share, abs=0.03)
    assert before.probes["listed groups"].overall.auc > 0.95


def test_every_form_of_lists_gives_the_same_figures(tmp_path):
    lists = lists_of(others(2)[:200])
    frame = pd.DataFrame(lists)
    frame.to_csv(tmp_path / "lists.csv.gz", index=False)
    frame.to_parquet(tmp_path / "lists.parquet")
    expected = ff.audit(lists, dict(enumerate(GROUPS))).attributes[0].probes
    for form in frame[::-1], tmp_path / "lists.csv.gz", tmp_path / "lists.parquet":
        assert ff.audit(form, GROUPS).attributes[0].probes == expected


def test_exposure_and_recall_are_counted_for_each_group():
    table = others(2)
    table[1::2, 1:] = table[0::2, 1:]  # odd users get one odd node, and four even ones
    held = np.c_[np.arange(USERS), others(2)[:, 1]]
    report = ff.audit(lists_of(table), GROUPS, held_out=ff.Graph(held, directed=True))
    figures = [(group.exposure, group.recall) for group in report.attributes[0].groups]
    assert np.array(figures) == pytest.approx(np.array([[1.8, 1], [0.2, 0]]))
    assert any("listed far less" in reason for reason in report.reasons)
    assert "recall is 0.000 against 1.000" in report.warnings[0]


@pytest.mark.parametrize(("shift", "verdict"), [(0, "pass"), (20, "fail")])
def test_a_users_group_is_read_from_the_items(shop, shift, verdict):
    table = others() % 16 + 16 * np.arange(K) + shift * GROUPS[:, None]
    report = ff.audit(lists_of(table), {"source": dict(enumerate(GROUPS))}, graph=shop)
    assert report.verdict == verdict


def test_an_attribute_of_the_items_is_judged_by_exposure(shop):
    makers = {"target": {item: item % 2 for item in range(100)}}
    table = others() % 20 + 20 * np.arange(K)
    assert ff.audit(lists_of(table), makers, graph=shop).verdict == "pass"
    assert ff.audit(lists_of(table // 2 * 2), makers, graph=shop).verdict == "fail"
    with pytest.raises(ValueError, match="bipartite"):
        ff.audit(lists_of(table), GROUPS)


def test_scores_can_give_the_group_away():
    lists = lists_of(others())
    lists["score"] += GROUPS.repeat(K)
    assert ff.audit(lists, GROUPS).verdict == "fail"
