"""Graph filters that take a sensitive attribute out of what a graph aggregates."""

from fastfair.filters.design import design_filter
from fastfair.filters.filter import Filter

__all__ = ["Filter", "design_filter"]
