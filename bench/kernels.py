"""Each embedding kernel against a peer, or against what this machine can do.

python -m bench.kernels [--peers .venv-peers/bin/python] [--parts walks counting training ...]
"""

import argparse
from contextlib import suppress
from functools import partial
from subprocess import CalledProcessError

import numpy as np
from scipy import sparse

import fastfair as ff
from bench.graphs import power_law
from bench.race import run_contestant
from bench.speed_page import run_parts
from bench.tables import print_header, print_row
from bench.timing import best_seconds
from fastfair import _core
from fastfair._base import native
from fastfair._base.runtime import serial_blas, thread_count
from fastfair.embedding.distributed.shares import block_bits
from fastfair.embedding.smoothing import widened
from fastfair.embedding.trainer import row_width

LEVELS = ("baseline", "AVX2", "AVX-512")


def walks(options: argparse.Namespace) -> None:
    print_header("Nodes", "Walks", "fastfair, M steps/s", "ensmallen", "Ratio")
    for nodes in options.nodes:
        plain = power_law(nodes)[0]
        upper = sparse.triu(plain, format="csr")
        upper.data = np.random.default_rng(0).uniform(1, 10, upper.nnz).astype(np.float32)
        cases = [("uniform", plain, 1, 1), ("weighted", upper + upper.T, 1, 1)]
        cases += [
            (f"node2vec, p = {p}, q = {q}", plain, p, q)
            for p, q in [(0.25, 1), (4, 1), (0.5, 2), (2, 0.5)]
        ]
        for title, matrix, p, q in cases:
            speeds = []
            for name in ["fastfair_walks", "ensmallen_walks"][: 1 + bool(options.peers)]:
                rounds = 10 if name == "fastfair_walks" and nodes <= 100_000 else 1
                run = partial(run_contestant, name, matrix, options.peers, options.threads)
                with suppress(CalledProcessError):  # ensmallen needs AVX-512 unless q is 1
                    score, made = run(p=p, q=q, rounds=rounds)
                    speeds.append(made.size / score["seconds"] / 1e6)
            peer = [f"{speeds[1]:.1f}", f"{speeds[0] / speeds[1]:.1f}"] if speeds[1:] else ["", ""]
            print_row(f"{nodes:,}", title, f"{speeds[0]:.0f}", *peer)


def count_with_scipy(corpus: np.ndarray, size: int) -> sparse.csr_array:
    total = sparse.csr_array((size, size))
    for distance in range(1, 6):
        pairs = (corpus[:, :-distance].ravel(), corpus[:, distance:].ravel())
        total += sparse.csr_array((np.full(len(pairs[0]), 1 / distance), pairs), (size, size))
    return total + total.T


def counting(options: argparse.Namespace) -> None:
    print_header("Nodes", "Entries", "fastfair, s", "NumPy and SciPy, s", "Ratio")
    for nodes in (3000, 20_000):
        corpus = ff.random_walks(power_law(nodes, degree=8)[0])
        corpus = corpus[corpus[:, -1] >= 0]
        ours = best_seconds(partial(ff.cooccurrence, corpus, threads=options.threads))
        theirs = best_seconds(partial(count_with_scipy, corpus, nodes), 1)
        entries = ff.cooccurrence(corpus).nnz
        print_row(
            f"{nodes:,}", f"{entries:,}", f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"
        )


def _epoch_seconds(table: _core.Table, nodes: int, width: int) -> float:
    blocks = 2 ** block_bits(nodes)
    shape = (2, blocks, -(-nodes // blocks), width)
    weights = native.aligned_floats(*shape)
    weights[:] = np.random.default_rng(0).random(shape) / 100
    rates, scales = np.full((3, width), 1e-3, np.float32), np.ones(blocks, np.float32)
    step = (_core.Objective(False, False, 1, 1), rates, 0, scales, 0, 1)
    return best_seconds(lambda: table.train(list(weights[0]), dict(enumerate(weights[1])), *step))


def training(options: argparse.Namespace) -> None:
    """One thread. An entry and its share of the zeros cost 4/3 pairs of 3 multiply-adds a float."""
    nodes, entries = 20_000, 90
    square = np.ones((1024, 1024), np.float32)
    with serial_blas():
        peak = 1024**3 / best_seconds(lambda: square @ square, 5)
    print(f"\nBLAS does {peak / 1e9:.0f} G multiply-adds a second on one core.")
    counts = sparse.random_array((nodes, nodes), density=entries / nodes, format="csr", rng=0)
    bits, source = block_bits(nodes), _core.StoredRows(native.csr32(counts))
    table = _core.Table(source, bits, 0, 2**bits, 1, 1, 0.75, np.ones(nodes, np.float32), 0, 1)
    offered = range(_core.best_simd_level() + 1)
    print_header("dim", *(f"{LEVELS[level]}, M entries/s" for level in offered), "Share of BLAS")
    for dim in (16, 64, 100, 128, 256):
        speeds = []
        for level in offered:
            _core.set_simd_level(level)
            speeds.append(counts.nnz / _epoch_seconds(table, nodes, row_width(dim, 0)))
        share = speeds[-1] * 4 * (dim + 2) / peak
        print_row(dim, *(f"{speed / 1e6:.1f}" for speed in speeds), f"{share:.0%}")


def turning(options: argparse.Namespace) -> None:
    """Whitening's pass over the rows, on one thread, against the same steps with BLAS and NumPy."""
    rows, out = np.empty((100_000, 128), np.uint16), np.empty((100_000, 128), np.float32)
    _core.fill_random(rows, 0, 0, 1)
    mean, turn, floats = widened(rows).mean(axis=0), widened(rows[:128]), widened(rows)

    def with_blas() -> None:
        for first in range(0, len(rows), 1000):  # pieces that stay in the cache
            piece = out[first : first + 1000]
            np.matmul(widened(rows[first : first + 1000]) - mean, turn, out=piece)
            piece /= np.sqrt(np.einsum("ij,ij->i", piece, piece))[:, None]

    calls = (partial(_core.turn_rows, rows, mean, turn, None, out, 1), with_blas)
    with serial_blas():
        times = [best_seconds(call, 5) for call in (*calls, partial(np.matmul, floats, turn, out))]
    print_header("fastfair, ns a row", "BLAS and NumPy", "BLAS's product alone")
    print_row(*(f"{seconds / len(rows) * 1e9:.0f}" for seconds in times))


def levels(options: argparse.Namespace) -> None:
    """A whole plain embedding with each instruction set. BLAS keeps its own."""
    offered = range(_core.best_simd_level() + 1)
    print_header("Nodes", *(f"{LEVELS[level]}, s" for level in offered))
    for nodes in (20_000, 300_000):
        graph, times = ff.Graph(power_law(nodes)[0]), []
        for level in offered:
            _core.set_simd_level(level)
            times.append(best_seconds(partial(ff.embed, graph, threads=options.threads)))
        print_row(f"{nodes:,}", *(f"{seconds:.3f}" for seconds in times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="the Python of the peers' environment, for ensmallen")
    parser.add_argument("--nodes", nargs="+", type=int, default=[100_000])
    parser.add_argument("--threads", type=int, default=thread_count(None))
    run_parts(parser, (walks, counting, training, turning, levels))


if __name__ == "__main__":
    main()
