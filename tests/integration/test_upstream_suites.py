"""scikit-learn's and NetworkX's own tests, run against the adapters in processes of their own."""

import os
import re
import subprocess
import sys
from pathlib import Path

from eigencut.nx_backend import FUNCTIONS

# Upstream tests that must pass after a call into eigencut. Their modules hold others, which never reach it.
SCIKIT_LEARN_TESTS = """
    affinities n_components pipeline_spectral_clustering precomputed_nearest_neighbors_filtering
    spectral_clustering spectral_clustering_np_matrix_raises spectral_clustering_sparse
    spectral_clustering_with_arpack_amg_solvers spectral_embedding_amg_solver
    spectral_embedding_amg_solver_failure spectral_embedding_callable_affinity
    spectral_embedding_deterministic spectral_embedding_first_eigen_vector spectral_embedding_lobpcg_solver
    spectral_embedding_precomputed_affinity spectral_embedding_preserves_dtype
    spectral_embedding_two_components spectral_embedding_unnormalized verbose
"""
NETWORKX_TESTS = """
    abbreviation_of_method barbell buckminsterfullerene cycle digraph directed directed_symmetric disconnected
    graph laplacian multidigraph multigraph normalized_laplacian null_and_singleton nullgraph path
    problematic_graph_issue_2381 seed_argument single_edge singleton spectral_bisection symmetric three_nodes
    three_nodes_multigraph two_nodes two_nodes_multigraph unrecognized_method
"""


def run_suite(folder, plugin, modules, **variables):
    """Assert that no test fails, and return pytest's output."""
    paths = [str(Path(__file__).parents[1]), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    plugins = ["-p", "no:cacheprovider", "-p", "support.reached", "-p", plugin]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *plugins, "--pyargs", *modules],
        cwd=folder,
        env={**os.environ, **variables, "PYTHONPATH": os.pathsep.join(filter(None, paths))},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    return done.stdout


def listed(heading, output):
    return set(re.search(f"{heading}: (.*)", output)[1].split())


def assert_passed_through_eigencut(names, output):
    assert {f"test_{name}" for name in names.split()} <= listed("passed through eigencut", output)


def test_scikit_learns_spectral_tests_pass(tmp_path):
    modules = ["sklearn.cluster.tests.test_spectral", "sklearn.manifold.tests.test_spectral_embedding"]
    assert_passed_through_eigencut(SCIKIT_LEARN_TESTS, run_suite(tmp_path, "support.swap_sklearn", modules))


def test_networkxs_tests_pass_and_reach_every_backend_function(tmp_path):
    modules = [
        "networkx.linalg.tests.test_algebraic_connectivity",
        "networkx.linalg.tests.test_laplacian",
        "networkx.algorithms.tests.test_cuts",
    ]
    output = run_suite(
        tmp_path,
        "support.count_backend",
        modules,
        NETWORKX_TEST_BACKEND="eigencut",
        NETWORKX_FALLBACK_TO_NX="True",
    )
    assert listed("functions reached", output) == set(FUNCTIONS)
    assert_passed_through_eigencut(NETWORKX_TESTS, output)
    assert "xfailed" not in output
