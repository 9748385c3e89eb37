"""Recursive bisection."""

import numpy as np
from numpy.testing import assert_array_equal
from scipy import sparse

from eigencut import Graph
from eigencut._cluster.recursive import recursive_labels


def test_recursion_sheds_thousands_of_components_in_order():
    graph = Graph(sparse.kron(sparse.eye_array(20_000), [[0, 1], [1, 0]]))
    assert_array_equal(recursive_labels(graph, 15_000, "ratio"), np.minimum(np.arange(40_000) // 2, 14_999))
