"""The result of embedding a graph: its vectors, what was removed from them, and their file."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastfair._base.ids import SIDES, IdIndex
from fastfair.attributes import Attributes, Kinds, read_attributes
from fastfair.embedding.alignment import Rows, rows_in_graph
from fastfair.embedding.metadata import metadata_vectors
from fastfair.embedding.node_vectors import NodeVectors
from fastfair.io.archive import index_entries, restoring, save_archive, saved_index
from fastfair.io.outputs import PathLike
from fastfair.io.values import UNNAMED

if TYPE_CHECKING:
    from fastfair.embedding.updating import Update

_SAVED = ("vectors", "isolated", "attribute_columns", "settings", "notes")
_LEAKS = (
    "This model leaks: the erasure of fastfair 0.1.0 left each row's group readable. It must be "
    "made again with embed, and so must everything that was exported from it."
)


class Embedding(NodeVectors):
    """Node vectors, as `embed`, `train` and `load` return them.

    `model[id]` is one node's vector and `model[[id, ...]]` a matrix of several. In a bipartite
    graph, an id that stands on both sides is written as a pair such as `("target", 7)`.

    Attributes:
        isolated: True for the nodes without edges. Their vectors are zero, whatever their group.
        importance: The metadata importance matrix Sigma_T, or None without attributes. Entry
            (a, b) is what the attribute columns a and b of two nodes add to their affinity.
        attribute_columns: The names of the rows and columns of `importance`.
        removed: The names of the attributes that were removed, and that updates must remove too;
            None if they were modelled and left in.
        settings: The settings that the model was trained with.
        turnover: The share of the nodes and links that `update` and `extend` have found changed,
            added up since training.
    """

    def __init__(
        self,
        ids: Any,
        vectors: np.ndarray,
        *,
        isolated: np.ndarray | None = None,
        sides: np.ndarray | None = None,
        side_names: Sequence[str] = SIDES,
        importance: np.ndarray | None = None,
        attribute_columns: Sequence[str] = (),
        transforms: tuple[np.ndarray, np.ndarray] | None = None,
        removed: Sequence[str] | None = (),
        settings: Mapping[str, Any] | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        index = ids if isinstance(ids, IdIndex) else IdIndex(ids, sides, side_names)
        super().__init__(index, vectors)
        self.isolated = np.asarray(~self.vectors.any(1) if isolated is None else isolated, bool)
        if self.isolated.shape != self.ids.shape:
            raise ValueError(f"isolated has shape {self.isolated.shape} for {len(self):,} nodes")
        self.importance = importance
        self.attribute_columns = tuple(attribute_columns)
        self.transforms = transforms
        self.removed = None if removed is None else tuple(removed)
        self.settings = dict(settings or {})
        self.notes = tuple(notes)
        self.turnover = 0.0
        self.update_notes: tuple[str, ...] = ()

    def summary(self) -> str:
        """What was read and removed in training, and what the last update changed."""
        size = f"{len(self):,} vectors of {self.dim:,} dimensions"
        lines = [*self.notes]
        if lines and self.update_notes:
            lines = ["As trained:", *lines, "Last update:"]
        return "\n".join([*lines, *self.update_notes, size])

    def metadata_vectors(
        self,
        sensitive: Any,
        covariates: Any = None,
        *,
        graph: Any = None,
        nodes: Any = None,
        kinds: Kinds = None,
    ) -> np.ndarray:
        """The MONET paper's metadata embeddings Z = M (T1 + T2), with a row for each node.

        Z encodes the attributes, so the model does not keep it. Give them again as `embed` was
        given them, with the `graph` or the `nodes` table if they are column names. An unknown
        value, or a group too small to have been modelled on its own, adds nothing to its row.
        """
        if self.transforms is None:
            raise ValueError("this model was trained without attributes")
        source, rows = (
            (self.index, slice(None)) if graph is None else rows_in_graph(self.index, graph)
        )
        if isinstance(rows, np.ndarray) and np.any(rows < 0):
            raise ValueError("the graph lacks some of the model's nodes")
        removed, kept = (
            read_attributes(spec, source, kinds=kinds, nodes=nodes).take(rows)
            for spec in (sensitive, covariates)
        )
        by_column = dict(zip(self.attribute_columns, np.add(*self.transforms), strict=True))
        vectors = metadata_vectors(removed, kept, self.settings.get("center", True), by_column)
        return np.where(self.isolated[:, None], 0, vectors).astype(np.float32)

    def extend(
        self, graph: Any, sensitive: Any = None, *, kinds: Kinds = None, threads: int | None = None
    ) -> "Embedding":
        """A model with the same rows, followed by one for each node of `graph` that is new.

        New vectors come from the nodes' links, without retraining. A new node with no path to an
        old one is isolated.

        Args:
            graph: The whole graph as it is now, or anything that `Graph` takes. Without
                `sensitive`, the new edges alone will do.
            sensitive: What to remove from the new vectors, given as for `embed`. It is required if
                the model had something removed. New nodes' values may be unknown.
            kinds: As for `embed`.
            threads: By default, every core. The result does not depend on it.
        """
        return self._with(self._update(graph, sensitive, kinds, threads).extended())

    def update(
        self,
        graph: Any,
        sensitive: Any = None,
        *,
        previous: Any = None,
        kinds: Kinds = None,
        threads: int | None = None,
    ) -> "Embedding":
        """A model for today's graph in the same space, with a row for each node in its order.

        New nodes get rows, deleted ones lose them, and old rows follow their changed links. If the
        model hides an attribute, few rows move, so that releases side by side say little of it.

        Args:
            graph: The whole graph as it is now, or anything that `Graph` takes.
            sensitive: As for `extend`.
            previous: The graph for which this model was made or last updated. Without it, only
                rows that have come to lie far from their neighbours can move, and no dealt row.
            kinds: As for `embed`.
            threads: By default, every core. The result does not depend on it.
        """
        return self._with(self._update(graph, sensitive, kinds, threads).updated(previous))

    def _update(self, graph: Any, sensitive: Any, kinds: Kinds, threads: int | None) -> "Update":
        # Here, so that a program that only reads a model does not import the erasure.
        from fastfair.embedding.updating import Update

        rows = Rows(self.index, self.vectors, self.isolated, self.turnover, self.update_notes)
        return Update(rows, self.settings, self.removed, graph, sensitive, kinds, threads)

    def _with(self, rows: Rows) -> "Embedding":
        model = copy(self)
        NodeVectors.__init__(model, rows.index, rows.vectors)
        model.isolated, model.turnover = rows.isolated, rows.turnover
        model.update_notes = rows.notes
        if self.linkless is not None:  # a new node has the row -1, and was placed by its links
            model.linkless = np.append(self.linkless, False)[self.index.rows_of(rows.index)]
        return model

    def _after_erasure(
        self, vectors: np.ndarray, attributes: Attributes, strength: float, notes: Sequence[str]
    ) -> "Embedding":
        """This model with the vectors that `erase` made of it, so that `extend` erases too."""
        model = copy(self)
        model.vectors, model.notes = vectors, (*self.notes, *notes)
        if not strength:
            return model
        model.importance = model.transforms = None
        model.linkless = None if strength == 1 else self.linkless
        names, earlier = [attribute.name for attribute in attributes], self.removed or ()
        others = [name for name in earlier if name not in names]
        # An array has no name, and may be the attribute that was removed before.
        unnamed = any(name.startswith(UNNAMED) for name in (*names, *earlier))
        model.attribute_columns, model.removed = (), tuple(names if unnamed else names + others)
        model.settings = self.settings | {"erase": "distribution", "strength": strength}
        kept = [note for note in model.notes if "nothing was removed" not in note]
        if strength == 1 and not others:
            kept = [note for note in kept if note != _LEAKS]
        model.notes = tuple(kept)
        return model

    def save(self, path: PathLike) -> None:
        """Write a model file for `load`. It holds no node's attribute value."""
        names = (*_SAVED, "importance", "removed", "linkless", "turnover", "update_notes")
        entries = {name: getattr(self, name) for name in names} | index_entries(self.index)
        entries |= dict(zip(("T1", "T2"), self.transforms or (), strict=False))
        save_archive(path, "embedding", entries)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` wrote."""
        with restoring(path, "embedding") as saved:
            vectors = saved["vectors"]
            if not np.isfinite([vectors.min(initial=0), vectors.max(initial=0)]).all():
                raise ValueError("its vectors hold NaN or infinity")
            model = cls(
                saved_index(saved),
                importance=saved.get("importance"),
                transforms=(saved["T1"], saved["T2"]) if "T1" in saved else None,
                removed=saved["removed"] if "removed" in saved else _removed_by_notes(saved),
                **{name: saved[name] for name in _SAVED},
            )
            model.linkless = saved.get("linkless")
            model.turnover = float(saved.get("turnover", 0))
            model.update_notes = tuple(saved.get("update_notes", ()))
        was_erased = model.removed and model.settings.get("erase") == "distribution"
        if saved["version"] == 1 and was_erased:
            model.notes += (_LEAKS,)
        return model


def _removed_by_notes(saved: Mapping[str, Any]) -> Sequence[str] | None:
    """For a file without that entry. Only the notes tell sensitive attributes from covariates."""
    if saved["attribute_columns"] and not saved["settings"].get("strength", 1):
        return None
    if "T1" not in saved:  # plain, or from `erase`
        return saved["attribute_columns"]
    listed = [re.match("sensitive (.*?): ", note) for note in saved["notes"]]
    return [match[1] for match in listed if match] or [UNNAMED]
