"""What the two estimators share: their common parameters, and the placing of new samples."""

from __future__ import annotations

import os
from numbers import Integral
from typing import Any, get_args

import numpy as np
from joblib import effective_n_jobs
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from eigencut._graph.graph import Graph
from eigencut._points.build.geometry import Metric
from eigencut._points.extension import Extension
from eigencut._points.saving.files import save_state
from eigencut._points.saving.state import estimator_state, restore
from eigencut._runtime.context import session
from eigencut._spectral.spectrum import Spectrum, spectrum
from eigencut._typing import Array, Floats
from eigencut._validation import Mode, check_choice, check_count, check_real
from eigencut.errors import InputError
from eigencut.sklearn import affinities
from eigencut.sklearn.extension import RowExtension

# Fitted: the loosest residual that is worth asking for. It is ample for rounding to clusters.
LOOSEST_RESIDUAL = 1e-3


def checked_tolerance(eigen_solver: Any, eigen_tol: Any, random_state: Any, auto: float) -> float:
    """Check scikit-learn's solver settings, and return the `tol` that they amount to.

    `eigen_tol` bounds a residual, and an eigenvalue's error goes with the square of that.
    """
    check_choice("eigen_solver", eigen_solver, (None, "arpack", "lobpcg", "amg"))
    check_random_state(random_state)
    if isinstance(eigen_tol, str) and eigen_tol == "auto":
        return auto**2
    return min(check_real("eigen_tol", eigen_tol, 0), LOOSEST_RESIDUAL) ** 2


def lowest_pairs(graph: Graph, count: int, mode: Mode, tol: float) -> Spectrum:
    """The `count` lowest eigenpairs, or all of them if isolates leave fewer."""
    return spectrum(graph, min(count, int(np.count_nonzero(graph.masses(mode)))), mode=mode, tol=tol)


def padded_coordinates(pairs: Spectrum, count: int) -> tuple[Floats, Floats]:
    """Exactly `count` eigenvalues and coordinates, padded with zeros.

    Signs are scikit-learn's: in each column, the entry of largest magnitude is positive.
    """
    values, coordinates = pairs.values[:count], pairs.coordinates[:, :count]
    coordinates = coordinates * np.where(coordinates.max(axis=0) >= -coordinates.min(axis=0), 1.0, -1.0)
    if missing := count - len(values):
        return np.pad(values, (0, missing)), np.pad(coordinates, ((0, 0), (0, missing)))
    return values, coordinates


class SpectralEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """An estimator whose `fit` leaves spectral coordinates that can be extended to new samples."""

    #: The types that samples keep. Others become the first.
    _dtypes: tuple[str, ...] = ("float64",)
    #: By default `n_neighbors` is a tenth of the samples, kept within this range.
    _neighbor_range: tuple[int, int]
    #: For `restore`, which this package imports: the name in the saved state, and a class that it needs.
    _kind: str
    _RowExtension = RowExtension

    affinity: Any
    gamma: float | None
    metric: Metric
    n_neighbors: int | None
    n_jobs: int | None
    embedding_: Array
    eigenvalues_: Floats

    def _check_graph_parameters(self, names: tuple[str, ...]) -> None:
        if not callable(self.affinity):
            check_choice("affinity", self.affinity, names)
        if self.gamma is not None:
            check_real("gamma", self.gamma, 0)
        if self.n_neighbors is not None:
            check_count("n_neighbors", self.n_neighbors, 1)
        check_choice("metric", self.metric, get_args(Metric))
        by_neighbors = self.affinity == "nearest_neighbors" or (
            self.affinity == "auto" and self.gamma is None
        )
        if self.metric != "euclidean" and not by_neighbors:
            raise InputError(
                "metric finds neighbours, so it does not go with a kernel or a precomputed affinity"
            )

    @property
    def _is_pairwise(self) -> bool:
        return self.affinity in affinities.PRECOMPUTED or self.metric == "precomputed"

    def _threads(self) -> int | None:
        if not isinstance(self.n_jobs, Integral | None):
            raise InputError(f"n_jobs must be None or a whole number, not {self.n_jobs!r}")
        return None if self.n_jobs is None else int(effective_n_jobs(self.n_jobs))

    def _checked_samples(self, X: Any, *, fitting: bool, dtype: Any = None) -> Any:
        if fitting:
            for name in vars(self).keys() & {"n_neighbors_", "gamma_"}:  # only some affinities set these
                delattr(self, name)
        else:
            check_is_fitted(self)
        rules = {"accept_sparse": affinities.SPARSE_FORMATS, "ensure_min_samples": 2 if fitting else 1}
        return validate_data(self, X, dtype=dtype or self._dtypes, reset=fitting, **rules)

    def _kernel_matrix(self, X: Any) -> Any:
        """The affinities for a named kernel or a callable."""
        raise NotImplementedError

    def _build_graph(self, X: Any) -> Graph:
        """Set `affinity_matrix_`, and return its graph."""
        n, (fewest, most) = X.shape[0], self._neighbor_range
        if self.affinity in affinities.PRECOMPUTED:
            affinities.check_square(X)
        if self.affinity in ("nearest_neighbors", "precomputed_nearest_neighbors"):
            self.n_neighbors_ = self.n_neighbors or min(max(n // 10, fewest), most, n)
        if self.affinity == "nearest_neighbors":
            self.affinity_matrix_, graph = affinities.neighbor_affinity(X, self.n_neighbors_, self.metric)
            return graph
        if self.affinity == "precomputed_nearest_neighbors":
            picks = affinities.precomputed_picks(X, self.n_neighbors_)
            self.affinity_matrix_ = affinities.in_sparse_interface(0.5 * (picks + picks.T))
        else:
            self.affinity_matrix_ = X if self.affinity == "precomputed" else self._kernel_matrix(X)
        given = self.affinity == "precomputed" or callable(self.affinity)
        return affinities.affinity_graph(self.affinity_matrix_, given=given)

    def _prepare_extension(self, X: Any) -> None:
        self._extension: Extension | RowExtension
        if self.affinity in affinities.PRECOMPUTED:
            n_neighbors = None if self.affinity == "precomputed" else self.n_neighbors_
            self._extension = RowExtension.of(X, self.eigenvalues_, n_neighbors)
        else:
            self._extension = Extension.of(X, "cosine" if self.affinity == "cosine" else self.metric)

    @property
    def _n_features_out(self) -> int:
        return int(self.embedding_.shape[1])

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit, and return `embedding_`."""
        return self.fit(X).embedding_

    def transform(self, X: Any) -> Array:
        """The spectral coordinates of new samples. A fitted sample gets its row of `embedding_`.

        Points get a weighted mean over the nearest fitted points. With a precomputed affinity, `X` has
        a column for each fitted sample, and each row is placed by the eigen-equation.
        """
        X = self._checked_samples(X, fitting=False)
        with session(self._threads()):
            return self._extension.interpolate(X, self.embedding_).astype(self.embedding_.dtype, copy=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted estimator to exactly this path, as an .npz file that `eigencut.load` reads.

        The file holds no code, so an estimator with a callable `affinity` is refused: pickle that.
        """
        check_is_fitted(self)
        if self._is_subclassed():
            raise InputError(f"cannot save the subclass {type(self).__name__}, which is code; use pickle")
        save_state(estimator_state(self), path)

    def __reduce__(self) -> tuple[Any, ...]:
        state = estimator_state(self)
        if self._is_subclassed():  # its attributes may refer back to it, or need its own __setstate__
            return restore, ({**state, "attributes": {}}, type(self)), state["attributes"]
        return restore, (state,)

    def _is_subclassed(self) -> bool:
        return "_kind" not in vars(type(self))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self._is_pairwise
        tags.transformer_tags.preserves_dtype = list(self._dtypes)
        return tags


# scikit-learn's spectral estimators give arrays whatever the global `transform_output` is. So do these,
# unless their own `set_output` says otherwise.
for _name in ("fit_transform", "transform"):
    _as_arrays = config_context(transform_output="default")
    setattr(SpectralEstimator, _name, _as_arrays(getattr(SpectralEstimator, _name)))
