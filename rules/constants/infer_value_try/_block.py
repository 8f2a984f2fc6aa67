"""Splits a `try` into the inference, the code that uses its value, and the fallback."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reviewer.analysis.terms import Term
from reviewer.api import Module, NoFix, last_name, only_value

from ..._code import names_in, package_of, same_code
from .._inference import Inferrer, inference_calls, to_numpy
from .._origin import is_settled
from ._effects import runs_first
from ._handler import handler_risks, uses_exception
from ._objects import may_be_none
from ._raising import cannot_raise, is_harmless, raises_anyway, starts_with
from ._variables import lists_its_variables, stores_in

_LIBRARIES = ("builtins", "math", "numpy", "tvm")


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

    @property
    def is_in_object(self) -> bool:
        """Whether the target is in an object. A callback cannot assign to a variable."""
        return self.kind is ast.Expr or isinstance(self.target, ast.Attribute | ast.Subscript)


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
        """The changes in behaviour that every rewrite of the block would bring."""
        module = self.module
        yield from handler_risks(module, self.handler)
        if not all(is_harmless(module, statement) for statement in self.leading):
            yield "An error above the inference no longer leads to the fallback."
        is_direct = runs_first(self.call, self.body[0])
        if is_direct and not starts_with(module, self.body[0], self.call):
            yield "The inference now runs before the code to its left, which may raise."
        if not is_settled(module, self.call.func):
            yield f"`{ast.unparse(self.call.func)}` may be unbound here, or another function."
        for value in filter(None, (self.operand, self.parameters, self.mod)):
            if not (cannot_raise(module, value) or raises_anyway(module, value, self.node)):
                yield f"An error in `{ast.unparse(value)}` itself no longer leads to the fallback."
        if self.parameters and may_be_none(Term(module, self.parameters)):
            yield f"`{ast.unparse(self.parameters)}` may be None, which the helper turns into {{}}."
        if lists_its_variables(module, module.names.scope(self.node)):
            yield "The function looks at its own variables, and the fix changes which it has."

    @property
    def conversion(self) -> str | None:
        """The name of the method that turns the inferred NDArray into a NumPy array."""
        names = names_in(*self.body)
        holders = (each for each in names if only_value(self.module, each) is self.call)
        calls = filter(None, (to_numpy(self.module, n) for n in (self.call, *holders, *names)))
        return next((last_name(each.func) for each in calls), None)

    def changes_only_its_value(self) -> bool:
        """Whether the code after the inference can reach no object but the inferred array."""
        module, own = self.module, set(ast.walk(self.call))
        sinks = filter(None, map(sink_of, endings(self.body)))
        own.update(*(ast.walk(each.target) for each in sinks if each.target))
        temporaries = {each.id for each in stores_in(module, self.body)}
        others = (e for e in names_in(*self.body) if e not in own and e.id not in temporaries)
        return all(package_of(module, each) in _LIBRARIES for each in others)

    def numpy_call(self, array: ast.AST) -> ast.Call:
        if converted := to_numpy(self.module, array):
            return converted
        raise NoFix("It keeps the NDArray itself, and the helper hands over a NumPy array.")


def read_block(module: Module, node: ast.Try, call: ast.Call, inferrer: Inferrer) -> Block:
    if len(node.handlers) > 1 or node.finalbody or type(node) is not ast.Try:
        raise NoFix("The helper has one fallback, and no `finally` or `except*`.")
    if uses_exception(module, node.handlers[0]):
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

    given = inferrer.passed(call)
    operand, values, mod = given
    if not (operand and values) or sum(map(bool, given)) != len(call.args) + len(call.keywords):
        raise NoFix("The helper cannot pass on these arguments.")
    if isinstance(mod, ast.Constant) and mod.value is None and inferrer.takes_mod(call):
        mod = None
    parameters = None if is_empty(values) else values
    return Block(module, node, call, operand, parameters, mod, node.body[:index], node.body[index:])


def is_empty(values: ast.expr | None) -> bool:
    return isinstance(values, ast.Dict) and not values.keys
