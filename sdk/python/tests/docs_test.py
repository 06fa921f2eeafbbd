"""The examples on the SDK's page, which read as one module."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[3] / "docs/python.md"
CODE = "\n".join(re.findall(r"^```python\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE))
TESTS = re.findall(r"^def (test_\w+)", CODE, re.MULTILINE)


def test_the_page_has_examples():
    assert TESTS


@pytest.mark.parametrize("name", TESTS)
def test_the_examples_own_assertions_hold(name):
    module = {"__name__": "examples"}
    exec(compile(CODE, "<examples>", "exec"), module)
    module[name]()
