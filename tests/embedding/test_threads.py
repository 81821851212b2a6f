"""A whole embedding on several threads. The sanitizers run this too."""

import numpy as np
import pytest

import fastfair as ff
from fastfair.synthetic import planted_graph


@pytest.mark.parametrize("erase", ["linear", "distribution"])
def test_same_bytes_on_any_threads(erase):
    graph = planted_graph(5000, degree=6)

    def run(**settings):
        return ff.embed(graph.adjacency, graph.groups, dim=24, erase=erase, **settings).vectors

    first = run(threads=1)
    assert all(np.array_equal(first, run(threads=threads)) for threads in (2, 7))
    assert np.array_equal(first, run(callback=lambda state: state.vectors))
    assert not np.array_equal(first, run(seed=1))
