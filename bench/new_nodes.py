"""Link AUC and leakage of the vectors that `extend` gives to nodes that training never saw.

    python -m bench.new_nodes --data ../shared/data

A quarter of the nodes arrive after training. One link of each that has several is hidden, for the
link AUC. The probes are the audit's, trained on half of the new nodes and scored on the others.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy import sparse

import fastfair as ff
from bench.tables import print_header, print_row
from fastfair.auditing.utility import largest_component, link_auc

GRAPHS = {"polblogs": "party", "pokec_z": "region", "pokec_n_full": "region"}
PROBES = ("linear", "rbf", "trees", "neighbors")
BATCHES = 5


def split(adjacency, groups, rng):
    """The graph with its old nodes first, less the hidden links; those; the count of old nodes."""
    old = np.flatnonzero(rng.random(len(groups)) > 0.25)
    old = old[largest_component(adjacency[old][:, old])]
    new = rng.permutation(np.setdiff1d(adjacency[old].indices, old))
    order = np.append(old, new)
    adjacency = adjacency[order][:, order]
    to_old = adjacency[len(old) :, : len(old)]
    degrees = np.diff(to_old.indptr)
    asked = np.flatnonzero(degrees > 1)
    partners = to_old.indices[to_old.indptr[asked] + rng.integers(degrees[asked])]
    hidden = np.column_stack([len(old) + asked, partners])
    gone = sparse.csr_array((np.ones(len(hidden)), hidden.T), adjacency.shape)
    return sparse.csr_array(adjacency - gone - gone.T), groups[order], hidden, len(old)


def methods(adjacency, groups, old):
    """Ways to get vectors for all the nodes, by name."""
    model = ff.embed(adjacency[:old, :old], groups[:old])
    unknown = np.where(np.arange(len(groups)) < old, groups, None)

    def in_batches():
        grown = model
        for end in np.linspace(old, len(groups), BATCHES + 1, dtype=int)[1:]:
            grown = grown.extend(adjacency[:end, :end], groups[:end])
        return grown

    return {
        "mean of neighbours": lambda: ff.Embedding(model.ids, model.vectors).extend(adjacency),
        "`extend`": lambda: model.extend(adjacency, groups),
        "new groups unknown": lambda: model.extend(adjacency, unknown),
        f"in {BATCHES} batches": in_batches,
        "retraining": lambda: ff.embed(adjacency, groups),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--graphs", nargs="+", default=list(GRAPHS), choices=list(GRAPHS))
    arguments = parser.parse_args()
    print_header("Graph", "Method", "Linear", "RBF", "Trees", "10-NN", "Link AUC", "CPU seconds")
    for name in arguments.graphs:
        graph = ff.Graph(arguments.data / name / "edges.csv", arguments.data / name / "nodes.csv")
        groups = np.unique(graph.column(GRAPHS[name]), return_inverse=True)[1]
        adjacency, groups, hidden, old = split(graph.adjacency, groups, np.random.default_rng(1))
        for method, run in methods(adjacency, groups, old).items():
            start = time.process_time()
            vectors = run().vectors
            seconds = time.process_time() - start
            probes = ff.audit(vectors[old:], groups[old:]).attributes[0].probes
            aucs = (f"{probes[probe].overall.auc:.2f}" for probe in PROBES)
            link = link_auc(vectors, hidden)
            print_row(name, method, *aucs, f"{link:.3f}", f"{seconds:.2f}")


if __name__ == "__main__":
    main()
