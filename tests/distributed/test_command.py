import io
import os
import socket
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import fastfair as ff
from fastfair.cli import main
from tests.distributed.jobs import GRAPH, GROUPS, embed, fingerprint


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


def torchrun(restarts):
    pytest.importorskip("torch")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    return [
        *launcher,
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
        f"--max-restarts={restarts}",
    ]


SCRIPT = """
import os
from tests.distributed.jobs import at_epoch, die, embed

rank, restarts = int(os.environ["RANK"]), int(os.environ["TORCHELASTIC_RESTART_COUNT"])
mishap = at_epoch(1, die) if (rank, restarts) == (1, 0) else None
model = embed(checkpoint="{folder}/state", callback=mishap)
if rank == 0:
    model.save("{folder}/after-%d.npz" % restarts)
"""


def test_torchrun_restarts_a_script_whose_worker_was_killed(tmp_path):
    script = ["--no-python", sys.executable, "-c", SCRIPT.format(folder=tmp_path)]
    subprocess.run(
        [*torchrun(restarts=1), *script],
        env=os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)},
        cwd=Path(__file__).parents[2],
        check=True,
        timeout=180,
    )
    assert fingerprint(ff.load(tmp_path / "after-1.npz")) == fingerprint(embed())
