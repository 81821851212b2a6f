"""The result of embedding a graph: a vector for each node, and the ways to use and keep them."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastfair._base.ids import SIDES, IdIndex, id_array, pack_ids, sample, unpack_ids
from fastfair._base.runtime import optional_library
from fastfair.attributes import Attributes, Kinds, read_attributes
from fastfair.embedding.alignment import Rows, links_between, rows_in_graph
from fastfair.io.archive import PathLike, load_archive, save_archive
from fastfair.io.export import write_vectors
from fastfair.io.values import UNNAMED
from fastfair.linalg.neighbors import nearest

if TYPE_CHECKING:
    from fastfair.embedding.updating import Update

KIND = "embedding"
_HEADER_FIELDS = ("side_names", "attribute_columns", "settings", "notes")
_UPDATE_FIELDS = ("turnover", "update_notes")  # since format 2
_LEAKS = (
    "This model leaks: the erasure of fastfair 0.1.0 left each row's group readable. It must be "
    "made again with embed, and so must everything that was exported from it."
)


def _is_several(nodes: Any) -> bool:
    """A tuple is one id, as in networkx; lists, arrays, ranges and the like hold several."""
    return isinstance(nodes, Iterable) and not isinstance(nodes, str | bytes | tuple | frozenset)


class Embedding:
    """Node vectors, as `embed`, `train` and `load` return them.

    `model[id]` is one node's vector and `model[[id, ...]]` a matrix of several. In a bipartite
    graph, an id that stands on both sides is written as a pair such as `("target", 7)`.

    Attributes:
        ids: The node ids, in row order.
        vectors: A float32 array with a row for each node.
        sides: For a bipartite graph, 0 in the source side's rows and 1 in the target side's.
        importance: The metadata importance matrix Sigma_T, or None without attributes. Entry
            (a, b) is what the attribute columns a and b of two nodes add to their affinity.
        attribute_columns: The names of the rows and columns of `importance`.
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
        settings: Mapping[str, Any] | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.ids = ids if isinstance(ids, np.ndarray) and ids.dtype == object else id_array(ids)
        self.vectors = np.asarray(vectors, np.float32)
        if self.vectors.ndim != 2 or self.vectors.shape[:1] != self.ids.shape:
            raise ValueError(
                f"{len(self.ids):,} ids need as many rows of vectors, "
                f"not the shape {self.vectors.shape}"
            )
        for name, flags in ("isolated", isolated), ("sides", sides):
            if flags is not None and np.shape(flags) != self.ids.shape:
                raise ValueError(f"{name} has shape {np.shape(flags)} for {len(self):,} nodes")
        if isolated is not None:
            self.isolated = np.asarray(isolated, bool)
        self.sides = None if sides is None else np.asarray(sides, np.int8)
        self.side_names = tuple(side_names)
        self.importance = importance
        self.attribute_columns = tuple(attribute_columns)
        self.transforms = transforms
        self.settings = dict(settings or {})
        self.notes = tuple(notes)
        self.turnover = 0.0
        self.update_notes: tuple[str, ...] = ()

    @cached_property
    def isolated(self) -> np.ndarray:
        """True for the nodes without edges. Their vectors are zero, whatever their group."""
        return np.asarray(~self.vectors.any(axis=1))

    @cached_property
    def index(self) -> IdIndex:
        """Finds rows by id: `model.index.row(id)`, `model.index.rows(ids)`."""
        return IdIndex(self.ids, self.sides, self.side_names)

    @property
    def dim(self) -> int:
        """The length of each vector."""
        return self.vectors.shape[1]

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.ids.tolist())

    def __contains__(self, node: Hashable) -> bool:
        sides = [None] if self.sides is None else [0, 1, None]
        return any(self.index.rows([node], side)[0] >= 0 for side in sides)

    def __getitem__(self, nodes: Any) -> np.ndarray:
        rows = self._rows(nodes)
        return self.vectors[rows] if _is_several(nodes) else self.vectors[rows[0]]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.vectors.astype(dtype or np.float32, copy=bool(copy))

    def __repr__(self) -> str:
        return f"<Embedding of {len(self):,} nodes in {self.dim:,} dimensions>"

    def _rows(self, nodes: Any) -> np.ndarray:
        wanted = id_array(nodes if _is_several(nodes) else [nodes])
        rows = self.index.rows(wanted)
        if (rows < 0).any():
            raise UnknownNodeError(
                f"no node has the id {sample(wanted[rows < 0])}; ids look like {sample(self.ids)}"
            )
        return rows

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
        from fastfair.embedding.metadata import Metadata

        if self.transforms is None:
            raise ValueError("this model was trained without attributes")
        source: Any = self.index
        places = np.arange(len(self))
        if graph is not None:
            source, places = rows_in_graph(self.index, graph)
            if np.any(places < 0):
                raise ValueError("the graph lacks some of the model's nodes")
        removed, kept = (
            read_attributes(spec, source, kinds=kinds, nodes=nodes).take(places)
            for spec in (sensitive, covariates)
        )
        given = Metadata(
            removed, kept, np.ones(len(self), bool), self.settings.get("center", True), 1
        )
        place_of = {name: place for place, name in enumerate(given.names)}
        if any(name not in place_of and "(pooled)" not in name for name in self.attribute_columns):
            raise ValueError(
                f"these attributes make the columns {sample(given.names, 8)}, and the model was "
                f"trained with {sample(self.attribute_columns, 8)}"
            )
        transform = np.zeros((len(given.names), self.transforms[0].shape[1]))
        for name, row in zip(self.attribute_columns, np.add(*self.transforms), strict=True):
            if name in place_of:
                transform[place_of[name]] = row
        return np.where(self.isolated[:, None], 0, given.design @ transform).astype(np.float32)

    def neighbors(
        self,
        node: Any = None,
        k: int = 10,
        *,
        exclude: Any = None,
        side: str | int | None = None,
        exact: bool = True,
        threads: int | None = None,
    ) -> Any:
        """The k nodes of largest cosine, in bounded memory. To suggest links, use `recommend`.

        Isolated nodes have no neighbours and are nobody's, so a list can be shorter than k.

        Args:
            node: One id, a list of ids, or None for every node.
            k: The length of each list.
            exclude: A graph, or anything that `Graph` takes, whose links are left off the lists.
            side: List only this side of a bipartite graph, such as the items for a user.
            exact: False makes many lists much faster, and misses about 3% of the neighbours.
            threads: The number of threads; by default, every core.

        Returns:
            For one id, a list of (id, cosine), best first. Otherwise a dict of the columns "node",
            "rank", "neighbor" and "cosine", ready for a data frame. Where a bipartite graph's side
            would be in doubt, the list has pairs (side, id) and the dict has columns for the sides.
        """
        chosen = None if side is None else np.flatnonzero(self.sides == self.index.side(side))
        queries = np.arange(len(self)) if node is None else self._rows(node)
        rows, cosines = nearest(
            self.vectors,
            k,
            queries=queries,
            candidates=chosen,
            exclude=None if exclude is None else links_between(self.index, exclude),
            threads=threads,
            exact=exact,
            progress=True,
        )
        places, ranks = np.nonzero(rows >= 0)
        queries, rows, cosines = queries[places], rows[places, ranks], cosines[places, ranks]
        if node is not None and not _is_several(node):
            names = self.ids[rows].tolist()
            if side is None and (sides := self.named_sides(rows)) is not None:
                names = list(zip(sides, names, strict=True))
            return list(zip(names, cosines.tolist(), strict=True))
        columns = {
            "node": self.ids[queries],
            "node_side": self.named_sides(queries),
            "rank": ranks + 1,
            "neighbor": self.ids[rows],
            "neighbor_side": self.named_sides(rows),
            "cosine": cosines,
        }
        return {name: column for name, column in columns.items() if column is not None}

    def named_sides(self, rows: Any = slice(None)) -> np.ndarray | None:
        """The name of each row's side, or None unless the model holds two sides."""
        if self.sides is None or self.sides.all() or not self.sides.any():
            return None
        return np.array(self.side_names, object)[self.sides[rows]]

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
        from fastfair.embedding.updating import Update  # loads the erasers

        rows = Rows(self.index, self.vectors, self.isolated, self.turnover, self.update_notes)
        return Update(rows, self.settings, self._removed(), graph, sensitive, kinds, threads)

    def _removed(self) -> Sequence[str] | None:
        """The names of the attributes that were removed; None if they were modelled and left in."""
        if self.attribute_columns and not self.settings.get("strength", 1):
            return None
        if self.transforms is None:  # plain, or from `erase`
            return self.attribute_columns
        # The notes alone tell sensitive attributes from covariates.
        listed = [re.match("sensitive (.*?): ", note) for note in self.notes]
        return [match[1] for match in listed if match] or [UNNAMED]

    def _with(self, rows: Rows) -> "Embedding":
        model = copy(self)
        model.index, model.ids, model.sides = rows.index, rows.index.ids, rows.index.sides
        model.vectors, model.isolated = rows.vectors, rows.isolated
        model.turnover, model.update_notes = rows.turnover, rows.notes
        return model

    def _after_erasure(
        self, vectors: np.ndarray, attributes: Attributes, strength: float, notes: Sequence[str]
    ) -> "Embedding":
        """This model with the vectors that `erase` made of it, so that `extend` erases too."""
        model = copy(self)
        model.vectors, model.importance, model.transforms = vectors, None, None
        names, earlier = [attribute.name for attribute in attributes], self._removed() or ()
        if not any(name.startswith(UNNAMED) for name in (*names, *earlier)):  # or they may be one
            names += [name for name in earlier if name not in names]
        model.attribute_columns = tuple(names)
        model.settings = self.settings | {"erase": "distribution", "strength": strength}
        model.notes = (*(note for note in self.notes if "nothing was removed" not in note), *notes)
        if all(
            name.partition("=")[0] in (*model.attribute_columns, "constant")
            for name in self.attribute_columns
        ):
            model.notes = tuple(note for note in model.notes if note != _LEAKS)
        return model

    def to_frame(self) -> Any:
        """A pandas data frame indexed by id (and side), with the columns v0, v1, ..."""
        pandas = optional_library("pandas", "pandas")
        index = pandas.Index(self.ids, name="id", tupleize_cols=False)
        if (sides := self.named_sides()) is not None:
            index = pandas.MultiIndex.from_arrays([sides, index], names=["side", "id"])
        return pandas.DataFrame(self.vectors, index, [f"v{i}" for i in range(self.dim)], copy=True)

    def export(
        self,
        path: PathLike,
        *,
        format: str | None = None,
        verbatim: bool = False,
        threads: int | None = None,
    ) -> None:
        """Write the vectors for other tools. An id that the format cannot hold is refused.

        Args:
            path: Ends with .parquet, .csv, .tsv, .npy, .npz, or .txt or .vec for word2vec text.
            format: "parquet", "csv", "tsv", "npy", "npz" or "word2vec", whatever the name.
            verbatim: Let csv and tsv hold ids such as @ann, which a spreadsheet may run.
            threads: The number of threads; by default, every core.
        """
        sides = self.named_sides()
        write_vectors(
            path,
            self.ids,
            self.vectors,
            sides=sides,
            format=format,
            verbatim=verbatim,
            threads=threads,
        )

    def save(self, path: PathLike) -> None:
        """Write a model file for `load`. It holds no node's attribute value."""
        first, second = self.transforms or (None, None)
        optional = {"sides": self.sides, "importance": self.importance, "T1": first, "T2": second}
        arrays = {**pack_ids(self.ids), "vectors": self.vectors, "isolated": self.isolated}
        arrays |= {name: array for name, array in optional.items() if array is not None}
        header = {name: getattr(self, name) for name in _HEADER_FIELDS + _UPDATE_FIELDS}
        save_archive(path, KIND, {**header, "origin": self.index.origin}, arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` wrote. `fastfair.load` calls this once the checksums hold."""
        header, arrays = load_archive(path, KIND)
        try:
            vectors = arrays["vectors"]
            if not np.isfinite([vectors.min(initial=0), vectors.max(initial=0)]).all():
                raise ValueError("its vectors hold NaN or infinity")
            model = cls(
                unpack_ids(arrays),
                vectors,
                isolated=arrays["isolated"],
                sides=arrays.get("sides"),
                importance=arrays.get("importance"),
                transforms=(arrays["T1"], arrays["T2"]) if "T1" in arrays else None,
                **{name: header[name] for name in _HEADER_FIELDS},
            )
            model.index.origin = header.get("origin", "given")
            model.turnover = float(header.get("turnover", 0))
            model.update_notes = tuple(header.get("update_notes", ()))
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is not a whole model ({error})") from None
        removed = model.attribute_columns and model.settings.get("strength", 1)
        if header["version"] == 1 and removed and model.settings.get("erase") == "distribution":
            model.notes += (_LEAKS,)
        return model


class UnknownNodeError(KeyError, ValueError):
    """No node has the id: a failed lookup, and bad input."""

    __str__ = ValueError.__str__
