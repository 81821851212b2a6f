import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fastfair.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    row = np.arange(4000)
    nodes = pd.DataFrame({"node": row * 7, "party": row % 2, "rare": row < 3, "y": row % 4 < 2})
    nodes.assign(fair=nodes.y * 0.8, unfair=nodes.party * 0.8).to_csv("nodes.csv", index=False)
    pd.DataFrame({"id": row * 7, "v0": row % 2 + 0.5})[:200].to_csv("vectors.csv", index=False)


def status(command):
    with pytest.raises(SystemExit) as stop:
        main(["audit", *command.split()])
    return stop.value.code


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("--sensitive party --predictions fair --labels y", 0),
        ("--sensitive party --predictions unfair --labels y", 1),
        ("--sensitive party --predictions unfair --threshold 0.9", 0),
        ("--sensitive party --predictions fair --positive maybe", 2),
        ("--sensitive absent --predictions fair", 2),
        ("--sensitive rare --predictions fair", 3),
    ],
)
def test_exit_status(command, expected):
    assert status(f"--nodes nodes.csv {command}") == expected


def test_reports_name_the_files_they_are_about(capsys):
    assert status("vectors.csv --nodes nodes.csv --sensitive party --json -o a.html -o a.json") == 1
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads(Path("a.json").read_text())
    for name in ("vectors.csv", "nodes.csv"):
        assert hashlib.sha256(Path(name).read_bytes()).hexdigest() in Path("a.html").read_text()


def test_only_the_test_rows_of_a_prediction_file_count(capsys):
    row = np.arange(4000)
    right = (row % 4 < 2) == (row < 2000)
    split = np.where(row < 2000, "test", "train")
    table = {"id": row * 7, "split": split, "score_0": 1.0 - right, "score_1": 1.0 * right}
    pd.DataFrame(table)[::-1].to_csv("scores.csv", index=False)
    assert (
        status("--nodes nodes.csv --sensitive party --labels y --predictions scores.csv --json")
        == 0
    )
    assert json.loads(capsys.readouterr().out)["attributes"][0]["predictions"]["accuracy"] == 1


@pytest.mark.parametrize("output", ["absent/a.html", "a.pdf", "nodes.csv"])
def test_a_bad_destination_is_found_before_the_work(output, capsys):
    assert status(f"absent.npy --nodes nodes.csv --sensitive party -o {output}") == 2
    assert output in capsys.readouterr().err


def test_a_tradeoff_of_other_vectors(capsys):
    command = "--vectors vectors.csv --nodes nodes.csv --sensitive party --strengths 0 1 -o t.html"
    with pytest.raises(SystemExit) as stop:
        main(["tradeoff", *command.split(), "--json"])
    first, last = json.loads(capsys.readouterr().out)["points"]
    assert stop.value.code == 0 and first["attack"] == 1 and last["attack"] < 0.7
    assert "Only strength 1 is proved" in Path("t.html").read_text()
