"""Removing attributes from finished vectors, beyond what a linear probe can see."""

from fastfair.erasure.eraser import Eraser, erase, protect, training_attributes

__all__ = ["Eraser", "erase", "protect", "training_attributes"]
