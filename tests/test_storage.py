import numpy as np
import pytest

from fastfair.cli import main
from fastfair.io.archive import check_outputs, load_archive, replacing, save_archive


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("result", "old")]


def test_damage_that_shrinks_an_array_is_found(tmp_path):
    path = tmp_path / "saved.npz"
    save_archive(path, "embedding", {}, {"values": np.zeros(90_000)})
    path.write_bytes(path.read_bytes().replace(b"(90000,)", b"(10000,)"))
    with pytest.raises(ValueError, match="damaged"):
        load_archive(path)


def test_an_output_may_not_replace_an_input_under_any_name(tmp_path):
    source, link, fresh = tmp_path / "edges.csv", tmp_path / "link.csv", tmp_path / "fresh.csv"
    source.write_text("1,2")
    link.symlink_to(source)
    check_outputs([fresh, None], [source, None])
    for outputs in [link], [fresh, fresh]:
        with pytest.raises(ValueError, match="another file"):
            check_outputs(outputs, [source])


def test_a_usage_error_is_not_mistaken_for_a_failed_audit():
    with pytest.raises(SystemExit, match="2"):
        main(["audit", "--no-such-flag"])
