"""Whether the helper's `(value, succeeded)` is mistaken for the value."""

from __future__ import annotations

import ast

from reviewer.analysis.consumers import Use, consumers
from reviewer.analysis.sources import sources
from reviewer.analysis.terms import Term
from reviewer.api import operator

from ..._code import tested_types


def is_used_as_value(call: Term) -> bool:
    """Whether some code treats the call's result as a single value, and none as a pair."""
    found = consumers(call)
    if any(map(_takes_apart, found)):
        return False
    return any(_feeds_operator(e) or (_wants_value(e) and _holds_only(e, call)) for e in found)


def _holds_only(use: Use, call: Term) -> bool:
    """Where a variable may hold something else, a test of it may be meant for that."""
    held, results = ({each.node for each in sources(term)} for term in (use.term, call))
    return held == results and not use.term.path


def _takes_apart(use: Use) -> bool:
    targets = getattr(use.term.node, "elts", [])
    is_unpacked = len(targets) == 2 or any(isinstance(each, ast.Starred) for each in targets)
    return not use.term.path and (is_unpacked or isinstance(use.user, ast.Subscript | ast.Starred))


def _wants_value(use: Use) -> bool:
    pair = use.term.node
    match use.term.parent:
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
        case ast.Assign():  # `pair` is the target.
            return isinstance(pair, ast.Tuple | ast.List)
        case ast.Call(ast.Name("int" | "float" | "bool" | "range")):
            return True
        case ast.Call() as call if tested := tested_types(call):
            return not {"tuple", "Sequence", "Iterable"} & tested[1]
    return False


def _feeds_operator(use: Use) -> bool:
    return isinstance(use.user, ast.Call) and operator(use.term.module, use.user) is not None
