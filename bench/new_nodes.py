"""Link AUC and leakage of the vectors that `extend` gives to nodes that training never saw.

    python -m bench.new_nodes --data DATA

A quarter of the nodes arrive after training, of which up to 500 are judged. One link of each that
has several is hidden, for the link AUC. Each batch is added to the trained model on its own. The
figures are means over four random choices of the new nodes.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import fastfair as ff
from bench.tables import print_header, print_row
from bench.updates import probe_aucs, read, strongest
from fastfair.auditing.utility import link_auc

GRAPHS = {"polblogs": "party", "pokec_z": "region", "german": "Gender"}
MOST_NEW = 500
REPEATS = 4


def split(adjacency, groups, rng):
    """The graph with its old nodes first, less the hidden links; those; the count of old nodes."""
    old = np.flatnonzero(rng.random(len(groups)) > 0.25)
    parts = csgraph.connected_components(adjacency[old][:, old])[1]
    old = old[parts == np.bincount(parts).argmax()]
    new = rng.permutation(np.setdiff1d(adjacency[old].indices, old))[:MOST_NEW]
    order = np.append(old, new)
    adjacency = adjacency[order][:, order]
    to_old = adjacency[len(old) :, : len(old)]
    degrees = np.diff(to_old.indptr)
    asked = np.flatnonzero(degrees > 1)
    partners = to_old.indices[to_old.indptr[asked] + rng.integers(degrees[asked])]
    hidden = np.column_stack([len(old) + asked, partners])
    gone = sparse.csr_array((np.ones(len(hidden)), hidden.T), adjacency.shape)
    return sparse.csr_array(adjacency - gone - gone.T), groups[order], hidden, len(old)


def in_batches(model, adjacency, groups, size):
    """The model's rows, and those that the other nodes get if they come `size` at a time."""
    rows, new = [model.vectors], np.arange(len(model), len(groups))
    for batch in np.array_split(new, len(new) // size):
        kept = np.append(np.arange(len(model)), batch)
        rows.append(model.extend(adjacency[kept][:, kept], groups[kept]).vectors[len(model) :])
    return np.concatenate(rows)


def methods(adjacency, groups, old):
    """Yields ways to get rows for all the nodes, by name."""
    model = ff.embed(adjacency[:old, :old], groups[:old])
    yield "mean of neighbours", ff.Embedding(model.ids, model.vectors).extend(adjacency).vectors
    for name, size in ("all at once", len(groups) - old), ("100 at a time", 100), ("one by one", 1):
        yield name, in_batches(model, adjacency, groups, size)
    unknown = np.where(np.arange(len(groups)) < old, groups, None)
    yield "all at once, groups unknown", model.extend(adjacency, unknown).vectors
    yield "fresh run", ff.embed(adjacency, groups).vectors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--graphs", nargs="+", default=list(GRAPHS), choices=list(GRAPHS))
    arguments = parser.parse_args()
    print_header("Graph", "Method", "Probes", "Nearest old row", "Link AUC")
    for name in arguments.graphs:
        whole, figures = read(arguments.data, name, GRAPHS[name]), {}
        for seed in range(REPEATS):
            adjacency, groups, hidden, old = split(*whole, np.random.default_rng(seed))
            for method, rows in methods(adjacency, groups, old):
                copied = KNeighborsClassifier(1).fit(rows[:old], groups[:old]).predict(rows[old:])
                aucs = probe_aucs(rows[old:], groups[old:]), roc_auc_score(groups[old:], copied)
                figures.setdefault(method, []).append((*aucs, link_auc(rows, hidden)))
        for method, repeats in figures.items():
            probes, nearest, links = zip(*repeats, strict=True)
            print_row(name, method, strongest(probes), strongest(nearest), f"{np.mean(links):.3f}")


if __name__ == "__main__":
    main()
