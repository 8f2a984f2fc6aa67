"""The tests that code has passed on its way to a term, in its function and in the callers.

This is `guards` with `match` read as tests, and with a test that is kept in a variable or a
helper looked up.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

from reviewer.analysis.guards import (
    Guard,
    always_exits,
    always_raises,
    branches,
    endings,
    entered,
    is_caught,
    left_behind_by,
    split,
)
from reviewer.analysis.helpers import enter
from reviewer.analysis.module import Module, per_node
from reviewer.analysis.patterns import case_test, pattern_test
from reviewer.analysis.sources import identity, source, steps
from reviewer.analysis.syntax import Definition, last_name
from reviewer.analysis.terms import Term, memo, per_term, transitive

H = TypeVar("H", bound=Hashable)

# These run all of their parts whenever they run.
_UNCONDITIONAL = frozenset(
    {ast.Assign, ast.AugAssign, ast.Expr, ast.Raise, ast.Return}
    | {ast.Attribute, ast.BinOp, ast.Call, ast.Compare, ast.Subscript, ast.UnaryOp}
    | {ast.Dict, ast.List, ast.Slice, ast.Starred, ast.Tuple, ast.keyword}
)


class Place(Enum):
    AROUND = auto()  # The term is in a branch of the test.
    ABOVE = auto()  # An assert or an early exit that every path passes.
    NESTED = auto()  # An earlier test that only some paths pass.


class Condition(NamedTuple):
    """`holds` is None where the code goes on either way, as after a call to `check(x)`."""

    test: Term
    holds: bool | None
    place: Place


def find_condition(
    term: Term, question: Callable[[Condition, H], bool], about: H
) -> Condition | None:
    """The nearest condition on the way to `term` for which `question(condition, about)` is true.

    Answers are kept for each place on the way, so a function with many branches is read once.
    """
    known = memo(term, (question, about))
    way: list[Term] = []
    place: Term | None = _anchor(term)
    found: Condition | None = None
    while place and not found and place not in known:
        way.append(place)
        passed, place = _step_back(place)
        for each in passed:
            if question(each, about):
                found = each
                break
    found = found or known.get(place)
    known.update(dict.fromkeys(way, found))
    return found


def conditions(term: Term) -> Iterator[Condition]:
    """All of them, the nearest first."""
    place: Term | None = _anchor(term)
    while place:
        passed, place = _step_back(place)
        yield from passed


def is_handled(term: Term, *errors: type[BaseException]) -> bool:
    """Like `is_caught`, but a handler around a call in the term's frames counts too."""
    return any(is_caught(module, node, *errors) for module, node in term.places)


def ends_in_error(function: Term, block: Sequence[ast.stmt]) -> bool:
    """Like `always_raises`, but a path may end in a call of a helper that always raises."""
    return all(e and (always_raises([e]) or calls_raiser(function.at(e))) for e in endings(block))


def calls_raiser(statement: Term) -> bool:
    """Whether it calls a helper that always raises, as `unsupported("dilation")` may."""
    helper = _procedure(statement)
    return bool(helper and type(helper.node) is ast.FunctionDef and always_raises(helper.node.body))


def _procedure(statement: Term) -> Term | None:
    """The helper that a statement calls for its effect alone."""
    node = statement.node
    return enter(statement.at(node.value)) if isinstance(node, ast.Expr) else None


def _exits(function: Term, block: Sequence[ast.stmt]) -> bool:
    return all(e and (always_exits([e]) or calls_raiser(function.at(e))) for e in endings(block))


def tested_classes(test: Term) -> tuple[Term, frozenset[str]] | None:
    """For a call of `isinstance`, what it tests and each class's last name, or "" if computed."""
    match (found := source(test)).node:
        case ast.Call(ast.Name("isinstance"), [subject, classes]) if not found.path:
            return found.at(subject), frozenset(_class_names(found.at(classes)))
    return None


def known_classes(term: Term, at: Term | None = None) -> frozenset[str]:
    """The classes of an `isinstance` test that `term` has passed on the way to `at`, or itself."""
    passed = find_condition(at or term, _narrows, identity(term))
    tested = tested_classes(passed.test) if passed else None
    return tested[1] if tested else frozenset()


def _narrows(condition: Condition, value: Hashable) -> bool:
    test, holds, place = condition
    tested = tested_classes(test) if holds and place is not Place.NESTED else None
    return tested is not None and identity(tested[0]) == value


@transitive
def _class_names(classes: Term) -> Iterable[Term | str]:
    match classes.node:
        case ast.BinOp(left, ast.BitOr(), right):
            return map(classes.at, (left, right))
        case ast.Tuple(members):
            return map(classes.at, members)
        case ast.Call(ast.Name("type"), [ast.Constant(None)]) | ast.Constant(None):
            return ["NoneType"]
    return steps(classes) or [last_name(classes.node) or ""]


def _anchor(term: Term) -> Term:
    """The outermost node around `term` that runs under the same conditions."""
    node, parent = term.node, term.module.syntax.parent
    while type(above := parent(node)) in _UNCONDITIONAL and above:
        node = above
    return term.at(node)


@per_term
def _step_back(term: Term) -> tuple[list[Condition], Term | None]:
    """The place that runs before `term`, and what is tested between the two."""
    node, parent = term.node, term.parent
    earlier = _earlier(term.module, parent).get(node) if parent else None
    if type(earlier) in (ast.Assign, ast.AugAssign) and earlier:
        return [], term.at(earlier)
    if isinstance(earlier, ast.stmt):
        above = _looked_up(term, left_behind_by(earlier, partial(_exits, term)), Place.ABOVE)
        statement = term.at(earlier)
        return [*above, *_demanded_by(statement), *_checks_in(statement)], statement
    if isinstance(earlier, ast.match_case) and isinstance(parent, ast.Match):
        return _case(term, case_test(parent.subject, earlier), False), term.at(earlier)
    if parent is None or isinstance(parent, Definition | ast.Lambda):
        is_called = bool(term.frames) and term.frames[-1].scope is parent
        return [], term.caller if is_called else None
    around = [*_looked_up(term, entered(parent, node), Place.AROUND)]
    if isinstance(parent, ast.match_case):
        subject = vars(term.module.syntax.parent(parent))["subject"]
        around += _case(term, pattern_test(subject, parent.pattern), True)
    if isinstance(parent, ast.For) and node in parent.orelse:  # No `break` was taken.
        around += _checks_in(term.at(parent))
    is_item = bool(term.frames) and term.frames[-1].scope is parent
    return around, term.caller if is_item else term.at(parent)


@per_node
def _earlier(module: Module, parent: ast.AST) -> dict[ast.AST, ast.AST]:
    """For each statement or `case` of `parent`, the one before it."""
    blocks = (getattr(parent, field, ()) for field in ("body", "orelse", "finalbody", "cases"))
    pairs = (pair for block in blocks if isinstance(block, list) for pair in pairwise(block))
    return {later: earlier for earlier, later in pairs}


def _case(term: Term, test: ast.expr | None, holds: bool) -> list[Condition]:
    return [*_looked_up(term, split(test, holds, test), Place.AROUND)] if test else []


def _looked_up(term: Term, guards: Iterable[Guard], place: Place) -> Iterator[Condition]:
    pending = [(term.at(test), holds) for test, holds, _ in guards]
    for test, holds in pending:  # The list grows as flags are taken apart.
        found = source(test)
        if found != test and isinstance(found.node, ast.BoolOp | ast.UnaryOp) and not found.path:
            parts = split(found.node, holds, found.node)
            pending += [(found.at(each.test), each.holds) for each in parts]
        else:
            yield Condition(test, holds, place)


def _demanded_by(statement: Term) -> Iterator[Condition]:
    """What must hold for a procedure such as `check_rank(x)` to come to its end."""
    procedure = _procedure(statement)
    if procedure is None or not isinstance(function := procedure.node, ast.FunctionDef):
        return
    if not procedure.module.syntax.nodes_in(function, ast.Return, ast.Yield):
        for each in function.body:
            yield from _looked_up(procedure, left_behind_by(each), Place.ABOVE)


def _checks_in(statement: Term) -> Iterator[Condition]:
    """The tests in a statement, and in the procedures that it calls, that a path may go on from."""
    pending = [statement]
    for term in pending:  # The list grows as blocks are opened.
        ends = _exits if term.frames == statement.frames else ends_in_error
        match node := term.node:
            case ast.Assert(claim):
                yield Condition(term.at(claim), True, Place.NESTED)
            case ast.Expr(ast.Call() as call):
                yield Condition(term.at(call), None, Place.NESTED)
                if procedure := _procedure(term):
                    pending += map(procedure.at, ast.iter_child_nodes(procedure.node))
            case ast.If() | ast.Match():
                arms = [(test, body, ends(term, body)) for test, body, _ in branches(node)]
                staying = [body for _, body, leaves in arms if not leaves]
                pending += (term.at(each) for body in staying for each in body)
                for test, body, leaves in arms:
                    is_only_way = len(staying) == 1 and body is staying[0]
                    holds = False if leaves else is_only_way or None
                    yield from [Condition(term.at(test), holds, Place.NESTED)] if test else []
            case ast.For() | ast.While() | ast.With() | ast.Try():
                pending += map(term.at, node.body)
