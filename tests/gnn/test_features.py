import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastfair as ff
from fastfair.gnn.features import read_features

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
    result = read_features(graph, features, graph.adjacency, **options)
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
    assert (read_features(graph, given, graph.adjacency).offset is None) == (density == 1)
    np.testing.assert_allclose(read(given, graph), expected, atol=1e-5)
    assert not (given != before).sum()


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
