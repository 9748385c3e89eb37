"""Tables with two plausible readings: each is read rightly, or refused with options that give each."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support.files import edges_of, saved

from eigencut import Graph, InputError, read_graph, read_labels, read_points

KARATE = nx.to_pandas_edgelist(nx.karate_club_graph()).set_axis(["a", "b", "w"], axis=1)
NAMED = KARATE.assign(a="P" + KARATE.a.astype(str), b="P" + KARATE.b.astype(str))
BLOBS = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["u", "v"])


def graph_of(frame):
    return edges_of(Graph.from_edges(*(frame[column] for column in frame)))


def read(text, **options):
    return edges_of(read_graph(saved(text), **options))


def advised(read, text, **options):
    """The names of the options that a refusal advises."""
    with pytest.raises(InputError) as caught:
        read(saved(text), **options)
    return {option.name for option in caught.value.options}


def saved_again(frame, times):
    for _ in range(times):
        frame = pd.read_csv(io.StringIO(frame.to_csv()))
    return frame.to_csv()


@pytest.mark.parametrize("frame", [KARATE, NAMED, KARATE.set_axis(["person", "friend", "weight"], axis=1)])
def test_old_row_indices_are_no_ends(frame):
    shuffled = frame.sample(frac=1, random_state=0)
    for text in (saved_again(frame, 1), saved_again(shuffled, 2), shuffled.reset_index().to_csv()):
        assert read(text) == graph_of(frame)


@pytest.mark.parametrize("frame", [KARATE, NAMED])
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), slice(3, None, 2), slice(15, 25)])
@pytest.mark.parametrize("header", [False, ["person", "friend"]])
@pytest.mark.parametrize("weight", [None, False])
def test_a_row_counter_without_its_usual_heading_is_asked_about(frame, rows, header, weight):
    frame = frame[["a", "b"]][rows]
    frame = frame.reset_index(drop=True) if len(frame) < 20 else frame
    text = frame.to_csv(header=header, index_label="X")
    assert {"source", "target"} <= advised(read_graph, text, weight=weight)
    assert read(text, source=2, target=3) == graph_of(frame)


@pytest.mark.parametrize("n", [3, 10, 150])
def test_a_weighted_path_is_no_row_counter(n):
    path = pd.DataFrame({"a": range(n), "b": range(1, n + 1), "w": 1 + np.arange(n) % 3})
    assert read(path.to_csv(header=False, index=False)) == graph_of(path)


@pytest.mark.parametrize("header", [False, ["gene", "kind", "partner"]])
@pytest.mark.parametrize("weight", [None, False])
def test_a_kind_of_tie_between_the_ends_is_no_end(header, weight):
    text = NAMED.assign(w="binds")[["a", "w", "b"]].to_csv(header=header, index=False, sep="\t")
    assert {"source", "target"} <= advised(read_graph, text, weight=weight, header=bool(header))
    assert read(text, source=1, target=3, weight=False, header=bool(header)) == graph_of(NAMED[["a", "b"]])


@pytest.mark.parametrize("headings", [[0, 1, 2], ["V1", "V2", "V3"], ["column_1", "column_2", "column_3"]])
@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize("index", [False, True])
def test_numbered_headings_over_names_are_no_edge(headings, width, index):
    frame = NAMED.set_axis(headings, axis=1).iloc[:, :width]
    assert read(frame.to_csv(index=index)) == graph_of(frame)


@pytest.mark.parametrize("heading", ["pvalue", "p_value", "z-score", "distance", "Länge"])
@pytest.mark.parametrize("mark", ["", "# "])
def test_only_a_column_headed_as_a_weight_is_taken_for_one(heading, mark):
    text = mark + NAMED.set_axis(["gene1", "gene2", heading], axis=1).to_csv(index=False)
    assert advised(read_graph, text) == {"weight"}
    assert read(text, weight=heading) == read(text, weight=True) == graph_of(NAMED)
    assert read(text, weight=False) == graph_of(NAMED[["a", "b"]])


@pytest.mark.parametrize("headings", ["user_id,item_id", "userId,movieId", "customer,product"])
def test_user_1_is_not_item_1(headings):
    text = f"{headings}\n1,1\n1,2\n2,1\n3,3\n3,2\n"
    assert advised(read_graph, text) == {"bipartite"}
    two_sided = read_graph(saved(text), bipartite=True)
    assert (two_sided.n_vertices, two_sided.n_edges) == (6, 5)
    assert read_graph(saved(text), bipartite=False).names == [1, 2, 3]
    assert read_graph(saved(f"{headings}\n1,11\n1,12\n2,11\n")).names == [1, 2, 11, 12]


def test_choosing_two_kinds_of_id_does_not_merge_them():
    text = "day,user_id,item_id\n5,1,1\n5,1,2\n"
    assert advised(read_graph, text, source="user_id", target="item_id") == {"bipartite"}


@pytest.mark.parametrize("headings", ["user_id,friend_id", "id1,id2", "from_user,to_account", "p,q"])
def test_ends_of_one_kind_share_their_ids(headings):
    assert read_graph(saved(f"{headings}\n1,2\n2,3\n")).names == [1, 2, 3]


@pytest.mark.parametrize("graph", [nx.karate_club_graph(), nx.path_graph(3), nx.cycle_graph(150)])
def test_adjacency_tables_as_r_and_pandas_save_them(graph):
    table, n = nx.to_pandas_adjacency(graph), len(graph)
    counted, names = range(1, n + 1), [f"p {i}" for i in range(n)]
    for text, expected in [
        (table.to_csv(index=False), range(n)),
        (table.astype(int).set_axis(range(7, n + 7), axis=1).to_csv(index=False), range(7, n + 7)),
        (table.set_axis(counted).set_axis([f"V{i}" for i in counted], axis=1).to_csv(), counted),
        (table.set_axis(counted).set_axis([f"X{i}" for i in counted], axis=1).to_csv(), counted),
        (table.set_axis(names).set_axis([f"p.{i}" for i in range(n)], axis=1).to_csv(), names),
        (table.set_axis(names, axis=1).to_csv(), names),
        (table.set_axis(names).to_csv(), names),
        (table.set_axis(names).to_csv(header=False), names),
    ]:
        g = read_graph(saved(text))
        assert list(g.names) == list(expected) and np.array_equal(g.weights.toarray(), table)


@pytest.mark.parametrize("graph", [nx.grid_2d_graph(4, 5), nx.cycle_graph(9), nx.petersen_graph()])
@pytest.mark.parametrize(("fmt", "lead"), [("", []), (" 0", []), (" 010 2", [1, 3])])
def test_a_metis_file_is_known_under_any_name(graph, fmt, lead):
    graph = nx.convert_node_labels_to_integers(graph, 1)
    lines = [f"{len(graph)} {graph.size()}{fmt}", *(" ".join(map(str, [*lead, *graph[v]])) for v in graph)]
    assert read("\n".join(lines)) == edges_of(Graph(graph))
    assert "format" in advised(read_graph, "\n".join([*lines[:-1], "1"]))


@pytest.mark.parametrize(
    "table",
    [BLOBS, BLOBS.set_axis(["x", "y"], axis=1), (9 * BLOBS).astype(int).set_index("p" + BLOBS.u.astype(str))],
)
def test_a_table_of_points_is_told_so(table):
    text = (
        table.set_axis(table.columns * 2, axis=1).rename_axis("name").to_csv(index=table.index.dtype != int)
    )
    assert "read_points" in advised(read_graph, text)


def test_a_table_of_counts_is_told_so_and_its_numbered_headings_are_no_point():
    counts = pd.DataFrame(np.random.default_rng(0).integers(9, size=(30, 3)))
    assert "read_points" in advised(read_graph, counts.to_csv(index=False, header=["age", "calls", "orders"]))
    assert advised(read_points, counts.to_csv(index=False)) == {"header"}


def test_old_row_indices_are_no_coordinates():
    shuffled = BLOBS.sample(frac=1, random_state=0)
    for text in (saved_again(shuffled, 1), saved_again(shuffled, 2), shuffled.reset_index().to_csv()):
        assert np.allclose(read_points(saved(text)), shuffled)


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), slice(8), BLOBS.u > -0.5])
def test_a_row_counter_among_coordinates_is_asked_about(rows):
    text = BLOBS[rows].to_csv(header=False)
    assert advised(read_points, text) == {"name_column"}
    assert np.array_equal(read_points(saved(text), name_column=1), BLOBS[rows])
    assert read_points(saved(text), name_column=False).values.shape[1] == 3


@pytest.mark.parametrize("heading", ["X", "position"])
def test_a_second_row_counter_is_asked_about(heading):
    text = BLOBS.assign(**{heading: range(1, 41)}).to_csv()
    assert advised(read_points, text) == {"name_column"}
    assert np.array_equal(read_points(saved(text), name_column=4), BLOBS)


@pytest.mark.parametrize("save", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet])
def test_a_row_index_is_not_taken_for_the_labelled_vertices(save):
    frame = pd.DataFrame({"member": [2, 0, 1], "cluster": [5, 6, 7]}, index=[1, 2, 0])
    assert advised(lambda file: read_labels(file, range(3)), save(frame)) == {"name_column"}
    assert read_labels(saved(save(frame)), range(3), name_column="member").tolist() == [6, 7, 5]
    assert read_labels(saved(save(frame[["cluster"]])), range(3)).tolist() == [7, 5, 6]
    frame = frame.assign(member=list("cab")).rename(columns={"cluster": "team"})
    assert read_labels(saved(save(frame)), list("abc")).tolist() == [6, 7, 5]
    assert read_labels(saved(save(frame.set_index("member"))), list("abc")).tolist() == [6, 7, 5]


def test_labels_that_a_series_saved():
    assert read_labels(saved(pd.Series({"b": 1, "a": 0}).to_csv()), ["a", "b"]).tolist() == [0, 1]


@pytest.mark.parametrize(
    "text", ["target,weight,date\na,1,Mon\nb,2,Tue\n", "day,user,item,w\nMon,a,x,1\nTue,b,y,2\n"]
)
def test_a_date_is_not_guessed_to_be_an_end(text):
    assert {"source", "target"} <= advised(read_graph, text)


@pytest.mark.parametrize("text", ["(0, 0);(0, 1)\n(0, 1);(1, 1)\n", "1:1 1:2\n1:2 2:2\n"])
def test_names_with_brackets_or_colons_are_no_other_format(text):
    assert len(read(text, header=False)) == 2
