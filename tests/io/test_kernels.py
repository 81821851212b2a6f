import numpy as np
import pytest
from scipy import sparse

from fastfair import _core
from fastfair._base.native import csr32


def reference_matrix(sources, targets, weights, count, undirected):
    values = np.ones(len(sources)) if weights is None else weights.astype(float)
    matrix = sparse.csr_array((values, (sources, targets)), (count, count))
    repeats = len(sources) - matrix.nnz
    matrix = matrix.maximum(matrix.T) if undirected else matrix
    return (matrix > 0 if weights is None else matrix).astype(np.float32), repeats


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("count", "edges"), [(1, 3), (5, 0), (8, 40), (4096, 300_000), (10**6, 999)]
)
def test_assembly_matches_scipy(count, edges, weighted, undirected):
    rng = np.random.default_rng(0)
    sources, targets = (rng.random((2, edges)) ** 3 * count).astype(np.int32)
    weights = rng.integers(1, 9, edges).astype(np.float32) / 4 if weighted else None
    expected, repeats = reference_matrix(sources, targets, weights, count, undirected)
    for threads in (1, 3):
        found = _core.assemble_edges(sources, targets, weights, count, undirected, threads)
        for part, wanted in zip(
            found, (expected.indptr, expected.indices, expected.data, repeats), strict=True
        ):
            np.testing.assert_array_equal(part, wanted)


@pytest.mark.parametrize(("sources", "targets"), [([0], [2]), ([-1], [0]), ([0, 1], [1])])
def test_assembly_checks_its_edges(sources, targets):
    with pytest.raises(ValueError, match=r"out of range|one length"):
        _core.assemble_edges(np.int32(sources), np.int32(targets), None, 2, True, 1)


def test_the_survey_sees_one_changed_entry_among_many():
    ends = np.random.default_rng(0).integers(0, 3000, (2, 200_000))
    matrix, _ = reference_matrix(*ends, None, 3000, True)
    loops = np.count_nonzero(matrix.diagonal())
    assert _core.survey_matrix(csr32(matrix), 3) == (True, True, loops)
    matrix.data[12345] = np.nextafter(np.float32(1), np.float32(2))
    assert _core.survey_matrix(csr32(matrix), 3) == (True, False, loops)
    seam = 1 << 17  # where one task ends and the next begins
    assert seam not in matrix.indptr
    matrix.indices[seam] = matrix.indices[seam - 1]
    assert not _core.survey_matrix(csr32(matrix), 3)[0]


def test_a_cycle_is_not_symmetric_although_its_sums_agree():
    assert not _core.survey_matrix(csr32(sparse.csr_array(np.roll(np.eye(5), 1, 0))), 1)[1]


def chunk(strings):
    offsets = np.cumsum([0, *map(len, strings)], dtype=np.int32)
    return offsets, np.frombuffer(b"".join(strings), np.uint8)


@pytest.mark.parametrize("shared_start", [b"", b"https://example.org/"])
def test_numbering_matches_sorting(shared_start):
    numbers = np.random.default_rng(0).integers(0, 150_000, 200_000).tolist()
    strings = [shared_start + b"\xc3\xa9" * (n % 7) + b"%d" % n for n in numbers] + [shared_start]
    expected = sorted(set(strings))
    for threads in (1, 3):
        chunks = [chunk(strings[:5]), chunk([]), chunk(strings[5:])]
        offsets, data, codes = _core.number_strings(chunks, threads)
        assert data == b"".join(expected)
        np.testing.assert_array_equal(offsets, chunk(expected)[0])
        assert [expected[code] for code in codes.tolist()] == strings


def test_plain_integers_are_those_that_read_back():
    numbers = [0, 7, -7, 10, 2**63 - 1, -(2**63)]
    assert _core.plain_integers([chunk([b"%d" % n for n in numbers])], 1).tolist() == numbers
    for text in (b"", b"-", b"-0", b"07", b"+7", b"7 ", b"0x7", b"7.0", b"%d" % 2**63):
        assert _core.plain_integers([chunk([b"1", text])], 1) is None


@pytest.mark.parametrize("offsets", [[], [-1, 1], [0, 9], [0, 2, 1]])
def test_text_offsets_are_checked(offsets):
    for kernel in (_core.plain_integers, _core.number_strings):
        with pytest.raises(ValueError, match="malformed"):
            kernel([(np.int32(offsets), np.zeros(2, np.uint8))], 1)
