import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from fastfair import Graph, embed
from fastfair.attributes import read_attributes

IDS = [10, 20, 30, 40]


@pytest.mark.parametrize(
    "spec",
    [
        ["F", " m", None, "f "],
        np.array(["f", "m", "", "f"]),
        np.array([b"f", b"m", b"", b"f"]),
        [False, True, None, False],
        np.array([0, 1, np.nan, 0]),
        np.ma.array([0, 1, 7, 0], mask=[0, 0, 1, 0]),
        {40: "f", "20": "m", 10: "f", 99: "x"},
        pd.Series(["f", "m", pd.NA, "f"], [40, 20, 30, 10]),
        pd.Series([0, 1, None, 0], [40, 20, 30, 10], "Int8"),
        pd.Categorical(["f", "m", None, "f"]),
        pd.DataFrame({"sex": list("ffm"), "node": [40, 10, 20]}),
        pl.Series(["f", "m", None, "f"]),
    ],
)
def test_every_way_to_give_groups(spec):
    (attribute,) = read_attributes(spec, IDS)
    assert (attribute.kind, attribute.values.dtype) == ("groups", np.int32)
    assert attribute.values.tolist() == [0, 1, -1, 0]
    assert "2 groups" in attribute.summary()
    assert "1 unknown" in attribute.summary()


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (np.arange(4000) % 5 * 100, "groups"),
        (np.arange(4000) % 1000, "groups"),
        (np.arange(4000) % 60 + 18, "continuous"),
        (np.arange(4000), "continuous"),
        (np.arange(4000) % 3 / 2, "continuous"),
    ],
)
def test_kinds_follow_the_values_unless_given(values, kind):
    assert read_attributes(values, 4000)[0].kind == kind
    other = "groups" if kind == "continuous" else "continuous"
    assert read_attributes({"x": values}, 4000, kinds={"X": other})[0].kind == other


def test_several_attributes():
    nodes = {"id": IDS, "Sex": list("fmfm"), "age": [1.5, 2, 3, 4]}
    for spec in (["sex", "age"], ["sex", np.array(nodes["age"])], pd.DataFrame(nodes)):
        found = read_attributes(spec, IDS, nodes=nodes)
        assert [attribute.kind for attribute in found] == ["groups", "continuous"]
        assert found[0].name == "Sex"
    assert len(read_attributes(np.eye(4)[:, :3], IDS)) == 3
    assert read_attributes(found, IDS) is found
    assert read_attributes(None, IDS).design()[0].shape == (4, 0)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ([0, 1], "4 nodes"),
        ("sex", "no node table"),
        ({"u10": 0, "u20": 1}, "'u10', 'u20'.*10, 20"),
        ({}, "none"),
        (pd.Series([0, 1, 0, 1]), "set_index"),
        ([1, 2, np.inf, 4], "infinite"),
        ([None] * 4, "unknown for all"),
        ([1.5, 2.5, 3.5, "about 4"], "'about 4'"),
        ([{1}, {2}, {1}, {2}], "one value"),
        (3, "an attribute is"),
    ],
)
def test_refusals(spec, message):
    with pytest.raises(ValueError, match=message):
        read_attributes(spec, IDS)


def test_a_default_index_is_not_taken_for_ids_that_start_at_one():
    with pytest.raises(ValueError, match="set_index"):
        read_attributes(pd.Series(np.arange(100) % 2), np.arange(1, 101))


def test_a_labelled_sample_is_fine_and_a_handful_is_not():
    assert read_attributes({node: node % 2 for node in range(30)}, 5000).unknown.sum() == 4970
    with pytest.raises(ValueError, match="only 3"):
        read_attributes({0: "a", 1: "b", 2: "a"}, 5000)


def test_intersections_and_take():
    attributes = read_attributes({"a": list("xxyy"), "b": [0, 1, 0, None], "c": [0.5] * 4}, 4)
    codes, names = attributes.intersections()
    assert (codes.tolist(), names) == ([0, 1, 2, -1], ("x & 0", "x & 1", "y & 0"))
    assert attributes.take([3, 0]).known.tolist() == [False, True]


@pytest.mark.parametrize(
    ("offset", "scale"), [(0, 1), (1e12, 1), (0, 1e12), (0, 1e300), (0, 1e-300)]
)
def test_projecting_out_the_design_leaves_no_correlation(offset, scale):
    rng = np.random.default_rng(0)
    level = np.round(rng.normal(size=300) * 1024) / 1024  # exact beside the offset
    group = (rng.random(300) < 0.3).astype(float)
    vector = level + group + rng.normal(size=300) + 5
    level[:40] = group[20:80] = np.nan
    design = read_attributes([offset + scale * level, group], 300).design()[0].toarray()
    residual = vector - design @ np.linalg.lstsq(design, vector, rcond=None)[0]
    for values in (level, group):
        known = ~np.isnan(values)
        assert abs(np.corrcoef(values[known], vector[known])[0, 1]) > 0.1
        assert abs(np.corrcoef(values[known], residual[known])[0, 1]) < 1e-10


def test_the_constant_is_added_only_when_wanted_and_missing():
    assert read_attributes({"g": list("ab")}, 2).design()[1] == ("g=a", "g=b")
    continuous = read_attributes({"x": [0.5, 1.5]}, 2)
    assert continuous.design()[1] == ("x", "constant")
    assert (continuous.design(center=False)[0].toarray() > 0).all()


def bin_sizes(values):
    binned = read_attributes(values, len(values), kinds="continuous")[0].binned()
    assert len(binned.groups) == binned.values.max() + 1
    return np.bincount(binned.values[binned.present]).tolist()


def test_bins_narrow_towards_both_tails():
    half = [10, 10, 20, 40, 80, 100, 120, 120]
    assert bin_sizes(np.random.default_rng(0).lognormal(size=1000)) == half + half[::-1]


def test_equal_values_share_a_bin_and_no_bin_is_tiny():
    assert bin_sizes(np.repeat([0.0, 1.0, 2.0], [8, 984, 8])) == [8, 984, 8]
    assert bin_sizes(np.ones(50)) == [50]
    assert min(bin_sizes(np.arange(34.0))) >= 5


def test_rows_without_ids_take_a_series_or_frame_by_position():
    frame = pd.DataFrame({"sex": list("ffmm")}, [2, 0, 3, 1])
    for spec in frame, frame.sex, frame.sex.set_axis([90, 7, 12, 5]):
        assert read_attributes(spec, 4)[0].values.tolist() == [0, 0, 1, 1]
    assert read_attributes(frame.sex, range(4))[0].values.tolist() == [0, 1, 0, 1]
    with pytest.raises(ValueError, match="no ids"):
        read_attributes(frame.sex.rename_axis("id"), 4)
    with pytest.raises(ValueError, match="each of the 5"):
        read_attributes(frame.sex, 5)


def test_a_shuffled_index_is_not_joined_to_the_rows_of_a_matrix():
    graph = Graph(sparse.eye_array(4, format="csr"))
    sex = pd.Series(list("ffmm"), [2, 0, 3, 1])
    with pytest.raises(ValueError, match="by position"):
        read_attributes(sex, graph)
    with pytest.raises(ValueError, match="by position"):
        read_attributes(sex, embed(sparse.csr_array(np.ones((4, 4))), dim=2).index)
    assert read_attributes(sex.rename_axis("id"), graph)[0].values.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(("rows", "first"), [(50, 1), (range(50), 1), (range(1, 51), 0)])
@pytest.mark.parametrize("spell", [int, str])
def test_keys_that_count_from_another_number_are_refused(rows, first, spell):
    with pytest.raises(ValueError, match="number both alike"):
        read_attributes({spell(first + row): row % 2 for row in range(50)}, rows)


POSTCODES = np.random.default_rng(0).choice(np.arange(10_000, 99_999, 997), 3000)


@pytest.mark.parametrize("values", [POSTCODES, POSTCODES.astype(float), np.arange(3000) % 40 + 201])
def test_repeated_whole_numbers_need_a_kind_unless_their_name_or_type_tells(values):
    with pytest.raises(ValueError, match="kinds="):
        read_attributes(values, 3000)
    categorical = pd.Series(values, dtype="category")
    for spec in {"zipCode": values}, categorical, pa.array(values).dictionary_encode():
        assert len(read_attributes(spec, 3000)[0].groups) == len(set(values))
    assert read_attributes("x", 3000, nodes=categorical.to_frame("x"))[0].kind == "groups"
    assert read_attributes({"net_income": values}, 3000)[0].kind == "continuous"
    assert read_attributes(values, 3000, either="continuous")[0].kind == "continuous"


def test_the_word_unknown_is_no_group_and_control_characters_are_spelled_out():
    (attribute,) = read_attributes({"a\x07": ["x\x1b[2J", "Unknown", "y", "x\x1b[2J"]}, 4)
    assert attribute.values.tolist() == [0, -1, 1, 0]
    assert attribute.summary().startswith(r"a\x07: 2 groups (x\x1b[2J: 2")


def test_an_attribute_may_be_wholly_unknown_on_request():
    assert read_attributes([None], 1, required=False).unknown.all()


def test_a_default_index_is_not_joined_to_ids_in_another_order():
    with pytest.raises(ValueError, match="by position"):
        read_attributes(pd.Series(list("fmm")), [2, 0, 1])
