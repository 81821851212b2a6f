"""The node classification problems that bench.gnn and bench.papers.filters share."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import fastfair as ff
from bench.graphs import real_graph
from fastfair.attributes import read_attributes
from fastfair.auditing.predictions import Outcomes
from fastfair.gnn.result import Audit, audit_scores
from fastfair.synthetic import planted_graph

# Label, sensitive attribute, and the columns that are by convention not features.
COLUMNS = {
    "pokec_z": ("label", "region", ()),
    "pokec_n": ("label", "region", ("full_node",)),
    "pokec_n_full": ("label", "region", ("field",)),
    "bail": ("RECID", "WHITE", ()),
    "bail_no_time": ("RECID", "WHITE", ("TIME",)),
    "credit": ("NoDefaultNextMonth", "Age", ("Single",)),
    "german": ("GoodCustomer", "Gender", ("PurposeOfLoan", "OtherLoansAtStore")),
    "nba": ("SALARY", "country", ("user_id",)),
}
_COMPONENTS = 16


@dataclass(frozen=True)
class Problem:
    """Labels are 0, 1 or -1 (unknown), groups 0 or 1. The attribute is not a feature."""

    name: str
    graph: ff.Graph
    labels: np.ndarray
    groups: np.ndarray
    features: np.ndarray

    def split(self, seed: int) -> list[np.ndarray]:
        """The labelled rows as 40% train, 30% validation and 30% test."""
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(self.labels >= 0))
        return np.split(rows, [int(0.4 * len(rows)), int(0.7 * len(rows))])

    def classify(self, seed: int, **options):
        train, validation, _ = self.split(seed)
        return ff.classify(
            self.graph,
            self.labels,
            self.groups,
            features=self.features,
            train=train,
            validation=validation,
            seed=seed,
            **options,
        )

    def audit(self, scores: np.ndarray, rows: np.ndarray) -> Audit:
        outcomes = Outcomes(rows, scores[rows], self.labels[rows], ["0", "1"], positive=1)
        return audit_scores(outcomes, read_attributes(self.groups, len(self.groups)))


def load(data: Path, name: str) -> Problem:
    label, sensitive, dropped = COLUMNS[name]
    graph = real_graph(data, name.removesuffix("_no_time"))
    unused = ("node", label, sensitive, *dropped)
    columns = [graph.column(column) for column in graph.column_names if column not in unused]
    if name.startswith("pokec"):  # the poster's profile features are not in this copy of the data
        vectors = ff.embed(graph, seed=0).vectors
        vectors = vectors - vectors.mean(axis=0)
        axes = np.linalg.eigh(vectors.T @ vectors)[1][:, -_COMPONENTS:]
        columns += [vectors @ axes, np.log1p(np.diff(graph.adjacency.indptr))]
    labels, groups = (graph.column(column).astype(np.int64) for column in (label, sensitive))
    return Problem(name, graph, labels, groups, np.column_stack(columns).astype(np.float32))


def generate(nodes: int, *, degree: float = 12, width: int = 8, seed: int = 0) -> Problem:
    """Labels that follow the communities and lean to one group; noisy features that show both."""
    adjacency, groups, communities = planted_graph(nodes, degree=degree, communities=2, seed=seed)
    rng = np.random.default_rng([seed, 1])
    labels = (communities + 0.6 * groups + rng.normal(0, 0.4, nodes) > 0.8).astype(np.int64)
    features = rng.standard_normal((nodes, width), np.float32)
    features[:, 0::2] += 0.4 * communities[:, None]
    features[:, 1::2] += 0.6 * groups[:, None]
    return Problem("generated", ff.Graph(adjacency), labels, groups.astype(np.int64), features)


def figures(audit: Audit) -> dict[str, float]:
    """An audit in percentage points."""
    assert audit.opportunity is not None
    values = {
        "accuracy": audit.accuracy,
        "majority": audit.majority,
        "balanced": audit.balanced_accuracy,
        "AUC": audit.auc,
        "parity": audit.parity.value,
        "parity noise": audit.parity.shuffled,
        "opportunity": audit.opportunity.value,
        "opportunity noise": audit.opportunity.shuffled,
    }
    return {name: 100 * value for name, value in values.items()}
