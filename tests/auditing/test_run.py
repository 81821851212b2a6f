import json
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastfair as ff
from bench.quality import recall_at_k
from fastfair.auditing.utility import hold_out_edges
from fastfair.synthetic import planted_graph

MARKUP = '<script>alert("x")</script>[bold]\x1b[2J'


@pytest.fixture(scope="module")
def full():
    adjacency, groups, communities = planted_graph(300, communities=3, cohesion=1)
    training, held = hold_out_edges(adjacency)
    vectors = np.random.default_rng(0).normal(size=(300, 4)) / 5
    vectors += np.column_stack([np.eye(3)[communities], groups])
    names = np.array([MARKUP, "b"], object)[groups]
    names[:10] = None
    report = ff.audit(
        vectors,
        {MARKUP: names},
        graph=training,
        labels=communities,
        held_out=held,
        predictions=vectors[:, :3],
    )
    return report, vectors, groups, training, held


def test_leakage_matches_its_definitions(full):
    report, vectors, groups, *_ = full
    vectors, groups = vectors[10:], groups[10:]
    leakage = report.attributes[0].leakage
    standard = [(x - x.mean(axis=0)) / x.std(axis=0) for x in (groups, vectors)]
    assert leakage.paper == pytest.approx(np.linalg.norm(standard[0] @ standard[1]))
    assert leakage.correlation == pytest.approx(np.corrcoef(groups, vectors[:, 3])[0, 1])
    means = np.array([vectors[groups == g].mean(axis=0) for g in (0, 1)])[groups]
    assert leakage.variance_share == pytest.approx(means.var(0).sum() / vectors.var(0).sum())


def test_utility_and_exposure(full):
    report, vectors, _, training, held = full
    (found,) = report.attributes
    assert report.utility.f1 > 0.95 and report.utility.link_auc > 0.8
    assert report.utility.recall == pytest.approx(recall_at_k(vectors, held, training))
    assert sum(g.size * g.exposure for g in found.groups) == pytest.approx(290)
    assert found.unknown == 10 and found.own_share > 0.9
    assert found.predictions.accuracy > 0.95


def test_json_is_strict_and_holds_nothing_per_node(full):
    text = full[0].to_json()
    data = json.loads(text, parse_constant=pytest.fail)
    assert data["verdict"] == "fail" and data["utility"]["graph_link_auc"] is None
    assert len(data["inputs"]["vectors"]["sha256"]) == 64 and len(text) < 30_000


def test_names_stay_text_and_the_page_stands_alone(full, tmp_path):
    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append(tag)
            assert not {"src", "href"} & set(dict(attributes))

        def handle_data(self, data):
            texts.append(data)

    tags, texts = [], []
    full[0].save(tmp_path / "audit.html")
    Page().feed((tmp_path / "audit.html").read_text())
    assert "script" not in tags and any(MARKUP[:27] in text for text in texts)
    assert "\x1b" not in str(full[0]) and "[bold]" in str(full[0])


def test_shuffled_files_are_joined_by_id(tmp_path):
    ids = [f"n{i}" for i in range(120)]
    graph = ff.Graph(
        pd.DataFrame({"source": ids, "target": np.roll(ids, 1)}),
        pd.DataFrame({"node": ids, "party": np.arange(120) % 2}),
    )
    frame = pd.DataFrame({"id": [*ids[5:], "extra"], "v0": 1.0 + np.arange(5, 121) % 2})
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "vectors.csv", index=False)
    (found,) = ff.audit(tmp_path / "vectors.csv", "party", graph=graph).attributes
    assert found.leakage.correlation == pytest.approx(1) and found.unknown == 1


def test_a_bipartite_graph_recommends_across_its_sides():
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(120), 4)
    edges = np.column_stack([users, users % 3 + 3 * rng.integers(10, size=480)])
    graph = ff.Graph(edges, bipartite=True)
    vectors = np.eye(3)[graph.ids % 3] + rng.normal(size=(len(graph), 3)) / 100
    attribute = {"source": {user: user % 2 for user in range(120)}}
    report = ff.audit(vectors, attribute, graph=graph, held_out=edges[::4])
    assert report.utility.recall == 1 and report.attributes[0].unknown == 0
    assert any("also in the graph" in note for note in report.notes)


@pytest.mark.parametrize(
    ("predictions", "labels", "accuracy"),
    [
        (["no", "yes", "yes", "yes"], ["no", "yes", "no", "yes"], 0.75),
        (["yes"] * 4, ["no", "yes", "yes", "yes"], 0.75),
        ([0.1, 0.9, 0.8, 0.7], [-1, 1, -1, 1], 0.75),
        ([0.1, 0.9, 0.8, 0.7], [0, 1, -1, 1], 1),
        ([False, True, True, True], [0, 1, 0, 1], 0.75),
        (np.eye(3)[[0, 2, 2, 1]], [0, 2, 2, 2], 0.75),
    ],
)
def test_predictions_and_labels_are_numbered_alike(predictions, labels, accuracy):
    report = ff.audit(None, [0, 0, 1, 1], predictions=predictions, labels=labels)
    assert report.attributes[0].predictions.accuracy == accuracy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tolerance": 10}, "tolerance"),
        ({"criterion": "nice"}, "criterion"),
        ({"vectors": None}, "nothing to audit"),
        ({"vectors": np.full((4, 2), np.nan)}, "NaN"),
        ({"sensitive": None}, "sensitive"),
        ({"baseline": np.eye(3)}, "baseline has 3"),
        ({"baseline": {"node": [0], "neighbor": [1]}}, "same kind"),
        ({"positive": 1}, "must go with predictions"),
        ({"predictions": list("abab"), "positive": "c"}, "`positive` must be one of"),
        ({"predictions": list("abab"), "threshold": 0.5}, "need scores"),
        ({"predictions": [0.1, 0.2, 0.3, 0.4], "labels": list("abab")}, "positive="),
        ({"sensitive": [0, 1]}, "one value for each"),
        ({"graph": sparse.eye_array(5, k=1)}, "order"),
        ({"predictions": [0, 1, 0, 1], "labels": [-1, 1, -1, 1]}, "predicted classes"),
        ({"predictions": np.eye(4), "labels": list("abab")}, "score 4 classes"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        ff.audit(**{"vectors": np.eye(4), "sensitive": [0, 0, 1, 1], **arguments})


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_vectors_scale_does_not_matter(scale):
    groups = np.arange(100) % 2
    report = ff.audit(scale * (np.random.default_rng(0).random(100) + groups), groups)
    probes = report.attributes[0].probes
    assert all(probes[name].overall.auc > 0.95 for name in ("linear", "rbf unscaled", "trees"))


def test_the_text_opens_with_the_verdict_and_says_each_thing_once():
    attributes = {"a": np.arange(200) % 2, "b": np.arange(200) % 3}
    vectors = np.random.default_rng(0).normal(size=(200, 1)) * (np.arange(200) > 9)[:, None]
    text = str(ff.audit(vectors, attributes))
    assert text.startswith("Verdict: inconclusive") and text.count("zero vectors were set") == 1
    assert text.count("Audit more people") == 1


def test_a_baseline_is_joined_by_id_and_shown_beside():
    rng = np.random.default_rng(0)
    groups, ids = np.arange(300) % 2, [f"n{row}" for row in range(300)]
    blind, order = rng.normal(size=(300, 2)), rng.permutation(300)
    plain = ff.Embedding(np.array(ids)[order], (blind + 9 * groups[:, None])[order])
    report = ff.audit(ff.Embedding(ids, blind), groups, baseline=plain)
    assert report.baseline.attributes[0].strongest.auc == 1 and report.verdict != "fail"
    assert "100% before" in report.to_html() and "Before" in str(report)
    assert report.to_dict()["baseline"]["verdict"] == "fail"


@pytest.mark.parametrize("ruined", [False, True])
def test_a_group_that_is_served_far_worse_is_flagged(ruined):
    adjacency, groups, communities = planted_graph(600, homophily=0, cohesion=1)
    training, held = hold_out_edges(adjacency, 0.2)
    noise = np.random.default_rng(0).normal(size=(600, 10))
    vectors = np.eye(10)[communities] + noise * np.where(ruined & (groups == 1), 3, 0.1)[:, None]
    report = ff.audit(vectors, groups, graph=training, held_out=held, labels=communities)
    flagged = {each.measure: list(each.figures) for each in report.attributes[0].shortfalls}
    assert (flagged.get("f1"), flagged.get("recall")) == (["0", "1"] if ruined else None,) * 2
    assert ("not served alike" in report.to_html()) == bool(report.warnings) == ruined
