from dataclasses import replace

import numpy as np
import pytest

from bench.leaks import KNOWN, make
from fastfair.auditing.estimates import Estimate
from fastfair.auditing.run import audit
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
        ("linear", 0.20, "fail"),
        ("linear", 0.66, "fail"),
    ],
)
def test_verdicts_at_the_precision_of_a_thousand_nodes(blind, probe, auc, expected):
    (found,) = blind.attributes
    real = found.probes[probe]
    margin = real.overall.high - real.overall.auc
    moved = Estimate(auc, auc - margin, auc + margin, real.overall.noise)
    probes = {probe: replace(real, overall=moved, groups=dict.fromkeys(real.groups, moved))}
    assert judge([replace(found, probes=probes)], 0.1, "all", "vectors")[0] == expected


@pytest.mark.parametrize(("auc", "expected"), [(0.59, "pass"), (0.62, "inconclusive")])
def test_an_attack_that_need_not_be_precise_objects_if_it_stands_out(blind, auc, expected):
    (found,) = blind.attributes
    moved = Estimate(auc, auc - 0.05, auc + 0.05, 0.03)
    probes = {"linear": replace(found.probes["linear, 90% known"], overall=moved)}
    assert judge([replace(found, probes=probes)], 0.1, "all", "vectors")[0] == expected


def test_groups_that_were_not_examined_prevent_a_pass(blind):
    many = replace(blind.attributes[0], group_count=1001)
    assert judge([many], 0.1, "all", "vectors")[0] == "inconclusive"


def test_a_pass_says_that_people_without_a_value_are_not_covered():
    groups = np.where(np.arange(4000) < 70, np.nan, np.arange(4000) % 2)
    report = audit(None, groups, predictions=np.ones(4000, int))
    assert report.verdict == "pass" and "not covered" in report.limits[-1]
    assert "for 70" in report.limits[-1]


@pytest.mark.parametrize("name", KNOWN)
def test_each_known_kind_of_leak_fails(name):
    assert audit(*make(KNOWN[name], 2000, 8)).verdict == "fail"


@pytest.mark.parametrize("columns", [6, 32])
def test_a_length_is_found_in_some_columns_and_after_rescaling(columns):
    groups, vectors = np.arange(1500) % 2, noise(1500, 32)
    lengths = np.linalg.norm(vectors[:, :columns], axis=1) / (1 + 0.01 * groups)
    vectors[:, :columns] *= np.geomspace(1, 30, columns) / lengths[:, None]
    report = audit(vectors, groups)
    assert report.verdict == "fail" and "surface" in report.reasons[0]


def test_a_shuffled_number_passes():
    vectors, age = make(KNOWN["the oldest three in a hundred"], 2000, 8)
    assert audit(vectors, np.random.default_rng(0).permutation(age)).verdict == "pass"


def test_one_small_exposed_group_among_many_fails():
    groups = np.append(np.arange(3100) % 11, np.full(25, 11))
    vectors = noise(len(groups))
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
    assert [group.size for group in report.attributes[0].groups] == [104, 104, 96, 96]


def test_zero_rows_neither_hide_a_leak_nor_leak_unseen():
    groups = np.arange(2000) % 2
    diluted = (noise(2000, 1) + 5 * groups[:, None]) * (np.arange(2000) < 100)[:, None]
    assert audit(diluted, groups).verdict == "fail"
    telling = noise(2000, 1) * ((groups == 0) | (np.arange(2000) < 1000))[:, None]
    report = audit(telling, groups)
    assert report.verdict == "fail" and "zero rows" in report.reasons[0]
    assert "zero vectors out" in report.advice[0] and len(report.notes) == 1
    assert audit(np.zeros((200, 3)), groups[:200]).verdict == "inconclusive"


def test_predictions_are_judged_by_the_chosen_gap():
    groups = np.arange(8000) % 2
    labels = np.random.default_rng(0).random(8000) < 0.3 + 0.4 * groups
    perfect = {"predictions": labels.astype(int), "labels": labels}
    assert audit(None, groups, **perfect).verdict == "fail"
    report = audit(None, groups, **perfect, criterion="opportunity")
    assert report.verdict == "pass" and len(report.reasons) == 1
    assert (
        "'True' taken as favourable" in report.reasons[0] and "(opportunity)" in report.reasons[0]
    )


@pytest.mark.parametrize(("shift", "verdict"), [(0, "pass"), (0.05, "fail")])
def test_the_scores_of_classes_that_never_win_are_judged(shift, verdict):
    rng, groups = np.random.default_rng(0), np.arange(6000) % 2
    first, second = 0.1 * rng.random((2, 6000)) + [[shift], [0]] * groups
    scores = np.column_stack([first, second, np.full(6000, 0.7)])
    labels = rng.integers(3, size=6000)
    report = audit(None, groups, predictions=scores, labels=labels, criterion="odds")
    assert report.verdict == verdict


def test_an_undefined_rate_never_passes():
    groups = np.arange(8000) % 2
    nobody = np.zeros(8000, int)
    assert audit(None, groups, predictions=nobody).verdict == "pass"
    labels = (groups == 0) & (np.arange(8000) < 4000)
    assert audit(None, groups, predictions=nobody, labels=labels).verdict == "inconclusive"
    groups = np.arange(8000) % 3
    missing = np.where(groups == 2, np.nan, 0.25)
    assert audit(None, groups, predictions=missing).verdict == "inconclusive"


@pytest.mark.parametrize(("rates", "verdict"), [((0.08, 0.01), "fail"), ((0.5, 0.48), "pass")])
def test_the_four_fifths_rule_counts(rates, verdict):
    groups = np.arange(4000) % 2
    hired = np.random.default_rng(0).random(4000) < np.take(rates, groups)
    report = audit(None, groups, predictions=hired)
    assert report.verdict == verdict and "four-fifths" in " ".join(report.reasons)
    assert "'True'" in report.notes[0]


@pytest.mark.parametrize("scores", [(0.40, 0.05), (31_000, 28_000), (650, 710)])
def test_scores_fail_wherever_they_lie(scores):
    groups = np.arange(4000) % 2
    spread = np.random.default_rng(0).uniform(0.9, 1.1, 4000)
    assert audit(None, groups, predictions=np.take(scores, groups) * spread).verdict == "fail"
    assert audit(None, groups, predictions=scores[0] * spread).verdict == "pass"


@pytest.mark.parametrize(
    ("positive", "verdict"), [(None, "fail"), ("approved", "fail"), ("Denied", "pass")]
)
def test_the_favourable_class_is_not_guessed_from_its_name(positive, verdict):
    groups, good = np.arange(4000) % 2, np.arange(4000) // 2 % 10 < 8
    given = good & ~((groups == 1) & (np.random.default_rng(0).random(4000) < 0.4))
    predictions, labels = np.where([given, good], "approved", "denied")
    rules = {"criterion": "opportunity", "positive": positive}
    assert audit(None, groups, predictions=predictions, labels=labels, **rules).verdict == verdict


def test_a_score_is_of_the_named_class():
    groups, good = np.arange(400) % 2, np.arange(400) // 2 % 2 == 0
    labels = np.where(good, "approved", "denied")
    report = audit(None, groups, predictions=0.1 + 0.8 * good, labels=labels, positive="approved")
    found = report.attributes[0].predictions
    assert (found.accuracy, found.positive) == (1, "approved")


def test_decisions_against_the_oldest_fail():
    rng = np.random.default_rng(0)
    age, luck = rng.uniform(18, 72, 4000), rng.random(4000)
    assert audit(None, age, predictions=luck < np.where(age > 70, 0.02, 0.52)).verdict == "fail"
    assert audit(None, age, predictions=luck < 0.52).verdict == "pass"


def test_false_positives_count_unless_the_criterion_leaves_them_out():
    groups, labels = np.arange(4000) % 2, np.arange(4000) // 2 % 2 == 0
    lenient = {"predictions": labels | (groups == 1), "labels": labels}
    assert audit(None, groups, **lenient, criterion="opportunity").verdict == "pass"
    assert audit(None, groups, **lenient, criterion="odds").verdict == "fail"


def test_a_regression_is_judged_against_its_true_values():
    groups = np.arange(4000) % 2
    pay = np.random.default_rng(0).normal(50, 10, 4000) + 10 * groups
    rules = {"labels": pay, "criterion": "odds"}
    assert audit(None, groups, predictions=pay, **rules).verdict == "pass"
    assert audit(None, groups, predictions=pay - 10 * groups, **rules).verdict == "fail"


def test_matched_scores_fail_if_their_order_gives_the_group():
    scores, groups = make(KNOWN["scores on a grid for each group"], 3000, 8)
    report = audit(None, groups, predictions=scores[:, 0])
    assert report.verdict == "fail" and "score order" in report.reasons[0]
    assert report.attributes[0].predictions.parity.value < 0.01


def test_the_order_of_scores_is_also_attacked_with_nine_in_ten_known():
    """A twin gives the group away, and the better informed attacker knows more of the twins."""
    rng = np.random.default_rng(0)
    scores, groups = np.repeat(rng.random(1500), 2), np.repeat(rng.integers(2, size=1500), 2)
    probes = audit(None, groups, predictions=scores).attributes[0].probes.values()
    aucs = {probe.known: probe.overall.auc for probe in probes}
    assert aucs[0.9] > aucs[0.5] + 0.03 > 0.7


def test_the_tail_of_a_number_that_is_mostly_zero_is_judged():
    rng = np.random.default_rng(0)
    debt = rng.random(4000) * (rng.random(4000) < 0.2)
    report = audit(noise(4000, 1) + 1.0 * (debt > np.quantile(debt, 0.96))[:, None], debt)
    assert report.attributes[0].group_count == 2
    assert report.verdict == "fail" and "from the rest" in report.reasons[0]
