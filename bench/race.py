"""The race: time, quality and peak memory of fastfair and its peers at default settings.

python -m bench.race --data FOLDER --peers .venv-peers/bin/python [--quick]

Results are added to bench/race.json, from which the tables of docs/results/speed.md and the plot
are then rewritten. So a run may cover some graphs or libraries only.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import fastfair as ff
from bench.graphs import GENERATED, REAL, Course, course
from bench.quality import node_f1, recalls
from bench.race_report import FAST, SKIP_GRAM, SPECTRAL, VARIANTS, Results, Score, publish
from bench.timing import best_seconds
from fastfair._base.runtime import thread_count
from fastfair.auditing.utility import link_auc

RESULTS = Path(__file__).with_name("race.json")
OURS = ("fastfair", "fastfair_fair", *VARIANTS)
# Libraries race up to these sizes only, which take gensim and ProNE 10 to 20 s. The three that
# make their own walks take a few seconds more to compile.
MOST_NODES = {"gensim": 25_000, "pecanpy": 3000, "fastnode2vec": 3000, "ensmallen": 3000}
MOST_NODES |= dict.fromkeys(("prone", "sknetwork", *VARIANTS), 100_000)
RECALL_NODES = 4000  # whose lists are made, if more have a held-out link


def run_contestant(
    name: str,
    matrix: sparse.csr_array,
    peers: str,
    threads: int,
    groups: np.ndarray | None = None,
    **options: Any,
) -> tuple[Score, np.ndarray]:
    """The contestant's seconds and gigabytes, and what it computed."""
    environment = {
        key: value
        for key, value in os.environ.items()
        if key
        not in (
            "OPENBLAS_CORETYPE",
            "OPENBLAS_L2_SIZE",
            "OPENBLAS_THREAD_TIMEOUT",
            "OMP_WAIT_POLICY",
        )  # they would slow the peers
    }
    for library in ("OMP", "OPENBLAS", "NUMBA", "RAYON"):
        environment[f"{library}_NUM_THREADS"] = str(threads)
    python = sys.executable if name.startswith("fastfair") else peers
    script = Path(__file__).with_name("contestants.py")
    with tempfile.TemporaryDirectory() as folder:
        sparse.save_npz(Path(folder, "graph.npz"), sparse.csr_matrix(matrix), compressed=False)
        if groups is not None:
            np.save(Path(folder, "groups.npy"), groups)
            options["groups"] = str(Path(folder, "groups.npy"))
        command = [python, script, name, folder, str(threads), json.dumps(options)]
        printed = subprocess.check_output(command, env=environment, text=True)
        return json.loads(printed.splitlines()[-1]), np.load(Path(folder, "result.npy"))


def quality(vectors: np.ndarray, track: Course) -> Score:
    vectors = np.ascontiguousarray(vectors, np.float32)
    links = np.concatenate([track.held_out, track.held_out[:, ::-1]])
    asked = np.random.default_rng(0).permutation(np.unique(links[:, 0]))[:RECALL_NODES]
    known = track.training + track.training.T
    found = recalls(vectors, links[np.isin(links[:, 0], asked)], known)
    return {
        "f1": node_f1(vectors, track.labels),
        "link": link_auc(vectors, track.held_out),
        "recall": float(found.mean()),
    }


def measure(name: str, track: Course, options: argparse.Namespace) -> Score:
    if name in VARIANTS:  # in this process, since their memory is not reported
        matrix, settings = track.training, VARIANTS[name] | {"threads": options.threads}
        graph = partial(ff.Graph, matrix, directed=(matrix != matrix.T).nnz > 0)
        repeats = min(10, 1 + 100_000 // matrix.shape[0])
        score = {"seconds": best_seconds(lambda: ff.embed(graph(), **settings), repeats)}
        vectors = ff.embed(graph(), **settings).vectors
    else:
        groups = track.groups if name == "fastfair_fair" else None
        score, vectors = run_contestant(
            name, track.training, options.peers, options.threads, groups
        )
    return score | quality(vectors, track)


def _as_text(results: Results) -> str:
    """JSON with a line for each graph."""
    lines = (f'"{graph}": {json.dumps(scores)}' for graph, scores in results.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def race(results: Results, options: argparse.Namespace) -> None:
    for graph in options.graphs:
        track = course(graph, options.data)
        nodes = len(track.labels)
        for name in options.libraries:
            too_slow = nodes > MOST_NODES.get(name, nodes) and not options.unlimited
            if too_slow or (options.quick and nodes > 100_000 and name not in OURS):
                continue
            score = {key: round(value, 5) for key, value in measure(name, track, options).items()}
            results.setdefault(graph, {})[name] = score | {"nodes": nodes}
            print(graph, name, score, flush=True)
            RESULTS.write_text(_as_text(results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the real graphs")
    parser.add_argument("--peers", required=True, help="the Python of the peers' environment")
    parser.add_argument("--graphs", nargs="*", default=[*REAL, *GENERATED])
    parser.add_argument("--libraries", nargs="+", help="by default, all")
    parser.add_argument("--quick", action="store_true", help="keep the slow runs' stored results")
    parser.add_argument("--unlimited", action="store_true", help="every library on every graph")
    parser.add_argument("--threads", type=int, default=thread_count(None))
    options = parser.parse_args()
    slow = () if options.quick else SKIP_GRAM
    options.libraries = options.libraries or [*OURS, *SPECTRAL, *FAST, *slow]
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    race(results, options)
    publish(results)


if __name__ == "__main__":
    main()
