"""Whether a function turns an initializer into its constant, and leaves other operands alone.

Its body is run on symbols, once for each kind of operand. Anything that is not understood fails.
"""

from __future__ import annotations

import ast
from enum import Enum, auto

from reviewer.analysis.conditions import tested_classes
from reviewer.analysis.terms import Term
from reviewer.api import Module, is_bound, operator

from ..._code import names_in
from .._symbolic import Run, UnknownCodeError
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


_PARTS: dict[object, tuple[_Value, _Value]] = {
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
        except UnknownCodeError:
            return None
        if result is not (_Value.CONSTANT if kind is _Kind.INITIALIZER else _Value.OPERAND):
            return None
        layouts |= run.layouts
    return layouts.pop() if len(layouts) == 1 else None


class _Run(Run):
    """One call of the function, with an operand of this kind."""

    def __init__(self, module: Module, function: ast.FunctionDef, kind: _Kind) -> None:
        names = (each.arg for each in [*function.args.posonlyargs, *function.args.args])
        super().__init__(dict(zip(names, (_Value.OPERAND, _Value.PARAMS), strict=False)))
        self.layouts: set[Layout] = set()
        self._module, self._kind = module, kind

    def assign(self, target: ast.expr, value: object) -> None:
        match target:
            case ast.Tuple([first, second]) if value in _PARTS:
                self.assign(first, self._part(value, 0))
                self.assign(second, self._part(value, 1))
            case ast.Subscript(table, key) if value is _Value.CONSTANT:
                if (self.value(table), self.value(key)) != (_Value.NODES, _Value.NAME):
                    raise UnknownCodeError(target)
            case _:
                super().assign(target, value)

    def value(self, node: ast.expr) -> object:
        match node:
            case ast.Attribute(owner, "name" | "name_hint") if self._kind in _VARIABLES:
                if self.value(owner) is _Value.OPERAND:
                    return _Value.NAME
            case ast.Subscript(whole, ast.Constant(int(index))) if index in (0, 1):
                if (pair := self.value(whole)) in _PARTS:
                    return self._part(pair, index)
            case ast.Subscript(table, key) if self._has(table, key):
                return _Value.ENTRY
            case ast.Compare(key, [ast.In() | ast.NotIn() as test], [table]):
                return self._has(table, key) == isinstance(test, ast.In)
            case ast.Call(ast.Attribute(table, "get"), [key], []):
                return _Value.ENTRY if self._has(table, key) else None
            case ast.Call(ast.Name("isinstance"), [subject, classes], []):
                if self.value(subject) is _Value.OPERAND and self._can_be_read(classes):
                    return self._is_instance(node)
            case ast.Call(callee, [value], []) if self._is_const(node, callee):
                if self.value(value) in (_Value.ENTRY, _Value.ARRAY):
                    return _Value.CONSTANT
        return super().value(node)

    def is_none(self, value: object, at: ast.expr) -> bool:
        return self._kind is _Kind.ABSENT if value is _Value.OPERAND else value is None

    def _part(self, pair: object, index: int) -> _Value:
        if pair is _Value.PARAMS:
            self.layouts.add(Layout.PAIR)
        return _PARTS[pair][index]

    def _has(self, table: ast.expr, key: ast.expr) -> bool:
        looked_in = self.value(table)
        if self.value(key) is not _Value.NAME or looked_in not in (_Value.PARAMS, _Value.TABLE):
            raise UnknownCodeError(key)
        if looked_in is _Value.PARAMS:
            self.layouts.add(Layout.TABLE)
        return self._kind is _Kind.INITIALIZER

    def _is_instance(self, test: ast.Call) -> bool:
        tested = tested_classes(Term(self._module, test))
        if tested and tested[1] == {"Var"}:
            return self._kind in _VARIABLES
        if tested and tested[1] <= CONSTANT_CLASSES:
            return self._kind is _Kind.CONSTANT
        raise UnknownCodeError(test)

    def _is_const(self, call: ast.Call, callee: ast.expr) -> bool:
        found = operator(self._module, call)
        return bool(found and found.name == "const" and self._can_be_read(callee))

    def _can_be_read(self, expression: ast.expr) -> bool:
        """Whether its names are bound, and it calls nothing."""
        if any(isinstance(each, ast.Call) for each in ast.walk(expression)):
            return False
        return all(is_bound(self._module, each.id, each) for each in names_in(expression))
