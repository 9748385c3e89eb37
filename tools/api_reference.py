"""Write docs/api.md from the public docstrings: ``python tools/api_reference.py``."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

PAGE = Path(__file__).resolve().parents[1] / "docs" / "api.md"
MODULES = ("eigencut", "eigencut.sklearn", "eigencut.distributed")
PREAMBLE = """\
# API reference

Generated from the docstrings by `python tools/api_reference.py`. The examples assume the import that heads
their module's part, and:

```python
>>> import numpy as np

```"""

_HEADING = re.compile(r"^(\S.*)\n-{3,}\n", re.MULTILINE)
_LISTS = ("Parameters", "Attributes", "Returns", "Raises", "Yields")


def public_objects(module: str) -> dict[str, Any]:
    """A module's public functions and classes, by name."""
    loaded = import_module(module)
    return {name: getattr(loaded, name) for name in sorted(loaded.__all__, key=str.lower)}


def render() -> str:
    """The whole page."""
    return "\n\n".join([PREAMBLE, *chain.from_iterable(map(_part, MODULES))]) + "\n"


def _part(module: str) -> Iterator[str]:
    objects = public_objects(module)
    yield f"## {module}"
    yield from _prose(f">>> from {module} import *")
    links = ", ".join(f"[`{name}`](#{module}.{name})" for name in objects)
    yield textwrap.fill(links, 120, break_long_words=False, break_on_hyphens=False)
    for name, thing in objects.items():
        yield from (f'<a id="{module}.{name}"></a>', f"### {module}.{name}", *_describe(name, thing))
        for member, value in _members(thing):
            yield from (f"#### {name}.{member}", *_describe(member, value))


def _members(thing: Any) -> Iterator[tuple[str, Any]]:
    """The documented methods and properties that a class has from eigencut, but not the internal ones."""
    if not inspect.isclass(thing):
        return
    owners = [base for base in thing.__mro__ if base.__module__.startswith("eigencut.")]
    for name in dict.fromkeys(name for base in owners for name in vars(base) if not name.startswith("_")):
        value = getattr(thing, name)
        own_routine = inspect.isroutine(value) and getattr(value, "__module__", "").startswith("eigencut.")
        internal = (inspect.getdoc(value) or "").startswith("Internal: ")
        if (own_routine or isinstance(value, property | cached_property)) and not internal:
            yield name, value


def _describe(name: str, thing: Any) -> Iterator[str]:
    is_result = inspect.isclass(thing) and (issubclass(thing, Exception) or hasattr(thing, "__match_args__"))
    if callable(thing) and not is_result:
        yield f"`{name}{_signature(thing)}`"
    summary, *sections = _HEADING.split((inspect.getdoc(thing) or "") + "\n")
    yield from _prose(summary)
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        yield f"**{title}**"
        yield from [_definitions(body)] if title in _LISTS else _prose(body)


def _signature(function: Any) -> str:
    """The parameters and their defaults, without annotations."""
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(parameters)))


def _prose(text: str) -> Iterator[str]:
    for paragraph in filter(None, text.strip().split("\n\n")):
        yield (
            f"```python\n{paragraph}\n\n```" if paragraph.startswith(">>>") else paragraph.replace("``", "`")
        )


def _definitions(body: str) -> str:
    """A numpydoc list, whose entries start in the first column, as bullets."""
    bullets = []
    for entry in re.split(r"\n+(?=\S)", body.strip()):
        head, _, text = entry.partition("\n")
        term, _, kind = head.partition(" : ")
        meaning = " ".join(text.replace("``", "`").split())
        bullets.append(f"- `{term}`{kind and f' ({kind})'}{meaning and ': ' + meaning}")
    return "\n".join(bullets)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
