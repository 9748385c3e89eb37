"""Graphs from points and images."""
