"""What each test in a file is made of, by the names that it uses. Pure."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from reviewer.analysis.syntax import Definition, Function, last_name, walk_scope
from reviewer.errors import UnreadableSourceError
from reviewer.source import Source


class Outline:
    """One version of a file, with the `others` that it takes helpers from.

    `tests` are by their names within the file, such as "TestPool::test_strides". A class that has
    a base stands for the tests that it inherits.
    """

    def __init__(self, source: Source, others: Sequence[Source]) -> None:
        self.source = source
        self.tree = source.parse()
        self.helpers: defaultdict[str, list[ast.stmt]] = defaultdict(list)
        self.tests = dict(self._read(self.tree.body, ""))
        for each in others:
            with suppress(UnreadableSourceError):  # pytest will report it.
                dict(self._read(each.parse().body, ""))
        self._names = cache(_names_in)

    def name_of(self, test: str) -> str:
        """The key in `tests` for a node id, if it has one."""
        name = test.partition("::")[2].partition("[")[0]
        owner = name.rpartition("::")[0]
        return owner if name not in self.tests and owner in self.tests else name

    def parts(self, root: ast.stmt) -> list[ast.stmt]:
        """`root`, followed by the helpers, tables and fixtures that it uses, directly or not."""
        found = {root: None}
        pending = [root]
        while pending:
            new = [each for each in self._used_by(pending.pop()) if each not in found]
            found.update(dict.fromkeys(new))
            pending += new
        return list(found)

    def names_in(self, root: ast.stmt) -> set[str]:
        """The names in all of `parts(root)`, with "assert" if any of them asserts."""
        return {name for each in self.parts(root) for name in self._names(each)}

    def _used_by(self, part: ast.stmt) -> Iterator[ast.stmt]:
        return (each for name in self._names(part) for each in self.helpers.get(name, ()))

    def _read(self, body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, Definition]]:
        """Yields the tests, and keeps all else as helpers."""
        for each in body:
            if isinstance(each, Function) and each.name.startswith("test"):
                yield prefix + each.name, each
            elif isinstance(each, Definition):
                self.helpers[each.name].append(each)
                if isinstance(each, ast.ClassDef) and _holds_tests(each):
                    if each.bases:
                        yield prefix + each.name, each
                    yield from self._read(each.body, f"{prefix}{each.name}::")
            elif isinstance(each, ast.If | ast.Try):
                yield from self._read([*each.body, *each.orelse], prefix)
            else:
                for name in {*_filled_names(each)}:
                    self.helpers[name].append(each)


def _holds_tests(owner: ast.ClassDef) -> bool:
    """Whether it is a test class, and not a model that is called `TestModel`."""
    methods = [each.name for each in owner.body if isinstance(each, Function)]
    is_named = owner.name.startswith("Test") and "forward" not in methods
    return is_named or any(each.startswith("test") for each in methods)


def _names_in(part: ast.stmt) -> set[str]:
    """Includes parameters, which may name fixtures, and attributes, which may name helpers."""
    nodes = list(ast.walk(part))
    names = {each.arg if isinstance(each, ast.arg) else last_name(each) or "" for each in nodes}
    return names | {"assert" for each in nodes if isinstance(each, ast.Assert)}


def _filled_names(statement: ast.stmt) -> Iterator[str]:
    """The names that the statement assigns to, or extends as `names.append(...)` does."""
    for each in walk_scope(statement):
        match each:
            case ast.Name(name, ast.Store()) | ast.Subscript(ast.Name(name), ctx=ast.Store()):
                yield name
            case ast.Call(ast.Attribute(ast.Name(name), "append" | "extend" | "add" | "update")):
                yield name
