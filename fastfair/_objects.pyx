# cython: boundscheck=False, wraparound=False
"""Loops over Python objects, which neither NumPy nor the C++ kernels can run."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector


def factorize(list items):
    """The different items in order of appearance, and which of them each item is."""
    cdef dict numbers = {}
    cdef Py_ssize_t place, count = len(items)
    codes = np.empty(count, np.int64)
    cdef int64_t[::1] view = codes
    for place, item in zip(range(count), items):
        number = numbers.get(item)
        if number is None:
            number = numbers[item] = len(numbers)
        view[place] = number
        if place % 65536 == 0:
            PyErr_CheckSignals()
    return list(numbers), codes


cdef object _copied(const void* data, size_t count, dtype):
    array = np.empty(count, dtype)
    cdef unsigned char[::1] view = array.view(np.uint8)
    if count:
        memcpy(&view[0], data, view.shape[0])
    return array


cdef inline dict _as_dict(mapping):
    """Views of a networkx graph hand out mappings that are not dicts."""
    return mapping if type(mapping) is dict else dict(mapping)


cdef class _Rows:
    """Finds a node's row: from a table for small integers, and otherwise from a dict."""

    cdef dict rows
    cdef vector[int32_t] table

    def __init__(self, list nodes):
        self.rows = dict(zip(nodes, range(len(nodes))))
        self.table.assign(2 * len(nodes), -1)
        for row, node in enumerate(nodes):
            if type(node) is int and 0 <= node < self.table.size():
                self.table[node] = row

    cdef inline int32_t find(self, node) except -1:
        cdef int overflow
        cdef size_t value
        if type(node) is int:
            value = PyLong_AsLongLongAndOverflow(node, &overflow)
            if value < self.table.size() and self.table[value] >= 0:
                return self.table[value]
        return self.rows[node]


def adjacency_edges(list nodes, adjacency, key, bint directed, bint multigraph):
    """Sources, targets and weights from the pairs (node, neighbours) of a networkx graph.

    An undirected edge is listed once. An edge without `key` has weight 1; the weights are None if
    no edge has it.
    """
    cdef _Rows rows = _Rows(nodes)
    cdef vector[int32_t] sources, targets
    cdef vector[double] weights
    cdef int32_t source, target
    cdef bint weighted = False
    for node, neighbours in adjacency:
        PyErr_CheckSignals()
        source = rows.find(node)
        for neighbour, data in _as_dict(neighbours).items():
            target = rows.find(neighbour)
            if target < source and not directed:
                continue
            if multigraph:
                for parallel in data.values():
                    weighted |= _add_weight(weights, parallel, key, node, neighbour)
            else:
                weighted |= _add_weight(weights, data, key, node, neighbour)
            while sources.size() < weights.size():
                sources.push_back(source)
                targets.push_back(target)
    return (
        _copied(sources.data(), sources.size(), np.int32),
        _copied(targets.data(), targets.size(), np.int32),
        _copied(weights.data(), weights.size(), np.float64) if weighted else None,
    )


cdef inline bint _add_weight(vector[double]& weights, data, key, node, neighbour) except -1:
    """Append one edge's weight, and tell whether the edge had one of its own."""
    value = _as_dict(data).get(key) if key is not None and data else None
    if value is None:
        weights.push_back(1.0)
        return False
    cdef double weight
    try:
        weight = float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(
            f"the weight of edge {node!r}, {neighbour!r} is {value!r}, which is not a usable number"
        ) from None
    weights.push_back(weight)
    return True
