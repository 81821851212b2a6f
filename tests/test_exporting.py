import csv
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastfair import Embedding
from fastfair.io import writers
from fastfair.io.export import check_export, write_columns, write_vectors
from tests.reading import ids_and_vectors

WITH_IDS = ["parquet", "csv", "tsv", "npz", "txt"]
AWKWARD = ["007", "NA", "1e5", "#love", 'a"b', "x,y", "Zoë", "東京", "-5", "id", "0"]


def model_of(ids, dim=3, **options):
    rng = np.random.default_rng(0)
    scales = 10.0 ** rng.integers(-20, 20, (len(ids), dim))
    return Embedding(ids, rng.standard_normal((len(ids), dim)) * scales, **options)


@pytest.mark.parametrize("suffix", WITH_IDS)
@pytest.mark.parametrize("dim", [1, 3])
@pytest.mark.parametrize("ids", [AWKWARD, range(-100, 200), [2**62 + 1], ["only"]])
def test_ids_and_values_come_back_exactly(tmp_path, monkeypatch, suffix, dim, ids):
    monkeypatch.setattr(writers, "_TEXT_BATCH", 1)
    monkeypatch.setattr(writers, "_ROW_GROUP", 1)
    model = model_of(ids, dim)
    model.export(tmp_path / f"v.{suffix}", threads=3)
    found, vectors = ids_and_vectors(tmp_path / f"v.{suffix}")
    assert found.tolist() == list(ids)
    np.testing.assert_array_equal(vectors.astype(np.float32), model.vectors)


def test_other_tools_read_the_files(tmp_path):
    model = model_of(AWKWARD)
    for name in "v.parquet", "v.csv", "v.npy":
        model.export(tmp_path / name)
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "v.parquet").set_index("id"), model.to_frame()
    )
    with (tmp_path / "v.csv").open(encoding="utf-8", newline="") as file:
        assert [row["id"] for row in csv.DictReader(file)] == AWKWARD
    np.testing.assert_array_equal(np.load(tmp_path / "v.npy"), model.vectors)


def test_gensim_loads_word2vec_text(tmp_path):
    models = pytest.importorskip("gensim.models")
    model = model_of([*AWKWARD, "=1+1", "no\xa0break"])
    model.export(tmp_path / "vectors", format="word2vec")
    loaded = models.KeyedVectors.load_word2vec_format(str(tmp_path / "vectors"))
    ids, vectors = ids_and_vectors(loaded)
    assert ids.tolist() == model.ids.tolist()
    np.testing.assert_array_equal(vectors, model.vectors)


@pytest.mark.parametrize(
    ("suffix", "id_", "cause"),
    [
        ("txt", "New York", "spaces"),
        ("txt", "a\nb", "spaces"),
        ("txt", "", "spaces"),
        ("csv", "=cmd()", "formula"),
        ("csv", "@SUM(A1)", "formula"),
        ("csv", " -2+3", "formula"),
        ("csv", "a;=1+1", "formula"),
        ("tsv", "+A1", "formula"),
        ("npz", "a\0", "NUL"),
        ("parquet", (0, 1), "neither text"),
        ("parquet", 1, "same when written"),
        ("parquet", "\ud800", "Unicode"),
    ],
)
def test_an_id_that_the_format_cannot_hold_is_refused(tmp_path, suffix, id_, cause):
    path = tmp_path / f"v.{suffix}"
    path.write_text("earlier")
    model = model_of(["1", id_])
    with pytest.raises(ValueError, match=cause):
        check_export(path, model.ids)
    with pytest.raises(ValueError, match=cause):
        model.export(path)
    assert path.read_text() == "earlier"


@given(st.lists(st.text('ab1=+-@ ,;"\n\t', max_size=4), min_size=1, max_size=3, unique=True))
def test_a_csv_holds_each_id_as_it_is_and_never_as_a_formula(tmp_path_factory, ids):
    path = tmp_path_factory.getbasetemp() / "ids.csv"
    try:
        write_columns(path, {"id": np.array(ids, object), "rank": np.arange(len(ids))})
    except ValueError:
        assert set("".join(ids)) & set("=+-@")
        return
    with path.open(newline="") as file:
        assert [row["id"] for row in csv.DictReader(file)] == ids
    assert all(id_[1:].isdigit() for id_ in ids if id_.strip().startswith(tuple("=+-@")))


def test_sides_get_a_column_and_word2vec_refuses_an_id_on_both(tmp_path):
    model = model_of([1, 2, 1], sides=[0, 0, 1], side_names=("user", "item"))
    for suffix in "parquet", "csv", "npz":
        model.export(tmp_path / f"v.{suffix}")
        ids, _ = ids_and_vectors(tmp_path / f"v.{suffix}")
        assert ids.tolist() == [("user", 1), ("user", 2), ("item", 1)]
    assert ids_and_vectors(model.to_frame())[0].tolist() == ids.tolist()
    with pytest.raises(ValueError, match="both sides"):
        model.export(tmp_path / "v.txt")


@pytest.mark.parametrize("suffix", ["parquet", "csv", "npz", "npy"])
def test_vectors_without_ids_stay_without(tmp_path, suffix):
    vectors = np.float64([[0, 0.5], [1, 0.25], [2, 1 / 3]])
    write_vectors(tmp_path / f"v.{suffix}", None, vectors)
    ids, found = ids_and_vectors(tmp_path / f"v.{suffix}")
    assert ids is None
    np.testing.assert_array_equal(found, vectors)


@pytest.mark.parametrize("suffix", ["parquet", "csv", "txt"])
def test_an_interrupted_export_leaves_the_old_file(tmp_path, monkeypatch, suffix):
    def interrupted(function, items, threads):
        yield function(items[0])
        raise KeyboardInterrupt

    path = tmp_path / f"v.{suffix}"
    path.write_text("earlier")
    monkeypatch.setattr(writers, "ordered_map", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model_of(range(9)).export(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "earlier"


def test_a_bad_destination_is_explained(tmp_path):
    with pytest.raises(ValueError, match=r"end its name with \.parquet"):
        check_export(tmp_path / "v.xlsx")
    with pytest.raises(FileNotFoundError, match="cannot write"):
        check_export(tmp_path / "missing" / "v.csv")


def test_heavy_libraries_load_only_for_the_formats_that_need_them(tmp_path):
    script = f"""
import sys, fastfair as ff
from fastfair.io.vectors import read_vectors
model = ff.Embedding(["a", "b"], [[1.0], [2.0]])
model.save(path := {str(tmp_path / "m.npz")!r})
ff.load(path).neighbors("a"), read_vectors(path)
assert "pyarrow" not in sys.modules
for suffix in ".csv", ".txt", ".parquet":
    model.export(path + suffix)
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_name_of_a_side_is_no_formula_either(tmp_path):
    model = Embedding([1, 2], np.eye(2), sides=[0, 1], side_names=("=A1", "item"))
    with pytest.raises(ValueError, match="run it as a formula"):
        model.export(tmp_path / "vectors.csv")
