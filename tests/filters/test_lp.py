import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

import fastfair as ff
from fastfair.filters.lp import closed_form
from fastfair.spectral import lanczos, normalized_adjacency
from fastfair.spectral.spectrum import Spectrum
from fastfair.synthetic import planted_graph

# A step limit makes even a tiny graph go through Lanczos.
both_solvers = pytest.mark.parametrize("steps", [None, 1000], ids=["dense", "lanczos"])


def matrix_of(h):
    return h @ np.eye(h.shape[0])


@both_solvers
@pytest.mark.parametrize(("remove", "self_loops"), [(1, False), (3, True), (6.25, False)])
def test_equals_the_dense_design(example, dense, steps, remove, self_loops):
    adjacency, groups = example
    reference, s = dense(adjacency, self_loops), 2.0 * groups - 1
    h = ff.design_filter(
        adjacency, groups, "lp", remove=remove, center=False, self_loops=self_loops, max_steps=steps
    )
    expected = reference.lp(s, remove)
    assert h.converged
    np.testing.assert_allclose(matrix_of(h), expected, atol=1e-6)
    assert h.bias_before == pytest.approx(np.linalg.norm(reference.ahat @ s))
    assert h.bias_after == pytest.approx(reference.bias(s, expected))
    assert h.bias_after <= h.bias_bound
    assert h.mean_response == pytest.approx(1 - remove / len(s))
    heaviest = reference.directions(s)[: len(h.frequencies)]
    np.testing.assert_allclose(h.frequencies, [1 - mu for _, mu, _ in heaviest], atol=1e-8)


@both_solvers
def test_several_groups_and_a_number_equal_the_dense_design(example, dense, steps):
    adjacency, groups = example
    rng = np.random.default_rng(1)
    three = np.where(rng.random(len(groups)) < 0.3, 2, groups)
    age = groups + rng.normal(size=len(groups))
    signals = np.column_stack([np.eye(3)[three], age / age.std()])
    signals -= signals.mean(axis=0)
    h = ff.design_filter(adjacency, {"three": three, "age": age}, remove=4, max_steps=steps)
    reference = dense(adjacency)
    assert h.converged
    np.testing.assert_allclose(matrix_of(h), reference.lp(signals, 4), atol=1e-6)
    assert h.bias_before == pytest.approx(np.linalg.norm(reference.ahat @ signals))


@both_solvers
def test_relabelling_nodes_relabels_the_filter(example, steps):
    adjacency, groups = example
    order = np.random.default_rng(2).permutation(len(groups))
    first = ff.design_filter(adjacency, groups, remove=3.5, max_steps=steps)
    second = ff.design_filter(
        adjacency[order][:, order], groups[order], remove=3.5, max_steps=steps
    )
    np.testing.assert_allclose(matrix_of(second), matrix_of(first)[order][:, order], atol=1e-6)


@both_solvers
def test_a_bipartite_tie_goes_to_the_smoother_frequency(steps):
    half = np.random.default_rng(3).random((30, 40)) < 0.2
    adjacency = sparse.csr_array(
        np.block([[np.zeros((30, 30)), half], [half.T, np.zeros((40, 40))]])
    )
    one_side = [*np.arange(30) % 2, *[None] * 40]  # so mu and -mu weigh the same
    one, two = (ff.design_filter(adjacency, one_side, remove=k, max_steps=steps) for k in (1, 2))
    assert two.frequencies.sum() == pytest.approx(2)
    assert one.frequencies == pytest.approx([two.frequencies.min()])


@both_solvers
def test_tied_directions_of_one_eigenspace_share_the_budget(steps):
    cliques = sparse.csr_array(np.kron(np.eye(3), 1 - np.eye(5)))
    h = ff.design_filter(cliques, np.arange(15) // 5, remove=1, max_steps=steps)
    assert h.response == pytest.approx([0.5, 0.5])
    generous = ff.design_filter(cliques, np.arange(15) // 5, remove=5, max_steps=steps)
    assert generous.converged and generous.bias_after < 1e-12
    assert "only 2 frequencies carry bias" in generous.summary()


@given(st.lists(st.integers(0, 6), min_size=1, max_size=25), st.floats(0, 1), st.integers(0, 99))
def test_closed_form_solves_the_linear_programme(amplitudes, keep, seed):
    count = len(amplitudes)
    values = np.sort(np.random.default_rng(seed).integers(-4, 5, count)) / 4  # with many ties
    spectrum = Spectrum(values, np.array(amplitudes, float), complete=True)
    chosen, removed = closed_form(spectrum, count * (1 - keep))
    response = np.ones(count)
    response[chosen] -= removed
    best = linprog(spectrum.weights, -np.ones((1, count)), [-count * keep], bounds=(0, 1))
    assert spectrum.weights @ response == pytest.approx(best.fun, abs=1e-5)
    assert response.min() >= 0 and response.sum() >= count * keep - 1e-9


@pytest.mark.parametrize("keep", [0, 0.5, 0.9, 1 - 3 / 600, 1])
def test_small_graphs_get_any_budget(dense, keep):
    adjacency, groups, _ = planted_graph(600, degree=10)
    h = ff.design_filter(adjacency, groups, "lp", keep=keep, center=False)
    reference, s = dense(adjacency), 2.0 * groups - 1
    assert h.converged
    assert h.bias_after == pytest.approx(
        reference.bias(s, reference.lp(s, 600 * (1 - keep))), abs=1e-7
    )
    assert h.mean_response >= keep - 1e-12


def test_response_and_bound_are_those_of_linprog(plain, dense):
    adjacency, groups = plain
    reference, s = dense(adjacency), 2.0 * groups - 1
    weights = np.abs(reference.vectors.T @ s * reference.mu)
    best = linprog(weights, -np.ones((1, 240)), [-240 * 0.93], bounds=(0, 1))
    h = ff.design_filter(adjacency, groups, "lp", keep=0.93, center=False)
    response = np.diag(reference.vectors.T @ (h @ reference.vectors))
    np.testing.assert_allclose(response, best.x, atol=1e-8)
    assert h.whole_spectrum and h.bias_bound == pytest.approx(np.sqrt(240) * best.fun)


def test_convergence_is_claimed_only_for_the_true_design(example, dense):
    adjacency, groups = example
    reference, s = dense(adjacency), 2.0 * groups - 1
    expected, claims = reference.lp(s, 4), []
    for steps in [4, 10, 25, 40, 60, 90, 140, 220, 600]:
        h = ff.design_filter(adjacency, groups, remove=4, center=False, max_steps=steps)
        assert h.converged != ("APPROXIMATE" in h.summary())
        assert not h.converged or np.allclose(matrix_of(h), expected, atol=1e-6)
        assert h.bias_after == pytest.approx(reference.bias(s, matrix_of(h)))
        assert h.bias_after < h.bias_before
        claims.append(h.converged)
    assert not claims[0] and claims[-1]


def test_an_eigenpair_is_not_called_heaviest_without_proof():
    # A clique's mu = 1 converges at once; the ring's crowded eigenvalues take far longer.
    one_way = np.roll(np.eye(301), 1, axis=1)
    adjacency = sparse.block_diag(
        [1 - np.eye(10), 0.1 * (one_way + one_way.T) + 0.5 * (1 - np.eye(301)) / 301]
    )
    s = np.append(np.full(10, 1.0), np.random.default_rng(4).normal(size=301))
    found = [
        ff.design_filter(adjacency, s, remove=1, center=False, max_steps=k) for k in range(8, 60)
    ]
    unproven = [h for h in found if h.residuals[0] < 1e-7 and not h.converged]
    assert unproven and all("not ruled out" in h.summary() for h in unproven)


def test_threads_and_the_memory_limit_leave_the_filter_alone(large, monkeypatch):
    def design(threads):
        return ff.design_filter(large.adjacency, large.groups, remove=1, threads=threads)

    h = design(1)
    vector = h.operator.basis[:, 0]
    aggregated = normalized_adjacency(large.adjacency) @ vector
    np.testing.assert_allclose(aggregated, (1 - h.frequencies) * vector, atol=1e-8)
    assert h.converged and np.array_equal(design(3).operator.basis[:, 0], vector)
    monkeypatch.setattr(lanczos, "KEPT_BYTES", 8 * 4500 * 10)
    monkeypatch.setattr(lanczos, "BATCH_BYTES", 8 * 4500 * 3)
    np.testing.assert_allclose(design(1).operator.basis[:, 0], vector, atol=1e-12)


def test_a_large_budget_on_a_large_graph_points_to_the_polynomial(large):
    with pytest.raises(ValueError, match=r'up to 64 frequencies.*"polynomial"'):
        ff.design_filter(large.adjacency, large.groups, "lp", keep=0.9)


def test_pokec_has_three_dominant_frequencies(shared):
    folder = shared / "data" / "pokec_z"
    graph = ff.Graph(folder / "edges.csv", nodes=folder / "nodes.csv")
    h = ff.design_filter(graph, "region", "lp", center=False)
    assert h.converged
    assert h.frequencies == pytest.approx([0.028, 0.031, 0], abs=1e-3)
    assert h.bias_after / h.bias_before == pytest.approx(0.35, abs=0.005)
