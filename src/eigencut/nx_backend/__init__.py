"""The NetworkX backend. NetworkX loads this file whenever it is imported, so it imports nothing."""

FUNCTIONS = (
    "algebraic_connectivity",
    "boundary_expansion",
    "conductance",
    "cut_size",
    "edge_expansion",
    "fiedler_vector",
    "laplacian_matrix",
    "mixing_expansion",
    "node_expansion",
    "normalized_cut_size",
    "normalized_laplacian_matrix",
    "spectral_bisection",
    "spectral_ordering",
    "volume",
)


def describe() -> dict[str, object]:
    """What NetworkX shows about this backend in its docstrings."""
    return {
        "backend_name": "eigencut",
        "project": "eigencut",
        "package": "eigencut",
        "short_summary": "Fast, repeatable Fiedler vectors, Laplacian matrices and cut measures.",
        "functions": {name: {} for name in FUNCTIONS},
    }
