"""A class with all that it inherits, as far as pytest cares."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewer.analysis.module import Module
from reviewer.analysis.pytest_model.reading import assigned, mentions, statements
from reviewer.analysis.syntax import Function, last_name

_EMPTY_BASES = frozenset({"builtins.object", "abc.ABC", "typing.Generic"})


class Ancestor(NamedTuple):
    module: Module
    node: ast.ClassDef


class Lineage(NamedTuple):
    """The class and then its bases. It is incomplete when some base is out of reach."""

    ancestors: tuple[Ancestor, ...]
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


def lineage(node: ast.ClassDef, module: Module) -> Lineage:
    ancestors: list[Ancestor] = []
    is_unittest, is_complete = False, True
    pending = [Ancestor(module, node)]
    while pending:
        ancestor = pending.pop(0)
        if ancestor in ancestors:
            continue
        ancestors.append(ancestor)
        bases = []
        for base in ancestor.node.bases:
            name = ancestor.module.names.qualified(base) or ""
            if name.startswith("unittest.") and name.endswith("TestCase"):
                is_unittest = True
            elif name not in _EMPTY_BASES:
                symbol = module.project.definition(base, ancestor.module)
                if symbol and isinstance(symbol.binding.node, ast.ClassDef):
                    bases.append(Ancestor(symbol.module, symbol.binding.node))
                else:
                    is_complete = False
        pending[:0] = bases
        is_complete &= not _rewrites_subclasses(ancestor.node)
    return Lineage(tuple(ancestors), is_unittest, is_complete, _switch(ancestors))


def is_true(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant) and value.value is True


def _switch(ancestors: list[Ancestor]) -> bool | None:
    """The nearest `__test__`. One that is computed counts as off."""
    for module, node in ancestors:
        if mentions(module, "__test__") and (values := assigned(node, "__test__")):
            return is_true(values[-1])
    return None


def _rewrites_subclasses(node: ast.ClassDef) -> bool:
    hooked = any(getattr(each, "name", "") == "__init_subclass__" for each in node.body)
    return hooked or bool(node.keywords)
