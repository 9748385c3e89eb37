"""Helpers for the tests of readers."""

from io import BytesIO


def edges_of(graph):
    """Each edge's weight, by the set of its two names."""
    entries = graph.weights.tocoo()
    triples = zip(entries.row, entries.col, entries.data.tolist(), strict=True)
    return {frozenset((graph.names[row], graph.names[column])): weight for row, column, weight in triples}


def saved(content, name="input"):
    """An open file with the given text or bytes."""
    file = BytesIO(content.encode() if isinstance(content, str) else content)
    file.name = name
    return file


def written(write, name="input"):
    """An open file with what `write` puts into one."""
    write(file := BytesIO())
    return saved(file.getvalue(), name)
