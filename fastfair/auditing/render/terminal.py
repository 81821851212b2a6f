"""Results as plain text, with the conclusion first."""

import io
import textwrap

from fastfair._base.names import printable
from fastfair.auditing.findings import Curve, Results
from fastfair.auditing.render import grids

_WIDTH = 100


def grid_text(grid: grids.Grid) -> str:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, padding=(0, 0, 0, 2), highlight=False)
    for place, title in enumerate(grid.header):
        table.add_column(
            Text(printable(title)), justify="right" if place else "left", overflow="fold"
        )
    for row in grid.rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    text = io.StringIO()
    Console(file=text, width=_WIDTH, color_system=None, force_jupyter=False).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines()) * bool(grid.rows)


def _listed(title: str, lines: list[str]) -> str:
    wrapper = textwrap.TextWrapper(_WIDTH, "  - ", "    ", break_on_hyphens=False)
    return "\n".join([title, *(wrapper.fill(printable(line)) for line in lines)]) * bool(lines)


def as_text(result: Results | Curve) -> str:
    remarks = [_listed("Warnings", result.warnings), _listed("What to do next", result.advice)]
    if isinstance(result, Curve):
        conclusion = textwrap.fill(printable(result.conclusion), _WIDTH)
        parts = [conclusion, grid_text(grids.curve_grid(result)), *remarks]
    else:
        parts = [_listed(f"Verdict: {result.verdict}", result.reasons), *remarks]
        parts += [printable(grids.scope(result)), grid_text(grids.headline_grid(result))]
        for heading, tables in grids.sections(result):
            parts += [printable(heading), *map(grid_text, tables)]
        parts.append(_listed("Limits", result.limits))
    return "\n\n".join(filter(None, [*parts, _listed("Notes", result.notes)]))
