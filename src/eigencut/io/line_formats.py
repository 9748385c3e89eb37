"""Pajek, DIMACS and SIF: formats in which each line is a statement about vertices or edges."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from eigencut._graph.edge_list import EdgeList
from eigencut.errors import InputError
from eigencut.io.cells import number_cells, read_numbers
from eigencut.io.formats import check_declared_size, vertex_indices
from eigencut.io.matrices import read_entries
from eigencut.io.messages import quoted

_PAJEK_WORD = re.compile(r'"[^"]*"|\S+')
# In a project file, these follow the network and describe its vertices.
_AFTER_PAJEK_NETWORK = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")
_DIMACS_PROBLEM = re.compile(r"(?:\s|c.*)*+p[ \t]+(\w+)[ \t]+(\d{1,30})[ \t]+(\d{1,30})[ \t]*\n")


def read_pajek(text: str, ids: bool) -> EdgeList:
    """The edges and arcs of a .net file. Vertices go by their labels if each has its own."""
    section, declared, labels = "", list[list[int]](), dict[str, str]()
    #: For each edge its line, and its two ends and weight as text.
    lines, cells = list[int](), list[str]()
    for number, line in enumerate(text.split("\n"), 1):
        if not (words := _PAJEK_WORD.findall(line)) or words[0].startswith("%"):
            continue
        edges: list[tuple[object, object, str]] = []
        if words[0].startswith("*"):
            section, row = words[0].lower(), 0
            if section in _AFTER_PAJEK_NETWORK:
                break
            if section == "*vertices":
                declared.append([int(size) for size in re.findall(r"\b\d{1,30}\b", line)])
        elif section == "*vertices":
            labels[words[0].lstrip("0")] = "".join(words[1:2]).strip('"')
        elif section in ("*edges", "*arcs") and len(words) > 1:
            has_weight = len(words) > 2 and not (len(words) > 3 and words[2].isalpha())  # as in 'c Blue'
            edges = [(words[0], words[1], words[2] if has_weight else "1")]
        elif section in ("*edgeslist", "*arcslist"):
            edges = [(words[0], other, "1") for other in words[1:]]
        elif section == "*matrix":  # of a two-mode network, the first mode by the second
            row, first = row + 1, 1 + sum(sizes[1] for sizes in declared if sizes[1:])
            edges = [(row, at, word) for at, word in enumerate(words, first) if word.strip("0.")]
        else:
            raise InputError(f"line {number}: {quoted(line)} is no vertex or edge of a Pajek network")
        lines += [number] * len(edges)
        cells += map(str, chain.from_iterable(edges))
    if len(declared) != 1 or not declared[0]:
        raise InputError("a Pajek file must give '*Vertices n' just once")
    check_declared_size(n := declared[0][0], len(lines))

    def place(edge: int) -> str:
        return f"line {lines[edge]}"

    rows, columns = (vertex_indices(read_numbers(cells[end::3], place, "."), n, place) for end in (0, 1))
    names = [labels.get(str(vertex), "") for vertex in range(1, n + 1)] if labels and not ids else []
    labelled = all(names) and len(set(names)) == n
    notes = ["format: Pajek", f"vertex names: {'labels' if labelled else 'ids'}"]
    weights = read_numbers(cells[2::3], place)
    return EdgeList(rows, columns, weights, names if labelled else range(1, n + 1), place, notes)


def read_dimacs(blocks: Iterator[str], lengths: bool) -> EdgeList:
    """The edges or arcs below a line 'p TYPE n m'. Lengths, as of 'p sp', are weights only if `lengths`."""
    start = next(blocks, "")
    if (problem := _DIMACS_PROBLEM.match(start)) is None:
        raise InputError("a DIMACS file starts with comments 'c ...' and a line 'p TYPE vertices edges'")
    n, m = int(problem[2]), int(problem[3])
    check_declared_size(n, m)

    def numbers_only(block: str) -> str:
        block = re.sub(r"(?m)^[cn]\b.*", "", block) if "c" in block or "n" in block else block
        return f"\n{block}".replace("\ne", "\n").replace("\na", "\n").replace("\n ", "\n")[1:]

    texts = map(numbers_only, chain([start], blocks))
    _, _, numbers, place = read_entries(texts, problem[0].count("\n"), (2, 3))
    if len(numbers) not in (m, 2 * m, m / 2):  # writers differ on whether an edge counts once or twice
        raise InputError(f"it declares {m:,} edges but holds {len(numbers):,}; is it complete?")
    rows, columns = (vertex_indices(numbers[:, end], n, place) for end in (0, 1))
    notes, weights = [f"format: DIMACS, {problem[1]}"], numbers[:, 2] if numbers.shape[1] == 3 else None
    if weights is not None and problem[1] == "sp" and not lengths:
        notes, weights = [*notes, "lengths left out, as weights say how close two vertices are"], None
    return EdgeList(rows, columns, weights, range(1, n + 1), place, notes)


def read_sif(text: str) -> EdgeList:
    """Lines of a name, a kind of tie and other names, or a name alone. With tabs, names may hold spaces."""
    cells: list[str] = []
    ends: list[int] = []
    separator = "\t" if "\t" in text else None
    for number, line in enumerate(text.split("\n"), 1):
        words = [word.strip() for word in line.split(separator) if word.strip()]
        if len(words) == 2:
            raise InputError(f"line {number}: {quoted(line)} lacks the kind of tie, or the second name")
        for other in range(1, len(words) - 1):
            ends += len(cells), len(cells) + other
        cells += words[:1] + words[2:]
    codes, names = number_cells(cells)
    rows, columns = codes[np.array(ends, int)].reshape(-1, 2).T
    return EdgeList(rows, columns, None, names, notes=["format: SIF", "kinds of tie left out"])
