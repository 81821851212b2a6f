"""embed(features=): its F1 beside the obvious alternatives, and its time beside a plain run.

python -m bench.features --data FOLDER [--parts quality linkless speed] [--graphs ...]
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import normalize, scale
from sklearn.svm import SVC

import fastfair as ff
from bench.graphs import real_graph
from bench.quality import node_f1
from bench.tables import print_header, print_row
from bench.timing import best_seconds
from fastfair.spectral import normalized_adjacency
from fastfair.synthetic import planted_graph

LABELS = {"facebook_pages": "page_type", "facebook_ego": "gender", "cora": "label", "bail": "RECID"}
SENSITIVE = {"facebook_pages": ("page_type", "government"), "bail": ("WHITE", 1)}
Featured = tuple[sparse.csr_array, np.ndarray, Any]  # the adjacency, the labels and the features


def crossing_graph(nodes: int = 6000) -> Featured:
    """Five classes that show in noisy features, and random links that never stay inside one."""
    rng = np.random.default_rng(0)
    labels, ends = rng.integers(5, size=nodes), rng.integers(nodes, size=(2, 6 * nodes))
    ends = ends[:, labels[ends[0]] != labels[ends[1]]]
    links = sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), (nodes, nodes))
    features = 0.3 * rng.normal(size=(5, 50))[labels] + rng.normal(size=(nodes, 50))
    return ((links + links.T) > 0).astype(np.float32), labels, features


def load(data: Path, name: str) -> Featured:
    if name == "crossing":
        return crossing_graph()
    graph = real_graph(data, name)
    labels = np.unique(graph.column(LABELS[name]).astype(str), return_inverse=True)[1]
    if name != "bail":
        return graph.adjacency, labels, sparse.load_npz(data / name / "features.npz")
    columns = [c for c in graph.column_names if c not in ("node", "RECID", "WHITE")]
    return graph.adjacency, labels, np.column_stack([graph.column(c) for c in columns])


def quality(graphs: dict[str, Featured]) -> None:
    """Useless features are noise, and the real ones in a shuffled order."""
    joins = ("Links + features", "Links + smoothed")
    print_header("Graph", "Links", "Features", *joins, "`features=`", "Noise", "Shuffled")
    for name, (adjacency, labels, x) in graphs.items():
        rng, links = np.random.default_rng(0), ff.embed(adjacency).vectors
        own = TruncatedSVD(128, random_state=0).fit_transform(x) if sparse.issparse(x) else scale(x)
        own -= own.mean(axis=0)
        step = normalized_adjacency(adjacency, self_loops=True)
        rivals = [np.hstack([links, normalize(view)]) for view in (own, step @ (step @ own))]
        useless = rng.normal(size=(len(labels), 64)), x[rng.permutation(len(labels))]
        ours = [ff.embed(adjacency, features=given).vectors for given in (x, *useless)]
        print_row(name, *(f"{node_f1(v, labels):.3f}" for v in (links, own, *rivals, *ours)))


def linkless(graphs: dict[str, Featured], data: Path) -> None:
    """A tenth of the nodes lose their links. The attacker compares those rows alone."""
    print_header("Graph", "`erase`", "Attack", "F1 without links", "F1 with links")
    for name, (column, value) in SENSITIVE.items():
        adjacency, labels, x = graphs.get(name) or load(data, name)
        groups = real_graph(data, name).column(column) == value
        lone = np.random.default_rng(0).random(len(labels)) < 0.1
        keep = sparse.diags_array(~lone * 1.0)
        for erase in "linear", "distribution":
            rows = ff.embed(keep @ adjacency @ keep, groups, features=x, erase=erase).vectors
            attack = cross_val_score(SVC(), rows[lone], groups[lone], scoring="roc_auc").mean()
            figures = attack, *(node_f1(rows[part], labels[part]) for part in (lone, ~lone))
            print_row(name, erase, *(f"{figure:.3f}" for figure in figures))


def speed(graphs: dict[str, Featured]) -> None:
    adjacency, _, communities = planted_graph(200_000)
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(200_000), 15)
    words = (500 * communities[rows] + rng.geometric(0.001, len(rows))) % 5000
    generated = adjacency, communities, sparse.csr_array((np.ones(len(rows)), (rows, words)))
    print_header("Graph", "Features", "Plain, s", "With features, s", "Ratio")
    for name, (adjacency, _, x) in (graphs | {"200,000 nodes": generated}).items():
        graph = ff.Graph(adjacency)
        calls = [partial(ff.embed, graph, features=given) for given in (None, x)]
        rounds = range(3 if len(graph) > 100_000 else 15)  # in turns, so that both meet any noise
        plain, joined = np.min([[best_seconds(call, 1) for call in calls] for _ in rounds], axis=0)
        print_row(name, f"{x.shape[1]:,}", f"{plain:.3f}", f"{joined:.3f}", f"{joined / plain:.2f}")


def main() -> None:
    parts, names = ["quality", "linkless", "speed"], [*LABELS, "crossing"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--graphs", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    graphs = {name: load(options.data, name) for name in options.graphs}
    runs = {"quality": quality, "linkless": partial(linkless, data=options.data), "speed": speed}
    for part in options.parts:
        runs[part](graphs)


if __name__ == "__main__":
    main()
