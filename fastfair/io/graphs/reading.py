"""Sends each kind of source to its reader."""

import io
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from fastfair.io.files import format_suffix, is_path, read_bytes
from fastfair.io.graphs import networks
from fastfair.io.graphs.edges import EdgeList, check_size
from fastfair.io.graphs.matrices import array_edges
from fastfair.io.options import ReadOptions
from fastfair.io.specs import is_table


def _read_matrix_market(data: bytes) -> Any:
    from scipy.io import mminfo, mmread

    # Network Repository starts the banner with one percent sign instead of two.
    data = b"%" * data.startswith(b"%MatrixMarket") + data
    height, width, entries, *_ = mminfo(io.BytesIO(data))
    check_size(max(height, width), entries)
    return sparse.coo_array(mmread(io.BytesIO(data), spmatrix=False))


_ARRAY_FILES = {
    ".mtx": ("a Matrix Market file", _read_matrix_market),
    ".npz": ("a SciPy sparse matrix", lambda data: sparse.load_npz(io.BytesIO(data))),
    ".npy": ("a NumPy array", lambda data: np.load(io.BytesIO(data))),
}


def unwrapped(source: Any) -> Any:
    """The matrix or array in a file that holds one; any other source as it is."""
    if not is_path(source) or format_suffix(source) not in _ARRAY_FILES:
        return source
    kind, read = _ARRAY_FILES[format_suffix(source)]
    data = read_bytes(source)
    try:
        return read(data)
    except (
        ValueError,
        KeyError,
        TypeError,
        OverflowError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise ValueError(f"{source} cannot be read as {kind}: {error}") from None


def read_edges(source: Any, options: ReadOptions) -> EdgeList:
    """The edges of anything but a sparse matrix."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "networkx" in libraries and hasattr(source, "adjacency"):
        return networks.networkx_edges(source, options)
    if "torch_geometric" in libraries and hasattr(source, "num_edges"):
        return networks.geometric_edges(source, options)
    if is_path(source) and (suffix := format_suffix(source)) in (".graphml", ".gml", ".gexf"):
        return networks.network_file_edges(read_bytes(source), suffix, str(source), options)
    if is_path(source) or is_table(source):
        from fastfair.io.graphs.edge_tables import table_edges

        return table_edges(source, options)
    if isinstance(source, Iterable) and not isinstance(source, Mapping | bytes | io.IOBase):
        return array_edges(source, options)
    raise ValueError(
        "a graph is a path, a data frame, a SciPy matrix, an array or list of edges, a networkx "
        f"graph or PyTorch Geometric data, not {type(source).__name__}"
    )
