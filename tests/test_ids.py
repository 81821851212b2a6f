import numpy as np
import pytest

from fastfair._base.ids import IdIndex, id_array
from fastfair.io.archive import index_entries, load_archive, restoring, save_archive, saved_index


def test_lookup():
    index = IdIndex([30, 7, 2**53 + 1])
    assert index.rows([7, 2**53, 2**53 + 1, 99]).tolist() == [1, -1, 2, -1]
    assert index.rows(["7", "07", 30.0, None]).tolist() == [1, -1, 0, -1]
    assert index.rows([]).tolist() == []
    with pytest.raises(KeyError):
        index.row("x")


def test_an_exact_match_comes_before_another_spelling():
    index = IdIndex(["1", 1, (1, 2), "2"])
    assert [index.row(id_) for id_ in ("1", 1, (1, 2), 2)] == [0, 1, 2, 3]


def test_an_id_on_both_sides_must_name_its_side():
    index = IdIndex([1, 1, 2], np.int8([0, 1, 1]), ("user", "item"))
    assert index.rows([("user", 1), ("target", "1"), 2, (0, 2)]).tolist() == [0, 1, 2, -1]
    assert index.row(1, "Item") == 1
    with pytest.raises(ValueError, match=r"\('user', 1\) or \('item', 1\)"):
        index.row(1)
    with pytest.raises(ValueError, match="side must be"):
        index.row(1, "film")


@pytest.mark.parametrize(
    "ids",
    [
        [3, -1],
        ["007", "", "Zoë\0", "\ud800"],
        [2**70, 1],
        [(1, ("a", 2.5)), frozenset("ab"), b"x", 1, "1"],
    ],
)
def test_packing_is_exact_and_needs_no_pickle(ids, tmp_path):
    save_archive(tmp_path / "ids.npz", "filter", index_entries(IdIndex(ids)))
    found = saved_index(load_archive(tmp_path / "ids.npz")).ids
    assert found.tolist() == ids
    assert found.dtype == id_array(ids).dtype


def test_what_cannot_be_packed_or_unpacked(tmp_path):
    with pytest.raises(ValueError, match="cannot be saved"):
        index_entries(IdIndex([object()]))
    save_archive(path := tmp_path / "ids.npz", "filter", {"ids_json": np.frombuffer(b"[1,", "u1")})
    with pytest.raises(ValueError, match="not a whole filter"), restoring(path, "filter") as saved:
        saved_index(saved)
