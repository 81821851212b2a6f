import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebpts2, chebval, chebvander
from scipy.optimize import LinearConstraint, minimize

import fastfair as ff
from fastfair.synthetic import planted_graph


@pytest.mark.parametrize(("keep", "order"), [(0.99, 40), (0.9, 15), (0.3, 24), (0.7, 1)])
def test_constraints_hold_on_the_true_spectrum(example, dense, keep, order):
    adjacency, groups = example
    reference, s = dense(adjacency), 2.0 * (groups - groups.mean())
    h = ff.design_filter(adjacency, groups, "polynomial", keep=keep, order=order)
    matrix = h @ np.eye(len(s))
    in_eigenbasis = reference.vectors.T @ matrix @ reference.vectors
    response = np.diag(in_eigenbasis)
    np.testing.assert_allclose(in_eigenbasis, np.diag(response), atol=1e-10)
    assert response.min() >= -1e-9 and response.max() <= 1 + 1e-9
    assert keep - 1e-9 <= response.mean() == pytest.approx(h.mean_response, abs=1e-9)
    assert h.bias_after == pytest.approx(reference.bias(s, matrix))
    assert h.bias_after <= min(h.bias_bound, h.mean_response * h.bias_before)  # as a constant does
    np.testing.assert_allclose(
        np.interp(1 - reference.mu, h.frequencies, h.response), response, atol=0.1
    )


def test_an_estimated_density_keeps_the_mean_response(dense):
    adjacency, groups, _ = planted_graph(1100, degree=6)
    mu = dense(adjacency).mu
    for seed, keep in enumerate([0.5, 0.9, 0.99]):
        h = ff.design_filter(adjacency, groups, keep=keep, order=20, seed=seed)
        assert "estimated" in h.summary()
        assert keep <= chebval(mu, h.operator.coefficients).mean() <= keep + 0.0042


def test_a_general_solver_finds_nothing_better(plain, dense):
    adjacency, groups = plain
    reference, s = dense(adjacency), 2.0 * groups - 1
    terms = chebvander(reference.mu, 8)
    fit = (reference.vectors.T @ s * reference.mu)[:, None] * terms
    limits = [
        LinearConstraint(chebvander(chebpts2(400), 8), 0, 1),
        LinearConstraint(terms.mean(axis=0), 0.9),
    ]
    best = minimize(lambda c: np.linalg.norm(fit @ c), np.eye(9)[0], constraints=limits, tol=1e-10)
    h = ff.design_filter(adjacency, groups, keep=0.9, order=8, center=False)
    assert h.bias_after == pytest.approx(best.fun, rel=1e-3)


def test_more_budget_or_order_leaves_less_bias(plain):
    by_keep = [ff.design_filter(*plain, "polynomial", keep=k) for k in (1, 0.999, 0.9, 0.5, 0)]
    by_order = [ff.design_filter(*plain, order=order) for order in (2, 10, 40, 100)]
    for filters in by_keep, by_order:
        assert np.all(np.diff([h.bias_after for h in filters]) < 0)
    assert by_keep[0].bias_after == pytest.approx(by_keep[0].bias_before)
    assert by_keep[-1].bias_after < 1e-4 * by_keep[-1].bias_before
    passed = chebval(np.linspace(-1, 1, 100_001), by_order[-1].operator.coefficients)
    assert passed.min() >= -1e-9 and passed.max() <= 1 + 1e-9


def test_threads_change_nothing_and_node_order_little(large):
    adjacency, groups, _ = large
    first = ff.design_filter(adjacency, groups, order=12, threads=1)
    again = ff.design_filter(adjacency, groups, order=12, threads=3)
    assert first.operator.coefficients == again.operator.coefficients
    order = np.random.default_rng(0).permutation(len(groups))
    relabelled = ff.design_filter(adjacency[order][:, order], groups[order], order=12)
    np.testing.assert_allclose(relabelled.response, first.response, atol=0.01)
