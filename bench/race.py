"""The race: time, quality and peak memory of fastfair and its peers at default settings.

python -m bench.race --data ../shared/data --peers .venv-peers/bin/python
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from scipy import sparse

from bench.graphs import GENERATED, REAL, course
from bench.tables import print_header, print_row
from fastfair._base.runtime import thread_count
from fastfair.auditing.utility import link_auc, node_f1

SPECTRAL = ("prone", "pycleora")
# The skip-gram libraries take about a millisecond a node, so they race up to these sizes only.
SKIP_GRAM = {"gensim": 25_000, "pecanpy": 3000, "fastnode2vec": 3000, "ensmallen": 3000}
Results = dict[str, dict[str, dict[str, float]]]  # by graph, then by library


def run_contestant(
    name: str, matrix: sparse.csr_array, peers: str, threads: int, **options: Any
) -> tuple[dict[str, float], np.ndarray]:
    """The contestant's seconds and gigabytes, and what it computed."""
    environment = {
        key: value
        for key, value in os.environ.items()
        if key not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # they would slow the peers
    }
    for library in ("OMP", "OPENBLAS", "NUMBA", "RAYON"):
        environment[f"{library}_NUM_THREADS"] = str(threads)
    python = sys.executable if name.startswith("fastfair") else peers
    script = Path(__file__).with_name("contestants.py")
    with tempfile.TemporaryDirectory() as folder:
        sparse.save_npz(Path(folder, "graph.npz"), sparse.csr_matrix(matrix), compressed=False)
        command = [python, script, name, folder, str(threads), json.dumps(options)]
        printed = subprocess.check_output(command, env=environment, text=True)
        return json.loads(printed.splitlines()[-1]), np.load(Path(folder, "result.npy"))


def race(options: argparse.Namespace) -> Results:
    results: Results = {}
    print_header("Graph", "Library", "Seconds", "Times ours", "F1", "Link AUC", "Peak GB")
    for graph in options.graphs:
        track, scores = course(graph, options.data), results.setdefault(graph, {})
        for name in ("fastfair", *options.libraries):
            if len(track.labels) > SKIP_GRAM.get(name, np.inf) and not options.unlimited:
                continue
            score, vectors = run_contestant(name, track.training, options.peers, options.threads)
            score["f1"] = node_f1(vectors, track.labels)
            score["link"] = link_auc(vectors, track.held_out)
            scores[name] = score
            print_row(
                *(graph, name, f"{score['seconds']:.3g}", f"{_ratio(scores, [name]):.1f}"),
                *(f"{score['f1']:.3f}", f"{score['link']:.3f}", f"{score['gigabytes']:.2f}"),
            )
    return results


def _ratio(scores: dict[str, dict[str, float]], names: Any) -> float:
    return (
        min(scores[name]["seconds"] for name in names if name in scores)
        / scores["fastfair"]["seconds"]
    )


def summarise(results: Results) -> None:
    print()
    for title, names in [("the faster of ProNE and pycleora", SPECTRAL), ("gensim", ["gensim"])]:
        ratios = [_ratio(s, names) for s in results.values() if any(name in s for name in names)]
        if ratios:
            print(
                f"{geometric_mean(ratios):.1f} times as fast as {title} "
                f"(geometric mean of {len(ratios)} graphs; least {min(ratios):.1f})"
            )


def plot(results: Results, path: Path) -> None:
    """Quality against time on the real graphs, both relative to fastfair's on the same graph."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    real = [scores for graph, scores in results.items() if graph in REAL] or list(results.values())
    names = list(dict.fromkeys(name for scores in real for name in scores))
    for axes, key, title in zip(
        figure.subplots(1, 2), ("f1", "link"), ("F1", "Link AUC"), strict=True
    ):
        axes.axhline(0, color="0.8", zorder=0)
        for name, marker in zip(names, "*osD^vP", strict=False):
            raced = [scores for scores in real if name in scores]
            axes.scatter(
                [_ratio(scores, [name]) for scores in raced],
                [scores[name][key] - scores["fastfair"][key] for scores in raced],
                **{"marker": marker, "label": name, "alpha": 0.8},
                s=220 if name == "fastfair" else 28,
            )
        axes.set(xscale="log", xlabel="time, as a multiple of fastfair's")
        axes.set(ylabel=f"{title} less fastfair's", title=f"{title}, a point for each graph")
        axes.xaxis.set_major_formatter("{x:g}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the real graphs")
    parser.add_argument("--peers", required=True, help="the Python of the peers' environment")
    parser.add_argument("--graphs", nargs="+", default=[*REAL, *GENERATED])
    parser.add_argument("--libraries", nargs="*", default=[*SPECTRAL, *SKIP_GRAM])
    parser.add_argument("--unlimited", action="store_true", help="skip-gram on every graph")
    parser.add_argument("--threads", type=int, default=thread_count(None))
    parser.add_argument("--output", type=Path, default=Path("bench/results"))
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    results = race(options)
    summarise(results)
    (options.output / "race.json").write_text(json.dumps(results, indent=1))
    plot(results, options.output / "race.png")


if __name__ == "__main__":
    main()
