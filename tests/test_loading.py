import json
from pathlib import Path

import numpy as np
import pytest

import fastfair as ff
from fastfair.io import archive
from fastfair.synthetic import planted_graph

FILES = Path(__file__).parent / "files"


def state(model):
    fields = {name: value for name, value in vars(model).items() if name != "index"}
    return {name: np.asarray(value, object).tolist() for name, value in fields.items()}


@pytest.fixture
def saved(tmp_path):
    rng = np.random.default_rng(0)
    model = ff.Embedding(
        [*range(97), "007", ("a", 1), 2**70],
        rng.standard_normal((100, 48)),
        isolated=np.arange(100) == 3,
        sides=np.arange(100) > 50,
        side_names=("user", "item"),
        importance=np.eye(2),
        attribute_columns=("party=left", "party=right"),
        transforms=(rng.random((2, 2)), rng.random((2, 2))),
        settings={"seed": 1},
        notes=["a note"],
    )
    model.save(tmp_path / "model.npz")
    return model, tmp_path / "model.npz"


def test_a_model_comes_back_as_it_was(saved):
    model, path = saved
    assert state(ff.load(path)) == state(model)


@pytest.mark.parametrize(("version", "turnover"), [(1, 0), (2, 0.25)])
def test_a_model_of_every_format_opens(version, turnover):
    model = ff.load(FILES / f"model-format-{version}.npz")
    assert model.turnover == turnover and ("an update" in model.summary()) == bool(turnover)
    assert model.ids.tolist() == ["ada", "007", "zoë", "007"]
    assert model["item", "007"].tolist() == [0.75, -0.5]
    assert model.isolated.tolist() == [False, False, True, False]
    assert model.attribute_columns == ("party=left", "party=right")
    assert model.importance.tolist() == [[1, 3], [2, 4]]
    assert model.settings["dim"] == 2
    assert "a note" in model.summary()


def as_format_1(model, path):
    model.save(path)
    with np.load(path) as saved:
        entries = dict(saved)
    header = json.loads(entries["fastfair"].tobytes()) | {"version": 1}
    del header["turnover"], header["update_notes"], header["removed"]
    np.savez(path, **entries | {"fastfair": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return ff.load(path)


def test_a_model_erased_by_the_first_release_says_that_it_leaks_for_ever(tmp_path):
    graph, groups, _ = planted_graph(300)
    path, model = tmp_path / "model.npz", ff.embed(graph, groups, dim=4)
    old = as_format_1(model, path)
    assert old.vectors.tobytes() == model.vectors.tobytes()
    for later in old, old.extend(graph, groups), old.update(graph, groups):
        later.save(path)
        assert ff.load(path).summary().count("This model leaks") == 1
    assert "leaks" in ff.erase(old, {"other": np.arange(300) % 2}).summary()
    sound = [model, ff.erase(old, groups), as_format_1(ff.embed(graph, dim=4), path)]
    sound.append(as_format_1(ff.embed(graph, groups, dim=4, erase="linear"), path))
    assert not any("leaks" in each.summary() for each in sound)


def test_erasing_another_attribute_does_not_clear_an_old_model(tmp_path):
    graph, groups, _ = planted_graph(300)
    party, other = {"party": groups}, {"gender": np.arange(300) % 2}
    old = as_format_1(ff.embed(graph, party, covariates=other, dim=4), tmp_path / "model.npz")
    assert old.removed == ("party",)
    assert "leaks" in ff.erase(old, other).summary()
    assert "leaks" in ff.erase(old, party, strength=0.5).summary()
    assert "leaks" not in ff.erase(old, party).summary()
    assert ff.erase(old, other).removed == ("gender", "party")


def test_a_truncated_file_is_refused(saved):
    _, path = saved
    data = path.read_bytes()
    for length in 0, 3, 100, len(data) // 2, len(data) - 1:
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match="damaged"):
            ff.load(path)


def test_an_altered_byte_is_refused_or_changes_nothing(saved):
    model, path = saved
    data = path.read_bytes()
    header, directory = data.index(b"vectors.npy"), data.index(b"PK\x01\x02")
    places = [*range(header - 30, header + 170), len(data) // 2, *range(directory, len(data))]
    refused = 0
    for place in places:
        path.write_bytes(data[:place] + bytes([data[place] ^ 1 << place % 7]) + data[place + 1 :])
        try:
            loaded = ff.load(path)
        except ValueError:
            refused += 1
        else:
            assert state(loaded) == state(model)
    assert refused > len(places) / 2


def test_a_shrunken_shape_does_not_escape_the_checksum(saved):
    _, path = saved
    path.write_bytes(path.read_bytes().replace(b"(100, 48)", b"(100, 18)"))
    with np.load(path) as archive:
        assert archive["vectors"].shape == (100, 18)  # NumPy notices nothing
    with pytest.raises(ValueError, match="checksum"):
        ff.load(path)


@pytest.mark.parametrize(
    ("header", "arrays", "cause"),
    [
        ({"version": archive.FORMAT_VERSION + 1}, {}, "upgrade fastfair"),
        ({"kind": "oracle"}, {}, "upgrade fastfair"),
        ({}, {"vectors": np.ones((3, 2))}, "not a whole embedding"),
        ({}, {"isolated": np.ones(3)}, "not a whole embedding"),
        ({}, {"vectors": np.full((100, 48), np.nan)}, "NaN"),
        ({}, {"vectors": np.array([print], object)}, "damaged"),
    ],
)
def test_a_newer_or_rewritten_file_is_refused(saved, header, arrays, cause):
    _, path = saved
    with np.load(path) as archive:
        entries = dict(archive) | arrays
    text = json.dumps(json.loads(entries["fastfair"].tobytes()) | header)
    np.savez(path, **entries | {"fastfair": np.frombuffer(text.encode(), np.uint8)})
    with pytest.raises(ValueError, match=cause):
        ff.load(path)


def test_other_files_are_refused(tmp_path):
    np.savez(tmp_path / "other.npz", vectors=np.ones(3))
    with pytest.raises(ValueError, match="not saved by fastfair"):
        ff.load(tmp_path / "other.npz")
    with pytest.raises(FileNotFoundError):
        ff.load(tmp_path / "absent.npz")


def test_a_failed_save_leaves_the_old_file(saved):
    _, path = saved
    before = path.read_bytes()
    with pytest.raises(ValueError, match="cannot be saved"):
        ff.Embedding([object()], [[1.0]]).save(path)
    assert path.read_bytes() == before


def test_load_opens_a_filter(tmp_path):
    edges = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 5), (5, 3)]
    designed = ff.design_filter(edges, [0, 0, 0, 1, 1, 1], remove=1)
    designed.save(tmp_path / "filter.npz")
    signal = np.arange(6.0)
    np.testing.assert_array_equal(ff.load(tmp_path / "filter.npz") @ signal, designed @ signal)


def test_load_opens_an_eraser(tmp_path):
    groups = np.arange(60) % 2
    scores = np.random.default_rng(0).random((60, 1)) + groups[:, None]
    eraser = ff.Eraser().fit(scores, groups)
    eraser.save(tmp_path / "eraser.npz")
    loaded = ff.load(tmp_path / "eraser.npz")
    np.testing.assert_array_equal(
        loaded.transform(scores, groups), eraser.transform(scores, groups)
    )
