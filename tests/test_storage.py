import io
import os
import signal
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import fastfair as ff
from fastfair.cli import main
from fastfair.io.archive import load_archive, save_archive
from fastfair.io.outputs import check_outputs, replacing


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("result", "old")]


KILLED_SAVE = """
import os, sys
from fastfair.io.outputs import replacing
if sys.argv[2] == "named":
    vars(os).pop("O_TMPFILE", None)
with replacing(sys.argv[1]) as file:
    file.write(bytes(100_000))
    os.kill(os.getpid(), 9)
"""


def kill_a_save(path, drafts):
    ended = subprocess.run([sys.executable, "-c", KILLED_SAVE, path, drafts], check=False)
    assert ended.returncode == -signal.SIGKILL


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="needs files without names")
def test_a_killed_save_leaves_nothing(tmp_path):
    kill_a_save(tmp_path / "result", "unnamed")
    assert not any(tmp_path.iterdir())


def test_where_drafts_need_names_the_next_save_clears_the_abandoned_only(tmp_path, monkeypatch):
    path = tmp_path / "result[1]"
    kill_a_save(path, "named")
    assert len(list(tmp_path.iterdir())) == 1
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    with replacing(path) as slow:
        slow.write(b"slow")
        with replacing(path) as quick:
            quick.write(b"quick")
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "slow")]


@pytest.mark.parametrize("entry", ["fastfair.npy", "vectors.npy"])
@pytest.mark.parametrize(
    ("shape", "cause"), [((10**12, 128), "claims an array"), ((10**15, 0), "GB of memory")]
)
def test_a_header_that_claims_a_huge_array_is_refused(tmp_path, entry, shape, cause):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    with zipfile.ZipFile(tmp_path / "model.npz", "w") as archive:
        archive.writestr(entry, header.getvalue())
    with pytest.raises(ValueError, match=cause):
        ff.load(tmp_path / "model.npz")


def test_an_archive_too_large_for_memory_is_refused_unopened(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "model.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("vectors.npy", b"never read")
        archive.getinfo("vectors.npy").file_size = 40 * 10**9
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**9))
    with pytest.raises(ValueError, match=r"needs about 40\.0 GB"):
        ff.load(tmp_path / "model.npz")


def test_a_compression_that_cannot_be_bounded_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.npz", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("vectors.npy", bytes(1000))
    with pytest.raises(ValueError, match="bad directory"):
        ff.load(tmp_path / "model.npz")


def test_damage_that_shrinks_an_array_is_found(tmp_path):
    path = tmp_path / "saved.npz"
    save_archive(path, "embedding", {"values": np.zeros(90_000)})
    path.write_bytes(path.read_bytes().replace(b"(90000,)", b"(10000,)"))
    with pytest.raises(ValueError, match="damaged"):
        load_archive(path)


def test_an_output_may_not_replace_an_input_under_any_name(tmp_path):
    source, link, fresh = tmp_path / "edges.csv", tmp_path / "link.csv", tmp_path / "fresh.csv"
    source.write_text("1,2")
    link.symlink_to(source)
    check_outputs([fresh, None], [source, None])
    (tmp_path / "hard.csv").hardlink_to(source)
    for outputs in [link], [tmp_path / "hard.csv"], [fresh, fresh]:
        with pytest.raises(ValueError, match="another file"):
            check_outputs(outputs, [source])


def test_a_file_that_its_owner_made_private_stays_so(tmp_path):
    (tmp_path / "model.npz").touch(0o600)
    ff.Embedding([1], [[1.0]]).save(tmp_path / "model.npz")
    assert (tmp_path / "model.npz").stat().st_mode & 0o777 == 0o600


def test_a_usage_error_is_not_mistaken_for_a_failed_audit():
    with pytest.raises(SystemExit, match="2"):
        main(["audit", "--no-such-flag"])
