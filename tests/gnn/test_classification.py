from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import fastfair as ff
from bench.classification_data import generate
from fastfair.gnn.settings import METHODS
from fastfair.synthetic import planted_graph

torch = pytest.importorskip("torch")

PROBLEM = generate(4000)
SMALL = generate(500)


def run(problem=PROBLEM, **options):
    return problem.classify(0, **{"epochs": 60, "device": "cpu", **options})


@pytest.fixture(scope="module")
def plain():
    return run(method="none")


def test_the_plain_gcn_learns_and_is_unfair(plain):
    assert plain.scores.shape == (4000, 2)
    np.testing.assert_allclose(plain.scores.sum(axis=1), 1)
    right = plain.predictions[plain.test] == PROBLEM.labels[plain.test]
    assert plain.audit.accuracy == right.mean() > plain.audit.majority + 0.2
    assert plain.audit.parity.value > 0.2
    assert plain.audit.opportunity.value > 0.12


@pytest.mark.parametrize(
    ("method", "limit"),
    [(None, 0.08), ("penalty", 0.1), ("filter", 0.08), ("filter_scores", 0.1)],
)
def test_each_method_closes_the_parity_gap(method, limit, plain):
    result = run(method=method)
    assert result.audit.parity.value < limit
    assert result.audit.accuracy > plain.audit.accuracy - 0.08
    assert ("decision time" in result.summary()) == (method != "penalty")
    assert "opportunity gap" in result.summary()


@pytest.mark.parametrize("method", ["match", "penalty"])
def test_equal_opportunity(method, plain):
    audit = run(method=method, fairness="opportunity").audit
    assert audit.opportunity.value < 0.06
    assert audit.auc > plain.audit.auc - 0.06


@pytest.mark.parametrize("fairness", ["parity", "opportunity"])
def test_matching_keeps_the_order_inside_a_group(fairness, plain):
    result = run(fairness=fairness)
    assert result.unadjusted == plain.audit
    rows = result.test[PROBLEM.groups[result.test] == 1]
    in_order = result.scores[rows[np.argsort(plain.scores[rows, 1])], 1]
    assert np.mean(np.diff(in_order) > 0) > 0.99


@pytest.mark.parametrize(
    "options",
    [*({"method": method} for method in METHODS), {"fairness": "opportunity"}],
    ids=str,
)
def test_test_labels_never_reach_the_scores(options):
    train, validation, test = SMALL.split(0)
    labels = SMALL.labels.copy()
    labels[test] = np.arange(len(test)) % 5 - 2
    one, other = (
        ff.classify(
            SMALL.graph,
            y,
            SMALL.groups,
            features=SMALL.features,
            train=train,
            validation=validation,
            epochs=10,
            device="cpu",
            **options,
        )
        for y in (SMALL.labels, labels)
    )
    np.testing.assert_array_equal(one.scores, other.scores)
    assert other.audit.accuracy < one.audit.accuracy


@pytest.mark.parametrize("continuous", [False, True])
def test_the_penalty_never_reads_a_test_nodes_attribute(continuous):
    values = SMALL.groups + continuous * np.linspace(0, 0.9, 500)
    changed = values.copy()
    changed[SMALL.split(0)[2]] = np.roll(changed[SMALL.split(0)[2]], 1) * 2 % 2
    for method, same in (("penalty", True), ("match", False)):
        one, other = (
            run(replace(SMALL, groups=groups), method=method, epochs=10).scores
            for groups in (values, changed)
        )
        assert np.array_equal(one, other) == same


def test_the_default_protects_nodes_whose_group_is_unknown():
    test, groups = PROBLEM.split(0)[2], PROBLEM.groups.astype(float)
    groups[test] = np.nan
    result = run(replace(PROBLEM, groups=groups))
    assert PROBLEM.audit(result.scores, test).parity.value < 0.1
    assert "1,200 nodes have an unknown group" in result.summary()


def test_a_number_is_matched_in_its_tails_too():
    age = 30 + 10 * PROBLEM.groups + np.random.default_rng(0).normal(0, 3, 4000)
    age[np.argsort(run(method="none").scores[:, 1])[:160]] += 50  # the oldest 4% are all refused
    result = run(replace(PROBLEM, groups=age))
    assert result.audit.parity.value < 0.15 < result.unadjusted.parity.value
    assert result.predictions[age > 65].mean() == pytest.approx(result.predictions.mean(), abs=0.15)


def test_ranks_do_not_give_the_group_away():
    """On a grid of quantiles for each group, a score's neighbours in rank are of the other."""
    result = run()
    scores, groups = result.scores[result.test, 1], PROBLEM.groups[result.test]
    grid = np.zeros(len(scores))
    for group in (0, 1):
        grid[groups == group] = (scores[groups == group].argsort().argsort() + 0.5) / np.sum(
            groups == group
        )
    ours, control = (np.mean(np.diff(groups[each.argsort()]) == 0) for each in (scores, grid))
    assert control < 0.1
    assert ours == pytest.approx(0.5, abs=0.05)


def test_the_gaps_are_those_of_the_audit_and_the_favourable_class_is_never_guessed(tmp_path):
    age = 30 + 10 * PROBLEM.groups + np.random.default_rng(0).normal(0, 3, 4000)
    labels = np.array(["denied", "approved"])[PROBLEM.labels]
    options = {"features": PROBLEM.features, "epochs": 20, "device": "cpu"}
    result = ff.classify(PROBLEM.graph, labels, age, method="none", positive="approved", **options)
    assert "the favourable class is approved" in result.summary()
    result.export(tmp_path / "p.csv")
    given = {"predictions": tmp_path / "p.csv", "labels": labels, "positive": "approved"}
    report = ff.audit(sensitive=age, **given)
    (found,) = report.attributes
    for gap in ("parity", "ratio", "opportunity", "odds"):
        assert getattr(result.audit, gap).value == getattr(found.predictions, gap).value
    assert result.audit.parity.value > 0.2
    assert ff.classify(PROBLEM.graph, labels, age, **options).audit.positive is None
    with pytest.raises(ValueError, match="one favourable class"):
        ff.classify(PROBLEM.graph, labels, age, fairness="opportunity", **options)


@pytest.mark.parametrize("fairness", ["parity", "opportunity"])
def test_scores_that_round_to_zero_and_one_are_matched(fairness):
    raw = replace(PROBLEM, features=PROBLEM.features * 1e6)
    result = run(raw, standardize=False, fairness=fairness)
    after, before = (getattr(audit, fairness).value for audit in (result.audit, result.unadjusted))
    assert after < before / 2


def test_fifty_groups_are_each_matched(plain):
    groups = 25 * PROBLEM.groups + np.arange(4000) % 25
    result = run(replace(PROBLEM, groups=groups))
    after, before = (
        np.ptp(np.bincount(groups, r.predictions) / np.bincount(groups)) for r in (result, plain)
    )
    assert after < 0.33 < 0.4 < before


def test_small_groups_are_not_pooled(plain):
    """Pooled, the groups of refused people would stay below those of approved people."""
    groups, ranked = PROBLEM.groups.copy(), np.argsort(plain.scores[:, 1])
    low, high = ranked[:90], ranked[-90:]
    groups[np.r_[low, high]] = 2 + np.arange(180) // 9
    result = run(replace(PROBLEM, groups=groups))
    assert abs(result.predictions[low].mean() - result.predictions[high].mean()) < 0.25
    assert "180 nodes are in groups of under 10" in result.summary()


def test_many_classes_and_groups():
    adjacency, groups, communities = planted_graph(4000, groups=(3, 2, 1), communities=4)
    rng = np.random.default_rng(1)
    codes = np.where(rng.random(4000) < 0.45, groups, communities)
    x = np.hstack([np.eye(4)[communities], np.eye(3)[groups]]) + rng.normal(0, 0.5, (4000, 7))

    def classify(**options):
        labels = np.array(list("abcd"))[codes]
        return ff.classify(adjacency, labels, groups, features=x, epochs=60, **options)

    def recall_gap(result):
        rows = np.concatenate([result.train, result.validation])
        found = [
            result.predictions[rows[(codes[rows] == 0) & (groups[rows] == g)]] for g in range(3)
        ]
        return np.ptp([np.mean(classes == "a") for classes in found])

    plain, matched = classify(method="none"), classify()
    assert plain.audit.parity.value > 0.25
    assert matched.audit.parity.value < 2 * matched.audit.parity.shuffled
    assert matched.audit.accuracy > plain.audit.majority + 0.2
    assert classify(method="penalty").audit.parity.value < 0.13
    assert recall_gap(classify(fairness="opportunity", positive="a")) < recall_gap(plain) / 2
    with pytest.raises(ValueError, match="one favourable class"):
        classify(fairness="opportunity")


def test_early_stopping_keeps_the_best_epoch():
    result = run(SMALL, method="none", epochs=1000, patience=5, learning_rate=0.1)
    assert len(result.losses) == np.argmin(result.losses) + 6 < 200
    rows = result.validation
    loss = -np.log(result.scores[rows, SMALL.labels[rows]]).mean()
    assert loss == pytest.approx(min(result.losses), rel=1e-4)


@pytest.mark.parametrize(
    "change",
    [{"weight_decay": 0.1}, {"dropout": 0.5}, {"penalty_weight": 1}, {"standardize": False}],
    ids=str,
)
def test_every_setting_reaches_the_scores(change):
    one, other = (run(SMALL, method="penalty", epochs=20, **each).scores for each in ({}, change))
    assert not np.allclose(one, other, atol=1e-3)


def test_the_penalty_stops_on_the_gap_too():
    def losses(**options):
        return np.array(run(SMALL, **{"method": "penalty", "epochs": 8} | options).losses)

    np.testing.assert_allclose(losses(penalty_weight=0), losses(method="none"), rtol=1e-4)
    assert losses(penalty_weight=1000)[0] > losses(penalty_weight=0)[0] + 0.01


def test_a_test_label_does_not_decide_what_minus_one_means():
    train, validation, test = SMALL.split(0)
    labels = 2 * SMALL.labels - 1
    labels[test[0]] = 0
    split = {"train": train, "validation": validation}
    result = ff.classify(SMALL.graph, labels, features=SMALL.features, epochs=1, **split)
    assert result.classes.tolist() == [-1, 1]


def test_filtering_the_scores_keeps_the_base_rate():
    rare = replace(SMALL, labels=SMALL.labels * (SMALL.features[:, 0] > 0))
    designed = ff.design_filter(
        SMALL.graph, 1 + SMALL.groups + np.linspace(0, 1, 500), center=False
    )
    plain, filtered = (
        run(rare, epochs=20, **options).scores[:, 1].mean()
        for options in ({"method": "none"}, {"method": "filter_scores", "graph_filter": designed})
    )
    assert plain < 0.35 and filtered == pytest.approx(plain, abs=0.06)


def test_without_features_an_embedding_finds_the_communities():
    adjacency, _, communities = planted_graph(600, communities=3)
    result = ff.classify(adjacency, communities, epochs=40)
    assert result.audit.accuracy > 0.9
    assert "plain embedding" in result.summary()


def test_direction_is_ignored():
    one_way = ff.Graph(sparse.triu(SMALL.graph.adjacency), directed=True)
    result = run(replace(SMALL, graph=one_way), epochs=5)
    np.testing.assert_array_equal(result.scores, run(SMALL, epochs=5).scores)


def test_the_same_bytes_whatever_the_threads_and_torchs_modes():
    before = torch.get_num_threads()
    expected = run(epochs=5, dropout=0.2, threads=1).scores
    try:
        torch.set_num_threads(3)
        torch.set_default_dtype(torch.float64)
        with torch.inference_mode(), torch.autocast("cpu"):
            np.testing.assert_array_equal(run(epochs=5, dropout=0.2, threads=4).scores, expected)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "fair"}, "method must be one of"),
        ({"fairness": "odds"}, "fairness must be one of"),
        ({"method": "filter", "fairness": "opportunity"}, "never sees labels"),
        ({"method": "match", "graph_filter": "lp"}, "needs method filter"),
        ({"graph_filter": ff.design_filter(PROBLEM.graph, PROBLEM.groups)}, "other nodes"),
        ({"positive": 7}, "no class 7"),
        ({"device": "tpu"}, "device must be"),
        ({"device": "cuda:99"}, "torch sees"),
        ({"hidden": 2**31 - 1}, "GB of memory"),
        ({"epochs": 0}, "epochs"),
        ({"dropout": 1}, "dropout"),
        ({"learning_rate": 1e29}, "not finite"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(ValueError, match=message):
        run(SMALL, **options)


@pytest.mark.parametrize("method", ["match", "penalty"])
def test_fairness_needs_groups(method):
    with pytest.raises(ValueError, match="needs two groups"):
        run(replace(SMALL, groups=np.zeros(500, int)), method=method)
    with pytest.raises(ValueError, match="nearly ids"):
        run(replace(SMALL, groups=[f"street {row // 2}" for row in range(500)]), method=method)
    with pytest.raises(ValueError, match="needs a sensitive attribute"):
        run(replace(SMALL, groups=None), method=method)
