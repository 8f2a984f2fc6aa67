"""What a converter does when the node lacks an attribute or an input."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator
from typing import Any

from reviewer.analysis.conditions import Condition, Place, find_condition, is_handled
from reviewer.analysis.consumers import Use
from reviewer.analysis.sources import literal, sources
from reviewer.analysis.terms import Term
from reviewer.converters.idioms import callee_name, first_argument
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import (
    Supposition,
    Verdict,
    arrives,
    can_reach,
    is_ruled_out,
    verdict,
)
from reviewer.converters.operators import Role, describe
from reviewer.converters.reads import in_closure
from reviewer.converters.values import ANY_ITEM, is_tested, only, some, uses

from ._converters import Converter

_ORDERS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
}
_REJECT_NONE = frozenset({"enumerate", "float", "int", "len", "list", "sorted", "tuple", "zip"})
_TENSOR = Role.DATA | Role.COMPARED | Role.CONVERTED | Role.FACTOR | Role.CONDITION


class Absent(Supposition):
    """The node lacks the attribute, or its inputs end just before this position.

    The importers give None for an input that is not there.
    """

    is_truthy = False

    @classmethod
    def of(cls, key: object) -> Absent:
        kind = Kind.ATTRIBUTE if isinstance(key, str) else Kind.OPERAND
        return cls((kind, key), frozenset({"NoneType"}))

    @property
    def key(self) -> object:
        return self.subject[1]

    def is_subject(self, value: Value) -> bool:
        """A lookup with a default gives that, and not None."""
        default = written_default(value.term) if super().is_subject(value) else None
        return is_none(default) if default else super().is_subject(value)

    def compare(self, left: Term, how: ast.cmpop, right: Term) -> Verdict:
        if isinstance(how, ast.In) and self._is_about(left, right):
            return Verdict.FALSE
        if is_none(right):
            outcome = super().compare(left, ast.Is(), right)
        elif _is_count(left) or _is_count(right):
            return self._compare_count(left, how, right)
        else:
            outcome = Verdict.UNRELATED
        is_involved = outcome is Verdict.UNRELATED and any(map(self._may_hold, (left, right)))
        return Verdict.UNSURE if is_involved else outcome

    def decide(self, test: Value) -> Verdict:
        is_involved = super().is_subject(test) or test.kind in (Kind.ATTRIBUTES, Kind.OPERANDS)
        return Verdict.UNSURE if is_involved else super().decide(test)

    def _is_about(self, key: Term, container: Term) -> bool:
        views = (each.term for each in only(container, Kind.CALL))
        is_view = any(callee_name(each) == "keys" for each in views)
        return literal(key) == self.key and (is_view or bool(some(container, Kind.ATTRIBUTES)))

    def _may_hold(self, term: Term) -> bool:
        return any(each.key == self.key for each in some(term, Kind.ATTRIBUTE, Kind.OPERAND))

    def _compare_count(self, left: Term, how: ast.cmpop, right: Term) -> Verdict:
        first, second = (self.key if _is_count(each) else literal(each) for each in (left, right))
        if isinstance(first, int) and isinstance(how, ast.In):
            allowed = [literal(each) for each in sources(right.at(right.node, ANY_ITEM))]
            return Verdict.UNSURE if None in allowed else Verdict.of(first in allowed)
        if isinstance(first, int) and isinstance(second, int) and type(how) in _ORDERS:
            return Verdict.of(_ORDERS[type(how)](first, second))
        return Verdict.UNSURE


def written_default(lookup: Term) -> Term | None:
    """The second argument of a call such as `attr.get("axis", 0)`."""
    match lookup.node:
        case ast.Call(ast.Attribute(), [_, default]):
            return lookup.at(default)
    return None


def is_none(term: Term) -> bool:
    return [each.key for each in only(term, Kind.LITERAL)] == [None]


def failure(value: Value) -> Term | None:
    """The code that is sure to raise if the node lacks what `value` reads."""
    site, case = value.term, Absent.of(value.key)
    if isinstance(site.node, ast.Compare) or not case.is_subject(value):
        return None
    if value.kind is Kind.ATTRIBUTE and _demands_key(site):
        is_stored = some(site, *Kind) != [value]
        return None if is_stored else next(reached(site, case, KeyError), None)
    found = uses(site)
    if any(isinstance(getattr(each.user, "op", None), ast.Or) for each in found):
        return None
    fatal = (each.term for each in found if _rejects_none(each))
    places = (place for each in fatal for place in reached(each, case, AttributeError, TypeError))
    return next((each for each in places if arrives(each, case)), None)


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


def refuses(converter: Converter, case: Absent) -> bool:
    """Whether an assert, or a `raise` behind a test, turns the case away."""
    terms = (each.term for each in converter.reads.used)
    helpers = (e.at(e.frames[-1].scope) for e in terms if e.frames)
    for function in dict.fromkeys([converter.function, *helpers]):
        for term in map(function.at, ast.walk(function.node)):
            match term.node:
                case ast.Assert(claim) if verdict(term.at(claim), case) is Verdict.FALSE:
                    return True
                case ast.Raise() if not is_ruled_out(term, case):
                    nearest = find_condition(term, _is_on_every_path, None)
                    if nearest and verdict(nearest.test, case) is Verdict.of(bool(nearest.holds)):
                        return True
    return False


def depends_on_class(term: Term) -> bool:
    """Whether a test on the way may tell apart the operators that share the code."""
    return is_tested(term, _is_own_field)


def _is_own_field(value: Value) -> bool:
    node = value.term.node
    return isinstance(node, ast.arg) and node.arg in ("cls", "self")


def _is_on_every_path(condition: Condition, _: None) -> bool:
    return condition.place is not Place.NESTED


def _is_count(term: Term) -> bool:
    calls = (each.term for each in only(term, Kind.CALL) if callee_name(each.term) == "len")
    return any(some(counted, Kind.OPERANDS) for counted in filter(None, map(first_argument, calls)))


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
