import pandas as pd
import pytest

import fastfair as ff

VECTORS = [[1, 0], [1, 0.1], [1, 0.5], [0, 1]]


@pytest.fixture
def neighbors(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    return lambda arguments: cli(f"neighbors {arguments}")


def test_prints_the_list_of_one_node(neighbors):
    ff.Embedding(["007", "[red]", "7", "x"], VECTORS).save("model.npz")
    status, text = neighbors("model.npz 007 -k 2")
    assert not status
    assert [line.split() for line in text.splitlines()] == [
        ["node", "rank", "neighbor", "cosine"],
        ["007", "1", "[red]", "0.9950"],
        ["007", "2", "7", "0.8944"],
    ]


def test_writes_every_list_without_the_existing_links(neighbors, tmp_path):
    ff.Embedding([10, 20, 30, 40], VECTORS).export("vectors.txt")
    (tmp_path / "edges.csv").write_text("source,target\n10,20\n")
    assert not neighbors("vectors.txt -k 1 --exclude edges.csv -o near.csv")[0]
    assert pd.read_csv("near.csv")["neighbor"].tolist() == [30, 30, 20, 30]


def test_recommends_items_to_every_user(neighbors, tmp_path):
    ff.Embedding([1, 1, 2, 3], VECTORS, sides=[0, 1, 1, 1], side_names=("user", "item")).save("m")
    (tmp_path / "rated.csv").write_text("user,item\n1,1\n")
    assert not neighbors("m --node-side user --side item --exclude rated.csv -o top.parquet")[0]
    assert pd.read_parquet("top.parquet")["neighbor"].tolist() == [2, 3]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("v.csv 9", "no node has the id '9'"),
        ("v.csv", "--output"),
        ("v.csv -o v.csv", "is an input"),
        ("v.csv -o absent/near.csv", "cannot write"),
        ("v.csv -o near.npy", "end its name with"),
        ("v.csv 1 --side item", "bipartite"),
    ],
)
def test_bad_input_gets_a_message(neighbors, arguments, cause):
    ff.Embedding(range(4), VECTORS).export("v.csv")
    status, text = neighbors(arguments)
    assert status == 2
    assert cause in text
