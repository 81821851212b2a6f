"""The command line. Each command is the function `run` of the module with its name."""

import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from fastfair import __version__

_COMMANDS = {
    "embed": "Learn node vectors from a graph, with or without a sensitive attribute removed.",
    "audit": "Measure how well an attribute can be read from vectors or predictions.",
    "erase": "Remove an attribute from vectors made by any tool.",
    "filter": "Design a fairness-aware graph filter.",
    "classify": "Train a fair GCN node classifier (needs torch).",
    "neighbors": "List the nodes nearest to a node.",
    "demo": "Embed a generated graph with and without its attribute, and audit both.",
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit with the status that it returns; 2 means bad input."""
    app = App(name="fastfair", version=__version__, help="Fast, fair graph embeddings and filters.")
    for name, summary in _COMMANDS.items():
        app.command(f"fastfair.cli.{name}:run", name=name, help=summary)
    try:
        app(arguments, exit_on_error=False)
    except CycloptsError:  # already printed; its own status, 1, would read as a failed audit
        sys.exit(2)
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"fastfair: {error}", file=sys.stderr)
        sys.exit(2)
