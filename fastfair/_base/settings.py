"""Settings that are declared once, with their limits, and are valid from when they are made."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from difflib import get_close_matches
from typing import Any, Self, get_args

import numpy as np

from fastfair._base.checks import check_choice, real_number, whole_number


def setting(default: float | None, least: float, most: float, **notes: object) -> Any:
    """A field for a number, with inclusive limits. `notes` become further metadata."""
    return field(default=default, metadata={"limits": (least, most), **notes})


def _checked(declared: Field[Any], value: Any) -> Any:
    name, limits = declared.name, declared.metadata.get("limits", ())
    if limits:
        return (whole_number if declared.type is int else real_number)(name, value, *limits)
    if declared.type is not bool:
        check_choice(name, value, get_args(declared.type))
        return value
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


@dataclass(frozen=True, kw_only=True)
class Checked:
    """Fields are made by `setting`, or are of a bool or Literal type."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is None and declared.default is None:
                value = self._supplied(declared)
            object.__setattr__(self, declared.name, _checked(declared, value))

    def _supplied(self, declared: Field[Any]) -> object:
        """The value of a field that was left at None. It may depend on the fields before it."""
        raise NotImplementedError

    @classmethod
    def checked(cls, name: str, value: Any) -> Any:
        """A value for one field, as its declared type."""
        return _checked(next(each for each in fields(cls) if each.name == name), value)

    @classmethod
    def given(cls, keywords: Mapping[str, Any]) -> Self:
        """The settings in a call's keywords. A misspelt one is answered with the nearest name."""
        names = [declared.name for declared in fields(cls)]
        for name in keywords.keys() - names:
            near = get_close_matches(name, names, 1, 0.4)
            raise TypeError(f"there is no setting {name!r}" + "".join(f": try {n!r}" for n in near))
        return cls(**keywords)
