import bz2
import csv
import gzip
import io
import json
import lzma
import os
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastfair import Graph
from fastfair.attributes import read_attributes

TRIANGLE = {(1, 2): 1, (1, 3): 1, (2, 3): 1}
PEOPLE = {("ann", "bo"): 1, ("ann", "cy"): 1, ("bo", "cy"): 1}
WEIGHTED = {("ann", "bo"): 1.5, ("bo", "cy"): 2}

TRIANGLES = {
    "snap": "# Directed graph\n# Nodes: 3 Edges: 3\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t1\n",
    "konect": "% sym unweighted\n% 3 3 3\n1 2\n2 3\n3 1\n",
    "lined up": "   1   2\n   2   3 \n\n   3\t1",
    "tabs and spaces": "1\t2\n2 3\n3\t\t1\n",
    "title": "Who knows whom, 2024\n\nsource,target\n1,2\n2,3\n3,1\n",
    "title rows of a sheet": "Report,\nMade by,Kim\n,\nperson,friend\n1,2\n2,3\n3,1\n",
    "title without a header": "My small graph\n1 2\n2 3\n3 1\n",
    "excel's separator line": "sep=;\n1;2\n2;3\n3;1\n",
    "text above numbers": "left hand,right hand\n1,2\n2,3\n3,1\n",
    "repeats": "source,target\n1,2\n2,1\n1,2\n2,3\n3,1\n",
    "pandas index": ",source,target\n0,1,2\n1,2,3\n2,3,1\n",
    "pandas index and numbered columns": ",0,1\n0,1,2\n1,2,3\n2,3,1\n",
    "pandas index read back": "Unnamed: 0,p,q\n0,1,2\n1,2,3\n2,3,1\n",
    "r": '"from" "to"\n"1" 1 2\n"2" 2 3\n"3" 3 1\n',
    "gephi": "Source,Target,Type,Id,Label,Weight\n1,2,Undirected,0,,1\n2,3,Undirected,1,,1\n"
    "3,1,Undirected,2,,1\n",
    "networkx": "1 2 {}\n2 3 {}\n3 1 {'color': 'dark red'}\n",
    "names in a comment": "# src dst time\n1 2 1700\n2 3 1800\n3 1 1900\n",
    "header as a comment": "#source,target\n1,2\n2,3\n3,1\n",
    "comments anywhere": "1 2\n# a remark\n#7 8\n2 3 # why\n3 1\n% the end\n",
    "four unnamed columns": "1\t2\t5\t881\n2\t3\t4\t882\n3\t1\t1\t883\n",
    "named third column": "source,target,year\n1,2,1999\n2,3,2001\n3,1,2005\n",
    "blank weight column": "source,target,weight\n1,2,\n2,3,\n3,1,\n",
    "joined files": "source,target\n1,2\nsource,target\n2,3\n3,1\n",
    "closing separators": "source,target\n1,2,\n2,3\n3,1,,\n",
    "blank margin": ",,\n,source,target\n,1,2\n,2,3\n,3,1\n",
    "old mac": "source,target\r1,2\r2,3\r3,1\r",
    "pasted from markdown": "```csv\nsource,target\n1,2\n2,3\n3,1\n```\n",
    "numbered names": "time,protein1,protein2\n9,1,2\n9,2,3\n9,3,1\n",
    "many scores, mostly 0": "gene1 gene2 a b c d\n1 2 0 0 0 7\n2 3 0 0 0 0\n3 1 0 5 0 0\n",
    "five unnamed columns": "1 2 5 881 7\n2 3 4 882 7\n3 1 1 883 7\n",
    "float ids in one column": "source,target\n1,2.0\n2,3.0\n3,1.0\n",
    "numpy.savetxt": "".join(f"{a:.18e} {b:.18e}\n" for a, b in TRIANGLE),
    "matlab's save -ascii": "".join(f"   {a:.7e}   {b:.7e}\n" for a, b in TRIANGLE),
    "a tab, then spaces": "% asym\n1\t2 1 1300000000\n2\t3 1 1300000100\n3\t1 1 1300000200\n",
    "spaces, then a tab": "1 2\t1\n2 3\t1\n3 1\t1\n",
    "any names after a hash": "#left\tright\tyear\n2\t1\t7\n2\t3\t8\n3\t1\t9\n",
    "a column named #": "#,source,target\n1,1,2\n2,2,3\n3,3,1\n",
    "pipes": "1|2\n2|3\n3|1\n",
    "movielens": "1::2::5::978\n2::3::4::979\n3::1::3::980\n",
    "utf-16": "source\ttarget\r\n1\t2\r\n2\t3\r\n3\t1\r\n".encode("utf-16"),
}

OTHERS = {
    "no header": ("ann bo\nbo cy\ncy ann\n", PEOPLE),
    "comment without a gap": ("#Undirected graph\nann bo\nbo cy\ncy ann\n", PEOPLE),
    "padding": ('From , To\n ann\xa0, bo\nbo, "cy"\n"cy",ann \n', PEOPLE),
    "less usual names": ("node1,node2\nann,bo\nbo,cy\ncy,ann\n", PEOPLE),
    "ids like names": (
        "node1,node2\nnode2,node3\n",
        {("node1", "node2"): 1, ("node2", "node3"): 1},
    ),
    "letters": ("a,b\nb,c\n", {("a", "b"): 1, ("b", "c"): 1}),
    "spreadsheet": ("\ufeffSOURCE;TARGET;Weight\r\nann;bo;1,5\r\nbo;cy;2\r\n;;\r\n", WEIGHTED),
    "another order": ("weight,target,source\n1.5,bo,ann\n2,cy,bo\n", WEIGHTED),
    "third of three": ("ann bo 1.5\nbo cy 2\n", WEIGHTED),
    "decimal comma between spaces": ("ann bo 1,5\nbo cy 2,0\n", WEIGHTED),
    "quoted decimal comma": ('ann,bo,"1,5"\nbo,cy,2\n', WEIGHTED),
    "percent": ("p,q,weight\nann,bo,150%\nbo,cy,200%\n", WEIGHTED),
    "networkx": ("ann bo {'weight': 1.5}\nbo cy {'kind': 'x', 'weight': 2, 'z': 1}\n", WEIGHTED),
    "weighted repeats": (
        "source,target,weight\nann,bo,1\nann,bo,.5\nbo,cy,2\ncy,bo,1\n",
        WEIGHTED,
    ),
    "thousands": (
        "src;dst;weight\n1;2;1.200,5\n2;3;3.000\n",
        {(1, 2): 1200.5, (2, 3): 3000},
    ),
    "ids a parser would retype": (
        'source,target\n007,7\n7,NA\nNA,1e3\n1e3,true\ntrue,"Köln, DE"\n',
        {
            ("007", "7"): 1,
            ("7", "NA"): 1,
            ("1e3", "NA"): 1,
            ("1e3", "true"): 1,
            ("Köln, DE", "true"): 1,
        },
    ),
    "ids past a double": (f"{2**53},{2**53 + 1}\n", {(2**53, 2**53 + 1): 1}),
    "ids past int64": (f"{2**64},5\n", {(5, 2**64): 1}),
    "negative ids": ("-1,0\n0,1\n", {(-1, 0): 1, (0, 1): 1}),
    "two spellings of one letter": ("src,dst\nZo\xeb,a\nZoe\u0308,a\n", {("Zo\xeb", "a"): 1}),
    "weights like the ids": ("1 2 1\n2 3 2\n3 4 3\n", {(1, 2): 1, (2, 3): 2, (3, 4): 3}),
    "konect with weights and times": ("% sym posweighted\n1 2 3 9999\n", {(1, 2): 3}),
    "konect without weights": ("% sym unweighted\n1 2 3 9999\n", {(1, 2): 1}),
    "hashtags": ("#a,#b\n#b,c\n", {("#a", "#b"): 1, ("#b", "c"): 1}),
    "hashtag sources": ("source,target\n#a,b\nb,c\n", {("#a", "b"): 1, ("b", "c"): 1}),
    "spaces in ids": (
        "Ann Lee\tBo Ray\nBo Ray\tCy\n",
        {("Ann Lee", "Bo Ray"): 1, ("Bo Ray", "Cy"): 1},
    ),
    "quoted between spaces": (
        '"A, B" "C  D"\n"C  D"  E\n',
        {("A, B", "C  D"): 1, ("C  D", "E"): 1},
    ),
    "one self-loop": ("5,5\n", {(5, 5): 1}),
}

REFUSED = {
    "short row": ("source,target\na,b\nc\nd,e\n", r"edges.csv, line 3"),
    "short row without a header": ("1 2\n2 3\n\n4\n3 1\n", r"line 4: expected 2"),
    "short first row": ("c\na,b\nb,d\nd,a\n", "line 1"),
    "long row": ("source,target\n1,2\n2,3,4\n3,1\n", "line 3"),
    "unquoted decimal comma": ("source,target,weight\na,b,1,5\nb,c,2,5\n", "line 2.*more fields"),
    "adjacency list": ("1 2 3 4\n2 3\n3 4 1 2\n", "line 2"),
    "blank id": ("\t2\n2\t3\n3\t1\n", "line 1"),
    "negative weight": ("source,target,weight\na,b,1\nb,c,-1\n", "line 3: the weight is -1"),
    "nan weight": ("a b 1\nb c nan\n", "line 2: the weight is missing or NaN"),
    "blank weight": ("source,target,weight\na,b,1\nb,c,\n", "line 3: the weight is missing"),
    "infinite weight": ("a b 1\nb c inf\n", "weight is inf"),
    "huge weight": ("a b 1\nb c 1e300\n", "rescale"),
    "tiny weight": ("a b 1\nb c 1e-300\n", "rescale"),
    "text weight": ("a,b,friend\nb,c,foe\n", "not a number.*weight=False"),
    "comma or thousands": ("src\tdst\tweight\na\tb\t1,234\n", "1234 or 1.234.*decimal"),
    "point or thousands": ("src;dst;weight\na;b;1.234\n", "decimal"),
    "two decimal marks": ("src;dst;weight\na;b;1.5\nb;c;2,5\n", "decimal mark"),
    "header only": ("source,target\n", "edges.csv has no edges"),
    "empty": ("\n# nothing\n", "empty"),
    "one column": ("1\n2\n3\n", "separator"),
    "header or edge": ("ann,bo\ncy,dee\n", "header=True"),
    "which columns": ("year,p,q\n1999,1,2\n2001,2,3\n", "columns="),
    "edge numbers": ("edge,p,q\n1,2,3\n2,3,1\n", "columns="),
    "comment or id": ("ann,bo\nbo,cy\n#cy,ann\ncy,dee\n", "line 3.*comment="),
    "open quote": ('source,target\na,"b\nb,c\n', "line 2.*quotation"),
    "totals": ("source,target\n1,2\n2,3\nTotal,2\n", "line 4.*totals"),
    "footnote": ("source,target\n1,2\n\nMade in May, by Kim\n", "line 4.*note"),
    "triples": ("a\tknows\tb\nb\tlikes\tc\n", "column 1: 'knows'.*triples.*columns="),
    "numbered triples": ("01\t_of\t02\n02\t_in\t03\n03\t_of\t01\n", "columns="),
    "triples of numbers": ("".join(f"{i * 7 % 40} {i % 3} {i}\n" for i in range(40)), "columns="),
    "n-triples": ("<a> <p> <b> .\n<b> <p> <c> .\n", "columns="),
    "time first": ("900 1 2\n920 2 3\n940 3 4\n960 4 1\n", "columns="),
    "index without a header": ("".join(f"{i},{i * 3 % 7},{i % 7}\n" for i in range(30)), "counts"),
    "unix times": ("1 2 1100000000\n2 3 1100000900\n", "column 2: '1100000000'.*weight=False"),
    "milliseconds": ("a,b,1700000000123\nb,c,1700000000999\n", "times"),
    "years": ("1 2 1999\n2 3 2004\n", "times"),
    "dates": ("1,2,2020-01-31\n2,3,2020-02-01\n", "weight=False"),
    "names with spaces": ("Ann Lee Bo Ek {}\nBo Ek Cy Au {}\n", "spaces"),
    "tab and space among names": ("ann\tbo 1.5\nann\tcy 2\nbo\tcy 1\n", "separator="),
    "thousands in ids": ('src,dst\n999,"1,001"\n', "formatted"),
    "formula error on top": ("#N/A\t2\n2\t3\n", "line 1.*spreadsheet"),
    "weight alone after a tab": ("ann bo\t0.5\nbo cy\t2\n", "separator="),
    "neighbours in one cell": ("1\t2,3,4\n2\t3,4\n3\t1\n", "adjlist"),
    "counts on top": ("4 5\n1 2\n2 3\n3 4\n4 1\n1 3\n", "line 1 may count"),
    "keys of a multigraph": ("1 2 0\n1 2 1\n2 3 0\n", "keys"),
    "tuples": ("(1, 2)\n(2, 3)\n", "bracket"),
    "lists": ("['a', 'b'],\n['b', 'c'],\n", "bracket"),
    "json": ('{"source": 1, "target": 2}\n', "JSON"),
    "pajek": ("% made by hand\n*vertices 2\n*arcs\n1 2\n", "Pajek"),
    "incidence": (",u,v,w\np,1,1,0\nq,0,1,1\nr,0,0,1\n", "matrix"),
    "similarities": (",a,b,c\na,1,.5,.2\nb,.5,1,.3\nc,.2,.3,1\n", "matrix"),
    "bare matrix": ("0 1 1 0 0\n1 0 0 1 0\n1 0 0 0 1\n", "matrix"),
    "an edge in each column": ("5 1 2 3 4\n1 2 3 4 5\n", "matrix"),
    "four edges in columns": ("0 1 2 3\n1 2 3 0\n", "matrix"),
    "pandas' numbers for a header": ("0,1\n5,6\n6,7\n7,5\n", "header=True"),
    "stray quotes": ('src\tdst\ttext\n1\t2\t"hi\n2\t3\ty\n3\t4\tso"\n4\t1\tq\n', "line 2.*quotes="),
    "stray quotes in csv": ('src,dst,text\n1,2,"hi\n2,3,a "b\n4,1,q\n', "line 2.*quotes="),
    "separators only": (" ::", "edges.csv"),
    "rounded ids": ("source,target\n1,2\n2,9.0072E+15\n", "line 3.*rounded"),
    "some ids as floats": ("source,target\n1,2\n2,3.0\n", "line 3.*float"),
    "formula error": ("1,2\n#REF!,3\n3,1\n", "line 2.*spreadsheet"),
    "missing among numbers": ("".join(f"{i},{i + 1}\n" for i in range(20)) + "3,NA\n", "line 21"),
    "matrix": (",a,b,c,d\na,0,1,1,0\nb,1,0,1,0\nc,1,1,0,1\nd,0,0,1,0\n", "adjacency matrix"),
    "konect bipartite": ("% bip unweighted\n1 1\n1 2\n", "bipartite=True"),
    "windows code page": ("source,target\nZoë,Bo\n".encode("cp1252"), "line 2.*encoding="),
    "workbook": (b"PK\x03\x04\x14\x00", "save the sheet as csv"),
    "binary": (b"1,2\n3,4\n\x00\x01", "not a text file"),
}


@pytest.mark.parametrize("case", TRIANGLES)
def test_every_spelling_of_a_triangle(case, write, edges_of):
    graph = Graph(write(TRIANGLES[case]))
    assert edges_of(graph) == TRIANGLE
    assert graph.ids.dtype == np.int64


@pytest.mark.parametrize("case", OTHERS)
def test_ids_and_weights(case, write, edges_of):
    content, expected = OTHERS[case]
    assert edges_of(Graph(write(content))) == expected


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_decided_names_its_cause(case, write):
    content, message = REFUSED[case]
    with pytest.raises(ValueError, match=message):
        Graph(write(content))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("ann,bo\ncy,dee\n", {"header": True}, {("cy", "dee"): 1}),
        ("ann,bo\ncy,dee\n", {"header": False}, {("ann", "bo"): 1, ("cy", "dee"): 1}),
        ("year,p,q\n1999,x,y\n", {"columns": ("P", "q")}, {("x", "y"): 1}),
        ("7,1,2\n8,2,3\n", {"columns": (1, 2)}, {(1, 2): 7, (2, 3): 8}),
        ("user,item,rating\na,b,4\n", {"weight": "rating"}, {("a", "b"): 4}),
        ("1 2 4 999\n", {"weight": 2}, {(1, 2): 4}),
        ("a,b,friend\nb,c,foe\n", {"weight": False}, {("a", "b"): 1, ("b", "c"): 1}),
        ("src;dst;weight\na;b;1.250\n", {"decimal": ","}, {("a", "b"): 1250}),
        ("src;dst;weight\na;b;1.250\n", {"decimal": "."}, {("a", "b"): 1.25}),
        ("a,b\nb,c\n#c,a\n", {"comment": "#"}, {("a", "b"): 1, ("b", "c"): 1}),
        ("a,b\n#a,b\n", {"comment": ""}, {("#a", "b"): 1, ("a", "b"): 1}),
        ("#p1\tp2\tx\tscore\na\tb\t1\t.5\n", {"weight": "score"}, {("a", "b"): 0.5}),
        ("# p q score\n1 2 3\n", {"weight": "score", "header": True}, {(1, 2): 3}),
        ("# p q\n1 2\n2 3\n", {"header": True}, {(1, 2): 1, (2, 3): 1}),
        ("1 2 1999\n", {"weight": 2}, {(1, 2): 1999}),
        (
            "a\tr\tb\nb\tr\tc\n",
            {"columns": (0, 2), "weight": False},
            {("a", "b"): 1, ("b", "c"): 1},
        ),
        ('src,dst,x\n1,2,"a\n2,3,b"\n', {"quotes": False}, {(1, 2): 1, (2, 3): 1}),
        ("1 2 1700\n2 1 1800\n1 2 9\n2 3 5\n", {"count_repeats": True}, {(1, 2): 3, (2, 3): 1}),
        ("1 2\n2 1\n1 2\n", {"count_repeats": True, "directed": True}, {(1, 2): 2, (2, 1): 1}),
        ("1 2 3\n2 3\n", {"format": "adjlist"}, {(1, 2): 1, (1, 3): 1, (2, 3): 1}),
        ("1->2\n", {"separator": "->"}, {(1, 2): 1}),
        ("src,dst\nZoë,Bo\n".encode("cp1252"), {"encoding": "cp1252"}, {("Bo", "Zoë"): 1}),
        ("src,dst\na,b\n".encode("utf-32"), {"encoding": "utf-32"}, {("a", "b"): 1}),
        ("\ufeffsrc,dst\nZoë,b\n", {"encoding": "cp1252"}, {("Zoë", "b"): 1}),
        ("to,from\n1,2\n", {"directed": True}, {(2, 1): 1}),
    ],
)
def test_options_settle_it(content, options, expected, write, edges_of):
    assert edges_of(Graph(write(content), **options)) == expected


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("edges.csv", data)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [("GZ", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress), ("zip", zipped)],
)
def test_compressed_files(suffix, pack, write, edges_of):
    packed = pack(b"1,2\n2,3\n3,1\n")
    assert edges_of(Graph(write(packed, f"edges.csv.{suffix}"))) == TRIANGLE
    with pytest.raises(ValueError, match="cannot be unpacked"):
        Graph(write(packed[:-9], f"cut.csv.{suffix}"))


def test_a_pipe(edges_of):
    reading, writing = os.pipe()
    os.write(writing, b"1,2\n2,3\n3,1\n")
    os.close(writing)
    assert edges_of(Graph(f"/dev/fd/{reading}")) == TRIANGLE
    os.close(reading)


@pytest.mark.parametrize(
    "suffix",
    ["csv", "parquet", "feather", "npz", "npy", "mtx", "graphml", "gml", "mat", "net", "json"],
)
def test_missing_and_damaged_files(suffix, tmp_path, write):
    with pytest.raises(FileNotFoundError):
        Graph(tmp_path / f"none.{suffix}")
    with pytest.raises(ValueError, match=f"bad.{suffix}"):
        Graph(write(b"\x93\xff junk", f"bad.{suffix}"))


def test_a_fault_far_down_a_large_file_has_its_line_number(write):
    body = "source,target\n" + "".join(f"n{i},n{i + 1}\n" for i in range(150_000))
    assert Graph(write(body + "\n# done\nx,y,\n")).edge_count == 150_001
    with pytest.raises(ValueError, match="line 150003"):
        Graph(write(body + "\nx,y,z\n"))


IDS = st.text("ab7é ,;\t|\"'", min_size=0, max_size=5).map(lambda text: f"x{text}y")


@given(
    pairs=st.lists(st.tuples(IDS, IDS), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t| "),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_writes_comes_back(pairs, separator, quoting, tmp_path_factory):
    if separator == " ":
        quoting = csv.QUOTE_ALL  # a bare tab separates fields too
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([("src", "dst"), *pairs])
    graph = Graph(path, directed=True)
    assert {tuple(graph.ids[list(ends)]) for ends in graph.adjacency.todok().keys()} == set(pairs)  # noqa: SIM118


@given(
    st.lists(st.sampled_from([*'12a.,; \t"#%\n\n\r', "source", "target", "weight"]), max_size=30)
)
def test_any_text_gives_a_graph_or_a_value_error(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "noise.csv"
    path.write_bytes("".join(pieces).encode())
    try:
        assert len(Graph(path)) > 0
    except ValueError as error:
        assert "noise.csv" in str(error)


def test_the_shared_files_give_their_expected_values(shared, edges_of):
    folder = shared / "inputs"
    for name, case in json.loads((folder / "expected.json").read_text("utf-8")).items():
        if "error" in case:
            with pytest.raises(ValueError) as raised:
                Graph(folder / name)
            assert all(word in str(raised.value) for word in case["error"])
            continue
        graph = Graph(folder / name, folder / case["nodes"] if "nodes" in case else None)
        found = {frozenset(map(str, ends)): weight for ends, weight in edges_of(graph).items()}
        assert found == {frozenset(ends): weight for *ends, weight in case["edges"]}
        if "nodes" in case:
            (attribute,) = read_attributes(case["sensitive"], graph)
            groups = [graph.ids[attribute.values == code].tolist() for code in (0, 1)]
            assert groups == case["groups"]
            assert graph.ids[attribute.unknown].tolist() == case["unknown"]
            assert graph.ids[graph.isolated].tolist() == case["isolated"]
