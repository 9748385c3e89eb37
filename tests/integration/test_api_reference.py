"""docs/api.md is current, and describes every public name."""

import inspect
import runpy
from pathlib import Path

import pytest

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "api_reference.py"))


def test_the_page_is_current():
    assert TOOL["PAGE"].read_text(encoding="utf-8") == TOOL["render"](), "run: python tools/api_reference.py"


@pytest.mark.parametrize("module", TOOL["MODULES"])
def test_every_public_name_has_a_section_and_a_docstring(module):
    lines = set(TOOL["PAGE"].read_text(encoding="utf-8").splitlines())
    for name, thing in TOOL["public_objects"](module).items():
        assert f"### {module}.{name}" in lines
        assert inspect.getdoc(thing), name
