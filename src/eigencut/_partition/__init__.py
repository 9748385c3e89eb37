"""Balanced partitions."""
