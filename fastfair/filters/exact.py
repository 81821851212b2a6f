"""The smallest projection with rho = 0: H = I - Q Q', where Q spans Ahat S."""

import numpy as np

from fastfair.filters.problem import Problem, Solution
from fastfair.lowrank import LowRank
from fastfair.spectral.search import NEGLIGIBLE
from fastfair.spectral.spectrum import orthonormalizer

_DEPENDENT = 1e-13  # a direction with less of the energy is rounding error


def design_exact(problem: Problem) -> Solution:
    """Project out Ahat S, for one sparse product."""
    columns = problem.aggregated
    if problem.bias() <= NEGLIGIBLE * np.linalg.norm(problem.signals):
        columns = columns[:, :0]
    basis = columns @ orthonormalizer(columns.T @ columns, _DEPENDENT)
    rank = basis.shape[1]
    operator = LowRank(basis, np.ones(rank))
    note = f"projects out {rank} direction{'s' * (rank != 1)}; it is not a spectral filter"
    none = np.empty(0)
    return Solution(
        operator, problem.bias(operator), 1 - rank / problem.nodes, none, none, none, [note]
    )
