"""A trained classifier: what it keeps, how it scores a graph without torch, and its file."""

from dataclasses import dataclass, fields
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from fastfair._base.ids import IdIndex
from fastfair._base.runtime import serial_blas, thread_count
from fastfair.attributes import Attributes, read_again, read_attributes
from fastfair.embedding.model import Embedding
from fastfair.features import Features, Preparation, read_features
from fastfair.filters import Filter, design_filter
from fastfair.gnn.groups import Coding, group_numbers
from fastfair.gnn.matching import Matching
from fastfair.gnn.result import Predictions
from fastfair.graph import Graph, as_graph, undirected_adjacency
from fastfair.io.archive import index_entries, restoring, save_archive, saved_index
from fastfair.io.outputs import PathLike
from fastfair.spectral import SparseProduct, normalized_adjacency

FILTERING = ("filter", "filter_scores")
_PLAIN_FIELDS = ("classes", "method", "design", "codings", "vectors")


class Layers(NamedTuple):
    """The GCN's weights. The last column of `first` is its bias."""

    first: np.ndarray
    second: np.ndarray
    bias: np.ndarray

    def logits(self, step: SparseProduct, inputs: Features, inside: Filter | None) -> np.ndarray:
        """Of every node; `step` is the normalised adjacency, and `inside` filters what it takes."""
        linear, values = self.first[:, :-1].T, inputs.values
        with serial_blas():
            hidden = values @ linear - (0 if inputs.offset is None else inputs.offset @ linear)
            hidden = step @ (hidden if inside is None else inside @ hidden) + self.first[:, -1]
            messages = np.maximum(hidden, 0, out=hidden) @ (self.second - self.second[0]).T
        logits = step @ (messages if inside is None else inside @ messages) + self.bias
        return logits.astype(np.float64)


@dataclass(frozen=True, eq=False, repr=False)
class Classifier:
    """The network that `classify` trained, its features' preparation and its fairness step.

    Attributes:
        classes: The classes, in the order of the scores' columns.
        method: The `method` of `classify`.
    """

    classes: np.ndarray
    method: str
    design: str | None  # how the filter was made, unless it was given
    codings: list[Coding]
    layers: Layers
    preparation: Preparation
    index: IdIndex | None  # the training graph's nodes, if one of the next two has rows for them
    matching: Matching | None
    vectors: np.ndarray | None  # the embedding that stood in for features

    def predict(
        self,
        graph: Any,
        sensitive: Any = None,
        *,
        features: Any = None,
        graph_filter: Filter | None = None,
        threads: int | None = None,
    ) -> Predictions:
        """Score every node of a graph, without training. This does not need torch.

        A node's score follows from its id, its group, and the features and links around it. The
        graph that was trained on gets the scores that it got then.

        Args:
            graph: The new people with the links around them, usually the whole graph as it is now.
            sensitive: As for `classify`; by default the columns with the names that training had.
                The methods "penalty" and "none" do not read it.
            features: As for `classify`; by default the columns that training had.
            graph_filter: If training was given a Filter, one that was designed for this graph.
            threads: By default, every core. The result does not depend on it.
        """
        graph, threads = as_graph(graph), thread_count(threads)
        if self.index is not None and (self.index.sides is None) == graph.bipartite:
            raise ValueError(
                "this graph and the one in training must both be bipartite, or neither"
            )
        adjacency, notes = undirected_adjacency(graph), []
        if self.index is not None and self.vectors is not None:
            if features is not None:
                raise ValueError("this classifier was trained without features, and takes none")
            model = Embedding(self.index, self.vectors).extend(graph, threads=threads)
            features = with_degrees(model.vectors[model.index.rows_of(graph.index)], adjacency)
        elif features is None and not (features := list(self.preparation.columns)):
            raise ValueError("this classifier was trained on a matrix of features: give it one")
        inputs = read_features(graph, features, preparation=self.preparation)
        kinds = {c.name: "groups" if c.edges is None else "continuous" for c in self.codings}
        spec = sensitive if kinds and sensitive is not None else list(kinds)
        attributes = read_again(partial(read_attributes, spec, graph), kinds)
        designed = None
        if self.method in FILTERING:
            if graph_filter is None and self.design is None:
                raise ValueError("training was given a graph filter: give one for this graph too")
            designed = filter_for(graph, attributes, graph_filter or self.design, threads)
        step = SparseProduct(normalized_adjacency(adjacency, True, dtype=np.float32), threads)
        logits = self.layers.logits(step, inputs, designed if self.method == "filter" else None)
        if designed is not None and self.method == "filter_scores":
            logits = filtered_logits(logits, designed)
        if self.index is not None and self.matching is not None:
            groups, rows = group_numbers(attributes, self.codings), self.index.rows_of(graph.index)
            logits, matched = self.matching.follow(logits, groups, rows, graph.ids)
            if left := np.count_nonzero(~matched & attributes.applies):
                notes.append(f"{left:,} nodes were not matched: their group is unknown or new.")
        described = (graph.summary(), *inputs.notes, *notes)
        return Predictions(graph.ids, self.classes, softmax(logits, axis=1), described, graph.sides)

    def save(self, path: PathLike) -> None:
        """Write an .npz file for `load`. If it reveals attributes, only its owner may read it."""
        saved = {name: getattr(self, name) for name in _PLAIN_FIELDS} | self.layers._asdict()
        saved |= vars(self.preparation) | (vars(self.matching) if self.matching else {})
        if self.index is not None:
            saved |= index_entries(self.index)
        save_archive(path, "classifier", saved, private=bool(self.index or self.codings))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` wrote."""
        with restoring(path, "classifier") as saved:

            def record(kind: Any) -> Any:
                return kind(*(saved[field.name] for field in fields(kind)))

            saved["codings"] = [Coding(*coding) for coding in saved["codings"]]
            return cls(
                **{name: saved[name] for name in _PLAIN_FIELDS},
                layers=Layers(*(saved[name] for name in Layers._fields)),
                preparation=record(Preparation),
                index=saved_index(saved) if "sides" in saved else None,
                matching=record(Matching) if saved["method"] == "match" else None,
            )


def with_degrees(vectors: np.ndarray, adjacency: sparse.csr_array) -> np.ndarray:
    """What the links alone say of each node: its vector, and the log of its degree."""
    return np.column_stack([vectors, np.log1p(np.diff(adjacency.indptr))])


def filter_for(graph: Graph, attributes: Attributes, choice: Any, threads: int) -> Filter:
    """The given filter, or one designed by the given method."""
    if isinstance(choice, str):
        return design_filter(graph, attributes, choice, self_loops=True, threads=threads)
    if not isinstance(choice, Filter):
        raise ValueError(f"graph_filter must be a Filter or a method's name, not {choice!r:.60}")
    # A filter that was designed from the bare matrix has the row numbers for ids.
    if not any(np.array_equal(choice.ids, ids) for ids in (graph.ids, np.arange(len(graph)))):
        raise ValueError("the filter was designed for other nodes, or for another order of them")
    return choice


def filtered_logits(logits: np.ndarray, designed: Filter) -> np.ndarray:
    prior = logits.mean(axis=0)  # a filter may remove the constant, which sets the base rates
    return np.asarray(designed @ (logits - prior) + prior)
