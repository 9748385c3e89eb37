"""Parquet files are read as their schema and their pandas metadata declare."""

import uuid
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from support.files import edges_of, saved, written

from eigencut import Graph, InputError, read_graph, read_points

EDGES = pd.DataFrame({"source": [0, 1, 2, 9, 3, 0], "target": [1, 2, 0, 8, 0, 4]})
POINTS = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 2)), columns=["x", "y"])


def stored(**columns):
    return written(lambda file: parquet.write_table(pa.table(columns), file))


def points_of(frame, **options):
    return read_points(saved(frame.to_parquet()), **options)


@pytest.mark.parametrize("headings", [["source", "target"], ["a", "b"], ["user", "friend"]])
def test_an_index_is_no_weight(headings, tmp_path):
    frame = EDGES.set_axis(headings, axis=1).iloc[[4, 0, 5, 1]]
    dd.from_pandas(frame, 1).to_parquet(tmp_path)
    frames = [
        frame,
        frame.set_index([frame.index, frame.index + 1]),
        frame.iloc[::-1].reset_index(drop=True)[1:],
    ]
    for each, file in [(frame, tmp_path / "part.0.parquet"), *((f, saved(f.to_parquet())) for f in frames)]:
        assert edges_of(read_graph(file)) == edges_of(Graph.from_edges(*each.values.T))


def test_a_named_index_may_hold_the_ends():
    frame = EDGES.assign(weight=2.0)
    expected = edges_of(Graph.from_edges(*(frame[column] for column in frame)))
    for index in (["source"], ["source", "target"]):
        assert edges_of(read_graph(saved(frame.set_index(index).to_parquet()))) == expected
    assert set(read_graph(saved(EDGES.iloc[[3, 1, 2]].rename_axis("no").to_parquet())).weights.data) == {1}
    with pytest.raises(InputError, match="source="):
        read_graph(saved(frame.set_axis(["city", "twin", "since"], axis=1).set_index("city").to_parquet()))


@pytest.mark.parametrize(
    "frame",
    [
        POINTS[POINTS.x > 0],
        POINTS[7:],
        POINTS.set_axis(pd.RangeIndex(100, 340, 2, name="tag")),
        POINTS.set_index(pd.Index(np.arange(120) ** 2, name="tag")),
    ],
)
def test_an_index_names_the_points_and_is_no_coordinate(frame):
    points = points_of(frame)
    assert np.array_equal(points, frame) and list(points.names) == list(frame.index)


def test_the_schema_says_which_columns_are_numbers():
    frame = POINTS.assign(postcode=[f"{i % 9:05}" for i in range(120)], price=Decimal("1.50"))
    assert points_of(frame).columns == ["x", "y", "price"]
    assert points_of(frame, columns="postcode").values[:2].tolist() == [[0], [1]]
    with pytest.raises(InputError, match="row 1, 'late': the value is missing"):
        points_of(POINTS.assign(late=[None] * 100 + [1.5] * 20))


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.list_(pa.float64(), 3), pa.large_list(pa.int8())]
)
def test_a_column_of_vectors_holds_the_points(kind):
    vectors = pa.array([[1, 2, 3], [4, 5, 6]], kind)
    points = read_points(stored(id=["a", "b"], n_tokens=[9, 7], embedding=vectors))
    assert (points.values.tolist(), points.names, points.columns[2]) == (
        vectors.tolist(),
        ["a", "b"],
        "embedding[2]",
    )
    with pytest.raises(InputError, match="each hold vectors"):
        read_points(stored(first=vectors, second=vectors))


@pytest.mark.parametrize(
    ("vectors", "message"), [([[1.0], [1, 2]], "1 to 2"), ([[1, 2], [3, None]], "row 2")]
)
def test_faulty_vectors(vectors, message):
    with pytest.raises(InputError, match=message):
        read_points(stored(embedding=vectors))


def test_ids_of_two_types_are_one_set():
    assert read_graph(stored(source=[1, 2], target=["2", "3"])).names == [1, 2, 3]
    assert read_graph(stored(source=[1, 2], target=["2", "x"])).names == ["1", "2", "x"]


@pytest.mark.skipif(not hasattr(pa, "uuid"), reason="pyarrow 18 brought UUIDs")
def test_uuids_are_names():
    ids = [uuid.UUID(int=i) for i in range(3)]
    column = pa.array([each.bytes for each in ids], pa.uuid())
    assert read_graph(stored(source=column[:2], target=column[1:])).names == list(map(str, ids))
