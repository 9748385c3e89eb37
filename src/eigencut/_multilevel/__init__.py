"""The multilevel engine that improves a labelling, whichever objective it is judged by."""
