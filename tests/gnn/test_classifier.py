import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial import KDTree

import fastfair as ff
from bench.classification_data import generate
from fastfair.gnn.settings import METHODS

pytest.importorskip("torch")

PROBLEM = generate(6000)
TABLE = pd.DataFrame(PROBLEM.features[:, :4], columns=list("abcd")).assign(
    label=PROBLEM.labels,
    three=(PROBLEM.labels + PROBLEM.groups * (PROBLEM.features[:, 4] > 0)),
    side=np.array(["east", "west"])[PROBLEM.groups],
    age=30 + 10 * PROBLEM.groups + np.random.default_rng(0).normal(0, 3, 6000),
)
SAVED = Path(__file__).parents[1] / "files" / "classifier-format-2.npz"


def graph_of(count, table=TABLE):
    """The first nodes, and the links between them."""
    return ff.Graph(PROBLEM.graph.adjacency[:count, :count], table[:count].reset_index(names="id"))


def train(count, label="label", sensitive="side", **options):
    options = {"features": list("abcd"), "epochs": 30, "device": "cpu", **options}
    return ff.classify(graph_of(count), label, sensitive, **options)


@pytest.mark.parametrize(
    "options",
    [
        *({"method": method} for method in METHODS),
        {"fairness": "opportunity"},
        {"label": "three"},
        {"sensitive": ["age", "side"]},
        {"features": None, "method": "none"},
    ],
    ids=str,
)
def test_the_file_gives_the_training_graph_its_scores_again(options, tmp_path):
    result, path = train(600, epochs=5, **options), tmp_path / "classifier.npz"
    result.save(path)
    again = ff.load(path).predict(graph_of(600))
    np.testing.assert_array_equal(again.scores, result.scores)
    assert again.predictions.tolist() == result.predictions.tolist()
    assert all(array.dtype != object for array in np.load(path, allow_pickle=False).values())
    is_private = path.stat().st_mode & 0o077 == 0
    assert is_private == (options not in ({"method": "none"}, {"method": "penalty"}))


@pytest.mark.parametrize(
    ("options", "gap"),
    [({}, "parity"), ({"label": "three"}, "parity"), ({"fairness": "opportunity"}, "opportunity")],
    ids=str,
)
def test_new_people_are_scored_well_and_fairly(options, gap):
    labels, new = TABLE[options.get("label", "label")].to_numpy(), np.arange(4000, 6000)

    def measured(result):
        given = {"predictions": result.scores[new], "labels": labels[new]}
        return ff.audit(None, PROBLEM.groups[new], **given).attributes[0].predictions

    fair, plain = (
        measured(train(4000, **options, method=method).classifier.predict(graph_of(6000)))
        for method in ("match", "none")
    )
    assert getattr(fair, gap).value < 0.1 < 0.15 < getattr(plain, gap).value
    assert fair.auc > measured(train(6000, **options)).auc - 0.03


def test_labels_from_a_biased_sample_do_not_set_the_scale_for_new_people():
    chosen = (PROBLEM.groups == 0) | (TABLE.b > 1)  # of one group, the best alone were labelled
    result = train(4000, train=(chosen & (TABLE.index % 4 > 0))[:4000].to_numpy())
    matching = result.classifier.matching
    assert not matching._parts_agree(matching.groups == matching.groups.max())
    matching = train(4000).classifier.matching
    assert matching._parts_agree(matching.groups == matching.groups.max())


@pytest.mark.parametrize(
    "change", [{"side": "west"}, {"a": TABLE.a + 6, "b": TABLE.b - 6}], ids=["group", "features"]
)
def test_a_known_person_who_has_changed_is_scored_as_a_stranger_would_be(change):
    result, changed = train(600), TABLE[:600].assign(**change).reset_index(names="id")
    links = sparse.triu(PROBLEM.graph.adjacency[:600, :600]).nonzero()
    known, strangers = (
        result.classifier.predict(
            ff.Graph(np.transpose(links) + by, changed.assign(id=changed.id + by))
        ).scores
        for by in (0, 1000)
    )
    assert (
        np.isclose(known, strangers, atol=1e-3).all(axis=1)[PROBLEM.groups[:600] == 0].mean() > 0.8
    )


def test_new_people_keep_their_groups_own_rates_under_equal_opportunity():
    result = train(4000, fairness="opportunity")
    later = result.classifier.predict(graph_of(6000)).predictions
    old, new = (
        np.bincount(PROBLEM.groups[rows], each[rows]) / np.bincount(PROBLEM.groups[rows])
        for each, rows in ((result.predictions, slice(4000)), (later, slice(4000, None)))
    )
    assert min(np.ptp(old), np.ptp(new)) > 0.08  # parity would make them equal


def test_a_few_more_people_change_few_decisions():
    result = train(4000)
    later = result.classifier.predict(graph_of(4040))
    ours, retrained = (
        np.mean(r.predictions[:4000] != result.predictions) for r in (later, train(4040))
    )
    assert ours < 0.012 < 0.02 < retrained


@pytest.mark.parametrize("label", ["label", "three"])
def test_one_person_gets_the_same_score_alone_and_among_others(label):
    """The east have the same features and no links, so only the ids can split their tie."""
    people = pd.DataFrame({"id": np.arange(100, 500), "side": ["east", "west"] * 200, "a": 0.0})
    people[label] = np.random.default_rng(0).integers(2 + (label == "three"), size=400)
    people.loc[people.side == "west", "a"] = np.random.default_rng(1).normal(size=200)

    def graph(rows):
        return ff.Graph([(rows.id.iloc[0],) * 2], rows)

    classifier = ff.classify(graph(people), label, "side", features="a", epochs=3).classifier
    new = people[20:].assign(id=people.id + 1000)
    together = classifier.predict(graph(new)).scores
    assert together[::2, 1].std() > 1e-3
    for row in (5, 6, 78):
        alone = classifier.predict(graph(new[row : row + 1])).scores
        np.testing.assert_allclose(alone[0], together[row], atol=1e-6)


def test_new_people_with_equal_features_do_not_give_their_group_away():
    """With three classes and no links, the network has only two outputs: one for each group."""
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=3000)
    people = pd.DataFrame({"id": np.arange(3000), "side": groups, "a": groups * 1.0})
    people["label"] = groups + rng.integers(2, size=3000)
    result = ff.classify(ff.Graph([(0, 0)], people[:2000]), "label", "side", features="a", epochs=9)
    scores = result.classifier.predict(ff.Graph([(0, 0)], people)).scores

    def read_from_the_nearest(known, asked):
        nearest = KDTree(scores[known]).query(scores[asked])[1]
        return np.mean(groups[known][nearest] == groups[asked])

    assert read_from_the_nearest(slice(2000, 2500), slice(2500, None)) < 0.6
    assert read_from_the_nearest(slice(2000), slice(2000, None)) < 0.6


def test_an_unknown_group_is_counted_and_a_strange_one_refused():
    classifier = train(600, epochs=3).classifier
    table = TABLE.assign(side=TABLE.side.mask(TABLE.index >= 650))
    assert "50 nodes were not matched" in classifier.predict(graph_of(700, table)).summary()
    with pytest.raises(ValueError, match="no group 'north' in side"):
        classifier.predict(graph_of(700, table.fillna("north")))


def test_what_training_had_must_be_given_again():
    graph, x = graph_of(300), PROBLEM.features[:300]
    with pytest.raises(ValueError, match="matrix of features"):
        train(300, epochs=1, features=sparse.csr_array(x)).classifier.predict(graph)
    with pytest.raises(ValueError, match="takes none"):
        train(300, epochs=1, features=None).classifier.predict(graph, features=x)
    designed = ff.design_filter(graph, "side", "lp")
    result = train(300, epochs=1, graph_filter=designed)
    with pytest.raises(ValueError, match="give one for this graph"):
        result.classifier.predict(graph)
    assert np.array_equal(
        result.classifier.predict(graph, graph_filter=designed).scores, result.scores
    )


def test_a_file_that_lacks_a_part_is_refused(tmp_path):
    np.savez(tmp_path / "cut.npz", **{k: v for k, v in np.load(SAVED).items() if k != "after"})
    with pytest.raises(ValueError, match="not a whole classifier"):
        ff.load(tmp_path / "cut.npz")


def test_a_file_of_format_two_predicts_without_torch(pytestconfig):
    script = f"""
import sys; sys.modules["torch"] = None
import fastfair as ff
people = {{"id": [100, 101], "income": [1.0, 9.0], "city": ["Oslo", "Lima"], "side": ["L", "R"]}}
print(*ff.load({str(SAVED)!r}).predict(ff.Graph([(100, 100)], people)).predictions)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath)
    assert output.split() == [b"no", b"yes"]
