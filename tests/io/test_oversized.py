"""Input past a limit is refused in a process whose memory is capped."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import feather, parquet
from scipy import sparse
from scipy.io import savemat

from fastfair import Graph

# The cap is on data, which the memory guard does not look at: each file is refused on its merits.
CAPPED = """
import resource, sys
import fastfair as ff, fastfair.io.vector_tables, fastfair.io.node_tables, scipy.io
from fastfair.io.vectors import read_vectors
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20,) * 2)
for path in sys.argv[1:]:
    try:
        (read_vectors if "vectors" in path else ff.Graph)(path)
        print("accepted")
    except ValueError as error:
        print(str(error).replace("\\n", " "))
"""


def npy_claiming(shape):
    file = io.BytesIO()
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue() + bytes(64)


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.npy", content)
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_bombs_and_false_claims(tmp_path):
    rows, banner = b"1,2\n" * 2**22, b"%%MatrixMarket matrix coordinate real general\n"
    empty = io.BytesIO()
    sparse.save_npz(empty, sparse.coo_array((10**8, 10**8)))
    cases = {
        "40GB.csv.gz": (gzip.compress(rows) * 2500, "unpacks to over"),
        "vectors.vec.xz": (lzma.compress(rows, preset=0) * 2500, "unpacks to over"),
        "line.csv": (b"source,target\n" + b"7," * 2**24, "line 2: a line has at most"),
        "line.adjlist.bz2": (bz2.compress(b"7" * 2**23), "a line has at most"),
        "wide.csv": (b"7," * 2**17 + b"\n", "fields"),
        "array.npy": (npy_claiming((10**10, 2)), "claims"),
        "vectors.npy": (npy_claiming((10**6, 10**4)), "claims"),
        "vectors.npz": (zipped(vectors=npy_claiming((10**6, 10**4))), "claims"),
        "matrix.npz": (zipped(data=npy_claiming((10**10,))), "claims"),
        "shape.npz": (empty.getvalue(), "claims"),
        "entries.mtx": (banner + b"9 9 9000000000\n1 2 1\n", "claims"),
        "shape.mtx": (banner + b"100000000 100000000 1\n1 2 1\n", "claims"),
        "dense.mtx": (banner.replace(b"coordinate", b"array") + b"99999 99999\n1\n", "claims"),
        "vectors.txt": (b"1000000000 300\na 1 2 3\n", "announces"),
        "vectors.glove": (b"7a" * 2**16 + b"\n", "header"),
        "vectors.bin": (b"1 3000000000\na \0\0\0\0", "announces"),
        "vertices.net": (b"*Vertices 2000000000\n1 a\n", "Pajek"),
    }
    for name, (content, _) in cases.items():
        (tmp_path / name).write_bytes(content)
    command = [sys.executable, "-c", CAPPED, *(str(tmp_path / name) for name in cases)]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ran.returncode == 0, ran.stderr
    for (name, (_, cause)), line in zip(cases.items(), ran.stdout.splitlines(), strict=True):
        assert cause in line, name


def test_packed_containers_are_judged_by_the_sizes_that_they_declare(tmp_path, monkeypatch):
    ones = np.ones(10**6, np.int64)
    parquet.write_table(pa.table({"src": ones, "dst": ones}), tmp_path / "g.parquet")
    np.savez_compressed(tmp_path / "g.npz", data=ones)
    table, matrix = (
        pa.table({"src": 0 * ones, "dst": 0 * ones}),
        sparse.csc_array(np.ones((1000, 1000))),
    )
    feather.write_feather(table, tmp_path / "lz4.feather")
    feather.write_feather(table, tmp_path / "zstd.feather", compression="zstd", chunksize=10**6)
    savemat(tmp_path / "g.mat", {"A": matrix}, do_compression=True)
    monkeypatch.setattr("fastfair.io.archive._ALLOWANCE", 2**20)
    for name in "g.parquet", "g.npz", "lz4.feather", "zstd.feather", "g.mat":
        with pytest.raises(ValueError, match="unpacks to over"):
            Graph(tmp_path / name)
