"""Decides what the values of one attribute are: named groups, or a continuous quantity."""

import re
import unicodedata
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from fastfair import _objects
from fastfair._base.ids import object_array
from fastfair._base.names import printable

KINDS = ("groups", "continuous")
FEW_VALUES = 32

# What databases, spreadsheets, R and pandas write for a missing value.
MISSING = frozenset(
    [
        "",
        "na",
        "n/a",
        "nan",
        "<na>",
        "nat",
        "null",
        "\\n",
        "?",
        "#n/a",
        "#div/0!",
        "#ref!",
        "#value!",
        "#num!",
    ]
)


def value_array(values: Any) -> np.ndarray:
    """Values from any library as numbers, booleans or Python objects."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    if hasattr(values, "detach"):
        values = values.detach().cpu()
    if hasattr(values, "toarray"):
        values = values.toarray()
    array = np.asarray(values) if hasattr(values, "__array__") else object_array(list(values))
    if array.dtype.kind == "c":
        raise ValueError("attribute values cannot be complex numbers")
    if array.dtype.kind in "mM":
        return np.where(np.isnat(array), np.nan, array.astype(np.int64))
    return array if array.dtype.kind in "biufO" else array.astype(object)


def _distinct(values: np.ndarray, name: str) -> tuple[list[Any], np.ndarray]:
    """The different values, and which of them each entry is."""
    if values.dtype != object:
        found = np.unique(values)
        return found.tolist(), np.searchsorted(found, values)
    try:
        return _objects.factorize(values.tolist())
    except TypeError as error:
        raise ValueError(f"attribute {name!r} must have one value a node ({error})") from None


def _cleaned(distinct: list[Any]) -> list[Any]:
    """Each value as None (unknown), a number, a boolean or text without padding."""
    cleaned: list[Any] = []
    for value in distinct:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, bytes):
            value = value.decode(errors="backslashreplace")
        if isinstance(value, Real | Decimal):
            cleaned.append(value if value == value else None)
        else:
            text = "" if value is None else str(value)
            cleaned.append(printable(" ".join(unicodedata.normalize("NFKC", text).split())))
    words = [value for value in cleaned if isinstance(value, str) and value]
    # Among two-letter codes, NA is North America or Namibia.
    coded = len(words) > 1 and all(len(word) == 2 and word.isalpha() for word in words)
    missing = MISSING - {"na"} if coded else MISSING
    return [None if isinstance(v, str) and v.casefold() in missing else v for v in cleaned]


def _are_group_codes(distinct: np.ndarray, count: int) -> bool:
    """Whole numbers that are few, or that count up from 0 or 1 and are each used several times."""
    if np.any(distinct != np.floor(distinct)):
        return False
    if len(distinct) <= FEW_VALUES:
        return True
    in_a_run = distinct[0] in (-1, 0, 1) and len(distinct) >= 0.95 * distinct[-1]
    return bool(in_a_run and count >= 3 * len(distinct))


def _label(value: Any) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _spelling(value: Any) -> str:
    """Group names ignore case and a closing full stop."""
    return _label(value).casefold().removesuffix(".")


def _groups(cleaned: list[Any], codes: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Groups in sorted order, so that they do not depend on the order of the nodes."""
    present = [value for value in cleaned if value is not None]
    names: dict[str, str] = {}
    for value in sorted(present, key=lambda v: (1, v.casefold(), v) if type(v) is str else (0, v)):
        names.setdefault(_spelling(value), _label(value))
    numbers = {key: number for number, key in enumerate(names)}
    merged = [-1 if value is None else numbers[_spelling(value)] for value in cleaned]
    return np.array(merged, np.int32)[codes], tuple(names.values())


def _floats(cleaned: list[Any], name: str) -> np.ndarray:
    try:
        return np.array([np.nan if value is None else float(value) for value in cleaned])
    except (ValueError, OverflowError) as error:
        raise ValueError(f"attribute {name!r} cannot be continuous: {error}") from None


def _refuse_stray_text(cleaned: list[Any], name: str) -> None:
    """A few words among many numbers would make a group of every number."""
    present = [value for value in cleaned if value is not None]
    words = [
        value for value in present if not re.fullmatch(r"-?(0|[1-9]\d*)([.,]\d+)?", str(value))
    ]
    fractions = sum(bool(re.fullmatch(r"-?\d+[.,]\d+", str(value))) for value in present)
    measured = len(present) > FEW_VALUES or fractions > len(words)
    if 0 < len(words) <= 3 and measured and not str(words[0]).isdecimal():
        raise ValueError(
            f"attribute {name!r} holds numbers, apart from {', '.join(map(repr, words))}: leave "
            "unknown values blank, or set the attribute's kind to 'groups'"
        )


def interpret(
    values: np.ndarray, name: str, kind: str | None
) -> tuple[str, np.ndarray, tuple[str, ...]]:
    """The kind, the codes or numbers, and the group names of one attribute."""
    if values.dtype.kind in "iuf":
        numbers = values.astype(np.float64)
    else:
        distinct, codes = _distinct(values, name)
        cleaned = _cleaned(distinct)
        if kind != "continuous" and any(isinstance(value, str | bool) for value in cleaned):
            if kind is None:
                _refuse_stray_text(cleaned, name)
            return "groups", *_groups(cleaned, codes)
        numbers = _floats(cleaned, name)[codes]
    if np.isinf(numbers).any():
        raise ValueError(f"attribute {name!r} has infinite values; use NaN where it is unknown")
    if kind is None:
        known = numbers[~np.isnan(numbers)]
        kind = "groups" if _are_group_codes(np.unique(known), len(known)) else "continuous"
    if kind == "continuous":
        return kind, numbers, ()
    distinct, codes = _distinct(values, name)
    return kind, *_groups(_cleaned(distinct), codes)
