"""`fastfair recommend`: lists of new links, or the scores of given ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastfair.cli.neighbors import deliver
from fastfair.cli.options import (
    USUAL_READING,
    GraphOptions,
    Kind,
    Length,
    Names,
    Output,
    Rare,
    Seed,
    Threads,
    VerbatimIds,
)
from fastfair.io.export import TABLE_FORMATS, check_export
from fastfair.io.outputs import check_outputs
from fastfair.recommending.lists import read_pairs, recommend, score_links


def run(
    edges: Path,
    /,
    *node: str,
    k: Length = 10,
    output: Output[Path | None] = None,
    balance: Names = (),
    shares: Names = (),
    hide: Names = (),
    pairs: Path | None = None,
    reading: GraphOptions = USUAL_READING,
    kind: Rare[Kind] = None,
    seed: Seed = 0,
    threads: Threads = None,
    verbatim_ids: VerbatimIds = False,
) -> None:
    """List the best new links for some nodes, or for all.

    Example: `fastfair recommend edges.csv --nodes nodes.csv --balance region -o lists.csv`

    Args:
        edges: The graph. With --bipartite, its first column gets lists of its second.
        node: The ids to make lists for. Without any, every node gets one, which needs --output.
        output: Write the lists to this .csv, .tsv or .parquet file.
        balance: Columns of the node table. Every list gives each of their groups its share of the
            places.
        shares: GROUP=SHARE for each group; by default, its share of the nodes.
        hide: With --bipartite: columns of the users' table, to erase from their vectors.
        pairs: Score the pairs in this edge file, and make no lists.
    """
    if pairs is not None and (node or balance or shares):
        raise ValueError("--pairs makes no lists, so it takes no ids, --balance or --shares")
    if not (node or pairs or output):
        raise ValueError("give a node's id, or --output FILE to make a list for every node")
    check_outputs([output], [edges, pairs, *reading.files])
    graph = reading.read(edges)
    if output is not None:
        check_export(output, graph.ids, TABLE_FORMATS, verbatim=verbatim_ids)
        print(graph.summary())
    options: dict[str, Any] = {"hide": hide, "kinds": kind, "seed": seed, "threads": threads}
    if pairs is None:
        columns = recommend(graph, k, node or None, balance, shares=_by_group(shares), **options)
    else:
        columns = dict(zip(("node", "neighbor"), read_pairs(pairs, graph), strict=True))
        columns["score"] = score_links(graph, pairs, **options)
    deliver(columns, output, threads, verbatim_ids)


def _by_group(words: Sequence[str]) -> dict[str, float] | None:
    try:
        return {group: float(share) for group, share in (w.rsplit("=", 1) for w in words)} or None
    except ValueError:
        raise ValueError(f"--shares takes GROUP=NUMBER, not {' '.join(words)}") from None
