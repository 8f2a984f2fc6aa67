"""Whether the helper's `(value, succeeded)` is mistaken for the value."""

import ast
from collections.abc import Iterator

from reviewer.analysis.conditions import tested_classes
from reviewer.analysis.consumers import Use, onward
from reviewer.analysis.sources import sources
from reviewer.analysis.terms import Term, transitive
from reviewer.api import operator


def is_used_as_value(call: Term) -> bool:
    """Whether some code treats the call's result as a single value, and none as a pair."""
    found = _treatments(call)
    is_sure = any(isinstance(each, Use) and _holds_only(each, call) for each in found)
    return "pair" not in found and (is_sure or "operand" in found)


@transitive
def _treatments(term: Term) -> Iterator[Term | Use | str]:
    """How the value is used: as a "pair", as an "operand", or where one value is wanted."""
    for each in onward(term):
        if isinstance(each, Term):
            yield each
        elif _takes_apart(each):
            yield "pair"
        elif isinstance(each.user, ast.Call) and operator(term.module, each.user):
            yield "operand"
        elif not each.term.path and _wants_value(each):
            yield each


def _holds_only(use: Use, call: Term) -> bool:
    """Whether the used value can come from nowhere but `call`."""
    return {each.node for each in sources(use.term)} == {each.node for each in sources(call)}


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
        case ast.Call() as call if tested := tested_classes(use.term.at(call)):
            return not {"tuple", "Sequence", "Iterable"} & tested[1]
    return False
