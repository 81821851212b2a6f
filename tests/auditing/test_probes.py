import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from fastfair.auditing.estimates import pool, score_trial
from fastfair.auditing.probes import probe_groups
from fastfair.auditing.sampling import Split, quota


def noise(rows, dim=8, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, dim)).astype(np.float32)


def test_small_groups_are_sampled_whole():
    assert quota(np.array([1000, 10, 500]), 210) == 100
    assert quota(np.array([10, 20]), 30) >= 20
    codes = np.repeat([0, 1], [1000, 21])
    split = Split(codes, np.random.default_rng(0))
    training, test = split.training(100), split.test(100)
    assert np.bincount(codes[training]).tolist() == [90, 10]
    assert np.bincount(codes[test]).tolist() == [89, 11]
    assert not set(training) & set(test)


def test_trial_aucs_match_scikit_learn():
    rng = np.random.default_rng(0)
    members = rng.integers(3, size=(300, 1)) == np.arange(3)
    scores = rng.integers(4, size=(300, 3)) + members
    expected = roc_auc_score(members, scores, average=None)
    assert score_trial(scores, members).auc == pytest.approx([*expected, expected.mean()])


@pytest.mark.parametrize("groups", [2, 4])
def test_intervals_cover_chance_nine_times_in_ten(groups):
    rng = np.random.default_rng(0)
    codes = np.arange(200) % groups
    members = codes[:, None] == np.arange(1 if groups == 2 else groups)
    covered = []
    for _ in range(300):
        vectors, trials = rng.normal(size=(200, 20)), []
        for split in [Split(codes, rng).is_training for _ in range(4)]:
            weights = vectors[split].T @ (members[split] - 1 / groups)
            trials.append(score_trial(vectors[~split] @ weights, members[~split]))
        estimate = pool(trials)[-1]
        covered.append(estimate.low <= 0.5 <= estimate.high)
    assert 0.86 < np.mean(covered) < 0.96


def test_only_nonlinear_probes_see_unequal_spread():
    codes = np.arange(600) % 2
    vectors = noise(600)
    vectors[:, :4] *= 1 + 3 * codes[:, None]
    probes, own_share, _ = probe_groups(vectors, codes)
    assert probes["linear"].overall.auc < 0.58
    assert all(probes[name].overall.low > 0.65 for name in ("rbf", "trees", "neighbors"))
    assert all(abs(probe.shuffled - 0.5) < 0.1 for probe in probes.values())
    assert own_share.mean() > 0.58


def test_the_neighbor_vote_is_scikit_learns():
    codes = np.arange(400) % 2
    vectors = noise(400) + 0.4 * codes[:, None]
    rng = np.random.default_rng(0)
    rng.permutation(codes)  # the shuffled baseline is drawn before the splits
    expected = []
    for told in [Split(codes, rng).is_training for _ in range(4)]:
        model = KNeighborsClassifier(10, metric="cosine").fit(vectors[told], codes[told])
        expected.append(roc_auc_score(codes[~told], model.predict_proba(vectors[~told])[:, 1]))
    found = probe_groups(vectors, codes).probes["neighbors"].overall.auc
    assert found == pytest.approx(np.mean(expected), abs=0.002)


def test_threads_do_not_change_the_result():
    codes = np.arange(120) % 2
    one, two = (probe_groups(noise(120), codes, threads=threads).probes for threads in (1, 2))
    assert one == two
