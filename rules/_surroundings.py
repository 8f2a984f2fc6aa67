"""What stands around a piece of code, read once for all the branches of a long `elif` chain."""

import ast
from collections.abc import Callable
from typing import TypeVar

from reviewer.analysis.conditions import Condition, Place, find_condition
from reviewer.analysis.sources import source
from reviewer.analysis.syntax import past_ifs
from reviewer.analysis.terms import Term
from reviewer.api import Definition, Module

N = TypeVar("N", bound=ast.AST)


def around(module: Module, node: ast.AST, *types: type[N]) -> list[N]:
    """The ancestors of these types, which are not `if`s, the innermost first."""
    return [each for each in past_ifs(module.syntax, node) if isinstance(each, types)]


def is_under(module: Module, node: ast.AST, question: Callable[[Condition], bool]) -> bool:
    """Whether every path to `node`, or to a function around it, passes such a condition."""
    places = [node, *around(module, node, *Definition.__args__, ast.Lambda)]
    return any(find_condition(Term(module, each), _surely, question) for each in places)


def written_forms(test: Term) -> list[ast.AST]:
    """A test, its value if it is a flag, and the flag or helper's call that it is a part of."""
    holder = test.parent
    while isinstance(holder, ast.BoolOp | ast.UnaryOp):
        holder = test.module.syntax.parent(holder)
    flags = [getattr(holder, "target", test.node), *getattr(holder, "targets", ())]
    return [test.node, source(test).node, *flags, *(each.site for each in test.frames)]


def _surely(condition: Condition, question: Callable[[Condition], bool]) -> bool:
    return condition.place is not Place.NESTED and question(condition)
