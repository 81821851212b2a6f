import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastfair as ff
from fastfair.features import read_features

NODES = pd.DataFrame(
    {
        "node": [3, 2, 1, 0],
        "children": [0, 5, 0, 1],
        "income": [4.0, None, 2.0, 0.0],
        "city": ["Oslo", "Lima", "Oslo", None],
    }
)
GRAPH = ff.Graph(sparse.eye_array(4, k=1), nodes=NODES)


def read(features, graph=GRAPH, **options):
    result = read_features(graph, features, **options)
    return result.values if result.offset is None else result.values.toarray() - result.offset


@pytest.mark.parametrize(
    "features", [["children", "income", "city"], NODES], ids=["names", "frame"]
)
def test_numbers_stay_numbers_text_is_one_hot_and_gaps_get_the_mean(features):
    expected = [[1, 0, 0, 0], [0, 2, 0, 1], [5, 2, 1, 0], [0, 4, 0, 1]]
    np.testing.assert_array_equal(read(features, standardize=False), expected)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize("density", [1, 0.02])
def test_standardising_is_alike_in_every_form_and_leaves_the_input_alone(form, density):
    graph = ff.Graph(sparse.eye_array(200, k=1))
    x = sparse.random_array((200, 60), density=density, random_state=0).toarray()
    x[0], x[:, 0] = 1, 0.1
    deviations = np.sqrt(x.var(0) / (x != 0).mean(0))
    expected = np.column_stack([np.zeros(200), ((x - x.mean(0)) / deviations.clip(1e-9))[:, 1:]])
    given = form(x * 10.0 ** np.linspace(-250, 250, 60))
    before = given.copy()
    assert (read_features(graph, given).offset is None) == (density == 1 and form is np.array)
    np.testing.assert_allclose(read(given, graph), expected, atol=1e-5)
    assert not (given != before).sum()


def test_vectors_are_joined_by_id_from_any_source(tmp_path):
    model = ff.Embedding([2, 0, 3], [[5, 6], [1, 2], [9, 1]])
    model.export(tmp_path / "v.csv")
    by_id = dict(zip(model.ids.tolist(), model.vectors, strict=True))
    cells = pd.DataFrame({"id": list(by_id), "vector": list(by_id.values())})
    for source in (
        model,
        by_id,
        cells,
        model.to_frame(),
        tmp_path / "v.csv",
        str(tmp_path / "v.csv"),
    ):
        result = read_features(GRAPH, source, standardize=False)
        assert result.values.tolist() == [[1, 2], [5, 3], [5, 6], [9, 1]]
        assert result.present.tolist() == [True, False, True, True]


def test_a_sparse_file_stays_sparse(tmp_path):
    sparse.save_npz(tmp_path / "x.npz", sparse.csr_array(np.tri(4)))
    with pytest.raises(ValueError, match="sort both by id"):
        read_features(GRAPH, tmp_path / "x.npz")
    graph = ff.Graph(GRAPH.adjacency, NODES[::-1])
    result = read_features(graph, tmp_path / "x.npz", standardize=False)
    np.testing.assert_array_equal(result.values.toarray(), np.tri(4))


def test_later_features_are_prepared_as_the_first_were():
    first = read_features(GRAPH, ["children", "income", "city"])
    later = pd.DataFrame({"node": [0, 1], "city": ["oslo", "Rome"], "Income": None, "children": 5})
    again = read(later, ff.Graph(sparse.eye_array(2, k=1)), preparation=first.preparation)
    children, income, lima, oslo = first.values[2, 0], 0, first.values[:, 2], first.values[:, 3]
    expected = [
        [children, income, lima.min(), oslo.max()],
        [children, income, lima.min(), oslo.min()],
    ]
    np.testing.assert_allclose(again, expected, atol=1e-6)
    with pytest.raises(ValueError, match="no column 'income'"):
        read(["children", "city"], preparation=first.preparation)
    with pytest.raises(ValueError, match="training had 4 features"):
        read(np.ones((4, 3)), preparation=first.preparation)


def test_a_categorical_column_of_numbers_is_one_hot():
    codes = pd.DataFrame({"zip": pd.Categorical([90210, 10001, 90210, 10001])})
    assert read(codes, standardize=False).tolist() == [[0, 1], [1, 0]] * 2


def test_tensors():
    torch = pytest.importorskip("torch")
    x = torch.arange(8.0).reshape(4, 2)
    for tensor in (x.clone().requires_grad_(), x.to_sparse(), x.long()):
        np.testing.assert_array_equal(read(tensor, standardize=False), x)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (np.ones((3, 2)), "a row for each of the 4 nodes"),
        (np.ones((4, 0)), "at least one column"),
        (np.full((4, 1), np.inf), "infinite"),
        (np.array([["a"]] * 4), "real numbers"),
        (["wealth"], "no column 'wealth'"),
        (["Income"], "label column"),
        ([], "no column"),
        (7, "features"),
    ],
)
def test_bad_features(features, message):
    with pytest.raises(ValueError, match=message):
        read(features, label="income")
