"""Reports as plain text."""

import io
import textwrap

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from fastfair.auditing import tables
from fastfair.auditing.report import Report

_WIDTH = 100


def _printable(text: str) -> str:
    """Names come from users' files, and a control character in one must not steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def table_text(table: tables.Table) -> str:
    grid = Grid(box=None, padding=(0, 0, 0, 2), highlight=False)
    for place, title in enumerate(table.header):
        side = "left" if not place or title == "Worst probe" else "right"
        grid.add_column(Text(title), justify=side, overflow="fold")  # type: ignore[arg-type]
    for row in table.rows:
        grid.add_row(*(Text(_printable(cell)) for cell in row))
    text = io.StringIO()
    Console(file=text, width=_WIDTH, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _bullets(lines: list[str]) -> str:
    return "\n".join(
        textwrap.fill(_printable(line), _WIDTH, initial_indent="  - ", subsequent_indent="    ")
        for line in lines
    )


def report_text(report: Report) -> str:
    """The verdict comes last, where it stays in view."""
    parts = [tables.scope(report)]
    for found in report.attributes:
        shown = [tables.probe_table(found), *tables.detail_tables(found, report.settings["k"])]
        parts += [_printable(found.description), *(table_text(t) for t in shown if t.rows)]
    if (utility := tables.utility_table(report)).rows:
        parts.append(table_text(utility))
    if report.notes:
        parts.append(f"Notes\n{_bullets(report.notes)}")
    return "\n\n".join([*parts, f"Verdict: {report.verdict}\n{_bullets(report.reasons)}"])
