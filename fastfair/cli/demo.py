"""`fastfair demo`."""

import time
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

_NODES = 4000


def run(
    *,
    output: Annotated[Path, Parameter(alias="-o")] = Path("fastfair-demo.html"),
    seed: int = 0,
    threads: int | None = None,
) -> None:
    """Embed a generated graph with and without its attribute, and audit both.

    Parameters
    ----------
    output
        Where to write the page that shows both audits.
    seed
        For the graph, the embeddings and the audits.
    threads
        By default, every core.
    """
    import numpy as np

    from fastfair import audit, embed
    from fastfair.auditing import tables
    from fastfair.auditing.page import render_page
    from fastfair.auditing.terminal import table_text
    from fastfair.auditing.utility import hold_out_edges
    from fastfair.io.archive import check_writable, replacing
    from fastfair.synthetic import planted_graph

    check_writable(output)
    adjacency, groups, interests = planted_graph(_NODES, groups=(0.55, 0.45), seed=seed)
    party = {"party": np.array(["blue", "orange"])[groups]}
    training, held_out = hold_out_edges(adjacency, seed=seed)
    print(
        f"A generated network of {_NODES:,} people and {adjacency.nnz // 2:,} friendships.\n"
        "Friends tend to share a party, which should be hidden, and one of ten interests, which "
        "should be kept.\n"
    )
    reports = {}
    for title, sensitive in ("Before", None), ("After", party):
        started = time.perf_counter()
        model = embed(training, sensitive, seed=seed, threads=threads)
        kind = "a plain embedding" if sensitive is None else "the party removed"
        print(f"{title}: {kind}, in {time.perf_counter() - started:.1f} s. Auditing...", flush=True)
        reports[title] = audit(
            model,
            party,
            graph=training,
            labels=interests,
            held_out=held_out,
            seed=seed,
            threads=threads,
        )
    with replacing(output) as file:
        file.write(render_page(reports).encode())
    print(
        f"\n{table_text(tables.comparison_table(reports))}\n\n"
        "A probe guesses the party from the vectors: 0.5 is blind and 1 is certain. The labels are "
        "the interests.\nLinks are harder to predict afterwards, most of all at the top of a list: "
        f"most friends share a party.\n\nBoth audits, with pictures: {output}"
    )
