"""Sends each kind of source to its reader."""

import io
import struct
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import scipy
from scipy import sparse

from fastfair._base.checks import explained
from fastfair.io.archive import bounded_archive, check_unpacked_size
from fastfair.io.files import check_lines, file_format, is_path, read_bytes, read_npy
from fastfair.io.graphs import networks
from fastfair.io.graphs.edges import EdgeList
from fastfair.io.graphs.geometric import geometric_edges
from fastfair.io.graphs.matrices import array_edges
from fastfair.io.options import ReadOptions
from fastfair.io.specs import is_table
from fastfair.io.values import from_tensor


def _read_matrix_market(data: bytes, path: Any) -> Any:
    # Network Repository starts the banner with one percent sign instead of two.
    data = b"%" * data.startswith(b"%MatrixMarket") + check_lines(data, path)
    if (entries := scipy.io.mminfo(io.BytesIO(data))[2]) > len(data):
        raise ValueError(f"it claims {entries:,} entries in {len(data):,} bytes")
    return sparse.coo_array(scipy.io.mmread(io.BytesIO(data), spmatrix=False))


def _read_matlab(data: bytes, path: Any) -> Any:
    """DeepWalk's files call the graph network, and others A or Problem.A."""
    # A packed variable has the type 15, and unpacks to a tag that gives its size.
    start, order = 128, "<>"[data[126:128] == b"MI"]
    while start < len(data) and b"\0" not in data[:4]:  # version 4 has no tags
        kind, size = struct.unpack_from(f"{order}II", data, start)
        if kind == 15:
            tag = zlib.decompressobj().decompress(data[start + 8 : start + 1024], 8)
            check_unpacked_size("it", struct.unpack(f"{order}II", tag)[1], size)
        start += 8 + (size or len(data))
    shapes = {name: shape for name, shape, _ in scipy.io.whosmat(io.BytesIO(data))}
    square = [name for name, shape in shapes.items() if shape[0] == shape[-1] > 1]
    found = [name for name in ("network", "A", "Problem") if name in shapes] or square or [*shapes]
    if len(found) != 1:
        raise ValueError(f"it holds {list(shapes)}; load it with SciPy and pass the graph's matrix")
    value = scipy.io.loadmat(io.BytesIO(data), variable_names=found, spmatrix=False)[found[0]]
    return value["A"][0, 0] if value.dtype.names else value


def _read_npz(data: bytes, path: Any) -> Any:
    bounded_archive(io.BytesIO(data), path)
    return sparse.load_npz(io.BytesIO(data))


_ARRAY_FILES = {
    "mtx": ("a Matrix Market file", _read_matrix_market),
    "mat": ("a MATLAB file up to version 7.2", _read_matlab),
    "npz": ("a SciPy sparse matrix", _read_npz),
    "npy": ("a NumPy array", read_npy),
}


def unwrapped(source: Any, options: ReadOptions) -> Any:
    """The matrix or array in a file or sparse tensor; any other source as it is."""
    if "sparse" in str(getattr(type(source), "is_sparse", "") and getattr(source, "layout", "")):
        return from_tensor(source)
    if not is_path(source) or (kind := options.format or file_format(source)) not in _ARRAY_FILES:
        return source
    title, read = _ARRAY_FILES[kind]
    data = read_bytes(source)
    with explained(f"{source} cannot be read as {title}"):
        matrix = read(data, source)
    # Each node costs memory even if the file holds nothing for it.
    if sparse.issparse(matrix) and max(matrix.shape) > 2**23 + 100 * matrix.nnz:
        raise ValueError(f"{source} claims the shape {matrix.shape} for {matrix.nnz:,} entries")
    return matrix


def read_edges(source: Any, options: ReadOptions) -> EdgeList:
    """The edges of anything but a sparse matrix."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "networkx" in libraries and hasattr(source, "adjacency"):
        return networks.networkx_edges(source, options)
    if "networkx" in libraries and type(source).__name__.endswith("EdgeView"):
        source = source(data=True)
    if "torch_geometric" in libraries and hasattr(source, "num_edges"):
        return geometric_edges(source, options)
    kind = (options.format or file_format(source)) if is_path(source) else ""
    if kind in networks.FORMATS and (edges := networks.file_edges(source, kind, options)):
        return edges
    if is_path(source) or is_table(source):
        from fastfair.io.graphs.edge_tables import table_edges  # loads pyarrow

        return table_edges(source, options, kind)
    if isinstance(source, Iterable) and not isinstance(source, Mapping | bytes | io.IOBase):
        return array_edges(source, options)
    raise ValueError(
        "a graph is a path, a data frame, a SciPy matrix, an array or list of edges, a networkx "
        f"graph or PyTorch Geometric data, not {type(source).__name__}"
    )
