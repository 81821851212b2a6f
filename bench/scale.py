"""Whole embeddings: threads, MONET, growth with size, memory bandwidth, interfaces and start-up.

python -m bench.scale --data FOLDER [--parts threads monet growth bandwidth interfaces startup]
"""

import argparse
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from scipy import sparse

import fastfair as ff
from bench.graphs import real_graph
from bench.speed_page import run_parts
from bench.tables import print_header, print_row
from bench.timing import best_seconds
from fastfair import _core
from fastfair._base.runtime import thread_count
from fastfair.embedding import fitting
from fastfair.embedding.distributed.shares import block_bits
from fastfair.embedding.settings import Settings
from fastfair.embedding.smoothing import cycles
from fastfair.embedding.trainer import row_width
from fastfair.synthetic import planted_graph


def stage_seconds(call: Callable[[], object]) -> Counter[str]:
    """The time between the stages that `embed` reports to its progress bar."""
    seconds: Counter[str] = Counter()
    current, since = "reading", time.perf_counter()

    def advance(name: str) -> None:
        nonlocal current, since
        seconds[current] += time.perf_counter() - since
        current, since = name.split()[0], time.perf_counter()

    @contextmanager
    def stages(*_: Any, **__: Any) -> Iterator[Callable[[str], None]]:
        yield advance

    with mock.patch.object(fitting, "stages", stages):
        call()
    advance("done")
    return seconds


def threads(options: argparse.Namespace) -> None:
    graph = planted_graph(300_000)
    call = partial(ff.embed, graph.adjacency, graph.groups)
    call()  # memory that the system has to hand out for the first time is slower
    one, two = (stage_seconds(partial(call, threads=count)) for count in (1, 2))
    print_header("Stage", "One thread, s", "Two", "Ratio")
    for name, first, second in [
        *((s, one[s], two[s]) for s in one),
        ("all", one.total(), two.total()),
    ]:
        print_row(name, f"{first:.2f}", f"{second:.2f}", f"{first / second:.2f}")

    # With a thread for each row block, a round takes at most as long as its largest tile.
    size = len(graph.groups)
    nodes = _core.block_nodes(size, block_bits(size))
    blocks, block_of = len(nodes), np.empty(size, int)
    block_of[nodes[nodes >= 0]] = np.nonzero(nodes >= 0)[0]
    rows, columns = (block_of[ends] for ends in graph.adjacency.nonzero())
    tiles = np.bincount((columns - rows) % blocks * blocks + rows).reshape(blocks, blocks)
    busy = tiles.mean() / tiles.max(axis=1).mean()
    print(f"\n{blocks} tiles a round; by their edges, {blocks} threads would be {busy:.0%} busy.")


def monet(options: argparse.Namespace) -> None:
    print_header("Graph", "Plain, s", 'erase="linear"')
    cases = [("polblogs", "party"), ("pokec_z", "region"), ("pokec_n_full", "region"), ("", "")]
    for name, column in cases:
        if name:
            graph = real_graph(options.data, name)
            groups = graph.column(column)
        else:
            graph, groups, _ = planted_graph(100_000)
        calls = [partial(ff.embed, graph), partial(ff.embed, graph, groups, erase="linear")]
        turns = [[best_seconds(call, 1) for call in calls] for _ in range(11)]
        plain, linear = np.min(turns, axis=0)
        print_row(name or "100,000 generated", f"{plain:.3f}", f"{linear / plain - 1:+.1%}")


def _embed_saved(folder: str) -> tuple[float, float]:
    matrix, groups = sparse.load_npz(f"{folder}/graph.npz"), np.load(f"{folder}/groups.npy")
    seconds = best_seconds(partial(ff.embed, matrix, groups), 3 if len(groups) <= 100_000 else 2)
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def _save_generated(nodes: int, degree: int, folder: str) -> int:
    graph = planted_graph(nodes, degree=1.04 * degree)  # repeats are dropped
    sparse.save_npz(f"{folder}/graph.npz", graph.adjacency, compressed=False)
    np.save(f"{folder}/groups.npy", graph.groups)
    return graph.adjacency.nnz // 2


def _apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Run in a new process, whose peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def growth(options: argparse.Namespace) -> None:
    print_header("Nodes", "Mean degree", "Seconds, default erasure", "Peak GB")
    for nodes, degree in zip(options.nodes, options.degrees, strict=True):
        with tempfile.TemporaryDirectory() as folder:
            edges = _apart(_save_generated, nodes, degree, folder)
            seconds, peak = _apart(_embed_saved, folder)
        print_row(f"{nodes:,}", f"{2 * edges / nodes:.0f}", f"{seconds:.2f}", f"{peak:.2f}")


def _streaming_rate() -> float:
    """Bytes a second that all cores read and write when each adds to its own large array."""
    arrays = [np.ones(2**26, np.float32) for _ in range(thread_count(None))]
    with ThreadPoolExecutor(len(arrays)) as pool:
        seconds = best_seconds(lambda: list(pool.map(lambda a: np.add(a, 1, out=a), arrays)), 5)
    return 2 * sum(array.nbytes for array in arrays) / seconds


def _traffic(nodes: int, links: int) -> dict[str, float]:
    """The bytes that each stage moves, counted from its loops as if nothing were cached."""
    settings, blocks = Settings(), 2 ** block_bits(nodes)
    dim, weight_row = settings.dim, 4 * row_width(settings.dim, 0)
    steps = (
        nodes * 2 * settings.walks_per_node * settings.length * settings.sample * settings.window
    )
    visits = nodes * blocks * -np.expm1(-steps / nodes / blocks)  # of a row by a tile

    def rounds(count: int, item: int) -> float:
        return count * (links * (8 + item * dim) + nodes * 2 * item * dim)

    turns = len(cycles(settings.warm_start)) * nodes * 7 * dim  # to quarters, and orthogonalising
    return {
        "starting": rounds(settings.warm_start, 1) + turns + nodes * (6 * dim + 2 * weight_row),
        "counting": steps * (2 * 64 + 10),  # a line of offsets, a line of edges, and an entry
        "epoch": 10 * steps
        + 2 * weight_row * (steps + 1.5 * visits),  # a new zero every other visit
        "smoothing": rounds(settings.smoothing, 2) + nodes * (2 * weight_row + 8 * dim),
    }


def bandwidth(options: argparse.Namespace) -> None:
    graph, rate = planted_graph(1_000_000, degree=21), _streaming_rate()
    runs = [stage_seconds(partial(ff.embed, graph.adjacency, graph.groups)) for _ in range(2)]
    traffic = _traffic(len(graph.groups), graph.adjacency.nnz)
    print(f"\nAll cores stream {rate / 1e9:.0f} GB a second.")
    print_header("Stage", "Seconds", "GB moved", "Share of that rate")
    for name, seconds in min(runs, key=Counter.total).items():
        moved = traffic.get(name)
        shares = [f"{moved / 1e9:.0f}", f"{moved / seconds / rate:.0%}"] if moved else ["", ""]
        print_row(name, f"{seconds:.2f}", *shares)


def _python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def interfaces(options: argparse.Namespace) -> None:
    import networkx
    import pandas

    print_header("Graph", "Matrix, s", "File", "Data frame", "networkx", "Command, file to file")
    for name in ("cora", "facebook_pages", "pokec_n_full"):
        path = options.data / name / "edges.csv"
        frame = pandas.read_csv(path)
        sources = [ff.Graph(path).adjacency, path, frame, networkx.from_pandas_edgelist(frame)]
        times = [best_seconds(partial(ff.embed, source)) for source in sources]
        with tempfile.TemporaryDirectory() as folder:
            command = ("-m", "fastfair", "embed", path, "-o", f"{folder}/model.npz")
            times.append(best_seconds(partial(_python, *command)))
        print_row(name, *(f"{seconds:.3f}" for seconds in times))


def startup(options: argparse.Namespace) -> None:
    print_header("Command", "Seconds")
    for arguments in [
        ("-c", "import numpy, scipy.sparse"),
        ("-c", "import fastfair"),
        ("-c", "from fastfair import embed"),
        ("-m", "fastfair", "--help"),
        ("-m", "fastfair", "embed", "--help"),
    ]:
        print_row(
            "python " + " ".join(arguments), f"{best_seconds(partial(_python, *arguments), 5):.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the real graphs")
    parser.add_argument("--nodes", nargs="+", type=int, default=[100_000, 1_000_000, 1_000_000])
    parser.add_argument("--degrees", nargs="+", type=int, default=[20, 20, 75], help="one for each")
    run_parts(parser, (threads, monet, growth, bandwidth, interfaces, startup))


if __name__ == "__main__":
    main()
