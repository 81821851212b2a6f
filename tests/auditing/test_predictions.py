import numpy as np
import pytest
from scipy.stats import ks_2samp

import fastfair as ff
from fastfair.auditing.predictions import favoured_class


def measure_predictions(predictions, labels, groups, **options):
    report = ff.audit(None, groups, predictions=predictions, labels=labels, **options)
    return report.attributes[0].predictions


def test_two_groups_counted_directly():
    scores = np.array([0.9, 0.8, 0.7, 0.2, 0.6, 0.4, 0.3, 0.1, 0.9])
    labels = np.array([1, 1, 0, 0, 1, 1, 0, 0, -1])
    found = measure_predictions(scores, labels, [0, 0, 0, 0, 1, 1, 1, 1, None], threshold=0.5)
    assert (found.accuracy, found.majority, found.auc) == (0.75, 0.5, 0.875)
    assert (found.parity.value, found.opportunity.value) == (0.5, 0.5)
    assert found.parity.low == 0 and found.parity.high > 0.5
    assert found.parity.rates == {"0": 0.75, "1": 0.25} and found.positive == "1"


@pytest.mark.parametrize("positive", [0, 1])
def test_the_figures_are_fairlearns(positive):
    metrics = pytest.importorskip("fairlearn.metrics")
    rng = np.random.default_rng(0)
    groups, labels = rng.integers(3, size=900), rng.integers(2, size=900)
    decided = (rng.random(900) < 0.2 + 0.4 * labels + 0.15 * groups * (1 - labels)).astype(int)
    found = measure_predictions(decided, labels, groups, positive=positive)
    theirs = {"y_true": labels == positive, "y_pred": decided == positive}
    theirs["sensitive_features"] = groups
    assert found.parity.value == pytest.approx(metrics.demographic_parity_difference(**theirs))
    assert found.ratio.value == pytest.approx(metrics.demographic_parity_ratio(**theirs))
    assert found.opportunity.value == pytest.approx(metrics.equal_opportunity_difference(**theirs))
    assert found.odds.value == pytest.approx(metrics.equalized_odds_difference(**theirs))
    rates = [metrics.selection_rate, metrics.true_positive_rate, metrics.false_positive_rate]
    frame = metrics.MetricFrame(metrics=dict(zip("abc", rates, strict=True)), **theirs)
    ours = [[each.selected, each.true_positive, each.false_positive] for each in found.rates]
    assert np.array(ours) == pytest.approx(frame.by_group.to_numpy())


def test_scores_are_compared_at_every_threshold():
    rng = np.random.default_rng(0)
    groups = np.arange(4000) % 2
    scores = 100 + rng.normal(size=4000) * (1 + groups)
    found = measure_predictions(scores, None, groups)
    distance = ks_2samp(scores[::2], scores[1::2]).statistic
    assert found.parity.value == pytest.approx(distance, abs=0.01) and found.ratio.high < 0.5
    assert measure_predictions(scores, None, groups, threshold=100).parity.value < 0.04


def test_a_score_for_each_class_gives_the_decisions_and_every_threshold():
    groups = np.arange(400) % 2
    risk = np.where(groups, 0.4, 0.05)
    found = measure_predictions(np.column_stack([1 - risk, risk]), None, groups)
    assert (found.parity.value, found.any_threshold.parity.value) == (0, 1)


def test_a_threshold_is_not_put_on_the_class_whose_name_sorts_last():
    scores = {"score_approved": [0.3, 0.1], "score_denied": [0.7, 0.9]}
    with pytest.raises(ValueError, match="positive"):
        measure_predictions(scores, None, [0, 1], threshold=0.2)
    found = measure_predictions(scores, None, [0, 1], positive="approved", threshold=0.2)
    assert found.parity.value == 1


def test_a_regression_is_judged_against_the_true_numbers():
    rng = np.random.default_rng(0)
    groups = np.arange(4000) % 2
    truth = rng.normal(size=4000) + groups
    assert measure_predictions(truth, truth, groups).odds.value == 0
    assert measure_predictions(truth - groups, truth, groups).opportunity.low > 0.3


def test_the_widest_gap_over_many_groups_and_classes():
    groups = np.repeat([0, 1, 2], 300)
    labels = np.tile([0, 1, 2], 300)
    decided = np.where((groups == 2) & (labels == 2), 0, labels)
    found = measure_predictions(np.eye(3)[decided], labels, groups)
    assert found.parity.value == pytest.approx(1 / 3) and found.positive is None
    assert found.opportunity.value == 1 and found.opportunity.low > 0.8


def test_only_one_and_true_are_favourable_by_default():
    cases = [[0, 1], [False, True], ["1", "-1"], ["approved", "denied"], [1, 2], [0, 1, 2]]
    assert list(map(favoured_class, cases)) == [1, 1, 0, None, None, None]


def test_names_that_differ_by_a_last_point_and_zero_are_two_classes():
    groups = np.arange(400) % 2
    plans = np.where(groups, "plan 2.0", "plan 2")
    assert measure_predictions(plans, None, groups).parity.value == 1


def test_the_tail_of_a_number_is_reported_only_if_it_stands_out():
    rng = np.random.default_rng(0)
    age, luck = rng.uniform(18, 72, 6000), rng.random(3000)
    undecided = [None] * 3000
    fair = measure_predictions([*(luck < 0.52), *undecided], None, age)
    assert fair.parity.value < 0.07 and len(fair.rates) == 4
    unfair = luck < np.where(age[:3000] > 70, 0.02, 0.52)
    assert measure_predictions([*unfair, *undecided], None, age).parity.low > 0.25


def test_intervals_cover_the_true_gap_and_ratio():
    rng = np.random.default_rng(0)
    groups = np.arange(600) % 2
    covered = []
    for _ in range(60):
        found = measure_predictions(rng.random(600) < 0.3 + 0.15 * groups, None, groups)
        gap, ratio = found.parity, found.ratio
        covered.append([gap.low < 0.15 < gap.high, ratio.low < 2 / 3 < ratio.high])
    assert np.all(np.mean(covered, axis=0) > 0.85) and gap.high - gap.low < 0.15


def test_the_shuffled_gap_is_what_real_shuffles_give():
    rng = np.random.default_rng(0)
    decided, groups = rng.random(300) < 0.4, rng.choice(3, 300, p=[0.6, 0.3, 0.1])
    shuffles = [rng.permutation(groups) for _ in range(500)]
    gaps = [np.ptp(np.bincount(g, decided) / np.bincount(g)) for g in shuffles]
    found = measure_predictions(decided, None, groups)
    assert found.parity.shuffled == pytest.approx(np.mean(gaps), rel=0.15)
    assert found.opportunity is None


def test_a_group_without_positives_has_no_opportunity_gap():
    gap = measure_predictions([1, 0, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1]).opportunity
    assert np.isnan(gap.value) and not gap.complete
