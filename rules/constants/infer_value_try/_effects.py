"""What a piece of code does when it runs, and in which order."""

import ast
from collections.abc import Iterator, Sequence
from itertools import takewhile

from reviewer.api import Module, operator

_PLAIN = (ast.Name, ast.Constant, ast.Tuple, ast.List, ast.Dict, ast.expr_context)
_LOOKUPS = (*_PLAIN, ast.Attribute, ast.Subscript, ast.Slice, ast.UnaryOp, ast.USub)
_FRAME_BOUND = (ast.Yield, ast.YieldFrom, ast.Await, ast.NamedExpr)
_FRAME_READERS = ("super", "locals", "vars", "eval", "exec")


def is_lookup(expression: ast.expr) -> bool:
    """Whether `expression` only reads, so that reading it again gives the same."""
    return all(isinstance(node, _LOOKUPS) for node in ast.walk(expression))


def is_repeatable(module: Module, expression: ast.expr) -> bool:
    """A lookup, or a graph operator applied to lookups."""
    if not isinstance(expression, ast.Call):
        return is_lookup(expression)
    arguments = [*expression.args, *(each.value for each in expression.keywords)]
    return operator(module, expression) is not None and all(map(is_lookup, arguments))


def needs_its_frame(node: ast.AST) -> bool:
    """Whether `node` would mean something else inside a lambda or a nested function."""
    return any(
        isinstance(each, _FRAME_BOUND)
        or getattr(each, "is_async", False)
        or (isinstance(each, ast.Name) and each.id in _FRAME_READERS)
        for each in ast.walk(node)
    )


def runs_first(node: ast.expr, within: ast.AST) -> bool:
    """Whether `node` is evaluated whenever `within` is, once, and before any other call."""
    is_certain = node in certain_order(within)
    return is_certain and not any(isinstance(n, ast.Call) for n in evaluated_before(node, within))


def evaluated_before(node: ast.expr, within: ast.AST) -> list[ast.expr]:
    """The expressions that are complete when `node`, which is certain to run, is started."""
    own = set(ast.walk(node))
    earlier = takewhile(lambda each: each not in own, certain_order(within))
    return [each for each in earlier if isinstance(each, ast.expr)]


def certain_order(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of `node` that are evaluated exactly once whenever it is, innermost first."""
    parts: Sequence[ast.AST | None]
    match node:
        case ast.If(test) | ast.IfExp(test):
            parts = [test]
        case ast.BoolOp(values=values):
            parts = values[:1]
        case ast.Compare(left, _, comparators):
            parts = [left, comparators[0]]
        case ast.Dict(keys, values):
            parts = [each for pair in zip(keys, values, strict=True) for each in pair]
        case (
            ast.Assign(value=value)
            | ast.Return(value)
            | ast.Expr(value)
            | ast.AnnAssign(value=value)
        ):
            parts = [value]
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            parts = [node.generators[0].iter]
        case ast.Lambda() | ast.stmt() | ast.Name():
            parts = []
        case _:
            parts = [n for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr | ast.keyword)]
    for part in filter(None, parts):
        yield from certain_order(part)
    yield node
