"""`fastfair recommend`: lists of new links, or the scores of given ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from fastfair.cli.neighbors import deliver
from fastfair.cli.options import USUAL_READING, GraphOptions, Kind, Names, Output, Rare, VerbatimIds
from fastfair.io.archive import check_outputs
from fastfair.io.export import TABLE_FORMATS, check_export
from fastfair.recommending.lists import read_pairs, recommend, score_links


def run(
    edges: Path,
    /,
    *node: str,
    k: Annotated[int, Parameter(name=["-k", "--k"])] = 10,
    output: Output = None,
    balance: Names = (),
    shares: Names = (),
    hide: Names = (),
    pairs: Path | None = None,
    reading: GraphOptions = USUAL_READING,
    kind: Rare[Kind | None] = None,
    seed: Rare[int] = 0,
    threads: Rare[int | None] = None,
    verbatim_ids: VerbatimIds = False,
) -> None:
    """List the best new links for some nodes, or for all.

    Example: `fastfair recommend edges.csv --nodes nodes.csv --balance region -o lists.csv`

    Parameters
    ----------
    edges
        The graph. With --bipartite, its first column gets lists of its second.
    node
        The ids to make lists for. Without any, every node gets one, which needs --output.
    k
        The length of each list.
    output
        Write the lists to this .csv, .tsv or .parquet file.
    balance
        Columns of the node table. Every list gives each of their groups its share of the places.
    shares
        GROUP=SHARE for each group; by default, its share of the nodes.
    hide
        With --bipartite: columns of the users' table, to erase from their vectors.
    pairs
        Score the pairs in this edge file, and make no lists.
    kind
        How to read the columns: groups or continuous, or COLUMN=KIND for each.
    seed
        The same seed gives the same bytes.
    threads
        The number of threads; by default, every core.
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
    options: dict[str, Any] = {
        "hide": list(hide) or None,
        "kinds": kind,
        "seed": seed,
        "threads": threads,
    }
    if pairs is None:
        columns = recommend(
            graph, k, list(node) or None, list(balance) or None, shares=_by_group(shares), **options
        )
    else:
        sources, targets = read_pairs(pairs, graph)
        columns = {
            "node": sources,
            "neighbor": targets,
            "score": score_links(graph, pairs, **options),
        }
    deliver(columns, output, threads, verbatim_ids)


def _by_group(words: Sequence[str]) -> dict[str, float] | None:
    try:
        return {group: float(share) for group, share in (w.rsplit("=", 1) for w in words)} or None
    except ValueError:
        raise ValueError(f"--shares takes GROUP=NUMBER, not {' '.join(words)}") from None
