"""Preconditioners for LOBPCG: algebraic multigrid, and an approximate Cholesky factor."""
