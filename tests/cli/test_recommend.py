from pathlib import Path

import networkx as nx
import pandas as pd
import pytest


@pytest.fixture
def recommend(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    club = nx.karate_club_graph()
    nx.to_pandas_edgelist(club).to_csv("edges.csv", index=False)
    pd.Series(dict(club.nodes("club")), name="club").rename_axis("id").to_csv("nodes.csv")
    return lambda arguments: cli(f"recommend edges.csv {arguments}")


def test_prints_the_list_of_one_node(recommend):
    status, text = recommend("5 -k 2")
    assert not status
    assert [line.split()[:2] for line in text.splitlines()] == [
        ["node", "rank"],
        ["5", "1"],
        ["5", "2"],
    ]


def test_writes_balanced_lists_whose_pairs_score_the_same(recommend):
    assert not recommend("--nodes nodes.csv --balance club -k 2 -o lists.csv")[0]
    lists, club = pd.read_csv("lists.csv"), pd.read_csv("nodes.csv")["club"]
    assert lists["neighbor"].map(club).groupby(lists["node"]).nunique().tolist() == [2] * 34
    assert not recommend("--pairs lists.csv -o scores.csv")[0]
    pd.testing.assert_frame_equal(pd.read_csv("scores.csv"), lists.drop(columns="rank"))


def test_hides_the_users_and_gives_the_items_their_shares(recommend):
    Path("items.csv").write_text("id,odd\n" + "".join(f"{i},{'ny'[i % 2]}\n" for i in range(34)))
    tables = "--bipartite --source-nodes nodes.csv --target-nodes items.csv"
    for name, hide in ("plain", ""), ("hidden", "--hide club"):
        assert not recommend(f"{tables} {hide} --balance odd --shares y=1 n=0 -o {name}.csv")[0]
    plain, hidden = pd.read_csv("plain.csv"), pd.read_csv("hidden.csv")
    assert (hidden["neighbor"] % 2 == 1).all()
    assert not hidden.equals(plain)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "--output"),
        ("99", "no node has the id '99'"),
        ("-o edges.csv", "is an input"),
        ("1 --shares a=1", "--shares needs --balance"),
        ("1 --nodes nodes.csv --balance club --shares half", "GROUP=NUMBER"),
        ("1 --pairs edges.csv", "makes no lists"),
    ],
)
def test_bad_input_gets_a_message(recommend, arguments, cause):
    status, text = recommend(arguments)
    assert status == 2
    assert cause in text
