"""A pytest plugin that runs scikit-learn's spectral tests against eigencut's estimators."""

import pytest
import sklearn.cluster
import sklearn.manifold

import eigencut.sklearn
from support.reached import watched

EXPECTED_FAILURES = {
    "test_verbose[kmeans]": "expects k-means to print, and k-means is not the default rounding",
    "test_fallback_amg": "expects warnings about falling back from one of scikit-learn's solvers to another",
    "test_spectral_eigen_tol_auto": "replaces SciPy's solvers by mocks, and expects them to be called",
    "test_error_pyamg_not_available": "expects eigen_solver='amg' to need PyAMG",
}

for _module in (sklearn.cluster, sklearn.manifold):
    for _name in set(eigencut.sklearn.__all__) & set(_module.__all__):
        _ours = getattr(eigencut.sklearn, _name)
        if isinstance(_ours, type):
            _ours.fit = watched(_ours.fit)
        setattr(_module, _name, _ours if isinstance(_ours, type) else watched(_ours))


def pytest_collection_modifyitems(items):
    for item in items:
        swapped = {getattr(item.module, name, None) for name in eigencut.sklearn.__all__} - {None}
        assert {thing.__module__.split(".")[0] for thing in swapped} == {"eigencut"}
        if reason := EXPECTED_FAILURES.get(item.name) or EXPECTED_FAILURES.get(item.originalname):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
