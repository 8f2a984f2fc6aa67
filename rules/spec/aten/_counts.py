"""What a converter does with a node that has some number of positional arguments."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from itertools import pairwise

from reviewer.analysis.conditions import Condition, Place, find_condition
from reviewer.analysis.guards import split
from reviewer.analysis.sources import source
from reviewer.analysis.terms import Term
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import ORDERS, Supposition, Verdict, is_ruled_out, verdict
from reviewer.converters.values import ANY_ITEM, only, values

_COMPARISONS = ORDERS | {ast.In: ORDERS[ast.Eq]}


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

    def decide(self, test: Value) -> Verdict:
        """A chain such as `1 <= len(node.args) <= 2` comes here."""
        if not isinstance(chain := test.term.node, ast.Compare):
            return Verdict.UNRELATED
        links = zip(pairwise([chain.left, *chain.comparators]), chain.ops, strict=True)
        found = {self.compare(test.term.at(a), how, test.term.at(b)) for (a, b), how in links}
        if Verdict.FALSE in found:
            return Verdict.FALSE
        return found.pop() if len(found) == 1 else Verdict.UNSURE

    def is_subject(self, value: Value) -> bool:
        return value.kind is Kind.CALL and value.term.node in self.lengths

    def _numbers(self, term: Term) -> list[int]:
        """Empty unless all that `term` may hold is known."""
        found = only(term, Kind.CALL, Kind.LITERAL)
        held = [self.number if self.is_subject(each) else each.key for each in found]
        numbers = [each for each in held if isinstance(each, int)]
        return numbers if numbers == held else []


def is_refused(statement: Term, count: Count) -> bool:
    """Whether an `assert` or a `raise` may stop the node because of the count."""
    if isinstance(node := statement.node, ast.Assert):
        causes = [
            (statement.at(test), not holds) for test, holds, _ in split(node.test, True, node)
        ]
    else:
        nearest = find_condition(statement, _may_be_cause, count)
        causes = [(nearest.test, bool(nearest.holds))] if nearest else []
    fails = any(_may_come_out(test, holds, count) for test, holds in causes)
    return fails and not is_ruled_out(statement, count)


def _may_come_out(test: Term, holds: bool, count: Count) -> bool:
    """An `and` or an `or` is unsure as soon as one part is about something else."""
    outcome = verdict(test, count)
    is_single = not isinstance(source(test).node, ast.BoolOp)
    return outcome is Verdict.of(holds) or (outcome is Verdict.UNSURE and is_single)


def _may_be_cause(condition: Condition, count: Count) -> bool:
    test, _, place = condition
    if place is Place.ABOVE:
        return verdict(test, count) is not Verdict.UNRELATED
    return place is Place.AROUND
