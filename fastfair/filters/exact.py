"""The projection that makes rho zero: H = I - Q Q', where Q spans Ahat S."""

import numpy as np

from fastfair._base.checks import counted
from fastfair.attributes import Attributes
from fastfair.filters.problem import Problem, Solution
from fastfair.linalg.lowrank import LowRank
from fastfair.linalg.propagation import propagate
from fastfair.spectral.search import NEGLIGIBLE
from fastfair.spectral.spectrum import orthonormalizer

_DEPENDENT = 1e-13  # a direction with less of the energy is rounding error


def _guessed_signals(problem: Problem, attributes: Attributes) -> np.ndarray:
    """What the graph says of the unknown values, by label propagation; zero at the other nodes.

    rho = 0 alone would leave much of the gap between the groups among those nodes.
    """
    blank = ~attributes.known[:, None] & (problem.signals == 0)
    guess = propagate(problem.product.__matmul__, problem.signals, ~blank)
    unknown = blank & attributes.unknown[:, None]
    means = np.sum(guess, axis=0, where=unknown) / unknown.sum(axis=0).clip(1)
    return np.where(unknown, guess - means, 0.0)


def design_exact(problem: Problem, attributes: Attributes) -> Solution:
    """Project out Ahat S, for one sparse product if every value is known."""
    columns, notes = problem.aggregated, []
    if problem.bias() <= NEGLIGIBLE * np.linalg.norm(problem.signals):
        columns = columns[:, :0]
    elif attributes.unknown.any():
        columns = np.hstack([columns, problem.product @ _guessed_signals(problem, attributes)])
        notes.append("unknown values were guessed from the graph, and the guess is removed too")
    basis = columns @ orthonormalizer(columns.T @ columns, _DEPENDENT)
    rank = basis.shape[1]
    operator = LowRank(basis, np.ones(rank))
    notes.insert(0, f"projects out {counted(rank, 'direction')}; not a spectral filter")
    none = np.empty(0)
    return Solution(
        operator, problem.bias(operator), 1 - rank / problem.nodes, none, none, none, notes
    )
