import numpy as np
import pytest

import fastfair as ff
from fastfair._base.ids import IdIndex
from fastfair.cli import main
from fastfair.io.export import write_vectors
from tests.reading import ids_and_vectors


def erase(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["erase", *map(str, arguments)])
    return stopped.value.code or 0


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    groups = np.arange(200) % 2
    ids = np.array([f"{row:03}" for row in range(200)])
    write_vectors(
        "in.csv", IdIndex(ids), np.random.default_rng(0).normal(size=(200, 4)) + groups[:, None]
    )
    lines = [f"{id_},{'ab'[group]}" for id_, group in zip(ids, groups, strict=True)]
    (tmp_path / "nodes.csv").write_text("\n".join(["node,team", *lines[::-1]]))
    return ids, groups


def test_joins_by_id_and_applies_a_saved_eraser(files, capsys):
    ids, groups = files
    named = ("in.csv", "--nodes", "nodes.csv", "--sensitive", "team")
    assert erase(*named, "-o", "one.parquet") == 0
    assert "team: 2 groups" in capsys.readouterr().out
    found, vectors = ids_and_vectors("one.parquet")
    assert found.tolist() == ids.tolist()
    gaps = vectors[groups == 1].mean(0) - vectors[groups == 0].mean(0)
    assert abs(gaps.mean()) < 0.3  # 1 in the input
    assert erase(*named, "-o", "two.npy", "--save-eraser", "eraser.npz") == 0
    assert erase(*named, "-o", "three.npy", "--eraser", "eraser.npz") == 0
    assert erase("in.csv", "-o", "four.npy", "--eraser", "eraser.npz") == 0
    for name in ("two.npy", "three.npy"):
        np.testing.assert_allclose(np.load(name), vectors, atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o out.csv", "--sensitive"),
        ("--nodes nodes.csv --sensitive team -o in.csv", "named twice"),
        ("--nodes nodes.csv --sensitive team -o missing/out.csv", "cannot write"),
        ("--nodes nodes.csv --sensitive colour -o out.csv", "colour"),
    ],
)
def test_bad_input(files, capsys, arguments, message):
    assert erase("in.csv", *arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_a_model_stays_a_model(files):
    ids, _ = files
    ff.Embedding(*ids_and_vectors("in.csv")).save("model.npz")
    assert erase("model.npz", "--nodes", "nodes.csv", "--sensitive", "team", "-o", "fair.npz") == 0
    model = ff.load("fair.npz")
    assert model.ids.tolist() == ids.tolist() and "Proved" in model.summary()
