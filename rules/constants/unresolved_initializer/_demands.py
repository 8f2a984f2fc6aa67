"""What a converter does with an operand that is a `relax.Var` where it hopes for a constant."""

from __future__ import annotations

import ast
from enum import Enum

from reviewer.api import (
    Module,
    always_raises,
    guards,
    is_caught,
    reaching,
    uses,
    walk_scope,
)

from ..._code import same_code, tested_types

CONSTANT_CLASSES = frozenset({"Constant", "GenericConst"})
LEAVES = ast.Return | ast.Break | ast.Continue | ast.Yield | ast.YieldFrom
_NOT_VARIABLES = CONSTANT_CLASSES | {
    *("PrimValue", "ShapeExpr", "Tuple", "NoneType", "ndarray"),
    *("float", "int", "list", "tuple"),
}


class Outcome(Enum):
    """The value ends the sentence "A model..."."""

    REFUSED = "is refused"
    CRASHES = "crashes the converter"
    MAY_CRASH = "can crash the converter"
    DEFAULTED = "silently gets the default in its place"


def outcome(module: Module, test: ast.Call) -> Outcome | None:
    """What follows when the subject of this `isinstance` is a variable. None if it may be fine."""
    subject, statement = test.args[0], module.syntax.statement(test)
    has_gone_elsewhere = (
        _truth(each, subject) is (not holds) for each, holds, _ in guards(module, statement)
    )
    if is_caught(module, test) or any(has_gone_elsewhere):
        return None
    if isinstance(statement, ast.Assert):
        return Outcome.REFUSED if _truth(statement.test, subject) is False else None
    if not isinstance(statement, ast.If):
        return None
    taken = _branch_taken(statement, subject)
    if taken is None:
        return None
    if not taken:
        return _after_falling_through(module, statement, subject)
    if always_raises(taken):
        return Outcome.REFUSED
    match taken:
        case [ast.Assign([target], ast.Constant(int() | float()))] if same_code(target, subject):
            return Outcome.DEFAULTED
    return None


def is_certain(module: Module, test: ast.Call) -> bool:
    """Whether no comprehension around the test can pass a variable over."""
    subject = test.args[0]
    for around in module.syntax.ancestors(test):
        for loop in getattr(around, "generators", ()):
            items = loop.iter.elts if isinstance(loop.iter, ast.List | ast.Tuple) else []
            is_filled = any(not isinstance(each, ast.Starred) for each in items)
            if not is_filled or not all(_truth(each, subject) for each in loop.ifs):
                return False
    return True


def _branch_taken(statement: ast.If, subject: ast.expr) -> list[ast.stmt] | None:
    while (truth := _truth(statement.test, subject)) is False:
        match statement.orelse:
            case [ast.If() as statement]:
                continue
        return statement.orelse
    return statement.body if truth else None


def _truth(test: ast.expr, subject: ast.expr) -> bool | None:
    """The value of `test` when `subject` is a variable, if that settles it."""
    match test:
        case ast.UnaryOp(ast.Not(), inner):
            return None if (truth := _truth(inner, subject)) is None else not truth
        case ast.BoolOp(operator, parts):
            decisive = isinstance(operator, ast.Or)
            truths = {_truth(each, subject) for each in parts}
            return decisive if decisive in truths else None if None in truths else not decisive
        case ast.Compare(left, [ast.Is() | ast.IsNot() as how], [ast.Constant(None)]):
            return isinstance(how, ast.IsNot) if same_code(left, subject) else None
        case ast.Call(ast.Name("all"), [ast.ListComp(each) | ast.GeneratorExp(each)]):
            return False if _truth(each, subject) is False else None
        case ast.Call(ast.Name("any"), [ast.ListComp(each) | ast.GeneratorExp(each)]):
            return _truth(each, subject) or None
    tested = tested_types(test)
    if tested is None or not same_code(tested[0], subject):
        return None
    return False if tested[1] <= _NOT_VARIABLES else bool(tested[1] & {"Var", "Expr"}) or None


def _after_falling_through(module: Module, test: ast.If, subject: ast.expr) -> Outcome | None:
    block = module.syntax.block(test)
    rest = block[block.index(test) + 1 :]
    if rest and isinstance(rest[0], ast.Raise):
        return Outcome.REFUSED
    if not isinstance(subject, ast.Name):
        return None
    targets = (each.node for each in reaching(module, subject))
    reads = (read for each in targets if isinstance(each, ast.Name) for read in uses(module, each))
    later = (read for read in reads if module.syntax.statement(read) in rest)
    measured = [read for read in later if _is_measured(module, read)]
    if not measured:
        return None
    first = min(measured, key=lambda read: (read.lineno, read.col_offset))
    between = list(walk_scope(*rest[: rest.index(module.syntax.statement(first))]))
    function = module.syntax.function(test)
    may_escape = any(isinstance(each, LEAVES) for each in between) or any(
        each.node in between or module.syntax.function(each.node) is not function
        for each in reaching(module, first)
    )
    return Outcome.MAY_CRASH if may_escape or _may_be_skipped(module, first) else Outcome.CRASHES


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


def _is_measured(module: Module, read: ast.Name) -> bool:
    """Whether `read` is used as a Python value, whatever its class."""
    match module.syntax.parent(read):
        case ast.Call(ast.Name("len" | "int" | "float")):
            tests = (each.test for each in guards(module, read))
            return all(_truth(each, read) is None for each in tests) and not any(
                guards(module, read, earlier_exits=False)
            )
    return False
