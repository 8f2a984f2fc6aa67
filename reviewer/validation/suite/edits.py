"""What a change does to a file of tests. Layout and comments are no edit. Pure."""

from __future__ import annotations

import ast
from collections import Counter

from reviewer.analysis.syntax import Function, first_line, last_line
from reviewer.validation.suite.files import Outline, SuiteFile

# A helper that more tests share is no part of any of them.
_MAX_USERS = 10


def edited_tests(file: SuiteFile) -> set[str]:
    """Those that it adds or edits, or whose own helpers and tables it does."""
    head, base = file.head, file.base
    if head is None or head is base:
        return set()
    old = {_code(each) for each in _statements(base)}
    new = {each for each in _statements(head) if _code(each) not in old}
    parts = {name: head.parts(test) for name, test in head.tests.items()}
    users = Counter(each for used in parts.values() for each in used)
    return {
        name for name, used in parts.items() if any(users[e] <= _MAX_USERS for e in new & {*used})
    }


def edit_at(file: SuiteFile, name: str, line: int) -> tuple[int, bool]:
    """For a model that an edited test imports at `line`: the nearest new line, and if it is new."""
    assert file.head
    test = file.head.tests[name]
    old_tests = file.base.tests if file.base else {}
    if (before := old_tests.get(name)) is None:
        was_renamed = any(_code(*each.body) == _code(*test.body) for each in old_tests.values())
        return test.lineno, not was_renamed
    assert file.base
    old_lines = {each.strip() for each in _lines(file.base, before).values()}
    written = [n for n, each in _lines(file.head, test).items() if each.strip() not in old_lines]
    old, new = ([e for e in ast.walk(one) if isinstance(e, ast.stmt)] for one in (before, test))
    call = [each for each in new if each.lineno <= line <= last_line(each)][-1:]
    is_added = len(new) > len(old) and _code(*call) not in map(_code, old)
    above = (each for each in written if each <= line)
    return max(above, default=min(written, default=line)), is_added


def _statements(outline: Outline | None) -> list[ast.stmt]:
    helpers = outline.helpers.values() if outline else ()
    return [*(outline.tests.values() if outline else ()), *(e for each in helpers for e in each)]


def _lines(outline: Outline, test: Function) -> dict[int, str]:
    return {n: outline.source.lines[n - 1] for n in range(first_line(test), last_line(test) + 1)}


def _code(*statements: ast.stmt) -> str:
    return "".join(map(ast.dump, statements))
