"""The lowest eigenpairs of an `Eigenproblem`; docs/algorithms.md is the guide.

Each constant that decides convergence is marked as *derived*, if it follows from the formula beside it,
or *fitted*, if it was chosen by trial. Try a change on tools/hard_graphs.py and the benchmarks.
"""
