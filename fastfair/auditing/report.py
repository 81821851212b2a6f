"""The result of an audit, as an object, as text, as JSON and as a page."""

import json
import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from fastfair import __version__
from fastfair.auditing.findings import Findings, Utility
from fastfair.auditing.verdict import Verdict
from fastfair.io.archive import PathLike, check_writable, replacing

_SUFFIXES = (".html", ".htm", ".json", ".txt")


def check_destination(path: PathLike) -> None:
    """Raise now the error that `Report.save` would raise after the work is done."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise ValueError(f"cannot tell what to write to {path}: end it with .html, .json or .txt")
    check_writable(path)


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True, repr=False)
class Report:
    """What `audit` found. `print(report)` shows it as tables.

    Attributes:
        verdict: "pass", "fail" or "inconclusive".
        reasons: Why, with the gravest first.
        nodes: How many nodes were audited.
        dimensions: The length of their vectors; 0 for predictions alone.
        attributes: The findings for each attribute, then for their intersection.
        utility: How useful the vectors are; None without vectors.
        notes: What the figures do and do not mean.
        inputs: The source and SHA-256 of each input.
        settings: The audit's settings.
        model_settings: The settings that one of our own models was trained with.
    """

    verdict: Verdict
    reasons: list[str]
    nodes: int
    dimensions: int
    attributes: list[Findings]
    utility: Utility | None
    notes: list[str]
    inputs: dict[str, dict[str, str]]
    settings: dict[str, Any]
    model_settings: dict[str, Any]

    @property
    def exit_status(self) -> int:
        """0 for a pass, 1 for a fail and 3 if inconclusive. The command line keeps 2 for errors."""
        return {"pass": 0, "fail": 1, "inconclusive": 3}[self.verdict]

    def __repr__(self) -> str:
        return f"<Report on {self.nodes:,} nodes: {self.verdict}>"

    def __str__(self) -> str:
        return self.summary()

    def summary(self) -> str:
        """The report as plain text."""
        from fastfair.auditing.terminal import report_text

        return report_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Every figure as plain data, with None where one is undefined, and nothing per node."""
        data = asdict(replace(self, attributes=[replace(a, picture=None) for a in self.attributes]))
        for attribute in data["attributes"]:
            del attribute["picture"]
        return _without_nan({"fastfair": __version__, **data})

    def to_json(self) -> str:
        """`to_dict` as strict JSON."""
        return json.dumps(self.to_dict(), indent=2)

    def to_html(self) -> str:
        """One page that needs no other file, no script and no network."""
        from fastfair.auditing.page import render_page

        return render_page({"": self})

    def save(self, path: PathLike) -> None:
        """Write an .html, .json or .txt file. A page draws nodes by group, so it is owner-only."""
        check_destination(path)
        suffix = Path(path).suffix.lower()
        render = {".json": self.to_json, ".txt": self.summary}.get(suffix, self.to_html)
        with replacing(path, private=suffix.startswith(".htm")) as file:
            file.write(render().encode(errors="backslashreplace") + b"\n")
