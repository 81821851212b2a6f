"""Results as one self-contained HTML page. All text in them is escaped."""

from fastfair._base.version import __version__
from fastfair.auditing.findings import MEASURES, Curve, Results
from fastfair.auditing.render import grids


def as_page(result: Results | Curve) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("curve.html" if isinstance(result, Curve) else "audit.html")
    return template.render(result=result, grids=grids, measures=MEASURES, version=__version__)
