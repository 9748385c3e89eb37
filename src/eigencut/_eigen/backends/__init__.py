"""Where the vectors of an iteration live, and the kernels that act on them there."""
