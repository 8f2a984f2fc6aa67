"""Reads a `try` as an inference, what is made of its value, and a fallback."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reviewer.api import Module, NoFix, argument, caught_names, last_name

from .._code import names_in, same_code
from ._calls import inference_calls, to_numpy
from ._effects import cannot_raise, is_declared_field, is_harmless, raises_anyway

_EXCEPTION_READERS = ("exception", "exc_info", "format_exc", "print_exc")


class Sink(NamedTuple):
    """Where a statement puts `value`: in `target`, at the end of the list `target`, or returned."""

    kind: type[ast.stmt]
    target: ast.expr | None
    value: ast.expr

    def is_like(self, other: Sink | None) -> bool:
        if other is None or self.kind is not other.kind:
            return False
        return self.target is None or same_code(self.target, other.target)

    @property
    def variable(self) -> str | None:
        is_variable = self.kind is ast.Assign and isinstance(self.target, ast.Name)
        return last_name(self.target) if self.target and is_variable else None


def sink_of(statement: ast.stmt) -> Sink | None:
    match statement:
        case ast.Assign([target], value):
            return Sink(ast.Assign, target, value)
        case ast.Return(ast.expr() as value):
            return Sink(ast.Return, None, value)
        case ast.Expr(ast.Call(ast.Attribute(owner, "append"), [value], [])):
            return None if isinstance(value, ast.Starred) else Sink(ast.Expr, owner, value)
    return None


def endings(statements: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """The last statement of each branch."""
    last = statements[-1]
    if isinstance(last, ast.If) and last.orelse:
        yield from endings(last.body)
        yield from endings(last.orelse)
    else:
        yield last


@dataclass(frozen=True)
class Block:
    """`body` starts with the statement that infers, and `leading` is what stands above it."""

    module: Module
    node: ast.Try
    call: ast.Call
    operand: ast.expr
    parameters: ast.expr | None
    mod: ast.expr | None
    leading: Sequence[ast.stmt]
    body: Sequence[ast.stmt]

    @property
    def handler(self) -> ast.ExceptHandler:
        return self.node.handlers[0]

    @property
    def fallback(self) -> Sequence[ast.stmt]:
        return [each for each in self.handler.body if not isinstance(each, ast.Pass)]

    def risks(self) -> Iterator[str]:
        """What changes whichever way the block is rewritten."""
        caught = caught_names(self.handler)
        if "BaseException" in caught:
            yield "KeyboardInterrupt and SystemExit no longer lead to the fallback."
        elif "Exception" not in caught:
            yield "The helper falls back on every exception, and this handler catches only some."
        if not all(is_harmless(self.module, statement) for statement in self.leading):
            yield "An error above the inference no longer leads to the fallback."
        for value in filter(None, (self.operand, self.parameters, self.mod)):
            if not (
                cannot_raise(self.module, value)
                or raises_anyway(self.module, value, self.node)
                or is_declared_field(self.module, value, self.node)
            ):
                yield f"An error in `{ast.unparse(value)}` itself no longer leads to the fallback."

    def numpy_call(self, array: ast.AST) -> ast.Call:
        if converted := to_numpy(self.module, array):
            return converted
        raise NoFix("It keeps the NDArray itself, and the helper hands over a NumPy array.")


def read_block(module: Module, node: ast.Try, call: ast.Call, parameters: Sequence[str]) -> Block:
    """`parameters` are the names of the first three that the inferring function takes."""
    if len(node.handlers) > 1 or node.finalbody:
        raise NoFix("The helper has one fallback, and no `finally`.")
    if _uses_exception(node.handlers[0]):
        raise NoFix("The handler uses the exception, which the helper does not hand over.")
    if isinstance(module.names.scope(node), ast.ClassDef):
        raise NoFix("A callback could not see the names of the class around it.")
    protected = {each for statement in node.body for each in ast.walk(statement)}
    if sum(each in protected for each in inference_calls(module)) > 1:
        raise NoFix("It infers several values, and the helper takes one.")
    statement = module.syntax.statement(call)
    index = node.body.index(statement) if statement in node.body else None
    if index is None or not all(isinstance(each, ast.Assign) for each in node.body[:index]):
        raise NoFix("The inference is not the first thing that the `try` does.")

    operand, values, mod = given = [argument(call, *each) for each in enumerate(parameters)]
    if not (operand and values) or sum(map(bool, given)) != len(call.args) + len(call.keywords):
        raise NoFix("The helper cannot pass on these arguments.")
    has_values = not (isinstance(values, ast.Dict) and not values.keys)
    has_mod = not (isinstance(mod, ast.Constant) and mod.value is None)
    leading, body = node.body[:index], node.body[index:]
    return Block(
        module,
        node,
        call,
        operand,
        values if has_values else None,
        mod if has_mod else None,
        leading,
        body,
    )


def _uses_exception(handler: ast.ExceptHandler) -> bool:
    return any(each.id == handler.name for each in names_in(*handler.body)) or any(
        isinstance(each, ast.Raise)
        or last_name(each) in _EXCEPTION_READERS
        or (isinstance(each, ast.keyword) and each.arg == "exc_info")
        for each in ast.walk(handler)
    )
