"""The eigenvectors of eigenvalue 0, written down from the components."""

import numpy as np

from eigencut._graph.graph import GraphLike, as_graph
from eigencut._graph.operators import unit_by_group
from eigencut._runtime.communicator import SERIAL, Communicator
from eigencut._typing import Floats, Ints
from eigencut._validation import Mode, check_count, check_mode
from eigencut.errors import InputError

#: The most entries that `null_space` returns: 4 GiB of them.
MAX_ENTRIES = 2**29
_BLOCK_ENTRIES = 2**16


def fill_null_vectors(components: Ints, masses: Floats, out: Floats, comm: Communicator = SERIAL) -> None:
    """Write the first canonical null vectors into the columns of `out`.

    The first is the trivial vector, and each later one sets one component against those after it.
    Vertices of zero mass lie outside the domain, and get zero rows.
    """
    root, count = np.sqrt(masses), out.shape[1] - 1
    units, lengths = unit_by_group(components, masses)
    if comm.size > 1:  # those were the lengths of this shard's parts
        own_lengths = np.pad(lengths, (0, comm.allreduce(len(lengths), max) - len(lengths)))
        lengths = comm.allreduce(own_lengths, np.hypot)
        units *= (own_lengths / np.where(lengths > 0, lengths, 1.0))[components]
    ranks, norms = (np.cumsum(lengths > 0) - 1)[components], lengths[lengths > 0]
    # Norms come from `hypot`, because sums of masses may overflow or underflow where their roots do not.
    tails = np.hypot.accumulate(norms[::-1])[::-1]
    out[:, 0] = root / tails[0]
    if count == 0:
        return
    columns, factors, step = np.arange(count), -norms[:count] / tails[:count], _BLOCK_ENTRIES // count + 1
    for start in range(0, len(out), step):
        rows = slice(start, start + step)
        later = np.where(ranks[rows, None] > columns, root[rows, None], 0.0)
        out[rows, 1:] = later / tails[1 : count + 1] * factors + 0.0  # adding zero clears the sign of -0.0
    own = np.flatnonzero((masses > 0) & (ranks < count))
    out[own, ranks[own] + 1] = units[own] * (tails[1:] / tails[:-1])[ranks[own]]


def null_space(g: GraphLike, k: int | None = None, *, mode: Mode = "normalized") -> Floats:
    """The canonical orthonormal basis of the Laplacian's null space, found without an eigensolver.

    Column 0 is the trivial vector, and column t sets the t-th component against all later ones.
    There is one column a component. In normalized mode isolates do not count, and have zero rows.

    Parameters
    ----------
    g
        A graph.
    k
        Return only the first k columns. The basis is dense, and more than 2**29 entries (4 GiB) are
        refused; ``indicator_matrix(g, g.components)`` is a sparse basis of any size.
    mode
        ``"normalized"`` or ``"ratio"``.

    Examples
    --------
    >>> two_edges = np.kron(np.eye(2), [[0, 1], [1, 0]])
    >>> null_space(two_edges).round(6)
    array([[ 0.5,  0.5],
           [ 0.5,  0.5],
           [ 0.5, -0.5],
           [ 0.5, -0.5]])
    """
    check_mode(mode)
    graph = as_graph(g)
    n, size = graph.n_vertices, graph.n_components - (len(graph.isolates) if mode == "normalized" else 0)
    count = size if k is None else check_count("k", k, 0, size, f"the null space has dimension {size:,}")
    if n * count > MAX_ENTRIES:
        raise InputError(
            f"{count:,} dense null vectors of length {n:,} would take {n * count / 2**27:,.1f} GiB; ask for "
            f"at most k={MAX_ENTRIES // n}, or take the sparse basis indicator_matrix(g, g.components)"
        )
    basis = np.empty((n, count))
    if count:
        fill_null_vectors(graph.components, graph.masses(mode), basis)
    return basis
