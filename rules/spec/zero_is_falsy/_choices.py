"""Code that keeps a value if it is truthy, and otherwise takes a default."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewer.analysis.flow import Merge, readers
from reviewer.analysis.sources import source, steps
from reviewer.analysis.terms import Term
from reviewer.api import walk_scope


class Choice(NamedTuple):
    """`result` is `kept` if `tested` is truthy, and otherwise `default`."""

    tested: Term
    kept: Term
    default: Term
    result: Term


def may_choose(node: ast.AST) -> bool:
    """A first look, at the syntax alone."""
    match node:
        case ast.If(test=ast.Compare()) | ast.IfExp(test=ast.Compare()) | ast.BoolOp(ast.And()):
            return False
        case ast.If(_, body, orelse):
            return any(isinstance(each, ast.Assign | ast.AnnAssign) for each in (*body, *orelse))
    return True


def tested_values(term: Term) -> list[Term]:
    if isinstance(term.node, ast.BoolOp):
        return [each.tested for each in choices(term)]
    return [tested for tested, _ in _truth_tests(term.at(vars(term.node)["test"]))]


def choices(term: Term) -> Iterator[Choice]:
    """Those that an `or`, a conditional expression or an `if` makes."""
    match node := term.node:
        case ast.BoolOp(ast.Or(), [first, second]):
            yield Choice(term.at(first), term.at(first), term.at(second), term)
        case ast.If(test) | ast.IfExp(test):
            for tested, is_truthy in _truth_tests(term.at(test)):
                for result in map(term.at, _merges(term) if isinstance(node, ast.If) else [node]):
                    kept, default = (steps(result) or [])[:: 1 if is_truthy else -1]
                    yield Choice(tested, kept, default, result)


def _truth_tests(test: Term) -> Iterator[tuple[Term, bool]]:
    """Each value whose being falsy settles `test`, and whether it is truthy where `test` holds."""
    found = source(test)
    whole = found.node
    is_either = isinstance(whole, ast.BoolOp) and isinstance(whole.op, ast.Or)
    for part in map(found.at, whole.values) if isinstance(whole, ast.BoolOp) else [test]:
        match (written := source(part)).node:
            case ast.UnaryOp(ast.Not(), tested):
                yield from [(written.at(tested), False)] if is_either or part is test else []
            case ast.Compare() | ast.BoolOp() | ast.Call(ast.Name("isinstance")):
                pass
            case _ if not is_either:
                yield part, True


def _merges(branch: Term) -> dict[Merge, None]:
    """Where the variables that an `if` assigns to come together again."""
    node = branch.node
    assert isinstance(node, ast.If)
    simple = (each for each in (*node.body, *node.orelse) if not hasattr(each, "body"))
    names = (each for each in walk_scope(*simple) if isinstance(each, ast.Name))
    stored = (each for each in names if isinstance(each.ctx, ast.Store))
    found = (reader for each in stored for reader in readers(branch.module, each))
    return {each: None for each in found if isinstance(each, Merge) and each.test is node.test}
