"""GraphML files, streamed through the standard library's XML parser."""

from dataclasses import dataclass, field
from typing import IO, NoReturn
from xml.parsers import expat

from eigencut.errors import InputError
from eigencut.io.attributed import AttributedGraph


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str]
    line: int
    #: The text of its <data> or <default> children, by name.
    data: dict[str, str] = field(default_factory=dict)


class _Reader:
    def __init__(self) -> None:
        self.graph = AttributedGraph()
        self.key_names: dict[str | None, str] = {}
        self.open: list[_Element] = []
        self.text: list[str] = []
        self.has_graph = False
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end
        self.parser.CharacterDataHandler = self.text.append
        self.parser.EntityDeclHandler = lambda *_: self.refuse("entity declarations are not read")

    def refuse(self, fault: str) -> NoReturn:
        raise InputError(f"line {self.parser.CurrentLineNumber}: {fault}")

    def start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(" ")[2]
        if not self.open and tag != "graphml":
            self.refuse(f"this XML is not GraphML: it starts with <{tag}>")
        if tag == "hyperedge":
            self.refuse("hyperedges are not read; replace each by ordinary edges")
        if tag == "graph" and len(self.open) == 1:
            if self.has_graph:
                self.refuse("a second graph starts here; keep one graph in a file")
            self.has_graph = True
        self.open.append(_Element(tag, attributes, self.parser.CurrentLineNumber))
        self.text.clear()

    def end(self, _: str) -> None:
        element = self.open.pop()
        given, parent = element.attributes, self.open[-1] if self.open else element
        if element.tag == "data":
            key = given.get("key", "")
            parent.data[self.key_names.get(key, key)] = "".join(self.text)
        elif element.tag == "default":
            parent.data["default"] = "".join(self.text)
        elif element.tag == "key":
            name = self.key_names[given.get("id")] = given.get("attr.name", given.get("id", ""))
            if "default" in element.data and given.get("for", "all") in ("edge", "all"):
                self.graph.defaults[name] = element.data["default"]
        elif element.tag == "node" and parent.tag == "graph":
            # igraph numbers its nodes n0, n1, ... and keeps their names in an attribute.
            numbered = given.get("id") == f"n{len(self.graph.index)}"
            self.graph.add_vertex(
                given.get("id"), element.data.get("name") if numbered else None, element.line
            )
        elif element.tag == "edge" and parent.tag == "graph":
            data = {"weight": given["weight"], **element.data} if "weight" in given else element.data
            self.graph.add_edge(given.get("source"), given.get("target"), data, element.line)


def parse_graphml(stream: IO[bytes]) -> AttributedGraph:
    """The one graph of a GraphML file, with any nested graphs flattened into it."""
    reader = _Reader()
    try:
        reader.parser.ParseFile(stream)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"this is not well-formed XML: {error}") from None
    if not reader.has_graph:
        raise InputError("the file holds no <graph>")
    return reader.graph
