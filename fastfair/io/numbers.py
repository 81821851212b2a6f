"""Numbers as people write them: 1,5 and 1 234.5 and 12% and $3."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastfair.io import arrow
from fastfair.io.values import MISSING

_DECORATION = str.maketrans({"\u2212": "-"} | dict.fromkeys("$€£¥"))
_GAPS = " '\u2019"


def _grammar(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{grouping}{_GAPS}]\d{{3}})+|\d+|(?=[{decimal}]\d)"
    return re.compile(rf"([-+]?)({whole})(?:[{decimal}](\d*))?([eE][-+]?\d+)?[{_GAPS}]?(%?)")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class NotANumberError(ValueError):
    """A column holds text that is no number in any notation."""


def _parse(text: str, decimal: str) -> float | None:
    if text.casefold() in MISSING:
        return np.nan
    if text.casefold().lstrip("+-") in ("inf", "infinity"):
        return float(text)
    match = _GRAMMARS[decimal].fullmatch(
        unicodedata.normalize("NFKC", text).translate(_DECORATION).strip()
    )
    if match is None:
        return None
    sign, whole, fraction, exponent, percent = match.groups("")
    digits = re.sub(r"\D", "", whole)
    return float(f"{sign}0{digits}.{fraction}{exponent}") / (100 if percent else 1)


def looks_numeric(text: str) -> bool:
    """Whether one field is a number, a date or a time, rather than a name."""
    return bool(re.fullmatch(r"[-+\u2212$€£]?[.,]?\d[-+\d.,:/' \xa0eETZ%€]*", text))


def _cast(text: Any, decimal: str | None, suspect: bool) -> np.ndarray | None:
    """The quick way, for numbers without grouping or signs of money; None for any others."""
    if decimal == "," or (
        decimal is None and arrow.matches(text[:1000], r"^-?0,|,(\d\d?|\d{4,})$").any()
    ):
        if arrow.matches(text, r"\.").any():
            return None
        text = pc.replace_substring(text, ",", ".")
    elif suspect and arrow.matches(text, r"\.\d{3}$").any():
        return None
    for attempt in (text[:16], text):  # a cast that fails runs to the end of the column first
        try:
            numbers = attempt.cast(pa.float64())
        except pa.ArrowInvalid:
            missing = arrow.is_among(pc.ascii_lower(attempt), list(MISSING))
            try:
                numbers = arrow.blanked(attempt, missing).cast(pa.float64())
            except pa.ArrowInvalid:
                return None
    return arrow.to_numpy(numbers)


def parse_numbers(
    text: Any, decimal: str | None, separator: str, locate: Callable[[int], str]
) -> np.ndarray:
    """A text column as float64, with NaN for blanks. The whole column shares one notation."""
    # Semicolons come from places where 1.234 is above a thousand.
    suspect = decimal is None and separator == ";"
    if (numbers := _cast(text, decimal, suspect)) is not None:
        return numbers
    dictionary, codes = arrow.encode(text)
    distinct = dictionary.to_pylist()
    readings: dict[str, list[float]] = {}
    for mark in decimal or ".,":
        readings[mark] = []
        for item in distinct:
            if (number := _parse(item, mark)) is None:
                break
            readings[mark].append(number)

    def complaint(place: int) -> str:
        return f"{locate(int(np.argmax(codes == place)))} is {distinct[place]!r}"

    complete = [np.array(found) for found in readings.values() if len(found) == len(distinct)]
    if not complete:
        place = max(map(len, readings.values()))
        if decimal or not all(
            _parse(item, ".") is not None or _parse(item, ",") is not None for item in distinct
        ):
            raise NotANumberError(f"{complaint(place)}, which is not a number")
        raise ValueError(f"{complaint(place)}, but other rows have the other decimal mark")
    differ = (complete[0] != complete[-1]) & ~np.isnan(complete[0])
    for place in np.flatnonzero(differ).tolist():
        if suspect or "," in distinct[place]:
            raise ValueError(
                f"{complaint(place)}, which may be {complete[0][place]:g} or "
                f"{complete[-1][place]:g}: set decimal='.' or decimal=','"
            )
    return complete[0][codes]
