"""The solvers on an NVIDIA GPU, through CuPy. Nothing here is imported unless a call asks for it."""
