"""The poster's linear programme: minimise m'h with 0 <= h <= 1 and sum(1 - h) <= budget."""

import math

import numpy as np

from fastfair._base.runtime import require_memory
from fastfair.filters.problem import Problem, Solution
from fastfair.linalg.lowrank import LowRank
from fastfair.spectral.lanczos import run_starts
from fastfair.spectral.search import NEGLIGIBLE, TIED, Found, all_frequencies, heaviest_frequencies
from fastfair.spectral.spectrum import TINY_GRAPH, Spectrum

DENSE_NODES = 4000  # graphs up to this size get any budget, from a dense solver if need be
MAX_REMOVED = 64  # the largest budget on other graphs
MAX_STEPS = 3000  # the Ritz pairs take memory in its square
EIGENPAIR_RESIDUAL = 1e-7  # a hundred times what the search settles for, to allow for rounding

_PANEL = 8  # columns at a time, so that no second copy of the basis is made


def closed_form(spectrum: Spectrum, budget: float) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies to damp, heaviest first, and the share 1 - h to remove of each.

    The programme leaves ties open, and these rules keep node order from settling them: the
    smoother frequency goes first, tied directions of one eigenspace share alike, and a frequency
    with no weight stays.
    """
    weights = spectrum.weights
    order = np.flatnonzero(weights > NEGLIGIBLE * np.linalg.norm(spectrum.amplitudes))
    order = order[np.argsort(-weights[order], kind="stable")]
    places = np.arange(len(order))
    ranks = np.searchsorted(run_starts(-np.log(weights[order]), TIED), places, "right")
    order = order[np.lexsort((-spectrum.values[order], ranks))]
    _, alike = np.unique(ranks + 1j * spectrum.values[order], return_inverse=True)
    removed = (np.bincount(alike, np.clip(budget - places, 0, 1)) / np.bincount(alike))[alike]
    return order[removed > 0], removed[removed > 0]


def _step_limit(problem: Problem, count: int) -> int:
    """Some seconds of work, but on the largest graphs the cost of 200 steps with one signal."""
    width = problem.signals.shape[1]
    steps = min(2000, 10**9 // (problem.product.matrix.nnz + problem.nodes))
    if problem.nodes <= DENSE_NODES:  # past this, the dense solver is the quicker one
        steps = min(steps, problem.nodes // 3)
    # Signals share the passes over the matrix, and the more so the better it fits the cache.
    return int(max(steps / width**0.5, 200 / width**0.8, 2 * count, 32))


def design_lp(problem: Problem, budget: float, max_steps: int | None) -> Solution:
    """Remove the `budget` heaviest frequencies. With `max_steps`, Lanczos has the last word."""
    count, small = math.ceil(budget), problem.nodes <= DENSE_NODES
    if count > MAX_REMOVED and not small:
        raise ValueError(
            f'method "lp" removes up to {MAX_REMOVED} frequencies from a graph of more than '
            f"{DENSE_NODES:,} nodes, and this budget is {budget:,.6g}: "
            'use method "polynomial", which takes any budget'
        )
    if max_steps is not None and max_steps < count:
        raise ValueError(f"max_steps={max_steps} cannot find {count} frequencies: raise it")
    if count <= MAX_REMOVED and (max_steps or problem.nodes > TINY_GRAPH):
        limit = max_steps or _step_limit(problem, count)
        width = problem.signals.shape[1]  # each signal has its own Ritz vectors
        needed = 8 * (count * problem.nodes * (width + 1) + 2 * width * limit**2)
        require_memory(needed, f"removing {count} frequencies", 'use method "polynomial"')
        found = heaviest_frequencies(problem.product, problem.signals, max(count, 1), limit)
        solution = _solution(problem, budget, found)
        if solution.converged or max_steps or not small:
            return solution
    return _solution(problem, budget, all_frequencies(problem.product, problem.signals))


def _solution(problem: Problem, budget: float, found: Found) -> Solution:
    chosen, removed = closed_form(found.spectrum, budget)
    values, basis = found.spectrum.values[chosen], found.vectors(chosen)
    residuals = np.zeros(len(chosen))
    for first in range(0, len(chosen), _PANEL):  # measured, whatever the solver believes
        panel = slice(first, first + _PANEL)
        errors = basis[:, panel] * values[panel]
        errors -= problem.product @ basis[:, panel]
        residuals[panel] = np.sqrt(np.einsum("ij,ij->j", errors, errors))
    worst = residuals.max(initial=0.0)
    solver = "a dense solver" if found.spectrum.complete else f"{found.steps} Lanczos steps"
    if worst > EIGENPAIR_RESIDUAL:
        status = (
            f"APPROXIMATE: {np.sum(residuals > EIGENPAIR_RESIDUAL)} of {len(chosen)} vectors are "
            f"not eigenvectors after {solver} (residual {worst:.1e}), but blends of nearby "
            "frequencies; rho after is still exact for this filter"
        )
    elif not found.proven:
        status = (
            f"APPROXIMATE: these are eigenpairs, but after {solver} a heavier frequency "
            "is not ruled out; rho after is still exact for this filter"
        )
    else:
        status = f"converged: the heaviest eigenpairs, from {solver} (residual {worst:.1e})"
    notes = [status]
    if removed.sum() < budget - 1e-6 and found.proven:
        notes.append(f"only {len(chosen)} frequencies carry bias, so the others are all kept")
    operator = LowRank(basis, removed)
    return Solution(
        operator,
        bias_after=(bias := problem.bias(operator)),
        mean_response=float(1 - removed.sum() / problem.nodes),
        frequencies=np.clip(1 - values, 0, 2),
        response=1 - removed,
        residuals=residuals,
        notes=notes,
        converged=bool(found.proven and worst <= EIGENPAIR_RESIDUAL),
        bias_bound=problem.bound(
            found.total_weight - found.spectrum.weights[chosen] @ removed, bias
        ),
        whole_spectrum=found.spectrum.complete,
    )
