import numpy as np
import pytest

import fastfair as ff


@pytest.mark.parametrize("method", ["exact", "lp", "polynomial"])
def test_the_bars_are_the_weights_of_the_effective_topology(plain, dense, method):
    adjacency, groups = plain
    h = ff.design_filter(adjacency, groups, method)
    attribute, labels, _, topology = h.plot(adjacency, groups, np.arange(240) % 3).axes
    ahat, inside = dense(adjacency).ahat, groups[:, None] == groups
    expected = [[m[mask].sum() for m in (ahat, (h @ ahat).T)] for mask in (inside, ~inside)]
    np.testing.assert_allclose([bars.datavalues for bars in topology.containers], expected)
    assert attribute.get_ylim() == labels.get_ylim()


def test_the_tallest_line_is_the_strongest_frequency(plain, dense):
    adjacency, groups = plain
    reference, s = dense(adjacency), groups - groups.mean()
    amplitudes = np.abs(reference.vectors.T @ s) / np.linalg.norm(s)
    spectrum = ff.design_filter(adjacency, groups).plot(adjacency, groups).axes[0]
    tops = [top for _, top in spectrum.collections[0].get_segments()]
    tallest = max(tops, key=lambda top: top[1])
    assert tallest == pytest.approx([1 - reference.mu[amplitudes.argmax()], amplitudes.max()])


def test_draws_a_number_with_an_awkward_name_on_a_large_graph(large, tmp_path):
    income = {r"$\income$": large.groups + np.linspace(0, 1, 4500)}
    h = ff.design_filter(large.adjacency, income)
    figure = h.plot(large.adjacency, income, path=tmp_path / "filter.png")
    assert "Ritz" in figure.axes[0].get_title()
    assert (tmp_path / "filter.png").read_bytes().startswith(b"\x89PNG")


def test_another_graph_or_format_is_refused(plain, large, tmp_path):
    h = ff.design_filter(*plain)
    with pytest.raises(ValueError, match="does not have the nodes"):
        h.plot(large.adjacency, large.groups)
    with pytest.raises(ValueError, match="end it with"):
        h.plot(*plain, path=tmp_path / "filter.doc")
