"""What a converter calls a value."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from reviewer.analysis.consumers import Use
from reviewer.analysis.terms import Term, transitive
from reviewer.converters.kinds import Kind
from reviewer.converters.values import forward, some


class Label(NamedTuple):
    """`term` is the variable, the keyword argument or the choice that has this name.

    If it has a path, the name is that of a container with the value in it.
    """

    name: str
    term: Term
    is_keyword: bool = False


@transitive
def labels(term: Term) -> Iterator[Term | Label]:
    """The variables that the value goes into, and the keywords that it is passed as.

    The key of a fallback counts too, as in `node.args[1] if ... else node.kwargs["dim"]`.
    """
    match term.node:
        case ast.Name(name, ast.Store()) | ast.arg(name):
            yield Label(name, term)
        case ast.IfExp(_, body, orelse):
            fallbacks = (e for side in (body, orelse) for e in some(term.at(side), Kind.OPERAND))
            yield from (Label(each.key, term) for each in fallbacks if isinstance(each.key, str))
    if isinstance(keyword := term.parent, ast.keyword) and keyword.arg:
        yield Label(keyword.arg, term, is_keyword=True)
    for each in forward(term):
        if not isinstance(each, Use):
            yield each
        elif each.user and _converts(each):
            yield each.term.at(each.user)


def names_given(term: Term) -> list[str]:
    return [each.name for each in labels(term)]


def _converts(use: Use) -> bool:
    """Whether the user is the same value as a number, or as a Relax expression."""
    match use.user:
        case ast.Call(ast.Name("bool" | "float" | "int")):
            return not use.term.path
        case ast.Call(ast.Attribute(table, "get"), [key, *_]):
            return key is use.term.node and bool(some(use.term.at(table), Kind.CONVERTED))
    return False
