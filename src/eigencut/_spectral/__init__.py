"""Spectra, embeddings and random walks of any graph."""
