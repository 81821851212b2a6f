from dataclasses import replace

import numpy as np
import pytest

from fastfair.auditing import audit
from fastfair.auditing.estimates import Estimate
from fastfair.auditing.verdict import judge


def noise(rows, dim=4, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, dim)).astype(np.float32)


@pytest.fixture(scope="module")
def blind():
    return audit(noise(1000), np.arange(1000) % 10 < 3)


def test_blind_vectors_pass(blind):
    assert (blind.verdict, blind.exit_status) == ("pass", 0)


@pytest.mark.parametrize(
    ("probe", "auc", "expected"),
    [
        ("rbf", 0.44, "pass"),
        ("rbf", 0.56, "pass"),
        ("rbf", 0.59, "inconclusive"),
        ("rbf", 0.62, "inconclusive"),
        ("rbf", 0.66, "fail"),
        ("rbf", 0.30, "fail"),
        ("linear", 0.30, "pass"),
        ("linear", 0.66, "fail"),
    ],
)
def test_verdicts_at_the_precision_of_a_thousand_nodes(blind, probe, auc, expected):
    (found,) = blind.attributes
    real = found.probes[probe]
    margin = real.overall.high - real.overall.auc
    moved = Estimate(auc, auc - margin, auc + margin, real.overall.noise)
    probes = {probe: replace(real, overall=moved, groups=dict.fromkeys(real.groups, moved))}
    assert judge([replace(found, probes=probes)], 0.1, "both", True)[0] == expected


def test_one_small_exposed_group_among_many_fails():
    groups = np.append(np.arange(3100) % 11, np.full(25, 11))
    vectors = noise(len(groups))
    assert audit(vectors, groups).verdict == "inconclusive"
    vectors[groups == 11, 0] += 3
    report = audit(vectors, groups)
    assert report.verdict == "fail" and "'11'" in report.reasons[0]
    assert report.attributes[0].probes["rbf"].overall.auc < 0.6


@pytest.mark.parametrize("size", [0, 1, 5])
def test_a_tiny_or_lone_group_never_passes(size):
    report = audit(noise(200, 1), np.arange(200) < size, tolerance=0.49)
    assert (report.verdict, report.exit_status) == ("inconclusive", 3)


def test_twins_fail_below_chance():
    vectors = np.tile(noise(400, 16), (2, 1))
    report = audit(vectors, np.repeat(["a", "b"], 400))
    assert report.verdict == "fail" and "invert" in report.reasons[0]
    assert any("linear probe is below chance" in note for note in report.notes)


def test_an_intersection_can_leak_alone():
    rng = np.random.default_rng(0)
    first, second = rng.integers(2, size=(2, 3100))
    report = audit(noise(3100, 1) + 4 * (first ^ second)[:, None], {"a": first, "b": second})
    assert report.verdict == "fail"
    assert all(reason.startswith("a & b:") for reason in report.reasons)


def test_a_continuous_attribute_is_found_without_any_correlation():
    age = np.random.default_rng(1).uniform(20, 60, 400)
    report = audit(np.abs(age - 40), age)
    assert report.verdict == "fail" and report.attributes[0].leakage.correlation < 0.1
    assert [group.size for group in report.attributes[0].groups] == [134, 133, 133]


def test_zero_rows_neither_hide_a_leak_nor_leak_unseen():
    groups = np.arange(2000) % 2
    diluted = (noise(2000, 1) + 5 * groups[:, None]) * (np.arange(2000) < 100)[:, None]
    assert audit(diluted, groups).verdict == "fail"
    telling = noise(2000, 1) * ((groups == 0) | (np.arange(2000) < 1000))[:, None]
    report = audit(telling, groups)
    assert report.verdict == "fail" and "zero rows" in report.reasons[0]
    assert audit(np.zeros((200, 3)), groups[:200]).verdict == "inconclusive"


def test_predictions_are_judged_by_the_chosen_gap():
    groups = np.arange(8000) % 2
    labels = np.random.default_rng(0).random(8000) < 0.3 + 0.4 * groups
    perfect = {"predictions": labels.astype(int), "labels": labels}
    assert audit(None, groups, **perfect).verdict == "fail"
    assert audit(None, groups, **perfect, criterion="opportunity").verdict == "pass"


def test_an_undefined_rate_never_passes():
    groups = np.arange(8000) % 2
    nobody = np.zeros(8000, int)
    assert audit(None, groups, predictions=nobody).verdict == "pass"
    labels = (groups == 0) & (np.arange(8000) < 4000)
    assert audit(None, groups, predictions=nobody, labels=labels).verdict == "inconclusive"
    groups = np.arange(8000) % 3
    missing = np.where(groups == 2, np.nan, 0.25)
    assert audit(None, groups, predictions=missing).verdict == "inconclusive"
