import numpy as np
import pytest
from scipy import sparse

import fastfair as ff
from fastfair.spectral import normalized_adjacency

every_method = pytest.mark.parametrize("method", ["exact", "lp", "polynomial"])


@pytest.mark.parametrize("self_loops", [False, True])
def test_the_default_leaves_no_gap_between_aggregated_groups(example, dense, self_loops):
    adjacency, groups = example
    ahat = dense(adjacency, self_loops).ahat
    features = groups[:, None] + np.random.default_rng(0).normal(size=(len(groups), 3))

    def gap(values):
        return np.abs(values[groups == 0].mean(axis=0) - values[groups == 1].mean(axis=0)).max()

    h = ff.design_filter(adjacency, groups, self_loops=self_loops)
    assert h.method == "exact" and h.converged is None and h.bias_after < 1e-12
    assert gap(ahat @ (h @ features)) < 1e-12 and gap(ahat @ features) > 0.05
    assert np.trace(h @ np.eye(len(groups))) == pytest.approx(len(groups) - 1)


@pytest.mark.parametrize(("center", "rank"), [(True, 3), (False, 4)])
def test_exact_removes_only_the_span_of_dependent_attributes(plain, center, rank):
    adjacency, _ = plain
    three, number = np.arange(240) % 3, np.sqrt(np.arange(240))
    attributes = {"three": three, "number": number, "in other units": 1e200 * number}
    h = ff.design_filter(adjacency, attributes, center=center)
    assert h.bias_after < 1e-10 and h.operator.basis.shape[1] == rank


@every_method
def test_unknown_values_add_nothing_to_rho(plain, dense, method):
    adjacency, groups = plain
    known = np.arange(240) % 4 > 0
    s = np.where(known, 2.0 * (groups - groups[known].mean()), 0)
    h = ff.design_filter(adjacency, np.where(known, groups, np.nan), method)
    reference = dense(adjacency)
    assert h.bias_before == pytest.approx(reference.bias(s, np.eye(240)))
    assert h.bias_after == pytest.approx(reference.bias(s, h @ np.eye(240)), abs=1e-10)
    assert "60 unknown" in h.summary() and "nodes whose attribute is known" in h.summary()


def test_exact_also_narrows_the_gap_among_unknown_nodes(large):
    adjacency, groups, _ = large
    ahat, known = normalized_adjacency(adjacency), np.arange(4500) % 5 == 0
    h = ff.design_filter(adjacency, np.where(known, groups, np.nan))
    direction = ahat @ np.where(known, groups - groups[known].mean(), 0)
    known_only = groups - direction * (direction @ groups) / (direction @ direction)

    def gap(feature):
        aggregated = (ahat @ (feature - feature.mean()))[~known]
        return abs(np.subtract(*(aggregated[groups[~known] == g].mean() for g in (0, 1))))

    assert h.bias_after < 1e-10
    assert gap(h @ groups) < 0.3 * gap(groups) and gap(known_only) > 0.5 * gap(groups)


@every_method
def test_a_directed_graph_is_symmetrised_and_says_so(plain, method):
    adjacency, groups = plain
    directed = ff.design_filter(ff.Graph(sparse.triu(adjacency), directed=True), groups, method)
    undirected = ff.design_filter(adjacency, groups, method)
    np.testing.assert_array_equal(directed @ groups, undirected @ groups)
    assert "symmetrised" in directed.summary() and "symmetrised" not in undirected.summary()


@pytest.mark.parametrize("method", ["exact", "lp"])
def test_isolated_nodes_keep_their_features(plain, method):
    adjacency = sparse.block_diag([plain[0], sparse.csr_array((2, 2))])
    features = np.arange(242.0)
    h = ff.design_filter(adjacency, [*plain[1], 0, 1], method)
    assert (h @ features)[-2:] == pytest.approx([240, 241])


@every_method
def test_a_graph_without_bias_gets_the_identity(method):
    square = [(0, 1), (1, 2), (2, 3), (3, 0)]  # each node has one neighbour in each group
    h = ff.design_filter(square, ["a", "a", "b", "b"], method)
    np.testing.assert_allclose(h @ np.eye(4), np.eye(4), atol=1e-12)
    assert "0.0% left" in h.summary()


@pytest.mark.parametrize(
    ("settings", "method"),
    [({"remove": 2}, "lp"), ({"keep": 0.5}, "lp"), ({"keep": 0.5, "order": 4}, "polynomial")],
)
def test_settings_imply_the_method(plain, settings, method):
    assert ff.design_filter(*plain, **settings).method == method


@every_method
@pytest.mark.parametrize("values", [[1] * 240, [0.25] * 240, ["a", None] * 120])
def test_a_constant_attribute_is_refused(plain, method, values):
    with pytest.raises(ValueError, match="is constant"):
        ff.design_filter(plain[0], values, method, center=False)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *(({"remove": bad}, "from 0 to 240") for bad in (-1, 241, np.nan, "3", True)),
        *(({"keep": bad}, "from 0 to 1") for bad in (-0.1, 1.5, np.nan, np.inf)),
        ({"remove": 1, "keep": 0.5}, "give only one"),
        ({"method": "exact", "remove": 3}, 'takes no remove.*"lp" or "polynomial"'),
        ({"method": "lp", "order": 3}, "takes no order"),
        ({"method": "dense"}, "method must be"),
        ({"order": 0}, "order must be"),
        ({"remove": 5, "max_steps": 4}, "cannot find 5"),
        ({"threads": 0}, "threads must be"),
    ],
)
def test_bad_settings_are_explained(plain, settings, message):
    with pytest.raises(ValueError, match=message):
        ff.design_filter(*plain, **settings)


def test_inputs_with_nothing_to_filter_are_explained(large):
    with pytest.raises(ValueError, match="no edges"):
        ff.design_filter(sparse.csr_array((2, 2)), [0, 1])
    with pytest.raises(ValueError, match="needs a sensitive attribute"):
        ff.design_filter(large.adjacency, None)
    with pytest.raises(ValueError, match="300 groups in all"):
        ff.design_filter(large.adjacency, np.arange(4500) % 300, kinds="groups")
