"""`fastfair demo`."""

from pathlib import Path

from fastfair.auditing.render import grids, terminal
from fastfair.auditing.report import ENDINGS
from fastfair.auditing.run import audit
from fastfair.auditing.utility import hold_out_edges
from fastfair.cli.options import Output, Seed, Threads
from fastfair.embedding.pipeline import embed
from fastfair.io.outputs import check_writable
from fastfair.synthetic import planted_graph

_NODES = 4000  # enough for a conclusive audit


def run(
    *, output: Output[Path] = Path("fastfair-demo.html"), seed: Seed = 0, threads: Threads = None
) -> None:
    """Embed a generated graph with and without its attribute, and audit both.

    Example: `fastfair demo -o demo.html`

    Args:
        output: Where to write the page that shows before and after.
    """
    check_writable(output, ENDINGS)
    adjacency, groups, interests = planted_graph(_NODES, groups=(0.55, 0.45), seed=seed)
    party = {"party": [("blue", "orange")[group] for group in groups]}
    training, held_out = hold_out_edges(adjacency, seed=seed)
    print(
        f"A generated network of {_NODES:,} people and {adjacency.nnz // 2:,} friendships.\n"
        "Friends tend to share a party, which should be hidden, and one of ten interests, which "
        "should be kept.\nEmbedding it plainly and with the party removed, and attacking both...",
        flush=True,
    )
    plain, fair = (embed(training, each, seed=seed, threads=threads) for each in (None, party))
    evidence = {"graph": training, "labels": interests, "held_out": held_out}
    report = audit(fair, party, baseline=plain, seed=seed, threads=threads, **evidence)
    report.save(output)
    print(
        f"\n{terminal.grid_text(grids.headline_grid(report))}\n\n"
        "An attack guesses the party from the vectors: an AUC of 0.5 is blind and 1 is certain.\n"
        "The interests can still be read (F1). Links are harder to predict afterwards, since most\n"
        f"friends share a party.\n\nThe audit as a page: {output}"
    )
