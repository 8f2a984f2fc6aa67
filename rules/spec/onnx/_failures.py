"""Where a converter crashes when the node lacks an attribute or an input."""

import ast
from collections.abc import Iterator

from reviewer.analysis.conditions import (
    is_handled,
)
from reviewer.analysis.consumers import Use
from reviewer.analysis.flow import Merge
from reviewer.analysis.terms import Found, Term, transitive
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import (
    Supposition,
    arrives,
    can_reach,
)
from reviewer.converters.operators import Role, describe
from reviewer.converters.reads import in_closure
from reviewer.converters.values import forward, is_tested, some

from .._absence import Absent
from ._converters import Converter

_REJECT_NONE = frozenset({"enumerate", "float", "int", "len", "list", "sorted", "tuple", "zip"})
_TENSOR = Role.DATA | Role.COMPARED | Role.CONVERTED | Role.FACTOR | Role.CONDITION


def failure(converter: Converter, value: Value) -> Term | None:
    """The code that is sure to raise if the node lacks what `value` reads."""
    site, case = value.term, converter.lacking(value.key)
    if isinstance(site.node, ast.Compare) or not case.is_subject(value):
        return None
    if value.kind is Kind.ATTRIBUTE and _demands_key(site):
        is_stored = some(site, *Kind) != [value]
        return None if is_stored else next(reached(site, case, KeyError), None)
    return next((each.term for each in _fatal_uses(site, case)), None)


@transitive
def _fatal_uses(term: Term, case: Absent) -> Iterator[Term | Found]:
    match term.parent:
        case ast.BoolOp(ast.Or(), [*tried, _]) if term.node in tried:
            return
    if isinstance(term.node, Merge | ast.IfExp) and not term.path and not arrives(term, case):
        return  # A default has taken the place of the None.
    for each in forward(term):
        if isinstance(each, Term):
            yield each
        elif _rejects_none(each):
            places = reached(each.term, case, AttributeError, TypeError)
            yield from (Found(place) for place in places if arrives(place, case))


def reached(term: Term, case: Supposition, *errors: type[Exception]) -> Iterator[Term]:
    """`term` wherever the case is sure to get to it, with nothing to catch these errors."""
    for place in in_closure(term):
        scopes = {each.scope for each in place.frames}
        around = ((m, m.syntax.enclosing(n, ast.FunctionDef, ast.Lambda)) for m, n in place.places)
        # A callback's guards are out of sight.
        is_callback = any(f and f not in scopes and m.syntax.function(f) for m, f in around)
        if (
            not is_callback
            and can_reach(place, case)
            and not (errors and is_handled(place, *errors))
        ):
            yield place


def depends_on_class(term: Term) -> bool:
    """Whether a test on the way may tell apart the operators that share the code."""
    return is_tested(term, _is_own_field)


def _is_own_field(value: Value) -> bool:
    node = value.term.node
    return isinstance(node, ast.arg) and node.arg in ("cls", "self")


def _demands_key(lookup: Term) -> bool:
    match lookup.node:
        case ast.Subscript() | ast.Call(ast.Attribute(_, "pop"), [_]):
            return True
    return False


def _rejects_none(use: Use) -> bool:
    node = use.term.node
    match None if use.term.path else use.user:
        case ast.Attribute() | ast.Starred() | ast.UnaryOp(ast.USub()):
            return True
        case ast.BinOp(_, how):
            return not isinstance(how, ast.Mod)
        case ast.Subscript(whole) | ast.For(_, whole) | ast.comprehension(_, whole):
            return whole is node
        case ast.Call(ast.Name(name), [first, *_]) if name in _REJECT_NONE:
            return first is node
        case ast.Call() as call:
            built = describe(use.term.at(call))
            return built.ir is not None and use.term in built.having(_TENSOR)
    return False
