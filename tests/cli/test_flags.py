"""Flags reach the library: a command writes what the Python call with the same values gives."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastfair as ff
from fastfair.synthetic import planted_graph

ADJACENCY, GROUPS, COMMUNITIES = planted_graph(240, degree=8, communities=30)
ROWS = np.random.default_rng(0).normal(size=(240, 3)) + GROUPS[:, None]
READ = "edges.csv --nodes nodes.csv"


@pytest.fixture
def run(tmp_path, monkeypatch, cli):
    """Runs a command in a folder of inputs, checks its exit status, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(np.argwhere(ADJACENCY), columns=["source", "target"]).to_csv("edges.csv", index=0)
    columns = {"party": GROUPS, "club": COMMUNITIES / 8, "paid": ROWS[:, 0] > 0.5, "x": ROWS[:, 1]}
    pd.DataFrame(columns).to_csv("nodes.csv", index_label="id")
    ff.Embedding(range(240), ROWS).export("vectors.parquet")

    def run(line, status=0):
        code, printed = cli(line)
        assert code == status, printed
        return printed

    return run


def graph(**options):
    return ff.Graph("edges.csv", "nodes.csv", **options)


@pytest.mark.parametrize(
    "line",
    [
        "embed a.csv --vectors b.csv --nodes c.csv",
        "embed a.csv --bipartite --source-nodes b.csv --target-nodes c.csv",
        "update a.npz b.npz --previous c.npz --nodes d.npz",
        "audit a.txt --baseline b.txt --edges c.txt --held-out d.txt --nodes e.txt --sensitive s",
        "audit --predictions a.txt --sensitive s",
        "tradeoff a.txt --vectors b.txt --sensitive s",
        "erase a.csv --eraser b.csv --nodes c.csv --sensitive s",
        "filter a.npz --nodes b.npz --sensitive s --apply c.npz --filtered out",
        "classify a.csv --vectors b.csv --graph-filter c.csv --nodes d.csv --label y",
        "predict a.csv b.csv --vectors c.csv --graph-filter d.csv --nodes e.csv",
        "recommend a.csv --pairs b.csv --nodes c.csv",
        "neighbors a.csv --exclude b.csv",
    ],
)
def test_no_input_of_any_command_may_be_its_output(run, line):
    inputs = [Path(word) for word in line.split() if "." in word]
    for path in inputs:
        path.write_text("kept")
    for path in inputs:
        assert f"{path} is an input" in run(f"{line} -o {path}", status=2)
        assert path.read_text() == "kept"


def test_embed(run):
    flags = "--sensitive party --covariates club --kind club=groups --fairwalk paid"
    run(f"embed {READ} {flags} --all-features --dim 8 -o out.npy")
    given = {"covariates": "club", "kinds": {"club": "groups"}, "fairwalk": "paid"}
    expected = ff.embed(graph(), "party", features=["x"], dim=8, **given)
    assert np.array_equal(np.load("out.npy"), expected.vectors)


@pytest.mark.parametrize("saving", ["", "--save-eraser eraser.npz"])
def test_erase(run, saving):
    flags = "--nodes nodes.csv --sensitive club --kind groups --strength 0.7 --seed 4"
    run(f"erase vectors.parquet {flags} {saving} -o out.npy")
    given = {"nodes": "nodes.csv", "kinds": "groups", "strength": 0.7, "seed": 4}
    assert np.array_equal(np.load("out.npy"), ff.erase("vectors.parquet", "club", **given))


def test_a_saved_eraser_is_told_the_groups_of_later_rows(run):
    eraser = ff.Eraser().fit(ROWS[::-1] * 1.1, GROUPS[::-1])
    eraser.save("eraser.npz")
    run("erase vectors.parquet --eraser eraser.npz --nodes nodes.csv --sensitive party -o out.npy")
    assert np.array_equal(np.load("out.npy"), eraser.transform("vectors.parquet", GROUPS))


@pytest.mark.parametrize(
    ("flags", "given"),
    [
        ("--no-center", {"center": False}),
        ("--order 5 --keep 0.8 --self-loops", {"order": 5, "keep": 0.8, "self_loops": True}),
        ("--max-steps 5 --kind groups", {"max_steps": 5, "kinds": "groups"}),
    ],
)
def test_filter(run, flags, given):
    run(f"filter {READ} --sensitive club {flags} -o h.npz")
    assert np.allclose(ff.load("h.npz") @ ROWS, ff.design_filter(graph(), "club", **given) @ ROWS)


def test_classify_and_predict(run):
    pytest.importorskip("torch")
    flags = "--fairness opportunity --positive False --no-standardize --seed 4 --hidden 4"
    flags += " --epochs 3 --device cpu --all-features -o out.csv --save saved.npz"
    run(f"classify {READ} --label paid --sensitive party {flags}")
    given = {"fairness": "opportunity", "positive": False, "standardize": False, "seed": 4}
    given |= {"hidden": 4, "epochs": 3, "device": "cpu", "features": ["club", "x"]}
    expected = ff.classify(graph(), "paid", "party", **given).scores[:, 1]
    Path("renamed.csv").write_text(Path("nodes.csv").read_text().replace("party", "side"))
    run("predict saved.npz edges.csv --nodes renamed.csv --sensitive side -o again.csv")
    for name in "out.csv", "again.csv":
        assert np.allclose(pd.read_csv(name)["score_True"], expected)


def test_recommend(run):
    flags = "--balance club --kind groups --seed 4 -k 3"
    run(f"recommend {READ} {flags} -o out.csv")
    expected = ff.recommend(graph(), 3, balance="club", kinds="groups", seed=4)
    assert np.array_equal(pd.read_csv("out.csv")["neighbor"], expected["neighbor"])


def test_audit(run):
    flags = "--sensitive party --predictions x --labels paid --criterion odds --tolerance 0.45"
    given = {"predictions": "x", "labels": "paid", "criterion": "odds", "tolerance": 0.45}
    report = ff.audit(None, "party", nodes="nodes.csv", k=3, seed=4, **given)
    printed = run(f"audit --nodes nodes.csv {flags} --k 3 --seed 4 --json", report.exit_status)
    assert json.loads(printed)["settings"] == report.to_dict()["settings"]


def test_tradeoff(run):
    flags = "--nodes nodes.csv --sensitive party --strengths 0.5 --tolerance 0.45 --k 3 --seed 4"
    (point,) = json.loads(run(f"tradeoff --vectors vectors.parquet {flags} --json"))["points"]
    assert {"tolerance": 0.45, "k": 3, "seed": 4}.items() <= point["report"]["settings"].items()


def test_unusual_files(run):
    Path("odd.csv").write_text('!a;remark;here\n"é;b;1,500\nb;c;2,500\nc;"é;1\n', "cp1252")
    Path("people.csv").write_text('!a;remark\nid;y\n"é;x\nb;y\nc;y\n', "cp1252")
    flags = "--comment ! --encoding cp1252 --no-quotes --decimal , --no-header --weight 2"
    run(f"embed odd.csv {flags} --nodes people.csv --no-node-header --dim 2 -o out.npz")
    assert sorted(ff.load("out.npz")) == ['"é', "b", "c", "id"]


def test_a_format_that_the_name_does_not_tell(run):
    Path("lists.data").write_text("a b c d\nb c\n")
    run("embed lists.data --format adjlist --dim 2 -o out.npz")
    assert sorted(ff.load("out.npz")) == list("abcd")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("audit v.csv --sensitive s --source-nodes nodes.csv", "need --edges"),
        ("erase v.csv --eraser e.npz --kind groups -o out.csv", "takes no --save-eraser or --kind"),
        ("embed edges.csv --ignore x -o out.npz", "--ignore goes with --all-features"),
        ("embed edges.csv --kind groups continuous -o out.npz", "one kind for all"),
        (f"embed {READ} --by-row --id-column id -o out.npz", "there is no id column"),
        (f"filter {READ} --sensitive party --labels paid", "give --plot too"),
    ],
)
def test_a_flag_that_would_be_ignored_is_refused(run, line, cause):
    assert cause in run(line, status=2)


def test_formulas_are_written_only_on_request(run):
    pytest.importorskip("torch")
    Path("at.csv").write_text("".join(f"@{i},@{(i + 1) % 20}\n" for i in range(20)))
    Path("who.csv").write_text("id,y,x\n" + "".join(f"@{i},{i % 2},{i}.5\n" for i in range(20)))
    Path("x.csv").write_text("id,x\n" + "".join(f"@{i},{i}.5\n" for i in range(20)))
    for line in (
        "classify at.csv --nodes who.csv --label y --features x --epochs 1 --save c.npz -o",
        "predict c.npz at.csv --nodes who.csv -o",
        "erase x.csv --nodes who.csv --sensitive y -o",
        "filter at.csv --nodes who.csv --sensitive y --apply x.csv --filtered",
        "recommend at.csv -o",
        "neighbors x.csv -o",
    ):
        assert "run it as a formula" in run(f"{line} out.csv", status=2)
        run(f"{line} out.csv --verbatim-ids")
        assert '"@7"' in Path("out.csv").read_text()


def test_neighbors_are_approximate_only_on_request(run):
    rng = np.random.default_rng(0)
    np.save("many.npy", np.tile(rng.normal(size=(60, 16)), (150, 1)) + rng.normal(size=(9000, 16)))
    run("neighbors many.npy -o exact.parquet")
    run("neighbors many.npy -o rough.parquet --approximate")
    exact, rough = (pd.read_parquet(f"{name}.parquet")["cosine"] for name in ("exact", "rough"))
    assert exact.sum() > rough.sum()
