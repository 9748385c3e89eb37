"""Pajek, DIMACS, GEXF and SIF files, workbooks, zip archives and folders of Parquet files."""

import sys
import zipfile

import dask.dataframe as dd
import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support.command import run_json
from support.files import edges_of, saved, written

from eigencut import Graph, InputError, read_graph, read_labels, read_points
from eigencut.io import containers

NOVEL = nx.relabel_nodes(nx.les_miserables_graph(), {"Valjean": "Jean Valjean", "Javert": "007"})
NOVEL.add_node("alone")
EDGES = nx.to_pandas_edgelist(NOVEL)
PATH = {frozenset([1, 2]): 1, frozenset([2, 3]): 1}


def read(text, name="input", **options):
    return read_graph(saved(text, name), **options)


@pytest.mark.parametrize("write", [nx.write_pajek, nx.write_gexf])
def test_what_networkx_writes(write):
    g = read_graph(written(lambda file: write(NOVEL, file)))
    assert (g.names, edges_of(g)) == (list(NOVEL), edges_of(Graph(NOVEL)))


def test_pajek_as_igraph_writes_it(tmp_path):
    igraph.Graph(4, [(0, 1), (1, 2)]).write_pajek(str(path := tmp_path / "path.net"))
    assert (edges_of(read_graph(path)), read_graph(path).n_vertices) == (PATH, 4)


@pytest.mark.parametrize(
    "edges",
    [
        '*Arcs :1 "likes"\n1 2 1 c Blue\n*Edges\n% note\n3 2 c Red',
        "*arcslist\n2 1 3",
        "*Matrix\n0 1 0\n1.0 0.0 1\n0 1 0",
        "*Edges\n1 2\n2 3\n\n*Partition sides\n*Vertices 3\n1\n1\n2",
    ],
)
def test_pajek_sections(edges):
    text = f'% remark\n*Network n\n*Vertices 3\n1 "a b" 0.1 0.2\n2 c\n3 "d"\n{edges}'
    assert (read(text).names, edges_of(read(text, ids=True))) == (["a b", "c", "d"], PATH)


def test_a_two_mode_pajek_matrix():
    assert edges_of(read("*Vertices 3 1\n*Matrix\n2 0.5\n")) == {frozenset([1, 2]): 2, frozenset([1, 3]): 0.5}


@pytest.mark.parametrize(
    "text",
    [
        "c a path\nc\np edge 4 2\ne 1 2\nc between\ne 3 2\n",
        "p col 4 4\nn 1 7\ne 1 2\ne\t2\t1\ne 2 3\ne 3 2",
        "p sp 4 2\na 1 2 803\na 2 3 158\n",
        "p tw 4 2\n1 2\n2 3\n",
    ],
)
def test_dimacs(text):
    assert (edges_of(read(text)), read(text).n_vertices) == (PATH, 4)


def test_dimacs_lengths_are_weights_only_on_request():
    assert "lengths left out" in read(text := "p sp 2 1\na 1 2 8\n").notes[1]
    assert read(text, weight=True).degrees[0] == read(text.replace("sp", "max")).degrees[0] == 8


def test_gexf_as_gephi_writes_it():
    text = """<?xml version="1.0"?><!-- saved --><gexf xmlns="http://gexf.net/1.3"><graph>
        <attributes class="node"><attribute id="0" title="age"/></attributes>
        <attributes class="edge"><attribute id="0" title="flow"><default>4</default></attribute></attributes>
        <nodes><node id="1" label="a"><attvalues><attvalue for="0" value="9"/></attvalues></node>
        <node id="2" label="b"/><node id="3" label="c"/></nodes>
        <edges><edge source="1" target="2" weight="2.5"/>
        <edge source="2" target="3"><attvalues><attvalue for="0" value="7"/></attvalues></edge></edges>
        </graph></gexf>"""
    assert edges_of(read(text)) == {frozenset("ab"): 2.5, frozenset("bc"): 1}
    assert edges_of(read(text, weight="flow", ids=True)) == {frozenset("12"): 4, frozenset("23"): 7}
    with pytest.raises(InputError, match="several values"):
        read(text.replace('value="7"/>', 'value="7"/><attvalue for="0" value="8"/>'), weight="flow")


@pytest.mark.parametrize(
    ("text", "first"), [("a pp b c\nd\nb pd a\n", "a"), ("a 1\tbinds to\tb\tc\t\nd\n", "a 1")]
)
def test_sif(text, first):
    g = read(text, "network.SIF")
    assert (g.names, g.degrees.tolist()) == ([first, "b", "c", "d"], [2, 1, 1, 0])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.net", "*Vertices 2\n*Edges\n1 3\n", "line 3: the number 3 is not a vertex"),
        ("x.net", "*Vertices 2\n*Edges\n1\n", "line 3"),
        ("x.net", "*Vertices 2\n*Edges\n1 2 1.2.3\n", "line 3: '1.2.3'"),
        ("x.net", "*Vertices 2\n*Edges\n1 2 nan\n", "line 3: 'nan'"),
        ("x.net", "*Vertices 2\n*Vertices 2\n", "just once"),
        ("x.net", f"*Vertices {10**9}\n", "limit"),
        ("x.gr", "p sp 2 3\na 1 2 1\n", "declares 3 edges"),
        ("x.gr", "p edge 2 2\ne 1 2\nc\ne 0 1\n", "line 4: the number 0"),
        ("x.gr", "1 2\n", "starts with"),
        ("x.sif", "a pp b\na b\n", "line 2"),
    ],
)
def test_faulty_files(name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


def workbook(**sheets):
    def write(file):
        with pd.ExcelWriter(file, engine="openpyxl") as writer:
            for name, (frame, options) in sheets.items():
                frame.to_excel(writer, sheet_name=name, **options)

    return written(write)


@pytest.mark.parametrize("options", [{}, {"index": False}, {"index": False, "startrow": 3, "startcol": 2}])
def test_a_workbook_reads_as_its_text_would(options):
    edges = EDGES.assign(weight=EDGES.weight / 8, note="a,b;c\td")
    g = read_graph(workbook(Empty=(pd.DataFrame(), {}), Ties=(edges, options)))
    assert edges_of(g) == edges_of(read(edges.to_csv())) and "sheet: 'Ties'" in g.notes
    points = pd.DataFrame({"town": ["Oslo", "Rome"], "x": [1.125, 12.5], "y": [3, 4]})
    found = read_points(workbook(Towns=(points, options)))
    assert (found.names, found.values.tolist()) == (["Oslo", "Rome"], [[1.125, 3], [12.5, 4]])


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    teams = pd.DataFrame({"name": list(NOVEL), "team": np.arange(len(NOVEL)) % 3})
    book = workbook(Ties=(nx.to_pandas_adjacency(NOVEL), {}), Teams=(teams, {"index": False})).read()
    with pytest.raises(InputError, match="'Ties', 'Teams'; choose one with sheet="):
        read(book)
    assert edges_of(read(book, sheet="ties")) == edges_of(Graph(NOVEL))
    assert read_labels(saved(book), list(NOVEL), sheet="Teams").tolist() == teams.team.tolist()
    (path := tmp_path / "book.xlsx").write_bytes(book)
    assert run_json("score", path, path, "--sheet", "Ties", "--label-sheet", "Teams")["sizes"] == [26] * 3
    with pytest.raises(InputError, match="does not apply"):
        read("a,b\n", sheet="Ties")


def test_a_workbook_needs_its_extra(monkeypatch):
    book = workbook(Ties=(EDGES, {}))
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match="pip install openpyxl"):
        read_graph(book)


def archive(members):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
            for name, text in members.items():
                zipped.writestr(name, text)

    return written(write, "download.zip")


def test_a_zip_archive_of_one_file(monkeypatch):
    assert edges_of(read_graph(archive({"d/": "", "d/a.sif": "2 pp 1 3", "__MACOSX/d/._a.sif": "?"}))) == PATH
    assert read_points(archive({"p.csv": "x,y\n1,2\n"})).values.tolist() == [[1, 2]]
    with pytest.raises(InputError, match=r"one file.*'a\.csv', 'README'"):
        read_graph(archive({"a.csv": "1,2", "README": ""}))
    monkeypatch.setattr(containers, "MAX_UNPACKED", 1000)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read_graph(archive({"a.csv": "1,2\n" * 10**5}))


@pytest.mark.parametrize("keys", [[], ["weight"], ["source"], ["target", "year"]])
def test_a_folder_of_parquet_files(keys, tmp_path):
    edges = EDGES[-40:].assign(year=2020)
    dd.from_pandas(edges, 3).to_parquet(tmp_path, partition_on=keys)
    (tmp_path / "_SUCCESS").touch()
    assert edges_of(read_graph(tmp_path)) == edges_of(read(edges.to_csv()))


def test_points_in_a_folder_and_folders_of_other_things(tmp_path):
    points = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["x", "y"])
    with pytest.raises(InputError, match="must hold Parquet files"):
        read_points(tmp_path)
    dd.from_pandas(points, 12).to_parquet(tmp_path)
    assert np.array_equal(read_points(tmp_path), points)
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(InputError, match=r"only Parquet files, unlike notes\.txt"):
        read_points(tmp_path)
