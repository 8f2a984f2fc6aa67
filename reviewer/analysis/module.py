"""One parsed file, and the door to everything that is known about it."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import cached_property, wraps
from typing import TYPE_CHECKING, TypeVar

from reviewer.analysis.names import Names
from reviewer.analysis.syntax import SyntaxIndex
from reviewer.source import Source

if TYPE_CHECKING:
    from reviewer.analysis.project import Project

N = TypeVar("N", bound=ast.AST)
T = TypeVar("T")


class Module:
    """A file that parses. Each analysis of it runs on first use."""

    def __init__(self, source: Source, project: Project) -> None:
        self.source = source
        self.path = source.path
        self.project = project
        self.tree = source.parse()
        self._recorder = project._recorder

    @cached_property
    def package(self) -> str:
        """The dotted name of the package that holds the file, or "" outside any."""
        return self.project.package_name(self.path.parent)

    @cached_property
    def name(self) -> str:
        """The dotted name that imports the file."""
        if self.path.stem == "__init__":
            return self.package
        return f"{self.package}.{self.path.stem}".lstrip(".")

    @cached_property
    def syntax(self) -> SyntaxIndex:
        return SyntaxIndex(self.tree)

    @cached_property
    def names(self) -> Names:
        return Names(self.syntax, self.name, self.package)

    def code(self, node: ast.AST) -> str:
        """`node` as it is written."""
        return self.source.read(self.source.span(node))


def per_module(compute: Callable[[Module], T]) -> Callable[[Module], T]:
    """Remember a function's result until the check of the current file ends."""

    @wraps(compute)
    def remembered(module: Module) -> T:
        facts, key = module._recorder.facts, (compute, module)
        if key not in facts:
            facts[key] = compute(module)
        found: T = facts[key]
        return found

    return remembered


def per_node(compute: Callable[[Module, N], T]) -> Callable[[Module, N], T]:
    """Like `per_module`, for a fact about a function or block that each finding in it asks for."""

    @wraps(compute)
    def remembered(module: Module, node: N) -> T:
        facts, key = module._recorder.facts, (compute, module, node)
        if key not in facts:
            facts[key] = compute(module, node)
        found: T = facts[key]
        return found

    return remembered


def per_variable(compute: Callable[[Module, str, N], T]) -> Callable[[Module, str, N], T]:
    """Like `per_module`, for a fact about the variable that a name means at some node."""

    @wraps(compute)
    def remembered(module: Module, name: str, at: N) -> T:
        facts = module._recorder.facts
        key = (compute, module, name, *module.names.bindings(name, at)[:1])
        if key not in facts:
            facts[key] = compute(module, name, at)
        found: T = facts[key]
        return found

    return remembered
