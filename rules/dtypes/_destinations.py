"""Follows a tensor forwards, for as long as it keeps its dtype."""

import ast
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from reviewer.analysis.consumers import Use
from reviewer.analysis.sources import literal
from reviewer.analysis.terms import Found, Key, Term, per_term, transitive
from reviewer.converters.idioms import arguments
from reviewer.converters.kinds import Kind
from reviewer.converters.operators import CONSTANTS, NEED_INT32, Call, Role, describe, dtype_name
from reviewer.converters.values import ANY_ITEM, forward, owner, some

# How frontends that return nothing record an operator's output.
_RECORD_OUTPUT = frozenset({"add_node", "set_expr", "emit_func_output"})


class End(Enum):
    INDEX = auto()  # An operator takes it as an index, a size or a shape.
    NEEDS_INT32 = auto()
    CONDITION = auto()
    CAST = auto()
    TENSOR = auto()  # A NumPy value becomes a part of the graph.
    OUTPUT = auto()


class Destination(NamedTuple):
    end: End
    operator: str = ""
    indexed: Term | None = None


def destinations(term: Term) -> dict[End, str]:
    """Where the value ends up, each with the first operator that takes it so."""
    return {each.end: each.operator for each in reversed([*_destinations(term)])}


def indexed_by(term: Term) -> list[Term]:
    """The tensors that the value is an index into."""
    return [each.indexed for each in _destinations(term) if each.indexed]


@transitive
def _destinations(term: Term) -> Iterator[Term | Destination]:
    return (each for each in carry(term) if not isinstance(each, Found))


@per_term
def carry(term: Term) -> list[Term | Destination | Found]:
    """One step: the terms with the same dtype, the ends, and the partners that must match it."""
    onward = forward(term)
    return [step for e in onward for step in (_used(e) if isinstance(e, Use) else [e])]


def _used(use: Use) -> Iterator[Term | Destination | Found]:
    term, user = use.term, use.user
    match term.node, user:
        case ast.Subscript(table, _, ast.Store()), _ if not isinstance(user, ast.AugAssign):
            if some(term.at(table), Kind.CONVERTED) or owner(term.at(table), "nodes", "_nodes"):
                yield Destination(End.OUTPUT)
        case ast.Tuple(targets, ast.Store()), _:
            yield from map(term.at, targets)
        case _, ast.Return() | ast.Lambda():
            yield Destination(End.OUTPUT)
        case _, ast.Call():
            yield from _passed(term, describe(term.at(user)))
        case _, ast.Attribute() if isinstance(call := term.at(user).parent, ast.Call):
            yield from _passed(term, describe(term.at(call))) if call.func is user else ()
        case _ if not term.path:
            yield from _computed_with(term)


def _computed_with(term: Term) -> Iterator[Term | Found]:
    match parent := term.parent:
        case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
            yield Found(term.at(right if term.node is left else left))
            yield term.at(parent)
        case ast.Compare(left, _, [right]):
            yield Found(term.at(right if term.node is left else left))
        case ast.UnaryOp(ast.USub(), whole) | ast.Starred(whole) | ast.Subscript(whole):
            yield from [term.at(parent)] if whole is term.node else []
        case ast.For(target) | ast.comprehension(target):
            yield term.at(target)


def _passed(term: Term, call: Call) -> Iterator[Term | Destination | Found]:
    role = call.role_of(term)
    if call.ir and call.name.startswith(NEED_INT32):
        yield Destination(End.NEEDS_INT32, call.name)
    elif role & Role.INDEX:
        yield Destination(End.INDEX, call.name, call.first(Role.DATA))
    elif role & Role.CONDITION:
        yield Destination(End.CONDITION, call.name)
    elif role & Role.TUPLE:
        yield from _regrouped(term, call)
    elif role & Role.COMPARED or (role & Role.DATA and not call.dtype):
        others = (each for each in call.having(Role.DATA | Role.COMPARED) if each != term.whole)
        yield from map(Found, [term.at(term.node, ANY_ITEM)] if term.path else others)
        yield from [call.term] if role & Role.DATA else []
    elif role & (Role.CONVERTED | Role.BOUND):
        yield Destination(End.CAST, call.name)
        if dtype_name(call.dtype) == "int32" or (call.name in CONSTANTS and not call.dtype):
            yield from [Destination(End.TENSOR)] if call.ir else []
            yield from map(Found, call.bounds)
            yield call.term
    elif call.name in ("list", "tuple"):
        yield call.term
    elif call.name in _RECORD_OUTPUT:
        yield Destination(End.OUTPUT)
    elif call.name == term.module.project.settings.resolver.helper:
        yield call.term._replace(path=(Key(0),))  # It returns (value, succeeded).


def _regrouped(term: Term, call: Call) -> Iterator[Term]:
    if call.name != "TupleGetItem" or not term.path:
        yield call.term._replace(path=term.path)
    elif term.path[0].may_be(literal(arguments(call.term)[-1])):
        yield call.term._replace(path=term.path[1:])
