"""GML files: nested lists of keys and values."""

import html
import re
from collections.abc import Hashable, Iterator

from eigencut.errors import InputError
from eigencut.io.attributed import AttributedGraph
from eigencut.io.messages import quoted
from eigencut.io.typed_names import PLAIN_INTEGER

_ITEM = re.compile(
    r"""(?:\s|\#.*)*+
    (?: (?P<key>[A-Za-z_][\w.-]*+) \s*+ (?: (?P<open>\[) | "(?P<text>[^"]*+)" | (?P<bare>[^\s\[\]"]++) )
      | (?P<close>\]) | (?P<stray>\S+) | \Z )""",
    re.VERBOSE,
)
_ENTITY = re.compile(r"&#?\w{1,10};")


def parse_gml(text: str) -> AttributedGraph:
    """The one graph of a GML file. Unlike NetworkX, this takes repeated edges and unlabelled nodes."""
    graph = AttributedGraph()
    graphs = 0
    for path, values, line in _lists(text):
        if path == ["graph", "node"]:
            graph.add_vertex(_identifier(values.get("id")), values.get("label", values.get("name")), line)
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
            stack[-1][0][item["key"]] = _ENTITY.sub(lambda entity: html.unescape(entity[0]), item[kind])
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


def _identifier(text: str | None) -> Hashable:
    return int(text) if text is not None and PLAIN_INTEGER.fullmatch(text) else text
