"""Scores of partitions, sweeps, bisection and exhaustive search."""
