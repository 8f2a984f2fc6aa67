"""Whether the helper's `(value, succeeded)` is mistaken for the value."""

from __future__ import annotations

import ast

from reviewer.api import Module, operator, reaching, uses

from ..._code import tested_types


def use_as_value(module: Module, call: ast.Call) -> ast.expr | None:
    """The first place that treats the call's result as something other than a pair."""
    match module.syntax.parent(call):
        case ast.Assign([ast.Name() as target]) | ast.AnnAssign(ast.Name() as target):
            reads = uses(module, target)
        case _:
            return call if _wants_value(module, call) else None
    if any(_is_taken_apart(module, read) for read in reads):
        return None
    for read in reads:
        # Where the variable may hold something else, a test of it may be meant for that.
        is_wrong = _wants_value if len(reaching(module, read)) == 1 else _feeds_operator
        if is_wrong(module, read):
            return read
    return None


def _is_taken_apart(module: Module, pair: ast.expr) -> bool:
    match module.syntax.parent(pair):
        case ast.Subscript() | ast.Starred() | ast.Assign([ast.Tuple([_, _]) | ast.List([_, _])]):
            return True
    return False


def _wants_value(module: Module, pair: ast.expr) -> bool:
    match module.syntax.parent(pair):
        case ast.Attribute(attr=name):
            return not hasattr((), name)
        case ast.If(test) | ast.IfExp(test) | ast.While(test) | ast.Assert(test):
            return test is pair
        case ast.UnaryOp():
            return True
        case ast.BinOp(left, ast.Add(), right) | ast.Compare(left, _, [right]):
            other = right if left is pair else left
            return isinstance(other, ast.Constant) and other.value is not None
        case ast.BinOp(op=operation):
            return not isinstance(operation, ast.Mult | ast.Mod)
        case ast.Assign([ast.Tuple(targets) | ast.List(targets)]):
            return len(targets) != 2 and not any(isinstance(t, ast.Starred) for t in targets)
        case ast.Call(ast.Name("int" | "float" | "bool" | "range")):
            return True
        case ast.Call() as call if tested := tested_types(call):
            return not {"tuple", "Sequence", "Iterable"} & tested[1]
    return _feeds_operator(module, pair)


def _feeds_operator(module: Module, pair: ast.expr) -> bool:
    parent = module.syntax.parent(pair)
    while isinstance(parent, ast.keyword | ast.List | ast.Tuple):
        parent = module.syntax.parent(parent)
    return isinstance(parent, ast.Call) and operator(module, parent) is not None
