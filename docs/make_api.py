"""Writes docs/reference/api.md from the docstrings. Run it with `make docs`."""

import inspect
import pkgutil
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import docstring_parser

PAGE = Path(__file__).parent / "reference" / "api.md"

# Each name is written as a user imports it, less the leading "fastfair.".
SECTIONS = {
    "Graphs": ["Graph", "NodeTable", "attributes.read_attributes", "synthetic.planted_graph"],
    "Embedding": [
        "embed",
        "random_walks",
        "cooccurrence",
        "train",
        "embedding.settings.Settings",
        "Embedding",
        "load",
    ],
    "Recommendations": ["recommend", "score_links"],
    "Erasure": ["erase", "Eraser"],
    "Audit": [
        "audit",
        "Report",
        "auditing.findings.Findings",
        "auditing.findings.Group",
        "auditing.probes.Probe",
        "auditing.predictions.PredictionMetrics",
        "auditing.gaps.Gap",
        "tradeoff",
        "Tradeoff",
        "auditing.findings.Point",
        "auditing.utility.hold_out_edges",
    ],
    "Filters": ["design_filter", "Filter"],
    "Shilling": ["find_shilling", "shilling.Shilling"],
    "Classification": [
        "classify",
        "gnn.settings.Training",
        "gnn.Classification",
        "Classifier",
        "gnn.Predictions",
    ],
    "Layers for torch": ["nn.GraphFilter", "nn.MONET"],
}


# Members that other parts of the package call, and users need not.
PLUMBING = {"checked", "given", "follows_node_table", "named_sides", "rows"}


def call(name: str, thing: Any) -> str:
    """How to call it. Annotations are left out, as their text varies between versions."""
    signature = inspect.signature(thing)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def description(thing: Any) -> Iterator[str]:
    """The docstring as Markdown paragraphs."""
    parsed = docstring_parser.parse(inspect.getdoc(thing) or "")
    yield from filter(None, [parsed.short_description, parsed.long_description])
    # A class of settings also has those of the classes that it extends.
    bases = [base for base in getattr(thing, "__mro__", ())[1:] if is_ours(base)]
    inherited = [docstring_parser.parse(inspect.getdoc(base) or "") for base in reversed(bases)]
    entries = [entry for each in [*inherited, parsed] for entry in each.params]
    for title, is_attribute in ("Argument", False), ("Attribute", True):
        rows = [
            f"| `{entry.arg_name}` | {one_line(entry.description)} |"
            for entry in entries
            if (entry.args[0] == "attribute") == is_attribute
        ]
        if rows:
            yield "\n".join([f"| {title} | Meaning |", "| --- | --- |", *rows])
    if parsed.returns:
        yield f"**Returns:** {one_line(parsed.returns.description)}"
    for error in parsed.raises:
        yield f"**Raises** `{error.type_name}`: {one_line(error.description)}"
    for example in parsed.examples:
        yield f"```pycon\n{example.description}\n```"


def one_line(text: str | None) -> str:
    return " ".join((text or "").split()).replace("|", r"\|")


def is_ours(thing: Any) -> bool:
    return thing.__module__.startswith("fastfair")


def members(cls: type) -> Iterator[str]:
    """The public methods and properties that have a docstring, with those of our own bases."""
    ours = [vars(base) for base in reversed(cls.__mro__) if is_ours(base)]
    for name, member in {key: value for each in ours for key, value in each.items()}.items():
        if name.startswith("_") or name in PLUMBING or not member.__doc__:
            continue
        if isinstance(member, property | cached_property):
            yield f"#### `{cls.__name__}.{name}`"
        elif inspect.isfunction(member) or isinstance(member, classmethod):
            yield f"#### `{call(f'{cls.__name__}.{name}', getattr(cls, name))}`"
        else:
            continue
        yield from description(getattr(cls, name))


def entry(name: str) -> Iterator[str]:
    thing = pkgutil.resolve_name(f"fastfair.{name}")
    yield f"### `fastfair.{name}`"
    # Users never construct a result, and `embed` shows the settings' defaults.
    if not inspect.isclass(thing) or "Args:" in thing.__doc__:
        usage = textwrap.fill(call(thing.__name__, thing), 100, subsequent_indent="    ")
        yield f"```text\n{usage}\n```"
    yield from description(thing)
    if inspect.isclass(thing):
        yield from members(thing)


def page() -> str:
    parts = ["# API reference", "Generated from the docstrings by `make docs`."]
    for title, names in SECTIONS.items():
        parts += [f"## {title}", *(part for name in names for part in entry(name))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
