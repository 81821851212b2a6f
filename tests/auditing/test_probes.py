import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from fastfair.attributes import read_attributes
from fastfair.auditing.estimates import estimates, exposures, mean_trial, score_trial
from fastfair.auditing.grouping import Grouping
from fastfair.auditing.probes import Task
from fastfair.auditing.run import audit
from fastfair.auditing.sampling import Fold, quota, shuffled_groups


def noise(rows, dim=8, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, dim)).astype(np.float32)


def test_small_groups_are_sampled_whole():
    assert quota(np.array([1000, 10, 500]), 210) == 100
    assert quota(np.array([10, 20]), 30) >= 20
    codes = np.repeat([0, 1], [1000, 21])
    split = Fold(shuffled_groups(codes, np.random.default_rng(0)), 0, 2)
    known, test = split.known(100), split.test(100)
    assert np.bincount(codes[known]).tolist() == [89, 11]
    assert np.bincount(codes[test]).tolist() == [90, 10]
    assert not set(known) & set(test)


def test_a_number_is_cut_only_where_its_bins_are():
    (age,) = read_attributes(np.random.default_rng(0).lognormal(size=5000), 5000)
    grouping = Grouping(age)
    assert np.array_equal(grouping.codes, age.binned().values)
    assert np.bincount(grouping.groups).tolist() == [1300, 1200, 1200, 1300]
    tails = sorted(grouping.sizes[start:stop].sum() for start, stop in grouping.tails)
    assert tails == [50, 50, 100, 100, 200, 200, 400, 400, 800, 800, 2500]
    assert grouping.name(15, 16) == age.binned().groups[-1]


def test_trial_aucs_match_scikit_learn():
    rng = np.random.default_rng(0)
    members = rng.integers(3, size=(300, 1)) == np.arange(3)
    scores = rng.integers(4, size=(300, 3)) + members
    expected = roc_auc_score(members, scores, average=None)
    assert score_trial(scores, members, 3).auc == pytest.approx([*expected, expected.mean()])


@pytest.mark.parametrize("end", [-9, 9])
def test_the_most_exposed_are_counted_at_either_end(end):
    members = (np.arange(4000) % 2 == 0)[:, None]
    scores = noise(4000, 1)
    assert exposures(score_trial(scores, members, 1))[0].luck > 0.05
    scores[:400:2] = end
    (found,) = exposures(score_trial(scores, members, 1))
    assert found.found == pytest.approx(0.1, abs=0.005) and found.false_alarms < 0.002


@pytest.mark.parametrize("groups", [2, 4])
def test_intervals_cover_chance_nine_times_in_ten(groups):
    rng = np.random.default_rng(0)
    codes = np.arange(200) % groups
    members = codes[:, None] == np.arange(groups)
    covered = []
    for _ in range(200):
        vectors, trials = rng.normal(size=(200, 20)), []
        for split in [Fold(shuffled_groups(codes, rng), 0, 2) for _ in range(4)]:
            known, test = split.known(200), split.test(200)
            weights = vectors[known].T @ (members[known] - 1 / groups)
            trials.append(score_trial(vectors[test] @ weights, members[test], groups))
        estimate = estimates(mean_trial(trials), (1 + 1 / 4) / 2)[-1]
        covered.append(estimate.low <= 0.5 <= estimate.high)
    assert 0.85 < np.mean(covered) < 0.96


def test_only_nonlinear_probes_see_unequal_spread():
    codes = np.arange(600) % 2
    vectors = noise(600)
    vectors[:, :4] *= 1 + 3 * codes[:, None]
    (found,) = audit(vectors, codes).attributes
    assert found.probes["linear"].overall.gain < 0.08 and found.own_share > 0.58
    nonlinear = ("rbf", "rbf unscaled", "trees", "neighbors", "surface", "nearest")
    assert all(found.probes[name].overall.low > 0.62 for name in nonlinear)


def test_raw_columns_show_a_ring_that_standardising_drowns():
    codes, vectors = np.arange(800) % 2, noise(800, 200)
    vectors[:, :2] *= 100 + 200 * codes[:, None]
    probes = audit(vectors, codes).attributes[0].probes
    assert probes["rbf unscaled"].overall.auc > 0.8 > 0.65 > probes["rbf"].overall.auc


def test_a_count_of_zeros_is_seen_wherever_they_are():
    codes, vectors = np.arange(600) % 2, noise(600, 60)
    vectors[np.arange(600), np.arange(600) // 2 % 60] *= codes
    probes = audit(vectors, codes).attributes[0].probes
    assert min(probes[name].overall.auc for name in ("trees", "columns")) > 0.95


def test_least_squares_inverts_exactly_equal_means():
    codes, vectors = np.arange(600) % 2, noise(600, 60)
    vectors[:, 1:] = vectors[:, :1] + 1e-2 * vectors[:, 1:]  # a penalty would hide all but one
    for code in 0, 1:
        vectors[codes == code] -= vectors[codes == code].mean(axis=0)
    report = audit(vectors, codes)
    assert report.attributes[0].probes["linear, 90% known"].overall.auc < 0.15


def test_the_neighbor_vote_is_scikit_learns():
    codes = np.arange(400) % 2
    vectors = noise(400) + 0.4 * codes[:, None]
    expected = []
    for split in Task(Grouping(read_attributes(codes, 400)[0]), np.arange(400), 0).halves:
        known, test = split.known(400), split.test(400)
        model = KNeighborsClassifier(10, metric="cosine").fit(vectors[known], codes[known])
        expected.append(roc_auc_score(codes[test], model.predict_proba(vectors[test])[:, 1]))
    found = audit(vectors, codes).attributes[0].probes["neighbors"].overall.auc
    assert found == pytest.approx(np.mean(expected), abs=0.002)


@pytest.mark.parametrize("dim", [8, 16])
def test_a_few_copies_within_a_group_are_picked_out(dim):
    codes, vectors = np.arange(2000) % 2, noise(2000, dim)
    vectors[:200:2] = vectors[200:400:2]
    report = audit(vectors, codes)
    assert report.verdict == "fail" and "picks out" in report.reasons[0]
    assert report.attributes[0].probes["nearest"].exposed["0"].found > 0.07


def test_threads_do_not_change_the_result():
    codes = np.arange(120) % 2
    one, two = (audit(noise(120), codes, threads=threads).to_json() for threads in (1, 2))
    assert one == two
