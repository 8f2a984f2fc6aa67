"""What an integer is computed from."""

import ast
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from reviewer.analysis.sources import is_sequence
from reviewer.analysis.terms import Term
from reviewer.converters import operators
from reviewer.converters.idioms import arguments
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.operators import Call, Role, describe, dtype_name
from reviewer.converters.values import ANY_ITEM, tracing

from .._destinations import End, destinations


class Origin(Enum):
    SIZE = auto()
    INDEX = auto()
    MODEL = auto()  # An operand or an attribute, which may mean anything.
    NOT_AN_INTEGER = auto()


@tracing
def origins(value: Value) -> Iterable[Term | Origin]:
    """What goes into a term. Literals and counters add nothing."""
    match value:
        case Value(Kind.LITERAL, key=literal):
            return [Origin.NOT_AN_INTEGER] if isinstance(literal, float) else []
        case Value(Kind.SHAPE | Kind.DIMENSION) | Value(Kind.FIELD, key="shape" | "concrete_shape"):
            return [Origin.SIZE]
        case Value(Kind.FIELD, key="ndim"):
            return []
        # What an object holds may be its own settings as well as the model.
        case Value(Kind.PARAMETER, Term(node=ast.arg("self" | "cls"))):
            return []
        case Value(Kind.OPERAND, operand) if End.CONDITION in destinations(operand):
            return [Origin.NOT_AN_INTEGER]
        case Value(Kind.ARRAY | Kind.FIELD | Kind.ITEM, of=Term() as whole):
            return [whole]
        case Value(Kind.CALL, call):
            return _result_of(describe(call))
        case Value(Kind.OTHER, Term(node=ast.Compare())):
            return [Origin.NOT_AN_INTEGER]
        case Value(Kind.OTHER, term):
            return _with_items(_parts(term))
    return [Origin.MODEL]


def _parts(term: Term) -> Iterator[Term]:
    match term.node:
        case ast.Subscript(inner) | ast.UnaryOp(_, inner):
            yield term.at(inner)
        case ast.BinOp(left, how, right) | ast.AugAssign(left, how, right):
            is_repeated = isinstance(how, ast.Mult) and is_sequence(term.at(left))
            yield from map(term.at, [left] if is_repeated else [left, right])


def _result_of(call: Call) -> Iterable[Term | Origin]:
    is_integer = (dtype_name(call.dtype) or "int").startswith(("int", "uint"))
    if call.name.removeprefix("numpy.") in operators.GIVE_NO_WIDE_INTEGER or not is_integer:
        return [Origin.NOT_AN_INTEGER]
    if call.name.endswith("quantize"):
        return [Origin.NOT_AN_INTEGER]
    if call.name in operators.GIVE_SIZES:
        return [Origin.SIZE]
    if call.name in operators.GIVE_INDICES:
        return [Origin.INDEX]
    if call.name in operators.GIVE_OWN_VALUES:
        return []
    if kept := call.having(Role.DATA | Role.CONVERTED | Role.BOUND | Role.TUPLE):
        return _with_items(kept)
    if call.ir:  # An unknown operator's result is no size, even if one of its arguments is.
        return [Origin.MODEL]
    return _with_items([call.term.at(call.node.func), *arguments(call.term)])


def _with_items(terms: Iterable[Term]) -> list[Term]:
    return [each for term in terms for each in (term, term.at(term.node, ANY_ITEM))]
