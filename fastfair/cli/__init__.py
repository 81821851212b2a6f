"""The command line. Each command is the function `run` of the module with its name."""

import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, ArgumentCollection, CycloptsError

from fastfair._base.names import printable
from fastfair._base.version import __version__
from fastfair.cli.words import one_value_a_flag, with_flags

_COMMANDS = {
    "embed": "Learn node vectors from a graph, with or without a sensitive attribute removed.",
    "update": "Bring a model up to date with today's graph, without training.",
    "audit": "Measure how well an attribute can be read from vectors, lists or predictions.",
    "tradeoff": "Show what each strength of erasure protects and costs.",
    "erase": "Remove an attribute from vectors made by any tool.",
    "filter": "Design a fairness-aware graph filter.",
    "classify": "Train a fair GCN node classifier (needs torch).",
    "predict": "Score new people with a saved classifier.",
    "recommend": "Suggest friends or items, with lists that may be balanced or blind.",
    "neighbors": "List the nodes nearest to a node.",
    "demo": "Embed a generated graph with and without its attribute, and audit both.",
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit with the status that it returns; 2 means bad input."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    app = App(
        name="fastfair",
        version=__version__,
        help="Fast, fair graph embeddings and filters.",
        help_format="markdown",
    )
    flags = ArgumentCollection()
    try:
        for name, summary in _COMMANDS.items():
            if words[:1] != [name]:  # listed without loading it
                app.command(f"fastfair.cli.{name}:run", name=name, help=summary)
                continue
            app.command(import_module(f"fastfair.cli.{name}").run, name=name)
            flags = app[name].assemble_argument_collection()
        app(one_value_a_flag(words, flags), exit_on_error=False, print_error=False)
    # The parser's own status, 1, would read as a failed audit.
    except (CycloptsError, ValueError, OSError, ImportError, MemoryError) as error:
        lines = with_flags(str(error), flags).split("\n")
        print("fastfair:", "\n".join(map(printable, lines)), file=sys.stderr)
        sys.exit(2)
