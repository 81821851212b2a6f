import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fastfair as ff
from fastfair._base.ids import IdIndex
from fastfair.io.export import write_vectors
from fastfair.io.vectors import read_vectors
from tests.reading import ids_and_vectors

VALUES = [[0.5, -1.25], [2.0, 0.125], [-0.75, 3.5]]
NAMES, NUMBERS = ["a", "007", "NA"], [30, 10, 20]


def check(source, ids):
    found, vectors = ids_and_vectors(source)
    assert (None if found is None else found.tolist()) == ids
    assert vectors.tolist() == VALUES


def lines(ids, pattern):
    return "".join(pattern.format(id_, *row) for id_, row in zip(ids, VALUES, strict=True))


@pytest.mark.parametrize("ids", [NAMES, NUMBERS])
@pytest.mark.parametrize(
    ("name", "head", "pattern"),
    [
        ("v.csv", "id,v0,v1\n", "{},{},{}\n"),
        ("v.csv", "\ufeffNode ;x;y\r\n", "{} ;{};{}\r\n"),
        ("v.csv", "user,0,1\n", "{},{},{}\n"),
        ("v.csv", ",0,1\n", "{},{},{}\n"),
        ("v.csv", "x,y,node_id\n", "{1},{2},{0}\n"),
        ("v.csv", "id,v10,v9,remark\n", "{0},{2},{1},fine\n"),
        ("v.csv", "", "{},{},{}\n"),
        ("v.tsv", "My vectors\n\nid\td1\td2\n", "{}\t{}\t{}\n"),
        ("glove.txt", "", "{} {} {}\n"),
        ("v.txt", "", "{}, {}, {}\n"),
        ("v.txt", "", "{},{} {}\n"),
        ("v.emb", "3 2\n", "{} {} {}\n"),
        ("v.vec", "\ufeff3 2\r\n", "{} {} {} \r\n\r\n"),
        ("v.txt.gz", "3\t2\n", "{}\t{}\t{}\n"),
    ],
)
def test_text_files(tmp_path, name, head, pattern, ids):
    data = (head + lines(ids, pattern)).encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    check(tmp_path / name, ids)


def test_any_sign_is_a_word_in_a_glove_file(tmp_path):
    (tmp_path / "glove.txt").write_text(lines(words := [",", '"', "#"], "{} {} {}\n"))
    check(tmp_path / "glove.txt", words)


def test_a_frame_of_counts_is_all_coordinates():
    frame = pd.DataFrame({"a": [3, 5, 3], "b": [1, 0, 2], "c": [7, 7, 8]})
    ids, vectors = ids_and_vectors(frame)
    assert (ids, vectors.tolist()) == (None, frame.to_numpy().tolist())


def test_decimal_commas(tmp_path):
    text = "id;v0;v1\n" + lines(NAMES, "{};{};{}\n").replace(".", ",")
    (tmp_path / "v.csv").write_text(text)
    check(tmp_path / "v.csv", NAMES)


@pytest.mark.parametrize(
    ("frame", "ids"),
    [
        (pd.DataFrame(VALUES), None),
        (pd.DataFrame(VALUES, NAMES), NAMES),
        (pd.DataFrame(VALUES, NUMBERS, ["x", "y"]), NUMBERS),
        (pd.DataFrame(VALUES, pd.Index(NUMBERS, name="user")), NUMBERS),
        (pd.DataFrame(VALUES, pd.Index(NUMBERS, name="user")).reset_index(), NUMBERS),
        (pd.DataFrame(VALUES, columns=["x", "y"]).assign(node=NAMES), NAMES),
    ],
)
def test_data_frames_and_the_files_that_pandas_makes_of_them(tmp_path, frame, ids):
    frame.to_csv(tmp_path / "v.csv")
    frame.rename(columns=str).to_parquet(tmp_path / "v.parquet")
    for source in frame, tmp_path / "v.csv", tmp_path / "v.parquet":
        check(source, ids)


def test_a_parquet_file_keeps_an_index_that_counts_from_one(tmp_path):
    pd.DataFrame(VALUES, range(1, 4), ["x", "y"]).to_parquet(tmp_path / "v.parquet")
    check(tmp_path / "v.parquet", [1, 2, 3])


def test_a_column_of_whole_vectors():
    columns = {"name": NAMES, "embedding": VALUES}
    check(pd.DataFrame(columns), NAMES)
    check(pl.DataFrame(columns), NAMES)
    check(pd.Series(VALUES, NAMES), NAMES)
    check(dict(zip(NAMES, VALUES, strict=True)), NAMES)


def test_arrays_and_their_files(tmp_path):
    np.save(tmp_path / "v.npy", VALUES)
    np.savez(tmp_path / "bare.npz", VALUES)
    np.savez_compressed(tmp_path / "named.npz", nodes=NAMES, emb=VALUES)
    np.savetxt(tmp_path / "v.txt", VALUES)
    pd.DataFrame(VALUES).to_csv(tmp_path / "v.csv", index=False)
    np.savetxt(tmp_path / "ids.txt", np.column_stack([NUMBERS, VALUES]))
    check(tmp_path / "ids.txt", NUMBERS)
    for name in "v.npy", "bare.npz", "v.txt", "v.csv":
        check(tmp_path / name, None)
    check(tmp_path / "named.npz", NAMES)
    array = np.float32(VALUES)
    assert ids_and_vectors(array)[1] is array


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("v.txt", "3 2\na 1 2\nb 3 4\n", "announces 3 vectors and holds 2"),
        ("v.txt", "2 2\na 1 2\nb 3\n", "not word2vec text"),
        ("v.txt", "2 3\na 1 2\nb 3 4\n", "2 numbers, not 3"),
        ("v.csv", "id,v0\na,1.5\na,2.5\n", "'a' has more than one row"),
        ("v.csv", "id,v0,v1\na,1.5,2\nb,,2\n", "missing, NaN or infinite for the id 'b'"),
        ("v.csv", "id,v0,v1\na,1.5,2\nb,x,2\n", "line 3"),
        ("v.csv", "id,v0,v1,party\na,1.5,2,0\nb,1,2,1\n", "'party' among"),
        ("v.csv", "5,#N/V,0.5,2\n6,0.5,2,1\n", "line 1"),
        ("v.csv", "source,target\n1,2\n1,3\n1,4\n", "list of edges"),
        ("v.csv", "5,7,3\n6,2,2\n", "may or may not hold ids"),
        ("v.csv", "id,v0\n", "no vectors"),
        ("v.csv", "id,v0\nann,0.5\nbo,1.5\nTotal,2\n", "line 4.*totals"),
        ("v.csv", "id,e\na,[0.5 ... 1.5]\n", "no whole vectors"),
        ("v.csv", "income,a,b\n200,0.5,1\n300,1.5,2\n", "may or may not hold ids"),
        ("v.npy", "text", "not an .npy file"),
        ("v.npz", "text", "damaged"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=cause):
        ids_and_vectors(tmp_path / name)


def test_pickles_are_never_loaded(tmp_path):
    np.savez(tmp_path / "v.npz", ids=np.array(NAMES, object), vectors=VALUES)
    with pytest.raises(ValueError, match="unsafe"):
        ids_and_vectors(tmp_path / "v.npz")


@pytest.mark.parametrize("source", [None, [], [[1, 2], [3]], [["a"]], [[1j]], np.ones((2, 2, 2))])
def test_what_is_no_matrix_is_refused(source):
    with pytest.raises(ValueError, match="expected"):
        ids_and_vectors(source)


@pytest.mark.parametrize("ids", [NAMES, NUMBERS])
@pytest.mark.parametrize(
    "cell",
    [
        '"[{}, {}]"',
        '"[{}\n {}]"',
        '"{{{},{}}}"',
        "{} {}",
        "{};{}",
        '"array([{}, {}], dtype=float32)"',
        '"[np.float32({}), np.float32({})]"',
    ],
)
def test_a_vector_written_in_one_cell(tmp_path, cell, ids):
    (tmp_path / "v.csv").write_text("user,embedding\n" + lines(ids, "{}," + cell + "\n"))
    check(tmp_path / "v.csv", ids)


def test_json_lines_and_folders(tmp_path):
    frame = pd.DataFrame({"embedding": VALUES, "word": NAMES})
    frame.to_json(tmp_path / "v.jsonl", orient="records", lines=True)
    (tmp_path / "parts").mkdir()
    frame[:1].to_parquet(tmp_path / "parts" / "0.parquet")
    frame[1:].to_parquet(tmp_path / "parts" / "1.parquet")
    check(tmp_path / "v.jsonl", NAMES)
    check(tmp_path / "parts", NAMES)


@pytest.mark.parametrize(("name", "end"), [("v.bin", b"\n"), ("v.w2v", b"")])
def test_binary_word2vec(tmp_path, name, end):
    rows = zip(NAMES, np.float32(VALUES), strict=True)
    data = b"3 2\n" + b"".join(id_.encode() + b" " + row.tobytes() + end for id_, row in rows)
    (tmp_path / name).write_bytes(data)
    check(tmp_path / name, NAMES)
    (tmp_path / name).write_bytes(data[:-3])
    with pytest.raises(ValueError, match="announces 3 vectors and holds 2"):
        ids_and_vectors(tmp_path / name)


def test_the_names_of_columns_survive_and_an_index_with_repeats_holds_no_ids(tmp_path):
    frame = pd.DataFrame(VALUES, [0, 1, 0], ["pay, net", "age"])
    ids, vectors, names, _ = read_vectors(frame)
    assert (ids, names) == (None, ["pay, net", "age"])
    write_vectors(tmp_path / "v.csv", IdIndex(NAMES), vectors, names=names)
    assert read_vectors(tmp_path / "v.csv").names == names
    with pytest.raises(ValueError, match="formula"):
        write_vectors(tmp_path / "v.csv", IdIndex(NAMES), vectors, names=["=A1", "age"])


def test_ids_that_partitioning_left_in_the_metadata_are_not_replaced_by_positions(tmp_path):
    frame = pd.DataFrame({"embedding": VALUES, "part": list("bab")}).rename_axis("id")
    frame.to_parquet(tmp_path / "parts", partition_cols=["part"])
    with pytest.raises(ValueError, match="reset_index"):
        ids_and_vectors(tmp_path / "parts")


def test_a_saved_model_remembers_that_its_ids_number_the_rows_of_a_matrix(tmp_path):
    matrix = ff.Graph([(node, (node + 1) % 40) for node in range(40)]).adjacency
    ff.embed(matrix, dim=4).save(path := tmp_path / "model.npz")
    shuffled = pd.Series(np.arange(40) % 2).sample(frac=1, random_state=0)
    for model in path, ff.load(path):
        with pytest.raises(ValueError, match="order of the matrix's rows"):
            ff.erase(model, shuffled)
