import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import fastfair as ff
from fastfair.attributes import read_attributes
from fastfair.auditing.utility import hold_out_edges, link_auc
from fastfair.erasure import matching, protect, training_attributes
from fastfair.linalg.neighbors import nearest
from fastfair.synthetic import planted_graph


def blobs(count=1500, width=12, shares=(0.6, 0.4), seed=0):
    """Groups that differ in mean, spread and shape, and a label that has nothing to do with it."""
    random = np.random.default_rng(seed)
    groups = random.choice(len(shares), count, p=shares)
    label = random.integers(2, size=count)
    rows = random.normal(size=(count, width))
    rows[:, 1 : width // 2] *= 1 + groups[:, None] % 2
    rows[np.arange(count), -1 - groups] += random.choice([-4, 4], count)
    rows[:, 1] += groups
    rows[:, 0] += 6 * label
    return rows, groups, label


def probe(rows, member):
    model = SVC().fit(rows[::2], member[::2])
    return roc_auc_score(member[1::2], model.decision_function(rows[1::2]))


def correlation(rows, columns):
    rows, columns = (np.asarray(a, float) - np.mean(a, 0, float) for a in (rows, columns))
    return np.abs((rows / rows.std(0)).T @ (columns / columns.std(0)) / len(rows)).max()


def indicators(groups):
    return groups[:, None] == np.unique(groups)


def centred(rows, groups):
    members = indicators(groups)
    return rows - members @ (members.T @ rows / members.sum(axis=0)[:, None])


@pytest.mark.parametrize("width", [4, 40])
@pytest.mark.parametrize("shares", [(0.6, 0.4), (0.5, 0.3, 0.2)])
def test_a_nonlinear_probe_is_blinded_and_the_label_stays(width, shares):
    rows, groups, label = blobs(width=width, shares=shares)
    original = rows.copy()
    erased = ff.erase(rows, groups)
    assert probe(centred(rows, groups), groups == 0) > 0.9
    assert abs(probe(erased, groups == 0) - 0.5) < 0.1
    assert correlation(erased, indicators(groups)) < 1e-9
    assert probe(erased, label) > 0.95
    assert np.array_equal(rows, original)


def test_the_whole_way_needs_no_gauge(monkeypatch):
    monkeypatch.setattr(matching, "MOST_GAUGED", 0)
    monkeypatch.setattr(matching, "cell_size", lambda count: 256)
    rows, groups, label = blobs(3000, shares=(0.8, 0.2))
    erased = ff.erase(rows, groups)
    assert abs(probe(erased, groups) - 0.5) < 0.1 and probe(erased, label) > 0.95


def test_vectors_with_nothing_to_hide_are_only_centred():
    rows, groups = blobs()[0], blobs(seed=1)[1]
    eraser = ff.Eraser()
    np.testing.assert_allclose(
        eraser.fit_transform(rows, groups), centred(rows, groups) + rows.mean(axis=0), atol=1e-4
    )
    assert np.abs(eraser.transform(rows + 0.01, groups) - rows).max() < 0.3


def test_the_guarantee_holds_for_every_attribute_where_it_is_known():
    rows, groups, _ = blobs(4000, 12)
    random = np.random.default_rng(1)
    postcode = random.permutation(4000) % 1000
    age = rows[:, 2] + random.normal(size=4000) + 1e6
    rows += random.normal(size=(1000, 12))[postcode]
    age[::3], told = np.nan, np.where(np.arange(4000) == 7, np.nan, groups)
    erased = ff.erase(rows.astype(np.float32), {"g": told, "postcode": postcode, "age": age})
    assert erased.dtype == np.float32
    assert correlation(erased, indicators(postcode)) < 1e-5
    for values in (told, age):
        assert correlation(erased[~np.isnan(values)], values[~np.isnan(values)]) < 1e-5
    assert np.linalg.norm(erased[7] - erased.mean(axis=0)) > 1
    assert abs(probe(erased[:2000], groups[:2000]) - 0.5) < 0.1


def test_an_intersection_is_hidden():
    rows, first, second = blobs()
    rows[:, 0] += 6 * (first ^ second) - 6 * second
    assert probe(rows, first ^ second) > 0.95
    assert abs(probe(ff.erase(rows, {"a": first, "b": second}), first ^ second) - 0.5) < 0.1


def test_a_continuous_attribute_is_hidden_beyond_its_correlation():
    random = np.random.default_rng(0)
    age, rows = random.uniform(-1, 1, 2000), random.normal(size=(2000, 8))
    rows[:, :4] *= np.exp(1.5 * age)[:, None]
    erased = ff.erase(rows, age)
    assert probe(rows, age > 0) > 0.9 and abs(probe(erased, age > 0) - 0.5) < 0.1
    assert correlation(erased, age) < 1e-9


@pytest.mark.parametrize("tiny", [[5], [5, 5], [5, 6, 6]])
def test_tiny_groups_are_not_exposed_by_centring(tiny):
    rows, groups, _ = blobs(300)
    groups[: len(tiny)] = tiny
    eraser = ff.Eraser()
    erased = eraser.fit_transform(rows, groups)
    erased -= erased[len(tiny) :].mean(axis=0)
    assert "too small to hide in" in eraser.summary()
    assert np.linalg.norm(erased[groups == 5].sum(axis=0)) > 0.5
    assert correlation(erased[len(tiny) :], groups[len(tiny) :]) < 1e-9


def test_strength_runs_from_nothing_to_everything():
    rows, groups, _ = blobs(600)
    results = [ff.erase(rows, groups, strength=s) for s in (0, 0.5, 1)]
    assert np.array_equal(results[0], rows)
    np.testing.assert_allclose(results[1], (rows + results[2]) / 2)
    assert probe(results[0], groups) > probe(results[1], groups) > probe(results[2], groups)


def test_same_bytes_on_any_thread_count(monkeypatch):
    monkeypatch.setattr(matching, "cell_size", lambda count: 300)
    rows, groups, _ = blobs(4200, 33)
    groups = np.where(np.arange(4200) % 4, groups, np.nan)
    one, three = (ff.erase(rows, groups, threads=threads) for threads in (1, 3))
    assert one.tobytes() == three.tobytes() != ff.erase(rows, groups, seed=1).tobytes()


def test_odd_scales_constants_and_zero_rows():
    rows, groups, _ = blobs(800)
    odd = rows * np.logspace(-100, 100, 12) + 1e3 * np.logspace(-100, 100, 12)
    odd[:, 3] = 7
    erased = ff.erase(odd, groups)
    assert (erased[:, 3] == 7).all()
    varying = np.delete(erased / np.logspace(-100, 100, 12), 3, axis=1)
    assert abs(probe(varying - varying.mean(axis=0), groups) - 0.5) < 0.12
    rows[np.flatnonzero(groups)[:50]] = 0
    erased = ff.erase(rows, groups)
    assert np.array_equal(erased.any(axis=1), rows.any(axis=1))
    assert correlation(erased, groups) < 1e-9


@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (7, 50), (25, 200), (40, 2)])
def test_small_and_repeated_inputs_stay_finite(shape):
    groups = np.arange(shape[0]) % 2
    for rows in (np.random.default_rng(0).normal(size=shape), np.ones(shape) * groups[:, None] + 1):
        eraser = ff.Eraser()
        assert np.isfinite(eraser.fit_transform(rows, groups)).all()
        assert np.isfinite(eraser.transform(rows + 1)).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"strength": 1.5}, "strength"),
        ({"strength": float("nan")}, "strength"),
        ({"seed": -1}, "seed"),
        ({"sensitive": None}, "nothing to erase"),
        ({"sensitive": [0, 1]}, "2"),
        ({"vectors": np.full((4, 2), np.nan)}, "NaN"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        ff.erase(**{"vectors": np.eye(4), "sensitive": [0, 0, 1, 1]} | change)


@pytest.fixture(scope="module")
def fitted():
    rows, groups, _ = blobs()
    names = np.array(["x", "y"])[groups]
    return ff.Eraser().fit(rows, names), rows, names


def test_an_eraser_treats_new_rows_with_or_without_labels(fitted):
    eraser, rows, names = fitted
    np.testing.assert_allclose(eraser.transform(rows, names), ff.erase(rows, names), atol=1e-6)
    new, groups, label = blobs(seed=1)
    for given in (np.array(["x", "y"])[groups], None):
        moved = eraser.transform(new, given)
        assert probe(moved, groups) < 0.68 and probe(moved, label) > 0.95
    np.testing.assert_allclose(eraser.transform(new[5:6]), moved[5:6], atol=1e-6)
    only_y = eraser.transform(new[groups == 1], ["y"] * groups.sum())
    both = eraser.transform(new, np.array(["x", "y"])[groups])
    np.testing.assert_allclose(only_y, both[groups == 1], atol=1e-6)
    with pytest.raises(ValueError, match="fitted on 12"):
        eraser.transform(new[:, :5])


def test_a_saved_eraser_is_private_and_holds_no_guess(tmp_path):
    rows, groups, _ = blobs(400)
    eraser = ff.Eraser().fit(rows, np.where(np.arange(400) < 100, np.nan, groups))
    eraser.save(tmp_path / "eraser.npz")
    assert os.name != "posix" or (tmp_path / "eraser.npz").stat().st_mode & 0o777 == 0o600
    assert np.array_equal(ff.load(tmp_path / "eraser.npz").transform(rows), eraser.transform(rows))
    assert np.array_equal(np.load(tmp_path / "eraser.npz")["before"], rows[100:])


def test_it_is_a_scikit_learn_transformer():
    rows, groups, label = blobs(400)
    with pytest.raises(NotFittedError):
        ff.Eraser().transform(rows)
    pipeline = clone(make_pipeline(ff.Eraser(seed=3), LogisticRegression()))
    assert pipeline.fit(rows, label, eraser__sensitive=groups).score(rows, label) > 0.9


@pytest.fixture(scope="module")
def planted():
    adjacency, groups, _ = planted_graph(1500, groups=[2, 1], communities=6)
    return *hold_out_edges(adjacency), groups


def test_the_default_embedding_mixes_neighbours_and_keeps_links(planted):
    training, held, groups = planted
    linear, fair = (ff.embed(training, groups, erase=e) for e in ("linear", "distribution"))
    chance = np.sum((np.bincount(groups) / len(groups)) ** 2)
    own = [(groups[nearest(m.vectors, 10)[0]] == groups[:, None]).mean() for m in (linear, fair)]
    assert own[0] > chance + 0.2 and abs(own[1] - chance) < 0.06
    before, after = (probe(m.vectors / m.vectors.std(axis=0), groups) for m in (linear, fair))
    assert before > 0.8 and abs(after - 0.5) < 0.1
    assert probe(linear.vectors, groups) > 0.9 and abs(probe(fair.vectors, groups) - 0.5) < 0.1
    assert link_auc(fair.vectors, held) > link_auc(linear.vectors, held) - 0.04
    assert correlation(fair.vectors, groups) < 1e-5


def test_nodes_of_unknown_group_are_protected(planted):
    training, _, groups = planted
    hidden = np.random.default_rng(7).random(len(groups)) < 0.4
    told = np.where(hidden, np.nan, groups)
    model = ff.embed(training, told, dim=32)
    assert probe(ff.embed(training, dim=32).vectors[hidden], groups[hidden]) > 0.95
    assert abs(probe(model.vectors[hidden], groups[hidden]) - 0.5) < 0.15
    assert correlation(model.vectors[~hidden], groups[~hidden]) < 1e-5
    assert f"{hidden.sum()} unknown rows" in model.summary()


def test_guesses_learn_that_groups_link_across():
    groups = np.arange(600) % 2
    ends = np.random.default_rng(0).integers(300, size=(3000, 2)) * 2 + [0, 1]
    graph = ff.Graph(ends)
    groups = groups[graph.ids]
    told = read_attributes(np.where(np.arange(len(graph)) % 3, groups, np.nan), graph)
    assert (training_attributes(told, graph.adjacency)[0].values == groups).mean() > 0.98


def test_the_side_without_the_attribute_stays_as_it_is():
    rows, groups, _ = blobs(900)
    graph = ff.Graph(np.column_stack([np.arange(600), np.arange(600) % 300]), bipartite=True)
    users = graph.sides == 0
    attributes = read_attributes(np.where(users, groups, np.nan), graph)
    erased, _ = protect(rows.astype(np.float32), attributes, adjacency=graph.adjacency)
    assert np.array_equal(erased[~users], rows[~users].astype(np.float32))
    assert probe(erased[users], groups[users]) < 0.62 < 0.9 < probe(rows[users], groups[users])


def test_erasing_does_not_load_scikit_learn():
    code = (
        "import sys, fastfair as f; f.erase([1, 2], 2 * ['a']); assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_default_passes_its_audit_on_political_blogs(shared):
    folder = shared / "data" / "polblogs"
    graph = ff.Graph(folder / "edges.csv", nodes=folder / "nodes.csv")
    for erase, verdict in [("linear", "fail"), ("distribution", "pass")]:
        assert (
            ff.audit(ff.embed(graph, "party", erase=erase), "party", graph=graph).verdict == verdict
        )


def test_zero_rows_beside_attributes_unknown_on_different_rows():
    rng = np.random.default_rng(0)
    group = np.r_[np.zeros(100), rng.integers(2, size=600)]
    income, rows = group + rng.normal(size=700), group[:, None] + rng.normal(size=(700, 16))
    rows[:100], group[::3], income[::4] = 0, np.nan, np.nan
    erased = ff.erase(rows, {"group": group, "income": income})
    assert not erased[:100].any()
    for values in group, income:
        known = ~np.isnan(values)
        assert np.abs(np.corrcoef(values[known], erased[known].T)[0, 1:]).max() < 1e-5
