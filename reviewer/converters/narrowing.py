"""How a converter's tests come out, supposing something about one of its values."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import ClassVar, TypeVar

from reviewer.analysis import vocabulary
from reviewer.analysis.conditions import Condition, Place, find_condition, tested_classes
from reviewer.analysis.flow import Merge
from reviewer.analysis.sources import steps
from reviewer.analysis.terms import Found, Term, per_term, transitive
from reviewer.converters.idioms import arguments, callee_name
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.values import ANY_ITEM, only, step, values

S = TypeVar("S", bound="Supposition")

# Classes of which it is known that a supposed value is or is not an instance.
_KNOWN_CLASSES = frozenset(
    {"Call", "DataflowVar", "Expr", "ExprWithOp", "RelaxExpr", "RelayExpr", "Var"}
    | {"Constant", "GenericConst", "PrimExpr", "PrimValue", "ShapeExpr", "FloatImm", "IntImm"}
    | {"StringImm", "Tuple", "TupleGetItem", "TupleWrapper", "NDArray", "ndarray"}
    | {"NoneType", "bool", "float", "int", "list", "str", "tuple"}
)
# What a comparison of two known numbers gives.
ORDERS: dict[type[ast.cmpop], Callable[[int, int], bool]] = {
    ast.Eq: operator.eq,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
}
_OPPOSITES = {ast.IsNot: ast.Is(), ast.NotIn: ast.In(), ast.NotEq: ast.Eq()}


class Verdict(Enum):
    __hash__ = object.__hash__  # As for `Kind`.

    TRUE = auto()
    FALSE = auto()
    UNSURE = auto()  # The test looks at the value in a way that is not understood.
    UNRELATED = auto()

    @classmethod
    def of(cls, holds: bool) -> Verdict:
        return cls.TRUE if holds else cls.FALSE

    def negated(self) -> Verdict:
        return {Verdict.TRUE: Verdict.FALSE, Verdict.FALSE: Verdict.TRUE}.get(self, self)

    def allows(self, holds: bool) -> bool:
        """Whether the value is sure to be able to take this side of the test."""
        return self in (Verdict.UNRELATED, Verdict.of(holds))


@dataclass(frozen=True)
class Supposition:
    """That `subject` is an instance of `classes`. A subclass adds what else it knows.

    The subject is an operand or an attribute, as its kind and key, or else the term of a value.
    """

    subject: tuple[Kind, object] | Term
    classes: frozenset[str]
    is_truthy: ClassVar[bool] = True
    # How `a or b` comes out where `a` is false for the subject and `b` is about something else.
    when_left_open: ClassVar[Verdict] = Verdict.UNSURE

    @classmethod
    def about(cls: type[S], value: Value, classes: Iterable[str] = ()) -> S:
        is_named = value.kind in (Kind.OPERAND, Kind.ATTRIBUTE)
        return cls((value.kind, value.key) if is_named else value.term, frozenset(classes))

    def is_subject(self, value: Value) -> bool:
        """An operand whose position is not known may be any."""
        if isinstance(self.subject, Term) or value.kind is not self.subject[0]:
            return value.term == self.subject
        return value.key is None or self.subject[1] in (None, value.key)

    def is_instance(self, term: Term, classes: frozenset[str]) -> Verdict:
        if (found := holds_subject(term, self)) is not Verdict.TRUE:
            return found
        if self.classes & classes:
            return Verdict.TRUE
        return Verdict.FALSE if classes <= _KNOWN_CLASSES else Verdict.UNSURE

    def compare(self, left: Term, how: ast.cmpop, right: Term) -> Verdict:
        """`how` is never `is not`, `not in` or `!=`, which are decided by negation."""
        if isinstance(how, ast.Is | ast.Eq) and is_none(right):
            return self.is_instance(left, frozenset({"NoneType"}))
        return Verdict.UNRELATED

    def decide(self, test: Value) -> Verdict:
        """The truth of anything but the subject, a literal, a comparison or an `isinstance`."""
        is_call = test.kind is Kind.CALL and callee_name(test.term) not in ("bool", "len")
        return Verdict.UNSURE if is_call and is_given(test.term, self) else Verdict.UNRELATED


@per_term
def verdict(test: Term, case: Supposition) -> Verdict:
    """How `test` comes out, through `not`, `and`, `or`, flags and predicates."""
    outcomes = _outcomes(test, case)
    if len(outcomes) == 1 and type(sole := next(iter(outcomes))) is Verdict:
        return sole
    literals = {Verdict.of(each) for each in outcomes if isinstance(each, bool)}
    verdicts = {each for each in outcomes if isinstance(each, Verdict)}
    if len(agreed := verdicts | literals) == 1:
        return agreed.pop()
    is_plain_flag = outcomes and None not in outcomes and verdicts <= {Verdict.UNRELATED}
    return Verdict.UNRELATED if is_plain_flag else Verdict.UNSURE


def is_none(term: Term) -> bool:
    """Whether it is None on every path."""
    return {each.key for each in only(term, Kind.LITERAL)} == {None}


def holds_subject(term: Term, case: Supposition) -> Verdict:
    """TRUE if `term` may hold the subject. UNSURE if a test of the subject chose its value."""
    outcome = Verdict.UNRELATED
    for each in _up_to_choices(term):
        if isinstance(each, Value):
            if case.is_subject(each):
                return Verdict.TRUE
        elif found := _held(each.term, case):
            if True in found:
                return Verdict.TRUE
            outcome = Verdict.UNSURE
    return outcome


def is_given(call: Term, case: Supposition) -> bool:
    """Whether an argument of `call` is the subject, or a collection with it."""
    given = (term for each in arguments(call) for term in (each, each.at(each.node, ANY_ITEM)))
    return any(holds_subject(each, case) is Verdict.TRUE for each in given)


def can_reach(term: Term, case: Supposition) -> bool:
    """Whether no test on the way may turn the case away."""
    return find_condition(term, _may_turn_away, case) is None


def is_ruled_out(term: Term, case: Supposition) -> bool:
    """Whether a test on the way is sure to turn the case away."""
    return find_condition(term, _turns_away, case) is not None


def is_ruled_in(term: Term, case: Supposition) -> bool:
    """Whether `term` is in a branch that the case is sure to take."""
    return find_condition(term, _lets_in, case) is not None


def narrowed(term: Term, case: Supposition) -> list[Term] | Value:
    """Like `step`, without the paths that a test may keep the case from."""
    outcome, sides = _choice(term, case)
    if sides:
        return [each for each, holds in sides if outcome.allows(holds)]
    return step(term) if can_reach(term, case) else []


@transitive
def arrives(term: Term, case: Supposition) -> Iterable[Term | bool]:
    """Empty unless the subject gets to `term` past every test on its way."""
    found = narrowed(term, case)
    if isinstance(found, Value):
        return [True] if case.is_subject(found) else []
    return found


def _may_turn_away(condition: Condition, case: Supposition) -> bool:
    test, holds, _ = condition
    if holds is not None:
        return not verdict(test, case).allows(holds)
    is_call = isinstance(test.node, ast.Call) and isinstance(test.parent, ast.Expr)
    return is_call and vocabulary.VALIDATING.fits(callee_name(test)) and is_given(test, case)


def _turns_away(condition: Condition, case: Supposition) -> bool:
    test, holds, place = condition
    return place is not Place.NESTED and verdict(test, case) is Verdict.of(not holds)


def _lets_in(condition: Condition, case: Supposition) -> bool:
    test, holds, place = condition
    return place is Place.AROUND and verdict(test, case) is Verdict.of(bool(holds))


def _choice(term: Term, case: Supposition) -> tuple[Verdict, list[tuple[Term, bool]]]:
    """Where a test chooses between two values: how it comes out, and each with its side."""
    if isinstance(term.node, Merge | ast.IfExp) and term.node.test:
        sides = zip(steps(term) or (), (True, False), strict=True)
        return verdict(term.at(term.node.test), case), list(sides)
    return Verdict.UNRELATED, []


def _possible(term: Term, case: Supposition) -> Iterable[Term | None] | Value:
    """Like `step`, without the paths that the case is sure not to take.

    None says that a test of the subject has a part in the choice.
    """
    outcome, sides = _choice(term, case)
    if outcome is not Verdict.UNRELATED:
        return [None, *(each for each, holds in sides if outcome is not Verdict.of(not holds))]
    found = step(term)
    if isinstance(found, Value) or len(found) < 2 or not isinstance(term.node, ast.Call):
        return found
    is_open = all(can_reach(each, case) for each in found) or not can_reach(term, case)
    return found if is_open else [None, *(e for e in found if not is_ruled_out(e, case))]


@transitive
def _up_to_choices(term: Term) -> Iterable[Term | Value | Found]:
    """The values and the choices behind a term. No case has a part in this, so all share it."""
    found = step(term)
    if isinstance(found, Value):
        return [found]
    is_choice = len(found) > 1 and isinstance(term.node, Merge | ast.IfExp | ast.Call)
    return [Found(term)] if is_choice else found


@transitive
def _held(choice: Term, case: Supposition) -> Iterator[Term | bool | None]:
    """True for the subject. None is as in `_possible`."""
    sides = _possible(choice, case)
    for side in () if isinstance(sides, Value) else sides:
        if side is None:
            yield None
            continue
        for each in _up_to_choices(side):
            if isinstance(each, Found):
                yield each.term
            elif case.is_subject(each):
                yield True


@transitive
def _outcomes(test: Term, case: Supposition) -> Iterable[Term | Verdict | bool | None]:
    """A bool is the truth of a literal. None is as in `_possible`."""
    match None if test.path else test.node:
        case ast.UnaryOp(ast.Not(), inner):
            return [verdict(test.at(inner), case).negated()]
        case ast.BoolOp(how_joined, parts):
            verdicts = {verdict(test.at(each), case) for each in parts}
            return [_combined(verdicts, isinstance(how_joined, ast.Or), case)]
        case ast.Call(ast.Name("all" | "any" as name), [items]):
            return [_combined({*_item_verdicts(test.at(items), case)}, name == "any", case)]
        case ast.Call(ast.Name("isinstance")) if tested := tested_classes(test):
            return [case.is_instance(*tested)]
        case ast.Compare(first, hows, others):  # A chain is an `and` of its links.
            links = zip(pairwise(map(test.at, [first, *others])), hows, strict=True)
            verdicts = {_compared(left, how, right, case) for (left, right), how in links}
            return [_combined(verdicts, False, case)]
    if holds_subject(test, case) is Verdict.TRUE:
        return [Verdict.of(case.is_truthy)]
    found = _possible(test, case)
    if isinstance(found, Value):
        return [bool(found.key) if found.kind is Kind.LITERAL else case.decide(found)]
    # A predicate may tell by a loop or a handler which of its literals to return.
    return [*found, None] if is_given(test, case) else found


def _compared(left: Term, how: ast.cmpop, right: Term, case: Supposition) -> Verdict:
    if opposite := _OPPOSITES.get(type(how)):
        return case.compare(left, opposite, right).negated()
    return case.compare(left, how, right)


def _item_verdicts(items: Term, case: Supposition) -> Iterator[Verdict]:
    yield Verdict.UNRELATED  # For the items that are about other values.
    for each in values(items):
        match each.term.node:
            case ast.ListComp(item) | ast.GeneratorExp(item):
                yield verdict(each.term.at(item), case)
            case ast.List(listed) | ast.Tuple(listed):
                yield from (verdict(each.term.at(item), case) for item in listed)
            case _ if is_given(each.term, case):
                yield Verdict.UNSURE


def _combined(parts: set[Verdict], deciding: bool, case: Supposition) -> Verdict:
    if Verdict.of(deciding) in parts:
        return Verdict.of(deciding)
    if len(parts) == 1:
        return parts.pop()
    return Verdict.UNSURE if Verdict.UNSURE in parts else case.when_left_open
