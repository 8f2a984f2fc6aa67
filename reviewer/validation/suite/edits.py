"""What a change does to a file of tests. Layout and comments are no edit. Pure."""

from __future__ import annotations

import ast
from collections import Counter

from reviewer.analysis.syntax import first_line, last_line
from reviewer.validation.suite.outline import Outline

# Editing a helper that more tests share does not count as editing those tests.
_MAX_USERS = 10


def differing_tests(one: Outline | None, other: Outline | None) -> set[str]:
    """The tests of `one` whose code, own helpers or tables differ from those in `other`."""
    if one is None or one is other:
        return set()
    known = {ast.dump(each) for each in _statements(other)}
    new = {each for each in _statements(one) if ast.dump(each) not in known}
    parts = {name: one.parts(test) for name, test in one.tests.items()}
    users = Counter(each for used in parts.values() for each in used)
    own = {each for each in new if users[each] <= _MAX_USERS}
    return {name for name, used in parts.items() if not own.isdisjoint(used)}


def nearest_new_line(head: Outline, base: Outline | None, name: str, line: int) -> int:
    """Where a comment on `line` of an edited test can go. For a new test, that is its `def`."""
    if base is None or name not in base.tests:
        return head.tests[name].lineno
    old = {*_lines(base, name).values()}
    new = [number for number, text in _lines(head, name).items() if text not in old]
    above = (each for each in new if each <= line)
    return max(above, default=min(new, default=head.tests[name].lineno))


def _statements(outline: Outline | None) -> list[ast.stmt]:
    helpers = outline.helpers.values() if outline else ()
    return [*(outline.tests.values() if outline else ()), *(e for each in helpers for e in each)]


def _lines(outline: Outline, name: str) -> dict[int, str]:
    numbers = range(first_line(outline.tests[name]), last_line(outline.tests[name]) + 1)
    return {each: outline.source.lines[each - 1].strip() for each in numbers}
