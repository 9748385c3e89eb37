"""Clustering points, and placing new ones."""
