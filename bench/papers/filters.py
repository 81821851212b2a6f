"""The fair-filter poster's comparison: accuracy, AUC, both gaps and time for each method.

python -m bench.papers.filters --data FOLDER [--graphs ...] [--repeats N]
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

import fastfair as ff
from bench.classification_data import COLUMNS, Problem, figures, load
from bench.papers import filter_baselines as baselines
from bench.tables import header_text, row_text
from fastfair.gnn.settings import Training

GRAPHS = ("pokec_z", "pokec_n", "german", "bail", "credit", "nba")
SHOWN = ("accuracy", "AUC", "parity", "opportunity")
REMOVED = (1, 3, 10)
THRESHOLDS = (0.25, 0.5, 0.75)

Trainer = Callable[[float, int], np.ndarray]  # scores from a setting and a split's seed
Runs = list[dict[str, float]]  # the test figures of each split


def methods(problem: Problem, epochs: int) -> dict[str, tuple[Trainer, Sequence[float]]]:
    """Each method, and the settings that it may choose from: three, if it has a dial."""
    settings = Training(epochs=epochs)

    def scores(seed: int, on: Problem = problem, **options) -> np.ndarray:
        return on.classify(seed, epochs=epochs, device="cpu", **options).scores

    @cache
    def posters(remove: float) -> ff.Filter:
        return ff.design_filter(problem.graph, problem.groups, "lp", remove=remove, center=False)

    @cache
    def edited() -> dict[float, Problem]:
        return dict(zip(THRESHOLDS, baselines.edits(problem, THRESHOLDS), strict=True))

    found: dict[str, tuple[Trainer, Sequence[float]]] = {
        "Plain GCN": (lambda _, seed: scores(seed, method="none"), [0]),
        "Adversarial": (
            lambda weight, seed: baselines.adversarial(problem, weight, seed, settings),
            (0.1, 0.3, 1.0),
        ),
        "EDITS": (lambda cut, seed: scores(seed, edited()[cut], method="none"), THRESHOLDS),
        "FairDrop": (
            lambda delta, seed: baselines.fairdrop(problem, delta, seed, settings),
            (0.1, 0.25, 0.4),
        ),
        "Poster's filter": (lambda count, seed: scores(seed, graph_filter=posters(count)), REMOVED),
        "Exact filter": (lambda _, seed: scores(seed, graph_filter="exact"), [0]),
        "Default": (lambda _, seed: scores(seed), [0]),
    }
    if len(problem.graph) >= baselines.DENSE_LIMIT:
        del found["EDITS"]
    return found


def tuned(problem: Problem, trainer: Trainer, settings: Sequence[float], repeats: int) -> Runs:
    """On each split, the setting with the best validation AUC less the mean of the two gaps.

    "seconds" is processor time for each fit, with work shared between fits spread over them.
    """
    runs, start = [], time.process_time()
    for seed in range(repeats):
        _, validation, test = problem.split(seed)
        candidates = [trainer(setting, seed) for setting in settings]
        checks = [figures(problem.audit(scores, validation)) for scores in candidates]
        best = int(np.argmax([c["AUC"] - (c["parity"] + c["opportunity"]) / 2 for c in checks]))
        runs.append(figures(problem.audit(candidates[best], test)) | {"setting": settings[best]})
    seconds = (time.process_time() - start) / (repeats * len(settings))
    return [run | {"seconds": seconds} for run in runs]


def compare(problem: Problem, repeats: int, epochs: int = Training.epochs) -> dict[str, Runs]:
    problem.classify(0, epochs=1, device="cpu")  # imports are not timed
    return {
        name: tuned(problem, trainer, settings, repeats)
        for name, (trainer, settings) in methods(problem, epochs).items()
    }


def _column(runs: Runs, name: str) -> np.ndarray:
    return np.array([run[name] for run in runs])


def table(graph: str, results: dict[str, Runs]) -> str:
    plain = {
        name: _column(results["Plain GCN"], name).mean()
        for name in ("majority", "parity noise", "opportunity noise")
    }
    lines = [
        f"{graph}: the majority class scores {plain['majority']:.1f}; shuffled groups give gaps "
        f"of {plain['parity noise']:.1f} and {plain['opportunity noise']:.1f}.",
        "",
        header_text("Method", "Accuracy", "AUC", "Parity", "Opportunity", "Seconds"),
    ]
    for method, runs in results.items():
        columns = (_column(runs, name) for name in SHOWN)
        cells = (f"{values.mean():.1f} ± {values.std():.1f}" for values in columns)
        lines.append(row_text(method, *cells, f"{runs[0]['seconds']:.2f}"))
    return "\n".join(lines) + "\n"


def plot(results: dict[str, dict[str, Runs]], path: Path) -> None:
    """AUC against the parity gap, a panel for each graph. Up and to the left is better."""
    from matplotlib.figure import Figure

    across = min(3, len(results))
    down = -(-len(results) // across)
    figure = Figure((1.6 + 3.2 * across, 2.8 * down), layout="constrained")
    marks = {}
    for place, (graph, found) in enumerate(results.items()):
        axes = figure.add_subplot(down, across, place + 1)
        axes.set(title=graph, xlabel="parity gap (%)", ylabel="AUC (%)")
        for method, runs in found.items():
            gaps, areas = _column(runs, "parity"), _column(runs, "AUC")
            number = list(marks).index(method) if method in marks else len(marks)
            style = f"C{number}{'osD^v<*'[number]}"
            marks[method] = axes.errorbar(gaps.mean(), areas.mean(), areas.std(), gaps.std(), style)
    figure.legend(marks.values(), marks, loc="outside right upper")
    figure.savefig(path, dpi=120)


def write(results: dict[str, dict[str, Runs]], out: Path) -> None:
    text = "\n".join(table(graph, found) for graph, found in results.items())
    (out / "filters.md").write_text(text, encoding="utf-8")
    (out / "filters.json").write_text(json.dumps(results, indent=1))
    plot(results, out / "filters.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("bench/results"))
    parser.add_argument("--graphs", nargs="+", choices=COLUMNS, default=GRAPHS)
    parser.add_argument("--repeats", type=int, default=5, help="splits to average over")
    parser.add_argument("--epochs", type=int, default=Training.epochs)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    results = {}
    for graph in options.graphs:
        results[graph] = compare(load(options.data, graph), options.repeats, options.epochs)
        print(table(graph, results[graph]), flush=True)
        write(results, options.out)


if __name__ == "__main__":
    main()
