"""Removing attributes from finished vectors, beyond what a linear probe can see."""

from typing import TYPE_CHECKING, Any

from fastfair.erasure.arrays import erase
from fastfair.erasure.protection import protect, training_attributes

if TYPE_CHECKING:
    from fastfair.erasure.eraser import Eraser

__all__ = ["Eraser", "erase", "protect", "training_attributes"]


def __getattr__(name: str) -> Any:
    if name != "Eraser":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from fastfair.erasure.eraser import Eraser  # on first use, as scikit-learn takes a second

    return Eraser
