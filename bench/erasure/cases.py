"""Graphs with an attribute and a tenth of their edges held out, and what erasure costs on them."""

from functools import cached_property
from pathlib import Path

import numpy as np

import fastfair as ff
from bench.graphs import real_graph
from bench.quality import node_f1, recall_at_k
from fastfair.attributes import read_attributes
from fastfair.auditing.utility import hold_out_edges, link_auc

# The folder, the attribute (None for a random half) and the columns of labels.
GRAPHS = {
    "polblogs": ("polblogs", "party", ()),
    "pokec_z": ("pokec_z", "region", ()),
    "pokec_n": ("pokec_n", "region", ()),
    "german": ("german", "Gender", ()),
    "rice by junior": ("rice", "junior", ()),
    "rice by gender": ("rice", "gender", ("year", "dorm")),
    "lastfm_asia by a random half": ("lastfm_asia", None, ("country",)),
    "pokec_n_full": ("pokec_n_full", "region", ()),
}
MOST_HELD = 10_000


class Case:
    def __init__(self, name: str, data: Path, seed: int) -> None:
        folder, column, self.labels = GRAPHS[name]
        self.name, self.seed = name, seed
        self.graph = real_graph(data, folder)
        random = np.random.default_rng([seed, 1])
        self.groups = self.codes(column) if column else random.integers(2, size=len(self.graph))
        self.training, held = hold_out_edges(self.graph.adjacency, seed=seed)
        self.held = random.permutation(held)[:MOST_HELD]

    def codes(self, column: str) -> np.ndarray:
        return read_attributes(column, self.graph, kinds="groups")[0].values

    def embed(self, hidden: np.ndarray | None = None, **settings: object) -> np.ndarray:
        """With the attribute erased, and withheld where `hidden` is true."""
        unknown = (self.groups < 0) | (False if hidden is None else hidden)
        sensitive = np.where(unknown, np.nan, self.groups)
        return ff.embed(self.training, sensitive, seed=self.seed, **settings).vectors

    @cached_property
    def plain(self) -> np.ndarray:
        return ff.embed(self.training, seed=self.seed).vectors

    @cached_property
    def linear(self) -> dict[str, float]:
        return self.utility(self.embed(erase="linear"))

    def utility(self, vectors: np.ndarray) -> dict[str, float]:
        larger, smaller = np.argsort(-np.bincount(self.groups[self.groups >= 0]))
        inside = [self.held[(self.groups[self.held] == g).all(axis=1)] for g in (larger, smaller)]
        return {
            "link AUC": link_auc(vectors, self.held),
            "recall": recall_at_k(vectors, self.held, self.training),
            "larger group": link_auc(vectors, inside[0]),
            "smaller group": link_auc(vectors, inside[1]),
            **{f"F1, {label}": node_f1(vectors, self.codes(label)) for label in self.labels},
        }

    def price(self, vectors: np.ndarray) -> dict[str, float]:
        """Against linear erasure: the share of recall that is kept, and the change in the rest."""
        now = self.utility(vectors)
        changes = {name: now[name] - before for name, before in self.linear.items()}
        return changes | {"recall": now["recall"] / self.linear["recall"]}
