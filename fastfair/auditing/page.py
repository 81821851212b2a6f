"""Reports as one self-contained HTML page."""

from collections.abc import Mapping
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from fastfair import __version__
from fastfair.auditing import tables
from fastfair.auditing.report import Report
from fastfair.auditing.verdict import distances


def render_page(reports: Mapping[str, Report]) -> str:
    """Show the reports side by side, each under its title. All text in them is escaped."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(
        reports=reports, tables=tables, distances=distances, version=__version__, zip=zip
    )
