"""Results as data frames."""

import networkx as nx
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import eigencut as ec

TRIANGLES = ec.Graph.from_edges(list("abcdefc"), list("bcaefdd"))


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize(
    ("solve", "field", "headings"),
    [
        (lambda g: ec.cluster(g, 2), "labels", ["cluster"]),
        (lambda g: ec.optimal_partition(g, 2), "labels", ["cluster"]),
        (ec.bisect, "side", ["cluster"]),
        (lambda g: ec.embed(g, 2), "coordinates", ["x1", "x2"]),
        (ec.fiedler, "vector", ["x1"]),
        (lambda g: ec.spectrum(g, 3), "vectors", ["v1", "v2", "v3"]),
    ],
)
def test_a_frame_has_the_names_and_the_entries(library, solve, field, headings):
    pytest.importorskip(library)
    result = solve(TRIANGLES)
    frame = result.to_frame(library)
    assert list(frame.columns)[: 1 + len(headings)] == ["vertex", *headings]
    assert list(frame["vertex"]) == list("abcdef")
    assert_array_equal(frame[headings].to_numpy(), getattr(result, field).reshape(6, -1))


def test_a_column_lands_on_the_right_rows_of_the_users_frame():
    people = pd.DataFrame({"age": range(6)}, index=list("fbdace"))
    people["side"] = ec.optimal_partition(TRIANGLES, 2).to_frame()["cluster"]
    assert people["side"].tolist() == [1, 0, 1, 0, 0, 1]


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("names", [[(0, 0), (0, 1), (1, 1)], [1, "1", 2.5]])
def test_names_keep_their_types(library, names):
    pytest.importorskip(library)
    assert list(ec.fiedler(nx.path_graph(names)).to_frame(library)["vertex"]) == names


def test_changing_a_frame_leaves_the_result_alone():
    result = ec.embed(TRIANGLES, 2)
    frame = result.to_frame()
    frame.loc["a", "x1"] = 99.0
    assert result.coordinates[0, 0] != 99
