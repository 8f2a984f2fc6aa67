"""The classes of one file, and which method a name means on each."""

from __future__ import annotations

import ast

from reviewer.api import Function, Module, last_name, per_module

# A fork may import the frontend's base class, which converts nothing itself.
_EMPTY_BASES = frozenset({"ABC", "OnnxOpConverter", "object"})
_PLAIN_DECORATORS = frozenset({"classmethod", "staticmethod"})

# None stands for a member that is not a plain function.
Members = dict[str, Function | None]


class Classes:
    """The top-level classes and functions, by name."""

    def __init__(self, module: Module) -> None:
        body = module.tree.body
        self.by_name = {each.name: each for each in body if isinstance(each, ast.ClassDef)}
        self.functions = _members(body)
        self._lineages: dict[ast.ClassDef, list[ast.ClassDef] | None] = {}
        self._own = {each: _members(each.body) for each in self.by_name.values()}

    def lineage(self, owner: ast.ClassDef) -> list[ast.ClassDef] | None:
        """`owner` and its bases, in the order of lookup, or None if one is out of sight."""
        if owner not in self._lineages:
            self._lineages[owner] = None  # Ends a cycle.
            self._lineages[owner] = self._linearise(owner)
        return self._lineages[owner]

    def members(self, owner: ast.ClassDef, after: ast.AST | None = None) -> Members:
        """What `owner` has or inherits. With `after`, what `super()` sees in that class."""
        lineage = self.lineage(owner) or []
        found: Members = {}
        for each in reversed(lineage):
            if each is after:
                break
            found.update(self._own[each])
        return found

    def _linearise(self, owner: ast.ClassDef) -> list[ast.ClassDef] | None:
        order = [owner]
        for name in map(last_name, owner.bases):
            if base := self.by_name.get(name or ""):
                inherited = self.lineage(base)
            else:
                inherited = [] if name in _EMPTY_BASES else None
            if inherited is None:
                return None
            # A base that two parents share comes after both.
            order = [each for each in order if each not in inherited] + inherited
        return order


@per_module
def classes(module: Module) -> Classes:
    return Classes(module)


def _members(body: list[ast.stmt]) -> Members:
    found: Members = {}
    for statement in body:
        if isinstance(statement, Function):
            is_plain = _PLAIN_DECORATORS.issuperset(map(last_name, statement.decorator_list))
            found[statement.name] = statement if is_plain else None
        elif isinstance(statement, ast.Assign):
            value = statement.value
            original = found.get(value.id) if isinstance(value, ast.Name) else None
            names = (each.id for each in statement.targets if isinstance(each, ast.Name))
            found.update(dict.fromkeys(names, original))
    return found
