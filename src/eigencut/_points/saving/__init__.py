"""Saving, loading and pickling fitted models, all through one versioned state."""
