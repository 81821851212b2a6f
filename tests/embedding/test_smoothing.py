"""Averaging and whitening: the kernels against NumPy, and what each step is for."""

import numpy as np
import pytest
from scipy import sparse

import fastfair as ff
from fastfair import _core
from fastfair._base import native
from fastfair.embedding import smoothing
from fastfair.embedding.smoothing import Smoother, cycles, orthogonalize, widened
from fastfair.synthetic import planted_graph

NO_ROOM = np.empty(0, np.uint16)


def random_halves(rows, width, seed=0):
    halves = np.empty((rows, width), np.uint16)
    _core.fill_random(halves, 0, seed, threads=1)
    return halves


def as_quarters(values):
    """Rounded to 4 significant bits, ties away from zero, within the range of a quarter."""
    fractions, exponents = np.frexp(np.clip(np.abs(values), 2**-15, 1.875))
    return np.copysign(np.ldexp(np.floor(fractions * 16 + 0.5) / 16, exponents), values)


@pytest.mark.parametrize("scale", [1, 1e-30, 1e30])
@pytest.mark.parametrize("width", [64, 128, 192])
@pytest.mark.parametrize("coarse", [False, True])
def test_averaging(weighted, coarse, width, scale, simd_level):
    links = sparse.csr_array(sparse.block_diag([weighted] * 5) * np.float32(scale))
    signal, stays, slack = random_halves(35, width), [0.25, -0.5, 0], 0.3
    degrees = np.diff(links.indptr)
    step = links.toarray() / links.sum(axis=1)[:, None]
    step *= (degrees / (degrees + slack * degrees.mean()))[:, None]
    expected = widened(signal)
    for stay in stays:
        expected = as_quarters(expected) if coarse else expected
        expected = stay * expected + (1 - stay) * step @ expected
    _core.average(native.csr32(links), signal, signal.copy(), stays, slack, coarse, 2)
    # A sum that rounding tips over to the next quarter is rare, and spreads to few rows.
    wrong = np.abs(widened(signal) - expected) > 2**-8
    assert wrong.mean() <= (0.02 if coarse else 0)


@pytest.mark.parametrize("dim", [1, 7, 32, 100])
@pytest.mark.parametrize("triangular", [False, True])
def test_turning(dim, triangular, simd_level):
    rng, rows = np.random.default_rng(0), random_halves(61, dim)
    mean, turn = rng.random(dim, np.float32), rng.standard_normal((dim, dim), np.float32)
    turn = np.triu(turn) if triangular else turn
    turned = (widened(rows) - mean) @ turn

    def unit(x):
        return x / np.linalg.norm(x, axis=1, keepdims=True) if dim > 1 else x

    out = np.empty(rows.shape, np.float32)
    if dim > 1:
        last = rng.standard_normal(61, np.float32)
        _core.turn_rows(rows, mean, turn, last, out, threads=2)
        np.testing.assert_allclose(out, unit(np.c_[unit(turned[:, :-1]), last]), atol=1e-5)
    _core.turn_rows(rows, mean, turn, None, out, threads=2)
    np.testing.assert_allclose(out, unit(turned), atol=1e-5)
    alone = np.empty((1, dim), np.float32)
    _core.turn_rows(rows[50:51], mean, turn, None, alone, threads=1)
    assert np.array_equal(alone[0], out[50])
    _core.turn_rows(rows, mean, turn, None, rows, threads=2)
    np.testing.assert_allclose(widened(rows), out, rtol=2**-8)


def test_every_round_of_the_start_is_in_one_short_cycle():
    for rounds in range(30):
        assert sum(cycles(rounds)) == rounds
        assert all(1 <= length <= 4 for length in cycles(rounds))


def test_orthogonalizing_evens_out_directions(planted):
    rows = Smoother(planted.adjacency, None, 1).smooth(random_halves(600, 16), 4, NO_ROOM)
    assert np.linalg.cond(widened(rows)) > 5
    orthogonalize(rows, rows.copy(), 1)
    assert np.linalg.cond(widened(rows)) < 2


def test_chebyshev_rounds_find_weak_communities_sooner_than_smoothing_does():
    graph = planted_graph(4000, degree=50, communities=10, cohesion=0.27, homophily=0)
    smoother = Smoother(graph.adjacency, None, 1)

    def f1(rounds):
        rows = random_halves(4000, 32)
        for _ in range(2):
            rows = rounds(rows)
            orthogonalize(rows, rows.copy(), 1)
        rows, labels = widened(rows), graph.communities
        weights = np.linalg.lstsq(rows[::2], np.eye(10)[labels[::2]])[0]
        return np.mean((rows[1::2] @ weights).argmax(axis=1) == labels[1::2])

    damped = f1(lambda rows: smoother.damp_noise(rows, 4, 45, NO_ROOM))
    assert damped > f1(lambda rows: smoother.smooth(rows, 4, NO_ROOM)) + 0.05


def test_8_bit_rounds_start_as_well_as_16_bit_ones(planted, monkeypatch):
    fine = ff.embed(planted.adjacency, epochs=0, dim=16).vectors
    monkeypatch.setattr(smoothing, "_FEWEST_FOR_QUARTERS", 0)
    coarse = ff.embed(planted.adjacency, epochs=0, dim=16).vectors
    assert 0 < np.abs(fine @ fine.T - coarse @ coarse.T).mean() < 0.02


def test_nodes_with_the_same_neighbours_end_with_the_same_vector(planted):
    twice = np.r_[0, np.arange(600)]
    vectors = ff.embed(planted.adjacency[twice][:, twice]).vectors
    assert vectors[0] @ vectors[1] > 0.9999


def test_a_lone_pair_does_not_outlast_a_dense_cluster_in_the_start():
    links = sparse.block_diag([1 - np.eye(2), 1 - np.eye(50)], format="csr", dtype=np.float32)
    ones = np.full((52, 1), 0x3F80, np.uint16)
    left = widened(Smoother(sparse.csr_array(links), None, 1).damp_noise(ones, 4, 47, NO_ROOM))
    assert abs(left[0, 0]) < 0.1 * left[2, 0]


def test_small_components_beside_a_dense_one_stay_apart():
    dense = planted_graph(1000, degree=100).adjacency
    triangles = sparse.kron(sparse.eye_array(100), np.ones((3, 3)) - np.eye(3))
    model = ff.embed(sparse.block_diag([triangles, dense], format="csr"))
    nearest = np.argsort(model.vectors[:300] @ model.vectors.T, axis=1)[:, -3:]
    assert np.all(nearest // 3 == np.arange(300)[:, None] // 3)


def test_popularity_draws_neighbours_towards_hubs(planted):
    logs = np.log(np.diff(planted.adjacency.indptr))

    def neighbours(**settings):
        vectors = ff.embed(planted.adjacency, **settings).vectors
        np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)
        return logs[np.argsort(vectors @ vectors.T, axis=1)[:, -11:-1]].mean()

    assert neighbours() > neighbours(popularity=0) + 0.05
