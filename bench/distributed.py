"""Measures workers against one process, and shows a job outliving the loss of a host.

python -m bench.distributed loopback --nodes 1000000 --workers 2 3 4
python -m bench.distributed hosts --nodes 100000      (Linux, as root: it makes network namespaces)
"""

import argparse
import hashlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path

import numpy as np
import psutil
from scipy import sparse

import fastfair as ff
from fastfair.synthetic import planted_graph

TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]


def peak_bytes():
    """The most that this process has held so far. Unlike getrusage, it forgets the parent's."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def work(folder, settings):
    """One worker, or a process on its own. Leaves its figures in `folder`."""
    rank = int(os.environ.get("RANK", 0))
    if "RANK" in os.environ:
        import_module("torch.distributed")  # which counts as start-up
    graph, groups = ff.Graph(sparse.load_npz(folder / "graph.npz")), np.load(folder / "groups.npy")
    epochs = []

    def note(state):
        sent = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        epochs.append({"peak": peak_bytes(), "sent": sent, "at": time.perf_counter() - started})

    started = time.perf_counter()
    model = ff.embed(graph, groups, callback=note, distributed=True, **settings)
    figures = {"seconds": time.perf_counter() - started, "peak": peak_bytes(), "epochs": epochs}
    figures["bytes"] = hashlib.sha256(model.vectors).hexdigest()
    (folder / f"{rank}.json").write_text(json.dumps(figures))


def measure(folder, workers, **settings):
    """Each worker's figures, after printing the run's."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    command = [sys.executable, "-m", "bench.distributed", "--work", folder, json.dumps(settings)]
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": str(workers)}
    shared["GLOO_SOCKET_IFNAME"] = "lo"
    started = time.perf_counter()
    with ExitStack() as cleanup:
        processes = []
        for rank in range(workers):
            variables = {**shared, "RANK": str(rank)} if workers > 1 else {}
            processes.append(subprocess.Popen(command, env=os.environ | variables))
            cleanup.callback(kill, processes[-1])
        assert not any(process.wait() for process in processes)
    whole = time.perf_counter() - started
    ranks = [json.loads((folder / f"{rank}.json").read_text()) for rank in range(workers)]
    first = ranks[0]
    print(
        f"{workers} x {settings['threads']} threads: embed {first['seconds']:.1f} s, of which "
        f"{first['epochs'][-1]['at']:.1f} s to the end of training; {whole:.1f} s with start-up; "
        f"peak GB to the end of training {[round(r['epochs'][-1]['peak'] / 1e9, 2) for r in ranks]}"
        f", in all {[round(r['peak'] / 1e9, 2) for r in ranks]}; vectors {first['bytes'][:12]}",
        flush=True,
    )
    return ranks


def compare(folder, counts, nodes, erase):
    settings = {"epochs": 2, "erase": erase}  # the second epoch's traffic is that of an epoch alone
    (alone,) = measure(folder, 1, threads=2, **settings)
    for workers in counts:
        ranks = measure(folder, workers, threads=1, **settings)
        assert {rank["bytes"] for rank in ranks} == {alone["bytes"]}, "the vectors differ"
        held = max(rank["epochs"][-1]["peak"] for rank in ranks) / alone["epochs"][-1]["peak"]
        first, second = ranks[0]["epochs"]
        sent = (second["sent"] - first["sent"]) / workers / nodes
        print(
            f"  same bytes; {max(rank['seconds'] for rank in ranks) / alone['seconds']:.2f}x the "
            f"time; at most {held:.1%} of the memory; each sends {sent:.0f} bytes a node an epoch",
            flush=True,
        )


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


@contextmanager
def two_hosts():
    """Two network namespaces, joined by one link and connected to nothing else."""
    hosts = [f"fastfair-{os.getpid()}-{number}" for number in (0, 1)]
    with ExitStack() as cleanup:
        for host in hosts:
            ip("netns", "add", host)
            cleanup.callback(ip, "netns", "delete", host)
        ip("-n", hosts[0], "link", "add", "wire", "type", "veth", "peer", "wire", "netns", hosts[1])
        for number, host in enumerate(hosts):
            ip("-n", host, "address", "add", f"10.99.0.{number + 1}/24", "dev", "wire")
            for link in "lo", "wire":
                ip("-n", host, "link", "set", link, "up")
        yield hosts


def kill(child):
    if child.poll() is None:
        root = psutil.Process(child.pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        child.wait()


def wait_for(condition, seconds=300):
    started = time.perf_counter()
    while not condition():
        if time.perf_counter() - started > seconds:
            raise TimeoutError
        time.sleep(0.02)
    return time.perf_counter() - started


def lose_a_host(folder, adjacency, groups, erase):
    """Two hosts with two workers and a disk each. The second is unplugged, killed and restarted."""
    edges, nodes = folder / "edges.csv", folder / "nodes.csv"
    for path, columns, header in [
        (edges, sparse.triu(adjacency).nonzero(), "source,target"),
        (nodes, (np.arange(len(groups)), groups), "id,group"),
    ]:
        np.savetxt(path, np.transpose(columns), "%d", ",", header=header, comments="")
    job = ["-m", "fastfair", "embed", edges, "--nodes", nodes, "--sensitive", "group"]
    job += ["--epochs", "4", "--erase", erase]
    subprocess.run([sys.executable, *job, "-o", folder / "alone.npz"], check=True)
    variables = os.environ | {"GLOO_SOCKET_IFNAME": "wire", "FASTFAIR_WORKER_TIMEOUT": "10"}

    with two_hosts() as hosts, ExitStack() as cleanup:

        def start(number):
            command = ["ip", "netns", "exec", hosts[number], *TORCHRUN, "--nnodes=2"]
            command += ["--nproc-per-node=2", f"--node-rank={number}", "--max-restarts=3"]
            command += ["--master-addr=10.99.0.1", *job, "-o", folder / "shared.npz"]
            command += ["--checkpoint", folder / f"disk{number}"]
            log = cleanup.enter_context((folder / f"{number}.log").open("a"))
            agent = subprocess.Popen(command, env=variables, stderr=log)
            cleanup.callback(kill, agent)
            return agent

        def complaints():
            return [line for line in (folder / "0.log").read_text().split("\n") if "fair: " in line]

        first, second = start(0), start(1)
        try:
            wait_for(lambda: any(folder.glob("disk1/checkpoint-*-epoch-2-*")))
            ip("-n", hosts[1], "link", "set", "wire", "down")  # so that nothing announces its end
            kill(second)
            print(f"the second host is lost; {wait_for(complaints):.0f} s later the first says:")
            print(complaints()[0], flush=True)
            ip("-n", hosts[1], "link", "set", "wire", "up")
            assert [agent.wait(300) for agent in (start(1), first)] == [0, 0]
        except BaseException:
            sys.stderr.writelines(log.read_text() for log in sorted(folder.glob("*.log")))
            raise
    shared, alone = (ff.load(folder / name).vectors for name in ("shared.npz", "alone.npz"))
    assert shared.tobytes() == alone.tobytes(), "the vectors differ"
    print("same bytes as one process")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["loopback", "hosts"])
    parser.add_argument("--workers", type=int, nargs="+", default=[2, 3, 4])
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--erase", default="distribution")
    options = parser.parse_args()
    adjacency, groups, _ = planted_graph(options.nodes)
    print(f"{options.nodes:,} nodes, {adjacency.nnz // 2:,} edges", flush=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.part == "hosts":
            lose_a_host(folder, adjacency, groups, options.erase)
        else:
            sparse.save_npz(folder / "graph.npz", adjacency, compressed=False)
            np.save(folder / "groups.npy", groups)
            del adjacency
            compare(folder, options.workers, options.nodes, options.erase)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--work"]:
        work(Path(sys.argv[2]), json.loads(sys.argv[3]))
    else:
        main()
