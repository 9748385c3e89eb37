"""Points and images."""
