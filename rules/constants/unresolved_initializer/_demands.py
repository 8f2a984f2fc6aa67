"""What a converter does with an operand that is a `relax.Var` where it hopes for a constant."""

import ast
from collections.abc import Iterator
from enum import Enum
from itertools import dropwhile

from reviewer.analysis.conditions import Place, conditions, ends_in_error, is_handled
from reviewer.analysis.consumers import Use, onward
from reviewer.analysis.guards import branches
from reviewer.analysis.names import source_order
from reviewer.analysis.sources import literal
from reviewer.analysis.terms import Found, Term, transitive
from reviewer.api import Module, always_raises, reaching, walk_scope
from reviewer.converters.kinds import Kind
from reviewer.converters.narrowing import Verdict, holds_subject, is_ruled_out, verdict
from reviewer.converters.values import uses

from .._computed import Computed

CONSTANT_CLASSES = frozenset({"Constant", "GenericConst"})
LEAVES = ast.Return | ast.Break | ast.Continue | ast.Yield | ast.YieldFrom


class Outcome(Enum):
    """The value ends the sentence "A model..."."""

    REFUSED = "is refused"
    REFUSED_BY_HELPER = "is refused by a helper"
    CRASHES = "crashes the converter"
    MAY_CRASH = "can crash the converter"
    DEFAULTED = "silently gets the default in its place"


@transitive
def decisions(test: Term) -> Iterator[Term | Found]:
    """The `if`s, asserts and `case`s that a test, or a pattern, has a part in."""
    for each in onward(test):
        if isinstance(each, Term):
            yield each
        elif isinstance(user := each.user, ast.If | ast.Assert | ast.match_case):
            yield Found(each.term.at(user))
        elif isinstance(user, ast.UnaryOp | ast.BoolOp | ast.Call | ast.MatchOr):
            yield each.term.at(user)


def outcome(decision: Term, case: Computed) -> Outcome | None:
    """What follows when a variable gets to this decision. None if it may be fine."""
    if is_handled(decision) or is_ruled_out(decision, case):
        return None
    if isinstance(node := decision.node, ast.Assert):
        return Outcome.REFUSED if verdict(decision.at(node.test), case) is Verdict.FALSE else None
    statement = decision.module.syntax.statement(node)
    assert isinstance(statement, ast.If | ast.Match)
    for test, taken, _ in dropwhile(lambda each: each.owner is not node, branches(statement)):
        truth = verdict(decision.at(test), case) if test else Verdict.TRUE
        if truth is Verdict.FALSE:
            continue
        if truth is not Verdict.TRUE:
            return None
        if not taken:
            return _after_falling_through(decision.at(statement), case)
        if ends_in_error(decision, taken):
            return Outcome.REFUSED if always_raises(taken) else Outcome.REFUSED_BY_HELPER
        return Outcome.DEFAULTED if _sets_default(decision.at(statement), taken, case) else None
    return None


def _sets_default(statement: Term, taken: list[ast.stmt], case: Computed) -> bool:
    """Whether all that the branch does is to put a number in the operand's variable."""
    match taken:
        case [
            ast.Assign([ast.Name(name)], value)
            | ast.AnnAssign(ast.Name(name), _, ast.expr() as value)
        ]:
            reads = (each for each in walk_scope(statement.node) if getattr(each, "id", "") == name)
            is_operand = any(holds_subject(statement.at(e), case) is Verdict.TRUE for e in reads)
            return is_operand and isinstance(literal(statement.at(value)), int | float)
    return False


def _after_falling_through(test: Term, case: Computed) -> Outcome | None:
    module, statement = test.module, test.module.syntax.statement(test.node)
    block = module.syntax.block(statement)
    rest = block[block.index(statement) + 1 :]
    if always_raises(rest[:1]) or always_raises(rest):
        return Outcome.REFUSED
    if ends_in_error(test, rest):
        return Outcome.REFUSED_BY_HELPER
    if case.subject == (Kind.OPERAND, None):  # Later code may read another one.
        return None
    names = (e for e in walk_scope(*rest) if isinstance(e, ast.Name) and type(e.ctx) is ast.Load)
    reads = (each for each in names if holds_subject(test.at(each), case) is Verdict.TRUE)
    measured = [each for each in reads if any(_measures(use, case) for use in uses(test.at(each)))]
    if not measured:
        return None
    first = min(measured, key=source_order)
    top = next(each for each in rest if each in module.syntax.ancestors(first))
    between = list(walk_scope(*rest[: rest.index(top)]))
    function = module.syntax.function(statement)
    may_escape = any(isinstance(each, LEAVES) for each in between) or any(
        each.node in between or module.syntax.function(each.node) is not function
        for each in reaching(module, first)
    )
    is_direct = _measures(Use(test.at(first)), case) and module.syntax.statement(first) is top
    is_sure = is_direct and not may_escape and not _may_be_skipped(module, first)
    return Outcome.CRASHES if is_sure else Outcome.MAY_CRASH


def _may_be_skipped(module: Module, read: ast.Name) -> bool:
    """Whether the statement can run without applying the built-in function to `read`."""
    child: ast.AST = read
    for parent in module.syntax.ancestors(read):
        match parent:
            case ast.Call(ast.Name(name)) if child is read and module.names.bindings(name, read):
                return True
            case ast.Assert(_, message) if child is message:
                return True
            case ast.Compare(_, _, [_, *later]) if child in later:
                return True
            case ast.stmt():
                break
        child = parent
    return module.names.scope(read) is not module.syntax.function(read)


def _measures(use: Use, case: Computed) -> bool:
    """Whether the operand is used as a Python value, whatever its class."""
    match use.user:
        case ast.Call(ast.Name("len" | "int" | "float")) if not use.term.path:
            return not any(
                place is Place.AROUND or verdict(test, case) in (Verdict.TRUE, Verdict.FALSE)
                for test, _, place in conditions(use.term)
                if place is not Place.NESTED
            )
    return False
