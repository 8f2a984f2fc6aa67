"""How a converter's tests come out, and whether it raises, when the node lacks something."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from reviewer.analysis.conditions import Condition, Place, calls_raiser, find_condition
from reviewer.analysis.guards import split
from reviewer.analysis.sources import literal, source, sources
from reviewer.analysis.terms import Term
from reviewer.api import Function
from reviewer.converters.idioms import callee_name
from reviewer.converters.kinds import Kind, Value
from reviewer.converters.narrowing import (
    ORDERS,
    Supposition,
    Verdict,
    is_none,
    is_ruled_out,
    verdict,
)
from reviewer.converters.reads import Length, Reads
from reviewer.converters.values import ANY_ITEM, mentions, some, uses, values

_COMPARISONS = ORDERS | {ast.In: ORDERS[ast.Eq]}
_NONE = frozenset({"NoneType"})


@dataclass(frozen=True)
class Absent(Supposition):
    """The node lacks the attribute named `key`, or it has just `key` positional operands.

    A lookup of what is missing gives None. `lengths` are the calls that count the operands.
    """

    key: object
    lengths: frozenset[Length]
    is_truthy = False

    @classmethod
    def of(cls, key: object, lengths: frozenset[Length]) -> Absent:
        kind = Kind.ATTRIBUTE if isinstance(key, str) else Kind.OPERAND
        return cls((kind, key), _NONE, key, lengths)

    def is_subject(self, value: Value) -> bool:
        """A lookup with a default gives that, and not None."""
        if not super().is_subject(value):
            return False
        default = written_default(value.term)
        return default is None or is_none(default)

    def is_length(self, value: Value) -> bool:
        return value.kind is Kind.CALL and any(e.call is value.term.node for e in self.lengths)

    def compare(self, left: Term, how: ast.cmpop, right: Term) -> Verdict:
        held = [*values(left), *values(right)]
        if self.lengths and any(map(self.is_length, held)):
            return self._compare_numbers(left, how, right)
        if isinstance(self.key, str) and _holds_attributes(right):
            if isinstance(how, ast.In) and literal(left) == self.key:
                return Verdict.FALSE
            # A loop's variable, or a set, may hold the attribute's name among others.
            if self.key in map(literal, [*sources(left), *sources(left.at(left.node, ANY_ITEM))]):
                return Verdict.UNSURE
        outcome = super().compare(left, how, right)
        is_involved = any((each.kind, each.key) == self.subject for each in held)
        return Verdict.UNSURE if is_involved and outcome is Verdict.UNRELATED else outcome

    def decide(self, test: Value) -> Verdict:
        if self.is_length(test) and isinstance(self.key, int):
            count = self._count(test)
            return Verdict.UNSURE if count is None else Verdict.of(count > 0)
        is_involved = super().is_subject(test) or test.kind in (Kind.ATTRIBUTES, Kind.OPERANDS)
        if isinstance(node := test.term.node, ast.BinOp):  # As in `attr.keys() & {"axis"}`.
            is_involved = any(_holds_attributes(test.term.at(e)) for e in (node.left, node.right))
        elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
            is_involved = bool(some(test.term.at(node, ANY_ITEM), Kind.OPERAND))
        return Verdict.UNSURE if is_involved else super().decide(test)

    def _compare_numbers(self, left: Term, how: ast.cmpop, right: Term) -> Verdict:
        is_listed = isinstance(how, ast.In)
        counts = self._numbers(left)
        limits = self._numbers(right.at(right.node, ANY_ITEM) if is_listed else right)
        is_known = len(counts) == 1 and (len(limits) == 1 or (is_listed and limits))
        if not is_known or type(how) not in _COMPARISONS:
            return Verdict.UNSURE
        return Verdict.of(any(_COMPARISONS[type(how)](counts[0], each) for each in limits))

    def _count(self, length: Value) -> int | None:
        """What a call of `len` gives, if that is known."""
        match [each for each in self.lengths if each.call is length.term.node]:
            case [Length(_, start, False)] if isinstance(self.key, int):
                return max(self.key - start, 0)
        return None

    def _numbers(self, term: Term) -> list[int]:
        """Empty unless all that `term` may hold is known."""
        numbers = []
        for each in values(term):
            written = each.key if each.kind is Kind.LITERAL else None
            if not isinstance(
                number := self._count(each) if self.is_length(each) else written, int
            ):
                return []
            numbers.append(number)
        return numbers


def written_default(lookup: Term) -> Term | None:
    """The second argument of a call such as `attr.get("axis", 0)`."""
    match lookup.node:
        case ast.Call(ast.Attribute(), [_, default]):
            return lookup.at(default)
    return None


def refuses(reads: Reads, key: str | int) -> bool:
    """Whether an `assert` or a `raise` may stop a node because of `Absent.of(key)`."""
    case = Absent.of(key, reads.lengths)
    clues = [*reads.counts, *(each.term for each in reads.of(key))]
    return any(_stops(each, case) for each in _checks(clues))


def _holds_attributes(term: Term) -> bool:
    return any(
        each.kind is Kind.ATTRIBUTES
        or (each.kind is Kind.CALL and callee_name(each.term) == "keys")
        for each in values(term)
    )


def _checks(clues: list[Term]) -> Iterator[Term]:
    """Each `assert` and `raise` in the functions that these values get to, and their callers."""
    functions: dict[Term, Function] = {}
    for use in (use for each in clues for use in uses(each)):
        term: Term | None = use.term
        while term:
            around = term.module.syntax.ancestors(term.node)
            functions |= {term.at(each): each for each in around if isinstance(each, Function)}
            term = term.caller
    for place, function in functions.items():
        for each in place.module.syntax.nodes_in(function, ast.Assert, ast.Raise, ast.Expr):
            if not isinstance(each, ast.Expr) or calls_raiser(place.at(each)):
                yield place.at(each)


def _stops(statement: Term, case: Absent) -> bool:
    if isinstance(node := statement.node, ast.Assert):
        causes = [
            (statement.at(test), not holds) for test, holds, _ in split(node.test, True, node)
        ]
    else:
        nearest = find_condition(statement, _may_be_cause, case)
        causes = [(nearest.test, bool(nearest.holds))] if nearest else []
    fails = any(_may_come_out(test, holds, case) for test, holds in causes)
    return fails and not is_ruled_out(statement, case)


def _may_come_out(test: Term, holds: bool, case: Absent) -> bool:
    """A test of the count that is not understood may come out either way.

    That leaves out `and` and `or`, which are unsure as soon as one part is about something else.
    """
    if (outcome := verdict(test, case)) is not Verdict.UNSURE:
        return outcome is Verdict.of(holds)
    is_single = not isinstance(source(test).node, ast.BoolOp)
    return is_single and isinstance(case.key, int) and mentions(test, case.is_length)


def _may_be_cause(condition: Condition, case: Absent) -> bool:
    test, _, place = condition
    if place is Place.ABOVE:
        return verdict(test, case) is not Verdict.UNRELATED
    return place is Place.AROUND
