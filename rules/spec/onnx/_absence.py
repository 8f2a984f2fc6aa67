"""What a converter does when the node lacks an attribute or an input."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from reviewer.analysis.conditions import (
    Condition,
    Place,
    calls_raiser,
    find_condition,
    is_handled,
)
from reviewer.analysis.consumers import Use
from reviewer.analysis.sources import literal, sources
from reviewer.analysis.terms import Found, Term, transitive
from reviewer.converters.idioms import callee_name, first_argument
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import (
    ORDERS,
    Supposition,
    Verdict,
    arrives,
    can_reach,
    is_ruled_out,
    verdict,
)
from reviewer.converters.operators import Role, describe
from reviewer.converters.reads import in_closure
from reviewer.converters.values import ANY_ITEM, forward, is_tested, some, step, tracing

from ._converters import Converter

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
        if _is_attributes(right) and self._may_be_about(left):
            return Verdict.UNSURE
        if is_none(right):
            outcome = super().compare(left, ast.Is(), right)
        elif _is_count(left) or _is_count(right):
            return self._compare_count(left, how, right)
        else:
            outcome = Verdict.UNRELATED
        is_involved = outcome is Verdict.UNRELATED and any(
            _holds(e, self.key) for e in (left, right)
        )
        return Verdict.UNSURE if is_involved else outcome

    def decide(self, test: Value) -> Verdict:
        is_involved = super().is_subject(test) or test.kind in (Kind.ATTRIBUTES, Kind.OPERANDS)
        if isinstance(node := test.term.node, ast.BinOp):  # As in `attr.keys() & {"axis"}`.
            is_involved = any(_is_attributes(test.term.at(e)) for e in (node.left, node.right))
        return Verdict.UNSURE if is_involved else super().decide(test)

    def _is_about(self, key: Term, container: Term) -> bool:
        return bool(_is_attributes(container)) and literal(key) == self.key

    def _may_be_about(self, names: Term) -> bool:
        """A loop's variable, or a set, may hold the attribute's name among others."""
        held = [*sources(names), *sources(names.at(names.node, ANY_ITEM))]
        return self.key in map(literal, held)

    def _compare_count(self, left: Term, how: ast.cmpop, right: Term) -> Verdict:
        first, second = (self.key if _is_count(each) else literal(each) for each in (left, right))
        if isinstance(first, int) and isinstance(how, ast.In):
            allowed = [literal(each) for each in sources(right.at(right.node, ANY_ITEM))]
            return Verdict.UNSURE if None in allowed else Verdict.of(first in allowed)
        if isinstance(first, int) and isinstance(second, int) and type(how) in ORDERS:
            return Verdict.of(ORDERS[type(how)](first, second))
        return Verdict.UNSURE


def written_default(lookup: Term) -> Term | None:
    """The second argument of a call such as `attr.get("axis", 0)`."""
    match lookup.node:
        case ast.Call(ast.Attribute(), [_, default]):
            return lookup.at(default)
    return None


def is_none(term: Term) -> bool:
    return [*_nones(term)] == [True]


def failure(value: Value) -> Term | None:
    """The code that is sure to raise if the node lacks what `value` reads."""
    site, case = value.term, Absent.of(value.key)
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


def refuses(converter: Converter, case: Absent) -> bool:
    """Whether an assert, or a `raise` behind a test, turns the case away."""
    terms = (each.term for each in converter.reads.used)
    helpers = (e.at(e.frames[-1].scope) for e in terms if e.frames)
    for function in dict.fromkeys([converter.function, *helpers]):
        for term in map(function.at, ast.walk(function.node)):
            match term.node:
                case ast.Assert(claim) if verdict(term.at(claim), case) is Verdict.FALSE:
                    return True
                case ast.Expr() if not calls_raiser(term):
                    continue
                case ast.Raise() | ast.Expr() if not is_ruled_out(term, case):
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


@tracing
def _nones(value: Value) -> list[bool]:
    return [value.kind is Kind.LITERAL and value.key is None]


@tracing
def _is_attributes(value: Value) -> list[bool]:
    is_view = value.kind is Kind.CALL and callee_name(value.term) == "keys"
    return [True] * (is_view or value.kind is Kind.ATTRIBUTES)


@tracing
def _is_count(value: Value) -> list[bool]:
    is_length = value.kind is Kind.CALL and callee_name(value.term) == "len"
    counted = first_argument(value.term) if is_length else None
    return [True] * bool(counted and some(counted, Kind.OPERANDS))


@transitive
def _holds(term: Term, key: object) -> Iterable[Term | bool]:
    """Empty unless `term` may hold the attribute or the input with this key."""
    if not isinstance(found := step(term), Value):
        return found
    return [True] * (found.kind in (Kind.ATTRIBUTE, Kind.OPERAND) and found.key == key)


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
