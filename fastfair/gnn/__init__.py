"""Fair node classification with a graph convolutional network. torch loads on the first call."""

from fastfair.gnn.classification import classify
from fastfair.gnn.result import Classification

__all__ = ["Classification", "classify"]
