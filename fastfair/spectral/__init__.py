"""Sparse linear algebra on a graph: products, and its spectrum as one signal sees it."""

from fastfair.spectral.product import SparseProduct, normalized_adjacency

__all__ = ["SparseProduct", "normalized_adjacency"]
