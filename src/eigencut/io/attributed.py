"""What GraphML and GML share: declared vertices, and edges that carry named attributes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from eigencut._graph.edge_list import EdgeList
from eigencut._typing import Floats, Ints
from eigencut.errors import InputError, Option
from eigencut.io.edge_columns import choose_weight_name
from eigencut.io.messages import listed, quoted
from eigencut.io.numbers import NumberReader
from eigencut.io.table import Column


@dataclass
class AttributedGraph:
    """The vertices and edges of a file, as its parser meets them."""

    index: dict[Hashable, int] = field(default_factory=dict)
    labels: list[str | None] = field(default_factory=list)
    ends: list[Hashable] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    #: For each edge attribute, its text by edge.
    attributes: dict[str, dict[int, str]] = field(default_factory=dict)
    defaults: dict[str, str] = field(default_factory=dict)

    def add_vertex(self, identifier: Hashable, label: str | None, line: int) -> None:
        if identifier is None or identifier in self.index:
            fault = "has no id" if identifier is None else f"repeats the id {quoted(identifier)}"
            raise InputError(f"line {line}: a node {fault}; give each node an id of its own")
        self.index[identifier] = len(self.index)
        self.labels.append(label)

    def add_edge(self, source: Hashable, target: Hashable, attributes: dict[str, str], line: int) -> None:
        if source is None or target is None:
            raise InputError(f"line {line}: an edge needs both a source and a target")
        for name, text in attributes.items():
            self.attributes.setdefault(name, {})[len(self.lines)] = text
        self.ends += source, target
        self.lines.append(line)

    def records(self, format_name: str, weight: Column | bool | None) -> EdgeList:
        """The edge records. Vertices go by their labels if each has its own, and else by their ids."""
        labelled = self.labels and all(self.labels) and len(set(self.labels)) == len(self.labels)
        names: Sequence[Hashable] = self.labels if labelled else list(self.index)
        available = list({**self.attributes, **self.defaults})
        chosen = _choose_attribute(available, weight)
        notes = [f"format: {format_name}", f"vertex names: {'labels' if labelled else 'ids'}"]
        notes.append("weights: " + ("none" if chosen is None else f"attribute {quoted(chosen)}"))
        if unused := [quoted(name) for name in available if name != chosen]:
            notes.append(f"edge attributes left out: {listed(unused)}")
        ends = self._numbered_ends()
        weights = None if chosen is None else self._weights(chosen)
        return EdgeList(ends[0::2], ends[1::2], weights, names, self._place, notes)

    def _place(self, edge: int) -> str:
        return f"line {self.lines[edge]}"

    def _numbered_ends(self) -> Ints:
        ends = np.array([self.index.get(end, -1) for end in self.ends], np.int32)
        if (ends < 0).any():
            at = int(ends.argmin())
            raise InputError(
                f"{self._place(at // 2)}: no node has the id {quoted(self.ends[at])}; declare it"
            )
        return ends

    def _weights(self, name: str) -> Floats:
        given, default = self.attributes.get(name, {}), self.defaults.get(name, "")
        cells = [given.get(edge, default).strip() for edge in range(len(self.lines))]
        if "" in cells:
            raise InputError(
                f"{self._place(cells.index(''))}: the edge's {quoted(name)} is missing; fill it in, "
                "or ignore weights with ",
                Option("weight", False),
            )
        return NumberReader(None, "").read(cells, self._place)


def _choose_attribute(available: list[str], weight: Column | bool | None) -> str | None:
    if weight is False:
        return None
    if weight is None or weight is True:
        at = choose_weight_name(available)
    else:
        folded = [name.casefold() for name in available]
        spellings = ((available, weight), (folded, str(weight).casefold()))
        at = next((names.index(str(wanted)) for names, wanted in spellings if wanted in names), None)
    if at is None and weight is not None:
        wanted = quoted("weight" if weight is True else weight)
        raise InputError(
            f"no edge has the attribute {wanted}; they have {listed(map(quoted, available)) or 'none'}"
        )
    return None if at is None else available[at]
