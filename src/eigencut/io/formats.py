"""Telling a file's format, and checking the vertices that a file declares."""

import re
from collections.abc import Sequence

import numpy as np

from eigencut._graph.checks import MAX_VERTICES
from eigencut._graph.edge_list import Place
from eigencut._typing import Floats, Ints
from eigencut._validation import check_choice
from eigencut.errors import InputError, Option
from eigencut.io.source import Source

#: Vertices that a file may declare beyond those that its entries could mention.
MAX_UNMENTIONED_VERTICES = 10_000_000

#: For each format, a pattern for its first characters (one that fails, if it has none), and its extensions.
_FORMATS = {
    "mtx": (r"%%? ?(?i:MatrixMarket)", ".mtx"),
    "parquet": (r"PAR1[\x00-\x1f]", ".parquet"),
    "npy": (r"\x93NUMPY", ".npy"),
    "npz": (r"(?!)", ".npz"),
    "gexf": (r"(<[?!][^>]*>\s*)*+<gexf\b", ".gexf"),
    "graphml": (r"<(\?xml|graphml)\b", ".graphml"),
    "gml": (r"((#|Creator\b|Version\b).*\s+)*+graph\s*(#.*\s+)*+\[", ".gml"),
    "metis": (r"(?!)", ".graph .metis .mgraph"),
    "pajek": (r"(%.*\s+)*+(?i:\*(vertices|network))\s", ".paj"),
    "dimacs": (r"(c\b.*\s+)*+p +(edges?|col|sp|max|tw|td|ds|cep) +\d+ +\d+\s", ".dimacs .gr .clq"),
    "sif": (r"(?!)", ".sif"),
    # Formats that no reader of tables or graphs takes, and that would be misread as tables.
    "image": (r"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*", ""),
    "JSON": (r"""[\[{]\s*[\[{"]""", ""),
    "DOT": (r"(strict\s+)?(di)?graph\b[^\n,;]*\s*\{", ""),
    "adjacency list": (r"#.*\n# GMT \w{3} \w{3} |\d+: \d[\d ,]*\n\d+:\s", ".adjlist"),
    "printed list": (r"[(\[][^()\[\]\n]+,[^()\[\]\n]+[)\]],?\n", ""),
    "Markdown": (r".*\|.*\n\|? *:?--+:? *\|", ""),
    "LIBSVM": (r"\S+( \d+:[-+.e\d]*\d){2,} *\n", ".libsvm .svmlight"),
    "ARFF": (r"(%.*\s+)*+(?i:@relation)\s", ".arff"),
    "HTML": (r"(?i:<!doctype html|<html)", ""),
    "HDF5": (r"\x89HDF|MATLAB \d", ""),
    "Feather": (r"ARROW1\0", ""),
    "pickle": (r"\x80[\x02-\x05]", ""),
    "tar": (r"(?s:.{257}ustar[\0 ])", ""),
    "old Excel": (r"\xd0\xcf\x11\xe0", ""),
}


def choose_format(source: Source, chosen: str | None, choices: Sequence[str], content: str) -> str | None:
    """The format chosen, or else shown by the first bytes or the extension; None for text or a sheet."""
    check_choice("format", chosen, (None, *choices))
    if chosen is not None:
        return chosen
    text = source.start.decode(source.encoding, "replace").lstrip("\ufeff \t\r\n").replace("\r", "\n")
    starts = text, source.start.decode("latin-1")
    found = [name for name, (mark, _) in _FORMATS.items() if any(re.match(mark, start) for start in starts)]
    found += [name for name, (_, suffixes) in _FORMATS.items() if source.suffix in suffixes.split()]
    if found and found[0] not in choices:
        cause = f"this is in the {found[0]} format, from which {content} cannot be read"
        raise InputError(f"{cause}; save it as CSV, or in one of the formats {', '.join(choices)}")
    return found[0] if found else None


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


def vertex_indices(numbers: Floats, n: int, place: Place, what: str = "the number") -> Ints:
    """The index of each vertex that a file numbers from 1 to n."""
    if not (valid := (numbers >= 1) & (numbers <= n) & (numbers == numbers.round())).all():
        at = int(valid.argmin())
        raise InputError(f"{place(at)}: {what} {numbers[at]:.15g} is not a vertex from 1 to {n:,}")
    return numbers.astype(np.int32) - 1
