"""Which of a module's names a change may give another meaning, judging by the words in its code."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property

from reviewer.analysis.names import NAME_MAKERS, TOP_LEVEL_NAME_MAKERS, bound_name
from reviewer.analysis.syntax import Definition, first_line, is_docstring
from reviewer.engine.mentions import ANY_NAME, words
from reviewer.source import Source

# With one of these, code may offer a name that no statement binds, as a renamed fixture does.
_OFFERING_NAMES = (*NAME_MAKERS, *TOP_LEVEL_NAME_MAKERS, "global ", "fixture")


@dataclass(frozen=True)
class Statement:
    """A top-level statement, or one name of an import, which has no `node`."""

    code: str
    defines: frozenset[str]
    node: ast.stmt | None = field(default=None, compare=False)

    def mentions(self, names: Set[str]) -> bool:
        # The words are quicker to find, but count comments and docstrings too.
        return not (names.isdisjoint(self._words) or names.isdisjoint(self._code_words))

    @cached_property
    def _words(self) -> set[str]:
        return words(self.code)

    @cached_property
    def _code_words(self) -> set[str]:
        if self.node is None:
            return self._words
        nodes = list(ast.walk(self.node))
        docstrings = {each.value for each in nodes if is_docstring(each)}
        fields = (
            value for each in nodes if each not in docstrings for value in vars(each).values()
        )
        return words(" ".join(each for each in fields if isinstance(each, str)))

    @property
    def may_define_any(self) -> bool:
        is_special = any(name.startswith("__") for name in self.defines)
        return is_special or not self.defines or any(each in self.code for each in _OFFERING_NAMES)


def statements(source: Source) -> list[Statement]:
    """Raises UnreadableSourceError."""
    body = source.parse().body
    imports = (each for each in body if isinstance(each, ast.Import | ast.ImportFrom))
    imported = {bound_name(alias) for each in imports for alias in each.names}
    return [each for node in body for each in _statements(node, source, imported)]


def edited_names(old: Sequence[Statement], new: Sequence[Statement]) -> set[str]:
    """What the statements that came, went or moved define. It may hold ANY_NAME."""
    names: set[str] = set()
    for kind, start, end, first, last in SequenceMatcher(None, old, new, False).get_opcodes():
        for each in [] if kind == "equal" else [*old[start:end], *new[first:last]]:
            names |= {ANY_NAME} if each.may_define_any else each.defines
    return names


def relying_on(names: Set[str], module: Sequence[Statement]) -> list[Statement]:
    """The statements that mention one of `names`, or what such a statement defines, and so on."""
    found: dict[Statement, None] = {}
    while reached := [each for each in module if each not in found and each.mentions(names)]:
        found |= dict.fromkeys(reached)
        names = {name for each in reached for name in each.defines}
    return list(found)


def _statements(node: ast.stmt, source: Source, imported: set[str]) -> Iterator[Statement]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        origin = f"{'.' * node.level}{node.module}" if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            defines = frozenset({bound_name(alias)} - {ANY_NAME})
            yield Statement(f"{origin} {alias.name} {alias.asname}", defines)
    elif not is_docstring(node):
        code = "\n".join(source.lines[first_line(node) - 1 : node.end_lineno])
        yield Statement(code, frozenset(_defined(node, imported)), node)


def _defined(node: ast.stmt, imported: set[str]) -> set[str]:
    """What it binds, and what of the module's own it may change, as `TABLE.update(...)` does."""
    match node:
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return {name}
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            names, parts = {node.name}, [e for each in node.decorator_list for e in ast.walk(each)]
        case _:
            names, parts = set(), [*ast.walk(node)]
    for part in parts:
        if isinstance(part, Definition):
            names.add(part.name)
        elif isinstance(part, ast.alias):
            names.add(bound_name(part))
        elif isinstance(part, ast.Name) and (
            part.id not in imported or type(part.ctx) is not ast.Load
        ):
            names.add(part.id)
    return names
