"""Whether 0 is a value that a model may give, and differs from the default."""

import ast

from reviewer.analysis import vocabulary
from reviewer.analysis.terms import Term
from reviewer.converters.idioms import callee_name, first_argument
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.values import mentions, only, spelling, values

_LIMITS = frozenset({"inf", "Inf", "infty", "maxsize", "nan", "NINF", "min_value", "max_value"})


def loses_zero(default: Term, names: list[str], *, is_scalar: bool) -> bool:
    """`names` are what the code calls the value. `is_scalar` if it is known not to be a list."""
    if vocabulary.NEVER_ZERO.fits(*names):
        return False
    is_bound = vocabulary.BOUND.fits(*names)
    may_be_zero = is_bound or vocabulary.MAY_BE_ZERO.fits(*names)
    match [*values(unconverted(default))]:
        case [Value(Kind.LITERAL, key=None)]:
            # An empty list of axes does mean None, and so does a slice that starts at 0.
            is_start = vocabulary.SLICE_START.fits(*names)
            return (may_be_zero if is_scalar else is_bound) and not is_start
        case [Value(Kind.LITERAL, key=bool(number) | float(number))]:
            return bool(number)
        case [Value(Kind.LITERAL, key=int(number))]:  # Most small whole numbers count something.
            is_named = may_be_zero or vocabulary.SLICE_START.fits(*names)
            return number < 0 or (number > 0 and is_named)
        case [value]:
            return _is_limit(value)
    return False


def unconverted(term: Term) -> Term:
    """`x` for `int(x)`, `const(float(x))` and the like."""
    for call in only(term, Kind.CALL)[:1]:
        inner = first_argument(call.term)
        if inner and callee_name(call.term) in ("bool", "const", "float", "int"):
            return unconverted(inner)
    return term


def _is_limit(value: Value) -> bool:
    if isinstance(node := value.term.node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return all(map(_is_limit, values(unconverted(value.term.at(node.operand)))))
    if value.kind is Kind.FIELD and value.key in ("min", "max"):
        return mentions(value.term, _is_type_info)
    return spelling(value).lstrip("+-") in _LIMITS


def _is_type_info(value: Value) -> bool:
    return spelling(value) in ("finfo", "iinfo")
