import io
import os
import socket
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout

import numpy as np
import psutil
import pytest
from scipy import sparse

import fastfair as ff
from fastfair.cli import main
from tests.distributed.jobs import GRAPH, GROUPS, fingerprint


@pytest.fixture
def command(tmp_path):
    edges, nodes = tmp_path / "edges.csv", tmp_path / "nodes.csv"
    for path, columns, header in [
        (edges, sparse.triu(GRAPH).nonzero(), "source,target"),
        (nodes, (np.arange(len(GROUPS)), GROUPS), "id,group"),
    ]:
        np.savetxt(path, np.transpose(columns), "%d", ",", header=header, comments="")
    return ["embed", edges, "--nodes", nodes, "--sensitive", "group", "--dim", 16]


def run(rank, arguments):
    """The exit status and all that was printed."""
    printed = io.StringIO()
    with redirect_stdout(printed), redirect_stderr(printed), pytest.raises(SystemExit) as ended:
        main([str(argument).replace("RANK", str(rank)) for argument in arguments])
    return ended.value.code or 0, printed.getvalue()


def test_the_first_worker_alone_writes_and_prints(launch, command, tmp_path):
    run(0, [*command, "-o", tmp_path / "alone.csv"])
    first, *others = launch(3, run, [*command, "-o", tmp_path / "by-RANK.csv"], join=False)
    assert first[0] == 0 and "with 3 workers" in first[1]
    assert others == [(0, "")] * 2
    assert [path.name for path in tmp_path.glob("by-*")] == ["by-0.csv"]
    assert (tmp_path / "by-0.csv").read_bytes() == (tmp_path / "alone.csv").read_bytes()


def test_an_unwritable_output_fails_every_worker(launch, command, tmp_path):
    first, second = launch(2, run, [*command, "-o", tmp_path / "no" / "m.npz"], join=False)
    assert first[0] == 2 and "cannot write" in first[1]
    assert second[0] == 2 and "lost contact with worker 0" in second[1]


def test_the_checkpoint_outlives_a_failure_to_write(command, tmp_path, monkeypatch):
    def full(self, path):
        raise OSError("no space left")

    command += ["--epochs", 2, "--checkpoint", tmp_path / "state", "-o", tmp_path / "m.npz"]
    with monkeypatch.context() as patch:
        patch.setattr(ff.Embedding, "save", full)
        assert run(0, command)[0] == 2
    assert "resuming after epoch 2" in run(0, command)[1]
    assert not any((tmp_path / "state").iterdir())


def test_torchrun_restarts_a_job_whose_worker_was_killed(command, tmp_path):
    pytest.importorskip("torch")
    command += ["--epochs", 20]
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}", "--max-restarts=1"]
    flags = ["--checkpoint", tmp_path / "state", "-o", tmp_path / "shared.npz"]
    with subprocess.Popen(
        [*torchrun, "-m", "fastfair", *map(str, command + flags)],
        env=os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)},
        stdout=subprocess.PIPE,
        text=True,
    ) as agent:
        try:
            deadline = time.monotonic() + 120
            while not any(tmp_path.glob("state/checkpoint-*-epoch-[2-9]-*")):
                assert agent.poll() is None and time.monotonic() < deadline
                time.sleep(0.002)
            psutil.Process(agent.pid).children()[-1].kill()
            printed = agent.communicate(timeout=120)[0]
        finally:
            agent.terminate()
    assert agent.returncode == 0 and "with 2 workers, resuming after epoch" in printed
    run(0, [*command, "-o", tmp_path / "alone.npz"])
    shared, alone = (ff.load(tmp_path / name) for name in ("shared.npz", "alone.npz"))
    assert fingerprint(shared) == fingerprint(alone)
