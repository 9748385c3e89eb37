"""Explaining a result: in words, in pictures, and as one self-contained page."""
