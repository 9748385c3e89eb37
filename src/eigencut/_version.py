"""The release, apart from the package's own __init__ so that the lowest layers may import it."""

__version__ = "0.2.0"
