import numpy as np
import pytest

from fastfair.auditing.predictions import measure_predictions


def test_two_groups_counted_directly():
    scores = np.array([0.9, 0.8, 0.7, 0.2, 0.6, 0.4, 0.3, 0.1, 0.9])
    labels = np.array([1, 1, 0, 0, 1, 1, 0, 0, -1])
    found = measure_predictions(scores, labels, [0, 0, 0, 0, 1, 1, 1, 1, -1])
    assert (found.accuracy, found.majority, found.auc) == (0.75, 0.5, 0.875)
    assert (found.parity.value, found.opportunity.value) == (0.5, 0.5)
    assert found.parity.low == 0 and found.parity.high > 0.5


def test_the_widest_gap_over_many_groups_and_classes():
    groups = np.repeat([0, 1, 2], 300)
    labels = np.tile([0, 1, 2], 300)
    decided = np.where((groups == 2) & (labels == 2), 0, labels)
    found = measure_predictions(np.eye(3)[decided], labels, groups)
    assert found.parity.value == pytest.approx(1 / 3)
    assert found.opportunity.value == 1 and found.opportunity.low > 0.8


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


@pytest.mark.parametrize("bad", [[0.5, np.nan], [0.5, 3.0], [-1, 1], ["a", "b"], [1]])
def test_bad_predictions_are_refused(bad):
    with pytest.raises(ValueError):
        measure_predictions(bad, [0, 1], [0, 1])
