"""Follows a NumPy array forwards, and the scalars that are taken out of it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from reviewer.api import Module, argument, guards, last_name, per_node, reaching, uses

from ..._code import later_reads, names_in, tested_types
from .._operators import CONSTANTS, describe, dtype_literal

_SAME_ITEMS = frozenset({"atleast_1d", "copy", "flatten", "ravel", "reshape", "squeeze"})
_COLLECT = frozenset({"list", "reversed", "sorted", "tuple"})
_LIST_TYPES = frozenset({"Iterable", "Sequence", "list", "tuple"})


class Kind(Enum):
    ARRAY = auto()
    ITEM = auto()  # A scalar, or a row if the array has several dimensions.
    ITEMS = auto()  # A list or tuple of them.
    SOME_ITEMS = auto()  # A list or tuple that holds other things too.


_TYPE_NAMES = {
    Kind.ARRAY: frozenset({"Iterable", "ndarray"}),
    Kind.ITEM: frozenset({"Integral", "Number", "generic", "int32", "int64", "integer"}),
    Kind.ITEMS: _LIST_TYPES,
    Kind.SOME_ITEMS: _LIST_TYPES,
}


class Value(NamedTuple):
    """What `node` holds. `array` is the expression that its items were taken out of."""

    node: ast.AST
    kind: Kind = Kind.ARRAY
    array: ast.expr | None = None
    is_always_array: bool = True
    is_cast_to_int64: bool = False

    def at(self, node: ast.AST, kind: Kind | None = None) -> Value:
        """The same data as `node` holds it."""
        moved = self._replace(node=node, kind=kind or self.kind)
        if self.kind is Kind.ARRAY and moved.kind is not Kind.ARRAY:
            assert isinstance(self.node, ast.expr)
            return moved._replace(array=self.node)
        return moved

    def among_others(self) -> Value:
        """The value, where other paths supply one too."""
        return self._replace(is_always_array=False) if self.kind is Kind.ARRAY else self


def follow(module: Module, source: ast.Call) -> list[Value]:
    """Everywhere that the array from a `.numpy()` call, or from the resolver's helper, gets to."""
    is_direct = last_name(source.func) in ("numpy", "asnumpy")
    found = [Value(source)] if is_direct else list(_resolved(module, source))
    seen = set(found)
    for value in found:
        for onward in _step(module, value):
            if onward not in seen:
                seen.add(onward)
                found.append(onward)
    return found


def relies_on_numpy(module: Module, value: Value) -> bool:
    """Whether Python ints would not do here: a NumPy method is called, or the dtype is read."""
    match parent := module.syntax.parent(value.node):
        case ast.Attribute():
            return value.kind is Kind.ITEM
        case ast.Call():
            call = describe(module, parent)
            return call.name in CONSTANTS and call.dtype is None
    return False


def _resolved(module: Module, call: ast.Call) -> Iterator[Value]:
    match argument(call, 1, "on_success"):
        case None:
            yield from _first_of_pair(module, call, Value(call))
        case ast.Lambda(ast.arguments(args=[parameter])):
            yield from map(Value, uses(module, parameter))
        case ast.Name() as callback:
            match [each.node for each in reaching(module, callback)]:
                case [ast.FunctionDef(args=ast.arguments(args=[parameter]))]:
                    yield from map(Value, uses(module, parameter))


def _first_of_pair(module: Module, call: ast.Call, value: Value) -> Iterator[Value]:
    match parent := module.syntax.parent(call):
        case ast.Subscript(slice=ast.Constant(0)):
            yield value.at(parent).among_others()
        case ast.Assign([ast.Tuple([target, _])]):
            yield from _stored(module, target, value.among_others())


def _step(module: Module, value: Value) -> Iterator[Value]:
    node, kind = value.node, value.kind
    match parent := module.syntax.parent(node):
        case ast.Attribute() if kind is Kind.ARRAY:
            yield from _method_result(module, parent, value)
        case ast.Call():
            yield from _call_result(module, parent, value)
        case ast.Subscript(whole, index, ast.Load()) if whole is node:
            parts = index.elts if isinstance(index, ast.Tuple) else [index]
            if kind is not Kind.SOME_ITEMS:
                is_slice = any(isinstance(each, ast.Slice) for each in parts)
                yield value.at(parent, kind if is_slice else Kind.ITEM)
        case ast.BinOp(left, operation, right):
            if _survives(kind, operation, right if node is left else left):
                yield value.at(parent, Kind.SOME_ITEMS if kind is Kind.ITEMS else kind)
        case ast.UnaryOp(ast.USub()):
            yield value.at(parent)
        case ast.IfExp(test) if node is not test:
            yield value.at(parent).among_others()
        case ast.List() | ast.Tuple() | ast.Starred() | ast.ListComp() | ast.GeneratorExp():
            yield from _collected(module, parent, value)
        case _:
            yield from _handed_on(module, parent, value)


def _survives(kind: Kind, operation: ast.operator, other: ast.expr) -> bool:
    if kind in (Kind.ITEMS, Kind.SOME_ITEMS):
        return isinstance(operation, ast.Add | ast.Mult)
    is_integral = isinstance(operation, ast.Add | ast.Sub | ast.Mult | ast.FloorDiv | ast.Mod)
    return is_integral and not isinstance(other, ast.List | ast.Tuple)


def _method_result(module: Module, method: ast.Attribute, value: Value) -> Iterator[Value]:
    call = module.syntax.parent(method)
    if not (isinstance(call, ast.Call) and call.func is method):
        return
    if method.attr in _SAME_ITEMS:
        yield value.at(call)
    elif method.attr == "astype" and (dtype := argument(call, 0, "dtype")):
        if dtype_literal(module, dtype) == "int64":
            yield value.at(call)._replace(is_cast_to_int64=True)
        elif last_name(dtype) == "int" or dtype_literal(module, dtype) == "int":
            yield value.at(call)  # NumPy reads `int` as int64.


def _call_result(module: Module, call: ast.Call, value: Value) -> Iterator[Value]:
    if call.args[:1] != [value.node]:
        return
    package, _, name = (module.names.qualified(call.func) or "").partition(".")
    if package == "builtins" and name in _COLLECT:
        yield value.at(call, value.kind if value.kind is Kind.SOME_ITEMS else Kind.ITEMS)
    elif package == "numpy" and name in _SAME_ITEMS and value.kind is Kind.ARRAY:
        yield value.at(call)
    elif isinstance(call.func, ast.Attribute):
        adds_items = ("extend",) if value.kind is Kind.ARRAY else ("append", "extend")
        if call.func.attr in adds_items:
            yield from _put_in(module, call.func.value, value.at(call, Kind.SOME_ITEMS))


def _collected(module: Module, parent: ast.expr, value: Value) -> Iterator[Value]:
    if isinstance(parent, ast.Starred):
        if isinstance(display := module.syntax.parent(parent), ast.List | ast.Tuple):
            yield value.at(display, Kind.SOME_ITEMS)
    elif value.kind is not Kind.ARRAY:
        is_uniform = isinstance(parent, ast.ListComp | ast.GeneratorExp)
        is_uniform &= value.kind is not Kind.SOME_ITEMS
        yield value.at(parent, Kind.ITEMS if is_uniform else Kind.SOME_ITEMS)


def _handed_on(module: Module, parent: ast.AST | None, value: Value) -> Iterator[Value]:
    match parent:
        case ast.Assign(targets):
            for target in targets:
                yield from _stored(module, target, value)
        case ast.AnnAssign(target):
            yield from _stored(module, target, value)
        case ast.AugAssign(target, operation, operand) if value.kind is not Kind.ARRAY:
            if _survives(value.kind, operation, target if value.node is operand else operand):
                kind = Kind.ITEM if value.kind is Kind.ITEM else Kind.SOME_ITEMS
                yield from _stored(module, target, value.at(parent, kind))
        case ast.For(target, iterated) | ast.comprehension(target, iterated):
            if iterated is value.node and value.kind is not Kind.SOME_ITEMS:
                yield from _stored(module, target, value.at(target, Kind.ITEM))
        case ast.Lambda() | ast.Return():
            yield from _returned(module, parent, value)


def _returned(module: Module, way_out: ast.Lambda | ast.Return, value: Value) -> Iterator[Value]:
    if isinstance(way_out, ast.Lambda):
        yield from _called_back(module, way_out, value)
    elif function := module.syntax.function(way_out):
        for read in module.names.reads(function.name, function):
            if [each.node for each in reaching(module, read)] == [function]:
                yield from _called_back(module, read, value)
        for call in module.names.calls(function.name):
            callees = module.names.bindings(function.name, call)
            if isinstance(call.func, ast.Name) and [each.node for each in callees] == [function]:
                yield value.at(call).among_others()


def _called_back(module: Module, callback: ast.expr, value: Value) -> Iterator[Value]:
    call = module.syntax.enclosing(callback, ast.Call)
    if call and call in module.names.calls(module.project.settings.resolver.helper):
        yield from _first_of_pair(module, call, value)


def _stored(module: Module, target: ast.expr, value: Value) -> Iterator[Value]:
    match target:
        case ast.Name():
            yield from _reads(module, uses(module, target), target, value)
        case ast.Tuple(targets) | ast.List(targets) if value.kind is not Kind.SOME_ITEMS:
            for each in targets:
                yield from _stored(module, each, value.at(each, Kind.ITEM))
        case ast.Subscript(container) if value.kind is Kind.ITEM:
            yield from _put_in(module, container, value.at(target, Kind.SOME_ITEMS))


def _put_in(module: Module, container: ast.expr, value: Value) -> Iterator[Value]:
    return _reads(module, later_reads(module, container), container, value)


def _reads(module: Module, reads: list[ast.Name], start: ast.expr, value: Value) -> Iterator[Value]:
    """Those of a variable's `reads` that see `value` as it was stored at `start`."""
    for read in reads:
        if _is_ruled_out(module, read, reads, value.kind):
            continue
        if _is_item_replaced(module, read):
            return
        bindings = reaching(module, read)
        later = (b.node for b in bindings if getattr(b.node, "lineno", 0) > start.lineno)
        if not any(_may_convert(module, each, reads, value.kind) for each in later):
            yield value.at(read) if len(bindings) == 1 else value.at(read).among_others()


def _is_item_replaced(module: Module, read: ast.Name) -> bool:
    """`sizes[i] = int(sizes[i])`, which converts a list in place."""
    match module.syntax.statement(read):
        case ast.Assign([ast.Subscript(container)], ast.Call(function)) if container is read:
            return last_name(function) in ("int", "item")
    return False


def _may_convert(module: Module, target: ast.AST, reads: list[ast.Name], kind: Kind) -> bool:
    """Whether an assignment replaces the value, having read or tested it. Its branch may be sure
    to run, as in `if isinstance(shape, list): shape = converted`."""
    looks_at_it = not _names_looked_at(module, target).isdisjoint(reads)
    return looks_at_it and not _is_ruled_out(module, target, reads, kind)


@per_node
def _names_looked_at(module: Module, target: ast.AST) -> set[ast.Name]:
    """The names in an assignment and in the tests around it."""
    code = [module.syntax.statement(target), *(each.test for each in guards(module, target))]
    return set(names_in(*code))


def _is_ruled_out(module: Module, node: ast.AST, reads: list[ast.Name], kind: Kind) -> bool:
    """Whether an `isinstance` test keeps a value of this kind away from `node`."""
    for test, holds, _ in guards(module, node):
        tested = tested_types(test)
        if tested and tested[0] in reads and _TYPE_NAMES[kind].isdisjoint(tested[1]) == holds:
            return True
    return False
