"""Whether a function turns an initializer into its constant, and leaves other operands alone.

Its body is run on symbols, once for each kind of operand. Anything that is not understood fails.
"""

from __future__ import annotations

import ast
from enum import Enum, auto

from reviewer.api import Module, is_bound, operator

from ..._code import tested_types
from ._demands import CONSTANT_CLASSES

RESOLVER = "get_constant"
PARAMETERS = "params"


class Layout(Enum):
    """What the second argument must be. The value is for a message."""

    TABLE = "a dictionary"
    PAIR = "a pair of dictionaries"


class _Kind(Enum):
    CONSTANT = auto()
    ABSENT = auto()
    OTHER = auto()
    INPUT = auto()
    INITIALIZER = auto()


class _Value(Enum):
    OPERAND = auto()
    NAME = auto()
    PARAMS = auto()
    NODES = auto()
    TABLE = auto()
    ENTRY = auto()
    ORIGINAL = auto()
    ARRAY = auto()
    CONSTANT = auto()
    NONE = auto()


class _UnknownError(Exception):
    pass


_PARTS = {
    _Value.PARAMS: (_Value.NODES, _Value.TABLE),
    _Value.ENTRY: (_Value.ORIGINAL, _Value.ARRAY),
}
_VARIABLES = (_Kind.INPUT, _Kind.INITIALIZER)


def lookup_layout(module: Module, function: ast.FunctionDef) -> Layout | None:
    """The layout of the parameters that `function(operand, params)` looks up in, if it does."""
    layouts: set[Layout] = set()
    for kind in _Kind:
        run = _Run(module, function, kind)
        try:
            result = run.block(function.body)
        except _UnknownError:
            return None
        if result is not (_Value.CONSTANT if kind is _Kind.INITIALIZER else _Value.OPERAND):
            return None
        layouts |= run.layouts
    return layouts.pop() if len(layouts) == 1 else None


class _Run:
    def __init__(self, module: Module, function: ast.FunctionDef, kind: _Kind) -> None:
        self.layouts: set[Layout] = set()
        self._module, self._kind = module, kind
        names = (each.arg for each in [*function.args.posonlyargs, *function.args.args])
        self._variables = dict(zip(names, (_Value.OPERAND, _Value.PARAMS), strict=False))

    def block(self, statements: list[ast.stmt]) -> _Value | None:
        """What is returned, or None if the end is reached."""
        for statement in statements:
            match statement:
                case ast.Return(ast.expr() as value):
                    return self._value(value)
                case ast.If(test, body, orelse):
                    if result := self.block(body if self._holds(test) else orelse):
                        return result
                case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    self._assign(target, self._value(value))
                case ast.Expr(ast.Constant()) | ast.Pass():
                    pass
                case _:
                    raise _UnknownError
        return None

    def _assign(self, target: ast.expr, value: _Value) -> None:
        match target:
            case ast.Name(name):
                self._variables[name] = value
            case ast.Tuple([first, second]):
                self._assign(first, self._part(value, 0))
                self._assign(second, self._part(value, 1))
            case ast.Subscript(table, key) if value is _Value.CONSTANT:
                if (self._value(table), self._value(key)) != (_Value.NODES, _Value.NAME):
                    raise _UnknownError
            case _:
                raise _UnknownError

    def _value(self, expression: ast.expr) -> _Value:
        match expression:
            case ast.Name(name) if name in self._variables:
                return self._variables[name]
            case ast.IfExp(test, body, orelse):
                return self._value(body if self._holds(test) else orelse)
            case ast.Attribute(owner, "name" | "name_hint") if self._kind in _VARIABLES:
                if self._value(owner) is _Value.OPERAND:
                    return _Value.NAME
            case ast.Subscript(whole, ast.Constant(int(index))) if index in (0, 1):
                return self._part(self._value(whole), index)
            case ast.Subscript(table, key) if self._has(table, key):
                return _Value.ENTRY
            case ast.Call(ast.Attribute(table, "get"), [key], []):
                return _Value.ENTRY if self._has(table, key) else _Value.NONE
            case ast.Call(callee, [value], []) if self._is_const(expression, callee):
                if self._value(value) in (_Value.ENTRY, _Value.ARRAY):
                    return _Value.CONSTANT
        raise _UnknownError

    def _part(self, pair: _Value, index: int) -> _Value:
        if pair not in _PARTS:
            raise _UnknownError
        if pair is _Value.PARAMS:
            self.layouts.add(Layout.PAIR)
        return _PARTS[pair][index]

    def _has(self, table: ast.expr, key: ast.expr) -> bool:
        looked_in = self._value(table)
        if self._value(key) is not _Value.NAME or looked_in not in (_Value.PARAMS, _Value.TABLE):
            raise _UnknownError
        if looked_in is _Value.PARAMS:
            self.layouts.add(Layout.TABLE)
        return self._kind is _Kind.INITIALIZER

    def _holds(self, test: ast.expr) -> bool:
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                return not self._holds(inner)
            case ast.BoolOp(how, parts):
                return (all if isinstance(how, ast.And) else any)(map(self._holds, parts))
            case ast.Compare(key, [ast.In() | ast.NotIn() as test_for], [table]):
                return self._has(table, key) == isinstance(test_for, ast.In)
            case ast.Compare(left, [ast.Is() | ast.IsNot() as test_for], [ast.Constant(None)]):
                return self._is_none(self._value(left)) == isinstance(test_for, ast.Is)
        tested = tested_types(test)
        if tested and self._value(tested[0]) is _Value.OPERAND and self._are_bound(test):
            if tested[1] == {"Var"}:
                return self._kind in _VARIABLES
            if tested[1] <= CONSTANT_CLASSES:
                return self._kind is _Kind.CONSTANT
        raise _UnknownError

    def _is_none(self, value: _Value) -> bool:
        if value is _Value.OPERAND:
            return self._kind is _Kind.ABSENT
        return value is _Value.NONE

    def _is_const(self, call: ast.Call, callee: ast.expr) -> bool:
        found = operator(self._module, call)
        return bool(found and found.name == "const" and self._are_bound(callee))

    def _are_bound(self, expression: ast.expr) -> bool:
        names = (each for each in ast.walk(expression) if isinstance(each, ast.Name))
        return all(is_bound(self._module, each.id, each) for each in names)
