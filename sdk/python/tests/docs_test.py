"""The examples on the SDK's pages. Each page reads as one module."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"
PAGES = ["python.md", "python-admission.md"]


def code_in(page):
    text = (DOCS / page).read_text("utf-8")
    return "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


def names_in(page):
    return re.findall(r"^def (test_\w+)", code_in(page), re.MULTILINE)


@pytest.mark.parametrize("page", PAGES)
def test_the_page_has_examples(page):
    assert names_in(page)


@pytest.mark.parametrize(("page", "name"), [(page, name) for page in PAGES for name in names_in(page)])
def test_the_examples_own_assertions_hold(page, name):
    module = {"__name__": "examples"}
    exec(compile(code_in(page), "<examples>", "exec"), module)
    module[name]()
