"""Train a GraphSAGE-style network on sampled mini-batches, with and without the MONET unit.

With PyTorch Geometric's NeighborLoader, `nodes` below is `batch.n_id[: batch.batch_size]`.
"""

import numpy as np
import torch

from fastfair.nn import MONET
from fastfair.synthetic import planted_graph

NODES, TRAINING, FANOUT = 6000, 4000, 5

adjacency, groups, communities = planted_graph(NODES, communities=2)
rng = np.random.default_rng(1)
labels = torch.tensor(communities + 0.6 * groups + rng.normal(0, 0.4, NODES) > 0.8).long()
x = torch.tensor(np.column_stack([communities, groups]) + rng.normal(0, 1, (NODES, 2))).float()


def sampled_inputs(nodes):
    """Each node's features, beside the mean of a few sampled neighbours' features."""
    first, last = adjacency.indptr[nodes, None], adjacency.indptr[nodes + 1, None]
    neighbours = adjacency.indices[rng.integers(first, last, (len(nodes), FANOUT))]
    return torch.cat([x[nodes], x[neighbours].mean(1)], 1)


class Model(torch.nn.Module):
    def __init__(self, strength):
        super().__init__()
        self.first, self.last = torch.nn.Linear(4, 16), torch.nn.Linear(16, 2)
        self.monet = MONET(groups, strength=strength)

    def forward(self, nodes):
        return self.last(self.monet(self.first(sampled_inputs(nodes)).relu(), nodes=nodes))


results = {}
for name, strength in ("plain", 0), ("with MONET", 1):
    torch.manual_seed(0)
    model = Model(strength)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(5):
        for nodes in np.array_split(rng.permutation(TRAINING), 16):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(nodes), labels[nodes]).backward()
            optimizer.step()

    model.eval()  # from here on, the unit treats a node alike in any batch
    test = np.arange(TRAINING, NODES)
    decided = model(test).argmax(1).numpy()
    gap = abs(decided[groups[test] == 0].mean() - decided[groups[test] == 1].mean())
    results[name] = {"accuracy": np.mean(decided == labels[test].numpy()), "gap": gap}
    print(f"{name}: accuracy {results[name]['accuracy']:.0%}, parity gap {gap:.0%}")
