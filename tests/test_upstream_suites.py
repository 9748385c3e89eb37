"""scikit-learn's and NetworkX's own tests, run against the adapters in processes of their own."""

import os
import re
import subprocess
import sys
from pathlib import Path

from eigencut.nx_backend import FUNCTIONS


def run_suite(folder, plugin, modules, **variables):
    """Returns pytest's output and the number of tests that passed."""
    paths = [str(Path(__file__).parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", plugin, "--pyargs", *modules],
        cwd=folder,
        env={**os.environ, **variables, "PYTHONPATH": os.pathsep.join(filter(None, paths))},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    return done.stdout, int(re.search(r"(\d+) passed", done.stdout)[1])


def test_scikit_learns_spectral_tests_pass(tmp_path):
    modules = ["sklearn.cluster.tests.test_spectral", "sklearn.manifold.tests.test_spectral_embedding"]
    _, passed = run_suite(tmp_path, "cases.swap_sklearn", modules)
    assert passed >= 70


def test_networkxs_tests_pass_and_reach_every_backend_function(tmp_path):
    modules = [
        "networkx.linalg.tests.test_algebraic_connectivity",
        "networkx.linalg.tests.test_laplacian",
        "networkx.algorithms.tests.test_cuts",
    ]
    output, passed = run_suite(
        tmp_path,
        "cases.count_backend",
        modules,
        NETWORKX_TEST_BACKEND="eigencut",
        NETWORKX_FALLBACK_TO_NX="True",
    )
    assert re.search(r"backend calls: (.*)", output)[1].split() == list(FUNCTIONS)
    assert passed >= 100
    assert "xfailed" not in output
