"""Evaluates label selectors for `testing`, where there is no API server to do it."""

import re
from collections.abc import Callable, Mapping

Labels = Mapping[str, str]

_KEY = r"(?P<key>[\w./-]+)"
_EXISTS = re.compile(rf"(?P<negated>!)?\s*{_KEY}")
_EQUALS = re.compile(rf"{_KEY}\s*(?:==?|(?P<negated>!=))\s*(?P<values>[\w.-]*)")
_IN_SET = re.compile(rf"{_KEY}\s+(?P<negated>not)?in\s*\((?P<values>[\w.,\s-]*)\)")
_COMPARES = re.compile(rf"{_KEY}\s*(?P<operator>[<>])\s*(?P<bound>\d+)")
_COMMA_OUTSIDE_PARENTHESES = re.compile(r",(?![^()]*\))")


def parse_selector(selector: str) -> Callable[[Labels], bool]:
    """Returns a test of labels. Raises ValueError for what `kubectl --selector` cannot parse."""
    terms = _COMMA_OUTSIDE_PARENTHESES.split(selector) if selector.strip() else []
    requirements = [_requirement(term.strip()) for term in terms]
    return lambda labels: all(requirement(labels) for requirement in requirements)


def _requirement(term: str) -> Callable[[Labels], bool]:
    if exists := _EXISTS.fullmatch(term):
        return lambda labels: (exists["key"] in labels) != bool(exists["negated"])
    if among := _EQUALS.fullmatch(term) or _IN_SET.fullmatch(term):
        values = {value.strip() for value in among["values"].split(",")}
        return lambda labels: (labels.get(among["key"]) in values) != bool(among["negated"])
    if compares := _COMPARES.fullmatch(term):
        return lambda labels: _compare(
            labels.get(compares["key"], ""), compares["operator"], int(compares["bound"])
        )
    raise ValueError(f"{term!r} is not a label selector requirement")


def _compare(value: str, operator: str, bound: int) -> bool:
    return value.isdecimal() and (int(value) < bound if operator == "<" else int(value) > bound)
