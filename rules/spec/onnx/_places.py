"""Reports a mistake in a read, a slip, once for all the operators that share the code."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reviewer.analysis.names import source_order
from reviewer.analysis.sources import literal
from reviewer.analysis.terms import Term
from reviewer.api import Finding, Module
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.reads import Change

from ..._wording import joined
from ._converters import Converter, converters


class Slip(NamedTuple):
    """`message` has "{operators}" where their names go."""

    converter: Converter
    read: Value
    message: str


def taken(module: Module, *kinds: Kind) -> Iterator[tuple[Converter, Value]]:
    """Each read of these kinds that gets the model's own value, for each operator."""
    for group in converters(module).values():
        for converter in group:
            stores = [each for each in converter.reads.changes if not each.is_removal]
            for read in converter.reads.taken:
                if read.kind in kinds and not (stores and _may_be_replaced(read, stores)):
                    yield converter, read


def _may_be_replaced(read: Value, stores: list[Change]) -> bool:
    return any(
        whole.item_kind is read.kind and key.value in (None, read.key)
        for whole, key, _ in stores
        if _may_precede(whole.term, read.term)
    )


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
