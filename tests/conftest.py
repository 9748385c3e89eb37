"""Fixtures shared by all tests."""

import os
from pathlib import Path

import pytest

# Importing this plugin replaces scikit-learn's estimators, which other tests compare ours with.
collect_ignore = ["support/swap_sklearn.py"]


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real graphs, points and files named by EIGENCUT_DATA; tests skip without it."""
    folder = os.environ.get("EIGENCUT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set EIGENCUT_DATA to a folder of real data sets")
    return Path(folder)
