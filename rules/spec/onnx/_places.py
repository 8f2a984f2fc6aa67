"""Where a slip in a read is reported, once for all the operators that share the code."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reviewer.analysis.names import source_order
from reviewer.analysis.sources import literal
from reviewer.analysis.terms import Term
from reviewer.api import Finding, Module
from reviewer.converters.idioms import first_argument
from reviewer.converters.kinds import Kind, Value

from ..._wording import joined
from ._converters import Converter, converters


class Slip(NamedTuple):
    """`message` has "{operators}" where their names go."""

    converter: Converter
    read: Value
    message: str


def taken(module: Module, *kinds: Kind) -> Iterator[tuple[Converter, Value]]:
    """Each read of these kinds that gets the model's own value, for each operator."""
    for converter in (each for group in converters(module).values() for each in group):
        stores = _stores(converter)
        for read in (each for each in converter.reads.taken if each.kind in kinds):
            earlier = (*stores.get(read.key, ()), *stores.get(read.kind, ()))
            if not any(_may_precede(each, read.term) for each in earlier):
                yield converter, read


def _stores(converter: Converter) -> dict[object, list[Term]]:
    """Where an attribute or an input is replaced: by its key, or its kind if it may be any."""
    found: dict[object, list[Term]] = {}
    for whole, term, *_ in converter.reads.used:
        kind = Kind.ATTRIBUTE if whole is Kind.ATTRIBUTES else Kind.OPERAND
        key: object
        match user := term.parent:
            case ast.Subscript(_, index, ast.Store()):
                key = literal(term.at(index))
            case ast.Attribute(_, "setdefault" | "append" | "extend" | "insert" | "update" as name):
                given = first_argument(term.at(term.at(user).parent or user))
                key = literal(given) if given and name == "setdefault" else None
            case _:
                continue
        found.setdefault(kind if key is None else key, []).append(term)
    return found


def _may_precede(store: Term, read: Term) -> bool:
    if store.frames != read.frames:
        return True
    statement = store.module.syntax.statement
    return source_order(statement(store.node)) < source_order(statement(read.node))


def findings(slips: Iterable[Slip]) -> Iterator[Finding]:
    """One for each attribute or input of a converter, at the first read with a slip."""
    first: dict[object, Slip] = {}
    for slip in sorted(slips, key=lambda each: vars(_place(each))["lineno"]):
        first.setdefault((slip.converter.operator, slip.converter.function, slip.read.key), slip)
    operators: dict[tuple[ast.AST, object, str], set[str]] = {}
    for slip in first.values():
        shared = _place(slip), slip.read.key, slip.message
        operators.setdefault(shared, set()).add(slip.converter.operator)
    for (node, key, message), names in operators.items():
        yield Finding(
            node, message.replace("{operators}", joined(sorted(names))), identity=str(key)
        )


def _place(slip: Slip) -> ast.AST:
    """The read, or else the call of a helper that is in another file or is told what to read."""
    place, home = slip.read.term, slip.converter.function
    while len(place.frames) > len(home.frames) and (caller := place.caller):
        if place.module is home.module and not (place is slip.read.term and _is_told(place)):
            break
        place = caller
    return place.node


def _is_told(read: Term) -> bool:
    match read.node:
        case ast.Subscript(_, key) | ast.Call(_, [key, *_]):
            return not isinstance(key, ast.Slice) and literal(Term(read.module, key)) is None
    return False
