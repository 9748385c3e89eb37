"""How work is run: compiled kernels, threads and progress."""
