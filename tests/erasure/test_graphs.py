import numpy as np
import pytest
from scipy import sparse

import fastfair as ff
from fastfair.attributes import read_attributes
from fastfair.auditing.utility import hold_out_edges, link_auc
from fastfair.erasure import protection
from fastfair.erasure.guesses import graph_evidence, with_guesses
from fastfair.linalg.neighbors import nearest
from fastfair.synthetic import planted_graph
from tests.erasure.inputs import blind, blobs, probe, spheres


@pytest.fixture(scope="module")
def planted():
    adjacency, groups, _ = planted_graph(1500, groups=[2, 1], communities=6)
    return *hold_out_edges(adjacency), groups


def own_share(vectors, groups):
    return (groups[nearest(vectors, 10)[0]] == groups[:, None]).mean()


def test_the_default_embedding_mixes_neighbours_and_keeps_links(planted):
    training, held, groups = planted
    linear, fair = (ff.embed(training, groups, erase=e).vectors for e in ("linear", "distribution"))
    chance = np.sum((np.bincount(groups) / len(groups)) ** 2)
    assert own_share(linear, groups) > chance + 0.2 and abs(own_share(fair, groups) - chance) < 0.03
    for attack in probe, spheres:
        assert attack(linear, groups) > 0.9 and blind(attack(fair, groups))
    assert link_auc(fair, held) > link_auc(linear, held) - 0.06
    np.testing.assert_allclose(np.linalg.norm(fair, axis=1), 1, atol=1e-5)


def test_blending_lowers_the_price_where_the_groups_lie_apart(shared, monkeypatch):
    folder = shared / "data" / "pokec_n"
    graph = ff.Graph(folder / "edges.csv", nodes=folder / "nodes.csv")
    training, held = hold_out_edges(graph.adjacency)
    blended = link_auc(ff.embed(training, graph.column("region")).vectors, held)
    monkeypatch.setattr(protection, "_BARELY_SEGREGATED", 2)
    assert blended > link_auc(ff.embed(training, graph.column("region")).vectors, held) + 0.03


def test_small_components_are_not_mixed_more_evenly_than_by_chance():
    triangles = sparse.kron(sparse.eye_array(600), 1 - np.eye(3), format="csr")
    groups = np.arange(1800) // 3 % 2
    shares = []
    for erase in "linear", "distribution":
        lists, _ = nearest(ff.embed(triangles, groups, erase=erase, dim=32).vectors, 1)
        shares.append(np.mean(groups[lists[:, 0]] == groups))
    assert shares[0] > 0.9 and blind(shares[1], 0.05)


def test_nodes_of_unknown_group_are_protected(planted):
    training, _, groups = planted
    hidden = np.random.default_rng(7).random(len(groups)) < 0.4
    model = ff.embed(training, np.where(hidden, np.nan, groups), dim=32)
    assert probe(ff.embed(training, dim=32).vectors[hidden], groups[hidden]) > 0.95
    assert blind(probe(model.vectors[hidden], groups[hidden]), 0.12)
    assert f"{hidden.sum()} rows with an unknown value" in model.summary()


def test_guesses_learn_that_groups_link_across():
    graph = ff.Graph(np.random.default_rng(0).integers(300, size=(3000, 2)) * 2 + [0, 1])
    groups = graph.ids % 2
    known = read_attributes(np.where(np.arange(len(graph)) % 3, groups, np.nan), graph)
    guessed = with_guesses(known, graph_evidence(graph.adjacency, 1))
    assert (guessed[0].values == groups).mean() > 0.98


@pytest.mark.parametrize("on_both_sides", [False, True])
def test_each_side_of_a_bipartite_graph_is_dealt_alone(on_both_sides):
    rows, groups, _ = blobs(1500)
    graph = ff.Graph(np.column_stack([np.arange(1000), np.arange(1000) % 500]), bipartite=True)
    users = graph.sides == 0
    rows = (rows + 100 * users[:, None]).astype(np.float32)
    attributes = read_attributes(np.where(users | on_both_sides, groups, np.nan), graph)
    erased, _ = protection.protect(
        rows.copy(), attributes, protection.Dealing(1, 0, 2), graph.sides
    )
    assert np.array_equal(erased[:, 0] > 50, users)
    assert np.array_equal(erased[~users], rows[~users]) != on_both_sides
    assert blind(probe(erased[users] - 100, groups[users]), 0.09)


def test_near_ids_are_refused_before_training(planted):
    epochs = []
    street = [f"street {row // 3}" for row in range(1500)]
    with pytest.raises(ValueError, match=r"nearly ids.*Coarsen 'street'"):
        ff.embed(planted[0], {"g": planted[2], "street": street}, callback=epochs.append)
    assert not epochs


def test_the_summary_names_a_group_that_holds_the_isolated_nodes(planted):
    training, _, groups = planted
    padded = sparse.block_diag([training, sparse.csr_array((60, 60))], format="csr")
    lopsided, even = (np.append(groups, more) for more in (np.ones(60, int), groups[:60]))
    assert "100% of the 60 isolated nodes" in ff.embed(padded, lopsided, dim=8).summary()
    assert "Not hidden" not in ff.embed(padded, even, dim=8).summary()


def test_an_erased_model_is_a_model_that_keeps_protecting(planted):
    training, _, groups = planted
    plain = ff.embed(training[:1400][:, :1400], dim=16)
    before = plain.vectors.copy()
    erased = ff.erase(plain, groups[:1400])
    assert np.array_equal(erased.ids, plain.ids) and np.array_equal(plain.vectors, before)
    assert np.array_equal(erased.vectors, ff.erase(before, groups[:1400]))
    assert "Proved" in erased.summary() and "nothing was removed" not in erased.summary()
    with pytest.raises(ValueError, match="give `sensitive`"):
        erased.extend(training)


def test_a_number_is_dealt_in_the_bins_of_its_known_values(monkeypatch):
    """The audit cuts by those, and guesses would move the edges."""
    rows = np.random.default_rng(0).normal(size=(1000, 4))
    ages, dealt, deal = np.where(rows[:, 0] > 0.5, np.nan, rows[:, 0]), [], protection.deal
    monkeypatch.setattr(protection, "deal", lambda *given: dealt.append(given[2]) or deal(*given))
    ff.erase(rows, ages)
    bins, known = read_attributes(ages, 1000)[0].binned().values, ~np.isnan(ages)
    assert len({*zip(bins[known], dealt[0][known], strict=True)}) == len({*bins[known]})
    assert len({*dealt[0][known]}) == len({*bins[known]})


def test_erasure_that_cannot_fit_in_memory_is_refused():
    huge = np.broadcast_to(np.float32(1), (1000, 2**31))
    with pytest.raises(ValueError, match="erasing the attribute needs"):
        protection.protect(
            huge, read_attributes(np.arange(1000) % 2, 1000), protection.Dealing(1, 0, 1)
        )
