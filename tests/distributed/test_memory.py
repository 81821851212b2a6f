import tracemalloc
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import fastfair as ff
from fastfair.embedding.distributed.workers import Workers
from fastfair.embedding.job import Job, NodeData, Run
from fastfair.embedding.settings import Settings
from fastfair.embedding.training_data import sampled_source
from tests.distributed.jobs import GRAPH, GROUPS


@pytest.fixture
def small_machine(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=3e8))


def test_an_oversized_job_is_refused_before_anything_large_is_allocated(small_machine):
    graph, embed = ff.Graph(GRAPH), ff.embed
    tracemalloc.start()
    with pytest.raises(ValueError, match="embedding 4,099 nodes needs about"):
        embed(graph, GROUPS, dim=16_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


def test_a_table_fits_on_several_hosts_but_not_with_several_workers_on_one(small_machine):
    job = Job(ff.Graph(GRAPH), slice(None), NodeData(), Settings())
    workers = Workers()
    workers.count = 4
    job.require_memory(Run(workers), entries=5e7)
    workers.on_this_host = 4
    with pytest.raises(ValueError, match="more machines"):
        job.require_memory(Run(workers), entries=5e7)


def test_the_size_of_a_large_table_is_surveyed_and_not_just_bounded():
    settings = Settings(sample=1, walks_per_node=30, min_count=20)
    source = sampled_source(GRAPH, False, np.ones(len(GROUPS), bool), settings, 1)
    counted = 10 * sum(len(source.rows.row(row)) for row in range(0, len(GROUPS), 10))
    assert counted / 2 < source.entries < 2 * counted < len(GROUPS) ** 2 / 10
