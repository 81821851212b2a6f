"""Doubtful input is refused with its cause, and never read by a guess."""

import gzip
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pytest
from scipy.io import savemat

import fastfair as ff

RANDOM = np.random.default_rng(0)
ENDS = RANDOM.integers(100, size=(400, 4))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"header": 0}, "header must be True, False or None"),
        ({"decimal": ";"}, "decimal must be"),
        ({"separator": '"'}, "cannot be a separator"),
        ({"columns": "ab"}, "columns must be a pair"),
        ({"columns": ("a", 0)}, "source and the target are both"),
        ({"columns": (0, 2)}, "has columns 0 to 1, not 2"),
        ({"weight": True}, "has no weight column"),
    ],
)
def test_options(write, options, cause):
    with pytest.raises(ValueError, match=cause):
        ff.Graph(write("a,b\n1,2\n2,3\n"), **options)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [(ENDS[:, :3] % [100, 3, 100] + [0, 500, 200], "the relation in a triple"), (ENDS, "adjlist")],
    ids=["triples", "lists"],
)
def test_numbers_that_are_no_weighted_edges(tmp_path, rows, cause):
    np.savetxt(tmp_path / "edges.txt", rows, "%d")
    with pytest.raises(ValueError, match=cause):
        ff.Graph(tmp_path / "edges.txt")


def test_files_that_hold_two_candidates(tmp_path):
    with zipfile.ZipFile(tmp_path / "edges.csv.zip", "w") as archive:
        for name in "a.csv", "b.csv":
            archive.writestr(name, "1,2\n")
    savemat(tmp_path / "graph.mat", {"friends": np.eye(3), "foes": np.eye(3)})
    np.savez(tmp_path / "vectors.npz", users=np.eye(2), items=np.eye(2))
    with pytest.raises(ValueError, match="one deflated file, and holds 2"):
        ff.Graph(tmp_path / "edges.csv.zip")
    with pytest.raises(ValueError, match=r"holds \['friends', 'foes'\]"):
        ff.Graph(tmp_path / "graph.mat")
    with pytest.raises(ValueError, match="holds the arrays users, items"):
        ff.erase(tmp_path / "vectors.npz", [0, 1])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"vector": [[1.0, 2.0], [3.0], [4.0, 5.0, 6.0]]}, "differ in length"),
        ({"vector": [{"indices": [7], "values": [1.0]}] * 3}, "sparse vectors"),
        ({"side": list("xyz"), "v0": [0.5] * 3}, "two sides at most"),
        ({}, "no columns of numbers"),
    ],
)
def test_tables_of_vectors(columns, cause):
    with pytest.raises(ValueError, match=cause):
        ff.erase(pa.table({"id": list("abc"), **columns}), [0, 1, 0])


@pytest.mark.parametrize(
    ("sensitive", "kinds", "cause"),
    [
        ([0, 1, 0], "group", "'groups' or 'continuous', not 'group'"),
        (np.array([1j, 2, 3]), None, "cannot be complex"),
        (pd.DataFrame(np.eye(3, 2), columns=["a", "a"]), None, "several columns called 'a'"),
    ],
)
def test_attributes(sensitive, kinds, cause):
    with pytest.raises(ValueError, match=cause):
        ff.erase(np.eye(3), sensitive, kinds=kinds)


def test_a_node_without_edges_needs_a_side():
    nodes = pd.DataFrame({"id": ["ann", "film", "stray"], "age": [1, 2, 3]})
    with pytest.raises(ValueError, match="their side is unknown"):
        ff.Graph([("ann", "film")], nodes, bipartite=True)


@pytest.mark.parametrize(("name", "pack"), [("edges.csv", bytes), ("edges.csv.gz", gzip.compress)])
def test_text_that_memory_cannot_hold(write, monkeypatch, name, pack):
    path = write(pack(bytes(2**22)) * 17, name)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**7))
    with pytest.raises(ValueError, match=f"reading .*{name} needs about"):
        ff.Graph(path)
