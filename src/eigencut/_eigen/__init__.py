"""Eigensolvers for one connected graph."""
