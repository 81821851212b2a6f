"""Decides what the values of one attribute are: named groups, or a continuous quantity."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastfair import _objects
from fastfair._base.checks import explained
from fastfair._base.ids import IdIndex, object_array
from fastfair._base.names import AMOUNT_WORDS, CODE_WORDS, printable

KINDS = ("groups", "continuous")
UNNAMED = "attribute"
# Up to this many whole numbers are groups, which loses little even if they are amounts.
FEW_VALUES = 32

# What databases, spreadsheets, R, pandas and people write for a missing value.
MISSING = frozenset(["", "na", "n/a", "nan", "<na>", "nat", "null", "\\n", "?", "unknown"])
MISSING |= {"#n/a", "#div/0!", "#ref!", "#value!", "#num!"}


class Code(int):
    """A number from a categorical column, which names a group whatever its size."""


class NamedVectors(NamedTuple):
    """A finite float matrix, with its rows' ids if the source has any.

    `names` has the columns of a table that became coordinates, with "" for those without one.
    `linkless` marks the rows that one of our models made from features alone.
    """

    ids: IdIndex | None
    vectors: np.ndarray
    names: list[str] | None = None
    linkless: np.ndarray | None = None


class Reading(NamedTuple):
    """An attribute's kind, its codes or numbers, and the names of its groups."""

    kind: str
    values: np.ndarray
    groups: tuple[str, ...] = ()


def from_tensor(source: Any) -> Any:
    """A torch tensor as a NumPy array or a SciPy matrix; anything else as it is."""
    if not hasattr(source, "detach"):
        return source
    tensor = source.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:  # NumPy has no bfloat16
        tensor = tensor.float()
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()
    entries = tensor.to_sparse_coo().coalesce()
    return sparse.coo_array((entries.values().numpy(), entries.indices().numpy()), entries.shape)


def as_categories(values: np.ndarray) -> np.ndarray:
    """The values of a categorical column, marked so that no number is taken for an amount."""
    distinct, codes = _distinct(values, "categories")
    numbers = [isinstance(v, Real) and not isinstance(v, bool) and v == v for v in distinct]
    marked = [
        v if not n else str(v) if v % 1 else Code(v) for v, n in zip(distinct, numbers, strict=True)
    ]
    return object_array(marked)[codes]


def value_array(values: Any) -> np.ndarray:
    """Values from any library as numbers, booleans or Python objects."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    if str(getattr(values, "dtype", getattr(values, "type", ""))).startswith(("categ", "dict")):
        listed = values.to_pylist() if hasattr(values, "to_pylist") else list(values)
        return as_categories(object_array(listed))
    if hasattr(values := from_tensor(values), "toarray"):
        values = values.toarray()
    array = np.asarray(values) if hasattr(values, "__array__") else object_array(list(values))
    if array.dtype.kind == "c":
        raise ValueError("attribute values cannot be complex numbers")
    if array.dtype.kind in "mM":
        return np.where(np.isnat(array), np.nan, array.astype(np.int64))
    return array if array.dtype.kind in "biufO" else array.astype(object)


def without(values: np.ndarray, words: Sequence[str]) -> np.ndarray:
    """The values, with NaN or None for those that are written as one of the lower-case `words`."""
    if not words or values.ndim != 1:
        return values
    distinct, codes = _distinct(values, "unknown")
    named = {*words, *(word.removesuffix(".0") for word in words)}
    gone = np.array([_label(value).strip().lower() in named for value in distinct])[codes]
    blank = np.nan if values.dtype.kind in "iuf" else None
    return np.where(gone, np.array(blank), values) if gone.any() else values


def _distinct(values: np.ndarray, name: str) -> tuple[list[Any], np.ndarray]:
    """The different values, and which of them each entry is."""
    if values.dtype != object:
        found = np.unique(values)
        return found.tolist(), np.searchsorted(found, values)
    with explained(f"{name!r} must have one value a node", TypeError):
        return _objects.factorize(values.tolist())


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


def _kind_of_numbers(known: np.ndarray, name: str, either: str | None) -> str:
    """Whole numbers may be codes or amounts. Where nothing tells which, the user must."""
    distinct = np.unique(known)
    if np.any(distinct % 1):
        return "continuous"
    if len(distinct) <= FEW_VALUES:
        return "groups"
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    if bool(words & CODE_WORDS) != bool(words & AMOUNT_WORDS):
        return "groups" if words & CODE_WORDS else "continuous"
    low, high, uses = distinct[0], distinct[-1], len(known) / len(distinct)
    if low in (-1, 0, 1) and len(distinct) >= 0.95 * high and uses >= 3:  # numbered classes
        return "groups"
    like_ages = name == UNNAMED and low >= 10 and high <= 120 and 2 * len(distinct) > high - low
    if uses < 1.5 or like_ages:
        return "continuous"
    if either:
        return either
    raise ValueError(
        f"attribute {name!r} repeats {len(distinct):,} whole numbers from {low:.0f} to {high:.0f}: "
        "set kinds='groups' if they are codes, as postcodes are, or kinds='continuous' for amounts"
    )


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
            f"{name!r} holds numbers, apart from {', '.join(map(repr, words))}: name the values "
            "that are not known with unknown=..., or for an attribute set kinds='groups'"
        )


def interpret(
    values: np.ndarray, name: str, kind: str | None, either: str | None = None
) -> Reading:
    """Read one attribute. `either` is the kind of whole numbers that could be of both."""
    if values.dtype.kind in "iuf":
        numbers = values.astype(np.float64)
    else:
        distinct, codes = _distinct(values, name)
        cleaned = _cleaned(distinct)
        if kind != "continuous" and any(isinstance(value, str | bool | Code) for value in cleaned):
            if kind is None:
                _refuse_stray_text(cleaned, name)
            return Reading("groups", *_groups(cleaned, codes))
        with explained(f"{name!r} cannot be continuous", ValueError, OverflowError):
            numbers = np.array([np.nan if v is None else float(v) for v in cleaned])[codes]
    if np.isinf(numbers).any():
        raise ValueError(f"{name!r} has infinite values; use NaN where it is unknown")
    if kind is None:
        kind = _kind_of_numbers(numbers[~np.isnan(numbers)], name, either)
    if kind == "continuous":
        return Reading(kind, numbers)
    distinct, codes = _distinct(values, name)
    return Reading(kind, *_groups(_cleaned(distinct), codes))
