"""The results of an audit and of a trade-off, as objects, as text, as JSON and as pages."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fastfair._base.version import __version__
from fastfair.auditing.findings import Curve, Results
from fastfair.auditing.render.page import as_page
from fastfair.auditing.render.terminal import as_text
from fastfair.io.outputs import PathLike, check_writable, replacing

ENDINGS = (".html", ".htm", ".json", ".txt")


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class _Document:
    def summary(self: Any) -> str:
        """As plain text, with the conclusion first."""
        return as_text(self)

    __str__ = summary

    def to_dict(self: Any) -> dict[str, Any]:
        """Every figure as plain data, with None where one is undefined, and nothing per node."""
        return _without_nan({"fastfair": __version__, **asdict(self)})

    def to_json(self) -> str:
        """`to_dict` as strict JSON."""
        return json.dumps(self.to_dict(), indent=2)

    def to_html(self: Any) -> str:
        """One page that needs no other file, no script and no network."""
        return as_page(self)

    def save(self, path: PathLike) -> None:
        """Write an .html, .json or .txt file."""
        check_writable(path, ENDINGS)
        suffix = Path(path).suffix.lower()
        render = {".json": self.to_json, ".txt": self.summary}.get(suffix, self.to_html)
        with replacing(path) as file:
            file.write(render().encode(errors="backslashreplace") + b"\n")


class Report(Results, _Document):
    """What `audit` found. `print(report)` shows it."""

    @property
    def exit_status(self) -> int:
        """0 for a pass, 1 for a fail and 3 if inconclusive. The command line keeps 2 for errors."""
        return {"pass": 0, "fail": 1, "inconclusive": 3}[self.verdict]

    def __repr__(self) -> str:
        return f"<Report on {self.nodes:,} nodes: {self.verdict}>"


class Tradeoff(Curve, _Document):
    """What `tradeoff` found. It prints and saves like a `Report`."""

    def __repr__(self) -> str:
        return f"<Tradeoff over {len(self.points)} strengths: {self.lowest_passing} passes first>"
