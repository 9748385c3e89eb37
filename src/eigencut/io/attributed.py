"""GraphML, GEXF and GML: formats that declare their vertices, and whose edges carry named attributes."""

import html
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, NoReturn
from xml.parsers import expat

import numpy as np

from eigencut._graph.edge_list import EdgeList
from eigencut._typing import Floats
from eigencut.errors import InputError
from eigencut.io.cells import read_numbers
from eigencut.io.containers import refusing
from eigencut.io.edge_columns import WEIGHT_WORDS, called_weight
from eigencut.io.messages import listed, quoted, refusal
from eigencut.io.table import Column

#: The attributes that programs show as a vertex's name, in order of preference.
_LABELS = ("label", "Label", "name", "Name", "shared name")
_ITEM = re.compile(
    r"""(?:\s|\#.*)*+
    (?: (?P<key>[A-Za-z_][\w.-]*+) (?:(?:\s|\#.*)*+(?=\[) | \s*+)
        (?: (?P<open>\[) | "(?P<text>[^"]*+)" | (?P<bare>[^\s\[\]"]++) )
      | (?P<close>\]) | (?P<stray>\S+) | \Z )""",
    re.VERBOSE,
)
_ENTITY = re.compile(r"&(?:#([0-9]{1,3})|#?\w{1,10});")
_XML_FORMATS = {"graphml": "GraphML", "gexf": "GEXF"}
_UNREAD = {
    "hyperedge": "hyperedges are not read; replace each by ordinary edges",
    "locator": "a <locator> stands for content in another file, which is not read; put that in its place",
}


class AttributedGraph:
    """The vertices and edges of a file, as its parser meets them."""

    def __init__(self, format_name: str) -> None:
        self.format_name = format_name
        #: The attributes of each vertex, by its id.
        self.vertices: dict[Hashable, Mapping[str, str]] = {}
        self.ends: list[Hashable] = []
        self.lines: list[int] = []
        #: For each edge attribute, its text by edge, and its default.
        self.attributes: defaultdict[str, dict[int, str]] = defaultdict(dict)
        self.defaults: dict[str, str] = {}

    def add_vertex(self, identifier: Hashable, attributes: Mapping[str, str], line: int) -> None:
        if identifier is None or identifier in self.vertices:
            fault = "has no id" if identifier is None else f"repeats the id {quoted(identifier)}"
            raise InputError(f"line {line}: a node {fault}; give each node an id of its own")
        self.vertices[identifier] = {name: attributes[name] for name in _LABELS if name in attributes}

    def add_edge(self, source: Hashable, target: Hashable, attributes: Mapping[str, str], line: int) -> None:
        if source is None or target is None:
            raise InputError(f"line {line}: an edge needs both a source and a target")
        for name, text in attributes.items():
            self.attributes[name][len(self.lines)] = text
        self.ends += source, target
        self.lines.append(line)

    def edges(self, weight: Column | bool | None, ids: bool) -> EdgeList:
        """The edge records. Vertices go by their labels if each has its own, and else by their ids."""
        index = {identifier: at for at, identifier in enumerate(self.vertices)}
        ends = np.array([index.get(end, -1) for end in self.ends], np.int32)
        if (ends < 0).any():
            at = int(ends.argmin())
            raise InputError(f"{self._place(at // 2)}: no node has the id {quoted(self.ends[at])}; add it")
        names: Sequence[Hashable] = list(index)
        notes = [f"format: {self.format_name}", "vertex names: ids"]
        for name in () if ids else _LABELS:
            labels = [attributes.get(name, "") for attributes in self.vertices.values()]
            if labels and all(labels) and len(set(labels)) == len(labels):
                names, notes[1] = labels, f"vertex names: attribute {quoted(name)}"
                break
        available = list({**self.attributes, **self.defaults})
        chosen = _choose_attribute(available, weight)
        notes.append("weights: " + ("none" if chosen is None else f"attribute {quoted(chosen)}"))
        if unused := [quoted(name) for name in available if name != chosen]:
            notes.append(f"edge attributes left out: {listed(unused)}")
        weights = None if chosen is None else self._weights(chosen)
        return EdgeList(ends[0::2], ends[1::2], weights, names, self._place, notes)

    def _place(self, edge: int) -> str:
        return f"line {self.lines[edge]}"

    def _weights(self, name: str) -> Floats:
        given, default = self.attributes[name], self.defaults.get(name, "")
        cells = [given.get(edge, default).strip() for edge in range(len(self.lines))]
        if "" in cells:
            cause = f"{self._place(cells.index(''))}: the edge's {quoted(name)} is missing"
            raise refusal(cause, "fill it in, or ignore weights with {weight=False}")
        return read_numbers(cells, self._place)


def _choose_attribute(available: list[str], weight: Column | bool | None) -> str | None:
    if weight is False:
        return None
    if weight is None or weight is True:
        found = [available[at] for at in called_weight(available, (WEIGHT_WORDS[0], frozenset({"value"})))]
    else:
        found = [name for name in available if name.casefold() == str(weight).casefold()]
    if not found and weight is not None:
        wanted, others = quoted("weight" if weight is True else weight), listed(map(quoted, available))
        raise InputError(f"no edge has the attribute {wanted}; they have {others or 'none'}")
    return str(weight) if weight in found else next(iter(found), None)


def parse_gml(text: str) -> AttributedGraph:
    """The one graph of a GML file. Unlike NetworkX, this takes repeated edges and unlabelled nodes."""
    graph = AttributedGraph("GML")
    graphs = 0
    for path, values, line in _lists(text):
        if path == ["graph", "node"]:
            graph.add_vertex(_identifier(values.get("id")), values, line)
        elif path == ["graph", "edge"]:
            source, target = (_identifier(values.pop(end, None)) for end in ("source", "target"))
            graph.add_edge(source, target, values, line)
        elif path == ["graph"]:
            graphs += 1
    if graphs != 1:
        raise InputError(f"a GML file must hold one 'graph [ ... ]', and this holds {graphs}")
    return graph


def _lists(text: str) -> Iterator[tuple[list[str], dict[str, str], int]]:
    """Each list as it closes: the keys that lead to it, its plain values and its first line."""
    path: list[str] = []
    stack: list[tuple[dict[str, str], int]] = [({}, 1)]
    line, counted = 1, 0
    for item in _ITEM.finditer(text):
        kind = item.lastgroup
        if kind == "bare":
            stack[-1][0][item["key"]] = item[kind]
        elif kind == "text":
            stack[-1][0][item["key"]] = _ENTITY.sub(_character, item[kind])
        elif kind == "close" and path:
            yield path, *stack.pop()
            path.pop()
        elif kind is not None:
            line, counted = line + text.count("\n", counted, item.end()), item.end()
            if kind != "open":
                raise InputError(f"line {line}: expected a GML key and its value, not {quoted(item[kind])}")
            path.append(item["key"].lower())
            stack.append(({}, line))
    if path:
        raise InputError(f"line {stack[-1][1]}: this '[' is never closed; is the file complete?")


def _character(entity: re.Match[str]) -> str:
    """GML's numbers are those of ISO 8859-1, some of which HTML reads as Windows-1252."""
    return chr(int(entity[1])) if entity[1] else html.unescape(entity[0])


def _identifier(text: str | None) -> Hashable:
    return int(text) if text is not None and re.fullmatch("[-+]?[0-9]{1,18}", text) else text


@dataclass(slots=True)
class _Element:
    tag: str
    attributes: dict[str, str]
    line: int
    #: The values that its children give it, by name.
    data: dict[str, str] = field(default_factory=dict)
    text: list[str] = field(default_factory=list)


class _XmlReader:
    """Streams GraphML or GEXF through the standard library's parser. Their tags do not clash."""

    def __init__(self) -> None:
        self.graph = AttributedGraph("XML")
        self.key_names: dict[str | None, str] = {}
        self.open = [_Element("", {}, 0)]
        self.n_graphs = 0
        #: yEd's boxes around nodes, which are vertices only if an edge ends at them.
        self.groups: set[str | None] = set()
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end
        self.parser.CharacterDataHandler = lambda text: self.open[-1].text.append(text)
        self.parser.EntityDeclHandler = lambda *_: self.refuse("entity declarations are not read")

    def refuse(self, fault: str) -> NoReturn:
        raise InputError(f"line {self.parser.CurrentLineNumber}: {fault}")

    def start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(" ")[2]
        if len(self.open) == 1:
            if tag not in _XML_FORMATS:
                self.refuse(f"this XML is neither GraphML nor GEXF: it starts with <{tag}>")
            self.graph.format_name = _XML_FORMATS[tag]
        if tag in _UNREAD:
            self.refuse(_UNREAD[tag])
        if tag == "graph" and len(self.open) == 2:
            if self.n_graphs:
                self.refuse("a second graph starts here; keep one graph in a file")
            self.n_graphs += 1
        self.open.append(_Element(tag, attributes, self.parser.CurrentLineNumber))

    def end(self, _: str) -> None:
        element = self.open.pop()
        given, parent = element.attributes, self.open[-1]
        match element.tag:
            case "data":
                key = given.get("key", "")
                parent.data[self.key_names.get(key, key)] = "".join(element.text)
            case "default":
                parent.data["default"] = "".join(element.text)
            case "NodeLabel" if label := "".join(element.text).strip():  # what yEd shows
                node = next((each for each in reversed(self.open) if each.tag == "node"), parent)
                node.data.setdefault("label", label)
            case "key" | "attribute" if parent.attributes.get("class") != "node":
                name = given.get("attr.name", given.get("title", given.get("id", "")))
                self.key_names[given.get("id")] = name
                if "default" in element.data and given.get("for", "all") in ("edge", "all"):
                    self.graph.defaults[name] = element.data["default"]
            case "attvalue" if len(self.open) > 1 and (edge := self.open[-2]).tag == "edge":
                key = given.get("for", given.get("id", ""))
                name, value = self.key_names.get(key, key), given.get("value", "")
                # A value that changes with time is no one number.
                edge.data[name] = value if edge.data.get(name, value) == value else "several values"
            case "node" if parent.tag in ("graph", "nodes"):
                self.graph.add_vertex(given.get("id"), given | element.data, element.line)
                if "yfiles.foldertype" in given:
                    self.groups.add(given.get("id"))
            case "edge" if parent.tag in ("graph", "edges"):
                data = {"weight": given["weight"], **element.data} if "weight" in given else element.data
                self.graph.add_edge(given.get("source"), given.get("target"), data, element.line)


def parse_xml(stream: IO[bytes]) -> AttributedGraph:
    """The one graph of a GraphML or GEXF file, with any nested graphs flattened into it."""
    reader = _XmlReader()
    with refusing("this is not well-formed XML"):
        reader.parser.ParseFile(stream)
    if not reader.n_graphs:
        raise InputError("the file holds no <graph>")
    if reader.graph.format_name == "GEXF" and "weight" in reader.graph.attributes:
        reader.graph.defaults.setdefault("weight", "1")
    for group in reader.groups.difference(reader.graph.ends):
        del reader.graph.vertices[group]
    return reader.graph
