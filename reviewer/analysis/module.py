"""Parsed files: a `Module` is one, and a `Project` finds the others that it names."""

from __future__ import annotations

import ast
from collections import OrderedDict
from collections.abc import Callable
from functools import cached_property, wraps
from pathlib import Path
from typing import NamedTuple, TypeVar

from reviewer.analysis.inputs import Inputs
from reviewer.analysis.names import Binding, Names, join_dotted, split_dotted
from reviewer.analysis.project_files import ProjectFiles
from reviewer.analysis.syntax import SyntaxIndex
from reviewer.errors import UnreadableSourceError
from reviewer.settings import Settings
from reviewer.source import Source
from reviewer.trees import Tree

N = TypeVar("N", bound=ast.AST)
T = TypeVar("T")

# A syntax tree takes some 60 times the memory of its source.
_CACHED_SOURCE_BYTES = 600_000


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


class Symbol(NamedTuple):
    """A top-level name, in the module that defines it."""

    module: Module
    name: str
    binding: Binding


class Project(ProjectFiles):
    """A project's files, parsed when asked for, and the definitions in them.

    Methods whose names start with `_` are the engine's, and not for rules.
    """

    def __init__(self, settings: Settings, tree: Tree) -> None:
        super().__init__(settings, tree)
        self._modules: OrderedDict[Path, tuple[Module, Inputs]] = OrderedDict()
        self._cached_bytes = 0

    def module(self, path: Path) -> Module | None:
        """The file parsed, or None if it is missing or broken."""
        try:
            return self._load(path)
        except UnreadableSourceError:
            return None

    def find_module(self, dotted: str, importer: Module) -> Module | None:
        """The module that `importer` would get by that name, if it is in reach."""
        path = self.find_file(dotted, importer)
        return self.module(path) if path else None

    def find_file(self, dotted: str, importer: Module) -> Path | None:
        """Like `find_module`, but the file is not parsed."""
        return self.imported_file(dotted, importer.path.parent)

    def lookup(self, dotted: str, importer: Module) -> Symbol | None:
        """The top-level definition behind a qualified name, through re-exports and star imports."""
        return self._lookup(dotted, importer, set())

    def definition(self, expression: ast.AST, module: Module) -> Symbol | None:
        """The top-level definition that `expression` names in `module`."""
        if isinstance(expression, ast.Name):
            visible = module.names.bindings(expression.id, expression)
            if visible == module.names.bindings(expression.id):
                return self._member(module, expression.id, set())
        dotted = module.names.qualified(expression)
        return self.lookup(dotted, module) if dotted else None

    def _lookup(
        self, dotted: str, importer: Module, seen: set[tuple[Module, str]]
    ) -> Symbol | None:
        owner, name = split_dotted(dotted)
        if owner == importer.name:
            return self._member(importer, name, seen)
        module = self.find_module(owner, importer) if owner else None
        return self._member(module, name, seen) if module else None

    def _member(self, module: Module, name: str, seen: set[tuple[Module, str]]) -> Symbol | None:
        if (module, name) in seen:
            return None
        seen.add((module, name))
        if bindings := module.names.bindings(name):
            last = bindings[-1]
            if isinstance(last.node, ast.alias):
                return self._lookup(module.names.imported(last.node), module, seen)
            if last.value and (original := module.names.qualified(last.value)):
                return self._lookup(original, module, seen)
            return Symbol(module, name, last)
        starred = (join_dotted(star, name) for star in reversed(module.names.star_imports))
        return next(filter(None, (self._lookup(each, module, seen) for each in starred)), None)

    def _load(self, path: Path) -> Module:
        """Like `module`, but raises with the cause."""
        if path not in self._modules:
            with self._recorder.computation() as inputs:
                try:
                    data = self._files.read(path)
                except OSError as error:
                    raise UnreadableSourceError(f"it cannot be read: {error.strerror}") from None
                self.package_name(path.parent)  # The module keeps its name once it has asked.
                self._modules[path] = Module(Source(path, data), self), inputs
            self._cached_bytes += len(data)
        self._modules.move_to_end(path)
        module, inputs = self._modules[path]
        self._recorder.inputs.shared.add(inputs)
        return module

    def _trim(self) -> None:
        """Forget old modules. The engine calls this between files, so a rule's nodes stay valid."""
        while self._cached_bytes > _CACHED_SOURCE_BYTES:
            _, (oldest, _) = self._modules.popitem(last=False)
            self._cached_bytes -= len(oldest.source.data)

    def _close(self) -> None:
        """Break the cycles through this project, as the garbage collector may be paused."""
        self._modules.clear()
        self._facts.clear()
        self._cached_bytes = 0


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
