"""Writes measured tables into docs/results/speed.md, between its marker comments."""

import argparse
import io
import re
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "results" / "speed.md"


def write_section(name: str, text: str) -> None:
    marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page, count = marked.subn(
        lambda ends: f"{ends[1]}\n{text.strip()}\n\n{ends[2]}", PAGE.read_text()
    )
    if count != 1:
        raise ValueError(f"{PAGE} has {count} sections named {name!r}")
    PAGE.write_text(page)


def run_parts(
    parser: argparse.ArgumentParser, functions: Sequence[Callable[[argparse.Namespace], None]]
) -> None:
    """Run the functions that the command line names. Each prints the section of its own name."""
    parts = {function.__name__: function for function in functions}
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--publish", action="store_true", help="also rewrite the page's tables")
    options = parser.parse_args()
    for name in options.parts:
        with redirect_stdout(io.StringIO()) as printed:
            parts[name](options)
        print(printed.getvalue(), flush=True)
        if options.publish:
            write_section(name, printed.getvalue())
