"""What a converter shows about the range of an integer, and which inputs that is about."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from reviewer.analysis import vocabulary
from reviewer.analysis.bounds import whole_number
from reviewer.analysis.terms import Term
from reviewer.converters.idioms import arguments
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.operators import CAPS, NARROW_INTEGERS, REMAINDERS, Role, describe
from reviewer.converters.values import only, tracing

Input = tuple[Kind, object]


def largest(dtype: str) -> int:
    """The largest number in an integer dtype."""
    bits = NARROW_INTEGERS.get(dtype, 64)
    return (1 << (bits if dtype.startswith("u") else bits - 1)) - 1


def is_capped(term: Term, limit: int) -> bool:
    """Whether the last step on every path keeps the value at or below `limit`, as `mod` may."""
    computed = only(term, Kind.CALL, Kind.OTHER)
    return bool(computed) and all(_caps(each.term, limit) for each in computed)


@tracing
def model_inputs(value: Value) -> Iterable[Term | Input]:
    """The operands, attributes and parameters that a term is read or computed from."""
    term = value.term
    match value.kind, term.node:
        case Kind.PARAMETER, ast.arg(name) if name in vocabulary.CONTEXT:
            return []
        case ((Kind.OPERAND | Kind.ATTRIBUTE | Kind.PARAMETER), node):
            return [(value.kind, node if value.key is None else value.key)]
        case Kind.CALL, ast.Call(function):
            given = arguments(term)
            return given[:1] if describe(term).ir else [term.at(function), *given]
        case Kind.OTHER, ast.BinOp(left, _, right):
            return [term.at(left), term.at(right)]
        case Kind.OTHER, ast.Subscript(inner) | ast.UnaryOp(_, inner):
            return [term.at(inner)]
    return [value.of] if value.of else []


def _caps(term: Term, limit: int) -> bool:
    match term.node:
        case ast.BinOp(left, ast.Mod() | ast.BitAnd() as how, right):
            operands, is_remainder = [term.at(left), term.at(right)], isinstance(how, ast.Mod)
        case ast.Call() if (call := describe(term)).name in CAPS | REMAINDERS:
            operands, is_remainder = call.having(Role.DATA), call.name in REMAINDERS
        case _:
            return False
    if is_remainder:  # It is less than the divisor.
        operands, limit = operands[1:], limit + 1
    return any(cap is not None and 0 <= cap <= limit for cap in map(_number, operands))


def _number(term: Term) -> int | None:
    calls = only(term, Kind.CALL)
    wrapped = describe(calls[0].term).first(Role.CONVERTED) if len(calls) == 1 else None
    return whole_number(wrapped or term)
