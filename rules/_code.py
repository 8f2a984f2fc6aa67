"""Small readings of syntax that rules of several subjects share."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator

from reviewer.api import (
    Function,
    Module,
    always_exits,
    always_raises,
    guards,
    last_name,
    reaching,
    uses,
)


def same_code(first: ast.AST | None, second: ast.AST | None) -> bool:
    """Whether both are there, and differ in layout at most."""
    return bool(first and second and ast.unparse(first) == ast.unparse(second))


def names_in(*nodes: ast.AST) -> list[ast.Name]:
    return [each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)]


def callee_of(expression: ast.expr) -> ast.expr:
    """`f` for both `f(x)` and `f`, as a decorator or a context manager may be either."""
    return expression.func if isinstance(expression, ast.Call) else expression


def is_called(module: Module, node: ast.AST) -> bool:
    parent = module.syntax.parent(node)
    return isinstance(parent, ast.Call) and parent.func is node


def is_generator(module: Module, function: Function) -> bool:
    return bool(module.syntax.nodes_in(function, ast.Yield, ast.YieldFrom))


def package_of(module: Module, expression: ast.expr) -> str:
    """`os` for `os.path.join`, under any alias. It is empty for a local variable."""
    return (module.names.qualified(expression) or "").partition(".")[0]


def builtin_class(module: Module, expression: ast.expr) -> type | None:
    owner, _, name = (module.names.qualified(expression) or "").partition(".")
    found = getattr(builtins, name, None) if owner == "builtins" else None
    return found if isinstance(found, type) else None


def later_reads(module: Module, container: ast.expr) -> list[ast.Name]:
    """The reads of a variable, below this one, that may see what is put in it here."""
    bindings = reaching(module, container) if isinstance(container, ast.Name) else []
    targets = (each.node for each in bindings if isinstance(each.node, ast.Name | ast.arg))
    reads = {read for each in targets for read in uses(module, each)}
    below = (each for each in reads if each.lineno > container.lineno)
    return sorted(below, key=lambda each: (each.lineno, each.col_offset))


def leads_to_raise(module: Module, statement: ast.If, holds: bool) -> bool:
    """Whether this outcome of the test raises, in its branch or below the other's `return`."""
    taken, other = (statement.body, statement.orelse)[:: 1 if holds else -1]
    block = module.syntax.block(statement)
    below = block[block.index(statement) + 1 :] if always_exits(other) else []
    return always_raises(taken) or always_raises([*taken, *below])


def tested_types(test: ast.AST | None) -> tuple[ast.expr, set[str]] | None:
    """For a call of `isinstance`, what it tests and each class's last name, or "" if computed."""
    match test:
        case ast.Call(ast.Name("isinstance"), [subject, classes]):
            return subject, _class_names(classes)
    return None


def known_types(module: Module, value: ast.expr, at: ast.AST) -> Iterator[set[str]]:
    """The classes of each `isinstance` test that `value` has passed on the way to `at`."""
    for test, holds, _ in guards(module, at):
        if holds and (tested := tested_types(test)) and same_code(tested[0], value):
            yield tested[1]


def _class_names(classes: ast.expr) -> set[str]:
    match classes:
        case ast.BinOp(left, ast.BitOr(), right):
            return _class_names(left) | _class_names(right)
        case ast.Tuple(members):
            return {name for each in members for name in _class_names(each)}
        case ast.Call(ast.Name("type"), [ast.Constant(None)]) | ast.Constant(None):
            return {"NoneType"}
    return {last_name(classes) or ""}
