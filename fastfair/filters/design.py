"""`design_filter`: checks the settings, reads the inputs and runs one method."""

from typing import Any

from fastfair._base.checks import check_choice, checked_seed, real_number, whole_number
from fastfair._base.runtime import serial_blas
from fastfair.attributes import Kinds, read_attributes
from fastfair.filters.exact import design_exact
from fastfair.filters.filter import Filter
from fastfair.filters.lp import MAX_STEPS, design_lp
from fastfair.filters.polynomial import MAX_ORDER, design_polynomial
from fastfair.filters.problem import Problem, aggregation, signal_matrix
from fastfair.graph import as_graph

DEFAULT_REMOVE = 3  # Lanczos can prove a few frequencies on a graph of any size
DEFAULT_KEEP = 0.9
DEFAULT_ORDER = 40

# In order of preference: with no method named, the first that takes the given settings runs.
_SETTINGS = {
    "exact": set[str](),
    "lp": {"remove", "keep", "max_steps"},
    "polynomial": {"remove", "keep", "order"},
}


def _chosen_method(method: str | None, **settings: Any) -> str:
    given = {name for name, value in settings.items() if value is not None}
    if {"remove", "keep"} <= given:
        raise ValueError("remove and keep are two ways to state one budget: give only one")
    if method is None:
        method = next((name for name, taken in _SETTINGS.items() if given <= taken), "lp")
    check_choice("method", method, _SETTINGS)
    for name in sorted(given - _SETTINGS[method]):
        takers = " or ".join(f'"{other}"' for other, taken in _SETTINGS.items() if name in taken)
        raise ValueError(f'method "{method}" takes no {name}: leave it out, or use {takers}')
    return method


def design_filter(
    graph: Any,
    sensitive: Any,
    method: str | None = None,
    *,
    remove: float | None = None,
    keep: float | None = None,
    order: int | None = None,
    center: bool = True,
    self_loops: bool = False,
    kinds: Kinds = None,
    max_steps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Filter:
    """Design a filter H that lowers the bias rho = |s' Ahat H| of aggregating over a graph.

    Args:
        graph: A Graph, or anything that Graph takes. A directed one is symmetrised.
        sensitive: A column name or several, values in row order, or values by node id.
        method: "exact" projects out Ahat s, so that rho is 0. "lp" removes the graph frequencies
            that carry most bias. "polynomial" damps whole bands, for large budgets. The default
            is "exact"; with a budget it is "lp", and with an order "polynomial".
        remove: The budget as a number of frequencies, which may be fractional; 3 for "lp".
        keep: The budget as the least mean response, 1 - remove / nodes; 0.9 for "polynomial".
        order: The degree of the polynomial, and the sparse products that each use costs; 40.
        center: Subtract the attribute's mean. False gives the poster's s = +-1.
        self_loops: Normalise A + I, as a GCN does.
        kinds: "groups" or "continuous", or a dict of them by name, to override how the
            attributes are read.
        max_steps: Stop "lp" after this many Lanczos steps. The default follows the graph's size.
        seed: For the polynomial's estimate of how the eigenvalues are spread.
        threads: By default every core. The result does not depend on it.

    Raises:
        ValueError: An attribute is constant, or a budget is out of range or too large for "lp".
    """
    method = _chosen_method(method, remove=remove, keep=keep, order=order, max_steps=max_steps)
    order = whole_number("order", DEFAULT_ORDER if order is None else order, 1, MAX_ORDER)
    seed = checked_seed(seed)
    if max_steps is not None:
        max_steps = whole_number("max_steps", max_steps, 1, MAX_STEPS)
    graph = as_graph(graph)
    nodes = len(graph)
    if remove is None and keep is None:
        remove, keep = (min(DEFAULT_REMOVE, nodes), None) if method == "lp" else (0, DEFAULT_KEEP)
    if keep is not None:  # keep = 1 - 3 / N means 3 frequencies, not 3.0000000001
        remove = round(nodes * (1 - real_number("keep", keep, 0, 1)), 7)
    budget = real_number("remove", remove, 0, nodes)
    attributes = read_attributes(sensitive, graph, kinds=kinds)
    signals = signal_matrix(attributes, center)
    problem = Problem(aggregation(graph, self_loops, threads), signals)

    with serial_blas():
        bias_before = problem.bias()
        if method == "exact":
            solution = design_exact(problem, attributes)
        elif method == "lp":
            solution = design_lp(problem, budget, max_steps)
        else:
            solution = design_polynomial(problem, 1 - budget / nodes, order, seed)

    notes = solution.notes
    notes += attributes.summary().splitlines()
    if attributes.unknown.any():
        notes.append("rho covers the nodes whose attribute is known, and no others")
    if graph.directed:
        notes.append("the directed graph was symmetrised: an edge counts both ways")
    return Filter(
        index=graph.index,
        method=method,
        center=bool(center),
        self_loops=bool(self_loops),
        bias_before=bias_before,
        **vars(solution),
    )
