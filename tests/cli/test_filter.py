from pathlib import Path

import numpy as np
import pytest

import fastfair as ff
from tests.reading import ids_and_vectors

DESIGN = "edges.csv --nodes nodes.csv --sensitive side"


@pytest.fixture
def run(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    Path("edges.csv").write_text("source,target\na,b\nb,c\nc,a\nc,d\nd,e\n")
    Path("nodes.csv").write_text("node,side,job\na,L,0\nb,L,1\nc,,0\nd,R,1\ne,R,0\n")
    Path("scores.csv").write_text("node,score\ne,.5\na,.1\nc,.3\nb,.2\nd,.4\n")
    return lambda line: cli(f"filter {line}")


def test_designs_saves_draws_and_applies(run):
    status, text = run(f"{DESIGN} --remove 1 --no-center -o h.npz --plot h.svg --labels job")
    assert status == 0 and "converged" in text and "1 unknown" in text
    assert "<svg" in Path("h.svg").read_text()
    assert run("--saved h.npz --apply scores.csv --filtered fair.csv")[0] == 0
    h = ff.design_filter(ff.Graph("edges.csv", "nodes.csv"), "side", remove=1, center=False)
    ids, values = ids_and_vectors("fair.csv")
    assert ids.tolist() == list("eacbd")
    np.testing.assert_allclose(
        values[:, 0], (h @ (np.arange(1, 6) / 10))[[4, 0, 2, 1, 3]], atol=1e-6
    )


@pytest.mark.parametrize("column", ["01001", "03072", [0.5, 0.5, 0.5, 0.1, 0.1]])
def test_discrete_columns_are_refused_unless_allowed(run, column):
    rows = (f"{node},{row / 7},{column[row]}\n" for row, node in enumerate("abcde"))
    Path("x.csv").write_text("node,score,flag\n" + "".join(rows))
    status, text = run(f"{DESIGN} --apply x.csv --filtered fair.csv")
    assert status == 2 and "column 2" in text and "fastfair erase" in text
    assert not Path("fair.csv").exists()
    assert run(f"{DESIGN} --apply x.csv --filtered fair.csv --allow-discrete")[0] == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("edges.csv", "--sensitive COLUMN"),
        (f"{DESIGN} --keep 2", "from 0 to 1"),
        (f"{DESIGN} --apply scores.csv", "give both"),
        (f"{DESIGN} --apply scores.csv --filtered nodes.csv", "is an input"),
        (f"{DESIGN} -o fair.csv", "go to --filtered"),
        (f"{DESIGN} -o missing/h.npz", "cannot write"),
        ("--saved h.npz --remove 2", "its design is fixed"),
    ],
)
def test_mistakes_are_explained_before_any_result(run, line, message):
    status, text = run(line)
    assert status == 2 and message in text and "rho" not in text
