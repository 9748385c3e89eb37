"""Graphs given by vertex numbers: PyTorch Geometric's edge index, and the adjacency lists of pymetis."""

from collections.abc import Collection, Mapping
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from eigencut._graph.arrays import as_array
from eigencut._graph.checks import MAX_VERTICES
from eigencut._graph.edge_list import EdgeList, Merge, as_matrix, check_weights, with_weights
from eigencut._typing import Array, Ints
from eigencut._validation import check_count
from eigencut.errors import InputError


def is_geometric(data: Any) -> bool:
    """Whether something is like PyTorch Geometric's `Data` or `Batch`, and not a data set of those."""
    is_data_set = hasattr(type(data), "len")  # which lends its members' attributes
    return not is_data_set and (hasattr(data, "edge_index") or hasattr(data, "to_homogeneous"))


def geometric_fields(data: Any) -> tuple[Ints, int, Any]:
    """The edge index of a `Data`, its number of vertices, and its weights or None."""
    if getattr(data, "edge_index", None) is None:
        raise InputError(
            f"this {type(data).__name__} has no edge_index; set one, or call to_homogeneous() on a HeteroData"
        )
    ends, n = edge_index_array(data.edge_index), getattr(data, "num_nodes", None)
    if n is None:
        n = data.ptr[-1] if hasattr(data, "ptr") else ends.max(initial=-1) + 1
    return ends, check_count("num_nodes", int(n), 0, MAX_VERTICES), getattr(data, "edge_weight", None)


def geometric_records(data: Any, merge: Merge | None) -> EdgeList:
    """The edges of a `Data`. As in PyTorch Geometric's own Laplacians, only `edge_weight` gives weights."""
    ends, n, weights = geometric_fields(data)
    unused = [name for name in ("edge_attr", "weight") if getattr(data, name, None) is not None]
    notes = [f"{unused[0]} is left out; for weights set edge_weight"] if unused and weights is None else []
    return edge_index_records(ends, n, weights, merge)._replace(notes=notes)


def whole_numbers(data: Any, name: str) -> Ints:
    """An array, a tensor or a list as an array of indices."""
    array = as_array(data, f"an array for {name}")
    if array.size and array.dtype.kind not in "iu":
        raise InputError(f"{name} must hold whole numbers, not {array.dtype}")
    return array.astype(np.intp, copy=False)


def edge_index_array(edge_index: Any) -> Ints:
    """An edge index of either orientation as a row of sources and a row of targets."""
    ends = whole_numbers(edge_index, "edge_index")
    if ends.size and (ends.ndim != 2 or 2 not in ends.shape):
        raise InputError(f"edge_index must have shape (2, edges), not {ends.shape}")
    return (ends if len(ends) == 2 else ends.T).reshape(2, -1)


def edge_index_records(ends: Ints, n: int, weights: Any, merge: Merge | None) -> EdgeList:
    """The records of an edge index on n vertices. Without a rule parallel edges add up, as in PyG."""
    if weights is not None and (shape := tuple(np.shape(weights))) != ends.shape[1:]:
        raise InputError(f"edge_weight has shape {shape}, but there are {ends.shape[1]:,} edges")
    refuse_edges(ends, (ends < 0) | (ends >= n), f"leaves the {n:,} vertices, which count from 0")
    records = EdgeList(ends[0], ends[1], None, range(n))
    records = records if weights is None else with_weights(records, weights)
    if merge is not None:
        return records
    check_weights(records)
    return as_matrix(records)


def refuse_edges(ends: Ints, wrong: Array, fault: str) -> None:
    """Refuse the first edge with an end that is marked as wrong."""
    if wrong.any():
        source, target = ends[:, wrong.any(axis=0).argmax()]
        raise InputError(f"the edge {source} - {target} {fault}")


def adjacency_matrix(data: Any, *, one_sided: bool) -> sparse.csr_array | None:
    """The matrix of adjacency lists, or None if `data` is something else.

    Each edge must be listed at both ends, unless `one_sided`. That tells them from a list of edges.
    """
    if (packed := _packed_lists(data)) is None:
        return None
    starts, listed = packed
    n = len(starts) - 1
    if n < 0 or starts[0] or starts[-1] != len(listed) or (np.diff(starts) < 0).any():
        raise InputError("the starts of adjacency lists must rise from 0 to the number of their entries")
    if len(outside := listed[(listed < 0) | (listed >= n)]):
        fault = f"they name the vertex {outside[0]}, but number the vertices from 0 to {n - 1}"
    else:
        matrix = sparse.csr_array((np.ones(len(listed)), listed, starts), (n, n), copy=True)
        if one_sided or not (excess := (matrix > matrix.T).tocoo()).nnz:
            return matrix
        fault = f"vertex {excess.row[0]} lists {excess.col[0]} more often than the reverse"
    raise InputError(
        f"a weight matrix must be square, and if these are adjacency lists, {fault}; "
        "for a list of edges use Graph.from_edges, and for points knn_graph or cluster_points"
    )


def _packed_lists(data: Any) -> tuple[Ints, Ints] | None:
    """METIS's xadj and adjncy: of that pair, of a `CSRAdjacency`, or of one list of neighbours a vertex."""
    if hasattr(data, "adj_starts"):
        return whole_numbers(data.adj_starts, "adj_starts"), whole_numbers(data.adjacent, "adjacent")
    is_keyed = isinstance(data, Mapping) and len(data) > 0 and data.keys() == set(range(len(data)))
    lists = [data[vertex] for vertex in range(len(data))] if is_keyed else data
    if not isinstance(lists, list | tuple) or not all(map(_is_list, lists)):
        return None
    lengths = np.fromiter(map(len, lists), np.intp, len(lists))
    if not is_keyed and (lengths == len(lists)).all():  # a matrix: no vertex has n neighbours
        return None
    entries = list(chain.from_iterable(each.tolist() if hasattr(each, "tolist") else each for each in lists))
    if not all(issubclass(kind, int | np.integer) for kind in set(map(type, entries))):
        return None
    listed = whole_numbers(entries, "adjacency lists")
    if len(lists) == 2 and lengths[0] > 1 and listed[0] == 0 and listed[lengths[0] - 1] == lengths[1]:
        return listed[: lengths[0]], listed[lengths[0] :]
    return np.append(0, lengths.cumsum()), listed


def _is_list(row: Any) -> bool:
    if type(row) is list:
        return True
    return isinstance(row, Collection) and not isinstance(row, str | Mapping) and getattr(row, "ndim", 1) == 1
