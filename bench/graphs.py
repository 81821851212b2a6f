"""The graphs of the race: real ones from a data folder, and generated ones of several shapes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

import fastfair as ff
from fastfair.auditing.utility import hold_out_edges
from fastfair.synthetic import planted_graph

# The column that holds each real graph's labels.
REAL = {
    "cora": "label",
    "lastfm_asia": "country",
    "blogcatalog": "labels",
    "pubmed": "label",
    "facebook_pages": "page_type",
    "polblogs": "party",
    "pokec_z": "region",
    "pokec_n": "region",
    "german": "GoodCustomer",
    "nba": "country",
    "bail": "RECID",
    "credit": "NoDefaultNextMonth",
    "pokec_n_full": "region",
    "facebook_ego": "gender",
    "rice": "year",
    "vassar": "year",
}
# The defaults are chosen on these graphs alone. The others are reported apart.
TUNING = (
    *("cora", "lastfm_asia", "blogcatalog", "polblogs", "pokec_z", "german", "bail", "rice"),
    *("dense", "grid", "hubs", "directed", "portals"),
)
Labelled = tuple[sparse.csr_array, np.ndarray]


def power_law(nodes: int, **shape: float) -> Labelled:
    graph = planted_graph(nodes, **{"communities": 50, "cohesion": 0.5, "seed": 1, **shape})
    return graph.adjacency, graph.communities


def grid(side: int = 150) -> Labelled:
    line = sparse.diags_array([np.ones(side - 1)] * 2, offsets=[1, -1])
    row, column = np.divmod(np.arange(side**2), side)
    return sparse.csr_array(sparse.kronsum(line, line)), row * 5 // side * 5 + column * 5 // side


def weighted() -> Labelled:
    """Few links stay inside a community, but those that do tend to be heavier."""
    adjacency, labels = power_law(20_000, cohesion=0.3)
    upper = sparse.triu(adjacency, format="coo")
    inside = labels[upper.row] == labels[upper.col]
    upper.data = np.random.default_rng(0).lognormal(inside.astype(float))
    return sparse.csr_array(upper + upper.T), labels


def directed() -> Labelled:
    adjacency, labels = power_law(20_000)
    adjacency.data *= np.random.default_rng(0).random(adjacency.nnz) < 0.55
    adjacency.eliminate_zeros()
    return adjacency, labels


def bipartite() -> Labelled:
    adjacency, labels = power_law(20_000, degree=40)
    ratings = adjacency[:15_000][:, 15_000:]
    return sparse.block_array([[None, ratings], [ratings.T, None]], format="csr"), labels


def portals(pages: int = 10_000, hubs: int = 1000, count: int = 300) -> Labelled:
    """Like an encyclopedia: the pages of a portal link to the same hubs, and seldom to each other.

    A page's label is its portal's, and a hub's is its rank by degree, so links cross classes.
    """
    rng = np.random.default_rng(0)
    sizes, fame = (
        weight / weight.sum() for weight in (1 / np.arange(3, n + 3) for n in (count, hubs))
    )
    portal = rng.choice(count, pages, p=sizes)
    lists = sparse.csr_array(rng.random((count, hubs)) < fame * rng.uniform(3, 30, (count, 1)))
    links = lists[portal].astype(np.float32)
    links.data *= rng.random(links.nnz) < 0.7
    links.eliminate_zeros()
    stray = sparse.random_array((pages, pages), density=1 / pages, rng=rng) > 0
    upper = sparse.block_array([[stray, links], [None, sparse.csr_array((hubs, hubs))]])
    adjacency = sparse.csr_array((upper + upper.T) > 0).astype(np.float32)
    ranks = np.argsort(np.argsort(links.sum(axis=0), kind="stable")) * 5 // hubs
    return adjacency, np.r_[rng.integers(5, size=count)[portal], ranks]


GENERATED: dict[str, Callable[[], Labelled]] = {
    "dense": partial(power_law, 20_000, degree=70, cohesion=0.25),
    "grid": grid,
    "hubs": partial(power_law, 20_000, degree=8, exponent=2.05),
    "weighted": weighted,
    "directed": directed,
    "bipartite": bipartite,
    "portals": portals,
    "100k": partial(power_law, 100_000),
    "1m": partial(power_law, 1_000_000),
}


def real_graph(data: Path, name: str) -> ff.Graph:
    """From a folder that is laid out as in docs/reference/benchmark-data.md."""
    return ff.Graph(data / name / "edges.csv", data / name / "nodes.csv")


def _real(data: Path, name: str) -> Labelled:
    graph = real_graph(data, name)
    words = [str(labels).split() for labels in graph.column(REAL[name])]
    classes = sorted({word for labels in words for word in labels} - {"None", "nan"})
    return graph.adjacency, np.array([[word in labels for word in classes] for labels in words])


@dataclass(frozen=True)
class Course:
    """The largest component of a graph, less a tenth of its edges."""

    training: sparse.csr_array
    held_out: np.ndarray
    labels: np.ndarray

    @property
    def groups(self) -> np.ndarray:
        """An attribute to remove, tied to the links: whether a node's first class is an odd one."""
        return (self.labels.argmax(axis=1) if self.labels.ndim == 2 else self.labels) % 2


def course(name: str, data: Path) -> Course:
    adjacency, labels = GENERATED[name]() if name in GENERATED else _real(data, name)
    _, component = csgraph.connected_components(adjacency, directed=False)
    kept = np.flatnonzero(component == np.bincount(component).argmax())
    return Course(*hold_out_edges(adjacency[kept][:, kept].astype(np.float32)), labels[kept])
