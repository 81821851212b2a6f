"""Phrases that summaries and errors share."""

from collections.abc import Collection
from typing import Any


def counted(count: int, noun: str) -> str:
    """The count and its noun, as in "1 edge" or "1,200 edges"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a value of the setting `name` that is none of `choices`."""
    if value not in list(choices):  # a list takes unhashable values too
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
