"""What stands around a piece of code, read once for all the branches of a long `elif` chain."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import TypeVar, cast

from reviewer.analysis.conditions import Condition, Place, find_condition
from reviewer.analysis.sources import source
from reviewer.analysis.terms import Term, transitive
from reviewer.api import Definition, Module

N = TypeVar("N", bound=ast.AST)


def around(module: Module, node: ast.AST, *types: type[N]) -> list[N]:
    """The ancestors of these types, the innermost first."""
    return cast(list[N], list(_around(Term(module, node), types)))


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


@transitive
def _around(term: Term, types: tuple[type[ast.AST], ...]) -> Iterator[Term | ast.AST]:
    if isinstance(parent := term.parent, types):
        yield parent
    if parent:
        yield term.at(parent)
