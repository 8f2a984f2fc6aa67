"""Syntax helpers that several rules share."""

import ast
import builtins

from reviewer.api import Function, Module


def same_code(first: ast.AST | None, second: ast.AST | None) -> bool:
    """Whether both are there, and differ in layout at most."""
    return bool(first and second and ast.unparse(first) == ast.unparse(second))


def names_in(*nodes: ast.AST) -> list[ast.Name]:
    return [each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)]


def callee_of(expression: ast.expr) -> ast.expr:
    """`f` for both `f(x)` and `f`, as a decorator or a context manager may be either."""
    return expression.func if isinstance(expression, ast.Call) else expression


def call_of(module: Module, callee: ast.AST) -> ast.Call | None:
    """The call that calls `callee`, if there is one."""
    parent = module.syntax.parent(callee)
    return parent if isinstance(parent, ast.Call) and parent.func is callee else None


def is_generator(module: Module, function: Function) -> bool:
    return bool(module.syntax.nodes_in(function, ast.Yield, ast.YieldFrom))


def package_of(module: Module, expression: ast.expr) -> str:
    """`os` for `os.path.join`, under any alias. It is empty for a local variable."""
    return (module.names.qualified(expression) or "").partition(".")[0]


def builtin_class(module: Module, expression: ast.expr) -> type | None:
    owner, _, name = (module.names.qualified(expression) or "").partition(".")
    found = getattr(builtins, name, None) if owner == "builtins" else None
    return found if isinstance(found, type) else None
