import multiprocessing
import os
import socket
from multiprocessing.connection import wait

import pytest

PATIENCE = 120  # seconds after which a worker counts as hung


def _serve(pipe, environment, join, work, arguments):
    import torch.distributed as dist

    os.environ.update(environment)
    if join:
        dist.init_process_group("gloo")
    try:
        pipe.send(work(int(environment["RANK"]), *arguments))
    except (Exception, SystemExit) as error:
        pipe.send(error)
    pipe.recv()  # stay alive, so that no test passes only because this process has ended


@pytest.fixture
def launch():
    """Runs work(rank, *arguments) in `count` processes on loopback.

    Returns what each returned or raised, and None for one that died or is among the `silent`.
    """
    pytest.importorskip("torch")
    context = multiprocessing.get_context("forkserver")  # imports torch once for every launch
    context.set_forkserver_preload(["torch.distributed", "pytest", "fastfair.cli.embed"])

    def run(count, work, *arguments, join=True, silent=(), **variables):
        with socket.create_server(("127.0.0.1", 0)) as server:
            variables |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": server.getsockname()[1]}
        variables["GLOO_SOCKET_IFNAME"] = socket.if_indextoname(1)
        pipes, processes = [], []
        try:
            for rank in range(count):
                values = {**variables, "RANK": rank, "WORLD_SIZE": count}
                environment = {name: str(value) for name, value in values.items()}
                ours, theirs = context.Pipe()
                task = (theirs, environment, join, work, arguments)
                processes.append(context.Process(target=_serve, args=task))
                processes[-1].start()
                theirs.close()
                pipes.append(ours)
            return [None if rank in silent else _answer(pipes[rank]) for rank in range(count)]
        finally:
            for process in processes:
                process.kill()
                process.join()

    return run


def _answer(pipe):
    assert wait([pipe], PATIENCE), "a worker hangs"
    try:
        return pipe.recv()
    except EOFError:
        return None
