"""Runs a small function on symbols, to prove that it does what a fix expects of it."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Sequence

NOT_RETURNED = object()


class UnknownCodeError(Exception):
    """The function has code here whose effect cannot be told."""

    def __init__(self, node: ast.stmt | ast.expr) -> None:
        self.line = node.lineno


class Run(ABC):
    """One call. It knows variables, branches and returns, and a subclass adds the rest.

    A value is a constant, a tuple of values, or one of the subclass's symbols.
    """

    def __init__(self, variables: dict[str | None, object]) -> None:
        self.variables = variables

    def block(self, statements: Sequence[ast.stmt]) -> object:
        """What the statements return, or NOT_RETURNED."""
        results = (self.statement(each) for each in statements)
        return next((each for each in results if each is not NOT_RETURNED), NOT_RETURNED)

    def statement(self, statement: ast.stmt) -> object:
        match statement:
            case ast.Pass() | ast.Expr(ast.Constant()):
                return NOT_RETURNED
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.value(value))
                return NOT_RETURNED
            case ast.Return(value):
                return value and self.value(value)
            case ast.If(test, body, orelse):
                return self.block(body if self.holds(test) else orelse)
        raise UnknownCodeError(statement)

    def assign(self, target: ast.expr, value: object) -> None:
        if not isinstance(target, ast.Name):
            raise UnknownCodeError(target)
        self.variables[target.id] = value

    def value(self, node: ast.expr) -> object:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name) if name in self.variables:
                return self.variables[name]
            case ast.Tuple(items):
                return tuple(map(self.value, items))
            case ast.IfExp(test, body, orelse):
                return self.value(body if self.holds(test) else orelse)
            case ast.BoolOp(operator, [*leading, last]):
                for each in leading:
                    found = self.value(each)
                    if self.is_true(found, each) == isinstance(operator, ast.Or):
                        return found
                return self.value(last)
            case ast.UnaryOp(ast.Not(), operand):
                return not self.holds(operand)
            case ast.Compare(left, [ast.Is() | ast.IsNot() as test], [ast.Constant(None)]):
                return self.is_none(self.value(left), node) == isinstance(test, ast.Is)
        raise UnknownCodeError(node)

    def holds(self, test: ast.expr) -> bool:
        return self.is_true(self.value(test), test)

    def is_true(self, value: object, at: ast.expr) -> bool:
        if value not in (True, False, None):
            raise UnknownCodeError(at)
        return bool(value)

    @abstractmethod
    def is_none(self, value: object, at: ast.expr) -> bool: ...
