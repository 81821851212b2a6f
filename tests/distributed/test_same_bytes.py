import hashlib
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import fastfair as ff
from fastfair import _core
from fastfair.embedding import smoothing
from fastfair.embedding.distributed import shares
from fastfair.embedding.smoothing import Smoother
from tests.distributed.jobs import COMMUNITIES, GRAPH, GROUPS, embed, fingerprint


def results():
    rng = np.random.default_rng(0)
    edges = rng.integers(300, size=(2000, 2))
    holes = sparse.csr_array(sparse.triu(GRAPH[:600, :600]))
    partly_known = np.where(rng.random(600) < 0.3, np.nan, rng.random(600))
    ring = np.stack([np.arange(20), np.roll(np.arange(20), 1)], axis=1)
    models = {
        "matched": embed(epochs=1, erase="distribution"),
        "plain, with a ragged dim": embed(sensitive=None, dim=27, loss="deepwalk", p=0.5),
        "projections within an epoch": embed(
            objective="published", sample=0.02, covariates=COMMUNITIES, epochs=2
        ),
        "directed, with isolated nodes and unknown values": embed(
            graph=ff.Graph(holes, directed=True), sensitive=partly_known, strength=0.5
        ),
        "one side": embed(graph=ff.Graph(edges, bipartite=True), sensitive=None, side="target"),
        "two blocks and one column": embed(graph=ring, sensitive=np.arange(20) % 2, dim=1),
        "one block": embed(graph=ring[:5], sensitive=None, dim=9),
        "stored counts": ff.train(GRAPH, GROUPS, dim=8, epochs=2, erase="linear", distributed=True),
    }
    return {name: fingerprint(model) for name, model in models.items()}


def history(read_at):
    seen = []

    def record(state):
        read = state.epoch in read_at
        seen.append((state.loss, read and hashlib.sha256(state.vectors).hexdigest()))

    embed(callback=record)
    return seen


def work(rank):
    shares._PIECE_BYTES = 20_000  # several uneven pieces, as in a large graph
    alone = (
        fingerprint(embed(epochs=1, erase="distribution", distributed=False)) if rank == 1 else None
    )
    return results(), history(read_at={1, 2} if rank == 1 else {1}), alone


@pytest.fixture(scope="module")
def expected():
    return results(), history(read_at={1, 2}), history(read_at={1})


@pytest.mark.parametrize("count", [2, 3, 4])
def test_every_worker_gets_the_bytes_of_one_process(launch, expected, count):
    answers = launch(count, work)
    for rank, answer in enumerate(answers):
        assert isinstance(answer, tuple), answers
        assert answer[0] == expected[0]
        assert answer[1] == expected[1 if rank == 1 else 2]
    assert answers[1][2] == expected[0]["matched"]


def on_mixed_processors(rank):
    _core.set_simd_level(0 if rank else _core.best_simd_level())
    return fingerprint(embed()), _core.simd_level()


def test_mixed_processors_use_the_instructions_that_all_have(launch):
    first, second = launch(2, on_mixed_processors)
    _core.set_simd_level(0)
    try:
        assert first[0] == second[0] == fingerprint(embed())
    finally:
        _core.set_simd_level(_core.best_simd_level())
    assert first[1] == _core.best_simd_level()


@pytest.mark.parametrize("dim", [3, 9, 30, 128, 135])
def test_smoothing_gives_the_same_bytes_for_any_split_of_the_columns(simd_level, dim, monkeypatch):
    signal = np.empty((GRAPH.shape[0], dim), np.uint16)
    _core.fill_random(signal, 0, dim, 1)
    smoother = Smoother(GRAPH, None, 1)
    monkeypatch.setattr(smoothing, "_FEWEST_FOR_QUARTERS", 0)

    def average(columns):
        spare = np.empty(0, np.uint16)
        return smoother.smooth(smoother.damp_noise(columns, 2, 10, spare), 1, spare)

    whole = average(signal.copy())
    for workers in 2, 3, 7:
        spans = filter(None, shares._ranges(dim, workers))
        parts = [average(signal.take(span, 1)) for span in spans]
        assert np.hstack(parts).tobytes() == whole.tobytes()


def test_one_process_does_not_load_torch(tmp_path):
    code = (
        "import sys, numpy, fastfair, fastfair.cli.embed\n"
        "fastfair.embed(numpy.array([[0, 1], [1, 2]]), checkpoint=sys.argv[1])\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
