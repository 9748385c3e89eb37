"""Damaged files give a valid result or an `InputError`, and nothing else. EIGENCUT_FUZZ sets the rounds."""

import gzip
import os
import random
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse
from support.files import saved, written

from eigencut import Graph, InputError, read_graph, read_image, read_labels, read_points
from eigencut.io import source, text_table

ROUNDS = int(os.environ.get("EIGENCUT_FUZZ", 150))
FRAME = pd.DataFrame({"source": [1, 2], "target": [2, 3], "weight": [0.5, 2]}, index=[4, 2])
EDGES = '<edge source="a" target="b" weight="2"><data key="k">1</data></edge>'
PIECES = [
    *'\n ,;|"#%-+.019eE[]{}<>*é\t\r\0',
    "",
    "nan",
    "\n\n",
    "1e999",
    "9" * 25,
    "9" * 5000,
    "²",
    "٣",
    "\u2028",
]
read_three_labels = partial(read_labels, names=["a", "b", 7])


def zipped(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.csv"), "1,2\n")


SAMPLES = [
    (read_graph, "x.csv", 'Title\n\nfrom;to;weight\na;"b";1,5\nb;c;2\n# c\nc;a;3\n'),
    (read_graph, "x.csv", ",u,item\n0,1,2\n1,2,3\n2,1,3\n3,4,1\n4,1,5\n"),
    (read_graph, "x.txt", "3 5\n0 1\n1 2\n2 0\n2 3\n"),
    (read_graph, "x.csv", ",a,b,c\na,0,1,2\nb,1,0,\nc,2,0,0\n"),
    (read_graph, "x.txt", "0 1 2\n0 1 2\n1 0 1\n2 1 0\n"),
    (read_graph, "x.txt", "% bip\n# source target\n1 2 {}\n2 3 {'weight': 2}\n"),
    (read_graph, "x.mtx", "%%MatrixMarket matrix coordinate real general\n% c\n3 3 2\n1 2 1.5\n3 1 2\n"),
    (read_graph, "x.mtx", "%%MatrixMarket matrix array real symmetric\n2 2\n0\n1\n0\n"),
    (read_graph, "x.graph", "% c\n3 2 11\n4 2 1\n5 1 1 3 2\n6 2 2\n"),
    (
        read_graph,
        "x.gml",
        'graph [ node [ id 1 label "&#97;" ] node [ id 2 ] edge [ source 1 target 2 value 3 ] ]',
    ),
    (
        read_graph,
        "x.graphml",
        f'<graphml><key id="k"/><graph><node id="a"/><node id="b"/>{EDGES}</graph></graphml>',
    ),
    (read_graph, "x.gexf", f'<gexf><graph><nodes><node id="a"/><node id="b"/></nodes>{EDGES}</graph></gexf>'),
    (read_graph, "x.paj", '*Vertices 3 1\n1 "a"\n*Arcs\n1 2 0.5\n*Edgeslist\n2 3\n*Matrix\n0.5 1\n'),
    (read_graph, "x.gr", "c x\np edge 3 2\ne 1 2 5\ne 2 3 1\n"),
    (read_graph, "x.sif", "a pp b c\nd\n"),
    (read_graph, "x.gz", gzip.compress(b"1,2\n2,3\n", mtime=0)),
    (read_graph, "x.zip", written(zipped).read()),
    (
        read_graph,
        "x.npz",
        written(lambda file: sparse.save_npz(file, sparse.eye_array(3, k=1), False)).read(),
    ),
    (read_graph, "x.parquet", FRAME.to_parquet()),
    (read_points, "x.csv", "Survey\n\nid;x;y;kind\np;0,5;1;u\nq;2;3;u\nr;4;5;v\nTotal;6,5;9;\n"),
    (read_points, "x.txt", "# x y z\n1 0.5 7\n2 1.5 8\n3 2 9\n4 1 1\n5 2 2\n"),
    (read_points, "x.npy", written(lambda file: np.save(file, np.eye(2))).read()),
    (read_points, "x.parquet", FRAME.to_parquet()),
    (read_three_labels, "x.csv", ",vertex,cluster\n0,a,0\n1,b,1\n2,7,1\n"),
    (read_three_labels, "x.part", "0\n1\n1\n"),
    (read_three_labels, "x.json", '{"labels": {"a": 0, "b": 1, "7": 1}}'),
    (
        read_image,
        "x.png",
        written(lambda file: Image.new("P", (3, 2)).save(file, "PNG", transparency=0)).read(),
    ),
]


def damaged(content, rng):
    data = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        if isinstance(content, bytes) and rng.random() < 0.9:
            data[at : at + 1] = rng.randbytes(1)
        else:
            data[at : at + rng.choice([0, 1, 1, 9, 99])] = rng.choice(PIECES).encode()
    return bytes(data)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("number", range(len(SAMPLES)))
def test_damaged_files_give_a_valid_result_or_a_message(number, monkeypatch):
    (read, name, content), rng = SAMPLES[number], random.Random(number)
    read(saved(content, name))
    for _ in range(ROUNDS):
        monkeypatch.setattr(source, "BLOCK_SIZE", rng.choice([60, 10**6]))
        monkeypatch.setattr(text_table, "_REPAYS_CALL", rng.choice([0, 1000]))
        try:
            found = read(saved(data := damaged(content, rng), name))
        except InputError as error:
            assert str(error).startswith(name)
        else:
            if read is read_graph:
                assert Graph(found.weights).n_vertices == len(set(found.names)), data
            elif read is read_points:
                assert np.isfinite(found.values).all() and len(set(found.names)) == len(found), data
            else:
                assert len(found) == (2 if read is read_image else 3), data
