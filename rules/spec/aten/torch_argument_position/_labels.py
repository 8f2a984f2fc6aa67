"""What a converter calls an argument that it reads."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from reviewer.analysis import vocabulary
from reviewer.analysis.consumers import Use
from reviewer.analysis.terms import Term, transitive
from reviewer.converters.kinds import Kind
from reviewer.converters.values import forward, some

# Relax's spelling, and PyTorch's.
_SYNONYMS = {"axis": "dim", "axes": "dim", "epsilon": "eps", "group": "groups"}


def stem(name: str) -> str:
    name = name.strip("_")
    return _SYNONYMS.get(name, name).removesuffix("s")


def labels(read: Term) -> Collection[str]:
    """The stems of its variables, of the keywords that it is passed as, and of its fallback."""
    return _labels(read, len(read.frames))


def assigned_name(read: Term) -> str:
    """The stem of the variable that its statement assigns to. This is far cheaper than `labels`."""
    match read.module.syntax.statement(read.node):
        case ast.Assign([ast.Name(name)]):
            return stem(name)
    return ""


@transitive
def _labels(term: Term, depth: int) -> Iterator[Term | str]:
    # A helper that is given the value may call it anything.
    if not term.path and len(term.frames) <= depth:
        yield from map(stem, _names(term))
    match term.parent:
        case ast.keyword(str(name)) if not term.path and name not in vocabulary.ANY_VALUE:
            yield stem(name)
    for each in forward(term):
        if not isinstance(each, Use):
            yield each
        elif each.user and _converts(each):
            yield each.term.at(each.user)


def _names(term: Term) -> Iterator[str]:
    match term.node:
        case ast.Name(name, ast.Store()):
            yield name
        case ast.IfExp(_, body, orelse):
            fallbacks = (e for side in (body, orelse) for e in some(term.at(side), Kind.OPERAND))
            yield from (each.key for each in fallbacks if isinstance(each.key, str))


def _converts(use: Use) -> bool:
    """Whether the user is the same argument as a number, or as a Relax expression."""
    match use.user:
        case ast.Call(ast.Name("bool" | "float" | "int")):
            return not use.term.path
        case ast.Subscript(table, key) | ast.Call(ast.Attribute(table, "get"), [key, *_]):
            return key is use.term.node and bool(some(use.term.at(table), Kind.CONVERTED))
    return False
