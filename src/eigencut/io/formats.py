"""Telling a file's format, and the limit on what a file may declare."""

import re
from collections.abc import Sequence

from eigencut._graph.checks import MAX_VERTICES
from eigencut._validation import check_choice
from eigencut.errors import InputError, Option
from eigencut.io.source import Source

#: Vertices that a file may declare beyond those that its entries could mention.
MAX_UNMENTIONED_VERTICES = 10_000_000

_SIGNATURES = {
    "mtx": rb"%%? ?(?i:MatrixMarket)",
    "parquet": rb"PAR1[\x00-\x1f]",
    "npz": rb"PK\x03\x04",
    "npy": rb"\x93NUMPY",
    "graphml": rb"<(\?xml|graphml)\b",
    "gml": rb"((#|Creator\b|Version\b)[^\r\n]*[\r\n]\s*)*graph\s*\[",
    "image": rb"\x89PNG|\xff\xd8\xff",
    "Pajek": rb"(?i:\*(vertices|network))\s",
    "JSON": rb"""[\[{]\s*[\[{"]""",
}
_SUFFIXES = {
    ".graph": "metis",
    ".metis": "metis",
    ".mtx": "mtx",
    ".gml": "gml",
    ".graphml": "graphml",
    ".parquet": "parquet",
    ".npz": "npz",
    ".npy": "npy",
}


def choose_format(source: Source, chosen: str | None, choices: Sequence[str], content: str) -> str | None:
    """The format chosen, or else shown by the first bytes or the extension; None for a text table."""
    check_choice("format", chosen, (None, *choices))
    if chosen is not None:
        return chosen
    start = source.start.removeprefix(b"\xef\xbb\xbf").lstrip()
    signed = (name for name, signature in _SIGNATURES.items() if re.match(signature, start))
    found = next(signed, _SUFFIXES.get(source.suffix))
    if found is not None and found not in choices:
        raise InputError(
            f"{content} cannot be read from {found} files; ",
            Option("format"),
            f" may be {', '.join(choices)}",
        )
    return found


def refuse_options(given: Sequence[str], found: str | None) -> None:
    """Refuse options that a format has no use for, rather than ignore them."""
    if given:
        raise InputError(Option(given[0]), f" does not apply to the {found} format; leave it out")


def check_declared_size(n_vertices: int, n_entries: int) -> None:
    """Refuse a number of vertices that would take memory out of all proportion to the file."""
    if n_vertices > MAX_VERTICES:
        raise InputError(f"it declares {n_vertices:,} vertices, more than the limit of {MAX_VERTICES:,}")
    if n_vertices > 2 * n_entries + MAX_UNMENTIONED_VERTICES:
        raise InputError(
            f"it declares {n_vertices:,} vertices but only {n_entries:,} entries; "
            f"the limit is {MAX_UNMENTIONED_VERTICES:,} vertices beyond two an entry"
        )
