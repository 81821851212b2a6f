import numpy as np
import pytest

import fastfair as ff
from fastfair.cli import main
from fastfair.synthetic import planted_graph


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = planted_graph(300)
    pairs = zip(*graph.adjacency.nonzero(), strict=True)
    (tmp_path / "edges.csv").write_text("source,target\n" + "".join(f"{a},{b}\n" for a, b in pairs))
    rows = [f"{node},{'LR'[group]}\n" for node, group in enumerate(graph.groups)]
    (tmp_path / "nodes.csv").write_text("node,party\n" + "".join(reversed(rows)))
    return graph


def run(line):
    with pytest.raises(SystemExit) as stop:
        main(["embed", *line.split()])
    return stop.value.code


def test_the_main_job_gives_what_the_python_call_does(files, capsys):
    assert run("edges.csv --nodes nodes.csv --sensitive party --dim 16 --seed 3 -o model.npz") == 0
    expected = ff.embed(ff.Graph("edges.csv", "nodes.csv"), "party", dim=16, seed=3)
    vectors = ff.load("model.npz").vectors
    assert np.array_equal(vectors, expected.vectors)
    assert np.abs(np.corrcoef(files.groups, vectors.T)[0, 1:]).max() < 0.2  # sampling noise
    printed = capsys.readouterr().out
    assert "300 nodes" in printed
    assert "party: 2 groups" in printed


def test_the_output_may_be_vectors_alone(files):
    assert run("edges.csv --dim 4 -o vectors.npy") == 0
    assert np.load("vectors.npy").shape == (300, 4)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("missing.csv -o nowhere/model.npz", "cannot write"),
        ("missing.csv -o model.npz", "missing.csv"),
        ("edges.csv --nodes nodes.csv --sensitive age -o model.npz", "party"),
        ("edges.csv --dim 0 -o model.npz", "--dim must be"),
        ("edges.csv -o edges.csv", "is an input"),
    ],
)
def test_bad_input_gets_a_message_and_no_file(files, tmp_path, capsys, line, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run(line) == 2
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
