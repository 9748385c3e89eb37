"""Clustering: from eigenvectors to labels."""
