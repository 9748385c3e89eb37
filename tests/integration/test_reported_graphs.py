"""Graphs on which other spectral software has been reported to hang, fail or mislead."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.reported import CASES

import eigencut as ec

GRAPH_CASES = [case for case in (make() for make in CASES) if case["kind"] == "graph"]
CAUSES = {
    "negative_weight": "is negative",
    "asymmetric": "not symmetric",
    "self_loop": "self-loop",
    "k_too_large": "too large",
}


def solve(case, graph):
    """The labels or the eigenvalues that the case asks for."""
    task, k, mode = case["task"], case["k"], case["mode"]
    if task == "cluster":
        return ec.cluster(graph, k, mode=mode).labels
    if task == "eigen":
        return ec.spectrum(graph, k, mode=mode, include_isolates=True).values
    if task == "fiedler":
        return [0, ec.fiedler(graph, mode=mode).value]
    return ec.embed(graph, k, mode=mode).values


def count_distinct(*columns):
    return len(set(zip(*columns, strict=True)))


@pytest.mark.parametrize("case", GRAPH_CASES, ids=lambda case: case["name"])
def test_reported_graph(case):
    graph, expect = case["input"], case["expect"]
    if cause := expect.get("error") or expect.get("or_error"):
        with pytest.raises(ec.InputError, match=CAUSES[cause]):
            solve(case, graph)
        if "error" in expect:
            return
        graph = ec.Graph(graph, symmetrize="max")
    answer = solve(case, graph)
    assert_array_equal(solve(case, graph), answer)
    if case["task"] != "cluster":
        assert_allclose(answer, expect["eigenvalues"], rtol=expect["rtol"], atol=expect["atol"])
        return
    groups = expect.get("labels", expect.get("unsplit"))
    assert count_distinct(groups, answer) == count_distinct(groups)
    assert len(np.unique(answer)) == expect.get("n_clusters", count_distinct(groups))
