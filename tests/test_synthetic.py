import numpy as np
import pytest

from fastfair.synthetic import planted_graph


def test_links_follow_groups_and_communities_as_asked():
    adjacency, groups, communities = planted_graph(20_000, groups=(3, 1), homophily=0.6)
    sources, targets = adjacency.nonzero()
    assert (adjacency != adjacency.T).nnz == 0 and not adjacency.diagonal().any()
    assert set(adjacency.data) == {1} and adjacency.indices.dtype == np.int32
    assert adjacency.nnz / 20_000 == pytest.approx(20, rel=0.1)
    assert groups.mean() == pytest.approx(0.25, abs=0.01)
    assert np.mean(groups[sources] == groups[targets]) == pytest.approx(0.85, abs=0.02)
    assert np.mean(communities[sources] == communities[targets]) == pytest.approx(0.82, abs=0.02)
    assert abs(np.corrcoef(groups, communities)[0, 1]) < 0.03


def test_the_exponent_sets_the_tail():
    heavy, even = (planted_graph(5000, exponent=e).adjacency.sum(axis=1) for e in (2.5, np.inf))
    assert heavy.max() > 200 and even.max() < 60


def test_a_seed_repeats():
    first, again, other = (planted_graph(200, seed=seed).adjacency for seed in (1, 1, 2))
    assert (first != again).nnz == 0 and (first != other).nnz > 0


@pytest.mark.parametrize("bad", [{"groups": (1, 0)}, {"homophily": 2}, {"exponent": 1}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        planted_graph(100, **bad)
