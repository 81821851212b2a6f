"""ff.classify: how fair and accurate each method is, and its speed beside PyTorch Geometric.

python -m bench.gnn --data FOLDER [--parts fairness later match speed gpu] [--graphs ...]
"""

import argparse
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
from scipy import sparse

import fastfair as ff
from bench.classification_data import COLUMNS, Problem, figures, generate, load
from bench.tables import print_header, print_row
from bench.timing import best_seconds
from fastfair.gnn.network import Weights
from fastfair.gnn.settings import Training

GRAPHS = ("pokec_z", "pokec_n", "bail", "bail_no_time", "credit", "german", "nba")
METHODS = {
    "none": {"method": "none"},
    "match": {},
    "penalty": {"method": "penalty"},
    "filter": {"method": "filter"},
    "filter_scores": {"method": "filter_scores"},
    "match, opportunity": {"fairness": "opportunity"},
    "penalty, opportunity": {"method": "penalty", "fairness": "opportunity"},
}


def geometric_scores(
    problem: Problem, seed: int, settings: Training, device: str = "cpu"
) -> np.ndarray:
    """The same model from the same starting weights, in PyTorch Geometric at its fastest.

    The first aggregation and the normalisation are cached, Adam is fused, and one pass gives
    both losses.
    """
    from torch_geometric.nn import GCNConv, SGConv

    adjacency = torch.tensor(np.array(problem.graph.adjacency.nonzero()), dtype=torch.int64).to(
        device
    )
    x = torch.from_numpy(problem.features).to(device)
    x = (x - x.mean(0)) / x.std(0, correction=0).clamp(min=1e-12)
    y = torch.from_numpy(problem.labels).to(device)
    train, validation, _ = (torch.from_numpy(rows).to(device) for rows in problem.split(seed))

    start = Weights(x.shape[1], settings.hidden, 2, np.random.default_rng(seed))
    first = SGConv(x.shape[1], settings.hidden, K=1, cached=True)
    second = GCNConv(settings.hidden, 2, cached=True)
    first.lin.weight.data.copy_(start.first.data[:, :-1])
    first.lin.bias.data.zero_()
    second.lin.weight.data.copy_(start.second.data)
    model = torch.nn.ModuleList([first, second]).to(device)
    adam = torch.optim.Adam(
        model.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    best_loss, best_epoch, best_logits = np.inf, 0, x
    for epoch in range(settings.epochs + 1):
        logits = second(first(x, adjacency).relu(), adjacency)
        check = torch.nn.functional.cross_entropy(logits[validation], y[validation]).item()
        if check < best_loss:
            best_loss, best_epoch, best_logits = check, epoch, logits.detach()
        if epoch == settings.epochs or epoch - best_epoch >= settings.patience:
            break
        adam.zero_grad()
        torch.nn.functional.cross_entropy(logits[train], y[train]).backward()
        adam.step()
    return best_logits.softmax(1).cpu().numpy()


def fairness(problems: list[Problem], repeats: int, methods: list[str]) -> None:
    print("\nMeans over the splits, in %. In brackets: the majority class, and shuffled groups.")
    print_header("Graph", "Method", "Accuracy", "Balanced", "AUC", "Parity", "Opportunity")
    for problem in problems:
        for method in methods:
            runs = defaultdict(list)
            for seed in range(repeats):
                for name, value in figures(problem.classify(seed, **METHODS[method]).audit).items():
                    runs[name].append(value)
            mean = {name: f"{np.mean(values):.1f}" for name, values in runs.items()}
            accuracy = f"{mean['accuracy']} ({mean['majority']})"
            gaps = (f"{mean[gap]} ({mean[gap + ' noise']})" for gap in ("parity", "opportunity"))
            print_row(problem.name, method, accuracy, mean["balanced"], mean["AUC"], *gaps)


def later(problems: list[Problem], repeats: int) -> None:
    """Train without some of the people, add them, and score them with `predict`.

    Retraining learns from the same labels, on the whole graph. Means over the splits, in %.
    """
    changed = "Old decisions changed"
    print_header(
        "Graph",
        "Added",
        "AUC",
        "Retrained",
        "Parity gap",
        "Noise",
        "Plain GCN's",
        changed,
        "Retrained",
    )
    for problem, share in product(problems, (0.25, 0.01)):
        runs, groups, x = [], problem.groups, problem.features
        for seed in range(repeats):
            order = np.random.default_rng(seed).permutation(len(groups))
            new, old = map(np.sort, np.split(order, [int(share * len(order))]))
            links = sparse.triu(problem.graph.adjacency[old][:, old], format="coo")
            graph = ff.Graph(old[np.column_stack(links.coords)], {"id": old})
            first = ff.classify(graph, problem.labels[old], groups[old], features=x[old], seed=seed)
            scores = first.classifier.predict(problem.graph, groups, features=x).scores
            split = {"train": old[first.train], "validation": old[first.validation], "seed": seed}
            again = ff.classify(problem.graph, problem.labels, groups, features=x, **split)
            ours, theirs = problem.audit(scores, new), problem.audit(again.scores, new)
            flips = [np.mean(s[old].argmax(1) != first.predictions) for s in (scores, again.scores)]
            gaps = ours.parity.value, ours.parity.shuffled, again.unadjusted.parity.value
            runs.append([ours.auc, theirs.auc, *gaps, *flips])
        print_row(
            problem.name, f"{share:.0%}", *(f"{100 * value:.1f}" for value in np.mean(runs, axis=0))
        )


def match(problems: list[Problem], repeats: int) -> None:
    print("\nThe plain GCN / PyTorch Geometric's, in %.")
    print_header("Graph", "AUC", "Balanced", "Same prediction")
    for problem in problems:
        runs = []
        for seed in range(repeats):
            ours = problem.classify(seed, method="none").scores
            theirs = geometric_scores(problem, seed, Training())
            audits = [problem.audit(scores, problem.split(seed)[2]) for scores in (ours, theirs)]
            same = np.mean(ours.argmax(1) == theirs.argmax(1))
            runs.append([*(a.auc for a in audits), *(a.balanced_accuracy for a in audits), same])
        mean = [f"{100 * value:.1f}" for value in np.mean(runs, axis=0)]
        pairs = (" / ".join(mean[start : start + 2]) for start in (0, 2))
        print_row(problem.name, *pairs, mean[4])


def speed(problems: list[Problem], epochs: int, device: str) -> None:
    """Ours is the whole default call, from the Graph to the audit. Imports are not timed.

    The peer gets the better of one thread and all of them.
    """
    print(f"\nSeconds for {epochs} epochs on {device}.")
    print_header("Graph", "fastfair", "PyTorch Geometric", "Ratio")
    geometric_scores(generate(200), 0, Training(epochs=1), device)
    for problem in problems:
        stop = {"epochs": epochs, "patience": epochs}
        call = partial(problem.classify, 0, device=device, **stop)
        peer = partial(geometric_scores, problem, 0, Training(**stop), device)
        ours = theirs = np.inf
        for threads in (1, torch.get_num_threads()) * 2:  # in turns, so that both meet any noise
            torch.set_num_threads(threads)
            ours, theirs = min(ours, best_seconds(call, 2)), min(theirs, best_seconds(peer, 1))
        ratio = f"{theirs / ours:.1f}x"
        print_row(problem.name, f"{ours:.2f}", f"{theirs:.2f}", ratio)


def main() -> None:
    parts = ["fairness", "later", "match", "speed", "gpu"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--graphs", nargs="+", choices=COLUMNS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--repeats", type=int, default=5, help="splits to average over")
    parser.add_argument("--epochs", type=int, default=200, help="for the timings")
    options = parser.parse_args()

    def problems(usual: tuple[str, ...]) -> list[Problem]:
        return [load(options.data, name) for name in options.graphs or usual]

    if "fairness" in options.parts:
        fairness(problems(GRAPHS), options.repeats, options.methods)
    if "later" in options.parts:
        later(problems(("bail", "credit")), options.repeats)
    if "match" in options.parts:
        match(problems(("pokec_z", "pokec_n", "bail", "credit", "german", "nba")), options.repeats)
    if "speed" in options.parts:
        speed(problems(("bail", "pokec_n_full")), options.epochs, "cpu")
    if "gpu" in options.parts:
        if torch.cuda.is_available():
            speed([generate(1_000_000, degree=20, width=32)], options.epochs, "cuda")
        else:
            print("\nNo GPU: the million-node race was skipped.")


if __name__ == "__main__":
    main()
