"""Encodings, compression, and files in formats that are not read."""

import gzip
import io
import lzma
import pickle
import tarfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support.files import edges_of, saved, written

from eigencut import InputError, read_graph, read_labels, read_points
from eigencut.io import containers, source, text_table

EDGE = {frozenset(["Zoë", "東京"]): 2}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_gives_the_encoding(encoding):
    def marked(text):
        return saved(gzip.compress(("\ufeff" + text).encode(encoding)))

    assert edges_of(read_graph(marked("source\ttarget\tweight\r\nZoë\t東京\t2\r\n"))) == EDGE
    gml = 'graph [ node [ id 1 label "Zoë" ] node [ id 2 label "東京" ] edge [ source 1 target 2 value 2 ] ]'
    assert edges_of(read_graph(marked(gml))) == EDGE
    assert read_points(marked("name\tx\r\nZoë\t1\r\n")).names == ["Zoë"]
    assert read_labels(marked("Zoë\t1\r\n"), ["Zoë"]).tolist() == [1]


def test_a_file_that_was_unpacked_under_its_old_name():
    assert edges_of(read_graph(saved("Zoë,東京,2\n", "edges.csv.gz"))) == EDGE


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress])
def test_a_file_may_unpack_to_a_limit(compress, monkeypatch):
    monkeypatch.setattr(containers, "MAX_UNPACKED", 10**5)
    assert read_graph(saved(compress(b"1,2\n" * 20_000))).n_edges == 1
    assert read_graph(saved(compress(b"".join(b"%d,%d\n" % (i, i * i) for i in range(20_000))))).n_edges > 1
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read_graph(saved(compress(b"1,2\n" * 10**6)))


def test_the_limit_holds_for_formats_that_compress_themselves(monkeypatch):
    monkeypatch.setattr(containers, "MAX_UNPACKED", 10**5)
    zeros = np.zeros(10**6, int)
    for write in (
        lambda file: sparse.save_npz(file, sparse.coo_array((zeros, (zeros, zeros)))),
        pd.DataFrame({"source": zeros, "target": zeros}).to_parquet,
    ):
        with pytest.raises(InputError, match="unpacks to more than the limit"):
            read_graph(written(write))


def test_a_table_must_start_within_a_limit(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", 100)
    monkeypatch.setattr(text_table, "MAX_PREAMBLE", 1000)
    assert read_graph(saved("# note\n" * 100 + "1 2\n")).n_edges == 1
    with pytest.raises(InputError, match="no row starts within the limit"):
        read_graph(saved("# note\n" * 1000 + "1 2\n"))


def test_a_cut_off_archive_is_called_damaged():
    with pytest.raises(InputError, match="damaged"):
        read_graph(saved(written(lambda file: np.savez(file, [1])).read()[:99]))


def tar(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("edges.csv"), io.BytesIO())


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("digraph G {\n a -> b\n}\n", "DOT"),
        ('{"nodes": [], "links": []}', "JSON"),
        ("<!DOCTYPE html>\n<html>", "HTML"),
        (written(lambda file: nx.write_adjlist(nx.path_graph(3), file)).read(), "adjacency list"),
        ("1: 2 3\n2: 1\n3: 1\n", "adjacency list"),
        ("(1, 2)\n(2, 3)\n", "printed list"),
        ("['a', 'b', 0.5],\n['b', 'c', 2],\n", "printed list"),
        ("| source | target |\n|:--|---|\n| a | b |\n", "Markdown"),
        ("+1 1:0.5 3:2\n-1 2:0.1 3:1\n", "LIBSVM"),
        ("% iris\n@RELATION iris\n", "ARFF"),
        (pickle.dumps([(1, 2)]), "pickle"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (written(pd.DataFrame({"a": [1]}).to_feather).read(), "Feather"),
        (written(tar).read(), "tar"),
    ],
    ids=lambda value: value if len(value) < 9 else "",
)
@pytest.mark.parametrize("read", [read_graph, read_points])
def test_another_format_is_named(content, named, read):
    with pytest.raises(InputError, match=f"in the {named} format"):
        read(saved(content, "data.csv"))
