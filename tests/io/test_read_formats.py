"""Matrix Market, METIS, GraphML, GML, Parquet and npz files."""

import json
import random

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse
from support.files import edges_of, saved, written

from eigencut import Graph, InputError, read_graph
from eigencut.io import source

MTX = "%%MatrixMarket matrix coordinate real general\n"
NODES = """<graphml><key id="k" for="edge" attr.name="weight">{}</key><graph><node id="a"/><node id="b"/>
{}</graph></graphml>"""


def random_weights(seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.integers(1, 9, (9, 9)) * (rng.random((9, 9)) < 0.25), 1)
    return upper + upper.T


def test_real_files(data_dir):
    folder = data_dir / "formats"
    for name, facts in json.loads((folder / "expected.json").read_text()).items():
        if "m_simple" not in facts:
            continue
        if facts["negative_weights"]:
            with pytest.raises(InputError, match=r"line \d+: .* negative"):
                read_graph(folder / name, merge="max")
            g = read_graph(folder / name, weight=False)
        else:
            try:
                g = read_graph(folder / name)
            except InputError as error:
                assert "the edge" in str(error) and "merge=" in str(error)
                g = read_graph(folder / name, merge="max")
            assert g.weights.sum() / 2 == pytest.approx(facts["total_weight_simple_max"]), name
        assert (g.n_vertices, g.n_edges) == (facts["n"], facts["m_simple"]), name


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
@pytest.mark.parametrize(
    "form", [np.asarray, sparse.coo_array, lambda weights: sparse.coo_array(weights / 7)]
)
def test_matrix_market(seed, symmetry, form):
    matrix = form(random_weights(seed))
    g = read_graph(written(lambda file: scipy.io.mmwrite(file, matrix, symmetry=symmetry)))
    assert (g.weights != sparse.csr_array(matrix)).nnz == 0
    assert g.names == range(1, 10)


def test_a_symmetric_entry_counts_once_and_a_matrix_may_be_empty():
    assert (
        read_graph(saved(MTX.replace("general", "symmetric") + "2 2 1\n2 1 3\n"), merge="sum").weights[0, 1]
        == 3
    )
    assert read_graph(saved(MTX + "3 3 0\n")).n_vertices == 3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fmt", ["", "0", "1", "10", "011", "100", "101", "110", "111", "011 3"])
def test_metis(seed, fmt, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", [10, 50, 5000][seed])
    weights = random_weights(seed)
    sizes, masses, weighted = map(int, fmt[:3].zfill(3))
    lines = ["% a comment", f"9 {np.count_nonzero(weights) // 2} {fmt}"]
    for vertex, row in enumerate(weights):
        cells = [5] * sizes + [vertex + 2, 1, 1][: masses * (3 if " " in fmt else 1)]
        cells += [cell for other in np.flatnonzero(row) for cell in [other + 1, row[other]][: 1 + weighted]]
        lines += [" ".join(map(str, cells))] + ["% another"] * (vertex == 3)
    g = read_graph(saved("\r\n".join(lines) + "\n" * seed, "x.graph"), merge=[None, "sum", "mean"][seed])
    assert np.array_equal(g.weights.toarray(), weights if weighted else weights > 0)
    assert np.array_equal(g.vertex_weights, np.arange(2, 11)) if masses else g.vertex_weights is None
    assert not any("merged" in note for note in g.notes)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("write", [nx.write_gml, nx.write_graphml])
def test_what_networkx_writes(seed, write):
    names = ["007", "NA", 'a "b"', "[é]", "<&>", "# 1", "graph", "x y", "&amp;"]
    random.Random(seed).shuffle(names)
    graph = nx.relabel_nodes(nx.from_numpy_array(random_weights(seed) / 3), dict(enumerate(names)))
    nx.set_edge_attributes(graph, 2, "flow")
    g = read_graph(written(lambda file: write(graph, file)))
    assert (g.names, edges_of(g)) == (names, edges_of(Graph(graph)))
    assert set(read_graph(written(lambda file: write(graph, file)), weight="Flow").weights.data) == {2}


@pytest.mark.parametrize("suffix", ["gml", "graphml"])
def test_what_igraph_writes(suffix, tmp_path):
    graph = igraph.Graph(
        3, [(0, 1), (1, 2)], vertex_attrs={"name": list("abc")}, edge_attrs={"weight": [1.5, 2]}
    )
    graph.write(str(tmp_path / f"g.{suffix}"))
    assert edges_of(read_graph(tmp_path / f"g.{suffix}")) == {frozenset("ab"): 1.5, frozenset("bc"): 2}


def graphml(nodes, keys=""):
    edge = '<edge source="n0" target="n1"/>'
    return saved(
        f'<graphml xmlns:y="http://www.yworks.com/xml/graphml">{keys}<graph>{nodes}{edge}</graph></graphml>'
    )


@pytest.mark.parametrize(
    "data",
    [
        '<data key="label">{}</data>',
        '<data key="d0">{}</data><data key="label">same</data>',
        '<data key="d1"><y:ShapeNode><y:NodeLabel>{}<y:LabelModel> </y:LabelModel>\n'
        "</y:NodeLabel></y:ShapeNode></data>",
    ],
    ids=["Gephi", "Cytoscape", "yEd"],
)
def test_vertices_go_by_the_labels_that_programs_show_if_these_are_distinct(data):
    def names(labels, **options):
        nodes = "".join(f'<node id="n{at}">{data.format(label)}</node>' for at, label in enumerate(labels))
        return read_graph(graphml(nodes, '<key id="d0" for="node" attr.name="name"/>'), **options).names

    assert names(["TP53", "MDM2"]) == ["TP53", "MDM2"]
    assert names(["TP53", "TP53"]) == names(["TP53", ""]) == names(["TP53", "MDM2"], ids=True) == ["n0", "n1"]


def test_a_box_that_yed_draws_around_nodes_is_no_vertex():
    group = '<node id="box" yfiles.foldertype="group"><graph><node id="n0"/><node id="n1"/></graph></node>'
    assert read_graph(graphml(group)).names == ["n0", "n1"]


@pytest.mark.parametrize("write", [nx.write_gml, nx.write_graphml])
@pytest.mark.parametrize(
    ("name", "weight"), [("Weight", 3), ("value", 3), ("score", 1), ("count", 1), ("w", 1)]
)
def test_only_weight_or_value_is_the_weight_unasked(write, name, weight):
    assert read_graph(written(lambda file: write(nx.Graph([(0, 1, {name: 3})]), file))).degrees[0] == weight


def test_gml_as_its_definition_allows():
    text = 'graph # a remark\n[ node [ id +1 label "a&#133;" ] node [ id 02 label "b" ]'
    text += " edge [ source 1 target 2 ] ]"
    assert edges_of(read_graph(saved(text))) == {frozenset(["a\x85", "b"]): 1}


@pytest.mark.parametrize("merge", [None, "sum"])
@pytest.mark.parametrize("dtype", [float, np.uint32])
def test_repeated_entries_of_a_matrix_add_up(merge, dtype):
    matrix = sparse.coo_array(([1] * 6, ([0, 0, 1, 1, 1, 2], [1, 1, 0, 0, 2, 1])), (120, 120), dtype=dtype)
    for write in (scipy.io.mmwrite, sparse.save_npz):
        g = read_graph(written(lambda file: write(file, matrix)), merge=merge)  # noqa: B023
        assert (g.weights != matrix).nnz == 0


@pytest.mark.parametrize(
    ("kind", "entries", "weight"),
    [
        ("coordinate real general", "2 2 2\n1 2 0\n2 1 5", None),
        ("coordinate real general", "2 2 1\n1 2 0.5D+01", None),
        ("coordinate complex hermitian", "2 2 1\n2 1 0 -1", False),
        ("coordinate real skew-symmetric", "2 2 1\n2 1 -3", False),
        ("array real skew-symmetric", "2 2\n-3", False),
    ],
)
def test_other_forms_of_matrix_market(kind, entries, weight):
    g = read_graph(saved(f"%%MatrixMarket matrix {kind}\n{entries}"), weight=weight)
    assert edges_of(g) == {frozenset([1, 2]): 5 if weight is None else 1}


def test_metis_with_notes_and_several_weights_a_vertex():
    g = read_graph(saved("2 1 010 2 % note\n3 4 2 % first\n5 6 1\n", "x.mgraph"))
    assert (g.n_edges, g.vertex_weights.tolist(), g.all_vertex_weights.tolist()) == (
        1,
        [3, 5],
        [[3, 4], [5, 6]],
    )
    assert g.subgraph([1]).all_vertex_weights.tolist() == [[5, 6]]


def test_graphml_defaults():
    assert (
        read_graph(saved(NODES.format("<default>3</default>", '<edge source="a" target="b"/>'))).degrees[0]
        == 3
    )


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dia", "bsr"])
def test_npz(form):
    weights = random_weights(0)
    g = read_graph(written(lambda file: sparse.save_npz(file, sparse.csr_array(weights).asformat(form))))
    assert np.array_equal(g.weights.toarray(), weights)
    assert g.notes == ("format: SciPy npz",)


def test_parquet_keeps_types_and_refuses_gaps():
    frame = pd.DataFrame(
        {"dst": ["7", "8"], "src": pd.Categorical(["007", "7"]), "weight": [1, 2]}, index=[5, 3]
    )
    assert read_graph(written(frame.to_parquet)).names == ["007", "7", "8"]
    with pytest.raises(InputError, match="row 2, 'weight': the value is missing"):
        read_graph(written(frame.assign(weight=[1, None]).to_parquet))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.mtx", MTX + f"{10**12} {10**12} 1\n1 2 1\n", "limit"),
        ("x.mtx", MTX + f"{10**9} {10**9} 1\n1 2 1\n", "limit"),
        ("x.mtx", MTX + f"{10**9} {10**9} {10**12}\n1 2 1\n", "holds 1;"),
        ("x.mtx", MTX + "2 3 1\n1 2 1\n", "square"),
        ("x.mtx", MTX + "2 2 2\n1 2 1\n0 1 1\n", "line 4.*from 1 to 2"),
        ("x.mtx", MTX + "2 2 1\n1 2 1,5\n", "line 3.*'1,5'"),
        ("x.mtx", MTX + "2 2 1\n1 2\n", "3 numbers"),
        ("x.mtx", MTX.replace("real", "complex") + "2 2 1\n1 2 1 1\n", "complex"),
        ("x.mtx", "1 2\n", "starts with"),
        ("x.graph", f"{10**12} 1\n2\n1\n", "limit"),
        ("x.graph", f"{10**9} {10**9}\n2\n1\n", "2 lines follow"),
        ("x.graph", "2 1\n2\n3\n", "line 3: the neighbour 3"),
        ("x.graph", "3 1\n2\n\n1\n", "line 2: vertex 1 lists 2, which does not"),
        ("x.graph", "2 5\n2\n1\n", "declares 5 edges"),
        ("x.graph", "2 1 1\n2 4\n1\n", "line 3: the header promises"),
        ("x.graph", "2 1 1\n2 4\n1 5\n", "line 2.*4, but 5 at line 3"),
        ("x.graph", "2 1 10\n-1 2\n1 1\n", "line 2: vertex weights"),
        ("x.graph", "2 1\n2\none\n", "line 3: 'one' is not a number"),
        ("x.graph", "1 2\n2 3\n3 1\n", 'format="edgelist"'),
        ("x.gml", "graph [\nnode [ id 1 ]\nedge [ source 1 target 2 ] ]", "line 3: no node has the id '2'"),
        ("x.gml", "graph [ node [ id 1 ] node [ id 1 ] ]", "repeats the id"),
        ("x.gml", "graph [\nnode [ id 1 ", "line 2.*never closed"),
        ("x.gml", "graph [ ] ]", "expected a GML key"),
        (
            "x.graphml",
            NODES.format(
                "", '<edge source="a" target="b"><data key="k">1</data></edge>\n<edge source="b" target="a"/>'
            ),
            "line 3.*missing",
        ),
        ("x.graphml", NODES.format("", "<hyperedge/>"), "hyperedges"),
        ("x.graphml", NODES.format("", "</graph><graph>"), "second graph"),
        ("x.graphml", '<!DOCTYPE g [<!ENTITY a "b">]><graphml/>', "entity"),
        ("x.graphml", "<graphml><graph><locator/></graph></graphml>", "locator"),
        ("x.graphml", "<graphml><graph>", "well-formed"),
        ("x.parquet", "a,b\n", "Parquet"),
        ("x.npz", "a,b\n", "save_npz"),
    ],
)
def test_faulty_files(name, content, message):
    with pytest.raises(InputError, match=message):
        read_graph(saved(content, name))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.eye(2)}, "it holds x.npy"),
        ({"format": "coo", "shape": [10**12] * 2, "row": [0], "col": [1], "data": [1.0]}, "limit"),
        ({"format": "csr", "shape": [2, 2], "indptr": [0, 1, 1], "indices": [7], "data": [1.0]}, "save_npz"),
        ({"format": np.array([{}], object)}, "save_npz"),
    ],
)
def test_faulty_npz(arrays, message):
    with pytest.raises(InputError, match=message):
        read_graph(written(lambda file: np.savez(file, **arrays)))
