import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastfair as ff
from bench.classification_data import generate
from fastfair._base.ids import IdIndex
from fastfair.io.export import write_vectors

pytest.importorskip("torch")

PROBLEM = generate(600)
IDS = np.array([f"n{row:03}" for row in range(600)])


@pytest.fixture
def classify(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    source, target = sparse.triu(PROBLEM.graph.adjacency).nonzero()
    pd.DataFrame({"source": IDS[source], "target": IDS[target]}).to_csv("edges.csv", index=False)
    nodes = {
        "node": IDS,
        "repaid": np.array(["no", "yes"])[PROBLEM.labels],
        "group": np.array(["east", "west"])[PROBLEM.groups],
        "part": ["Train", "train", "val", "test"] * 150,
        **{f"x{column}": PROBLEM.features[:, column] for column in range(3)},
    }
    pd.DataFrame(nodes).to_csv("nodes.csv", index=False)
    common = "classify edges.csv --nodes nodes.csv --label repaid --sensitive group --epochs 10"
    return lambda flags: cli(f"{common} --device cpu {flags}")


def test_it_writes_what_the_library_computes(classify):
    status, text = classify("--all-features --ignore x2 --split part -o out.csv")
    assert status == 0
    for phrase in ("2 from x0, x1", "300 train", "majority class", "parity gap", "opportunity gap"):
        assert phrase in text
    graph = ff.Graph("edges.csv", nodes="nodes.csv")
    parts = graph.column("part")
    expected = ff.classify(
        graph,
        "repaid",
        "group",
        features=["x0", "x1"],
        train=(parts == "train") | (parts == "Train"),
        validation=parts == "val",
        epochs=10,
        device="cpu",
    )
    table = pd.read_csv("out.csv")
    assert table["id"].tolist() == graph.ids.tolist()
    assert table["prediction"].tolist() == expected.predictions.tolist()
    assert table["split"].value_counts().to_dict() == {"train": 300, "validation": 150, "test": 150}
    np.testing.assert_allclose(table[["score_no", "score_yes"]], expected.scores)


@pytest.mark.parametrize("source", ["--features x0 x1", "--vectors x.npz", ""])
def test_predict_repeats_the_scores_from_the_saved_file(classify, cli, source):
    sparse.save_npz("x.npz", sparse.csr_array(PROBLEM.features))
    assert classify(f"{source} -o first.csv --save model.npz")[0] == 0
    flags = source if "vectors" in source else ""
    assert not cli(f"predict model.npz edges.csv --nodes nodes.csv {flags} -o again.csv")[0]
    first = pd.read_csv("first.csv").drop(columns="split")
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), first)


def test_vectors_are_joined_by_id_and_a_saved_filter_applies(classify):
    write_vectors("x.parquet", IdIndex(IDS[::-1]), PROBLEM.features[::-1, :3])
    ff.design_filter(ff.Graph("edges.csv", nodes="nodes.csv"), "group", "lp").save("h.npz")
    texts = [
        classify(f"{source} --graph-filter h.npz")[1].partition("Trained")[2]
        for source in ("--vectors x.parquet", "--features x0 x1 x2")
    ]
    assert texts[0] == texts[1]
    assert 'filter "lp"' in texts[0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o missing/out.csv", "cannot write"),
        ("--save edges.csv", "is an input"),
        ("-o out.txt", "end its name with"),
        ("-o nodes.csv", "is an input"),
        ("--features x0 repaid", "cannot also be a feature"),
        ("--features x0 --all-features", "only one of"),
        ("--all-features --ignore typo", "no column 'typo'"),
        ("--split group", "must say train"),
    ],
)
def test_bad_input(classify, flags, message):
    status, text = classify(flags)
    assert status == 2
    assert message in text
