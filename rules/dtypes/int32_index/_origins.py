"""Follows a value backwards, to what it is computed from."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from enum import Enum, auto

from reviewer.api import Module, reaching, uses

from .._operators import (
    CASTS,
    CONSTANTS,
    GIVE_INDICES,
    GIVE_NO_WIDE_INTEGER,
    GIVE_OWN_VALUES,
    GIVE_SIZES,
    Call,
    describe,
    dtype_literal,
)

_Combination = (
    ast.Attribute
    | ast.AugAssign
    | ast.BinOp
    | ast.BoolOp
    | ast.List
    | ast.Starred
    | ast.Tuple
    | ast.UnaryOp
)


class Origin(Enum):
    SIZE = auto()
    INDEX = auto()
    MODEL = auto()  # An operand or an attribute, which may mean anything.
    NOT_AN_INTEGER = auto()


def origins(module: Module, *values: ast.AST) -> set[Origin]:
    """What goes into `values`. Literals and counters add nothing."""
    found: set[Origin] = set()
    pending, seen = list(values), set(values)
    while pending:
        for part in _parts(module, pending.pop()):
            if isinstance(part, Origin):
                found.add(part)
            elif part not in seen:
                seen.add(part)
                pending.append(part)
    return found


def assigned(module: Module, read: ast.Name) -> Iterator[ast.AST]:
    """What a variable may hold, or hold an item of. For a parameter, that is its `ast.arg`."""
    for binding in reaching(module, read):
        yield binding.value or _unpacked_from(module, binding.node)
        if isinstance(binding.node, ast.Name):
            earlier = (each for each in uses(module, binding.node) if each.lineno < read.lineno)
            yield from filter(None, (_item_stored(module, each) for each in earlier))


def _item_stored(module: Module, container: ast.Name) -> ast.expr | None:
    holder = module.syntax.parent(container)
    match holder and module.syntax.parent(holder):
        case ast.Call(ast.Attribute(owner, "append" | "extend" | "insert"), [*_, item]):
            return item if owner is container else None
        case ast.Assign([ast.Subscript(owner)], item):
            return item if owner is container else None
    return None


def _unpacked_from(module: Module, target: ast.AST) -> ast.AST:
    parent = module.syntax.parent(target)
    position = None
    if isinstance(parent, ast.Tuple | ast.List) and isinstance(target, ast.expr):
        position, parent = parent.elts.index(target), module.syntax.parent(parent)
    match parent:
        case ast.Assign(value=ast.Tuple(items)) if position is not None and position < len(items):
            return items[position]
        case ast.Assign(value=value):
            return value
        case ast.For(iter=items) | ast.comprehension(iter=items):
            match items:
                case ast.Call(ast.Name("enumerate")) if position == 0:
                    return ast.Constant(0)  # A counter.
            return items
        case ast.AugAssign():
            return parent
    return target


def _parts(module: Module, value: ast.AST) -> Iterator[ast.AST | Origin]:
    match value:
        case ast.arg(name):
            # What an object holds may be its own settings as well as the model.
            yield from [] if name in ("self", "cls") else [Origin.MODEL]
        case ast.Name():
            yield from assigned(module, value)
        case ast.Call():
            yield from _result_of(module, describe(module, value))
        case ast.Attribute(attr="shape" | "concrete_shape"):
            yield Origin.SIZE
        case ast.Attribute(attr="ndim"):
            pass
        case ast.Compare() | ast.Constant(float()):
            yield Origin.NOT_AN_INTEGER
        case ast.Subscript(ast.Attribute() as table, key) if table.attr != "shape":
            yield from (table, key)  # As in `self.env[node.args[0]]`.
        case ast.Subscript(whole) | ast.BinOp(ast.List() as whole, ast.Mult()):
            yield whole
        case ast.IfExp(_, body, orelse):
            yield from (body, orelse)
        case ast.ListComp(item) | ast.GeneratorExp(item):
            yield item
        case _ if isinstance(value, _Combination):
            yield from ast.iter_child_nodes(value)


def _result_of(module: Module, call: Call) -> Iterator[ast.AST | Origin]:
    short_name = call.name.removeprefix("numpy.")
    dtype = dtype_literal(module, call.dtype) or "int"
    if short_name in GIVE_NO_WIDE_INTEGER or not dtype.startswith(("int", "uint")):
        yield Origin.NOT_AN_INTEGER
    elif call.name in GIVE_SIZES:
        yield Origin.SIZE
    elif call.name in GIVE_INDICES:
        yield Origin.INDEX
    elif call.name in CASTS | CONSTANTS:
        yield from call.arguments((0,))
    elif call.sharing_dtype:
        yield from call.sharing_dtype
    elif call.is_operator and call.name != "arange":
        # An unknown operator's result is no size, even if one of its arguments is.
        yield from [] if call.name in GIVE_OWN_VALUES else [Origin.MODEL]
    elif call.name not in GIVE_OWN_VALUES:
        yield call.node.func
        yield from call.node.args
        yield from (each.value for each in call.node.keywords)
