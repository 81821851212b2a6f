"""The audit's time against embedding, its probes against stock classifiers, and its verdicts.

python -m bench.audit speed [--nodes 1000000]
python -m bench.audit probes --data ../shared/data
python -m bench.audit verdicts
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np

import fastfair as ff
from bench.tables import print_header, print_row
from fastfair.attributes import read_attributes
from fastfair.synthetic import planted_graph

GRAPHS = {"polblogs": "party", "german": "Gender", "pokec_n": "region"}


def speed(options: argparse.Namespace) -> None:
    adjacency, groups, _ = planted_graph(options.nodes)
    started = time.perf_counter()
    model = ff.embed(adjacency, groups, erase="linear")  # the quicker kind, so the harder test
    embedded = time.perf_counter()
    report = ff.audit(model, groups)
    embedding, auditing = embedded - started, time.perf_counter() - embedded
    print(report)
    print(f"\nembed {embedding:.1f} s, audit {auditing:.1f} s: {auditing / embedding:.2f} of it")


def probes(options: argparse.Namespace) -> None:
    """Each cell is the audit's probe, then scikit-learn's usual classifier at its defaults."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.preprocessing import scale
    from sklearn.svm import SVC

    stock = {
        "linear": LogisticRegression(max_iter=1000),
        "rbf": SVC(),
        "trees": HistGradientBoostingClassifier(),
        "neighbors": KNeighborsClassifier(10),
    }
    halves = StratifiedShuffleSplit(2, test_size=0.5, random_state=0)
    print_header("Graph", "erase", "Verdict", *stock)
    for name, column in GRAPHS.items():
        graph = ff.Graph(options.data / name / "edges.csv", options.data / name / "nodes.csv")
        groups = read_attributes(column, graph)[0].values
        for erase in ("linear", "distribution"):
            model = ff.embed(graph, column, erase=erase)
            report = ff.audit(model, groups)
            scaled, cells = scale(model.vectors.astype(float)), []
            for probe, classifier in stock.items():
                theirs = cross_val_score(classifier, scaled, groups, cv=halves, scoring="roc_auc")
                ours = report.attributes[0].probes[probe].overall.auc
                cells.append(f"{ours:.2f} / {theirs.mean():.2f}")
            print_row(name, erase, report.verdict, *cells)


def verdicts(options: argparse.Namespace) -> None:
    """Gaussian vectors of 1,000 nodes, shifted so that the best possible attack has a known AUC."""
    from scipy.special import ndtri

    groups = np.arange(1000) % 2
    outcomes = ("pass", "inconclusive", "fail")
    print_header("AUC of the best possible attack", *outcomes)
    for best in (0.5, 0.65, 0.75):
        counts: Counter[str] = Counter()
        for seed in range(options.repeats):
            vectors = np.random.default_rng(seed).normal(size=(1000, 8))
            vectors[:, 0] += np.sqrt(2) * ndtri(best) * groups
            counts[ff.audit(vectors, groups, seed=seed).verdict] += 1
        print_row(f"{best:.2f}", *(counts[outcome] for outcome in outcomes))


if __name__ == "__main__":
    parts = {"speed": speed, "probes": probes, "verdicts": verdicts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=20)
    options = parser.parse_args()
    parts[options.part](options)
