"""`recommend` and `score_links`: from a graph to a fitted scorer, and from that to lists."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from fastfair._base.checks import checked_seed, whole_number
from fastfair._base.ids import SIDES, id_array, sample
from fastfair._base.progress import blocks
from fastfair._base.runtime import require_memory, thread_count
from fastfair.attributes import Attributes, Kinds, read_attributes
from fastfair.graph import Graph, as_graph, undirected_adjacency
from fastfair.io.graphs.reading import read_edges
from fastfair.io.options import ReadOptions
from fastfair.linalg.products import Ranked
from fastfair.recommending.factors import FactorScorer
from fastfair.recommending.holdout import hold_out
from fastfair.recommending.paths import PathScorer
from fastfair.recommending.quotas import Quotas, patterns, quotas

# The share of all (user, item) pairs that are rated. Factors win above, and paths below. Between
# the two, both are fitted and the held-out ratings decide.
_DENSE, _SPARSE = 0.01, 0.001
_JUDGES = 1000  # users whose held-out ratings decide that
_LEAST_WEIGHT = 1e-3  # far above the mark of an edge that runs the other way, in paths.py
_BLOCK = 2**17  # places, or pairs, for each thread between two steps of the progress bar


class Scorer(Protocol):
    """Sources and targets are the rows and the columns of the links that it was fitted to."""

    def gain(self, asker_count: int) -> float:
        """Before `refresh`: how well it finds the held-out edges of the split's first askers."""

    def refresh(self, links: sparse.csr_array) -> None:
        """Keep what was fitted, and look at the whole graph from now on."""

    def lister(self, groups: np.ndarray, lengths: np.ndarray) -> Callable[[np.ndarray], Ranked]:
        """A function from sources to each group g's best `lengths[g]` targets, side by side."""

    def scores(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The score of each pair."""


def recommend(
    graph: Any,
    k: int = 10,
    nodes: Iterable[Any] | None = None,
    balance: Any = None,
    hide: Any = None,
    *,
    shares: Mapping[Any, float] | None = None,
    kinds: Kinds = None,
    seed: int = 0,
    threads: int | None = None,
) -> dict[str, np.ndarray]:
    """The k best new links for each node, by a model that is fitted to the graph's own edges.

    In a bipartite graph the lists are for the source side and hold the target side. Each call
    fits anew, so ask for all the nodes that you need at once.

    Args:
        graph: A Graph, or anything that `Graph` takes. Read ratings with `bipartite=True`.
        k: The length of each list. It is shorter only if the node is linked to all the others.
        nodes: The ids to make lists for; by default, all.
        balance: An attribute of the listed nodes, given as `sensitive` is to `embed`. Every list
            gives each group its share of the places, from the top down.
        hide: An attribute of the users of a bipartite graph. It is erased from their vectors, and
            a list depends on its user only through that vector and the items that it leaves out.
        shares: Each group's share under `balance`, by name; by default, its share of the nodes.
        kinds: "groups" or "continuous", for all attributes or as a dict by name.
        seed: The same seed gives the same bytes, on any number of threads.
        threads: By default, every core.

    Returns:
        A dict of the columns "node", "rank" (from 1), "neighbor" and "score", ready for a data
        frame. A higher score is a likelier link.
    """
    k, seed, threads = whole_number("k", k, 1), checked_seed(seed), thread_count(threads)
    ends = _Ends(as_graph(graph))
    is_list = isinstance(nodes, Iterable) and not isinstance(nodes, str | bytes)
    if nodes is not None and (not is_list or getattr(nodes, "dtype", None) == np.bool_):
        raise ValueError(f"nodes must be a list of ids, not {nodes!r:.60}")
    asked = np.arange(len(ends.rows[0])) if nodes is None else ends.places(id_array(nodes), 0)
    k = max(1, min(k, len(ends.rows[1])))
    require_memory(60.0 * len(asked) * k, f"making {len(asked):,} lists of {k:,}", "lower k")
    balanced, hidden = ends.attributes(balance, hide, kinds)
    wanted = Quotas(np.zeros(len(ends.rows[1]), int), np.ones(1))
    lengths, seats = np.array([k]), np.arange(k)[None]
    if balanced:
        wanted = quotas(balanced, shares, ends.graph.adjacency, ends.rows[1], threads)
        lengths, seats = patterns(wanted.shares, k)
    elif shares is not None:
        raise ValueError("`shares` needs `balance`: the attribute whose groups they belong to")

    scorer = _fitted(ends, hidden, seed, threads)
    by_group = scorer.lister(wanted.groups, lengths)
    turns = np.random.default_rng(seed).permutation(len(ends.rows[0])) % len(seats)
    lists = Ranked(np.empty((len(asked), k), np.int32), np.empty((len(asked), k), np.float32))
    for block in blocks(len(asked), max(1, _BLOCK * threads // lengths.sum()), "lists"):
        for whole, part in zip(lists, by_group(asked[block]), strict=True):
            whole[block] = np.take_along_axis(part, seats[turns[asked[block]]], axis=1)
    if balanced and (lists.rows < 0).any():
        _fill_gaps(lists, asked, scorer.lister(np.minimum(wanted.groups, 0), np.array([k])))
    places, ranks = np.nonzero(lists.rows >= 0)
    return {
        "node": ends.graph.ids[ends.rows[0][asked]][places],
        "rank": ranks + 1,
        "neighbor": ends.graph.ids[ends.rows[1]][lists.rows[places, ranks]],
        "score": lists.scores[places, ranks],
    }


def score_links(
    graph: Any,
    pairs: Any,
    hide: Any = None,
    *,
    kinds: Kinds = None,
    seed: int = 0,
    threads: int | None = None,
) -> np.ndarray:
    """The scores that `recommend` gives, for the pairs of ids that you choose.

    Args:
        graph: As for `recommend`; so are the arguments after `pairs`.
        pairs: A list or array of (source, target), or a table or file of edges. The score is
            for suggesting the target to the source, so the reverse pair has another.

    Returns:
        A float32 array with a score for each pair, in their order.
    """
    seed, threads, ends = checked_seed(seed), thread_count(threads), _Ends(as_graph(graph))
    sources, targets = map(ends.places, read_pairs(pairs, ends.graph), (0, 1))
    scorer = _fitted(ends, ends.attributes(None, hide, kinds)[1], seed, threads)
    order, scores = np.argsort(sources), np.empty(len(sources), np.float32)
    for block in blocks(len(order), _BLOCK * threads, "pairs"):
        scores[order[block]] = scorer.scores(sources[order[block]], targets[order[block]])
    return scores


def read_pairs(pairs: Any, graph: Graph) -> list[np.ndarray]:
    """The ids of the sources and of the targets, in the order of the rows."""
    if isinstance(pairs, list | np.ndarray) and not len(pairs):
        return [graph.ids[:0]] * 2
    edges = read_edges(pairs, ReadOptions(bipartite=True, weight=False))
    swapped = graph.bipartite and edges.side_names == graph.side_names[::-1]
    return [edges.ids[edges.sources], edges.ids[edges.targets]][:: -1 if swapped else 1]


class _Ends:
    """The rows of a graph that get lists (0) and those that are listed (1)."""

    def __init__(self, graph: Graph) -> None:
        if not graph.bipartite and graph.side_names != SIDES:
            columns = " to ".join(graph.side_names)
            raise ValueError(f"the edges run from {columns}: read the graph with bipartite=True")
        self.graph, every = graph, np.arange(len(graph))
        self.rows = [every[graph.sides == side] if graph.bipartite else every for side in (0, 1)]

    def places(self, ids: np.ndarray, side: int) -> np.ndarray:
        graph = self.graph
        rows = graph.index.rows(ids, side if graph.bipartite else None)
        if (rows < 0).any():
            raise ValueError(
                f"no {graph.side_names[side] if graph.bipartite else 'node'} has the id "
                f"{sample(ids[rows < 0])}; ids look like {sample(graph.ids[self.rows[side]])}"
            )
        return np.searchsorted(self.rows[side], rows)

    def attributes(self, balance: Any, hide: Any, kinds: Kinds) -> tuple[Attributes, Attributes]:
        """What to balance among the targets, and what to hide of the sources."""
        read = [read_attributes(spec, self.graph, kinds=kinds) for spec in (hide, balance)]
        if read[0] and not self.graph.bipartite:
            raise ValueError(
                "`hide` is for users and items, read with bipartite=True. Here nodes are listed "
                "too, and the lists that one appears on give its group away: try `balance`"
            )
        for side, (name, other) in enumerate([("hide", "balance"), ("balance", "hide")]):
            for attribute in read[side]:
                if not attribute.present[self.rows[side]].any():
                    names = self.graph.side_names
                    raise ValueError(
                        f"`{name}` takes an attribute of the {names[side]} side, and "
                        f"{attribute.name!r} belongs to the {names[1 - side]} side: try `{other}`"
                    )
        return read[1], read[0]

    def links(self) -> sparse.csr_array:
        """The (sources, targets) matrix without loops. Weights grow slowly, and the median is 1."""
        graph, links = self.graph, self.graph.adjacency
        if graph.bipartite:
            links = undirected_adjacency(graph)[self.rows[0]][:, self.rows[1]]
        elif (loops := links.diagonal()).any():
            links = links - sparse.diags_array(loops)
        if np.all(links.data == 1):
            return links
        weights = np.log2(1 + links.data / np.median(links.data.astype(np.float64)))
        damped = weights.clip(_LEAST_WEIGHT).astype(np.float32)
        return sparse.csr_array((damped, links.indices, links.indptr), links.shape)


def _fitted(ends: _Ends, hidden: Attributes, seed: int, threads: int) -> Scorer:
    links, bipartite = ends.links(), ends.graph.bipartite
    directed = ends.graph.directed and not bipartite
    split = hold_out(links, not (bipartite or directed), np.random.default_rng(seed))
    if hidden:  # paths start at the node itself, so only a vector can be erased
        factors = FactorScorer(split, seed=seed, threads=threads)
        factors.refresh(links)
        factors.erase(hidden.take(ends.rows[0]), seed)
        return factors
    density = links.nnz / max(1, links.shape[0] * links.shape[1]) if bipartite else 0
    scorers: list[Scorer] = []
    if density >= _SPARSE:
        scorers.append(FactorScorer(split, seed=seed, threads=threads))
    if density < _DENSE:
        scorers.append(
            PathScorer(split, bipartite=bipartite, directed=directed, seed=seed, threads=threads)
        )
    best = max(scorers, key=lambda scorer: scorer.gain(_JUDGES)) if scorers[1:] else scorers[0]
    best.refresh(links)
    return best


def _fill_gaps(lists: Ranked, asked: np.ndarray, best: Callable[[np.ndarray], Ranked]) -> None:
    """Where a group ran out, close the gaps, and end the list with the best that it lacks."""
    short, k = np.flatnonzero((lists.rows < 0).any(axis=1)), lists.rows.shape[1]
    rows, scores = (
        np.hstack([old[short], new]) for old, new in zip(lists, best(asked[short]), strict=True)
    )
    keys = rows + np.arange(len(short))[:, None] * (int(rows.max()) + 2)
    rows[:, k:][np.isin(keys[:, k:], keys[:, :k])] = -1
    order = np.argsort(rows < 0, axis=1, kind="stable")[:, :k]
    lists.rows[short], lists.scores[short] = (
        np.take_along_axis(x, order, 1) for x in (rows, scores)
    )
