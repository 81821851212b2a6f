"""Evidence of what vectors, lists and predictions reveal about an attribute, and of their use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastfair.auditing.report import Report as Report
    from fastfair.auditing.report import Tradeoff as Tradeoff
    from fastfair.auditing.run import audit as audit
    from fastfair.auditing.sweep import tradeoff as tradeoff

# Loaded on first use, so that `utility` and `predictions` can be imported on their own.
_HOMES = {"Report": "report", "Tradeoff": "report", "audit": "run", "tradeoff": "sweep"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
