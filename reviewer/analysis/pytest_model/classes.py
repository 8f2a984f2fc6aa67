"""A class with all that it inherits, as far as pytest cares."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewer.analysis import classes
from reviewer.analysis.classes import Class
from reviewer.analysis.module import Module, per_node
from reviewer.analysis.pytest_model.reading import assigned, statements
from reviewer.analysis.syntax import Function, last_name

_EMPTY_BASES = frozenset({"builtins.object", "abc.ABC", "typing.Generic"})


class Lineage(NamedTuple):
    """The class and then its bases. It is incomplete when some base is out of reach."""

    ancestors: tuple[Class, ...]
    is_unittest: bool
    is_complete: bool
    switch: bool | None

    def members(self) -> Iterator[tuple[Module, Function]]:
        """The methods that nothing overrides."""
        seen: set[str] = set()
        for module, node in self.ancestors:
            for statement in reversed(list(statements(node))):
                if isinstance(statement, Function) and statement.name not in seen:
                    seen.add(statement.name)
                    yield module, statement
                elif isinstance(statement, ast.Assign):
                    seen.update(filter(None, map(last_name, statement.targets)))

    def has_constructor(self) -> bool:
        return any(each.name in ("__init__", "__new__") for _, each in self.members())

    def is_abstract(self) -> bool:
        decorators = (each for _, method in self.members() for each in method.decorator_list)
        return "abstractmethod" in map(last_name, decorators)


@per_node
def lineage(module: Module, node: ast.ClassDef) -> Lineage:
    order = classes.lineage(Class(module, node))
    ancestors = [each for each in order if isinstance(each, Class)]
    unseen = {
        owner.names.qualified(base) or ""
        for owner, each in ancestors
        for base in each.bases
        if classes.class_named(owner, base) is None
    }
    cases = {each for each in unseen if each.startswith("unittest.") and each.endswith("TestCase")}
    is_rewritten = any(_rewrites_subclasses(each.node) for each in ancestors)
    is_complete = unseen <= cases | _EMPTY_BASES and not is_rewritten
    return Lineage(tuple(ancestors), bool(cases), is_complete, _switch(ancestors))


def is_true(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant) and value.value is True


def _switch(ancestors: list[Class]) -> bool | None:
    """The nearest `__test__`. One that is computed counts as off."""
    values = (assigned(each.node, "__test__") for each in ancestors)
    return next((is_true(each[-1]) for each in values if each), None)


def _rewrites_subclasses(node: ast.ClassDef) -> bool:
    hooked = any(getattr(each, "name", "") == "__init_subclass__" for each in node.body)
    return hooked or bool(node.keywords)
