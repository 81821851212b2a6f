"""Fair node classification with a graph convolutional network. torch loads when one is trained."""

from fastfair.gnn.classification import Classification, classify
from fastfair.gnn.classifier import Classifier
from fastfair.gnn.result import Predictions

__all__ = ["Classification", "Classifier", "Predictions", "classify"]
