"""Which functions of a file pytest runs."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from reviewer.analysis.module import Module, per_module
from reviewer.analysis.pytest_model.classes import Lineage, is_true, lineage
from reviewer.analysis.pytest_model.config import Config, config_for, is_reached
from reviewer.analysis.pytest_model.conftests import is_left_to_conftest
from reviewer.analysis.pytest_model.decorators import Effect, is_fixture
from reviewer.analysis.pytest_model.reading import Namespace, assigned, statements, under_main
from reviewer.analysis.syntax import Definition, Function


class CollectedTest(NamedTuple):
    """A function of this file, and the classes that it is collected in, outermost first."""

    function: Function
    classes: tuple[Lineage, ...] = ()

    @property
    def is_unittest(self) -> bool:
        return bool(self.classes) and self.classes[-1].is_unittest


class Collection:
    """pytest's view of one file."""

    def __init__(self, module: Module) -> None:
        self._module = module

    @cached_property
    def config(self) -> Config:
        return config_for(self._module.project, self._module.path.parent)

    @cached_property
    def is_named(self) -> bool:
        """Whether the file's name is one that pytest collects."""
        return self.config.names_file(self._module.path)

    @cached_property
    def is_visited(self) -> bool:
        """Whether nothing but its name could keep pytest from the file."""
        project, path, tree = self._module.project, self._module.path, self._module.tree
        return (
            is_reached(project, path)
            and not is_left_to_conftest(project, path)
            and all(map(is_true, assigned(tree, "__test__")))
            and not any(map(self._skips_module, tree.body))
        )

    @cached_property
    def is_collected(self) -> bool:
        return self.is_named and self.is_visited

    @cached_property
    def tests(self) -> list[CollectedTest]:
        """The tests that pytest finds once it has the file."""
        found = []
        pending: list[tuple[Definition, tuple[Lineage, ...]]] = [
            (each, ()) for each in self._survivors(self._module.tree)
        ]
        for node, classes in pending:
            if self.is_switched_off(node):
                continue
            if isinstance(node, Function):
                if self._takes_function(node, classes):
                    found.append(CollectedTest(node, classes))
            elif self._takes_class(family := self.lineage(node)):
                inside = (*classes, family)
                pending += [(f, inside) for owner, f in family.members() if owner is self._module]
                nested = (each for each in self._survivors(node) if isinstance(each, ast.ClassDef))
                pending += [(each, inside) for each in nested]
        return found

    def definitions(self) -> list[Definition]:
        """The functions, classes and methods that are not inside a function."""
        found: list[Definition] = []
        namespaces: list[Namespace] = [self._module.tree]
        for namespace in namespaces:
            inside = [each for each in statements(namespace) if isinstance(each, Definition)]
            found += inside
            namespaces += (each for each in inside if isinstance(each, ast.ClassDef))
        return found

    def lineage(self, node: ast.ClassDef) -> Lineage:
        return lineage(self._module, node)

    def decorators(self, node: Definition) -> Effect:
        return Effect().add(node.decorator_list, self._module)

    def is_fixture(self, function: Function) -> bool:
        return is_fixture(function, self._module)

    def under_main(self, node: ast.AST) -> bool:
        """Whether `node` is in a `__main__` block, which pytest does not run."""
        return under_main(self._module, node)

    def is_switched_off(self, node: Definition) -> bool:
        """Whether the file says `name.__test__ = False`."""
        return self._switches.get(node.name) is False

    def _takes_function(self, function: Function, classes: tuple[Lineage, ...]) -> bool:
        if classes and classes[-1].is_unittest:
            is_named = function.name.startswith("test")
        else:
            is_named = self.config.names_function(function.name) or function.name in self._switches
        if not is_named or self.is_fixture(function):
            return False
        names = [each.ancestors[0].node.name for each in classes]
        return not self.config.deselects(self._module.path, *names, function.name)

    def _takes_class(self, family: Lineage) -> bool:
        switch = family.switch
        if switch is False or family.is_abstract():
            return False
        is_named = switch or self.config.names_class(family.ancestors[0].node.name)
        return family.is_unittest or (is_named and not family.has_constructor())

    def _survivors(self, namespace: Namespace) -> Iterator[Definition]:
        """The possible tests that still have their names when the import ends."""
        for node in statements(namespace):
            if isinstance(node, Function):
                if not (self.config.names_function(node.name) or node.name in self._switches):
                    continue
            elif not isinstance(node, ast.ClassDef) or not self._may_hold_tests(node):
                continue
            bindings = self._module.names.bindings(node.name, node)
            on_import = (each.node for each in reversed(bindings) if not self.under_main(each.node))
            if next(on_import, None) is node:
                yield node

    def _may_hold_tests(self, node: ast.ClassDef) -> bool:
        """Rules out a test's many model classes before their bases are read from other files."""
        names = self._module.names
        return (
            self.config.names_class(node.name)
            or any(getattr(each, "name", "").startswith("test") for each in node.body)
            or bool(assigned(node, "__test__"))
            or any("TestCase" in (names.qualified(base) or "") for base in node.bases)
        )

    def _skips_module(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.Expr(ast.Call(callee)):
                return self._module.names.qualified(callee) == "pytest.skip"
        return False

    @cached_property
    def _switches(self) -> dict[str, bool]:
        switches = {}
        for each in self._module.syntax.attributes("__test__"):
            match self._module.syntax.parent(each):
                case ast.Assign([ast.Attribute(ast.Name(name), "__test__")], value):
                    switches[name] = is_true(value)
        return switches


@per_module
def pytest_collection(module: Module) -> Collection:
    return Collection(module)
