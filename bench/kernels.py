"""Each kernel against a peer, or against what this machine can do.

python -m bench.kernels [--peers .venv-peers/bin/python] [--parts walks counting training ...]
"""

import argparse
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from subprocess import CalledProcessError
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import blas
from threadpoolctl import threadpool_info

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
from fastfair.embedding.trainer import row_width
from fastfair.linalg.products import Candidates, listed_rows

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


class _Race(NamedTuple):
    """One job for a kernel and for BLAS, which takes the number of rows in a piece."""

    ours: Callable[[], object]
    with_blas: Callable[[int], object]
    products_alone: Callable[[int], object]


def _normal(*shape: int) -> np.ndarray:
    values = native.aligned_floats(*shape)
    values[:] = np.random.default_rng(shape).standard_normal(shape, np.float32)
    return values


def _pieces(count: int, size: int) -> list[slice]:
    return [slice(first, first + size) for first in range(0, count, size)]


def _turning(triangular: bool, count: int = 2**16, dim: int = 128) -> _Race:
    """Widen, centre, multiply and scale. A triangular turn writes halves, as in the start."""
    rows, floats, mean, turn = (
        native.aligned_floats(count, dim, dtype=np.uint16),
        *(_normal(count, dim), _normal(dim), _normal(dim, dim)),
    )
    _core.fill_random(rows, 0, 0, 1)
    turn = np.triu(turn) if triangular else turn
    out = native.aligned_floats(count, dim, dtype=np.uint16 if triangular else np.float32)

    def multiply(piece: np.ndarray, place: slice) -> np.ndarray:
        if triangular:
            return blas.strmm(1, turn.T, piece.T, lower=True, overwrite_b=True).T
        return np.matmul(piece, turn, out=out[place])

    def with_blas(size: int) -> None:
        words = floats[:size].view(np.uint32)
        for place in _pieces(count, size):
            piece = np.left_shift(rows[place], 16, out=words, dtype=np.uint32).view(np.float32)
            piece = multiply(np.subtract(piece, mean, out=piece), place)
            piece *= np.vecdot(piece, piece)[:, None] ** -0.5
            if triangular:
                np.right_shift(words, 16, out=out[place], casting="unsafe")

    def products_alone(size: int) -> None:
        floats[:size] = 0  # repeated products in place would overflow
        for place in _pieces(count, size):
            multiply(floats[:size], place)

    return _Race(
        partial(_core.turn_rows, rows, mean, turn, None, out, 1), with_blas, products_alone
    )


def _layers(features: int, units: int, count: int = 2**14) -> _Race:
    """A GCN's dense layers for two classes, forward and backward."""
    inputs, first, second = _normal(count, features), _normal(features, units), _normal(1, units)
    hidden, gradient = _normal(count, units), _normal(count, 1)

    def ours() -> None:
        _core.dense_forward(inputs, first, second, hidden, 1)
        _core.dense_backward(inputs, gradient, second, hidden, 1).sum(axis=0)

    def with_blas(size: int, whole_job: bool = True) -> None:
        by_first, by_second = np.zeros_like(first), np.zeros_like(second)
        for place in _pieces(count, size):
            piece = np.matmul(inputs[place], first, out=hidden[place])
            if whole_job:
                np.maximum(piece, 0, out=piece) @ second[0]
        for place in _pieces(count, size):
            piece = hidden[place]
            if whole_job:
                by_second += gradient[place, 0] @ piece
                np.multiply(piece > 0, gradient[place], out=piece)
            by_first += inputs[place].T @ piece
        by_first *= second

    return _Race(ours, with_blas, partial(with_blas, whole_job=False))


def _search(dim: int, count: int = 2**15, asked: int = 1024, k: int = 10) -> _Race:
    """The k largest products of each query. BLAS too looks only at those above a query's floor."""
    vectors, queries = _normal(count, dim), _normal(asked, dim)
    for rows in (vectors, queries):
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    candidates = Candidates(vectors, np.ones(count, np.float32), np.arange(count))

    def with_blas(size: int, whole_job: bool = True) -> None:
        for group in _pieces(asked, 256):
            tile, found = np.empty((256, size), np.float32), []
            for place in _pieces(count, size):
                np.matmul(queries[group], vectors[place].T, out=tile)
                if not whole_job:
                    continue
                if not found:
                    floors = np.partition(tile, -k)[:, -k, None]
                hits = np.flatnonzero(tile >= floors)
                found.append((hits // size, tile.ravel()[hits]))
            if whole_job:
                askers, products = map(np.concatenate, zip(*found, strict=True))
                np.argsort(4 * askers - products)

    ours = partial(candidates.best, queries, k, 1)
    return _Race(ours, with_blas, partial(with_blas, whole_job=False))


def _distances(cell: int, dim: int, count: int = 2**13) -> _Race:
    """The distances within the erasure's cells. Between equal rows, the kernel holds no auction."""
    points, rows = np.zeros((count, dim), np.float32), np.arange(count, dtype=np.int32)
    starts, gains = np.arange(0, count + 1, cell), _normal(cell, cell)

    def with_blas(size: int, whole_job: bool = True) -> None:
        left, right = points[:cell], points[cell : 2 * cell]
        for place in _pieces(count, cell):
            if whole_job:  # two more columns make the product a squared distance
                left, right = np.ones((2, cell, dim + 2), np.float32)
                for side, column in (left, dim), (right, dim + 1):
                    taken = points[rows[place]]
                    taken -= taken.mean(axis=0)
                    side[:, :dim], side[:, column] = taken, np.vecdot(taken, taken)
                left[:, :dim] *= -2
            for part in _pieces(cell, size):
                piece = np.matmul(left[part], right.T, out=gains[part])
                if whole_job:
                    np.ones(len(piece), np.float32) @ np.sqrt(np.abs(piece, out=piece), out=piece)

    ours = partial(_core.match_rows, points, rows, points, rows.copy(), starts, cell, dim, 1)
    return _Race(ours, with_blas, partial(with_blas, whole_job=False))


def _ranking(count: int = 2**12, shortlist: int = 64) -> _Race:
    """Pairs' features and their scores. With one path from each node, the paths cost little."""
    links = native.csr32(sparse.eye_array(count, k=1).tocsr() + sparse.eye_array(count, k=-1))
    paths = _core.Paths(links, np.ones(count, np.float32), _normal(count, 32), 1, 1)
    targets = np.random.default_rng(0).integers(count, size=count * shortlist)
    pairs = listed_rows(np.arange(count + 1) * shortlist, targets, count)
    describe = partial(paths.describe, np.arange(count, dtype=np.int32), pairs=pairs, threads=1)
    hidden, bias, output, direct = _normal(12, 16), _normal(16), _normal(16), _normal(12)
    weights, described = np.r_[hidden.ravel(), bias, output, direct, bias[:1]], describe(None)

    def with_blas(size: int) -> None:
        features = describe(None)
        for place in _pieces(len(features), size):
            active = features[place] @ hidden
            active += bias
            np.maximum(active, 0, out=active) @ output + features[place] @ direct

    def products_alone(size: int) -> None:
        for place in _pieces(len(described), size):
            described[place] @ hidden

    return _Race(partial(describe, weights), with_blas, products_alone)


def products(options: argparse.Namespace) -> None:
    """Each dense product of ours against BLAS, on one thread. BLAS gets its best size of piece."""
    races = {
        "Whitening 65,536 rows of 128": partial(_turning, False),
        "The same by a triangular matrix": partial(_turning, True),
        "GCN layers, 16 features, 32 units": partial(_layers, 16, 32),
        "GCN layers, 256 features, 32 units": partial(_layers, 256, 32),
        "GCN layers, 1,024 features, 256 units": partial(_layers, 1024, 256),
        "Top 10 of 32,768 for 1,024 queries, dim 32": partial(_search, 32),
        "Top 10 of 32,768 for 1,024 queries, dim 128": partial(_search, 128),
        "Erasure's distances, cells of 256, dim 128": partial(_distances, 256, 128),
        "Erasure's distances, cells of 2,048, dim 128": partial(_distances, 2048, 128),
        "Erasure's distances, cells of 2,048, dim 768": partial(_distances, 2048, 768),
        "Describing and ranking 262,144 pairs": _ranking,
    }
    # OPENBLAS_CORETYPE can hold BLAS to narrower vectors than ours, which halves its speed.
    kernels = {
        library.get("architecture", library["internal_api"]) for library in threadpool_info()
    }
    print(f"\nOur kernels: {LEVELS[_core.simd_level()]}. BLAS's: {', '.join(sorted(kernels))}.")
    print_header("Job", "fastfair, ms", "BLAS and NumPy", "Ratio", "BLAS's products alone")
    for title, prepare in races.items():
        race, sizes = prepare(), (64, 256, 1024, 4096, 2**14)
        calls = [[race.ours], *([partial(call, size) for size in sizes] for call in race[1:])]
        with serial_blas():  # in turns, so that a busy moment does not fall on one side
            turns = [[min(map(best_seconds, forms)) for forms in calls] for _ in range(3)]
        ours, theirs, alone = 1e3 * np.min(turns, axis=0)
        print_row(title, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}", f"{alone:.1f}")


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
    run_parts(parser, (walks, counting, training, products, levels))


if __name__ == "__main__":
    main()
