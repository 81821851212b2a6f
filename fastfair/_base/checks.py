"""Checks of arguments, and the phrases that their errors share with summaries."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

# Every function takes the same seeds, and the same strengths: from nothing removed to all of it.
SEEDS, STRENGTHS = (0, 2**64 - 1), (0, 1)


def counted(count: int, noun: str) -> str:
    """The count and its noun, as in "1 edge" or "1,200 edges"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a value of the setting `name` that is none of `choices`."""
    if value not in list(choices):  # a list takes unhashable values too
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def whole_number(name: str, value: Any, least: int, most: int = 2**31 - 1) -> int:
    """Return the setting `name` as an int, or explain what it should have been."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)


def real_number(name: str, value: Any, least: float, most: float) -> float:
    """Return the setting `name` as a float, or explain what it should have been."""
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise ValueError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
    return float(value)


def checked_seed(seed: Any) -> int:
    return whole_number("seed", seed, *SEEDS)


def checked_strength(strength: Any) -> float:
    return real_number("strength", strength, *STRENGTHS)


@contextmanager
def explained(what: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's `errors` into a ValueError that says `what` is wrong.

    By default that is any error, since a parser may raise anything on damaged bytes.
    """
    caught = errors or (Exception,)
    try:
        yield
    except caught as error:
        raise ValueError(f"{what}: {error!s:.300}") from None
