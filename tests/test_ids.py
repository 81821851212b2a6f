import numpy as np
import pytest

from fastfair._base.ids import IdIndex, id_array, pack_ids, unpack_ids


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
def test_packing_is_exact_and_needs_no_pickle(ids):
    arrays = pack_ids(ids)
    assert not any(array.dtype.hasobject for array in arrays.values())
    assert unpack_ids(arrays).tolist() == ids
    assert unpack_ids(arrays).dtype == id_array(ids).dtype


def test_what_cannot_be_packed_or_unpacked():
    with pytest.raises(ValueError, match="cannot be saved"):
        pack_ids([object()])
    with pytest.raises(ValueError, match="damaged"):
        unpack_ids({"ids_json": np.frombuffer(b"[1,", np.uint8)})
