"""The function behind an expression: a method, a lambda, a partial or a factory's product."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewer.api import Function, Module, last_name, reaching, walk_scope

_MAX_HOPS = 8
_PLAIN_DECORATORS = {"staticmethod", "classmethod"}


class Class(NamedTuple):
    module: Module
    node: ast.ClassDef


class Callee(NamedTuple):
    """`bound` counts the leading parameters that are filled already, such as `self`."""

    module: Module
    node: Function | ast.Lambda
    bound: int = 0

    def parameter(self, position: int) -> ast.arg | None:
        free = [*self.node.args.posonlyargs, *self.node.args.args][self.bound :]
        return free[position] if position < len(free) else None

    def keyword(self, name: str | None) -> ast.arg | None:
        named = [*self.node.args.args, *self.node.args.kwonlyargs]
        return next((each for each in named if each.arg == name), None)


def resolve(
    module: Module, expression: ast.AST, importer: Class | None, hops: int = _MAX_HOPS
) -> Callee | None:
    """What calling `expression` runs, where `self` is an instance of `importer`."""
    if not hops:
        return None
    match expression:
        case ast.Lambda():
            return Callee(module, expression)
        case ast.Attribute(ast.Name("self" | "cls"), name):
            return _method(importer, name) if importer else None
        case ast.Call(function, [wrapped, *given]) if last_name(function) == "partial":
            callee = resolve(module, wrapped, importer, hops - 1)
            return callee._replace(bound=callee.bound + len(given)) if callee else None
        case ast.Call(function):
            factory = resolve(module, function, importer, hops - 1)
            return _product(factory, importer, hops - 1) if factory else None
        case ast.Name():
            match reaching(module, expression):
                case [only] if isinstance(only.node, Function):
                    return _plain(module, only.node)
                case [only] if only.value:
                    return resolve(module, only.value, importer, hops - 1)
    symbol = module.project.definition(expression, module)
    if symbol and isinstance(symbol.binding.node, Function):
        return _plain(symbol.module, symbol.binding.node)
    return None


def _product(factory: Callee, importer: Class | None, hops: int) -> Callee | None:
    if isinstance(factory.node, ast.Lambda):
        return resolve(factory.module, factory.node.body, importer, hops)
    match [each for each in walk_scope(*factory.node.body) if isinstance(each, ast.Return)]:
        case [ast.Return(ast.expr() as product)]:
            return resolve(factory.module, product, importer, hops)
    return None


def _plain(module: Module, function: Function, bound: int = 0) -> Callee | None:
    """The function, unless a decorator may do some of its work."""
    decorators = set(map(last_name, function.decorator_list))
    if not decorators <= _PLAIN_DECORATORS:
        return None
    return Callee(module, function, 0 if "staticmethod" in decorators else bound)


def _method(importer: Class, name: str) -> Callee | None:
    for owner in _lineage(importer, _MAX_HOPS):
        if owner is None:
            return None
        for member in reversed(owner.node.body):
            if isinstance(member, Function) and member.name == name:
                return _plain(owner.module, member, bound=1)
            if isinstance(member, ast.Assign) and name in map(last_name, member.targets):
                return None
    return None


def _lineage(start: Class, hops: int) -> Iterator[Class | None]:
    """A class and then its bases, with None for a base that is out of reach."""
    yield start
    for base in start.node.bases:
        symbol = start.module.project.definition(base, start.module)
        if hops and symbol and isinstance(symbol.binding.node, ast.ClassDef):
            yield from _lineage(Class(symbol.module, symbol.binding.node), hops - 1)
        elif last_name(base) not in ("ABC", "object"):
            yield None
