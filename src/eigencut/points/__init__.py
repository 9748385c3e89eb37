"""Graphs from points and images, and clustering of points."""
