"""The polynomial p that minimises rho, with 0 <= p <= 1 on [-1, 1] and a mean of at least keep.

rho^2 = sum of (m p(mu))^2 has degree 2 order + 2 in mu, so order + 2 Lanczos steps give it exactly
for every p. The design is then a small least-squares problem in p's Chebyshev coefficients.
"""

import numpy as np
import scipy
from numpy.polynomial import chebyshev
from scipy.linalg import solve_triangular

from fastfair.filters.problem import Problem, Solution
from fastfair.spectral.chebyshev import Chebyshev, mean_chebyshev
from fastfair.spectral.spectrum import Spectrum, signal_spectrum

MAX_ORDER = 200  # the design takes time in its cube

_PULL_TO_ONE = 1e-3  # keeps p near 1 where the signal leaves it free, so that p is unique
_OVERSHOOT = 1e-7  # beyond [0, 1]; what is left is squeezed out at no visible cost
_EXCHANGES = 8  # only a bound on the time: the squeeze makes any result valid
_REPORTED_FREQUENCIES = 1001


def _least_squares_above(
    matrix: np.ndarray, target: np.ndarray, limits: np.ndarray, floors: np.ndarray
) -> np.ndarray:
    """Minimise |matrix c - target| with limits c >= floors, by Lawson and Hanson's reduction
    to non-negative least squares."""
    orthogonal, triangle = np.linalg.qr(matrix)
    free = solve_triangular(triangle, orthogonal.T @ target)
    dual = np.vstack([solve_triangular(triangle, limits.T, trans="T"), floors - limits @ free])
    dual /= np.linalg.norm(dual, axis=0)
    goal = np.eye(len(dual))[-1]
    residual = dual @ scipy.optimize.nnls(dual, goal, maxiter=50 * dual.shape[1])[0] - goal
    return free - solve_triangular(triangle, residual[:-1] / residual[-1])


def _turning_points(coefficients: np.ndarray) -> np.ndarray:
    """Points of [-1, 1] that include all where the polynomial is largest or smallest."""
    roots = chebyshev.chebroots(chebyshev.chebtrim(chebyshev.chebder(coefficients), 1e-14))
    return np.append(np.clip(roots.real, -1, 1), [-1, 1])


def best_polynomial(spectrum: Spectrum, means: np.ndarray, keep: float) -> np.ndarray:
    """Chebyshev coefficients, given the mean of each T_k over the eigenvalues."""
    order = len(means) - 1
    one = np.eye(order + 1)[0]
    bias = np.linalg.norm(spectrum.weights)
    if keep >= 1 or bias <= 1e-10 * np.linalg.norm(spectrum.amplitudes):
        return one
    fit = (spectrum.weights / bias)[:, None] * chebyshev.chebvander(spectrum.values, order)
    matrix = np.vstack([fit, _PULL_TO_ONE * np.eye(order + 1)])
    target = np.append(np.zeros(len(fit)), _PULL_TO_ONE * one)
    # The bounds are imposed on a grid, which gains the points where the last solution broke them.
    grid = chebyshev.chebpts2(4 * order + 1)
    for _ in range(_EXCHANGES):
        on_grid = chebyshev.chebvander(grid, order)
        floors = np.concatenate([np.zeros(len(grid)), -np.ones(len(grid)), [keep]])
        best = _least_squares_above(matrix, target, np.vstack([on_grid, -on_grid, means]), floors)
        points = _turning_points(best)
        extremes = chebyshev.chebval(points, best)
        broken = np.abs(extremes - 0.5) > 0.5 + _OVERSHOOT
        if not broken.any():
            break
        grid = np.append(grid, points[broken])
    # Squeeze what overshoot is left into [0, 1], and win back any mean that this costs.
    low, high = min(extremes.min(), 0.0), max(extremes.max(), 1.0)
    best = (best - low * one) / (high - low)
    mean = means @ best
    return best if mean >= keep else one + (best - one) * (1 - keep) / (1 - mean)


def design_polynomial(problem: Problem, keep: float, order: int, seed: int) -> Solution:
    """Design from sparse products alone."""
    spectrum = signal_spectrum(problem.product, problem.signals, order + 2)
    means, samples = mean_chebyshev(problem.product, order, seed)
    # Aim three standard errors high; p in [0, 1] has a variance of at most keep (1 - keep).
    margin = 3 * np.sqrt(2 * keep * (1 - keep) / samples)
    coefficients = best_polynomial(spectrum, means, keep + margin)
    weights_left = spectrum.weights * np.abs(chebyshev.chebval(spectrum.values, coefficients))
    frequencies = np.linspace(0, 2, _REPORTED_FREQUENCIES)
    error = f"estimated to within {margin:.1g}" if margin else "exact"
    return Solution(
        Chebyshev(problem.product, coefficients.tolist()),
        bias_after=(bias := float(np.linalg.norm(weights_left))),
        mean_response=float(means @ coefficients),
        frequencies=frequencies,
        response=np.clip(chebyshev.chebval(1 - frequencies, coefficients), 0, 1),
        residuals=np.empty(0),
        notes=[f"a polynomial of order {order}, with no eigenpairs; its mean response is {error}"],
        bias_bound=problem.bound(weights_left.sum(), bias),
    )
