"""A class's bases, and which member a name means on it."""

from __future__ import annotations

import ast
from typing import NamedTuple

from reviewer.analysis.module import Module, per_node
from reviewer.analysis.syntax import Definition, last_name, walk_statements

_EMPTY_BASES = frozenset({"ABC", "object"})


class Class(NamedTuple):
    module: Module
    node: ast.ClassDef


class Member(NamedTuple):
    """`node` is a definition or an assignment in the body of `owner`.

    It is not `is_certain` if a base that is out of sight may override it.
    """

    owner: Class
    node: ast.stmt
    is_certain: bool = True


def class_named(module: Module, expression: ast.AST) -> Class | None:
    """The top-level class that `expression` names, in any file."""
    symbol = module.project.definition(expression, module)
    if symbol and isinstance(symbol.binding.node, ast.ClassDef):
        return Class(symbol.module, symbol.binding.node)
    return None


def class_around(module: Module, node: ast.AST) -> Class | None:
    around = module.syntax.enclosing(node, ast.ClassDef)
    return Class(module, around) if around else None


def lineage(start: Class) -> list[Class | str]:
    """A class and its bases in the order of lookup. A base that is out of sight is its name."""
    return _whole_lineage(*start)


@per_node
def _whole_lineage(module: Module, node: ast.ClassDef) -> list[Class | str]:
    return _lineage(Class(module, node), ())


def _lineage(start: Class, below: tuple[Class, ...]) -> list[Class | str]:
    order: list[Class | str] = [start]
    for expression in start.node.bases:
        base, name = class_named(start.module, expression), last_name(expression) or ""
        inherited: list[Class | str] = [] if name in _EMPTY_BASES else [name]
        if base and base not in (start, *below):
            inherited = _lineage(base, (start, *below))
        # A base that two parents share comes after both.
        order = [each for each in order if each not in inherited] + inherited
    return order


def member(owner: Class, name: str, after: Class | None = None) -> Member | None:
    """What `owner` has or inherits. With `after`, what `super()` finds in that class."""
    order = lineage(owner)
    is_certain = True
    for each in order[order.index(after) + 1 :] if after in order else order:
        if isinstance(each, str):
            is_certain = False
        elif node := _own_members(*each).get(name):
            return Member(each, node, is_certain)
    return None


def member_names(owner: Class) -> set[str]:
    known = (each for each in lineage(owner) if isinstance(each, Class))
    return {name for each in known for name in _own_members(*each)}


@per_node
def _own_members(module: Module, owner: ast.ClassDef) -> dict[str, ast.stmt]:
    found: dict[str, ast.stmt] = {}
    for node in walk_statements(*owner.body):
        match node:
            case ast.Assign(targets):
                names = (each for target in targets for each in ast.walk(target))
                found |= {each.id: node for each in names if isinstance(each, ast.Name)}
            case ast.AnnAssign(ast.Name(name), _, ast.expr()):
                found[name] = node
            case _ if isinstance(node, Definition):
                found[node.name] = node
    return found
