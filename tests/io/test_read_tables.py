"""Edge lists and adjacency tables, as people save them."""

import bz2
import csv
import gzip
import io
import lzma
import random
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support.files import edges_of, saved

from eigencut import Graph, InputError, read_graph
from eigencut.io import source

NAMES = ["NA", "007", "7", "Zoë", "Li, Wei", 'the "Hound"', "a;b", "null", "<b>", "1e3", "x y", "=1+1"]
TRIANGLE = {frozenset("ab"): 1.5, frozenset("bc"): 2, frozenset("ac"): 1200}


def read(text, **options):
    return read_graph(saved(text), **options)


def as_people_save(rows, rng):
    """Write rows of two names and a weight in a random dialect."""
    separator, newline = rng.choice(",;\t"), rng.choice(["\n", "\r\n", "\r"])
    mark = "." if separator == "," else rng.choice(".,")
    table = [[u, v, rng.choice(["{}", "{:.4e}"]).format(w).replace(".", mark)] for u, v, w in rows]
    if rng.random() < 0.7:
        header = rng.choice(
            [["source", "target", "weight"], ["From", "To", "Value"], ["node_1", "node_2", "w"]]
        )
        table.insert(0, [rng.choice([str.upper, str.title, str])(cell) for cell in header])
        if rng.random() < 0.3:
            table = [[w, "Note" if at == 0 else "ok", u, v] for at, (u, v, w) in enumerate(table)]
        table[:0] = rng.choice([[], [["Team report", "", ""], []], [["Exported", "today"]]])
    table.insert(rng.randrange(len(table) - 2, len(table) + 1), rng.choice([[], ["", "", ""]]))
    padding, tail = rng.choice(["", " "]), rng.choice([[], [""]])
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=separator,
        lineterminator=newline,
        quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    )
    writer.writerows([padding + cell + padding for cell in row] + tail for row in table)
    return rng.choice(["", "\ufeff"]) + rng.choice(["", f"# it's \"new{newline}"]) + text.getvalue()


@pytest.mark.parametrize("seed", range(200))
def test_any_dialect_gives_the_clean_result(seed):
    rng = random.Random(seed)
    names = rng.sample(NAMES if seed % 2 else range(100), rng.randint(4, len(NAMES)))
    rows = [(u, v, rng.randint(1, 400) / 4) for u, v in zip(names, names[1:] + names[:1], strict=True)]
    text = as_people_save([(str(u), str(v), w) for u, v, w in rows], rng)
    assert edges_of(read(text)) == edges_of(Graph.from_edges(*zip(*rows, strict=True)))


@pytest.mark.parametrize(
    "text",
    [
        "a b 1.5\nb  c\t2\n  c a 1200 # heavy\n",
        "a b 1,5\nb c 2\nc a 1200\n",
        "a|b|1,5\nb|c|2\nc|a|1200",
        "sep=;\nvon;nach;Gewicht\na;b;1,5\nb;c;2\nc;a;1.200\n",
        'a,b,1.5\nb,c,2\nc,a,"1,200"\n',
        "a;b;1,5\nb;c;2\nc;a;1\u00a0200\n",
        "Report, draft\n\na;b;1,5\nb;c;2,0\nc;a;1200,0\n",
        "```csv\na,b,weight\na,b,1.5\nb,c,2\nc,a,1200\n```\n",
        "#source,target,weight\na,b,1.5\nb,c,2\nc,a,1200\n",
        "# weight source target\n1.5 a b\n2 b c\n1200 c a\n",
        ",u,v,total_count\n0,a,b,1.5\n1,b,c,2\n2,c,a,1200\n",
        '"from" "to" "n"\n"1" "a" "b" 1.5\n"2" "b" "c" 2\n"3" "c" "a" 1200\n',
        "Id,Source,Target,Year,Edge Weight\n1,a,b,2001,1.5\n2,b,c,2002,2\n3,c,a,2003,1200\n",
        'source,target,weight,note\na,b,1.5,"two\n# lines"\nb,c,2\nc,a,1200,\n',
        "a b {'weight': 1.5}\nb c {'kind': 'x', 'weight': 2}\nc a {'weight': np.float64(1200.0)}\n",
        "% sym posweighted\na b 1.5 1200000000\nb c 2 1200000001\nc a 1200 1200000002\n",
        ",a,b,c\na,0,1.5,1200\nb,1.5,0,2\nc,1200,2,0\n",
        "name;C;A;B\na;1200;;1,5\nb;2;;\nc;;;\n",
        "a b c\na 0 1.5 1200\nb 1.5 0 2\nc 1200 2 0\n",
    ],
)
def test_ways_to_write_a_triangle(text):
    assert edges_of(read(text)) == TRIANGLE


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("10,9\n9,-2\n", [-2, 9, 10]),
        ("007,7\n7,+7\n", ["007", "7", "+7"]),
        ("NA,1\n1,2\n", ["NA", "1", "2"]),
        ("alice,bob\nbob,carol\n", ["alice", "bob", "carol"]),
        ("alice,bob\n", ["alice", "bob"]),
        ("x,y\na,b\nb,c\n", list("xyabc")),
        ("node1,node2\nnode3,node4\nnode4,node5\n", [f"node{i}" for i in range(1, 6)]),
        ("home,away,goals1,goals2,w\n5,6,0,1,1\n6,7,2,2,1\n", [5, 6, 7]),
        ("id,u,v\n1,5,6\n2,6,7\n", [5, 6, 7]),
        ("Person,Friend\nann,bob\n", ["ann", "bob"]),
        ("A,B\nann,bob\n", ["ann", "bob"]),
        ("gene1,gene2\nTP53,MDM2\n", ["TP53", "MDM2"]),
        ("source,target\nsource,a\na,target\n", ["source", "a", "target"]),
        ("source,target,year\na,b,2001\n", ["a", "b"]),
        ("#py,#c\n#c,#go\n", ["#py", "#c", "#go"]),
        ("gi|1 gi|2\ngi|2 gi|3\n", ["gi|1", "gi|2", "gi|3"]),
        ("Zoe\u0308,Jo\u00a0Li\nZoë,Jo Li\n", ["Zoë", "Jo Li"]),
        ("% bip unweighted\n1 1\n1 2\n", ["left 1", "right 1", "right 2"]),
        ("0 1 1\n1 0 1\n1 1 0\n", [0, 1, 2]),
        ("0,1,2\n1,2,1\n2,0,1\n", [0, 1, 2]),
    ],
)
def test_names_stay_as_typed(text, names):
    assert list(read(text).names) == names


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        ("Hero,Friend\nann,bob\nbob,cy\n", "line 1 may be a header", {"header": True}),
        ("Hero,Friend\nann,bob\nbob,cy\n", "header=False", {"header": False}),
        ("a;b;1,200\nb;c;3\n", "line 1, column 3: '1,200' is ambiguous", {"decimal": ","}),
        ("u,v\na,b\nb,c\n", "line 1 may be a header", {"header": True}),
        ("Person,Pet\nann,rex\n", "line 1 may be a header", {"header": True}),
        ("4 3\n1 2\n2 3\n3 4\n", "numbers of vertices and edges", {"header": True}),
        ("id,p,q\n1,5,6\n2,6,7\n", "which of 'id', 'p', 'q' hold names", {"source": "p", "target": "q"}),
        ("x1,x2\n0.5,0.25\n", "read_points", {"source": 1, "target": 2}),
        ("a;b;1.200\nb;c;3\n", "ambiguous", {"decimal": "."}),
        ("a,b,1\n#b,c,1\nc,d,1\n", "line 2: '#b' may be a name", {"comments": True}),
        ("#a,b\nb,c\n", "line 1: '#a' may be a name", {"comments": False}),
        (
            "a,b,1\n\nb,a,2\n",
            "line 1: the edge 'a' - 'b' has the weight 1, but 2 at line 3.*merge=",
            {"merge": "max"},
        ),
        ("a,b,1\nb,c,-1\n", "line 2.*negative.*weight=False", {"weight": False}),
        ("from,to,km\na,b,3\n", "'km'", {"weight": "KM"}),
        ("from,to,calls,texts\na,b,3,4\n", "'calls', 'texts'", {"weight": 4}),
        ("1 2 1200000000\n", "look like times", {"weight": False}),
        ("a,b,1,5\nb,c,2,25\n", "decimal comma", {"weight": "3"}),
        ("Jon Snow Arya Stark\nJon Snow Sam Tarly\n", "column 3 holds text", {"weight": False}),
        ("0.5,0.25\n1.5,2\n", "read_points", {"source": 1, "target": 2}),
        ("3 2\n1 2 5\n2 3 5\n", "line 1 has 2 cells.*skip_rows=", {"skip_rows": 1}),
        ("a:b\nb:c\n", "two columns", {"separator": ":"}),
        ("Zoë,Al\n".encode("cp1252"), "not utf-8.*encoding=", {"encoding": "cp1252"}),
    ],
)
def test_doubts_name_an_option_that_settles_them(text, message, remedy):
    with pytest.raises(InputError, match=message):
        read(text)
    assert read(text, **remedy).n_edges > 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("# nothing\n\n", "no rows"),
        ("source,target\n", "no rows"),
        ("source,target,weight\na,b,1\nb,c,\n", "line 3, 'weight': the number is missing"),
        ("a,b,n/a\nb,c,1\nc,d,1\n", "line 1.*'n/a'"),
        ("a,b\nb,c,1\nc,d,1\n", "line 1.*missing"),
        ("a,b,1\nb,c,1_0\nc,d,1\n", "line 2.*'1_0'"),
        ("a,b,1\nb,c,1e999\n", "line 2.*finite"),
        ("a;b;1,5\nb;c;2.5\n", "line 2.*decimal mark"),
        ("source,target,weight\na,b,1,5\n", "line 2 has 4 cells"),
        ("source,target,weight\na,b,1\nTotal,,1\n", "line 3, 'target': the cell is empty"),
        ("source,target\na,b\nsource,target\nb,c\n", "line 3 is a header among"),
        ("1,2\n2,3\nfrom,to\n", "line 3 is a header among"),
        ("a,b\n\nc,d,1\nd,e,1\n", "line 1.*missing"),
        ("from,to,weight\na,b,5 min\n", "line 2.*'5 min'"),
        ("," * 9999 + "x\n" + "a,b\n" * 2000, "lack most"),
        ('a,b\n"b,c\nc,d\n', "line 2: a quotation mark"),
        ('a,b\n"b,c\n"c,d\n', "line 2: a quotation mark"),
        ("1,2.0\n2,3.0\n", "save both as whole numbers"),
        (",a,b\na,0,1\nc,1,0\n", "'c' has no column"),
        (",a,b,c\na,0,n/a,2\nb,1,0,1\nc,2,1,0\n", "line 2, 'b': 'n/a'"),
        (",x,y,z\na,0,1,1\nb,1,0,1\n", "square"),
        (gzip.compress(b"a,b\n" * 99, mtime=0)[:-12], "ended before"),
    ],
)
def test_faults_are_refused_with_their_line(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": "mass"}, "no column 'mass'; give one of 'from', 'to', 'w'"),
        ({"source": 0}, "from 1 to 3"),
        ({"source": 1, "target": 1}, "different columns"),
        ({"format": "xml"}, "format='xml'"),
        ({"merge": "min"}, "merge='min'"),
        ({"separator": "::"}, "one character"),
        ({"encoding": "klingon"}, "encoding"),
        ({"bipartite": "yes"}, "True, False or None"),
        ({"header": 0}, "True, False or None"),
        ({"format": "metis", "header": True}, "does not apply"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        read("from,to,w\na,b,1\n", **options)


def test_notes_say_what_was_read():
    assert read("Calls\nFrom;To;Kind;Weight\na;b;x;1,5\nb;a;x;1,5\nB;B;x;2\n").notes == (
        "format: edge list",
        "separator: semicolon",
        "skipped as a title: line 1, 'Calls'",
        "header: line 2",
        "decimal mark: comma",
        "columns used: source 'From', target 'To', weight 'Weight'",
        "columns left out: 'Kind'",
        "similar names kept apart, such as 'b' and 'B'",
        "self-loops dropped: 1",
        "repeated records merged: 1",
    )


def test_what_other_libraries_write(tmp_path):
    graph, path = nx.les_miserables_graph(), tmp_path / "graph.txt"
    for write in (
        lambda: nx.write_edgelist(graph, path),
        lambda: nx.write_weighted_edgelist(graph, path),
        lambda: nx.to_pandas_edgelist(graph).to_csv(path),
        lambda: nx.to_pandas_adjacency(graph).to_csv(path, sep=";", decimal=","),
        lambda: nx.to_pandas_edgelist(graph).to_parquet(path),
    ):
        write()
        assert edges_of(read_graph(path)) == edges_of(Graph(graph))
    square = nx.to_numpy_array(graph)
    for write in (lambda: np.savetxt(path, square), lambda: pd.DataFrame(square).to_csv(path)):
        write()
        assert np.array_equal(read_graph(path).weights.toarray(), square)


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_compressed_files_and_standard_input(compress, tmp_path, monkeypatch):
    content = compress(b"a,b,1.5\nb,c,2\nc,a,1200\n")
    (tmp_path / "EDGES.CSV.GZ").write_bytes(content)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert edges_of(read_graph(tmp_path / "EDGES.CSV.GZ")) == edges_of(read_graph("-")) == TRIANGLE
    assert not sys.stdin.closed


def test_unreadable_inputs_are_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_graph(tmp_path / "absent.csv")
    with pytest.raises(InputError, match=r"old Excel format.*save it as CSV"):
        read_graph(saved(b"\xd0\xcf\x11\xe0" + bytes(99), "book.xls"))
    monkeypatch.setattr(source, "BLOCK_SIZE", 10)
    monkeypatch.setattr(source, "MAX_LINE_LENGTH", 100)
    with pytest.raises(InputError, match="longer than the limit"):
        read("a," * 100)


def test_a_small_file_loads_no_heavy_library():
    script = (
        "import sys, eigencut; eigencut.read_graph('-'); "
        "print(sorted({'numba', 'pandas', 'pyarrow', 'networkx', 'PIL'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script], input="a,b,1.5\n", capture_output=True, text=True)
    assert done.stdout == "[]\n"


@pytest.mark.parametrize("graph", [nx.path_graph("abc"), nx.les_miserables_graph()])
def test_an_adjacency_table_with_names_on_top_alone(graph):
    text = nx.to_pandas_adjacency(graph).to_csv(index=False)
    assert edges_of(read(text)) == edges_of(Graph(graph))


def test_an_adjacency_table_with_a_repeated_heading_is_refused():
    with pytest.raises(InputError, match="2 columns of the adjacency table are called 'a'"):
        read("a,b,a\n0,1,0\n1,0,2\n0,2,0\n")


@pytest.mark.parametrize(
    ("headings", "index"), [(None, True), (["V1", "V2"], True), (["V1", "V2"], False), (["X1", "X2"], False)]
)
@pytest.mark.parametrize("graph", [nx.cycle_graph("abcdef"), nx.cycle_graph(range(10, 16))])
def test_default_headings_and_an_index_are_no_part_of_the_graph(graph, headings, index):
    text = pd.DataFrame(list(graph.edges), columns=headings).to_csv(index=index)
    assert edges_of(read(text)) == edges_of(Graph(graph))


def test_vertices_named_like_default_headings_stay_vertices():
    assert read("V1,V2\nV2,V3\nV3,V4\n").n_edges == 3


def test_numbered_headings_over_decimal_weights_are_not_taken_for_an_edge():
    text = pd.DataFrame([(i, i + 2, 0.5 * i + 1) for i in range(6)]).to_csv(index=False)
    with pytest.raises(InputError, match="may be a header or an edge"):
        read(text)
    assert (read(text, header=True).n_edges, read(text, header=False).n_edges) == (6, 7)
