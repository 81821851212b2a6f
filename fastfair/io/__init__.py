"""Readers that turn files and other libraries' objects into arrays.

pyarrow is loaded only by the modules that read tables, so a SciPy matrix never pays for it.
"""
