"""What a converter does with a node that has some number of positional arguments."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from operator import eq, ge, gt, le, lt

from reviewer.analysis.conditions import Condition, Place, find_condition
from reviewer.analysis.terms import Term
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import Supposition, Verdict, is_ruled_out, verdict
from reviewer.converters.values import ANY_ITEM, only, values

_COMPARISONS = {ast.Eq: eq, ast.In: eq, ast.Lt: lt, ast.LtE: le, ast.Gt: gt, ast.GtE: ge}


@dataclass(frozen=True)
class Count(Supposition):
    """The node has `number` positional arguments. `lengths` are the calls that count them."""

    lengths: frozenset[ast.AST]
    number: int

    def is_instance(self, term: Term, classes: frozenset[str]) -> Verdict:
        return Verdict.UNRELATED

    def compare(self, left: Term, how: ast.cmpop, right: Term) -> Verdict:
        if not any(map(self.is_subject, [*values(left), *values(right)])):
            return Verdict.UNRELATED
        is_listed = isinstance(how, ast.In)
        counts = self._numbers(left)
        limits = self._numbers(right.at(right.node, ANY_ITEM) if is_listed else right)
        is_known = len(counts) == 1 and (len(limits) == 1 or (is_listed and limits))
        if not is_known or type(how) not in _COMPARISONS:
            return Verdict.UNSURE
        return Verdict.of(any(_COMPARISONS[type(how)](counts[0], each) for each in limits))

    def is_subject(self, value: Value) -> bool:
        return value.kind is Kind.CALL and value.term.node in self.lengths

    def _numbers(self, term: Term) -> list[int]:
        """Empty unless all that `term` may hold is known."""
        found = only(term, Kind.CALL, Kind.LITERAL)
        held = [self.number if self.is_subject(each) else each.key for each in found]
        numbers = [each for each in held if isinstance(each, int)]
        return numbers if numbers == held else []


def is_refused(statement: Term, count: Count) -> bool:
    """Whether an `assert` or a `raise` stops the node because of the count."""
    if isinstance(statement.node, ast.Assert):
        fails = verdict(statement.at(statement.node.test), count) is Verdict.FALSE
    elif cause := find_condition(statement, _may_be_cause, count):
        fails = verdict(cause.test, count) is Verdict.of(bool(cause.holds))
    else:
        return False
    return fails and not is_ruled_out(statement, count)


def _may_be_cause(condition: Condition, count: Count) -> bool:
    test, _, place = condition
    if place is Place.ABOVE:
        return verdict(test, count) is not Verdict.UNRELATED
    return place is Place.AROUND
