"""Delimited text: from bytes to named columns."""
