"""What must be true for a piece of code to run, and what catches it when it raises."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from reviewer.analysis.module import Module, per_node
from reviewer.analysis.patterns import case_test
from reviewer.analysis.syntax import Definition, last_name, past_ifs, walk_statements

_Jump = ast.Continue | ast.Break
_Exit = ast.Return | ast.Raise | _Jump
_Loop = ast.For | ast.AsyncFor | ast.While
_CATCHERS = (ast.With, ast.Try, getattr(ast, "TryStar", ast.Try))
_SWALLOWERS = {"suppress", "raises", "assertRaises", "assertRaisesRegex"}


class Guard(NamedTuple):
    """`test` was found to be `holds` on the way here. `owner` is the `if`, assert, etc."""

    test: ast.expr
    holds: bool
    owner: ast.AST


class Branch(NamedTuple):
    """`test` is None for the `else`. `owner` is an `if`, a `case` or the `match`."""

    test: ast.expr | None
    body: list[ast.stmt]
    owner: ast.AST


def guards(module: Module, node: ast.AST, *, earlier_exits: bool = True) -> Iterator[Guard]:
    """The conditions that `node` runs under within its function, the innermost first.

    `not`, and an `and` or `or` that settles each of its parts, are taken apart. With
    `earlier_exits`, asserts and `if ...: return` above the node count too. A variable may have
    been assigned to since it was tested.
    """
    child = node
    for parent in module.syntax.ancestors(node):
        if earlier_exits and isinstance(child, ast.stmt):
            yield from _left_above(module, child)
        if isinstance(parent, Definition | ast.Lambda):
            return
        yield from entered(parent, child)
        child = parent


def entered(parent: ast.AST, child: ast.AST) -> Iterator[Guard]:
    """What must hold for `parent` to run `child`, apart from the pattern of a `case`."""
    for test, holds in _conditions(parent, child):
        yield from split(test, holds, parent)


def branches(statement: ast.If | ast.Match) -> Iterator[Branch]:
    """The arms of an `if` and its `elif`s, or of a `match`. The last is `else`, even if empty."""
    if isinstance(statement, ast.Match):
        for case in statement.cases:
            test = case_test(statement.subject, case)
            yield Branch(test, case.body, case)
            if test is None:
                return
        yield Branch(None, [], statement)
        return
    while True:  # Not recursion, because `elif` nests.
        yield Branch(statement.test, statement.body, statement)
        match statement.orelse:
            case [ast.If() as statement]:
                continue
        yield Branch(None, statement.orelse, statement)
        return


def handlers(module: Module, node: ast.AST) -> Iterator[ast.ExceptHandler]:
    """The handlers in its function that see what `node` raises, in the order they are tried."""
    child = node
    for parent in past_ifs(module.syntax, node):
        if isinstance(parent, Definition | ast.Lambda):
            return
        if child in _tried(parent):
            yield from vars(parent)["handlers"]
        child = parent


def is_caught(module: Module, node: ast.AST, *errors: type[BaseException]) -> bool:
    """Whether code around `node`, in its function, may catch one of these built-in errors.

    With no `errors`, catching anything counts. Both `except` and a `with` such as
    `contextlib.suppress` catch, whatever they do next, and so may a variable's unknown classes.
    """
    if not module.syntax.enclosing(node, *_CATCHERS):
        return False
    caught = {name for handler in handlers(module, node) for name in caught_names(handler)}
    caught.update(map(last_name, _suppressed(module, node)))
    if not errors:
        return bool(caught)
    bases = {base.__name__ for error in errors for base in error.__mro__}
    # A name in one case, such as `IGNORED` or `errors`, is a variable's and not a class's.
    return any(not name or name in bases or name.isupper() or name.islower() for name in caught)


def caught_names(handler: ast.ExceptHandler) -> set[str | None]:
    """The class names that a handler lists, with None for one that is computed."""
    if handler.type is None:
        return {"BaseException"}
    listed = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return set(map(last_name, listed))


def always_exits(block: Sequence[ast.stmt]) -> bool:
    """Whether every path through `block` ends in return, raise, continue or break."""
    return all(isinstance(end, _Exit) or _is_failure(end) for end in endings(block))


def always_raises(block: Sequence[ast.stmt]) -> bool:
    """Whether every path through `block` ends by raising."""
    return all(isinstance(end, ast.Raise) or _is_failure(end) for end in endings(block))


def endings(block: Sequence[ast.stmt]) -> Iterator[ast.stmt | None]:
    """The last statement of each path through the branches and `with`s of `block`."""
    pending = [block]
    while pending:
        statements = pending.pop()
        last = statements[-1] if statements else None
        for statement in statements[:-1]:
            if type(statement) is not ast.Assign:
                yield from _early_exits(statement)
        if isinstance(last, ast.If | ast.Match):
            pending += (each.body for each in branches(last))
        elif isinstance(last, ast.With | ast.AsyncWith) and not swallows(last):
            pending.append(last.body)
        else:
            yield last


def _early_exits(statement: ast.stmt) -> Iterator[ast.stmt]:
    """Each return, break or continue in `statement` that leaves it."""
    inner = list(walk_statements(statement))
    in_loops = {e for loop in inner if isinstance(loop, _Loop) for e in walk_statements(*loop.body)}
    for node in inner:
        if isinstance(node, ast.Return) or (isinstance(node, _Jump) and node not in in_loops):
            yield node


def swallows(block: ast.With | ast.AsyncWith) -> bool:
    """Whether an error may end the block, and the code after it still run."""
    managers = (getattr(item.context_expr, "func", item.context_expr) for item in block.items)
    return any(last_name(each) in _SWALLOWERS for each in managers)


def _suppressed(module: Module, node: ast.AST) -> Iterator[ast.expr]:
    """The classes that are given to each `with suppress(...)`, or the like, around `node`."""
    child = node
    for parent in past_ifs(module.syntax, node):
        if isinstance(parent, Definition | ast.Lambda):
            return
        if isinstance(parent, ast.With) and child in parent.body:
            managers = {item.context_expr for item in parent.items}
            for call in module.names.calls(*_SWALLOWERS):
                if call in managers:
                    yield from (each for each in call.args if not isinstance(each, ast.Constant))
        child = parent


def _tried(node: ast.AST) -> list[ast.stmt]:
    """The body of a `try`. Python 3.10 has no name for the kind with `except*`."""
    return vars(node)["body"] if hasattr(node, "handlers") else []


def _is_failure(statement: ast.stmt | None) -> bool:
    match statement:
        case ast.Assert(test=ast.Constant(value=value)):
            return not value
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), name))):
            return (owner, name) in {("sys", "exit"), ("pytest", "fail"), ("pytest", "skip")}
    return False


def _left_above(module: Module, statement: ast.stmt) -> Iterator[Guard]:
    """What the earlier statements of its block have settled, the nearest first."""
    block = module.syntax.block(statement)
    exits = _exits_in_block(module, block[0])
    for _, left in reversed(exits[: bisect_left(exits, (block.index(statement),))]):
        yield from left


@per_node
def _exits_in_block(module: Module, first: ast.stmt) -> list[tuple[int, list[Guard]]]:
    """The position of each assert and early exit, and what it settles."""
    above = enumerate(module.syntax.block(first)[:-1])
    tests = ((index, each) for index, each in above if isinstance(each, ast.Assert | ast.If))
    return [(index, left) for index, each in tests if (left := [*left_behind_by(each)])]


def left_behind_by(
    statement: ast.stmt, exits: Callable[[Sequence[ast.stmt]], bool] = always_exits
) -> Iterator[Guard]:
    """What must hold for the code after `statement` to run."""
    if isinstance(statement, ast.Assert):
        yield from split(statement.test, True, statement)
    elif isinstance(statement, ast.While):
        if not any(isinstance(each, ast.Break) for each in walk_statements(*statement.body)):
            yield from split(statement.test, False, statement)
    elif isinstance(statement, ast.If | ast.Match):
        arms = list(branches(statement))
        for index, (test, body, owner) in enumerate(arms):
            if test and exits(body):
                yield from split(test, False, owner)
                continue
            if test and all(exits(each.body) for each in arms[index + 1 :]):
                yield from split(test, True, owner)
            return


def _conditions(parent: ast.AST, child: ast.AST) -> list[tuple[ast.expr, bool]]:
    match parent:
        case ast.If(test, body) if child is not test:
            return [(test, child in body)]
        case ast.While(test, body) if child in body:
            return [(test, True)]
        case ast.match_case(_, ast.expr() as test, body) if child in body:
            return [(test, True)]
        case ast.IfExp(test, body) if child is not test:
            return [(test, child is body)]
        case ast.BoolOp(operator, values) if isinstance(child, ast.expr):
            return [(each, isinstance(operator, ast.And)) for each in values[: values.index(child)]]
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            if isinstance(child, ast.expr):
                return [(test, True) for loop in parent.generators for test in loop.ifs]
    return []


def split(test: ast.expr, holds: bool, owner: ast.AST) -> Iterator[Guard]:
    """Takes apart `not`, and an `and` or `or` that settles each of its parts."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        yield from split(test.operand, not holds, owner)
    elif isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) == holds:
        for part in test.values:
            yield from split(part, holds, owner)
    else:
        yield Guard(test, holds, owner)
