"""Scores, sweeps, rounding, refinement, clustering and partitioning."""
