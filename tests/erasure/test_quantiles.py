import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

import fastfair as ff


def scored(count=3000, seed=0):
    random = np.random.default_rng(seed)
    groups = random.choice(3, count, p=[0.6, 0.3, 0.1])
    return random.beta(1 + groups, 3), groups


def gap(scores, groups):
    return max(ks_2samp(scores[groups == 0], scores[groups == g]).statistic for g in (1, 2))


def test_groups_get_one_distribution_and_keep_their_order():
    scores, groups = scored()
    matched = ff.erase(scores, groups)
    assert gap(scores, groups) > 0.3 > 0.01 > gap(matched, groups)
    for group in range(3):
        assert (np.diff(matched[groups == group][scores[groups == group].argsort()]) >= 0).all()


def test_equal_groups_meet_halfway():
    assert ff.erase([1, 2, 3, 13, 12, 11], list("aaabbb")).tolist() == [6, 7, 8, 8, 7, 6]


def test_ties_are_split():
    scores, groups = scored()
    decisions = (scores > 0.4).astype(float)
    assert gap(decisions, groups) > 0.3 > 0.01 > gap(ff.erase(decisions, groups), groups)


@given(st.lists(st.integers(-5, 5), min_size=9, max_size=60))
def test_means_agree_within_the_range(values):
    groups = np.arange(len(values)) % 3
    matched = ff.erase(values, groups)
    assert min(values) <= matched.min() and matched.max() <= max(values)
    for group in range(3):
        assert matched[groups == group].mean() == pytest.approx(np.mean(values), abs=1e-9)


@pytest.mark.parametrize("digits", [1, 12])
def test_new_scores_follow_their_group(digits):
    (scores, groups), (new, new_groups) = scored(), scored(seed=1)
    eraser = ff.Eraser().fit(scores.round(digits), groups)
    moved = eraser.transform(new.round(digits), new_groups)
    assert moved.shape == new.shape and gap(moved, new_groups) < 0.1
    apart = ff.Eraser().fit(scores + groups, groups)
    assert gap(apart.transform(new + new_groups), new_groups) < 0.15


def test_unknown_scores_move_too():
    scores, groups = scored()
    hidden = np.arange(len(scores)) % 3 == 0
    matched = ff.erase((scores + groups)[:, None], np.where(hidden, np.nan, groups))[:, 0]
    assert gap(matched[~hidden], groups[~hidden]) < 0.01
    assert gap(matched[hidden], groups[hidden]) < 0.15
