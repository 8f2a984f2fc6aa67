"""What is lost, besides the output, when a print is deleted."""

import ast

from reviewer.api import Module

# `list`, `sum`, `max` and their like are missing because they use up an iterator.
_READERS = {
    f"builtins.{name}"
    for name in ("dir", "format", "hasattr", "id", "isinstance", "len", "repr", "str", "type")
}
_VIEWS = {"items", "keys", "values"}
_ACTIVE = ast.Await | ast.NamedExpr | ast.Starred | ast.Yield | ast.YieldFrom | ast.comprehension
_DISPLAY = ast.Constant | ast.Dict | ast.List | ast.Set | ast.Tuple


def has_effects(call: ast.Call, module: Module) -> bool:
    """Whether working out the arguments of `call` may do more than read."""
    return any(acts(node, module) for node in evaluated(call))


def evaluated(call: ast.Call) -> list[ast.AST]:
    """Every part of the arguments of `call`."""
    return [node for each in (*call.args, *call.keywords) for node in ast.walk(each)]


def acts(node: ast.AST, module: Module) -> bool:
    match node:
        case ast.Call(ast.Attribute(ast.Constant(str()), "format")):
            return False
        case ast.Call(ast.Attribute(_, method), [], []) if method in _VIEWS:
            return False
        case ast.keyword(None):
            return True
        case ast.Call(callee):
            return module.names.qualified(callee) not in _READERS
        case ast.Compare(_, operators, [*_, container]) if _has_membership_test(operators):
            return not isinstance(container, _DISPLAY)  # `in` uses up an iterator.
    return isinstance(node, _ACTIVE)


def _has_membership_test(operators: list[ast.cmpop]) -> bool:
    return any(isinstance(each, ast.In | ast.NotIn) for each in operators)
