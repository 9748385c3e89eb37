"""Replacements for scikit-learn's spectral estimators and functions, with the same parameters."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "eigencut.sklearn needs scikit-learn; run: pip install scikit-learn", name="sklearn"
    )

from eigencut.sklearn.clustering import SpectralClustering, spectral_clustering
from eigencut.sklearn.embedding import SpectralEmbedding, spectral_embedding

__all__ = ["SpectralClustering", "SpectralEmbedding", "spectral_clustering", "spectral_embedding"]
